"""Packs a run of gates. This is the one loop that visits every instruction, so it is kept tight."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from qpleat._native import GateArray
from qpleat.analysis.affine import Scalar
from qpleat.circuit import Angle, Circuit
from qpleat.circuit.angles import MAX_RADIANS
from qpleat.circuit.recipes import recipe
from qpleat.diagnostics import Location
from qpleat.frontends.qiskit.scope import Scope
from qpleat.ir import Value
from qpleat.staging.emitter import Emitter

# Records are handed over while they are young, which spares the garbage collector.
_BATCH = 256


class Run:
    """Gates on the wires and bits of a scope, which are yet to be given to the emitter."""

    def __init__(self, emitter: Emitter, scope: Scope) -> None:
        self._emitter, self._scope = emitter, scope
        self._circuit = Circuit(sources=emitter.sources)
        self._angles: dict[Scalar, int] = {}
        self._location: Location | None = None

    def plain(
        self,
        items: Iterator[tuple[int, Any]],
        templates: Mapping[str, tuple[GateArray, int]],
        location: Location,
    ) -> tuple[int, Any] | None:
        """Takes numbered instructions, and returns the first that is not a plain standard gate.

        `templates` has the circuit and the number of angles of those that have been met.
        """
        self._location = self._location or location
        gates, wire_of, find = self._circuit.gates, self._scope.wire_of, templates.get
        records: list[Any] = []
        wires: tuple[int, ...]
        for line, item in items:
            known = find(item.name)
            if known is None or not item.is_standard_gate():
                break
            qubits, (template, count) = item.qubits, known
            if len(qubits) == 1:
                wires = (wire_of[qubits[0]],)
            elif len(qubits) == 2:
                wires = (wire_of[qubits[0]], wire_of[qubits[1]])
            else:
                wires = tuple(map(wire_of.__getitem__, qubits))
            if not count:
                records.append((template, line, wires, None, ()))
            else:
                angles = item.params
                if not (_is_plain(angles[0]) if count == 1 else all(map(_is_plain, angles))):
                    break
                if count == 1:
                    records.append((template, line, wires, angles[0], ()))
                else:
                    gates.extend(records, 0)
                    records.clear()
                    gates.append(template, 1, (wires, ()), [*map(Angle.of, angles)], (0, line))
            if len(records) == _BATCH:
                gates.extend(records, 0)
                records.clear()
        else:
            item = None
        gates.extend(records, 0)
        return None if item is None else (line, item)

    def add(
        self,
        template: Circuit,
        wires: Sequence[int],
        angles: Sequence[Scalar],
        location: Location,
        bits: Sequence[int] = (),
    ) -> None:
        self._location = self._location or location
        self._emitter.make_room(len(self._circuit) + len(template), location)
        bound = [self._angle(angle, location) for angle in angles]
        self._circuit.append(template, wires, bits, bound, location=location)

    def barrier(self, wires: Sequence[int], location: Location) -> None:
        if wires:
            self.add(recipe("barrier 0", 1), wires[:1], (), location)
            more, rest = recipe("barrier_more 0", 1), wires[1:]
            self._circuit.append(more, rest, (), (), times=len(rest), location=location)

    def flush(self) -> None:
        circuit, scope = self._circuit, self._scope
        if self._location and (circuit or circuit.phase.turns or circuit.phase.terms):
            wires, bits = circuit.gates.compact()
            qubits, places = [scope.qubits[at] for at in wires], [scope.bits[at] for at in bits]
            angles = list(self._angles)
            self._emitter.gates(circuit, qubits, places, angles, location=self._location)
            self._circuit, self._angles = Circuit(sources=circuit.sources), {}
        self._location = None

    def _angle(self, angle: Scalar, location: Location) -> Angle:
        if isinstance(angle, Value):
            return Angle(0, 0.0, ((self._angles.setdefault(angle, len(self._angles)), 1.0),))
        return self._emitter.open_leaf((), location).angle(angle, location)


def _is_plain(angle: object) -> bool:
    return type(angle) is float and abs(angle) <= MAX_RADIANS
