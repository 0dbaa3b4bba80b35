"""Refuses a program that has more qubits than it is allowed."""

from __future__ import annotations

from dataclasses import dataclass

from qpleat.analysis.stages import Stage
from qpleat.diagnostics import CompileError
from qpleat.dialects import func, quantum
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform


@dataclass
class LimitQubits(Transform[Program]):
    """It follows `EmbedOracles`, which makes an oracle that does not fit as narrow as it can."""

    needs = Stage.WHOLE
    supports_regions = True

    max_qubits: int

    def run(self, ir: Program, context: Context) -> Preserved:
        entry = func.entry(ir)
        if (total := quantum.allocated(entry)) > self.max_qubits:
            message = f"the least that qpleat can do is {total} qubits, not {self.max_qubits}"
            help = f"use --max-qubits {total} or more"
            raise CompileError(
                "TooManyQubits", message, quantum.allocations(entry)[-1].location, help
            )
        return Preserved.all()
