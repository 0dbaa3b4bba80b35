"""A state machine as a graph that raising can edit, with its cycles and dominators.

Cycles are strongly connected components, found again within each (Steensgaard's loop forest). One
with several entries is given a single header, which switches on a selector variable. The graph is
then reducible.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import flow
from qpleat.dialects.func import Function
from qpleat.ir import I64, Block, Operation, Value
from qpleat.ir.dominance import dominator_tree, post_order, pre_order
from qpleat.regions.edits import compute, declare, load, store, value_of

_MAX_CYCLE_DEPTH = 64
"""Cycles within one this deep are run by its selector, which bounds both time and nesting."""


class State:
    """A block without its branch. With no successors, its code ends in a return."""

    def __init__(self, code: Block, location: Location) -> None:
        self.code = code
        self.location = location
        self.test = Operation(location)
        """Its operands are the conditions of the edges, which keeps them in use."""
        self.successors: list[State] = []
        self.predecessors: list[State] = []
        """One for each edge, as of the last `StateGraph.analyse`."""
        self.cycle: Cycle | None = None
        """The innermost one that it is on."""
        self.number = 0
        """Its place in an order in which only the edges to a cycle's header go back."""
        self.dominator = self
        self.rank = -1
        """Its place in an order in which the states that it dominates follow it."""
        self.weight = 1
        """How many states it dominates."""

    def forward_predecessors(self) -> list[State]:
        return [state for state in self.predecessors if state.number < self.number]

    def redirect(self, old: State, new: State) -> None:
        self.successors = [new if state is old else state for state in self.successors]


class Cycle:
    def __init__(self, header: State, members: list[State], parent: Cycle | None) -> None:
        self.header = header
        self.members = dict.fromkeys(members)
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 1
        self.counted: tuple[flow.For, State] | None = None
        """The loop that it becomes, and the state whose test that loop replaces."""

    def latch(self) -> State | None:
        """The source of the only edge back, unless it is on an inner cycle."""
        back = [state for state in self.header.predecessors if state in self.members]
        return back[0] if len(back) == 1 and back[0].cycle is self else None

    def way_out(self, state: State | None) -> State | None:
        """Where a state leaves the cycle, if it has one edge that does and one that doesn't."""
        if state is None or len(state.successors) != 2:
            return None
        return next((other for other in state.successors if other not in self.members), None)


class StateGraph:
    def __init__(self, function: Function) -> None:
        """Takes the function's blocks apart. Every one of them must be reachable."""
        self.function = function
        self.states: list[State] = []
        self.cycles: list[Cycle] = []
        """Outer ones first."""
        self._read(function.body.blocks)
        self.entry = self.states[0]
        self._link()
        self._find_cycles()
        self.analyse()

    def add(self, location: Location, successors: Iterable[State], cycle: Cycle | None) -> State:
        state = State(Block(), location)
        state.successors, state.cycle = list(successors), cycle
        self.states.append(state)
        while cycle is not None:
            cycle.members[state] = None
            cycle = cycle.parent
        return state

    def split(self, state: State) -> State:
        """Hands a state's edges to a new, empty state that follows it."""
        rest = self.add(state.location, state.successors, state.cycle)
        state.test, rest.test = rest.test, state.test
        state.successors = [rest]
        return rest

    def analyse(self) -> None:
        """Orders `states`, and brings their predecessors and dominators up to date."""
        tree = dominator_tree(self.entry, lambda state: state.successors[::-1])
        self.states = list(tree)
        self._link()
        for number, state in enumerate(self.states):
            state.number, state.weight = number, 1
        for rank, (state, dominator) in enumerate(pre_order(tree)):
            state.rank, state.dominator = rank, dominator
        for state in self.states[:0:-1]:
            state.dominator.weight += state.weight

    def _link(self) -> None:
        for state in self.states:
            state.predecessors = []
        for state in self.states:
            for successor in state.successors:
                successor.predecessors.append(state)

    def _read(self, blocks: Iterable[Block]) -> None:
        ends = {block: block.last for block in blocks if block.last is not None}
        states = {block: State(block, end.location) for block, end in ends.items()}
        self.states += states.values()
        branches = [end for end in ends.values() if isinstance(end, flow.Branch)]
        edges = {branch: _assignments(branch) for branch in branches}
        parameters = _parameters(edges)
        for block, end in ends.items():
            if not isinstance(end, flow.Branch):
                if end.successors:
                    message = f"the edges of '{end.name}' cannot be raised"
                    help = "rewrite it as a 'flow.branch' first"
                    raise CompileError("Unsupported", message, end.location, help)
                continue
            state, location, early = states[block], end.location, set()
            state.test.set_operands(end.conditions)
            for target, assignments in zip(end.successors, edges[end], strict=True):
                successor = states[target]
                for variable, value in assignments.items():
                    # No other edge can tell that a parameter was assigned.
                    is_free = parameters.get(variable) is target and variable not in early
                    if is_free or len(end.successors) == 1:
                        early.add(variable)
                        block.append(store(variable, value, location))
                        continue
                    if successor is states[target]:
                        successor = self.add(location, [successor], None)
                    successor.code.append(store(variable, value, location))
                state.successors.append(successor)
            end.erase()
            if state in state.successors:
                self.split(state)

    def _find_cycles(self) -> None:
        pending: list[tuple[list[State], Cycle | None]] = [(self.states.copy(), None)]
        while pending:
            states, parent = pending.pop()
            for members in _components(states):
                inside = set(members)
                entries = [state for state in members if not inside.issuperset(state.predecessors)]
                if parent is not None and parent.depth >= _MAX_CYCLE_DEPTH:
                    entries = members.copy()
                header = entries[0]
                if len(entries) > 1:
                    header = self._dispatch(entries, members, parent)
                cycle = Cycle(header, members, parent)
                self.cycles.append(cycle)
                for state in members:
                    state.cycle = cycle
                pending.append(([state for state in members if state is not header], cycle))

    def _dispatch(self, entries: list[State], members: list[State], parent: Cycle | None) -> State:
        """Sends every edge to one of the entries through a new header; extends `members`."""
        location, inside = entries[0].location, set(members)
        selector = declare(self.function, "entry", I64, location)
        header = self.add(location, entries, parent)
        chosen = header.code.append(load(selector, location)).out
        numbers = {entry: number for number, entry in enumerate(entries)}
        header.test.set_operands(
            compute(header.code, "eq", chosen, number, location=location)
            for number in range(len(entries) - 1)
        )
        members.append(header)
        for source in dict.fromkeys(state for entry in entries for state in entry.predecessors):
            for position, target in enumerate(source.successors):
                if target in numbers:
                    edge = source.successors[position] = self.add(location, [header], parent)
                    number = value_of(edge.code, numbers[target], location)
                    edge.code.append(store(selector, number, location))
                    edge.predecessors.append(source)
                    header.predecessors.append(edge)
                    if source in inside:
                        members.append(edge)
        for entry in entries:
            entry.predecessors = [header]
        return header


def dominates(above: State, state: State) -> bool:
    return above.rank <= state.rank < above.rank + above.weight


def _assignments(branch: flow.Branch) -> list[dict[Value, Value]]:
    pairs = zip(branch.targets, branch.values, strict=True)
    return [dict(islice(pairs, count)) for count in branch.assigned]


def _parameters(edges: dict[flow.Branch, list[dict[Value, Value]]]) -> dict[Value, Block]:
    """The variables that act as phi nodes: one block reads each, and every edge to it sets it."""
    always: dict[Block, set[Value]] = {}
    for branch, assignments in edges.items():
        for target, assigned in zip(branch.successors, assignments, strict=True):
            always.setdefault(target, set(assigned)).intersection_update(assigned)
    readers: dict[Value, set[Block | None]] = {}
    for variable in set().union(*always.values()):
        if isinstance(variable.owner, flow.Variable) and not variable.owner.is_output:
            users = variable.users
            readers[variable] = {op.parent for op in users if not isinstance(op, flow.Branch)}
    return {
        variable: block
        for block, variables in always.items()
        for variable in variables
        if readers.get(variable) == {block}
    }


def _components(states: list[State]) -> list[list[State]]:
    """The strongly connected components of more than one state, by Kosaraju's two searches."""
    unseen, components = set(states), []
    finished = post_order(states, lambda state: filter(unseen.__contains__, state.successors))
    for root in reversed(finished):
        members = [root] if root in unseen else []
        unseen.discard(root)
        for member in members:
            for state in member.predecessors:
                if state in unseen:
                    unseen.remove(state)
                    members.append(state)
        if len(members) > 1:
            components.append(members)
    return components
