"""Gates that have been read: as a function and, if they are small, as a circuit to copy."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from qpleat.circuit import Angle, Circuit
from qpleat.dialects import func, quantum
from qpleat.ir import Trait, attribute_key
from qpleat.staging import policy


class Definition(NamedTuple):
    function: func.Function
    """It joins the program when it is first called."""
    template: Circuit | None
    parameters: list[Any]
    """The Qiskit parameters that its angles stand for."""


def template_of(function: func.Function, angles: int) -> Circuit | None:
    """The body as a circuit, if it is small and its angles are linear in the arguments."""
    numbers = {value: index for index, value in enumerate(function.start.arguments)}
    template = Circuit(len(numbers) - angles)
    for op in function.start:
        if Trait.PURE in op.traits:
            continue
        if not isinstance(op, quantum.Apply) or len(template) + len(op.circuit) > policy.SMALL_CALL:
            return None
        if not all(value in numbers for value in op.operands):
            return None
        template.sources = op.circuit.sources
        wires = [numbers[qubit] - angles for qubit, _ in op.wire_places()]
        bound = [Angle(0, 0.0, ((numbers[value], 1.0),)) for value in op.angles]
        template.append(op.circuit, wires, (), bound)
    return template


def structural_key(function: func.Function) -> Hashable:
    """A key that functions with the same body share. Qiskit copies definitions freely."""
    numbers = {value: index for index, value in enumerate(function.start.arguments)}
    key: list[Hashable] = [function.function_type]
    for op in function.start:
        attributes = attribute_key(tuple(op.attributes.items()))
        key.append((op.name, attributes, *map(numbers.__getitem__, op.operands)))
        for value in op.results:
            numbers[value] = len(numbers)
    return tuple(key)
