"""Breaks matrices into rotations. Qubit 0 is the lowest bit of an index."""

from __future__ import annotations

import cmath
import math

Step = tuple[int, str, float, int]
"""A control, a gate, an angle and a target: a CNOT, or with a control of -1 an `ry`, an `rz` or a
`gphase`."""

_ROUNDING = 1e-14


def multiplexed(axis: str, angles: list[float], target: int, tolerance: float = 0) -> list[Step]:
    """Rotates `target` by `angles[k]` where the qubits above it hold k.

    One rotation for each parity of those qubits, in Gray code order: Möttönen and others,
    arXiv:quant-ph/0404089. One whose half angle is within `tolerance` is left out.
    """
    width = len(angles).bit_length() - 1
    for _ in range(width):
        pairs = list(zip(angles[::2], angles[1::2], strict=True))
        angles = [(a + b) / 2 for a, b in pairs] + [(a - b) / 2 for a, b in pairs]
    steps: list[Step] = []

    def add_parity(mask: int) -> None:
        steps.extend((target + 1 + i, axis, 0.0, target) for i in range(width) if mask >> i & 1)

    held = 0
    for mask in map(_gray, range(len(angles))):
        if abs(angles[mask]) / 2 > max(tolerance, _ROUNDING):
            add_parity(held ^ mask)
            steps.append((-1, axis, angles[mask], target))
            held = mask
    add_parity(held)
    return steps


def diagonal(phases: list[float], tolerance: float = 0) -> list[Step]:
    """Multiplies basis state k by exp(i phases[k])."""
    steps: list[Step] = []
    for target in range(len(phases).bit_length() - 1):
        pairs = list(zip(phases[::2], phases[1::2], strict=True))
        steps += multiplexed("rz", [b - a for a, b in pairs], target, tolerance)
        phases = [(a + b) / 2 for a, b in pairs]
    if abs(phases[0]) > max(tolerance, _ROUNDING):
        steps.append((-1, "gphase", phases[0], 0))
    return steps


def factors(
    matrix: list[list[complex]], width: int, tolerance: float
) -> tuple[list[Step], list[tuple[int, int, float, float]]]:
    """A diagonal, and then (target, state of the other qubits, Y angle, Z angle) for each rotation.

    Entries are cleared in Gray code order, so that the two rows of a rotation differ in one qubit:
    Vartiainen and others, arXiv:quant-ph/0312218. A ValueError has a message and some help.
    """
    size = 1 << width
    if len(matrix) != size or any(len(row) != size for row in matrix):
        raise ValueError(
            f"this matrix is not of the size that {width} qubits need",
            f"give it 2^{width} rows of 2^{width} entries",
        )
    rows = list(matrix)
    if not all(cmath.isfinite(entry) for row in rows for entry in row):
        raise _not_unitary(tolerance)
    order = [_gray(i) for i in range(size)]
    rotations = []
    for done, column in enumerate(order):
        for i in range(size - 1, done, -1):
            if abs(rows[order[i]][column]) > _ROUNDING:
                rotations.append(_clear(rows, order[i], order[i - 1], column))
        row = rows[column]
        if any(abs(abs(entry) - (k == column)) > tolerance for k, entry in enumerate(row)):
            raise _not_unitary(tolerance)
    return diagonal([cmath.phase(rows[k][k]) for k in range(size)]), rotations[::-1]


def _clear(
    rows: list[list[complex]], cleared: int, kept: int, column: int
) -> tuple[int, int, float, float]:
    """Rotates two rows so that one has 0 in `column`, and returns the rotation that undoes it."""
    low, high = sorted((cleared, kept))
    a, b = rows[low][column], rows[high][column]
    z = math.remainder(cmath.phase(a * b.conjugate()), math.pi)
    if min(abs(a), abs(b), abs(z)) <= _ROUNDING:
        z = 0.0
    turn = cmath.rect(1, z / 2)
    a, b = a / turn, b * turn
    common = cmath.rect(1, cmath.phase(max(a, b, key=abs)))
    first, second = (a / common).real, (b / common).real
    half = math.atan2(first, second) if cleared == low else -math.atan2(second, first)
    cos, sin = math.cos(half), math.sin(half)
    pairs = [(p / turn, q * turn) for p, q in zip(rows[low], rows[high], strict=True)]
    rows[low] = [cos * p - sin * q for p, q in pairs]
    rows[high] = [sin * p + cos * q for p, q in pairs]
    bit = low ^ high
    return bit.bit_length() - 1, low // (2 * bit) * bit + low % bit, -2 * half, -z


def _gray(index: int) -> int:
    return index ^ index >> 1


def _not_unitary(tolerance: float) -> ValueError:
    help = f"make its columns orthonormal, to within {tolerance:g}"
    return ValueError("this matrix is not unitary", help)
