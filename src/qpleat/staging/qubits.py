"""The qubits that Python passes to callable values."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

from qpleat import limits


@dataclass(frozen=True, order=True)
class Register:
    number: int = field(default_factory=itertools.count().__next__)
    size: int = 0


@dataclass(frozen=True, slots=True)
class Qubit:
    """A qubit to pass to a callable value. It holds an unknown state."""

    register: Register = field(repr=False)
    index: int


def qubits(count: int) -> list[Qubit]:
    """New qubits. A program that is given one of them has them all, ahead of its own."""
    if not 0 <= count <= limits.MAX_QUBITS:
        raise ValueError(f"count must be from 0 to {limits.MAX_QUBITS:,}, not {count!r}")
    register = Register(size=count)
    return [Qubit(register, index) for index in range(count)]
