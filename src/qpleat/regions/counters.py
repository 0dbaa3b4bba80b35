"""Finds the cycles that count, and prepares a `flow.for` for each.

A counter is a variable that a cycle writes once, on its way back, by adding a constant. A test of
it against a bound that the cycle leaves alone becomes the loop's range, if it provably never wraps.
"""

from __future__ import annotations

from typing import NamedTuple

from qpleat.analysis.affine import Affine, affine, known
from qpleat.analysis.induction import is_ordered, step_of, stop_offset, tests
from qpleat.dialects import arith, flow
from qpleat.ir import I64, Block, Operation, Region, Value
from qpleat.regions.edits import compute, is_inert, load, sweep
from qpleat.regions.graph import Cycle, State, StateGraph, dominates

_LOOK_BACK = 8
"""How many states before a cycle are searched for its counter's first value."""


class _Counter(NamedTuple):
    variable: Value
    step: int
    reads: dict[Value, int]
    """Each load of it in the cycle, and how far ahead of the trip's index that is."""
    update: flow.Store

    def lead(self, value: Value) -> int | None:
        """How far the value is ahead of the index, if that is constant."""
        step = step_of(value, self.variable)
        if step is None or step.width < 64 or step.constant is None or step.read not in self.reads:
            return None
        return self.reads[step.read] + step.constant


def find_counted_loops(graph: StateGraph) -> None:
    """Sets `counted` on the cycles that count, and erases the counters that are no longer read."""
    places = {op: state for state in graph.states for op in (state.test, *state.code.walk())}
    counters: dict[Value, None] = {}
    spare: list[Value] = []
    for cycle in graph.cycles:
        latch = cycle.latch()
        before = [state for state in cycle.header.predecessors if state not in cycle.members]
        if latch is not None and len(before) == 1:
            found = _Candidate(graph, cycle, before[0], latch, places).convert(spare)
            if found is not None:
                counters[found] = None
    if not counters:
        return
    sweep(spare)
    for variable in counters:
        owner, users = variable.owner, variable.users
        is_private = isinstance(owner, flow.Variable) and not owner.is_output
        if is_private and all(isinstance(user, flow.Store) for user in users):
            written = [user.operands[1] for user in users]
            for op in (*users, owner):
                assert isinstance(op, Operation)
                op.erase()
            sweep(written)
    # A `continue` in a counted loop runs nothing on its way, so the latch must be empty.
    for cycle in graph.cycles:
        if cycle.counted is not None and (latch := cycle.latch()) is not None:
            loop, test = cycle.counted
            if test is not latch and (latch.code.first or len(latch.successors) > 1):
                latch.redirect(cycle.header, graph.add(latch.location, [cycle.header], cycle))
            elif latch.code.first:
                cycle.counted = loop, graph.split(latch)
    graph.analyse()


class _Candidate:
    def __init__(
        self,
        graph: StateGraph,
        cycle: Cycle,
        before: State,
        latch: State,
        places: dict[Operation, State],
    ) -> None:
        self.graph, self.cycle, self.before, self.latch = graph, cycle, before, latch
        self.places = places
        self.reads: dict[Value, list[flow.Load]] = {}
        self.writes: dict[Value, list[Operation]] = {}
        for state in cycle.members:
            for op in state.code.walk():
                if isinstance(op, flow.Load):
                    self.reads.setdefault(op.variable, []).append(op)
                else:
                    for value in op.operands:
                        if flow.REF.matches(value.type):
                            self.writes.setdefault(value, []).append(op)

    def convert(self, spare: list[Value]) -> Value | None:
        """Returns the counter if there is one; adds to `spare` the values it leaves unused."""
        for test in (self.latch, self.cycle.header):
            if self.cycle.way_out(test) is None or not (test is self.latch or self._can_skip(test)):
                continue
            compare = test.test.operands[0].owner
            if not isinstance(compare, arith.CompareIntegers):
                continue
            for read in (term for side in compare.operands for term in affine(side).terms):
                counter = self._counter(read)
                if counter is not None and self._convert(counter, test, compare, spare):
                    return counter.variable
        return None

    def _can_skip(self, header: State) -> bool:
        """Whether nothing would miss the header's last run, the one that leaves the cycle."""
        body = next(state for state in header.successors if state in self.cycle.members)
        users = (user for op in header.code for value in op.results for user in value.users)
        return all(map(is_inert, header.code)) and all(
            place is header or (place is not None and dominates(body, place))
            for place in map(self.places.get, users)
        )

    def _counter(self, read: Value) -> _Counter | None:
        if not isinstance(read.owner, flow.Load) or read.type != I64:
            return None
        variable = read.owner.variable
        update, *others = self.writes.get(variable, [read.owner])
        if others or not isinstance(update, flow.Store) or update.parent is not self.latch.code:
            return None
        later: set[Operation] = set()
        op = update.next
        while op is not None:
            later.update(op.walk())
            op = op.next
        loads = self.reads.get(variable, [])
        early = {op.out: 0 for op in loads if op not in later}
        step = _Counter(variable, 0, early, update).lead(update.value)
        if not step:
            return None
        return _Counter(variable, step, {op.out: step * (op in later) for op in loads}, update)

    def _is_fixed(self, value: Value) -> bool:
        """Whether the value is the same on every trip, and can be had before the first."""
        op = value.owner
        if isinstance(op, Block) or self.places.get(op) not in self.cycle.members:
            return True
        if isinstance(op, flow.Load):
            return op.index is None and op.variable not in self.writes
        return isinstance(op, arith.Constant)

    def _first_value(self, variable: Value) -> Value | None:
        state = self.before
        for _ in range(_LOOK_BACK):
            for op in reversed(state.code):
                if isinstance(op, flow.Store) and op.variable is variable:
                    return op.value
                if not is_inert(op) and any(variable in inner.operands for inner in op.walk()):
                    return None
            if len(state.predecessors) != 1:
                break
            state = state.predecessors[0]
        return None

    def _convert(
        self, counter: _Counter, test: State, compare: arith.CompareIntegers, spare: list[Value]
    ) -> bool:
        start, is_guarded = self._first_value(counter.variable), False
        bound, offset = self._distance_test(counter, test, compare), 0
        if bound is not None and start is not None:
            is_guarded = self._is_guarded(start, bound, counter.step)
            if not is_guarded and not is_ordered(affine(start), affine(bound), counter.step):
                return False
        elif (found := self._order_test(counter, test, start)) is not None:
            bound, offset = found
        else:
            return False

        cycle, location = self.cycle, test.location
        ahead = self.graph.add(location, [cycle.header], cycle.parent)
        self.before.redirect(cycle.header, ahead)
        # The new state is on no cycle of its own, so its neighbours' lists can be mended by hand.
        ahead.predecessors = [self.before]
        cycle.header.predecessors = [ahead, self.latch]
        if is_guarded:
            spare += self.before.test.operands
            self.before.test.set_operands(())
            self.before.successors = [ahead]
        if start is None:
            start = ahead.code.append(load(counter.variable, location)).out
        if isinstance(bound.owner, Operation) and self.places.get(bound.owner) in cycle.members:
            bound = ahead.code.append(bound.owner.clone()).results[0]
        if offset:
            bound = compute(ahead.code, "addi", bound, offset, location=location)
        body = Region(Block([I64]))
        loop = flow.For.create(location, start=start, stop=bound, step=counter.step, body=body)
        for read, lead in counter.reads.items():
            loop.index.hint = loop.index.hint or read.hint
            read.replace_with(counter.update.value if lead else loop.index)
        spare += [*counter.reads, *test.test.operands]
        test.test.set_operands(())
        cycle.counted = loop, test
        return True

    def _distance_test(
        self, counter: _Counter, test: State, compare: arith.CompareIntegers
    ) -> Value | None:
        """The bound, if the latch goes back while a whole step is left, as flattening writes."""
        left, stride = compare.lhs.owner, known(compare.rhs)
        if test is not self.latch or test.successors[0] is not self.cycle.header:
            return None
        if compare.mnemonic == "slt" and abs(counter.step) == 1:
            ends = compare.operands[::-1]
        elif compare.mnemonic != "uge" or stride != arith.signed(abs(counter.step)):
            return None
        elif isinstance(left, arith.Compute) and left.mnemonic == "subi":
            ends = left.operands
        else:
            return None
        bound, index = ends if counter.step > 0 else ends[::-1]
        return bound if counter.lead(index) == 0 and self._is_fixed(bound) else None

    def _is_guarded(self, start: Value, stop: Value, step: int) -> bool:
        """Whether the state before the cycle does nothing but skip it when its range is empty."""
        before = self.before
        if before.successors != [self.cycle.header, self.cycle.way_out(self.latch)]:
            return False
        # An outer loop that counts has taken over its own test.
        guard = before.test.operands[0].owner if before.test.operands else None
        return (
            isinstance(guard, arith.CompareIntegers)
            and guard.mnemonic == ("sle" if step > 0 else "sge")
            and guard.operands == (start, stop)
        )

    def _order_test(
        self, counter: _Counter, state: State, start: Value | None
    ) -> tuple[Value, int] | None:
        """A value and what to add to it for the last index, if the test is like `i < n`."""
        step, at_end = counter.step, state is self.latch
        first = affine(start) if start else Affine(0, {counter.variable: 1})
        for test in tests(state.test.operands[0], state.successors[0] in self.cycle.members):
            lead = counter.lead(test.counter)
            if lead is not None and lead in (0, step * at_end) and self._is_fixed(test.limit):
                lag = step * at_end - lead
                offset = stop_offset(test, first, affine(test.limit), step, at_end, lag=lag)
                return None if offset is None else (test.limit, offset)
        return None
