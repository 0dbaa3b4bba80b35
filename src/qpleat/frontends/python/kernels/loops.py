"""Python's loops, as the staging engine takes them: one way to keep each, and one to run it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from qpleat.dialects import flow
from qpleat.frontends.python.kernels import merging, scalars, sequences
from qpleat.frontends.python.kernels.body import origins
from qpleat.frontends.python.kernels.expressions import assign, evaluate, test
from qpleat.frontends.python.kernels.values import NotKnown, Range
from qpleat.ir import I64, Block, Region, Value
from qpleat.staging import loops, policy
from qpleat.staging.branches import Scope, within
from qpleat.staging.joins import Carried
from qpleat.staging.stage import Jump, Unreachable

if TYPE_CHECKING:
    from qpleat.frontends.python.kernels.frames import Frame


class _Attempt:
    """One loop as it is being kept. It is the cause of what only writing it out can mend."""

    def __init__(self) -> None:
        self.index: Value | None = None
        self.carried: list[Carried] = []
        self.error: Exception | None = None

    def is_cause(self, error: Exception) -> bool:
        if not isinstance(error, NotKnown):
            return False
        own = {self.index, *(each for carried in self.carried for each in carried.variables)}
        self.error = error
        return error.cause is self or not own.isdisjoint(origins(error.cause))


def _break(frame: Frame, node: ast.Break | ast.Continue) -> None:
    raise Jump(frame.scopes[isinstance(node, ast.Continue)], ())


def _while(frame: Frame, node: ast.While) -> None:
    b, attempt, is_short = frame.b, _Attempt(), True

    def keep() -> flow.Loop:
        frame.at(node)
        op = flow.Loop.create(b.where)
        _keep(frame, node, attempt, op, lambda: None, test=lambda _: test(frame, node.test))
        return op

    def trips(most: int | None) -> Iterator[None]:
        nonlocal is_short
        exits = b.stage.exits
        for _ in range(most or policy.UNROLLED_TRIPS):
            if (holds := test(frame, node.test)) is False:
                return
            if holds is not True or b.stage.exits - exits > policy.GUARDED_TRIPS:
                break
            b.write_out(1)
            yield
        if attempt.error and most is None:
            raise attempt.error
        is_short = False

    def write_out(most: int | None) -> bool:
        _write_out(frame, node, trips(most))
        return is_short

    site = loops.Site(attempt, None, keep, write_out, frame.names, attempt.is_cause)
    site.is_needed = node in frame.linker.outgrown
    loops.loop(b.stage, site)


def _for(frame: Frame, node: ast.For) -> None:
    b, iterable, attempt = frame.b, evaluate(frame, node.iter), _Attempt()
    steps = sequences.iteration(b, iterable)
    count = max(steps.count, 0) if isinstance(steps.count, int) else None
    is_short = count is not None and count <= policy.UNROLLED_TRIPS

    def bind(value: Any) -> None:
        frame.at(node.target)
        assign(frame, node.target, value)

    def keep() -> flow.For:
        frame.at(node)
        first, stop, step, item = 0, steps.count, 1, steps.item
        if isinstance(iterable, (Range, range)) and isinstance(iterable.step, int):
            first, stop, step, item = iterable.start, iterable.stop, iterable.step, lambda i: i
        last = scalars.binary(b, ast.Sub, stop, 1 if step > 0 else -1)
        first, last, step = (b.fitting(each, attempt) for each in (first, last, step))
        start, stop, body = b.value(first), b.value(last), Region(Block([I64]))
        op = flow.For.create(b.where, start=start, stop=stop, step=step, body=body)
        attempt.index = op.index
        _keep(frame, node, attempt, op, lambda: bind(item(op.index)), runs=bool(count))
        return op

    def write_out(most: int | None) -> bool:
        positions = b.write_out(b.size(steps.count, "the length of a loop that is written out"))
        _write_out(frame, node, map(bind, map(steps.item, positions)))
        return True

    def is_cause(error: Any) -> bool:
        if attempt.is_cause(error) and not is_short:
            error.cause = steps.count
        return is_short and attempt.is_cause(error)

    site = loops.Site(node, count, keep, write_out, frame.names, is_cause)
    site.must_go = not steps.is_uniform or (is_short and node in frame.linker.outgrown)
    loops.loop(b.stage, site)


def _scope(frame: Frame, node: ast.stmt) -> Scope:
    return Scope(frame.b.stage, frame.names, frame.definition.live_out[node])


def _trip(
    frame: Frame, node: ast.For | ast.While, leave: Scope, again: Scope, names: Any
) -> tuple[()]:
    outer, frame.scopes = frame.scopes, (leave, again)
    try:
        frame.run(node.body)
    finally:
        frame.scopes = outer
    frame.at(node)
    return ()


def _write_out(frame: Frame, node: ast.For | ast.While, trips: Iterator[None]) -> None:
    leave = _scope(frame, node)

    def run(names: Any) -> tuple[()]:
        for _ in trips:
            again = _scope(frame, node)
            within(again, partial(_trip, frame, node, leave, again))
        return ()

    within(leave, run)


def _keep(
    frame: Frame,
    node: ast.For | ast.While,
    attempt: _Attempt,
    op: loops.Region,
    start: Callable[[], None],
    **how: Any,
) -> None:
    b, leave, again = frame.b, _scope(frame, node), _scope(frame, node)

    def trip(names: Any) -> tuple[()]:
        start()
        return _trip(frame, node, leave, again, names)

    frame.linker.loops[op] = node
    attempt.carried = [
        Carried(
            b.stage, partial(merging.split_carried, b, attempt, name), (node, name), name, b.where
        )
        for name in leave.slots
    ]
    is_left = loops.region(op, leave, again, trip, attempt.carried, **how)
    has_state = leave.edges or again.edges or any(carried.variables for carried in attempt.carried)
    if has_state and isinstance(op, flow.For):
        b.require_invertible(op, op.index)
    if not is_left:
        raise Unreachable


RULES: dict[type, Callable[[Frame, Any], None]] = {
    ast.Break: _break,
    ast.While: _while,
    ast.For: _for,
    ast.Continue: _break,
}
