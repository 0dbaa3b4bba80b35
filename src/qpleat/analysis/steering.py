"""Whether data that is known, but that follows no formula, picks a loop's non-Clifford gates."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache

from qpleat.analysis.affine import known
from qpleat.analysis.dependence import MEASUREMENT, Dependences
from qpleat.analysis.induction import is_counter, tests_a_counter
from qpleat.analysis.summaries import Summaries
from qpleat.dialects import flow, func, quantum
from qpleat.ir import Operation, Value

_JUMPS = (flow.LoopJump, flow.Return, flow.Fail)


def is_steered_by_data(
    loop: flow.For | flow.Loop, summaries: Summaries, is_known: Callable[[Value], bool]
) -> bool:
    """`is_known` tells of a value or a variable from outside whether it is, as the loop starts."""
    summary = summaries.of(loop)
    if not (summary.stores and summary.acts):
        return False
    data = [variable for variable in summary.writes if not _only_counts(variable, loop)]
    is_uncounted = isinstance(loop, flow.Loop) and not tests_a_counter(loop)
    if not (data or is_uncounted):
        return False

    @cache
    def is_costly(op: Operation) -> bool:
        if isinstance(op, quantum.Apply):
            return any(any(costs) for _, costs in op.circuit.gates.costs(False))
        if isinstance(op, func.Call):
            return op.controls > 0 or is_costly(func.function(summaries.program, op.callee))
        return any(is_costly(each) for r in op.regions for block in r.blocks for each in block)

    @cache
    def branches(callee: str) -> bool:
        ops = func.function(summaries.program, callee).body.walk()
        return any(op.regions or (isinstance(op, func.Call) and branches(op.callee)) for op in ops)

    if not is_costly(loop):
        return False
    graph, unknown = _unknown(loop, summaries, is_known)
    if is_uncounted and loop not in unknown:
        return True
    picks = graph.reached(data) - unknown
    for op in loop.walk():
        if picks.isdisjoint(op.operands):
            continue
        chosen = op.parent_op if isinstance(op, flow.Yield) else op
        if isinstance(op, func.Call) and is_costly(op) and branches(op.callee):
            return True
        inner = list(chosen.walk()) if chosen is not None and chosen.regions else []
        if inner and (is_costly(inner[0]) or any(isinstance(each, _JUMPS) for each in inner)):
            return True
    return False


def _only_counts(variable: Value, loop: Operation) -> bool:
    """Whether it is a counter of the loop, or is set afresh to be one of a loop inside."""
    if is_counter(variable, loop):
        return True
    first, *rest = (op for op in loop.walk() if variable in op.operands)
    writers = [op for op in rest if not isinstance(op, flow.Load)]
    inner = writers[0].parent_op if writers else None
    if not isinstance(first, flow.Store) or not isinstance(inner, (flow.For, flow.Loop)):
        return False
    is_own = inner.parent is first.parent and all(op.parent_op is inner for op in writers)
    return is_own and is_counter(variable, inner)


def has_known_end(loop: Operation, summaries: Summaries, is_known: Callable[[Value], bool]) -> bool:
    return loop not in _unknown(loop, summaries, is_known)[1]


def _unknown(
    loop: Operation, summaries: Summaries, is_known: Callable[[Value], bool]
) -> tuple[Dependences, set[Hashable]]:
    """The loop's dependences, and what only a run decides."""
    inside = list(loop.walk())
    made = {value for op in inside for value in op.results}
    made |= {op.index for op in inside if isinstance(op, flow.For)}
    outer = {v for op in inside for v in op.operands if v not in made and not quantum.is_quantum(v)}
    calls = (op.callee for op in inside if isinstance(op, func.Call) and op.results)
    acting = {name for name in calls if summaries.of(func.function(summaries.program, name)).acts}
    graph = Dependences([[loop]], acting)
    return graph, graph.reached([MEASUREMENT, *(value for value in outer if not is_known(value))])


def is_constant(value: Value) -> bool:
    """Whether it is a constant, or a variable that is only given one outside its loops."""
    if not flow.is_variable(value):
        return not isinstance(known(value), Value)
    stores = [op for op in value.users if not isinstance(op, flow.READS)]
    first = min(stores, key=lambda op: sum(1 for _ in op.ancestors()), default=None)
    outermost = (op for op in stores if first is not None and op.parent is first.parent)
    return all(isinstance(op, flow.Store) and is_constant(op.value) for op in outermost)
