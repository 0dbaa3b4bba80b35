"""Replaces every call by the body of its callee."""

from __future__ import annotations

from dataclasses import dataclass

from qpleat import limits
from qpleat.analysis.stages import Stage
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.staging.evaluator import Policy, evaluate


@dataclass
class Inline(Transform[Program]):
    """Loops stay. So do calls with functors, and calls of state machines."""

    needs = Stage.WHOLE
    supports_regions = True

    max_gates: int = limits.MAX_GATES

    def run(self, ir: Program, context: Context) -> Preserved:
        policy = Policy(inline_all=True, max_gates=self.max_gates)
        return Preserved.none() if evaluate(ir, policy) else Preserved.all()
