"""Removes unused values, variables and functions, and loops and branches that do nothing."""

from __future__ import annotations

from qpleat.analysis.stages import Stage
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.staging.evaluator import remove_dead_code


class RemoveDeadCode(Transform[Program]):
    """Removes what cannot affect the qubits, the outputs or whether the program ends."""

    needs = Stage.WHOLE
    supports_regions = True

    def run(self, ir: Program, context: Context) -> Preserved:
        return Preserved.none() if remove_dead_code(ir) else Preserved.all()
