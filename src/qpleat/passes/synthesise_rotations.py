"""Approximates every rotation by Clifford+T gates, within one budget for the whole run."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from qpleat import limits
from qpleat._native import GateArray
from qpleat.analysis.budget import SPENT, budgeted
from qpleat.analysis.stages import Stage
from qpleat.circuit import GATES, Angle
from qpleat.circuit.angles import PI
from qpleat.circuit.circuit import Rotation
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import quantum
from qpleat.dialects.quantum import Apply
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.staging import policy

_GATES_PER_BIT = 5.5
"""A little under the mean length of a word, for each bit of its precision."""
_LONGEST_WORD = 1000
"""No word is longer, even at the least error that can be asked for."""


class Share(NamedTuple):
    executed: int
    """The rotations that are budgeted for."""
    error: float
    """What each may have."""


class SynthesiseRotations(Transform[Program]):
    """Gives each rz that is executed an equal share of `epsilon`, since errors add up at worst.

    Each distinct angle is synthesised once. A loop with no bound is budgeted for `max_trips` trips.
    """

    needs = Stage.LOWERED
    supports_regions = True

    def __init__(
        self, epsilon: float, max_gates: int = limits.MAX_GATES, max_trips: int = limits.MAX_TRIPS
    ) -> None:
        self.epsilon = epsilon
        self.max_gates = max_gates
        self.max_trips = max_trips

    def share(self, program: Program, rotations: Mapping[Any, int], spent: float = 0.0) -> Share:
        """Divides what is left of `epsilon`, given the number of rotations in each leaf."""
        from qpleat.synthesis.ross_selinger import MIN_EPSILON

        left = max(self.epsilon - spent, 0.0)
        executed = budgeted(program, rotations, self.max_trips, int(min(left, 1) / MIN_EPSILON))
        return Share(executed, share_of(left, executed))

    def cost(self, program: Program) -> float:
        """The T gates that it would spend on one of the program's rotations, on average."""
        return policy.rotation_cost(self.share(program, _rotations(program)).error)

    def check(self, program: Program) -> None:
        """Raises, without synthesising anything, if the result would have too many gates."""
        numbers = _rotations(program)
        if sum(numbers.values()) * _LONGEST_WORD > self.max_gates:
            self._require_room(numbers, self.share(program, numbers).error)

    def _require_room(self, leaves: Iterable[Apply], share: float) -> None:
        if not 0 < share < 1:
            return
        # Within twice its share of a multiple of π/4, an angle needs no search.
        near = min(int(2 * share / math.pi * PI), PI)
        written, length = 0.0, _GATES_PER_BIT * math.log2(1 / share)
        for leaf in leaves:
            written += leaf.circuit.gates.rotations_beyond(near) * length
            if written > self.max_gates:
                raise self._too_many(_first_rotation(leaf))

    def _too_many(self, location: Location) -> CompileError:
        help = "raise the limit with --max-gates, or use --basis clifford+rz"
        return limits.exceeded("gates written out", self.max_gates, location, help)

    def run(self, ir: Program, context: Context) -> Preserved:
        if not (numbers := _rotations(ir)):
            return Preserved.all()
        from qpleat.synthesis.ross_selinger import MIN_EPSILON, approximate_rz

        share = self.share(ir, numbers, context.get(SPENT, 0.0)).error
        if share >= MIN_EPSILON:
            self._require_room(numbers, share)
        found = {leaf: leaf.circuit.rotations() for leaf in numbers}
        rotations = [rotation for listed in found.values() for rotation in listed]
        _require_constants(rotations)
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
                raise self._too_many(rotation.location)
        for leaf, listed in found.items():
            leaf.circuit.gates.substitute_rz({r.angle.turns: word(r.angle.turns) for r in listed})
        context["synthesised"] = True
        return Preserved.none()


def was_synthesised(program: Program, context: Context) -> bool:
    return bool(context.get("synthesised"))


def share_of(epsilon: float, rotations: int) -> float:
    """The error that each of so many rotations may have."""
    return math.nextafter(epsilon / max(rotations, 1), 0) if rotations < 10**300 else 0.0


_RECORDS = {name: (gate.opcode, (0, 0, 0), 0, 0) for name, gate in GATES.items()}


def _rotations(program: Program) -> dict[Apply, int]:
    """How many each leaf has, if any."""
    rows = ((leaf, row) for leaf in quantum.leaves(program) for row in leaf.circuit.census())
    return {leaf: row.number for leaf, row in rows if row.gate.name == "rz"}


def _first_rotation(leaf: Apply) -> Location:
    first = next(row.first for row in leaf.circuit.census() if row.gate.name == "rz")
    return leaf.circuit.location(first)


def _require_constants(rotations: list[Rotation]) -> None:
    for rotation in rotations:
        if rotation.angle.terms:
            message = "Clifford+T gates can only approximate an angle that is known at compile time"
            help = "keep the rotation with --basis clifford+rz"
            raise CompileError("SymbolicAngle", message, rotation.location, help)
