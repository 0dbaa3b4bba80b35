"""Approximates every rotation by Clifford+T gates, within one budget for the whole run."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from qpleat import limits
from qpleat._native import GateArray
from qpleat.circuit import GATES, Angle
from qpleat.circuit.circuit import Rotation
from qpleat.diagnostics import CompileError
from qpleat.dialects.quantum import Apply
from qpleat.ir import Operation, Program
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.semantics.tally import tally


class Share(NamedTuple):
    executed: int
    """The rotations that are budgeted for."""
    error: float
    """What each may have."""


class SynthesiseRotations(Transform[Program]):
    """Gives each rz that is executed an equal share of `epsilon`, since errors add up at worst.

    Each distinct angle is synthesised once. A loop with no bound is budgeted for `max_trips` trips.
    """

    supports_regions = True

    def __init__(
        self, epsilon: float, max_gates: int = limits.MAX_GATES, max_trips: int = limits.MAX_TRIPS
    ) -> None:
        self.epsilon = epsilon
        self.max_gates = max_gates
        self.max_trips = max_trips

    def share(self, program: Program, rotations: Mapping[Operation, int]) -> Share:
        """Divides `epsilon`, given the number of rotations in each leaf."""
        from qpleat.circuit.synthesis import MIN_EPSILON

        def weigh(leaf: Apply) -> tuple[int]:
            return (rotations.get(leaf, 0),)

        once = tally(program, weigh)
        executed = once.totals[0]
        if once.unbounded[0]:
            # A `while` begins one trip more than it makes, to find that its test fails.
            promised = tally(program, weigh, self.max_trips + 1).totals[0]
            # Trips multiply in a nest, past what angles resolve and what any machine can run.
            possible = executed + limits.MAX_TRIPS * once.unbounded[0]
            affordable = int(min(self.epsilon, 1) / MIN_EPSILON)
            executed = min(promised, max(possible, affordable))
        return Share(executed, share_of(self.epsilon, executed))

    def run(self, ir: Program, context: Context) -> Preserved:
        leaves = (op for op in ir.walk() if isinstance(op, Apply))
        found = {leaf: rotations for leaf in leaves if (rotations := leaf.circuit.rotations())}
        if not found:
            return Preserved.all()
        from qpleat.circuit.synthesis import MIN_EPSILON, approximate_rz

        rotations = [rotation for listed in found.values() for rotation in listed]
        _require_constants(rotations)
        share = self.share(ir, {op: sum(r.number for r in own) for op, own in found.items()}).error
        if share < MIN_EPSILON * (1 - 1e-9):
            raise CompileError(
                "EpsilonTooSmall",
                f"an error of {self.epsilon:g} over the whole run leaves each rotation less than"
                f" the limit of {MIN_EPSILON:g}",
                rotations[0].location,
                "raise --epsilon, give any loop with no bound --max-trips, or keep the rotations"
                " with --basis clifford+rz",
            )

        @cache
        def word(turns: int) -> GateArray:
            approximation, gates = approximate_rz(turns, max(share, MIN_EPSILON)), GateArray(1, 0)
            for name in approximation.gates:
                gates.push(_RECORDS[name], None)
            gates.phase = Angle(approximation.phase)
            return gates

        written = 0
        for rotation in rotations:
            written += len(word(rotation.angle.turns)) * rotation.number
            if written > self.max_gates:
                help = "raise the limit with --max-gates, or use --basis clifford+rz"
                raise limits.exceeded("gates written out", self.max_gates, rotation.location, help)
        for leaf, listed in found.items():
            leaf.circuit.gates.substitute_rz({r.angle.turns: word(r.angle.turns) for r in listed})
        context["synthesised"] = True
        return Preserved.none()


def share_of(epsilon: float, rotations: int) -> float:
    """The error that each of so many rotations may have."""
    return math.nextafter(epsilon / max(rotations, 1), 0) if rotations < 10**300 else 0.0


_RECORDS = {name: (gate.opcode, (0, 0, 0), 0, 0) for name, gate in GATES.items()}


def _require_constants(rotations: list[Rotation]) -> None:
    for rotation in rotations:
        if rotation.angle.terms:
            message = "Clifford+T gates can only approximate an angle that is known at compile time"
            help = "keep the rotation with --basis clifford+rz"
            raise CompileError("SymbolicAngle", message, rotation.location, help)
