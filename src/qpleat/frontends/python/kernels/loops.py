"""Python's loops, as the staging engine takes them: one way to keep each, and one to run it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from qpleat.dialects import flow
from qpleat.frontends.python.kernels import merging, scalars, sequences
from qpleat.frontends.python.kernels.body import origins
from qpleat.frontends.python.kernels.statements import Statements
from qpleat.frontends.python.kernels.values import NotKnown, Range
from qpleat.ir import I64, Block, Region, Value
from qpleat.staging import loops, policy
from qpleat.staging.branches import Scope, within
from qpleat.staging.joins import Carried
from qpleat.staging.stage import Gone, Jump


class _Attempt:
    """One loop as it is being kept. It is the cause of what only writing it out can mend."""

    def __init__(self) -> None:
        self.index: Value | None = None
        self.carried: list[Carried] = []
        self.error: Exception | None = None

    def is_cause(self, error: Exception) -> bool:
        if not isinstance(error, NotKnown):
            return False
        own = {self.index, *(each for home in self.carried for each in home.variables)}
        self.error = error
        return error.cause is self or not own.isdisjoint(origins(error.cause))


class Loops(Statements):
    scopes: tuple[Scope, ...] = ()
    """Those of `break` and `continue` in the innermost loop."""

    def run_break(self, node: ast.Break | ast.Continue) -> None:
        raise Jump(self.scopes[isinstance(node, ast.Continue)], ())

    run_continue = run_break

    def run_while(self, node: ast.While) -> None:
        b, attempt, is_short = self.b, _Attempt(), True

        def keep() -> flow.Loop:
            self.at(node)
            op = flow.Loop.create(b.where)
            self._keep(node, attempt, op, lambda: None, test=lambda _: self.test(node.test))
            return op

        def trips(most: int | None) -> Iterator[None]:
            nonlocal is_short
            exits = b.stage.exits
            for _ in range(most or policy.UNROLLED_TRIPS):
                if (holds := self.test(node.test)) is False:
                    return
                if holds is not True or b.stage.exits - exits > policy.GUARDED_TRIPS:
                    break
                b.write_out(1)
                yield
            if attempt.error and most is None:
                raise attempt.error
            is_short = False

        def write_out(most: int | None) -> bool:
            self._write_out(node, trips(most))
            return is_short

        site = loops.Site(attempt, None, keep, write_out, self.names, attempt.is_cause)
        site.is_needed = node in self.linker.outgrown
        loops.loop(b.stage, site)

    def run_for(self, node: ast.For) -> None:
        b, iterable, attempt = self.b, self.evaluate(node.iter), _Attempt()
        steps = sequences.iteration(b, iterable)
        count = max(steps.count, 0) if isinstance(steps.count, int) else None
        is_short = count is not None and count <= policy.UNROLLED_TRIPS

        def bind(value: Any) -> None:
            self.at(node.target)
            self.assign(node.target, value)

        def keep() -> flow.For:
            self.at(node)
            first, stop, step, item = 0, steps.count, 1, steps.item
            if isinstance(iterable, (Range, range)) and isinstance(iterable.step, int):
                first, stop, step, item = iterable.start, iterable.stop, iterable.step, lambda i: i
            last = scalars.binary(b, ast.Sub, stop, 1 if step > 0 else -1)
            first, last, step = (b.fitting(each, attempt) for each in (first, last, step))
            start, stop, body = b.value(first), b.value(last), Region(Block([I64]))
            op = flow.For.create(b.where, start=start, stop=stop, step=step, body=body)
            attempt.index = op.index
            self._keep(node, attempt, op, lambda: bind(item(op.index)), runs=bool(count))
            return op

        def write_out(most: int | None) -> bool:
            positions = b.write_out(b.size(steps.count, "the length of a loop that is written out"))
            self._write_out(node, map(bind, map(steps.item, positions)))
            return True

        def is_cause(error: Any) -> bool:
            if attempt.is_cause(error) and not is_short:
                error.cause = steps.count
            return is_short and attempt.is_cause(error)

        site = loops.Site(node, count, keep, write_out, self.names, is_cause)
        site.must_go = not steps.is_uniform or (is_short and node in self.linker.outgrown)
        loops.loop(b.stage, site)

    def _scope(self, node: ast.stmt) -> Scope:
        return Scope(self.b.stage, self.names, self.definition.handed_on[node])

    def _trip(self, node: ast.For | ast.While, leave: Scope, again: Scope, names: Any) -> tuple[()]:
        outer, self.scopes = self.scopes, (leave, again)
        try:
            self.run(node.body)
        finally:
            self.scopes = outer
        self.at(node)
        return ()

    def _write_out(self, node: ast.For | ast.While, trips: Iterator[None]) -> None:
        leave = self._scope(node)

        def run(names: Any) -> tuple[()]:
            for _ in trips:
                again = self._scope(node)
                within(again, partial(self._trip, node, leave, again))
            return ()

        within(leave, run)

    def _keep(
        self,
        node: ast.For | ast.While,
        attempt: _Attempt,
        op: loops.Region,
        start: Callable[[], None],
        **how: Any,
    ) -> None:
        b, leave, again = self.b, self._scope(node), self._scope(node)

        def trip(names: Any) -> tuple[()]:
            start()
            return self._trip(node, leave, again, names)

        self.linker.loops[op] = node
        attempt.carried = [
            Carried(
                b.stage,
                partial(merging.split_carried, b, attempt, name),
                (node, name),
                name,
                b.where,
            )
            for name in leave.slots
        ]
        is_left = loops.region(op, leave, again, trip, attempt.carried, **how)
        has_state = leave.edges or again.edges or any(home.variables for home in attempt.carried)
        if has_state and isinstance(op, flow.For):
            b.require_invertible(op, op.index)
        if not is_left:
            raise Gone
