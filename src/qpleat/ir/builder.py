"""An insertion point."""

from __future__ import annotations

from qpleat.ir.block import Block, Op
from qpleat.ir.operation import Operation


class Builder:
    """Inserts operations, in order, ahead of `before`, or else at the end of `block`."""

    __slots__ = ("before", "block")

    def __init__(self, block: Block, before: Operation | None = None) -> None:
        self.block = block
        self.before = before

    def insert(self, op: Op) -> Op:
        """Puts an operation at the builder's place, and returns it."""
        if self.before is None:
            return self.block.append(op)
        return self.block.insert_before(self.before, op)
