"""Turns Toffolis into ANDs where their targets are known to be 0."""

from __future__ import annotations

from dataclasses import dataclass

from qpleat.analysis.stages import Stage
from qpleat.circuit import Circuit
from qpleat.dialects import flow, func, quantum
from qpleat.ir import Operation, Program, Value
from qpleat.passmanager import Context, Preserved, Transform

_ROUNDS = 4
"""How often a loop's body is followed before all that it touches is taken to be unknown."""


@dataclass
class FindAnds(Transform[Program]):
    """A ccx onto 0 becomes an `and`, and one that provably leaves 0 becomes an `anddg`.

    Zeros are followed within each leaf, and through the entry's leaves, loops and branches. Without
    `every_qubit`, only the allocations that are marked `is_zero` start as 0, and a 0 serves only as
    a target: a qubit that is read first holds data, on which a subroutine's cost must not depend.
    """

    needs = Stage.NORMAL
    supports_regions = True

    every_qubit: bool = False

    def run(self, ir: Program, context: Context) -> Preserved:
        return Preserved.none() if self.rewrite(ir) else Preserved.all()

    def rewrite(self, program: Program) -> bool:
        """Returns whether it found any."""
        entry, found = func.entry(program), False
        for function in func.callees_first(program):
            if function is entry and not flow.is_state_machine(entry.body):
                found |= self._rewrite_entry(entry)
            elif not function.is_gate:  # a gate may not uncompute by measurement
                for leaf in quantum.leaves(function):
                    found |= leaf.circuit.gates.find_ands([], not self.every_qubit)[0]
        return found

    def _rewrite_entry(self, entry: func.Function) -> bool:
        zeros, found = _Zeros(not self.every_qubit), False
        for op in entry.start:
            if isinstance(op, quantum.Allocate):
                zeros.known[op.out] = (op.is_zero or self.every_qubit, {})
            elif isinstance(op, quantum.Apply):
                changed, after = zeros.rewrite(op, op.circuit)
                zeros.forget_hidden(op)
                for (value, index), is_zero in zip(op.wire_places(), after, strict=True):
                    zeros.set(value, index, is_zero)
                found |= changed
            else:
                zeros.keep_invariant(op)
                for leaf in quantum.leaves(op):
                    found |= zeros.rewrite(leaf, leaf.circuit)[0]
        return found


class _Zeros:
    def __init__(self, ancillas_only: bool) -> None:
        self.ancillas_only = ancillas_only
        self.known: dict[Value, tuple[bool, dict[int, bool]]] = {}
        """For each allocation, whether its qubits are 0, and the exceptions."""

    def rewrite(self, leaf: quantum.Apply, circuit: Circuit) -> tuple[bool, list[bool]]:
        return circuit.gates.find_ands(self.wires(leaf), self.ancillas_only)

    def wires(self, leaf: quantum.Apply) -> list[int]:
        return [wire for wire, place in enumerate(leaf.wire_places()) if self.has(*place)]

    def has(self, value: Value, index: int) -> bool:
        usual, exceptions = self.known.get(value, (False, {}))
        return exceptions.get(index, usual)

    def set(self, value: Value, index: int, is_zero: bool) -> None:
        if value in self.known:
            self.known[value][1][index] = is_zero

    def forget(self, value: Value) -> None:
        while isinstance(value.owner, (quantum.Extract, quantum.Slice)):
            value = value.owner.register
        for root in [value] if value in self.known else self.known:
            self.known[root] = (False, {})

    def forget_hidden(self, op: Operation) -> None:
        """Forgets the registers that `op` may change at places which it does not show."""
        if not isinstance(op, (quantum.Extract, quantum.Slice)):
            for value in filter(quantum.is_quantum, op.operands):
                if not isinstance(op, quantum.Apply) or value not in self.known:
                    self.forget(value)

    def keep_invariant(self, op: Operation) -> None:
        """Keeps the zeros that each leaf inside gives back, so that their order does not matter."""
        for inner in (op, *op.walk()):
            self.forget_hidden(inner)
        for _ in range(_ROUNDS):
            lost = []
            for leaf in quantum.leaves(op):
                before, places = self.wires(leaf), leaf.wire_places()
                after = self.rewrite(leaf, leaf.circuit.copy())[1] if before else []
                lost += [places[wire] for wire in before if not after[wire]]
            if not lost:
                return
            for value, index in lost:
                self.set(value, index, False)
        for leaf in quantum.leaves(op):
            for value in leaf.qubits:
                self.forget(value)
