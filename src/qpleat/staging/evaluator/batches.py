"""Unrolls a straight-line body for many trips at once, with a column of numbers for each value."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

from qpleat.circuit import Angle, Circuit
from qpleat.circuit.angles import MAX_RADIANS
from qpleat.dialects import arith, flow, quantum
from qpleat.ir import F64, I64, Operation, Value
from qpleat.semantics.errors import evaluate, out_of_range, repeated_qubit
from qpleat.staging.emitter import whole
from qpleat.staging.evaluator.registers import Run
from qpleat.staging.evaluator.state import State
from qpleat.staging.leaves import OpenLeaf

_MIN_TRIPS = 6
_CELLS = 1 << 18
"""About how many numbers are held at a time."""
_KINDS = (arith.Constant, arith.Compute, flow.Load, quantum.Extract, quantum.Apply)

Columns = dict[Value, Sequence[Any]]


def run(state: State, loop: flow.For, start: int, trips: int) -> bool:
    """False, with nothing written, unless everything that the body reads is known."""
    body = list(loop.body.block)
    leaves = [op for op in body if isinstance(op, quantum.Apply)]
    if trips < _MIN_TRIPS or not leaves or (inputs := _inputs(state, loop, body)) is None:
        return False
    numbers, runs = inputs
    template = _template(state, leaves)
    state.session.wrote(loop, len(template) * trips)
    state.emitter.make_room(len(template) * trips, loop.location)
    roots = dict.fromkeys(run.root for run in runs.values())
    location = state.frame.inlining.place(leaves[0].location)
    leaf = state.emitter.open_leaf([whole(root) for root in roots], location)
    bits = leaf.scratch(template.bits)
    indices = range(start, start + trips * loop.step, loop.step)
    height = max(1, _CELLS // (len(body) + template.wires))
    for first in range(0, trips, height):
        chunk = indices[first : first + height]
        state.session.step(loop)
        columns: Columns = {value: [number] * len(chunk) for value, number in numbers.items()}
        columns[loop.index] = chunk
        wires: list[Sequence[int]] = []
        for op in body:
            if isinstance(op, arith.Compute):
                columns[op.results[0]] = _compute(op, [columns[value] for value in op.operands])
            elif isinstance(op, quantum.Extract):
                columns[op.out] = _wires(op, leaf, runs[op.register], columns[op.index])
            elif isinstance(op, quantum.Apply):
                own = [
                    columns.get(value) or _wires(op, leaf, runs[value], [at]) * len(chunk)
                    for value, at in state.session.places(op)[0]
                ]
                if len(own) > 1 and min(map(len, map(set, zip(*own, strict=True)))) < len(own):
                    raise repeated_qubit(op.location)
                wires += own
        flat = list(chain.from_iterable(zip(*wires, strict=True)))
        angles = [_angles(op, leaf, columns[value]) for op in leaves for value in op.angles]
        radians = list(chain.from_iterable(zip(*angles, strict=True)))
        leaf.circuit.gates.append_rows(template.gates, (flat, bits), radians, len(chunk))
    return True


def _inputs(
    state: State, loop: flow.For, body: list[Operation]
) -> tuple[dict[Value, arith.Number], dict[Value, Run]] | None:
    """The numbers and the qubits that are the same on every trip."""
    values, own = state.frame.values, {loop.index}
    numbers: dict[Value, Any] = {}
    runs: dict[Value, Run] = {}
    for op in body:
        if not isinstance(op, _KINDS) or (isinstance(op, quantum.Apply) and op.variables):
            return None
        own.update(op.results)
        if isinstance(op, arith.Constant):
            numbers[op.out] = op.value
        elif isinstance(op, flow.Load):
            is_scalar = op.index is None
            numbers[op.out] = state.memory.peek(values[op.variable]) if is_scalar else None
        else:
            for value in (value for value in op.operands if value not in own):
                held = values[value]
                if not isinstance(held, tuple):
                    numbers[value] = held
                elif len(held) == 1 and isinstance(held[0].start, int):
                    runs[value] = held[0]
                else:
                    return None
    is_known = all(isinstance(number, (int, float)) for number in numbers.values())
    return (numbers, runs) if is_known else None


def _template(state: State, leaves: list[quantum.Apply]) -> Circuit:
    """The leaves in turn, each on wires and parameters of its own."""
    template, wires, parameters = Circuit(sources=state.session.sources), 0, 0
    for op in leaves:
        angles = [Angle(0, 0.0, ((parameters + i, 1.0),)) for i in range(len(op.angles))]
        own = range(wires, wires + op.circuit.wires)
        circuit, location = state.frame.inlining.leaf(op)
        template.append(circuit, own, range(circuit.bits), angles, location=location)
        wires, parameters = wires + len(own), parameters + len(angles)
    return template


def _compute(op: arith.Compute, operands: list[Sequence[Any]]) -> list[arith.Number]:
    out = op.results[0].type
    if type(op).evaluate is arith.Compute.evaluate and out in (I64, F64) and not op.is_checked:
        try:
            column = list(map(type(op).rule, *operands))
            if out == F64:
                return list(map(float, column))
            if min(column) >= -(1 << 63) and max(column) < 1 << 63:
                return column
        except (ArithmeticError, ValueError):
            pass
    return [evaluate(op, row) for row in zip(*operands, strict=True)]


def _wires(op: Operation, leaf: OpenLeaf, run: Run, indices: Sequence[int]) -> list[int]:
    if min(indices) < 0 or max(indices) >= run.size:
        at = next(at for at in indices if not 0 <= at < run.size)
        raise out_of_range(at, run.size, op.location)
    assert isinstance(run.start, int)
    start, step = leaf.qubits.start(run.root) + run.start, run.step
    return [start + step * at for at in indices]


def _angles(op: Operation, leaf: OpenLeaf, column: Sequence[float]) -> Sequence[float]:
    """Raises unless each is an angle. The sum is small unless one is large or not a number."""
    if not sum(map(abs, column)) <= MAX_RADIANS:
        for radians in column:
            leaf.angle(radians, op.location)
    return column
