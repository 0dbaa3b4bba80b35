"""A leaf's gates as Qiskit's instructions. Equal gates share one object, which is made once."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

from qiskit.circuit import Barrier, CircuitInstruction, IfElseOp, QuantumCircuit, library

from qpleat.adapters import qiskit_internals
from qpleat.circuit import GATES, Angle, Circuit
from qpleat.circuit.records import Record, Records

_STANDARD = library.get_standard_gate_name_mapping()


def leaf_circuit(
    leaf: Circuit, qubits: Sequence[Any], clbits: Sequence[Any], angles: Sequence[Any]
) -> Any:
    """A `QuantumCircuit` on these bits, in which `angles` stand for the leaf's parameters."""
    circuit = QuantumCircuit(list(qubits), list(clbits), global_phase=_angle(leaf.phase, angles))
    records = Records(leaf)
    items: Iterable[Any] = map(_Instructions(records, qubits, clbits, angles).__getitem__, records)
    if any(row.gate.name == "barrier" for row in leaf.census()):
        items = _with_barriers(items)
    qiskit_internals.extend(circuit, items, len(leaf))
    return circuit


class _Instructions(dict[Record, Any]):
    """A part of a barrier is a tuple of whether it is the first, and its qubit."""

    def __init__(
        self, records: Records, qubits: Sequence[Any], clbits: Sequence[Any], angles: Sequence[Any]
    ) -> None:
        self._records, self._qubits, self._clbits, self._angles = records, qubits, clbits, angles

    def __missing__(self, record: Record) -> Any:
        name, wires, angle, bit = self._records.unpack(record)
        qubits = [self._qubits[wire] for wire in wires]
        if name.startswith("barrier"):
            return name == "barrier", qubits[0]
        gate = _STANDARD[GATES[name].written("qiskit")]
        if angle is not None:
            # Angles seldom repeat, so a rotation is not kept.
            standard, angles = qiskit_internals.standard_gate(gate), [_angle(angle, self._angles)]
            return CircuitInstruction.from_standard(standard, qubits, angles)
        clbits = [] if bit is None else [self._clbits[bit]]
        if clbits and name != "measure":
            body = QuantumCircuit(qubits, clbits)
            body.append(gate, qubits)
            gate = IfElseOp((clbits[0], True), body)
        self[record] = item = CircuitInstruction(gate, qubits, clbits)
        return item


def _with_barriers(items: Iterable[Any]) -> Iterator[Any]:
    qubits: list[Any] = []
    for item in items:
        is_part = type(item) is tuple
        if qubits and (not is_part or item[0]):
            yield CircuitInstruction(Barrier(len(qubits)), qubits)
            qubits = []
        if is_part:
            qubits.append(item[1])
        else:
            yield item
    if qubits:
        yield CircuitInstruction(Barrier(len(qubits)), qubits)


def _angle(angle: Angle, values: Sequence[Any]) -> Any:
    if not angle.terms:
        return angle.radians
    terms = [values[at] if factor == 1 else values[at] * factor for at, factor in angle.terms]
    # One term at a time: Qiskit takes exponential time to add two long sums.
    return reduce(operator.add, [*terms, angle.radians] if angle.radians else terms)
