"""Which calls a gate ran under, for the calls that are no longer in the program.

As with LLVM's `inlinedAt`, a location has the stack of callables that were inlined between it and
the function that it is now in. The stack is part of its `Source`, so a gate holds nothing more.

A function that is none of the user's callables, such as one of Q#'s library, is `Named` "". What
it does itself belongs to the line of each call of it.
"""

from __future__ import annotations

from collections.abc import Callable

from qpleat.circuit import Circuit
from qpleat.diagnostics import Location, Named, Source, Stack
from qpleat.dialects import flow, func, quantum
from qpleat.ir import Operation

_MAX_KEPT = 1024
"""A leaf of more gates than this is rarely inlined twice, so no copy of it is kept."""


def named(function: func.Function) -> Named:
    """Where a function is defined. Unless its front end says otherwise, its symbol is its name."""
    where = function.location
    return where if isinstance(where, Named) else where.named(function.sym_name)


def stack_of(location: Location) -> Stack:
    return location.source.stack if location.source else ()


class Inlining:
    """Where the code of one function stands, once it is part of another."""

    def __init__(self, stack: Stack = (), call: Location | None = None) -> None:
        self.stack = stack
        self.call = call
        """The call of the function, if that is none of the user's callables."""
        self._others: dict[tuple[Stack, Location | None], Inlining] = {}
        self._leaves: dict[Operation, tuple[Circuit, Location]] = {}

    def enter(self, call: Location, callee: func.Function) -> Inlining:
        call, inner = self.place(call), named(callee).stack
        key = (stack_of(call) if call.source else self.stack) + inner, None if inner else call
        if (found := self._others.get(key)) is None:
            found = self._others[key] = Inlining(*key)
            found._others = self._others
        return found

    def place(self, location: Location) -> Location:
        if self.call and not stack_of(location):
            return self.call
        return location.within(self.stack)

    def leaf(self, op: quantum.Apply) -> tuple[Circuit, Location]:
        """Its gates, which must not be changed, and its location."""
        if not (self.stack or self.call):
            return op.circuit, op.location
        if (found := self._leaves.get(op)) is None:
            found = op.circuit.copy(), self.place(op.location)
            found[0].relocate(self._moved)
            if len(op.circuit) <= _MAX_KEPT:
                self._leaves[op] = found
        return found

    def _moved(self, source: Source) -> Source | Location:
        return self.call if self.call and not source.stack else source.within(self.stack)


def restack(op: Operation, move: Callable[[Source], Source]) -> None:
    """Changes the stacks of the gates, calls and loops in an operation."""
    for inner in op.walk():
        where = inner.location
        if where.source and isinstance(inner, (quantum.Apply, func.Call, flow.For, flow.Loop)):
            inner.location = move(where.source).at(where.line, where.column)
        if isinstance(inner, quantum.Apply):
            inner.circuit.relocate(move)
