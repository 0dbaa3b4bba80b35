"""Branches on run-time values, and jumps out of them.

A jump is an exception. If it leaves a region, it becomes an edge of the scope that it was heading
for, and evaluation goes on along the other ways. When a scope with edges ends, all from its first
such region on is put in a loop of one trip, which the edges break out of.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from qpleat.analysis.faults import may_fault
from qpleat.dialects import arith, flow
from qpleat.frontends.qsharp.evaluation import merging
from qpleat.frontends.qsharp.evaluation.frame import Frame
from qpleat.frontends.qsharp.evaluation.machine import Env, Machine
from qpleat.frontends.qsharp.values import Dynamic, Fault, not_known
from qpleat.ir import I1, I64, Block, Operation, Region, Value

Staged = Callable[[Env], Any]

_MAX_ON_INDICES = 12
"""A loop whose index decides branches deeper than this, as in a recursion, is unrolled instead."""


class Edge(NamedTuple):
    block: Block
    values: tuple[Any, ...]
    """That of the jump, then those of the scope's slots."""


class Scope:
    """Where a `return`, `break` or `continue` goes. `slots` are the locals that outlive it."""

    __slots__ = ("counts", "depth", "edges", "env", "first", "flag", "measured", "slots", "top")

    def __init__(self, env: Env, slots: Sequence[int] = ()) -> None:
        frame = env[0].frame
        self.env, self.slots = env, slots
        self.top, self.depth = frame.top, len(frame.open)
        self.edges: list[Edge] = []
        self.flag: Value | None = None
        self.measured = True
        self.first: Operation
        self.counts: object

    def values(self, value: Any = ()) -> tuple[Any, ...]:
        return value, *[self.env[slot] for slot in self.slots]

    def assign(self, values: Sequence[Any]) -> Any:
        for slot, value in zip(self.slots, values[1:], strict=True):
            self.env[slot] = value
        return values[0]


class Jump(Exception):
    """Its arguments are a scope and a value."""


class Gone(Exception):
    """Every way through what has just been written has jumped or failed."""


def attempt(m: Machine, code: Staged, env: Env, measured: bool | None) -> tuple[Any, Fault | None]:
    """Runs code in a region. The value is None if it does not reach its end.

    If the region runs by the outcome of a measurement, a failure in it is left for run time and is
    also returned. `measured` is None for a region that is certain to run.
    """
    try:
        return code(env), None
    except (Jump, Gone, Fault) as ending:
        return None, _leave(m, ending, measured)


def _leave(m: Machine, ending: Exception, measured: bool | None) -> Fault | None:
    frame = m.frame
    if isinstance(ending, Jump):
        scope, value = ending.args
        frame.reset(range(scope.top, frame.top))
        frame.flush()
        if not scope.edges:
            frame.pending.append(scope)
            scope.first, scope.counts = frame.open[scope.depth], m.counts()
        scope.measured &= measured is not False
        scope.edges.append(Edge(frame.emitter.block, scope.values(value)))
    elif isinstance(ending, Fault):
        if not ending.is_failure or measured is None:
            ending.is_certain &= measured is None
            raise ending
        if not measured:
            raise not_known("whether the program fails") from None
        frame.insert(ending.failure(m.where))
        return ending
    return None


def branch(env: Env, condition: Any, arms: Sequence[Staged], slots: Sequence[int]) -> Any:
    """Writes both arms of an `if`, which may assign the locals in `slots`."""
    if not isinstance(condition, Dynamic):
        raise not_known("this condition")
    m: Machine = env[0]
    frame, state = m.frame, Scope(env, slots)
    if not condition.measured and len(frame.open) > _MAX_ON_INDICES:
        raise not_known("this condition")
    op = frame.begin(flow.If.create(m.where, condition=frame.value(condition)))
    before, counts, ways, faults = state.values(), m.counts(), [], []
    for region, arm in zip(op.regions, arms, strict=True):
        state.assign(before)
        with frame.inside(region.block):
            value, fault = attempt(m, arm, env, condition.measured)
        faults.append(fault)
        _require_counts(m, counts)
        if value is not None:
            ways.append(Edge(region.block, state.values(value)))
    if not ways:
        raise faults[0] if faults[0] and faults[1] else Gone()
    inner = [*op.then.block, *op.otherwise.block]
    if len(ways) == 2 and all(map(_is_harmless, inner)):
        for each in inner:
            frame.emitter.block.insert_before(op, each.detach())
        op.erase()
        return state.assign(merging.select(m, condition, ways[0].values, ways[1].values))
    # Numbers that are chosen by `select` can still be taken apart, should they become angles.
    for each in inner:
        is_free = not any(value.owner.parent_op is op for value in each.operands)
        if is_free and _is_harmless(each) and not isinstance(each, flow.Load):
            frame.emitter.block.insert_before(op, each.detach())
    blocks, values = zip(*ways, strict=True)
    chooser = condition if len(ways) == 2 else None
    return state.assign(merging.join(m, blocks, values, condition.measured, chooser))


def _require_counts(m: Machine, counts: object) -> None:
    """Calls and qubits are counted while compiling, so each way must leave the same counts."""
    if m.counts() != counts:
        raise not_known("the number of calls or qubits that is being counted")


def within(scope: Scope, code: Staged) -> Any:
    """Runs code as the scope, and gives its value or that of the jump to it."""
    try:
        value = code(scope.env)
    except Jump as jump:
        if jump.args[0] is not scope:
            if not scope.edges:
                raise
            return _close(scope, None, jump)
        value = jump.args[1]
    except (Gone, Fault) as ending:
        if not scope.edges:
            raise
        return _close(scope, None, ending)
    return _close(scope, value, None) if scope.edges else value


def _close(scope: Scope, value: Any, ending: Exception | None) -> Any:
    m: Machine = scope.env[0]
    frame = m.frame
    frame.pending.remove(scope)
    if isinstance(ending, Fault) and not ending.is_failure:
        raise ending
    _require_counts(m, scope.counts)
    frame.flush()
    block = frame.emitter.block
    first = next(op for op in (scope.first, *scope.first.ancestors()) if op.parent is block)
    inner = frame.since(first.previous)
    once = block.append(arith.Constant(first.location, (), [I64], {"value": 0})).out
    loop = flow.For.create(first.location, start=once, stop=once, body=Region(Block([I64])))
    body = block.append(loop).body.block
    for op in inner:
        body.append(op.detach())
    frame.forget()
    ways = list(scope.edges)
    if ending is None:
        ways.append(Edge(body, scope.values(value)))
    else:
        with frame.inside(body):
            _leave(m, ending, scope.measured)
    pass_on(frame, loop)
    blocks, values = zip(*ways, strict=True)
    merged = merging.join(m, blocks, values, True)
    for edge in scope.edges:
        with frame.inside(edge.block):
            if scope.flag is not None:
                frame.store(scope.flag, True)
            frame.insert(flow.Break(first.location))
    if scope.flag is not None:
        no = block.insert_before(loop, arith.Constant(first.location, (), [I1], {"value": False}))
        block.insert_before(loop, flow.Store(first.location, (scope.flag, no.out)))
    return scope.assign(merged)


def pass_on(frame: Frame, loop: Operation) -> None:
    """After a loop, breaks again for each jump that has further to go."""
    for scope in frame.pending:
        op = scope.edges[-1].block.parent_op
        if op is loop or (op is not None and loop in op.ancestors()):
            if scope.flag is None:
                scope.flag = frame.variable("left", flow.REF(I1))
            test = frame.insert(flow.If.create(loop.location, condition=frame.load(scope.flag)))
            test.then.block.append(flow.Break(loop.location))


def _is_harmless(op: Operation) -> bool:
    """Whether it can run even where its branch is not taken."""
    if isinstance(op, arith.Compute):
        return not may_fault(op)
    return isinstance(op, (arith.Constant, flow.Load))
