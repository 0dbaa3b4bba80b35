"""The rotations that prepare a state: a tree of Y rotations for magnitudes, then a diagonal."""

from __future__ import annotations

import math

from qpleat.circuit.unitaries import diagonal, multiplexed
from qpleat.frontends.qsharp.natives.registry import native
from qpleat.frontends.qsharp.natives.tablelookup import product_terms
from qpleat.frontends.qsharp.natives.unitaries import Step, with_paulis
from qpleat.frontends.qsharp.values import Fault, Record

_MAX_WIDTH = 20


@native("RealSteps")
def _real_steps(coefficients: list[float], width: int) -> tuple[list[Step], list[int]]:
    padded = _padded(coefficients, width)
    return _tree([abs(c) for c in padded], 0), product_terms([c < 0 for c in padded])


@native("PolarSteps")
def _polar_steps(tolerance: float, coefficients: list[Record], width: int) -> list[Step]:
    magnitudes, phases = (_padded([c.value[i] for c in coefficients], width) for i in (0, 1))
    return _tree(magnitudes, tolerance) + with_paulis(diagonal(phases, tolerance))


def _tree(magnitudes: list[float], tolerance: float) -> list[Step]:
    steps: list[Step] = []
    for target in range(len(magnitudes).bit_length() - 1):
        pairs = list(zip(magnitudes[::2], magnitudes[1::2], strict=True))
        angles = [2 * math.atan2(b, a) for a, b in pairs]
        steps = with_paulis(multiplexed("ry", angles, target, tolerance)) + steps
        magnitudes = [math.hypot(a, b) for a, b in pairs]
    return steps


def _padded(numbers: list[float], width: int) -> list[float]:
    if width > _MAX_WIDTH:
        message = f"more than the limit of {_MAX_WIDTH} qubits in a prepared state"
        raise Fault("LimitExceeded", message, "pass only the qubits that the coefficients need")
    if len(numbers) > 1 << width:
        message = f"{width} qubits cannot hold {len(numbers)} coefficients"
        raise Fault("InvalidState", message, f"pass {(len(numbers) - 1).bit_length()} qubits")
    if not all(map(math.isfinite, numbers)):
        raise Fault("InvalidState", "a coefficient is not finite", "look for a division by zero")
    return [*numbers, *[0.0] * ((1 << width) - len(numbers))]
