"""The meaning of OpenQASM 2, where all arithmetic is real and every index is a literal."""

from __future__ import annotations

import math

from qpleat.analysis.affine import Scalar
from qpleat.diagnostics import Source
from qpleat.dialects import flow
from qpleat.dialects.kinds import Kind
from qpleat.frontends.openqasm import syntax
from qpleat.frontends.openqasm.reader import Reader
from qpleat.frontends.openqasm.symbols import Span, View, error
from qpleat.ir import I1, Program, Region, Value
from qpleat.semantics.errors import out_of_range

_OPERATORS = {"+": "addf", "-": "subf", "*": "mulf", "/": "divf"}
_FUNCTIONS = {name: name for name in ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "sqrt")}
_FUNCTIONS["ln"] = "log"


class Version2:
    def __init__(self, source: Source, max_gates: int) -> None:
        self.reader = Reader(source, 2, max_gates, self)

    def finish(self) -> Program:
        return self.reader.finish()

    def statement(self, node: syntax.Statement) -> None:
        if self.reader.emitter.function.is_gate and not isinstance(
            node, syntax.GateCall | syntax.Barrier
        ):
            message = "a gate's body can hold only gates and barriers"
            raise error("Misplaced", message, node, "move this statement out of the gate")
        match node:
            case syntax.GateCall():
                self.reader.apply(*self.reader.resolve(node), node.location)
            case syntax.If(((syntax.Chain(register, ((_, syntax.Integer(value)),)), body),)):
                self._if(register, value, body, node)
            case syntax.Measurement(operand, target) if target:
                self.reader.measure(self.qubits(operand), self._select(target, False), node)
            case syntax.Reset():
                self.reader.reset(node)
            case syntax.Barrier():
                self.reader.barrier(node)
            case syntax.GateDefinition():
                self.reader.define_gate(node)
            case syntax.QubitDeclaration(name, size):
                self.reader.scopes.declare(
                    name, self.reader.allocate(name.name, _size(size, name), node)
                )
            case syntax.Declaration(_, syntax.ScalarType(_, size), name):
                kind = Kind("bit", _size(size, name))
                op = self.reader.variable(name.name, kind, node)
                self.reader.scopes.declare(name, View.of(op.out))
                self.reader.globals[op] = kind
            case _:
                assert isinstance(node, syntax.Include)
                self.reader.include(node)

    def _if(
        self, register: syntax.Expression, value: int, body: syntax.Body, node: syntax.If
    ) -> None:
        bits, location = self._select(register, False).spans[0], node.location
        if value >> bits.size:
            condition = self.reader.emitter.value(False, location)
        else:
            test = flow.Matches(location, [bits.root], [I1], {"pattern": value})
            condition = self.reader.emitter.insert(test).out
        op = flow.If.create(location, condition=condition, then=Region(), otherwise=Region())
        with self.reader.emitter.within(self.reader.emitter.insert(op).then.block):
            self.reader.statements(body)

    def declare_angle(self, name: syntax.Name, value: Value) -> None:
        self.reader.scopes.declare(name, value)

    def plain_register(self, name: str) -> View | None:
        meaning, is_hidden = self.reader.scopes.find(name)
        return meaning if isinstance(meaning, View) and not is_hidden else None

    def qubits(self, node: syntax.Expression) -> View:
        return self._select(node, True)

    def _select(self, node: syntax.Expression, is_quantum: bool) -> View:
        name = node.base if isinstance(node, syntax.Index) else node
        assert isinstance(name, syntax.Name)
        view, keyword = self.plain_register(name.name), "qreg" if is_quantum else "creg"
        if view is None and self.reader.emitter.function.is_gate:
            message = f"`{name.name}` is not one of this gate's qubits"
            raise error("Undefined", message, name, "add it to the qubits after the gate's name")
        if view is None or view.is_quantum != is_quantum:
            code = "Undefined" if self.reader.scopes.find(name.name)[0] is None else "Type"
            message = f"`{name.name}` is not a {'quantum' if is_quantum else 'classical'} register"
            raise error(code, message, name, f"declare one with `{keyword}` before this line")
        match node:
            case syntax.Name():
                return view
            case syntax.Index(_, ((syntax.Integer(index),),)) if view.is_register:
                if index >= view.size:
                    raise out_of_range(index, view.size, node.location)
                return View((Span(view.spans[0].root, index, 1, 1),), False)
        message = f"`{name.name}` cannot take this index"
        raise error("Type", message, node, "a register takes one number, and a qubit none")

    def real(self, node: syntax.Expression) -> Scalar:
        match node:
            case syntax.Real(number):
                return number
            case syntax.Integer(whole) if whole.bit_length() < 1024:
                return float(whole)
            case syntax.Name("pi"):
                return math.pi
            case syntax.Name(name):
                if isinstance(meaning := self.reader.scopes.find(name)[0], Value):
                    return meaning
                help = "an angle is made of numbers, `pi` and the parameters of the gate around it"
                raise error("Undefined", f"there is no parameter `{name}`", node, help)
            case syntax.Unary("-", operand):
                return self.reader.emitter.compute(
                    "negf", self.real(operand), location=node.location
                )
            case syntax.Chain(first, rest):
                value, location = self.real(first), node.location
                for operator, operand in rest:
                    operands = value, self.real(operand)
                    value = self.reader.emitter.compute(
                        _OPERATORS[operator], *operands, location=location
                    )
                return value
            case syntax.Power(base, exponent):
                operands = self.real(base), self.real(exponent)
                return self.reader.emitter.compute("powf", *operands, location=node.location)
            case syntax.Call(name, (argument,)) if name in _FUNCTIONS:
                value = self.real(argument)
                return self.reader.emitter.compute(_FUNCTIONS[name], value, location=node.location)
            case syntax.Call(name):
                message = f"there is no function `{name}` with these arguments"
                help = f"the functions take one argument: {', '.join(_FUNCTIONS)}"
                raise error("Undefined", message, node, help)
        raise error("InvalidAngle", "this is not a real number in range", node, "write an angle")


def _size(size: syntax.Expression | None, name: syntax.Name) -> int:
    if not isinstance(size, syntax.Integer) or size.value < 1:
        message = "a register needs a size of at least 1"
        raise error("InvalidSize", message, size or name, f"write `{name.name}[2]`, for example")
    return size.value
