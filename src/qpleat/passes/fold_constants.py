"""Computes what is known at compile time, through variables, branches and arguments."""

from __future__ import annotations

from dataclasses import dataclass

from qpleat import limits
from qpleat.analysis.stages import Stage
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.staging.evaluator import Policy, evaluate


@dataclass
class FoldConstants(Transform[Program]):
    """Inlines a call only if it passes a variable or a concatenation."""

    needs = Stage.WHOLE
    supports_regions = True

    max_gates: int = limits.MAX_GATES

    def run(self, ir: Program, context: Context) -> Preserved:
        policy = Policy(inline_below=0, max_gates=self.max_gates)
        return Preserved.none() if evaluate(ir, policy) else Preserved.all()
