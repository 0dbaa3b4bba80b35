"""Finds the variables that a loop steps by a constant, and counts a `while` that tests one."""

from __future__ import annotations

from typing import NamedTuple

from qpleat.analysis.affine import Scalar, affine, bounds, known
from qpleat.analysis.faults import requirements
from qpleat.dialects import arith, flow
from qpleat.ir import I64, Block, Operation, Value
from qpleat.staging.evaluator.state import State

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "ne": "ne"}


class Induction(NamedTuple):
    """A variable of the source, which starts at `first` and wraps at `width` bits."""

    variable: Value
    first: Scalar
    step: int
    width: int
    signed: bool

    def holds(self, low: int, high: int) -> bool:
        return -self.signed << self.width - 1 <= low and high < 1 << self.width - self.signed


def inductions(state: State, loop: flow.For | flow.Loop) -> list[Induction]:
    """The variables that are stored once in the loop, by a step that no trip skips."""
    summaries = state.frame.summaries
    if not summaries.of(loop).stores:
        return []
    steps: list[flow.Store] = []
    for op in loop.body.block:
        if isinstance(op, flow.Store):
            steps.append(op)
        elif op.regions and flow.Continue in summaries.of(op).jumps:
            break
    if isinstance(loop, flow.Loop):
        steps += [op for op in loop.update.block if isinstance(op, flow.Store)]
    writers: dict[Value, int] = {}
    for region in loop.regions[isinstance(loop, flow.Loop) :]:
        for op in region.walk():
            for value in () if isinstance(op, flow.Load) else op.operands:
                held = state.frame.values.get(value)
                if isinstance(held, Value):
                    writers[held] = writers.get(held, 0) + 1
    sole = (op for op in steps if writers[state.frame.values[op.variable]] == 1)
    return [found for op in sole if (found := _induction(state, loop, op))]


def _induction(state: State, loop: Operation, store: flow.Store) -> Induction | None:
    variable, value, width, signed = store.variable, store.value, 64, True
    if variable.type != flow.REF(I64):
        return None
    outer = value.owner
    if isinstance(outer, (arith.ExtendSigned, arith.ExtendUnsigned)):
        narrow = outer.value
        if isinstance(narrow.owner, arith.Truncate):
            value, width = narrow.owner.value, narrow.type.parameters[0]
            signed = isinstance(outer, arith.ExtendSigned)
    step, terms = affine(value)
    own = 0
    for term, factor in terms.items():
        load = term.owner
        if isinstance(load, flow.Load) and load.variable is variable and _inside(term, loop):
            own += factor
        elif isinstance(number := _invariant(state, loop, term), int):
            step += number * factor
        else:
            return None
    if own != 1 or not 0 < abs(step) < 1 << 62:
        return None
    first = state.memory.load(state.frame.values[variable], 0, loop.location)
    found = Induction(variable, first, step, width, signed)
    return found if found.holds(*bounds(affine(first))) else None


def count(state: State, loop: flow.Loop, found: list[Induction]) -> tuple[Induction, Scalar] | None:
    """The counter and the inclusive bound of an equal `flow.for`, if the counter cannot wrap."""
    summaries, condition = state.frame.summaries, loop.condition.block
    effects = summaries.block(condition)
    if effects.acts or effects.writes or effects.spins or effects.calls:
        return None
    if loop.update.block.first and flow.Continue in summaries.block(loop.body.block).jumps:
        return None
    assert condition.last is not None
    test = condition.last.operands[0].owner
    if not isinstance(test, arith.CompareIntegers) or test.mnemonic == "eq":
        return None
    order, (left, right) = test.mnemonic[-2:], test.operands
    for own, other, relation in ((left, right, order), (right, left, _MIRRORED[order])):
        load = own.owner
        if isinstance(load, flow.Load) and load.parent is condition:
            counter = next((each for each in found if each.variable is load.variable), None)
            limit = _invariant(state, loop, other) if counter else None
            if counter and limit is not None:
                stop = _stop(state, loop, counter, relation, limit, test.mnemonic[0] == "u")
                return None if stop is None else (counter, stop)
    return None


def _stop(
    state: State, loop: flow.Loop, counter: Induction, relation: str, limit: Scalar, unsigned: bool
) -> Scalar | None:
    sign = 1 if counter.step > 0 else -1
    first, last = bounds(affine(counter.first)), bounds(affine(limit))
    if relation == "ne":
        ahead = first[1] <= last[0] if sign > 0 else first[0] >= last[1]
        gap = affine(limit).plus(affine(counter.first), -1)
        if not ahead or any(n % counter.step for n in (gap.constant, *gap.terms.values())):
            return None
    elif relation[0] != ("l" if sign > 0 else "g"):
        return None
    shift = 0 if relation in ("le", "ge") else -sign
    low, high = last[0] + shift, last[1] + shift
    beyond = (high if sign > 0 else low) + counter.step
    if first[0] == first[1] and low == high:
        beyond = first[0] + counter.step * flow.trip_count(first[0], low, counter.step)
    if not counter.holds(beyond, beyond) or low < -(1 << 63) or high >= 1 << 63:
        return None
    if unsigned and min(first[0], last[0], beyond) < 0:
        return None
    if loop.inverted and not (first[1] <= low if sign > 0 else first[0] >= high):
        return None
    return state.emitter.compute("addi", limit, shift, location=loop.location)


def _inside(value: Value, loop: Operation) -> bool:
    owner = value.owner.parent_op if isinstance(value.owner, Block) else value.owner
    return owner is loop or (owner is not None and loop in owner.ancestors())


def _invariant(state: State, loop: Operation, source: Value, depth: int = 8) -> Scalar | None:
    """The value that `source` has on every trip, computed ahead of the loop."""
    values, op = state.frame.values, source.owner
    if isinstance(op, arith.Constant):
        return known(source)
    if not _inside(source, loop):
        held: Scalar = values[source]
        return held
    if isinstance(op, flow.Load) and op.index is None:
        written = [values[variable] for variable in state.frame.summaries.of(loop).writes]
        if values[op.variable] not in written:
            return state.memory.load(values[op.variable], 0, op.location)
    elif isinstance(op, arith.Compute) and depth:
        parts = [_invariant(state, loop, value, depth - 1) for value in op.operands]
        numbers = [part for part in parts if isinstance(part, (int, float))]
        scalars = [part for part in parts if part is not None]
        if len(numbers) == len(parts):
            try:
                return op.evaluate(*numbers)
            except (ArithmeticError, ValueError):
                return None
        if len(scalars) == len(parts) and op.mnemonic in ("addi", "subi", "muli"):
            if requirements(op.mnemonic, scalars, op.is_checked):
                return None
            return state.emitter.compute(op.mnemonic, *scalars, location=op.location)
    return None
