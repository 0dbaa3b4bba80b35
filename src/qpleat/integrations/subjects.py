"""Two lowered programs as `verify` sees them: numbered qubits, outputs and perhaps a unitary."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from qpleat.backends.qir.outputs import Element, records
from qpleat.circuit import Circuit
from qpleat.diagnostics import CompileError
from qpleat.dialects import arith, flow, func, quantum
from qpleat.ir import Program, Value
from qpleat.passes.unroll import Unroll
from qpleat.passmanager import PassManager

MAX_GATES = 10**6

_TYPES = {"r": "a bit", "b": "a bit", "i": "an integer", "d": "a float"}
_BARRIERS = ("barrier", "barrier_more")

_Cell: TypeAlias = int | tuple[arith.Number]
"""The qubit that it was measured from, or the constant that it holds."""


class Unitary(NamedTuple):
    """Gates, between the resets of fresh qubits and the measurements and resets at the end."""

    gates: Circuit
    outputs: list[int | str]
    """The qubit that each is measured from, or the text of a constant."""
    ending: dict[int, str]
    """The last thing that is done to each qubit that is measured or reset."""


class Subject:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.outputs = _outputs(program)
        self.types = [_TYPES[output.letter] for output in self.outputs]
        self.width = 0
        self.own: set[int] = set()
        """The qubits that it declares. The rest are ancillas that lowering added."""
        self.released: set[int] = set()
        """Those that start as 0, and whose last state is no part of its meaning, as in Q#."""
        for op in self.allocations(program):
            wires = range(self.width, self.width + quantum.size(op.out))
            self.own.update(() if op.is_ancilla else wires)
            self.released.update(wires if op.is_zero else ())
            self.width = wires.stop
        try:
            self.flat: Program = PassManager([Unroll(MAX_GATES)]).run(program.clone())
        except CompileError:
            self.flat = program
        allocations = [op.out for op in self.allocations(self.flat)]
        sizes = accumulate(map(quantum.size, allocations), initial=0)
        self._starts = dict(zip(allocations, sizes, strict=False))
        self.fresh: set[int] = set()
        """Those that it resets before anything else."""
        self.collapsed: dict[int, str] = {}
        """Those that it otherwise measures or resets, with which of the two it does last."""
        self._measured: dict[tuple[quantum.Apply, int], int] = {}
        self._survey()
        self.unitary = self._unitary() if self.flat is not program else None

    @staticmethod
    def allocations(program: Program) -> list[quantum.Allocate]:
        return [op for op in func.entry(program).start if isinstance(op, quantum.Allocate)]

    @property
    def unknown(self) -> set[int]:
        """The qubits whose first state it may depend on."""
        return self.own - self.released - self.fresh

    def lengths(self, other: Subject) -> set[int]:
        """How many outputs it may have been meant to have.

        OpenQASM 2 and Qiskit cannot keep a bit out of the outputs, so working bits follow them.
        """
        source = self.program.location.source
        is_version_2 = source and re.search(r"(?m)^\s*OPENQASM\s+2", source.text)
        private = {
            _stem(op.label)
            for op in other.flat.walk()
            if is_version_2 and isinstance(op, flow.Variable) and not op.is_output
        }
        found = {len(self.outputs)}
        for variable in dict.fromkeys(output.variable for output in reversed(self.outputs)):
            is_tested = any(isinstance(op, (flow.Load, flow.Matches)) for op in variable.out.users)
            stem = _stem(variable.label)
            if stem not in private and not (is_tested and stem in ("scratch", "taken")):
                break
            found.add(min(found) - flow.length(variable.out))
        return found

    def _wires(self, op: quantum.Apply) -> list[int] | None:
        if not all(value in self._starts for value in op.qubits):
            return None
        return [self._starts[value] + at for value, at in op.wire_places()]

    def _survey(self) -> None:
        entry, used = func.entry(self.flat), set[int]()
        for op in entry.walk():
            wires = self._wires(op) if isinstance(op, quantum.Apply) else None
            if not isinstance(op, quantum.Apply) or wires is None:
                if isinstance(op, (quantum.Apply, func.Call, flow.Return)):
                    used.update(range(self.width))
                continue
            gates = [row.gate for row in op.circuit.census()]
            if all(gate.matrix is not None and gate.name not in _BARRIERS for gate in gates):
                used.update(wires)
                continue
            for name, own, _, bit in op.circuit:
                wire = wires[own[0]]
                if name == "reset" and wire not in used and op.parent_op is entry:
                    self.fresh.add(wire)
                elif name not in _BARRIERS:
                    used.update(wires[each] for each in own)
                    if name in ("reset", "measure"):
                        self.collapsed[wire] = name
                    if name == "measure" and bit is not None:
                        self._measured[op, bit] = wire

    def _unitary(self) -> Unitary | None:
        gates, cells, values = Circuit(self.width), dict[object, _Cell](), {}
        for op in func.entry(self.flat).start:
            if isinstance(op, quantum.Apply):
                if op.angles or (wires := self._wires(op)) is None:
                    return None
                gates.append(op.circuit, wires, range(op.circuit.bits))
                for bit, place in enumerate(op.bit_places()):
                    if (op, bit) in self._measured:
                        cells[place] = self._measured[op, bit]
            elif isinstance(op, arith.Constant):
                values[op.out] = op.value
            elif isinstance(op, (flow.Load, flow.Store)):
                at = 0 if op.index is None else values.get(op.index)
                if at is None or not 0 <= at < flow.length(op.variable):
                    return None
                if isinstance(op, flow.Load):
                    cells[op.out] = cells.get((op.variable, at), _zero(op.variable))
                elif op.value in values:
                    cells[op.variable, at] = (values[op.value],)
                elif op.value in cells:
                    cells[op.variable, at] = cells[op.value]
                else:
                    return None
            elif not isinstance(op, (quantum.Allocate, flow.Variable)):
                return None
        if gates.gates.defer_measurements() is not None:
            return None
        measurements = sum(row.number for row in gates.census() if row.gate.name == "measure")
        outputs: list[int | str] = []
        for each in _outputs(self.flat):
            cell = cells.get(each.cell, _zero(each.variable.out))
            outputs.append(cell if isinstance(cell, int) else repr(each.kind.meaning(*cell)))
        return Unitary(gates.part(0, len(gates) - measurements), outputs, self.collapsed)


class Pair:
    """What is compared. A qubit is an input, or an output, if it is one of either program."""

    def __init__(self, one: Subject, other: Subject, outputs: int, assume_zero: bool) -> None:
        self.subjects = one, other
        self.outputs = outputs
        """How many of each program's outputs are not working bits."""
        self.width = max(one.width, other.width)
        self.shared = one.own & other.own
        self.free = set[int]() if assume_zero else one.unknown | other.unknown
        """The qubits that start in any state. The rest start as 0."""
        self.ignored = {
            wire
            for a, b in ((one, other), (other, one))
            for wire in a.released
            if wire in b.released or wire in b.collapsed or wire not in b.own
        }
        """Those whose last state neither program has as a result."""


def _outputs(program: Program) -> list[Element]:
    return [record for record in records(program) if isinstance(record, Element)]


def _zero(variable: Value) -> _Cell:
    return (arith.wrapped(0, flow.element_type(variable)),)


def _stem(label: str) -> str:
    """Less the number by which a writer tells names apart."""
    return re.sub(r"(_\d+)+$", "", label).lower()
