"""What the evaluator must know about the hints of Std.ResourceEstimation."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from qpleat.diagnostics import Location
from qpleat.frontends.qsharp.values import Fault
from qpleat.ir import Block, Operation


class FirstUse(Fault):
    """A loop that is being kept has met a block that is not cached yet, so its trips differ."""


class OpenBlock(NamedTuple):
    """A block that has not ended yet, and the state of its frame when it began."""

    kind: str
    detail: Hashable
    where: Location
    block: Block
    last: Operation
    bits: int
    exits: int

    def unended(self) -> Fault:
        message = f"this {self.kind} block is never ended"
        return Fault("UnbalancedHint", message, "end it on every path").at(self.where)


class Hints:
    def __init__(self, apply: bool = False) -> None:
        self.apply = apply
        """Whether this evaluation is an estimate."""
        self.were_met = False
        self.attempts = 0
        """How many counted loops are being written from one evaluation of their bodies."""
        self.cached: dict[Hashable, str | None] = {}
        """The function of each cached block, or None if it is evaluated every time."""

    @contextmanager
    def attempt(self) -> Iterator[None]:
        self.attempts += 1
        try:
            yield
        finally:
            self.attempts -= 1

    def keep_first(self, count: int) -> None:
        """Forgets the blocks that were cached by an evaluation that has been undone."""
        while len(self.cached) > count:
            self.cached.popitem()
