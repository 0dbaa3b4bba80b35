"""Marks a program as compiled."""

from __future__ import annotations

from qpleat.analysis.stages import Stage
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform


class RecordBasis(Transform[Program]):
    """Sets the `basis` attribute, which says that the program is ready to be counted or written."""

    needs = Stage.LOWERED
    supports_regions = True

    def __init__(self, basis: str) -> None:
        self.basis = basis

    def run(self, ir: Program, context: Context) -> Preserved:
        ir.attributes["basis"] = self.basis
        return Preserved.all_but()
