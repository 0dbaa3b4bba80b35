"""A matrix's rotations, as Q# values."""

from __future__ import annotations

from qpleat.circuit import unitaries
from qpleat.frontends.qsharp.natives.registry import native
from qpleat.frontends.qsharp.values import Fault, Pauli, Record

Step = tuple[int, Pauli, float, int]

_AXES = {"ry": Pauli.PauliY, "rz": Pauli.PauliZ, "gphase": Pauli.PauliI}
_NOT_UNITARY = 1e-9


def with_paulis(steps: list[unitaries.Step]) -> list[Step]:
    return [(control, _AXES[name], angle, target) for control, name, angle, target in steps]


@native("Factors")
def _factors(
    matrix: list[list[Record]], width: int
) -> tuple[list[Step], list[tuple[int, int, float, float]]]:
    rows = [[complex(*entry.value) for entry in row] for row in matrix]
    try:
        diagonal, rotations = unitaries.factors(rows, width, _NOT_UNITARY)
    except ValueError as error:
        raise Fault("InvalidMatrix", *error.args) from None
    return with_paulis(diagonal), rotations
