"""Charges to `epsilon` what angles lose between doubles and turns, in long runs above all."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from qpleat import limits
from qpleat.analysis.budget import SPENT, budgeted
from qpleat.analysis.stages import Stage
from qpleat.analysis.summaries import ENDLESS, Summaries
from qpleat.circuit.angles import CIRCLE
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import func
from qpleat.dialects.quantum import Apply
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform

_ERROR_PER_TURN = 2 * math.pi / CIRCLE
"""In operator norm, a rotation errs by half as much as its angle."""


@dataclass
class BudgetAngles(Transform[Program]):
    """Runs before rotations are lowered or merged, and again if they are to be `written`.

    A double that is only close to a multiple of π is taken as that multiple if the whole run then
    errs by at most half of `epsilon`. A merged angle whose nearest double would not fit in what is
    left becomes two rotations.
    """

    needs = Stage.NORMAL
    supports_regions = True

    epsilon: float = 1e-6
    max_trips: int = limits.MAX_TRIPS
    written: bool = False

    def run(self, ir: Program, context: Context) -> Preserved:
        leaves = [op for op in ir.walk() if isinstance(op, Apply)]
        changed = (self._write if self.written else self._read)(ir, leaves, context)
        return Preserved.none() if changed else Preserved.all()

    def _read(self, ir: Program, leaves: list[Apply], context: Context) -> bool:
        errors = {leaf: leaf.circuit.gates.reading_error() for leaf in leaves}
        context[SPENT] = self._total(ir, {leaf: sum(both) for leaf, both in errors.items()})
        snapped = [leaf for leaf in leaves if errors[leaf][0]]
        if context[SPENT] <= self.epsilon / 2 or not snapped:
            return False
        for leaf in snapped:
            leaf.circuit.gates.unsnap()
        rest = {leaf: sum(leaf.circuit.gates.reading_error()) for leaf in leaves}
        context[SPENT] = self._total(ir, rest)
        return True

    def _write(self, ir: Program, leaves: list[Apply], context: Context) -> bool:
        left, changed = self.epsilon - context.get(SPENT, 0.0), False
        while True:
            errors = {leaf: leaf.circuit.gates.writing_error() for leaf in leaves}
            merged = [leaf for leaf in leaves if errors[leaf][0]]
            if not merged or self._total(ir, {leaf: errors[leaf][0] for leaf in merged}) <= left:
                return changed
            numbers = {leaf: int(errors[leaf][1]) for leaf in merged}
            executed = min(budgeted(ir, numbers, self.max_trips, 0), 10**300)
            allowed = left / executed / _ERROR_PER_TURN
            if left <= 0 or not sum(leaf.circuit.gates.split_angles(allowed) for leaf in merged):
                raise _too_small(self.epsilon, merged[0].location)
            changed = True

    def _total(self, ir: Program, errors: Mapping[Apply, float]) -> float:
        """A bound on the error of a run, from that of each leaf in turns."""
        if not (worst := max(errors.values(), default=0.0)):
            return 0.0
        # Nearly always this rough bound is negligible, and saves following the loops.
        with limits.deep_recursion():
            steps = Summaries(ir).of(func.entry(ir)).steps
        if steps < ENDLESS and (rough := steps * worst * _ERROR_PER_TURN) < self.epsilon / 2**20:
            return rough
        weights = {leaf: math.ceil(error) for leaf, error in errors.items()}
        enough = int(min(self.epsilon, 1) / 64 / _ERROR_PER_TURN)
        return min(budgeted(ir, weights, self.max_trips, enough), 10**300) * _ERROR_PER_TURN


def _too_small(epsilon: float, location: Location) -> CompileError:
    message = f"merged angles are not precise enough for an error of {epsilon:g} over the whole run"
    help = "raise --epsilon, give any loop with no bound --max-trips, or merge nothing with -O0"
    return CompileError("EpsilonTooSmall", message, location, help)
