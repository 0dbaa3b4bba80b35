"""Branches and loops that a constant decides or that do nothing, and reads that nobody uses."""

from __future__ import annotations

from qpleat.dialects import flow, func, quantum
from qpleat.ir import Block, Operation, Pattern, Rewriter, region_compatible
from qpleat.regions.edits import is_closed
from qpleat.semantics.scalars import constant_of


@region_compatible
class ConstantChoice(Pattern):
    def __init__(self, root: type[flow.If | flow.Switch]) -> None:
        self.root = root

    def rewrite(self, op: flow.If | flow.Switch, rewriter: Rewriter) -> None:
        if isinstance(subject := constant_of(op.operands[0]), int):
            _take(op, op.regions[op.choice(subject)].block, rewriter)


@region_compatible
class ConstantEdges(Pattern):
    """Drops the edges that are never taken."""

    root = flow.Branch

    def rewrite(self, op: flow.Branch, rewriter: Rewriter) -> None:
        holds = [*map(constant_of, op.conditions), True]
        edges = [edge for edge in range(holds.index(True) + 1) if holds[edge] is not False]
        if len(edges) < len(holds):
            assignments = [pair for edge in edges for pair in op.assignments(edge)]
            fewer = flow.Branch.create(
                op.location,
                successors=[op.successors[edge] for edge in edges],
                conditions=[op.conditions[edge] for edge in edges[:-1]],
                targets=[target for target, _ in assignments],
                values=[value for _, value in assignments],
                assigned=tuple(op.assigned[edge] for edge in edges),
            )
            rewriter.replace(op, fewer)


@region_compatible
class NoTrips(Pattern):
    root = flow.For

    def rewrite(self, op: flow.For, rewriter: Rewriter) -> None:
        start, stop = constant_of(op.start), constant_of(op.stop)
        if start is not None and stop is not None and (stop - start) * op.step < 0:
            rewriter.erase(op)


@region_compatible
class FalseLoop(Pattern):
    """Of a loop whose first test fails, only the initialiser and that test are run."""

    root = flow.Loop

    def rewrite(self, op: flow.Loop, rewriter: Rewriter) -> None:
        if op.inverted or constant_of(op.test) is not False or is_closed(op.initialiser.block):
            return
        for inner in [*op.initialiser.block, *op.condition.block][:-1]:
            rewriter.move(inner, before=op)
        rewriter.erase(op)


@region_compatible
class Idle(Pattern):
    """Erases a read whose result is unused, and a branch or counted loop with nothing in it."""

    benefit = 2

    def __init__(self, root: type[Operation]) -> None:
        self.root = root

    def rewrite(self, op: Operation, rewriter: Rewriter) -> None:
        is_empty = all(region.block.first is None for region in op.regions)
        if is_empty and not any(result.is_used for result in op.results):
            rewriter.erase(op)


def _take(op: Operation, chosen: Block, rewriter: Rewriter) -> None:
    """Replaces an operation by one of its blocks. A jump at its end cuts off what follows."""
    block, jump = op.parent, is_closed(chosen)
    assert block is not None
    if jump and not _may_end_in_a_jump(block):
        return
    cut: list[Operation] = []
    while jump and (later := cut[-1].next if cut else op.next) is not None:
        # Declarations hold for the whole function, wherever they stand in its first block.
        if isinstance(later, (flow.Variable, quantum.Allocate)):
            rewriter.move(later, before=op)
        else:
            cut.append(later)
    for later in reversed(cut):
        rewriter.erase(later)
    for inner in chosen:
        rewriter.move(inner, before=op)
    rewriter.erase(op)


def _may_end_in_a_jump(block: Block) -> bool:
    owner = block.parent_op
    if isinstance(owner, (flow.Loop, func.Function)):
        return len(owner.body.blocks) == 1 and block.parent is owner.body
    return isinstance(owner, (flow.If, flow.Switch, flow.For))


PATTERNS = (
    *map(Idle, (*flow.READS, flow.If, flow.Switch, flow.For)),
    ConstantChoice(flow.If),
    ConstantChoice(flow.Switch),
    ConstantEdges(),
    NoTrips(),
    FalseLoop(),
)
