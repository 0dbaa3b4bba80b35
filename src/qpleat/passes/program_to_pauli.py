"""From a whole program to Pauli products.

Its leaves are laid end to end. Each classical value is followed for as long as it is a function of
one measurement, so that a branch on it can become conditioned gates.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from qpleat import limits
from qpleat.analysis.stages import Stage
from qpleat.circuit import GATES, Angle, Circuit
from qpleat.circuit.recipes import recipe
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import arith, flow, func, quantum
from qpleat.ir import I1, Block, Operation, Program, Value
from qpleat.passes.circuit_to_pauli import KEPT
from qpleat.passes.lower_gates import LowerGates
from qpleat.passmanager import Context, Lowering
from qpleat.pauli import PauliCircuit, Register, Result
from qpleat.pauli.circuit import check_width, misfit
from qpleat.semantics.errors import out_of_range

__all__ = ["ProgramToPauli"]


class _Either(NamedTuple):
    """What a value is if a bit of the circuit is 0, and if it is 1."""

    bit: int
    cases: tuple[Any, Any]


_Known: TypeAlias = arith.Number | _Either | None
"""None depends on an input, or on several measurements."""


@dataclass
class ProgramToPauli(Lowering[Program, PauliCircuit]):
    """Gives the Pauli form of a compiled program that has no loop or call."""

    needs = Stage.COMPILED
    supports_regions = True

    max_gates: int = limits.MAX_GATES

    def run(self, ir: Program, context: Context) -> PauliCircuit:
        lower = LowerGates(KEPT, "unitary", self.max_gates)
        entry, run = func.entry(ir), _Run(lambda circuit: lower.run(circuit, context))
        run.block(entry.start)
        outputs = [
            (op, run.elements(op.out))
            for op in entry.start
            if isinstance(op, flow.Variable) and op.is_output
        ]
        form = PauliCircuit.of(run.circuit, self.max_gates)
        held = form.outputs[0] if form.outputs else ()

        def output(op: flow.Variable, value: _Known) -> Result | bool:
            if flow.element_type(op.out) == I1 and isinstance(value, int):
                return bool(value)
            if flow.element_type(op.out) == I1 and isinstance(value, _Either) and value.cases[1]:
                return held[value.bit]
            message = f"the Pauli form has no classical logic to work out the output '{op.label}'"
            help = "make the measured bits the outputs, or use `--emit qasm3`"
            raise CompileError("Unsupported", message, op.location, help)

        bits = [[output(op, value) for value in values] for op, values in outputs if values]
        return replace(form, registers=run.registers, outputs=bits, location=entry.location)


class _Run:
    def __init__(self, lower: Callable[[Circuit], object]) -> None:
        self.circuit = Circuit()
        self.registers: list[Register] = []
        self._lower = lower
        self._first: dict[Value, int] = {}
        self._values: dict[Value, _Known] = {}
        self._cells = ChainMap[tuple[Value, int], _Known]()
        self._side: tuple[int, int] | None = None
        """Within a branch, its bit and the value that it has there."""

    def block(self, block: Block) -> bool:
        """Returns whether the program has ended."""
        return any(map(self._follow, block))

    def elements(self, variable: Value) -> list[_Known]:
        return [self._cells.get((variable, at), 0) for at in range(flow.length(variable))]

    def _follow(self, op: Operation) -> bool:
        values, cells = self._values, self._cells
        match op:
            case quantum.Apply():
                self._leaf(op)
            case quantum.Allocate() if size := quantum.size(op.out):
                start = self._first[op.out] = self.circuit.wires
                check_width(start + size, op.location)
                self.registers.append(Register(size, op.is_zero))
                self.circuit.append(Circuit(1), [start + size - 1])
            case quantum.Extract():
                at = self._index(op.index, quantum.size(op.register), op)
                self._first[op.out] = self._first[op.register] + at
            case arith.Constant():
                values[op.out] = op.value
            case arith.Compute():
                values[op.results[0]] = self._apply(op.evaluate, *map(values.get, op.operands))
            case flow.Load():
                at = self._index(op.index, flow.length(op.variable), op)
                values[op.out] = cells.get((op.variable, at), 0)
            case flow.Store():
                at = self._index(op.index, flow.length(op.variable), op)
                cells[op.variable, at] = values.get(op.value)
            case flow.Pack():
                word = self._apply(_word, *self.elements(op.variable))
                values[op.out] = self._apply(arith.signed, word)
            case flow.Matches():
                word = self._apply(_word, *self.elements(op.variable))
                values[op.out] = self._apply(op.pattern.__eq__, word)
            case flow.Unpack():
                for at in range(flow.length(op.variable)):
                    cells[op.variable, at] = self._apply(_bit, values.get(op.value), at)
            case flow.If():
                return self._branch(op, self._apply(lambda on: not on, values.get(op.condition)))
            case flow.Switch():
                cases = {label: at for at, labels in enumerate(op.labels) for label in labels}
                subject = values.get(op.subject)
                return self._branch(op, self._apply(cases.get, subject, len(op.labels)))
            case flow.Return():
                return True
            case flow.Fail():
                raise misfit("a failure at run time", op.location)
            case flow.For() | flow.Loop() | func.Call():
                message, help = "the Pauli form has no loops or calls", "run `unroll` first"
                raise CompileError("Unsupported", message, op.location, help)
            case quantum.Allocate() | quantum.Slice() | flow.Variable():
                pass
            case _:
                raise misfit(f"'{op.name}'", op.location)
        return False

    def _apply(self, rule: Callable[..., Any], *operands: _Known) -> _Known:
        known = list(map(self._here, operands))
        bits = {each.bit for each in known if isinstance(each, _Either)}
        if None in known or len(bits) > 1:
            return None
        try:
            low, high = (
                rule(*(each.cases[on] if isinstance(each, _Either) else each for each in known))
                for on in (0, 1)
            )
        except (ArithmeticError, ValueError):
            return None
        result: _Known = _Either(bits.pop(), (low, high)) if bits and low != high else low
        return result

    def _here(self, value: _Known) -> _Known:
        if self._side and isinstance(value, _Either) and value.bit == self._side[0]:
            value = value.cases[self._side[1]]
        return value

    def _number(self, value: Value, what: str, location: Location) -> arith.Number:
        number = self._here(self._values.get(value))
        if number is None or isinstance(number, _Either):
            raise misfit(f"{what} that is known only at run time", location)
        return number

    def _index(self, index: Value | None, size: int, op: Operation) -> int:
        at = 0 if index is None else int(self._number(index, "an index", op.location))
        if not 0 <= at < size:
            raise out_of_range(at, size, op.location)
        return at

    def _branch(self, op: Operation, chosen: _Known) -> bool:
        """`chosen` is the index of the region that runs."""
        if isinstance(chosen, int):
            return self.block(op.regions[chosen].block)
        if not isinstance(chosen, _Either) or self._side:
            raise misfit("a branch on an input or on more than one measurement", op.location)
        outer, sides = self._cells, []
        for on, index in enumerate(chosen.cases):
            self._side, self._cells = (chosen.bit, on), outer.new_child()
            if self.block(op.regions[index].block):
                raise misfit("a return that depends on a measurement", op.location)
            sides.append(self._cells)
        self._side, self._cells = None, outer
        for key in {**sides[0].maps[0], **sides[1].maps[0]}:
            low, high = (side.get(key, 0) for side in sides)
            outer[key] = self._apply(_select, _Either(chosen.bit, (0, 1)), low, high)
        return False

    def _leaf(self, op: quantum.Apply) -> None:
        leaf, whole = op.circuit.copy(), self.circuit
        self._lower(leaf)
        wires = [self._first[value] + at for value, at in op.wire_places()]
        if len(set(wires)) < len(wires):
            message = "the same qubit is used twice here, for some outcome of the measurements"
            help = "give each operand its own qubit"
            raise CompileError("RepeatedQubit", message, op.location, help)
        angles = [Angle()] * len(op.angles)
        for row in leaf.rotations() if angles else ():
            where = row.location if row.location.source else op.location
            for at, _ in row.angle.terms:
                angles[at] = Angle.of(self._number(op.angles[at], "an angle", where))
        bits = list(range(whole.bits, whole.bits + leaf.bits))
        if self._side:
            leaf.substitute(_conditioning(leaf, self._side[1], op.location))
            bits = [self._side[0]] * leaf.bits
        whole.append(leaf, wires, bits, angles, location=op.location)
        if places := op.bit_places():
            for at in leaf.gates.compact()[1]:
                if at < len(places):
                    self._cells[places[at]] = _Either(bits[at], (False, True))


def _conditioning(leaf: Circuit, on: int, location: Location) -> dict[str, Circuit]:
    """Rules that make each gate act only if a bit is `on`."""
    rules = {}
    for gate, is_conditioned, _, _ in leaf.census():
        wires = " ".join(map(str, range(gate.arity)))
        if gate.matrix is None or is_conditioned:
            message = "the Pauli form cannot hold a measurement or a reset in a branch"
            help = "move it out, or use `--emit qasm3`; for an ancilla's, `--uncompute unitary`"
            raise CompileError("Unsupported", message, location, help)
        if gate is GATES["rz"]:
            # An X on each side reverses the second half, so that the halves add up or cancel.
            rules["rz"] = recipe(f"rz(a/2) 0; x? 0; rz({'-' * on}a/2) 0; x? 0", 1)
        elif gate.inverse:
            text = (
                f"{gate.name}? {wires}" if on else f"{gate.name} {wires}; {gate.inverse}? {wires}"
            )
            rules[gate.name] = recipe(text, gate.arity)
    return rules


def _word(*bits: bool) -> int:
    return sum(bit << at for at, bit in enumerate(bits))


def _bit(word: int, at: int) -> bool:
    return bool(word >> at & 1)


def _select(on: int, low: arith.Number, high: arith.Number) -> arith.Number:
    return high if on else low
