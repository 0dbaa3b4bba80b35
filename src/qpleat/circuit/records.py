"""A circuit's gates as tuples of integers, for libraries that need an object for each gate."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, TypeAlias

from qpleat.circuit.angles import Angle
from qpleat.circuit.circuit import Circuit, Instruction
from qpleat.circuit.gates import BY_KIND

Record: TypeAlias = tuple[int, int, int, int]
"""An opcode and three slots. Equal records of one circuit are the same gate."""


class Records:
    """Iterating runs no Python code for each gate, so a reader can unpack only the new ones."""

    def __init__(self, circuit: Circuit) -> None:
        state: Any = circuit.gates.__getstate__()
        self._packed, self._angles, _ = state

    def __iter__(self) -> Iterator[Record]:
        return struct.iter_unpack("<H2x3I4x", self._packed)

    def unpack(self, record: Record) -> Instruction:
        gate, last = BY_KIND[record[0] & 255], record[3]
        wires = record[1 : 1 + gate.arity]
        if gate.argument == "angle":
            turns, read, terms = self._angles[last]
            return Instruction(gate.name, wires, Angle(turns, read, tuple(terms)))
        return Instruction(gate.name, wires, None, last if record[0] >> 15 else None)
