"""Local clean-up of any program: dead operations, constants, and each dialect's own patterns."""

from __future__ import annotations

from qpleat.ir import (
    Operation,
    Pattern,
    Program,
    ProgramOrOperation,
    Rewriter,
    region_compatible,
    rewrite,
)
from qpleat.ir.dominance import dominator_tree
from qpleat.ir.rewriter import is_dead
from qpleat.passes.apply_patterns import rewritten
from qpleat.passes.canonicalize import arithmetic, control, logic
from qpleat.passmanager import Context, Preserved, Transform


@region_compatible
class Canonicalize(Transform[Program | Operation]):
    """Erases what is dead, folds arithmetic and branches, and applies dialects' own patterns."""

    ir_type = ProgramOrOperation

    def __init__(self, max_rewrites: int | None = None) -> None:
        self.max_rewrites = max_rewrites

    def run(self, ir: Program | Operation, context: Context) -> Preserved:
        patterns = [_EraseDead(), *arithmetic.PATTERNS, *control.PATTERNS, *logic.PATTERNS]
        changed, warned = _erase_unreachable(ir), set()
        while True:
            outcome = rewrite(ir, patterns, self.max_rewrites, canonical=True)
            for warning in outcome.warnings:
                if warning.message not in warned:
                    warned.add(warning.message)
                    context.warn(warning.code, warning.message, warning.location, warning.help)
            changed |= outcome.rewrites > 0
            if not (outcome.rewrites and _erase_unreachable(ir) and outcome.converged):
                return rewritten(ir) if changed else Preserved.all()


@region_compatible
class _EraseDead(Pattern):
    benefit = 1 << 16

    def rewrite(self, op: Operation, rewriter: Rewriter) -> None:
        if is_dead(op):
            rewriter.erase(op)


def _erase_unreachable(root: Program | Operation) -> bool:
    changed = False
    for op in root.walk():
        for region in op.regions:
            if len(region.blocks) > 1:
                reached = dominator_tree(region.blocks[0])
                changed |= len(reached) < len(region.blocks)
                region.keep(reached)
    return changed
