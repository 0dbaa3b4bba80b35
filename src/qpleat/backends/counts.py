"""Counts what a whole run of a program executes."""

from __future__ import annotations

from typing import NamedTuple

from qpleat._native import t_depth as depth_of
from qpleat.analysis.tally import tally
from qpleat.dialects import func, quantum
from qpleat.ir import Program


class Counts(NamedTuple):
    """Totals over a run. docs/reference/counts.md defines each."""

    t: int
    qubits: int
    rotations: int
    toffolis: int
    two_qubit: int
    gates: int
    measurements: int
    exact: bool
    bounded: bool = True
    """Whether no run has more. If not, a loop with no bound has been counted once."""
    t_depth: int | None = None
    """None if it was not asked for."""

    def as_dict(self) -> dict[str, int | bool]:
        """What `qpleat count --json` prints."""
        fields = self._asdict()
        if self.t_depth is None:
            del fields["t_depth"]
        return fields


def count(program: Program, t_depth: bool = False) -> Counts:
    found = tally(program, _weigh)
    t, rotations, toffolis, two_qubit, gates, measurements, conditioned = found.totals
    return Counts(
        t=t,
        qubits=quantum.allocated(func.entry(program)),
        rotations=rotations,
        toffolis=toffolis,
        two_qubit=two_qubit,
        gates=gates,
        measurements=measurements,
        exact=all(found.exact[:3]) and not (conditioned or "is_estimate" in program.attributes),
        bounded=not any(found.unbounded),
        t_depth=tally(program, _depth).totals[0] if t_depth else None,
    )


def _depth(leaf: quantum.Apply) -> tuple[int]:
    return (depth_of(leaf.circuit.gates),)


def _weigh(leaf: quantum.Apply) -> tuple[int, ...]:
    """The figures of `Counts`, then the T gates that a measurement in the leaf may skip."""
    t = rotations = toffolis = two_qubit = gates = measurements = conditioned = 0
    rotates = False
    for gate, is_conditioned, _, number in leaf.circuit.census():
        t += number * (gate.counts_as == "t")
        conditioned += number * (is_conditioned and gate.counts_as == "t")
        toffolis += number * (gate.counts_as == "toffoli")
        two_qubit += number * (gate.arity == 2)
        gates += number * (gate.matrix is not None and not gate.is_barrier)
        measurements += number * (gate.argument == "bit")
        rotates |= gate.argument == "angle"
    if rotates:
        rotations = sum(costs[1] for _, costs in leaf.circuit.gates.costs(False))
    return t, rotations, toffolis, two_qubit, gates, measurements, conditioned
