"""Approximates one Z rotation by Clifford+T gates.

Idea: Ross and Selinger, "Optimal ancilla-free Clifford+T approximation of z-rotations"
(arXiv:1403.2975), up to global phase. Candidates for one matrix entry come in order of T-count, and
the first that extends to a unitary is written as a word.

Invariant: the phase and the error are computed from the finished word alone, so a fault in the
search cannot give a wrong circuit. No step reads a clock, draws a random number or calls the
platform's transcendental functions, so the word depends only on the angle and the accuracy.

Cost: about 3·log2(1/ε) T gates, or up to 4·log2(1/ε) close to a multiple of π/4, and as many H.
"""

from functools import lru_cache
from math import inf, isqrt, ldexp, nextafter
from typing import NamedTuple

from qpleat._native import complete_unitary
from qpleat.circuit.gates import T_POWERS
from qpleat.synthesis.grid import Grid, precision_for
from qpleat.synthesis.numbers import CIRCLE, ideals_above, projections, root_two

# Angles themselves come in steps of 3.7e-38.
MIN_EPSILON = 1e-35

_CACHE_SIZE = 4096
_EIGHTH = CIRCLE // 16  # π/4, an eighth of a rotation
_DETERMINANTS = {"h": 4, "x": 4, "y": 4, "z": 4, "s": 2, "sdg": 6, "t": 1, "tdg": 7}  # powers of ω


class Approximation(NamedTuple):
    """e^(i·phase) times the gates is within `error` of the rotation, in operator norm."""

    gates: tuple[str, ...]
    """In circuit order: h, s, sdg, t, tdg, x, y or z."""
    phase: int
    """In the unit of the angle."""
    error: float


@lru_cache(_CACHE_SIZE)
def approximate_rz(turns: int, epsilon: float) -> Approximation:
    """Approximates diag(e^(-iθ/2), e^(iθ/2)) within epsilon, where θ = 4π·turns/2^128."""
    if not epsilon >= MIN_EPSILON:
        raise ValueError(f"epsilon must be at least {MIN_EPSILON}, not {epsilon}")
    quarters, rest = divmod(turns + _EIGHTH, 2 * _EIGHTH)
    rest -= _EIGHTH
    for power in (2 * quarters, 2 * quarters + (1 if rest > 0 else -1)):
        result = _measure(T_POWERS[power % 8], turns, epsilon)
        if result.error <= epsilon:
            return result
    word = _search(abs(rest), epsilon)
    if rest < 0:
        word = f"X{word}X"
    result = _measure(_shorten(word + "S" * (quarters % 4)), turns, epsilon)
    if result.error > epsilon:
        raise AssertionError(f"the word for {turns} turns errs by {result.error}, over {epsilon}")
    return result


@lru_cache(_CACHE_SIZE)
def _search(turns: int, epsilon: float) -> str:
    """A word over H, S, T and X, in circuit order."""
    words = (
        complete_unitary(v, level, ideals)
        for level, v, norm in Grid(turns, epsilon).candidates()
        if (ideals := ideals_above(norm)) is not None
    )
    word = next(filter(None, words)).rstrip("IW")[::-1]
    # Conjugating by T keeps the distance to a Z rotation, and cancels a T at each end.
    if "T" in word.partition("H")[0] and "T" in word.rpartition("H")[2]:
        return f"T{word}TSSS"
    return word


def _shorten(word: str) -> tuple[str, ...]:
    """The same unitary up to phase, with one gate between each H and the next.

    Paulis are pushed to the end, which turns every odd power of T into t or tdg. What has been read
    and not yet written is T^power followed by X^flip.
    """
    gates: list[str] = []
    power = flip = 0
    for letter in word:
        if letter == "H":
            z, power = divmod(power + 1, 4)
            gates += T_POWERS[power - 1]
            gates.append("h")
            power, flip = 4 * flip, z % 2
        elif letter == "X":
            flip ^= 1
        else:
            step = 1 if letter == "T" else 2
            power += -step if flip else step
    if not flip:
        return (*gates, *T_POWERS[power % 8])
    z, power = divmod(power + 1, 4)
    return (*gates, *T_POWERS[power - 1], "y" if z % 2 else "x")


def _measure(gates: tuple[str, ...], turns: int, epsilon: float) -> Approximation:
    """Finds the best phase for the gates and bounds their error, finely enough to judge epsilon."""
    # The first column is (a, b)/√2^hadamards, exactly, with a and b in Z[ω].
    a0, a1, a2, a3, b0, b1, b2, b3 = 1, 0, 0, 0, 0, 0, 0, 0
    for gate in gates:
        if gate == "h":
            a0, b0 = a0 + b0, a0 - b0
            a1, b1 = a1 + b1, a1 - b1
            a2, b2 = a2 + b2, a2 - b2
            a3, b3 = a3 + b3, a3 - b3
        elif gate == "tdg":
            b0, b1, b2, b3 = b1, b2, b3, -b0
        elif gate == "x":
            a0, a1, a2, a3, b0, b1, b2, b3 = b0, b1, b2, b3, a0, a1, a2, a3
        elif gate == "y":
            a0, a1, a2, a3, b0, b1, b2, b3 = b2, b3, -b0, -b1, -a2, -a3, a0, a1
        elif gate == "t":
            b0, b1, b2, b3 = -b3, b0, b1, b2
        else:
            for _ in range(_DETERMINANTS[gate] // 2):
                b0, b1, b2, b3 = -b2, -b3, b0, b1
    hadamards = gates.count("h")

    # With determinant 1 and top left entry u, the squared distance is 2 - 2·Re(u·e^(iθ/2)).
    phase = -sum(map(_DETERMINANTS.__getitem__, gates)) * _EIGHTH // 2
    angle = turns + 2 * phase
    precision = precision_for(epsilon)
    c0, c1, c2, c3 = projections(angle, precision)
    overlap = a0 * c0 + a1 * c1 + a2 * c2 + a3 * c3 >> hadamards // 2
    if hadamards % 2:
        overlap = overlap * root_two(precision) >> precision + 1
    if overlap < 0:
        overlap, phase = -overlap, phase + 4 * _EIGHTH
    if angle % (CIRCLE // 2) == 0 and (hadamards, a0) == (0, 1):
        return Approximation(gates, phase % CIRCLE, 0.0)
    # No coefficient exceeds √2^hadamards, so rounding has moved the overlap by under 32 units.
    distance = isqrt(2 * ((1 << precision) - overlap + 32) << precision) + 1
    return Approximation(gates, phase % CIRCLE, nextafter(ldexp(distance, -precision), inf))
