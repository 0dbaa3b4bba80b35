"""Every use of a private attribute of Qiskit's, which any release of it may change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def steps_of(expression: Any) -> Any:
    """A parameter expression as QPY stores it. The public form needs SymPy, and has only names."""
    return expression._qpy_replay


def given_definition(gate: Any) -> Any:
    """What a controlled gate was made with, if anything. `definition` adds to it, or builds one."""
    return gate._definition


def standard_gate(gate: Any) -> Any:
    """What `CircuitInstruction.from_standard` takes, to spare making a gate for each angle."""
    return gate._standard_gate


def extend(circuit: Any, items: Iterable[Any], most: int) -> None:
    """Adds instructions without the checks of `append`, which take most of its time."""
    circuit._data.reserve(most)
    circuit._data.extend(items)


def extend_block(circuit: Any, items: Iterable[Any]) -> None:
    """The same for the block of control flow that the circuit is building."""
    append = circuit._current_scope().append
    for item in items:
        append(item)
