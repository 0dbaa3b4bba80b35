"""Reads loops. One stays a loop unless a size or a choice of object depends on its trip."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from qpleat.dialects import flow
from qpleat.frontends.python.kernels import scalars, sequences
from qpleat.frontends.python.kernels.body import MAX_WRITTEN_OUT, origins
from qpleat.frontends.python.kernels.expressions import UNASSIGNED
from qpleat.frontends.python.kernels.merging import Home
from qpleat.frontends.python.kernels.statements import Statements
from qpleat.frontends.python.kernels.values import (
    Iteration,
    Missing,
    NotKnown,
    Range,
    Retry,
    is_scalar,
    not_known,
)
from qpleat.ir import I1, Block, Operation, Region, Value


@dataclass(eq=False)
class _Loop:
    node: ast.For | ast.While
    depth: int | None = None
    """For a loop that is written out with no region of its own, the depth that it is at."""
    homes: dict[str, Home] = field(default_factory=dict)
    loaded: dict[str, Any] = field(default_factory=dict)
    """The names that have a value before the loop, and those values as this trip found them."""
    lost: dict[bool, dict[str, Missing]] = field(default_factory=lambda: {False: {}, True: {}})
    """The names that some trip ends without, by whether it ends in `break`."""
    jumps: set[type] = field(default_factory=set)
    index: Value | None = None
    stopped: Value | None = None
    can_repeat: bool = False


class Loops(Statements):
    loops: tuple[_Loop, ...] = ()
    returned: Value | None = None
    """Set by an early `return` of a kernel that is written out, to leave its loops."""
    returns = 0

    def run_while(self, node: ast.While) -> None:
        """A note on the loop says whether it has to stay one."""
        b, key = self.b, (self.path, node)
        if not b.notes.get(key, node not in self.linker.outgrown):
            self._written_out(node, self._tests(node))
            return
        loop = _Loop(node)
        try:
            self._while(node, loop)
        except NotKnown as error:
            if key in b.notes or error.code != "Arithmetic" or not _is_own(error.cause, loop):
                raise
            b.notes[key] = False
            raise Retry from None

    def _tests(self, node: ast.While) -> Iterator[None]:
        for _ in range(MAX_WRITTEN_OUT):
            if (holds := self.test(node.test)) is False:
                return
            if holds is not True:
                break
            self.b.write_out(1)
            yield
        self.b.notes[self.path, node] = True
        raise Retry

    def _while(self, node: ast.While, loop: _Loop) -> None:
        b = self.b
        self._open(loop)
        regions = {name: Region() for name in ("initialiser", "condition", "body", "update")}
        op = b.emitter.insert(flow.Loop.create(b.where, successors=(), **regions))
        before, returns = self.names, self.returns
        self.linker.loops[op] = node
        with b.within(op.condition.block, True):
            self._enter(loop)
            holds = self.test(node.test)
            b.emitter.insert(flow.Yield(b.where, [b.value(holds)]))
        self.names = before
        if holds is not False:
            self._trip(loop, op.body.block, lambda: None)
        self._close(loop, returns, runs=holds is True, ends=holds is not True)

    def run_for(self, node: ast.For) -> None:
        """A note on the loop says to write it out, and whether it jumps at run time."""
        b, iterable = self.b, self.evaluate(node.iter)
        steps, key = sequences.iteration(b, iterable), (self.path, node)
        if isinstance(steps.count, int) and steps.count <= 0:
            return
        is_short = isinstance(steps.count, int) and steps.count <= MAX_WRITTEN_OUT
        if key in b.notes or not steps.is_uniform or (is_short and node in self.linker.outgrown):
            count = b.size(steps.count, "the length of a loop that is written out")
            if b.notes.get(key):
                self._guarded(node, steps, count)
            else:
                self._written_out(node, map(partial(self._bind, node, steps), b.write_out(count)))
            return
        loop, returns = _Loop(node), self.returns
        try:
            self._open(loop)
            op, steps = self._new_for(loop, iterable, steps)
            self.linker.loops[op] = node
            self._trip(loop, op.body.block, partial(self._bind, node, steps, op.index))
            if loop.jumps or any(home.variables for home in loop.homes.values()):
                b.require_invertible(op, op.index)
        except NotKnown as error:
            if not _is_own(error.cause, loop):
                raise
            if not is_short:
                error.cause = steps.count
                raise
            # The jumps of the loops in it may now be known.
            inner = [(self.path, each) for each in ast.walk(node)]
            b.notes.update({each: False for each in inner if each == key or each in b.notes})
            raise Retry from None
        self._close(loop, returns, runs=isinstance(steps.count, int))

    def _new_for(self, loop: _Loop, iterable: Any, steps: Iteration) -> tuple[flow.For, Iteration]:
        first, stop, step = 0, steps.count, 1
        if isinstance(iterable, (Range, range)) and isinstance(iterable.step, int):
            first, stop, step = iterable.start, iterable.stop, iterable.step
            steps = Iteration(steps.count, lambda index: index)
        last = scalars.binary(self.b, ast.Sub, stop, 1 if step > 0 else -1)
        op = self.b.new_for(*[self.b.fitting(each, loop) for each in (first, last, step)])
        loop.index = op.index
        return op, steps

    def run_break(self, node: ast.Break | ast.Continue) -> None:
        b, loop, is_break = self.b, self.loops[-1], isinstance(node, ast.Break)
        loop.jumps.add(type(node))
        if loop.depth is None:
            self._leave(loop, is_break)
            if is_break and loop.stopped:
                b.store(loop.stopped, True)
            self.jump((flow.Break if is_break else flow.Continue)(b.where))
        elif loop.depth == b.depth:
            self.is_alive = False
        else:
            b.notes[self.path, loop.node] = True
            raise Retry

    run_continue = run_break

    def _bind(self, node: ast.For, steps: Iteration, at: Any) -> None:
        self.at(node.target)
        self.assign(node.target, steps.item(at))

    def _written_out(self, node: ast.For | ast.While, trips: Iterator[None]) -> None:
        outer = self.loops
        for _ in trips:
            loop = _Loop(node, self.b.depth)
            self.loops = (*outer, loop)
            self.run(node.body)
            self.is_alive |= bool(loop.jumps)
            if ast.Break in loop.jumps or not self.is_alive:
                break
        self.loops = outer

    def _guarded(self, node: ast.For, steps: Iteration, count: int) -> None:
        """Writes out a loop that jumps at run time: each trip is a loop of one trip."""
        b, loop = self.b, _Loop(node)
        self._open(loop)
        loop.stopped = stopped = b.variable("stopped", I1)
        b.store(stopped, False)

        def start(at: int) -> None:
            if ast.Break in loop.jumps:
                self.break_if(stopped)
            self._bind(node, steps, at)

        for at in b.write_out(count):
            returns, op = self.returns, b.new_for(0, 0)
            try:
                self._trip(loop, op.body.block, partial(start, at))
                b.require_invertible(op, None)
            except NotKnown as error:
                # The jumps may be known once an outer loop is written out.
                error.cause = *origins(error.cause), *(v for o in op.walk() for v in _tested(o))
                raise
            if self.returned and self.returns > returns:
                self.break_if(self.returned)
        self._close(loop, self.returns, runs=True)

    def break_if(self, flag: Value) -> None:
        b = self.b
        with b.within(b.new_if(b.load(flag)).then.block):
            b.emitter.insert(flow.Break(b.where))

    def _open(self, loop: _Loop) -> None:
        for name in self.definition.handed_on[loop.node]:
            loop.homes[name] = home = Home(self.b, (self.path, loop.node, name), name)
            if not isinstance(value := self.names.get(name, UNASSIGNED), Missing):
                home.store(value)
                loop.loaded[name] = value

    def _enter(self, loop: _Loop) -> None:
        loop.loaded = {name: loop.homes[name].load() for name in loop.loaded}
        self.names = self.names | loop.loaded

    def _trip(self, loop: _Loop, block: Block, start: Callable[[], None]) -> None:
        before, outer = self.names, self.loops
        self.loops = (*outer, loop)
        with self.b.within(block, True):
            self._enter(loop)
            start()
            self.run(loop.node.body)
            if self.is_alive:
                self.at(loop.node)
                self._leave(loop, False)
        self.names, self.loops, self.is_alive = before, outer, True
        self.at(loop.node)

    def _leave(self, loop: _Loop, is_break: bool) -> None:
        loop.can_repeat |= not is_break
        for name, home in loop.homes.items():
            value = self.names.get(name, UNASSIGNED)
            if name not in loop.loaded and not _is_numeric(value):
                lost = Missing("is made in a loop, and is not a number")
                loop.lost[is_break][name] = value if isinstance(value, Missing) else lost
            elif isinstance(value, Missing):
                help = "only numbers can differ between paths"
                raise not_known(f"`{name}` {value.reason}", value.cause, self.b.where, help)
            elif name not in loop.loaded or value is not loop.loaded[name]:
                home.store(value)

    def _close(self, loop: _Loop, returns: int, runs: bool, ends: bool = True) -> None:
        """`runs` says that there is at least one trip, and `ends` that its test can end it."""
        if self.returned and self.returns > returns:
            self.break_if(self.returned)
        self.is_alive = (ends and (loop.can_repeat or not runs)) or ast.Break in loop.jumps
        lost = loop.lost[True] | (loop.lost[False] if ends else {})
        for name, home in loop.homes.items():
            is_set = name in loop.loaded or (runs and name not in lost and not home.is_empty)
            self.names[name] = home.load() if is_set else lost.get(name, UNASSIGNED)


def _is_own(cause: Any, loop: _Loop) -> bool:
    """Whether writing out the loop may make it known."""
    own = {loop.index, *(each for home in loop.homes.values() for each in home.variables)}
    is_part = any(cause is each for each in (loop, *loop.homes.values()))
    return is_part or not own.isdisjoint(origins(cause))


def _is_numeric(value: Any) -> bool:
    return all(map(_is_numeric, value)) if isinstance(value, tuple) else is_scalar(value)


def _tested(op: Operation) -> tuple[Value, ...]:
    return op.operands if isinstance(op, (flow.If, flow.Switch)) else ()
