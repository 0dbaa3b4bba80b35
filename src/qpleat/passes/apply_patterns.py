"""Runs rewrite patterns as a pass."""

from __future__ import annotations

from collections.abc import Iterable

from qpleat.ir import Operation, Pattern, Program, ProgramOrOperation, region_compatible, rewrite
from qpleat.ir.rewriter import program_of
from qpleat.passmanager import Context, Preserved, Transform


@region_compatible
class ApplyPatterns(Transform[Program | Operation]):
    """Rewrites to a fixed point. It warns of the patterns it skips, and if it stops short."""

    ir_type = ProgramOrOperation

    def __init__(self, patterns: Iterable[Pattern], max_rewrites: int | None = None) -> None:
        self.patterns = tuple(patterns)
        self.max_rewrites = max_rewrites

    def run(self, ir: Program | Operation, context: Context) -> Preserved:
        outcome = rewrite(ir, self.patterns, self.max_rewrites)
        for warning in outcome.warnings:
            context.warn(warning.code, warning.message, warning.location, warning.help)
        return rewritten(ir) if outcome.rewrites else Preserved.all()


def rewritten(ir: Program | Operation) -> Preserved:
    """Drops the program's `basis`, which promises a normal form that a rewrite need not keep."""
    program_of(ir).attributes.pop("basis", None)
    return Preserved.none()
