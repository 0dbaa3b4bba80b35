"""Lets the passes after it change a program without changing the caller's."""

from __future__ import annotations

from qpleat.ir import Program
from qpleat.passmanager import Context, Lowering


class Copy(Lowering[Program, Program]):
    """Gives a copy, so that later passes leave the caller's program as it was."""

    supports_regions = True

    def run(self, ir: Program, context: Context) -> Program:
        return ir.clone()
