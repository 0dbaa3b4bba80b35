"""Charges to `epsilon` what angles lose between doubles and turns, in long runs above all."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain

from qpleat import limits
from qpleat.analysis.budget import ERROR_PER_TURN, SPENT, budgeted, run_error
from qpleat.analysis.stages import Stage
from qpleat.circuit import Angle
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import quantum
from qpleat.dialects.quantum import Apply
from qpleat.ir import Program
from qpleat.passes.pin_products import replace_angles, rounding_errors, unpin
from qpleat.passmanager import Context, Preserved, Transform


@dataclass
class BudgetAngles(Transform[Program]):
    """Runs before rotations are lowered or merged, and again if they are to be `written`.

    A double that is only close to a multiple of π is taken as that multiple if the whole run then
    errs by at most half of `epsilon`. A merged angle whose nearest double would not fit in what is
    left becomes two rotations. A run-time angle such as `1e12 * a` becomes several, whose factors
    but the last are powers of two, so that their products are exact.
    """

    needs = Stage.NORMAL
    supports_regions = True

    epsilon: float = 1e-6
    max_trips: int = limits.MAX_TRIPS
    written: bool = False

    def run(self, ir: Program, context: Context) -> Preserved:
        leaves = quantum.leaves(ir)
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
        changed = self._split_terms(ir, context) | unpin(ir)
        left = self.epsilon - context.get(SPENT, 0.0)
        while True:
            errors = {leaf: leaf.circuit.gates.writing_error() for leaf in leaves}
            merged = [leaf for leaf in leaves if errors[leaf][0]]
            if not merged or self._total(ir, {leaf: errors[leaf][0] for leaf in merged}) <= left:
                return changed
            numbers = {leaf: int(errors[leaf][1]) for leaf in merged}
            allowed = self._share(ir, left, numbers)
            if left <= 0 or not sum(leaf.circuit.gates.split_angles(allowed) for leaf in merged):
                raise _too_small(self.epsilon, merged[0].location)
            changed = True

    def _split_terms(self, ir: Program, context: Context) -> bool:
        """Gives the evaluation of run-time angles at most a quarter of `epsilon`."""
        errors, most = rounding_errors(ir, lambda angle: angle.rounding > 0), self.epsilon / 4
        total = self._total(ir, errors)
        context[SPENT] = context.get(SPENT, 0.0) + min(total, most)
        if total <= most:
            return False
        rows = {leaf: [r for r in leaf.circuit.rotations() if r.angle.rounding] for leaf in errors}
        for row in chain(*rows.values()):
            if any(abs(factor) >= 2**53 for _, factor in row.angle.terms):
                raise _too_small(self.epsilon, row.location)
        numbers = {leaf: sum(row.number for row in rows[leaf]) for leaf in rows}
        allowed = self._share(ir, most, numbers)
        for leaf in rows:
            replace_angles(leaf, partial(_parts, allowed))
        return True

    def _total(self, ir: Program, errors: Mapping[Apply, float]) -> float:
        return run_error(ir, errors, self.epsilon, self.max_trips)

    def _share(self, ir: Program, error: float, numbers: Mapping[Apply, int]) -> float:
        """In turns, for each of the rotations of which each leaf has so many."""
        return error / min(budgeted(ir, numbers, self.max_trips, 0), 10**300) / ERROR_PER_TURN


def _parts(allowed: float, angle: Angle) -> Iterator[Angle]:
    """Takes the nearest power of two from the largest factor, until what is left may be rounded."""
    while angle.rounding > allowed:
        factors = dict(angle.terms)
        index = max(factors, key=lambda at: abs(factors[at]))
        power = math.copysign(2.0 ** round(math.log2(abs(factors[index]))), factors[index])
        yield Angle(0, 0.0, ((index, power),))
        factors[index] -= power
        angle = angle._replace(terms=tuple(term for term in factors.items() if term[1]))
    yield angle


def _too_small(epsilon: float, location: Location) -> CompileError:
    message = f"merged angles are not precise enough for an error of {epsilon:g} over the whole run"
    help = "raise --epsilon, give any loop with no bound --max-trips, or merge nothing with -O0"
    return CompileError("EpsilonTooSmall", message, location, help)
