"""Values as Qiskit's parameter expressions and classical expressions.

An `i64` is a `Uint` that is only as wide as it needs to be; at 64 bits it may stand for a negative
number, and the signed operations are spelt with unsigned ones.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from qiskit.circuit import ParameterExpression
from qiskit.circuit.classical import expr, types

from qpleat.analysis.affine import known
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import arith
from qpleat.ir import F64, I1, Type, Value

WORD = types.Uint(64)
_SIGN = 1 << 63
_ANGLES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("addf", "addi"), operator.add),
    **dict.fromkeys(("subf", "subi"), operator.sub),
    **dict.fromkeys(("mulf", "muli"), operator.mul),
    "divf": operator.truediv,
    "negf": operator.neg,
    "powf": operator.pow,
    "sitofp": lambda x: x,
    **{name: operator.methodcaller(name) for name in ("sin", "cos", "tan", "exp", "log")},
    **{f"a{name}": operator.methodcaller(f"arc{name}") for name in ("sin", "cos", "tan")},
}
SYMBOLIC = {*_ANGLES, "sqrt"}
"""The operations that a parameter expression can hold."""
_COMPARISONS = {
    "eq": expr.equal,
    "ne": expr.not_equal,
    "lt": expr.less,
    "le": expr.less_equal,
    "gt": expr.greater,
    "ge": expr.greater_equal,
}
_BITWISE = {"andi": expr.bit_and, "ori": expr.bit_or, "xori": expr.bit_xor}
_LOGICAL = {"andi": expr.logic_and, "ori": expr.logic_or, "xori": expr.bit_xor}
_ARITHMETIC = {"add": expr.add, "sub": expr.sub, "mul": expr.mul, "div": expr.div}


def cannot(what: str, location: Location, help: str = "write OpenQASM 3 or QIR") -> CompileError:
    return CompileError("Unsupported", f"a QuantumCircuit cannot hold {what}", location, help)


def qiskit_type(type: Type) -> Any:
    return types.Bool() if type is I1 else types.Float() if type is F64 else WORD


def constant(number: arith.Number) -> Any:
    return expr.lift(number if isinstance(number, bool | float) else arith.unsigned(number))


def cast(value: Any, type: Any) -> Any:
    if value.type == type:
        return value
    if isinstance(value, expr.Value) and value.type.kind is type.kind is types.Uint:
        return expr.lift(arith.unsigned(value.value, type.width), type)
    return expr.cast(value, type)


def compare(predicate: str, left: Any, right: Any) -> Any:
    left, right = _alike(left, right)
    if predicate[0] == "s" and left.type == WORD:
        left, right = expr.bit_xor(left, _SIGN), expr.bit_xor(right, _SIGN)
    return _COMPARISONS[predicate[-2:]](left, right)


def sign_operand(value: Value) -> Value | None:
    """`x`, if the value is `x > 0 ? 1 : x < 0 ? -1 : 0`."""
    tested = []
    rest: arith.Number | Value = value
    for predicate, result in ("ogt", 1.0), ("olt", -1.0):
        op = rest.owner if isinstance(rest, Value) else None
        if not isinstance(op, arith.Select) or known(op.chosen) != result:
            return None
        test = op.condition.owner
        if not isinstance(test, arith.CompareFloats) or test.mnemonic != predicate:
            return None
        tested.append(test.lhs if known(test.rhs) == 0 else None)
        rest = known(op.other)
    return tested[0] if rest == 0 and tested[0] is tested[1] else None


class Expressions:
    """Builds each value when it is first asked for. Reads and arguments are entered by others."""

    def __init__(self) -> None:
        self.classical: dict[Value, Any] = {}
        self.symbolic: dict[Value, Any] = {}

    def angle(self, value: Value, location: Location) -> Any:
        if not isinstance(number := known(value), Value):
            return number
        if value not in self.symbolic:
            self.symbolic[value] = self._angle(value, location)
        return self.symbolic[value]

    def _angle(self, value: Value, location: Location) -> Any:
        op = value.owner
        if operand := sign_operand(value):
            return self.angle(operand, location).sign()
        if not isinstance(op, arith.Compute) or op.mnemonic not in SYMBOLIC:
            raise cannot("an angle that is computed at run time", location)
        if op.mnemonic == "sqrt":
            square = op.operands[0].owner
            if isinstance(square, arith.OPERATIONS["mulf"]) and len(set(square.operands)) == 1:
                return self.angle(square.operands[0], location).abs()
            return self.angle(op.operands[0], location) ** 0.5
        operands = [self.angle(operand, location) for operand in op.operands]
        if not any(isinstance(operand, ParameterExpression) for operand in operands):
            return op.evaluate(*operands)
        return _ANGLES[op.mnemonic](*operands)

    def of(self, value: Value, location: Location) -> Any:
        if not isinstance(number := known(value), Value):
            return constant(number)
        if value not in self.classical:
            op = value.owner
            if not isinstance(op, arith.Compute):
                raise cannot("a condition or a variable that depends on a Parameter", location)
            operands = [self.of(operand, location) for operand in op.operands]
            self.classical[value] = _compute(op, *operands)
        return self.classical[value]


def _compute(op: arith.Compute, x: Any, y: Any = None) -> Any:
    name, out = op.mnemonic, op.results[0].type
    if isinstance(op, arith.CompareIntegers | arith.CompareFloats):
        return compare(name, x, y)
    if name in _BITWISE:
        if out is not I1:
            return _BITWISE[name](*_alike(x, y))
        is_negation = name == "xori" and isinstance(y, expr.Value) and y.value
        return expr.logic_not(x) if is_negation else _LOGICAL[name](x, y)
    if name in ("addf", "subf", "mulf", "divf"):
        return _ARITHMETIC[name[:3]](x, y)
    if name in ("addi", "subi", "muli"):
        return _ARITHMETIC[name[:3]](cast(x, WORD), cast(y, WORD))
    if name in ("divui", "divsi", "remui", "remsi"):
        return _divide(name, *_alike(x, y))
    if name == "shli":
        return expr.shift_left(cast(x, WORD), y)
    if name in ("shrui", "shrsi"):
        if name == "shrui" or x.type != WORD:
            return expr.shift_right(x, y)
        return expr.bit_xor(expr.shift_right(expr.bit_xor(x, _signs(x)), y), _signs(x))
    if name == "trunci":
        width = out.parameters[0]
        narrow = cast(x, types.Uint(min(width, x.type.width)))
        return cast(narrow, types.Bool()) if width == 1 else narrow
    if name in ("extui", "extsi"):
        x = cast(x, types.Uint(1)) if x.type.kind is types.Bool else x
        sign = 1 << op.operands[0].type.parameters[0] - 1
        return x if name == "extui" else expr.sub(expr.bit_xor(cast(x, WORD), sign), sign)
    if name == "negf":
        return expr.mul(x, -1.0)
    if name == "uitofp" or (name == "sitofp" and x.type != WORD):
        return cast(x, types.Float())
    if name == "sitofp":
        negative = cast(expr.shift_right(x, 63), types.Float())
        size = cast(_negated_if(x, _signs(x)), types.Float())
        return expr.mul(size, expr.sub(1.0, expr.mul(negative, 2.0)))
    if name == "fptosi":
        negative = expr.less(x, 0.0)
        size = expr.mul(x, expr.sub(1.0, expr.mul(cast(negative, types.Float()), 2.0)))
        return _negated_if(cast(size, WORD), expr.sub(expr.lift(0, WORD), cast(negative, WORD)))
    raise cannot(f"`{name}` of a value that is computed at run time", op.location)


def _alike(x: Any, y: Any) -> tuple[Any, Any]:
    if x.type.kind is not types.Uint:
        return x, y
    type = types.greater(x.type, y.type)
    return cast(x, type), cast(y, type)


def _signs(x: Any) -> Any:
    """All ones if the word is negative, and otherwise 0."""
    return expr.sub(expr.lift(0, WORD), expr.shift_right(x, 63))


def _negated_if(x: Any, ones: Any) -> Any:
    return expr.sub(expr.bit_xor(x, ones), ones)


def _divide(name: str, x: Any, y: Any) -> Any:
    if name[3] == "s" and x.type == WORD:
        size = expr.div(_negated_if(x, _signs(x)), _negated_if(y, _signs(y)))
        quotient = _negated_if(size, _signs(expr.bit_xor(x, y)))
    else:
        quotient = expr.div(x, y)
    return quotient if name[:3] == "div" else expr.sub(x, expr.mul(quotient, y))
