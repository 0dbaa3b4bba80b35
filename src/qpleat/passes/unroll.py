"""Writes out every loop and, with `inline`, every call."""

from __future__ import annotations

from dataclasses import dataclass

from qpleat import limits
from qpleat.analysis.stages import Stage
from qpleat.diagnostics import CompileError
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.staging.evaluator import Policy, evaluate


@dataclass
class Unroll(Transform[Program]):
    """Branches on run-time values stay. A loop with no bound is an error."""

    needs = Stage.WHOLE
    supports_regions = True

    max_gates: int = limits.MAX_GATES
    inline: bool = True
    for_base_profile: bool = False
    """Whether a loop that cannot be unrolled is reported as not fitting QIR's base profile."""

    def run(self, ir: Program, context: Context) -> Preserved:
        policy = Policy(unroll_all=True, inline_all=self.inline, max_gates=self.max_gates)
        try:
            return Preserved.none() if evaluate(ir, policy) else Preserved.all()
        except CompileError as error:
            if error.code != "CannotUnroll" or not self.for_base_profile:
                raise
            message = f"QIR's base profile cannot keep a loop, and {error.message}"
            help = "use --profile adaptive"
            raise CompileError("BaseProfile", message, error.location, help) from None
