"""Decides which loop each state is written in, and after which state.

A loop holds its cycle, and also the code that only it reaches, such as what precedes a `break`.
One state, its sequel, is chosen to come after it instead, with all that follows from there.
"""

from __future__ import annotations

from collections import defaultdict

from qpleat.dialects import flow
from qpleat.regions.graph import Cycle, State, StateGraph

_MAX_TAIL_DEPTH = 16
"""A loop deeper than this holds its cycle alone, so that loops in a row cannot nest without end."""


class Nest:
    """A loop to be written, or with no cycle the function's body."""

    def __init__(self, cycle: Cycle | None, parent: Nest | None) -> None:
        self.cycle = cycle
        self.parent = parent or self
        self.depth: int = parent.depth + 1 if parent else 0
        self.after: list[State] = []
        """The states that its header dominates, and that are written once it has ended."""
        self.test: State | None = None
        """The header or the latch, if its branch is the loop's condition."""
        self.latch: State | None = None
        """The state that `continue` runs, unless that goes straight to the header."""


class Layout:
    def __init__(self, graph: StateGraph) -> None:
        self.top = Nest(None, None)
        self.home = {graph.entry: self.top}
        self.loops: dict[State, Nest] = {}
        """By header."""
        self.arms: set[State] = set()
        """The states that can be written at the one edge that reaches them."""
        self.joins: dict[State, list[State]] = defaultdict(list)
        """For each state, those written after its branch, where its arms meet again."""
        sequels = _sequels(graph)
        latches = {cycle.latch() for cycle in graph.cycles}
        for state in graph.states[1:]:
            self._place(state, sequels.get(state, set()), state in latches)
        for nest in self.loops.values():
            self._choose_form(nest)

    def holds(self, nest: Nest, state: State) -> bool:
        return _common(nest, self.home[state]) is nest

    def _place(self, state: State, ends: set[Cycle], is_latch: bool) -> None:
        sources = state.forward_predecessors()
        nest = self.home[sources[0]]
        for source in sources[1:]:
            nest = _common(nest, self.home[source])
        outer = nest
        while outer.cycle is not None and state not in outer.cycle.members:
            if is_latch or outer.cycle in ends or outer.depth > _MAX_TAIL_DEPTH:
                nest = outer.parent
            outer = outer.parent
        inner = self.home[state.dominator]
        if inner is not nest:
            while inner.parent is not nest:
                inner = inner.parent
            inner.after.append(state)
        elif len(sources) == 1:
            self.arms.add(state)
        else:
            self.joins[state.dominator].append(state)
        if state.cycle is not None and state.cycle.header is state:
            nest = self.loops[state] = Nest(state.cycle, nest)
        self.home[state] = nest

    def _choose_form(self, nest: Nest) -> None:
        cycle = nest.cycle
        assert cycle is not None
        latch = cycle.latch()
        if cycle.counted is not None:
            nest.test, nest.latch = cycle.counted[1], latch
            return
        for state in (latch, cycle.header):
            out = cycle.way_out(state)
            if state and out and not self.holds(nest, out) and not _returns(state):
                nest.test = state
                break
        if latch and not _returns(latch) and (latch is nest.test or len(latch.successors) == 1):
            nest.latch = latch


def _common(a: Nest, b: Nest) -> Nest:
    while a is not b:
        a, b = (a.parent, b) if a.depth > b.depth else (a, b.parent)
    return a


def _returns(state: State) -> bool:
    """Whether its code may leave the function, which a condition or an update must not."""
    return any(isinstance(op, (flow.Return, flow.Fail)) for op in state.code.walk())


def _sequels(graph: StateGraph) -> dict[State, set[Cycle]]:
    """The cycles that each state is the sequel of."""
    beyond: dict[Cycle, list[State]] = defaultdict(list)
    for state in graph.states[1:]:
        cycle = state.dominator.cycle
        while cycle is not None and state not in cycle.members:
            beyond[cycle].append(state)
            cycle = cycle.parent
    sequels: dict[State, set[Cycle]] = defaultdict(set)
    for cycle, candidates in beyond.items():
        sequels[_sequel(cycle, candidates)].add(cycle)
    return sequels


def _sequel(cycle: Cycle, candidates: list[State]) -> State:
    tests = [cycle.counted[1]] if cycle.counted else [cycle.latch(), cycle.header]
    outs = [out for out in map(cycle.way_out, tests) if out is not None]
    if cycle.counted:
        return outs[0]
    for state in (*outs, *reversed(candidates)):
        if len(state.forward_predecessors()) > 1:
            return state
    # The rest of the function belongs after a loop, even if its first way out is an early return.
    heaviest = max(candidates, key=lambda state: state.weight)
    return next((out for out in outs if 2 * out.weight + 8 >= heaviest.weight), heaviest)
