"""Unrolls small loops and inlines small functions, so that their gates meet their neighbours."""

from __future__ import annotations

from qpleat.analysis.stages import Stage
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.staging.evaluator import Policy, evaluate
from qpleat.staging.openings import Openings
from qpleat.staging.policy import TRIAL_GROWTH, TRIAL_SIZES


class OpenSmall(Transform[Program]):
    """Writes out each loop and function that takes fewer than `budget` gates."""

    needs = Stage.NORMAL
    supports_regions = True

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def run(self, ir: Program, context: Context) -> Preserved:
        chosen = Openings(ir, self.budget)
        policy = Policy(loops=chosen.loops, functions=chosen.functions)
        return Preserved.none() if chosen and evaluate(ir, policy) else Preserved.all()


def useful_budgets(program: Program, max_gates: int) -> list[int]:
    """0, and those of `TRIAL_SIZES` that open more than the one before without too much growth."""
    budgets, last = [0], Openings(program, 0)
    size = last.size
    for budget in TRIAL_SIZES:
        most = min(2 * size + max(TRIAL_GROWTH, budget), max_gates)
        chosen = Openings(program, budget)
        if chosen.size <= most and (chosen.loops, chosen.functions) != (last.loops, last.functions):
            budgets.append(budget)
        last = chosen
    return budgets
