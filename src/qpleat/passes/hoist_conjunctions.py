"""Computes the AND of a loop's controls once, where each trip would compute and uncompute it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from qpleat.analysis.affine import affine, bounds
from qpleat.analysis.places import Place, view
from qpleat.analysis.stages import Stage
from qpleat.circuit import GATES, Circuit
from qpleat.dialects import flow, func, quantum
from qpleat.ir import Block, Builder, Operation, Program, Trait
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.regions.edits import compute
from qpleat.staging import policy


class HoistConjunctions(Transform[Program]):
    """Turns a counted loop over V, W, V† into V, a loop over W, and V†, if V has an AND.

    It must run before lowering, since an AND that is uncomputed by measurement no longer cancels.
    """

    needs = Stage.NORMAL
    supports_regions = True

    def run(self, ir: Program, context: Context) -> Preserved:
        changed = False
        for loop in reversed(_loops(ir)):
            if found := _ends(loop):
                _hoist(loop, *found)
                changed = True
        return Preserved.none() if changed else Preserved.all()


def can_hoist(program: Program, context: Context) -> bool:
    return any(map(_ends, _loops(program)))


class _End(NamedTuple):
    leaf: quantum.Apply
    gates: list[int]


def _loops(program: Program) -> list[flow.For]:
    return [op for op in program.walk() if isinstance(op, flow.For)]


def _ends(loop: flow.For) -> tuple[_End, _End] | None:
    """Gates that can come first in every trip, and their inverses, which can come last."""
    acting = [op for op in loop.body.block if any(map(_acts, op.walk()))]
    if not acting:
        return None
    first, last = acting[0], acting[-1]
    if not (isinstance(first, quantum.Apply) and isinstance(last, quantum.Apply)):
        return None
    if not (_has(first, "and") and _has(last, "anddg")) or any(_exits(loop)):
        return None
    front, back = _places(first, loop), _places(last, loop)
    ending = {
        at: last.circuit[at] for at in reversed(range(len(last.circuit))[-policy.HOISTING_WINDOW :])
    }
    queues: dict[Hashable, deque[int]] = defaultdict(deque)
    for at, gate in ending.items():
        for wire in gate.wires:
            queues[back[wire]].append(at)
    pairs: dict[int, int] = {}
    blocked: set[int] = set()
    for at in range(min(len(first.circuit), policy.HOISTING_WINDOW)):
        gate = first.circuit[at]
        places = [front[wire] for wire in gate.wires]
        heads = {queues[p][0] if p is not None and queues[p] else -1 for p in places}
        other = heads.pop()
        if (
            not heads
            and other > (at if first is last else -1)
            and blocked.isdisjoint(gate.wires)
            and gate.name != "anddg"
            and (gate.bit, ending[other].bit) == (None, None)
            and ending[other].name == GATES[gate.name].inverse
            and [back[wire] for wire in ending[other].wires] == places
        ):
            pairs[at] = other
            for place in places:
                queues[place].popleft()
        else:
            blocked.update(gate.wires)
    if all(first.circuit[at].name != "and" for at in pairs):
        return None
    return _End(first, list(pairs)), _End(last, sorted(pairs.values()))


def _acts(op: Operation) -> bool:
    return isinstance(op, func.Call) or (
        Trait.PURE not in op.traits and any(map(quantum.is_quantum, op.operands))
    )


def _has(leaf: quantum.Apply, name: str) -> bool:
    return any(row.gate.name == name for row in leaf.circuit.census())


def _exits(loop: flow.For) -> Iterator[bool]:
    for op in loop.walk():
        yield isinstance(op, flow.Return) or (isinstance(op, flow.LoopJump) and op.loop is loop)


def _places(leaf: quantum.Apply, loop: flow.For) -> list[Place | None]:
    """The place of each wire that is the same qubit on every trip."""
    views = {
        qubits: found
        for qubits in leaf.qubits
        if (found := view(qubits))
        and all(Trait.PURE in op.traits for op in _sources(qubits.owner, loop))
    }
    return [views[v].at(at) if v in views else None for v, at in leaf.wire_places()]


def _sources(owner: Operation | Block, loop: flow.For) -> list[Operation]:
    """The body's operations that a value depends on, in order; or the loop, if its index is one."""
    found: set[Operation] = set()
    pending = [owner]
    while pending:
        op = pending.pop()
        if op is loop.body.block:
            return [loop]
        if isinstance(op, Operation) and op.parent is loop.body.block and op not in found:
            found.add(op)
            pending += (value.owner for value in op.operands)
    return [op for op in loop.body.block if op in found] if found else []


def _hoist(loop: flow.For, front: _End, back: _End) -> None:
    _guard(loop)
    block = loop.parent
    assert block is not None
    leaves = [_extract(end, loop) for end in (front, back)]
    block.insert_before(loop, leaves[0])
    block.insert_after(loop, leaves[1])
    if front.leaf is back.leaf:
        _remove(front.leaf, front.gates + back.gates)
    else:
        _remove(*front)
        _remove(*back)


def _guard(loop: flow.For) -> None:
    """An AND needs a clean target, which only a trip that is made can promise."""
    ends = bounds(affine(loop.start)), bounds(affine(loop.stop))
    low, high = ends if loop.step > 0 else ends[::-1]
    if low[1] <= high[0]:
        return
    assert loop.parent is not None
    builder, where = Builder(loop.parent, loop), loop.location
    runs = compute(builder, "sle" if loop.step > 0 else "sge", *loop.operands, location=where)
    builder.insert(flow.If.create(where, condition=runs)).then.block.append(loop.detach())


def _extract(end: _End, loop: flow.For) -> quantum.Apply:
    """A leaf of those gates. What its operands are computed from is moved ahead of the loop."""
    old, circuit = end.leaf.circuit, Circuit(end.leaf.circuit.wires, 0, end.leaf.circuit.sources)
    for at in end.gates:
        circuit.add(old[at].name, *old[at].wires, location=old.location(at))
    every = end.leaf.wire_places()
    places = [every[wire] for wire in circuit.gates.compact()[0]]
    starts, total = {}, 0
    assert loop.parent is not None
    for qubits in dict.fromkeys(qubits for qubits, _ in places):
        starts[qubits], total = total, total + quantum.size(qubits)
        for op in _sources(qubits.owner, loop):
            loop.parent.insert_before(loop, op.detach())
    wires = [starts[qubits] + at for qubits, at in places]
    return quantum.Apply.on(end.leaf.location, circuit, list(starts), wires)


def _remove(leaf: quantum.Apply, gates: Sequence[int]) -> None:
    old = leaf.circuit
    leaf.circuit = Circuit(old.wires, old.bits, old.sources)
    leaf.circuit.phase = old.phase
    for before, after in pairwise([-1, *sorted(gates), len(old)]):
        if after > before + 1:
            leaf.circuit.append(old.part(before + 1, after))
