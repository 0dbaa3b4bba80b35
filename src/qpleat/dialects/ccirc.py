"""Classical circuits on wires and bundles of wires. Each operation can evaluate itself.

In Python a wire is 0 or 1, and a bundle is a natural number whose lowest bit is its first wire.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from qpleat.diagnostics import Location
from qpleat.ir import (
    AnyOf,
    Block,
    Dialect,
    Operation,
    Program,
    Region,
    Trait,
    Value,
    Var,
    attribute,
    operand,
    operands,
    region,
    result,
    results,
)
from qpleat.limits import MAX_BITS
from qpleat.logic import LogicNetwork
from qpleat.logic.network import FrozenNetwork

dialect = Dialect("ccirc", "qpleat.dialects.syntax.ccirc")

WIRE = dialect.type("wire")()
BUNDLE = dialect.type("wire_bundle", dim=int)
CIRCUIT = dialect.type("circuit", in_dim=int, out_dim=int)

_WORD = Var("T", BUNDLE)
_SIGNAL = Var("T", AnyOf(WIRE, BUNDLE))


def width(value: Value) -> int:
    return 1 if value.type is WIRE else int(value.type.parameters[0])


def joined(numbers: Iterable[int], widths: Iterable[int]) -> int:
    """Numbers of these widths end to end, the first lowest."""
    total = place = 0
    for number, size in zip(numbers, widths, strict=True):
        total |= number << place
        place += size
    return total


@dialect.operation
class Circuit(Operation):
    """A function from one bundle to another. No circuit calls itself, even indirectly.

    `input_widths` and `output_widths` divide the bundles into groups, the lowest first.
    """

    name = "ccirc.circuit"
    traits = frozenset({Trait.SYMBOL, Trait.ISOLATED})
    sym_name = attribute(str)
    sym_visibility = attribute(AnyOf("public", "private", "nested"), default="public")
    circuit_type = attribute(CIRCUIT)
    input_widths = attribute(tuple[int, ...], default=None)
    output_widths = attribute(tuple[int, ...], default=None)
    body = region(single_block=True)

    @staticmethod
    def new(
        location: Location, name: str, inputs: Sequence[int], outputs: Sequence[int]
    ) -> Circuit:
        """A circuit with groups of these widths, and an empty body."""
        return Circuit.create(
            location,
            sym_name=name,
            circuit_type=CIRCUIT(sum(inputs), sum(outputs)),
            input_widths=tuple(inputs),
            output_widths=tuple(outputs),
            body=Region(Block([BUNDLE(sum(inputs))])),
        )

    @property
    def groups(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The widths of the inputs and of the outputs. An undivided bundle is one group."""
        inputs, outputs = self.circuit_type.parameters
        return self.input_widths or (inputs,), self.output_widths or (outputs,)

    def verify(self) -> None:
        for groups, size in zip(self.groups, self.circuit_type.parameters, strict=True):
            _check_width(self, size)
            if min(groups) < 0 or sum(groups) != size:
                raise self.error(f"its groups, {list(groups)}, do not divide {size} wires")
        taken, given = map(BUNDLE, self.circuit_type.parameters)
        block = self.body.block
        if [value.type for value in block.arguments] != [taken]:
            raise self.error(f"its body must take one argument, a {taken}")
        for op in block:
            if not isinstance(op, (Compute, Call, Yield)):
                raise op.error("a 'ccirc.circuit' holds only the gates and calls of its dialect")
        if not isinstance(block.last, Yield) or block.last.value.type is not given:
            raise self.error(f"its body must end by yielding a {given}")

    def verify_symbols(self, program: Program) -> None:
        if self.parent is not program.body:
            raise self.error("it must be at the top level")
        earlier = self.previous
        while earlier is not None and not isinstance(earlier, Circuit):
            earlier = earlier.previous
        # The first circuit looks for recursion on behalf of all, which keeps the search linear.
        if earlier is None:
            callees_first(program, *(op for op in program.body if isinstance(op, Circuit)))


@dialect.operation
class Yield(Operation):
    name = "ccirc.yield"
    traits = frozenset({Trait.TERMINATOR})
    value = operand(BUNDLE)

    def verify(self) -> None:
        if not isinstance(self.parent_op, Circuit):
            raise self.error("it must end a 'ccirc.circuit'")


@dialect.operation
class Call(Operation):
    name = "ccirc.call"
    traits = frozenset({Trait.PURE})
    callee, value, out = attribute(str), operand(BUNDLE), result(BUNDLE)

    def target(self, program: Program) -> Circuit:
        callee = program.lookup(self.callee)
        if not isinstance(callee, Circuit):
            raise self.error(f"there is no circuit '{self.callee}'")
        return callee

    def verify_symbols(self, program: Program) -> None:
        wanted = self.target(program).circuit_type
        given = CIRCUIT(width(self.value), width(self.out))
        if given is not wanted:
            raise self.error(f"'{self.callee}' is a {wanted}, but is called as a {given}")


class Compute(Operation):
    """An operation whose results are a function of its operands alone."""

    traits = frozenset({Trait.PURE})

    def evaluate(self, *values: int) -> Sequence[int]:
        """A number for each result."""
        return (self.rule(*values) & (1 << width(self.results[0])) - 1,)

    def rule(self, *values: int) -> int:
        """The one result, before it is cut to its width."""
        raise NotImplementedError

    def verify(self) -> None:
        for value in self.results:
            _check_width(self, width(value))
        if fault := self.fault():
            raise self.error(fault)

    def fault(self) -> str | None:
        """What is wrong with it, beyond its declaration."""
        return None


class _Operator(Compute):
    function: ClassVar = operator.and_

    def rule(self, *values: int) -> int:
        return int(type(self).function(*values))


class Gate(_Operator):
    left, right, out = operand(WIRE), operand(WIRE), result(WIRE)


class Arithmetic(_Operator):
    """It wraps at the width of its operands."""

    left, right, out = operand(_WORD), operand(_WORD), result(_WORD)


@dialect.operation
class And(Gate):
    name, function = "ccirc.and", operator.and_


@dialect.operation
class Or(Gate):
    name, function = "ccirc.or", operator.or_


@dialect.operation
class Xor(Gate):
    name, function = "ccirc.xor", operator.xor


@dialect.operation
class Not(Compute):
    name = "ccirc.not"
    value, out = operand(WIRE), result(WIRE)

    def rule(self, *values: int) -> int:
        return ~values[0]


@dialect.operation
class Add(Arithmetic):
    name, function = "ccirc.add", operator.add


@dialect.operation
class Subtract(Arithmetic):
    name, function = "ccirc.sub", operator.sub


@dialect.operation
class Multiply(Arithmetic):
    name, function = "ccirc.mul", operator.mul


@dialect.operation
class Bitwise(Compute):
    """One kind of gate on each pair of wires."""

    name = "ccirc.bitwise"
    kind = attribute(AnyOf("and", "or", "xor"))
    left, right, out = operand(_WORD), operand(_WORD), result(_WORD)

    def rule(self, *values: int) -> int:
        return int(getattr(operator, f"__{self.kind}__")(*values))


@dialect.operation
class Divide(Compute):
    """Division by zero gives a quotient of all ones, and the dividend as the remainder."""

    name = "ccirc.divmod"
    left, right = operand(_WORD), operand(_WORD)
    quotient, remainder = result(_WORD), result(_WORD)

    def evaluate(self, *values: int) -> Sequence[int]:
        return (
            divmod(values[0], values[1]) if values[1] else ((1 << width(self.left)) - 1, values[0])
        )


class Rotate(Compute):
    """By any amount, taken modulo the width. Left is towards the high bits."""

    value, amount, out = operand(_WORD), operand(BUNDLE), result(_WORD)
    direction: ClassVar[int]

    def rule(self, *values: int) -> int:
        size = width(self.value)
        places = self.direction * values[1] % max(size, 1)
        return values[0] << places | values[0] >> size - places


@dialect.operation
class RotateLeft(Rotate):
    name, direction = "ccirc.rotl", 1


@dialect.operation
class RotateRight(Rotate):
    name, direction = "ccirc.rotr", -1


@dialect.operation
class Constant(Compute):
    name = "ccirc.constant"
    value, out = attribute(int), result(AnyOf(WIRE, BUNDLE))

    def rule(self, *values: int) -> int:
        return self.value

    def fault(self) -> str | None:
        return (
            f"its value does not fit a {self.out.type}" if self.value >> width(self.out) else None
        )


@dialect.operation
class Compare(Compute):
    """Of unsigned numbers."""

    name = "ccirc.compare"
    predicate = attribute(AnyOf("eq", "ne", "lt", "le", "gt", "ge"))
    left, right, out = operand(_WORD), operand(_WORD), result(WIRE)

    def rule(self, *values: int) -> int:
        return int(getattr(operator, self.predicate)(*values))


@dialect.operation
class Select(Compute):
    name = "ccirc.select"
    condition, chosen, other = operand(WIRE), operand(_SIGNAL), operand(_SIGNAL)
    out = result(_SIGNAL)

    def rule(self, *values: int) -> int:
        return values[1] if values[0] else values[2]


@dialect.operation
class Lookup(Compute):
    """An entry of a table. The index is read from its top, less any bit that leads past the end."""

    name = "ccirc.lookup"
    table, index, out = attribute(tuple[int, ...]), operand(BUNDLE), result(BUNDLE)

    def rule(self, *values: int) -> int:
        table, place = self.table, 0
        for bit in reversed(range(len(table).bit_length())):
            if place | values[0] & 1 << bit < len(table):
                place |= values[0] & 1 << bit
        return int(table[place])

    def fault(self) -> str | None:
        if not self.table:
            return "its table is empty"
        if min(self.table) < 0 or max(self.table) >> width(self.out):
            return f"an entry does not fit a {self.out.type}"
        return None


@dialect.operation
class ModularMultiply(Compute):
    """`value * factor % modulus`, for every value, those from the modulus up included."""

    name = "ccirc.modmul"
    factor, modulus = attribute(int), attribute(int)
    value, out = operand(BUNDLE), result(BUNDLE)

    def rule(self, *values: int) -> int:
        return values[0] * self.factor % self.modulus

    def fault(self) -> str | None:
        if (self.modulus - 1) >> width(self.out):
            return f"its modulus must be from 1 to 2^{width(self.out)}"
        return None


class Join(Compute):
    """Its operands end to end, the first lowest."""

    def rule(self, *values: int) -> int:
        return joined(values, map(width, self.operands))

    def fault(self) -> str | None:
        return _same_count(self)


@dialect.operation
class Pack(Join):
    name = "ccirc.pack"
    wires, out = operands(WIRE), result(BUNDLE)


@dialect.operation
class Concatenate(Join):
    name = "ccirc.concat"
    parts, out = operands(BUNDLE), result(BUNDLE)


@dialect.operation
class Unpack(Compute):
    name = "ccirc.unpack"
    value, wires = operand(BUNDLE), results(WIRE)

    def evaluate(self, *values: int) -> Sequence[int]:
        return [values[0] >> place & 1 for place in range(len(self.results))]

    def fault(self) -> str | None:
        return _same_count(self)


@dialect.operation
class Slice(Compute):
    """The wires from `start`, as many as the result holds."""

    name = "ccirc.slice"
    start, value, out = attribute(int), operand(BUNDLE), result(BUNDLE)

    def rule(self, *values: int) -> int:
        return values[0] >> self.start

    def fault(self) -> str | None:
        fits = 0 <= self.start <= width(self.value) - width(self.out)
        return None if fits else "it reaches outside its operand"


@dialect.operation
class Netlist(Compute):
    """A leaf: any number of gates, packed."""

    name = "ccirc.netlist"
    gates, value, out = attribute(FrozenNetwork), operand(BUNDLE), result(BUNDLE)

    def rule(self, *values: int) -> int:
        return self.gates.network.evaluate(values[0])

    def fault(self) -> str | None:
        shape = len(self.gates.network.inputs), len(self.gates.network.outputs)
        if shape != (width(self.value), width(self.out)):
            return f"its network has {shape[0]} inputs and {shape[1]} outputs"
        return None


def top(program: Program) -> Circuit:
    """The circuit that the program's `circuit` attribute names."""
    found = program.lookup(program.attributes["circuit"])
    if not isinstance(found, Circuit):
        raise KeyError(f"the program has no circuit '{program.attributes['circuit']}'")
    return found


def holding(
    network: LogicNetwork, location: Location, name: str, groups: Sequence[Sequence[int]]
) -> Program:
    """A program whose one circuit is this network, with these input and output groups."""
    program = Program(location, {"circuit": name})
    block = program.body.append(Circuit.new(location, name, *groups)).body.block
    gates, out = FrozenNetwork(network), BUNDLE(sum(groups[1]))
    leaf = block.append(Netlist.create(location, gates=gates, value=block.arguments[0], out=out))
    block.append(Yield.create(location, value=leaf.out))
    return program


def callees_first(program: Program, *roots: Circuit) -> list[Circuit]:
    """The circuits that the roots reach, each after all that it calls."""

    def calls(circuit: Circuit) -> Iterator[Call]:
        return (op for op in circuit.body.block if isinstance(op, Call))

    done: dict[Circuit, None] = {}
    for root in roots:
        path = {} if root in done else {root: calls(root)}
        while path:
            call = next(next(reversed(path.values())), None)
            if call is None:
                done[path.popitem()[0]] = None
            elif (callee := call.target(program)) in path:
                raise call.error(f"'{call.callee}' calls itself")
            elif callee not in done:
                path[callee] = calls(callee)
    return list(done)


def _check_width(op: Operation, size: int) -> None:
    if not 0 <= size <= MAX_BITS:
        raise op.error(f"a bundle must have from 0 to {MAX_BITS:,} wires")


def _same_count(op: Operation) -> str | None:
    taken, given = sum(map(width, op.operands)), sum(map(width, op.results))
    return None if taken == given else f"it takes {taken} wire(s), but gives {given}"
