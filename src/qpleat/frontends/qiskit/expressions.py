"""Parameter expressions, and classical expressions and stores.

A `Uint` is an `i64` whose upper bits are 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any

from qiskit.circuit import ClassicalRegister, Clbit, Parameter, ParameterExpression
from qiskit.circuit.classical import expr, types

from qpleat.adapters import qiskit_internals
from qpleat.analysis.affine import Scalar
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import arith, flow
from qpleat.frontends.qiskit.scope import Bit, Scope, unsupported
from qpleat.ir import F64, I1, I64, Type, Value
from qpleat.staging.emitter import Emitter

_BINARY = {"ADD": "addf", "SUB": "subf", "MUL": "mulf", "DIV": "divf", "POW": "powf"}
_FUNCTIONS = ("SIN", "COS", "TAN", "ASIN", "ACOS", "ATAN", "EXP", "LOG")
# The operations on bits and integers, and on floats.
_OPERATORS = {
    "BIT_AND": ("andi", ""),
    "BIT_OR": ("ori", ""),
    "BIT_XOR": ("xori", ""),
    "LOGIC_AND": ("andi", ""),
    "LOGIC_OR": ("ori", ""),
    "EQUAL": ("eq", "oeq"),
    "NOT_EQUAL": ("ne", "une"),
    "LESS": ("ult", "olt"),
    "LESS_EQUAL": ("ule", "ole"),
    "GREATER": ("ugt", "ogt"),
    "GREATER_EQUAL": ("uge", "oge"),
    "SHIFT_LEFT": ("shli", ""),
    "SHIFT_RIGHT": ("shrui", ""),
    "ADD": ("addi", "addf"),
    "SUB": ("subi", "subf"),
    "MUL": ("muli", "mulf"),
    "DIV": ("divui", "divf"),
}


def scalar_type(type: Any, location: Location) -> Type:
    if type.kind is types.Uint and type.width > 64:
        help = "compare the register with a constant, or use its bits one at a time"
        raise unsupported("arithmetic on more than 64 bits", location, help)
    found = {types.Bool: I1, types.Uint: I64, types.Float: F64}.get(type.kind)
    if found is None:
        raise unsupported("a duration", location, "schedule the circuit after compiling it")
    return found


class Expressions:
    """Evaluates the expressions of one instruction."""

    def __init__(self, emitter: Emitter, scope: Scope, location: Location) -> None:
        self.emitter, self.scope, self.location = emitter, scope, location
        self.do = partial(emitter.compute, location=location)

    def value(self, scalar: Scalar) -> Value:
        return self.emitter.value(scalar, self.location)

    # Angles

    def angle(self, angle: Any) -> Scalar:
        if not isinstance(angle, ParameterExpression):
            if complex(angle).imag:
                message, help = "an angle must be real", "remove its imaginary part"
                raise CompileError("InvalidAngle", message, self.location, help)
            return complex(angle).real
        if isinstance(angle, Parameter):  # `is_symbol()` is also true of `0*a + b`.
            found: Scalar = self.scope.find(angle, self.location)
            return found
        # The steps that QPY stores: a stack machine, in which None is the result of a step.
        stack: list[Scalar] = []
        for step in qiskit_internals.steps_of(angle):
            name = str(step.op).removeprefix("OpCode.")
            stack += [self.angle(given) for given in (step.lhs, step.rhs) if given is not None]
            if (plain := name.removeprefix("R")) in _BINARY:
                operands = [stack.pop(-2), stack.pop()]
                stack.append(self.do(_BINARY[plain], *operands[:: 1 if plain == name else -1]))
            else:
                stack.append(self._function(name, stack.pop()))
        return stack.pop()

    def _function(self, name: str, x: Scalar) -> Scalar:
        if name in _FUNCTIONS:
            return self.do(name.lower(), x)
        if name == "ABS":
            return self.do("sqrt", self.do("mulf", x, x))
        if name == "CONJ":
            return x
        if name == "SIGN":
            below = self.do("select", self.do("olt", x, 0.0), -1.0, 0.0)
            return self.do("select", self.do("ogt", x, 0.0), 1.0, below)
        raise unsupported(f"`{name.lower()}` in an angle", self.location, "bind its parameters")

    # Reading

    def condition(self, condition: Any) -> Value:
        if isinstance(condition, expr.Expr):
            return self.value(self.of(condition))
        target, pattern = condition
        return self.value(self._matches(self._bits(target), int(pattern)))

    def of(self, node: Any) -> Scalar:
        type = scalar_type(node.type, self.location)
        if isinstance(node, expr.Value):
            if type is I64:
                return arith.signed(arith.unsigned(int(node.value), node.type.width))
            return bool(node.value) if type is I1 else float(node.value)
        if isinstance(node, expr.Var):
            if node.standalone:
                return self.load(self.scope.find(node, self.location))
            bits = self._bits(node.var)
            return self.load(*bits[0]) if type is I1 else self._word(bits)
        if isinstance(node, expr.Cast):
            return self._cast(node.operand, node.type)
        if isinstance(node, expr.Index):
            if bit := self._indexed_bit(node):
                return self.load(*bit)
            shifted = self._shift("shrui", self.of(node.target), self.of(node.index))
            return self.do("ne", self.do("andi", shifted, 1), 0)
        if isinstance(node, expr.Binary):
            return self._fit(self._binary(node), node.type)
        operand = self.of(node.operand)
        if type is F64:
            return self.do("negf", operand)
        if node.op.name == "NEGATE":
            return self._fit(self.do("subi", 0, operand), node.type)
        ones = True if type is I1 else arith.signed((1 << node.type.width) - 1)
        return self.do("xori", operand, ones)

    def _binary(self, node: Any) -> Scalar:
        integer, real = _OPERATORS[node.op.name]
        if integer in ("eq", "ne"):
            for left, right in (node.left, node.right), (node.right, node.left):
                if (bits := self._register(left)) and isinstance(right, expr.Value):
                    return self.do("xori", self._matches(bits, int(right.value)), integer == "ne")
        left, right = self.of(node.left), self.of(node.right)
        if integer in ("shli", "shrui"):
            return self._shift(integer, left, right)
        return self.do(real if node.left.type.kind is types.Float else integer, left, right)

    def _shift(self, mnemonic: str, value: Scalar, count: Scalar) -> Scalar:
        shifted = self.do(mnemonic, value, self.do("andi", count, 63))
        return self.do("select", self.do("ult", count, 64), shifted, 0)

    def _cast(self, operand: Any, type: Any) -> Scalar:
        if type.kind is types.Bool and (bits := self._register(operand)):
            return self.do("xori", self._matches(bits, 0), True)
        value, kind = self.of(operand), operand.type.kind
        if kind is types.Float:
            if type.kind is types.Uint:
                if type.width == 64:  # The upper half is that of negative integers.
                    excess = self.do("select", self.do("oge", value, 2.0**63), 2.0**64, 0.0)
                    value = self.do("subf", value, excess)
                return self._fit(self.do("fptosi", value), type)
            return self.do("une", value, 0.0) if type.kind is types.Bool else value
        if type.kind is types.Bool:
            return value if kind is types.Bool else self.do("ne", value, 0)
        value = self.do("extui", value) if kind is types.Bool else value
        if type.kind is types.Float:
            return self.do("uitofp", value)
        is_narrower = kind is types.Uint and type.width < operand.type.width
        return self._fit(value, type) if is_narrower else value

    def _fit(self, value: Scalar, type: Any) -> Scalar:
        if type.kind is not types.Uint:
            return value
        return self.emitter.wrap(value, type.width, False, self.location)

    def _bits(self, target: Any) -> list[Bit]:
        bits = [target] if isinstance(target, Clbit) else target
        return [self.scope.find(bit, self.location) for bit in bits]

    def _register(self, node: Any) -> list[Bit]:
        is_register = isinstance(node, expr.Var) and isinstance(node.var, ClassicalRegister)
        return self._bits(node.var) if is_register else []

    def _indexed_bit(self, node: Any) -> Bit | None:
        bits = self._register(node.target)
        is_known = isinstance(node.index, expr.Value) and node.index.value < len(bits)
        return bits[node.index.value] if is_known else None

    def _matches(self, bits: Sequence[Bit], pattern: int) -> Scalar:
        if pattern >> len(bits):
            return False
        if len(bits) > 1 and (variable := _whole(bits)):
            return self.emitter.matches(variable, pattern, self.location)
        tests = (self.do("xori", self.load(*b), not pattern >> i & 1) for i, b in enumerate(bits))
        return self._joined("andi", tests, True)

    def _word(self, bits: Sequence[Bit]) -> Scalar:
        if variable := _whole(bits):
            return self.emitter.insert(flow.Pack(self.location, [variable], [I64])).out
        parts = (self.do("shli", self.do("extui", self.load(*b)), i) for i, b in enumerate(bits))
        return self._joined("ori", parts, 0)

    def _joined(self, mnemonic: str, parts: Iterable[Scalar], start: Scalar) -> Scalar:
        return reduce(partial(self.do, mnemonic), parts, start)

    def load(self, variable: Value, at: Scalar = 0) -> Value:
        return self.emitter.load(variable, at, self.location)

    # Writing

    def assign(self, target: Any, value: Scalar) -> None:
        if isinstance(target, expr.Index):
            if bit := self._indexed_bit(target):
                self.store(value, *bit)
                return
            old, index = self.of(target.target), self.of(target.index)
            change = self.do("extui", self.do("xori", self.of(target), value))
            new = self.do("xori", old, self._shift("shli", change, index))
            self.assign(target.target, self._fit(new, target.target.type))
        elif target.standalone:
            self.store(value, self.scope.find(target, self.location))
        elif isinstance(target.var, Clbit):
            self.store(value, *self._bits(target.var)[0])
        elif variable := _whole(bits := self._bits(target.var)):
            self.emitter.insert(flow.Unpack(self.location, [variable, self.value(value)]))
        else:
            for index, bit in enumerate(bits):
                self.store(self.do("ne", self.do("andi", value, arith.signed(1 << index)), 0), *bit)

    def store(self, value: Scalar, variable: Value, at: int = 0) -> None:
        self.emitter.store(variable, at, value, self.location)


def _whole(bits: Sequence[Bit]) -> Value | None:
    """The variable whose elements the bits are, all of them and in order."""
    if not bits or flow.length(variable := bits[0][0]) != len(bits):
        return None
    return variable if all(bit == (variable, at) for at, bit in enumerate(bits)) else None
