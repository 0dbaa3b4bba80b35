"""Runs a loop trip by trip, or writes it as a region after one evaluation of its body.

Keeping a loop is an attempt: if the body needs a value that is then unknown, what was written is
undone and the trips are run instead.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from qpleat.diagnostics import Location
from qpleat.dialects import flow
from qpleat.frontends.qsharp.evaluation import arrays, dynamic, scopes
from qpleat.frontends.qsharp.evaluation.hints import FirstUse
from qpleat.frontends.qsharp.evaluation.machine import Env, Machine, exceeded
from qpleat.frontends.qsharp.evaluation.merging import Carried
from qpleat.frontends.qsharp.evaluation.scopes import Gone, Scope, Staged
from qpleat.frontends.qsharp.values import (
    Dynamic,
    Fault,
    Range,
    Record,
    Span,
    not_known,
)
from qpleat.ir import I64, Block, Region

_ALIKE = 5
"""The fewest trips that are kept as a loop if they are all the same."""
_LONG = 256
"""The same, if they differ in their index."""
_OFTEN, _MAX_DOUBLINGS = 8, 1
"""A region costs as much as thousands of trips, so that doubles for a loop that is kept often."""
_HEAVY = 100_000
"""The steps that make shorter loops worth keeping, or those that change a known variable."""
_MAX_GUARDED = 1024


@dataclass(eq=False, slots=True)
class Loop:
    body: Staged
    slots: Sequence[int]
    """The outer locals that it assigns."""
    scopes: int
    """The slot for the scope of `break`. That of `continue` is the next."""
    breaks: bool
    continues: bool
    returns: bool
    acts: bool
    """Whether it may call an operation."""
    is_nest: bool = False
    bind: Callable[[Env, Any], None] | None = None
    """None if the body ignores the element."""
    backward: bool = False
    at: Location | None = None


def run_for(loop: Loop, env: Env, values: Any) -> tuple[()]:
    m: Machine = env[0]
    if isinstance(values, Range):
        if isinstance(values.step, int) and values.step == 0:
            return ()
        ends, values = values, arrays.elements(m, values)
        if values is None:
            _keep_unknown(loop, env, ends)
            return ()
    elif not isinstance(values, (list, Span)):
        raise not_known("the length of this array")
    if loop.backward:
        values = values[::-1]
    if loop.breaks:
        scope = env[loop.scopes] = Scope(env, loop.slots)
        scopes.within(scope, lambda env: _trips(loop, env, values))
    else:
        _trips(loop, env, values)
    return ()


def _count(values: Sequence[Any]) -> int:
    if isinstance(values, range):
        return (values[-1] - values[0]) // values.step + 1 if values else 0
    return len(values)


def _trips(loop: Loop, env: Env, values: Any) -> tuple[()]:
    m: Machine = env[0]
    count = _count(values)
    is_regular = loop.bind is None or not isinstance(values, list)
    if loop.acts and is_regular and loop not in m.unrollable:
        long = _LONG << min(m.kept[loop] // _OFTEN, _MAX_DOUBLINGS)
        enough = long if loop.bind else 2 if loop.is_nest else _ALIKE
        if count >= enough and not loop.slots:
            if _try_for(loop, env, values):
                return ()
        elif count >= _ALIKE:
            # One trip shows how heavy the rest are, and what becomes of the variables.
            steps, before = m.steps, [env[slot] for slot in loop.slots]
            _each(loop, env, values[:1])
            values, is_heavy = values[1:], (m.steps - steps + 1) * count >= _HEAVY
            after = (env[slot] for slot in loop.slots)
            is_steady = count >= enough and all(map(_is_steady, before, after))
            if (is_heavy or is_steady) and _try_for(loop, env, values):
                return ()
    if count > _HEAVY and not (loop.breaks or loop.returns):
        if loop.bind is None and not (loop.acts or loop.slots):
            values, count = values[:1], 1
        m.expect(count)
    _each(loop, env, values)
    return ()


def _each(loop: Loop, env: Env, values: Any) -> None:
    m: Machine = env[0]
    bind, body = loop.bind, _trip(loop)
    for value in values:
        if bind is not None:
            bind(env, value)
        body(env)
        m.fuel -= 1
        if m.fuel < 0:
            m.refuel()


def _trip(loop: Loop) -> Staged:
    def trip(env: Env) -> Any:
        scope = env[loop.scopes + 1] = Scope(env, loop.slots)
        return scopes.within(scope, loop.body)

    return trip if loop.continues else loop.body


def _is_steady(old: Any, new: Any) -> bool:
    """Whether keeping the loop would lose nothing that is known about a variable."""
    if old is new or isinstance(new, Dynamic):
        return True
    if isinstance(new, Record):
        return _is_steady(old.value, new.value)
    if type(old) in (list, tuple) and type(new) is type(old):
        return len(old) == len(new) and all(map(_is_steady, old, new))
    return type(old) is type(new) and type(new) in dynamic.TYPES and repr(old) == repr(new)


def _try_for(loop: Loop, env: Env, values: Any) -> bool:
    m: Machine = env[0]
    if loop.slots and not m.gambles:
        return False

    def keep() -> None:
        if loop.bind and isinstance(values, range):
            _keep_for(loop, env, Range(values[0], values.step, values[-1]), lambda i: i, None)
        else:
            last = _count(values) - 1
            if last >> 63:
                raise not_known()
            _keep_for(loop, env, Range(0, 1, last), lambda i: arrays.index(m, values, i), None)

    try:
        with m.hints.attempt():
            is_kept = _try(loop, env, keep)
    except FirstUse:
        if m.hints.attempts:
            raise
        # Doubling bounds the attempts, however late the trip that first uses the block.
        first = m.memory[FirstUse, loop] = 2 * m.memory.get((FirstUse, loop), 0) or 1
        _each(loop, env, values[:first])
        _trips(loop, env, values[first:])
        return True
    m.kept[loop] += is_kept
    m.has_gambled |= is_kept and bool(loop.slots)
    return is_kept


def _try(loop: Loop, env: Env, keep: Callable[[], None]) -> bool:
    m: Machine = env[0]
    mark, impurity, saved, gates = m.frame.mark(), m.impurity, env.copy(), m.gates
    try:
        keep()
        if m.impurity == impurity and m.frame.begun == mark.begun:
            return True
    except FirstUse:
        m.frame.undo(mark)
        env[:] = saved
        raise
    except Fault as fault:
        # An unknown index takes both sides of a branch, so it may pass a limit that no trip does.
        if fault.code == "EndlessLoop":
            raise
    m.take_back(gates)
    m.frame.undo(mark)
    env[:] = saved
    m.unrollable.add(loop)
    return False


def _keep_unknown(loop: Loop, env: Env, ends: Range) -> None:
    if loop.backward:
        if abs(ends.step) != 1:
            raise not_known("a range with a step that is to be reversed")
        ends = Range(ends.stop, -ends.step, ends.start)
    m: Machine = env[0]
    impurity = m.impurity
    _keep_for(loop, env, ends, lambda i: i, dynamic.is_measured(ends.start, ends.stop))
    if m.impurity != impurity:
        raise not_known("the length of a loop that draws random numbers")


def _keep_for(
    loop: Loop, env: Env, ends: Range, element: Callable[[Dynamic], Any], measured: bool | None
) -> None:
    m: Machine = env[0]
    frame, m.where = m.frame, loop.at or m.where
    start, stop, body = frame.value(ends.start), frame.value(ends.stop), Region(Block([I64]))
    op = flow.For.create(m.here, start=start, stop=stop, step=ends.step, body=body)

    def trip(env: Env) -> Any:
        if loop.bind is not None:
            loop.bind(env, element(Dynamic(int, op.index, bool(measured))))
        return loop.body(env)

    _keep(loop, env, op, trip, measured)


def _keep(
    loop: Loop, env: Env, op: flow.For | flow.Loop, trip: Staged, measured: bool | None
) -> bool:
    """Returns whether a `break` can leave it."""
    m: Machine = env[0]
    frame, outer = m.frame, env[loop.scopes]
    leave, again = env[loop.scopes : loop.scopes + 2] = (
        Scope(env, loop.slots),
        Scope(env, loop.slots),
    )
    carried = Carried(m, leave.values())
    frame.begin(op)
    with frame.inside(op.body.block):
        leave.assign(carried.load())
        try:
            if scopes.attempt(m, trip, env, measured)[0] is not None:
                carried.store(leave.values())
        except Fault as fault:
            # With a way out before it, a failure is not certain.
            if not fault.is_failure or not frame.pending:
                raise
            raise not_known("whether the program fails") from None
    for scope, jump in ((leave, flow.Break), (again, flow.Continue)):
        for edge in scope.edges:
            with frame.inside(edge.block):
                carried.store(edge.values)
                frame.insert(jump(op.location))
        if scope.edges:
            frame.pending.remove(scope)
    scopes.pass_on(frame, op)
    leave.assign(carried.load())
    env[loop.scopes] = outer
    return bool(leave.edges)


def run_while(loop: Loop, env: Env) -> tuple[()]:
    """The body holds the test, as a `break`."""
    m: Machine = env[0]
    if not loop.acts or loop in m.unrollable:
        _rounds(loop, env, False)
        return ()
    mark, saved = m.frame.mark(), env.copy()
    try:
        _rounds(loop, env, True)
    except _Restart as restart:
        m.frame.undo(mark)
        env[:] = saved
        if _try(loop, env, lambda: _keep_while(loop, env)):
            m.has_gambled |= restart.args[0]
        else:
            _rounds(loop, env, False)
    return ()


class _Restart(Exception):
    """The loop is to be kept from its start. The argument says whether that is a gamble."""


def _rounds(loop: Loop, env: Env, may_restart: bool) -> None:
    m: Machine = env[0]
    frame, body = m.frame, _trip(loop)

    def rounds(env: Env) -> Any:
        exits, gates, steps, guarded = m.frame.exits, m.gates, m.steps, 0
        for trips in itertools.count(1):
            body(env)
            if frame.pending and m.frame.exits > exits:
                if may_restart and trips == 1:
                    raise _Restart(False)
                exits, guarded = m.frame.exits, guarded + 1
                # The first trip may have settled a variable that stood in the way.
                may_keep = guarded == 1 or loop not in m.unrollable
                if may_keep and _try(loop, env, lambda: _keep_while(loop, env)):
                    return ()
                if guarded > _MAX_GUARDED:
                    raise _unbounded(loop, env)
            m.fuel -= 1
            if m.fuel < 0:
                m.refuel()
            if may_restart and m.steps - steps > _HEAVY:
                is_worth_it = m.gambles and m.gates > gates and trips >= _ALIKE
                if is_worth_it and loop not in m.unrollable:
                    raise _Restart(True)

    scope = env[loop.scopes] = Scope(env, loop.slots)
    scopes.within(scope, rounds)


def _keep_while(loop: Loop, env: Env) -> None:
    m: Machine = env[0]
    m.where = loop.at or m.where
    op, frame = flow.Loop.create(m.here), m.frame
    with frame.inside(op.condition.block):
        frame.insert(flow.Yield(m.where, [frame.value(True)]))
    before = m.frame.exits
    if _keep(loop, env, op, loop.body, None):
        return
    if m.frame.exits == before:
        raise Fault("EndlessLoop", "this loop never ends", "check its condition")
    raise Gone


def _unbounded(loop: Loop, env: Env) -> Fault:
    """Why the loop could not be kept."""
    try:
        _keep_while(loop, env)
    except Fault as fault:
        return fault
    return exceeded("trips that may each be the last", _MAX_GUARDED, "bound the loop")
