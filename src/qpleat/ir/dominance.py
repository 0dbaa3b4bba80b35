"""Depth-first orders and dominator trees, of a region's blocks or of any other graph.

The tree follows Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from qpleat.ir.block import Block

B = TypeVar("B")


def _successors(block: Block) -> tuple[Block, ...]:
    return () if block.last is None else block.last.successors


def post_order(
    roots: Iterable[B], successors: Callable[[Any], Iterable[Any]] = _successors
) -> list[B]:
    """What the roots reach, each after its successors but for those that close a cycle."""
    order, seen = [], set()
    stack: list[tuple[Any, Iterator[B]]] = [(None, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                stack.append((node, iter(successors(node))))
                break
        else:
            order.append(stack.pop()[0])
    return order[:-1]


def dominator_tree(
    entry: B, successors: Callable[[Any], Iterable[Any]] = _successors
) -> dict[B, list[B]]:
    """For each node that `entry` reaches, those that it immediately dominates.

    The keys, and each list, are in reverse post-order.
    """
    order = post_order([entry], successors)[::-1]
    number = {block: i for i, block in enumerate(order)}
    predecessors: list[list[int]] = [[] for _ in order]
    for i, block in enumerate(order):
        for successor in successors(block):
            predecessors[number[successor]].append(i)

    dominator = {0: 0}
    changed = True
    while changed:
        changed = False
        for i in range(1, len(order)):
            # Latest first, so that many exits from one chain of blocks climb it only once.
            common, *others = (p for p in reversed(predecessors[i]) if p in dominator)
            for other in others:
                while common != other:
                    if common > other:
                        common = dominator[common]
                    else:
                        other = dominator[other]
            if dominator.get(i) != common:
                dominator[i] = common
                changed = True

    tree: dict[B, list[B]] = {block: [] for block in order}
    for i in range(1, len(order)):
        tree[order[dominator[i]]].append(order[i])
    return tree


def pre_order(tree: dict[B, list[B]]) -> Iterator[tuple[B, B]]:
    """Each node of a tree, just before those below it, with its parent. The root has itself."""
    root = next(iter(tree))
    pending = [(root, root)]
    while pending:
        node, parent = pending.pop()
        yield node, parent
        pending += ((child, node) for child in reversed(tree[node]))
