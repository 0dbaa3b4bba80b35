"""Angles that add without rounding."""

from __future__ import annotations

import math
from typing import NamedTuple

from qpleat._native import radians_of, turns_of

CIRCLE = 1 << 128
"""4π, the period of a rotation, in the unit of `Angle.turns`."""
PI = CIRCLE // 4
EIGHTH = PI // 4
"""π/4, the angle of a T gate."""

MAX_RADIANS = 1e100
"""The largest angle, or factor of a parameter, that may be given; it keeps products finite."""
FINEST_FACTOR, EXACT_FACTORS = 2.0**-10, 2**50
"""Factors of parameters add without rounding if they are multiples of the first, and fewer than the
second of their common unit. That leaves a double three bits, for sums of such sums."""


class Angle(NamedTuple):
    """A constant, modulo 4π, plus multiples of a circuit's parameters."""

    turns: int = 0
    read: float | None = None
    """The constant as the double that it was read from, until something is added to it."""
    terms: tuple[tuple[int, float], ...] = ()
    """Pairs of a parameter's index and its factor, in order of index."""

    @staticmethod
    def of(radians: float, terms: tuple[tuple[int, float], ...] = ()) -> Angle:
        """The angle that a double stands for, which may be a nearby simple multiple of π."""
        return Angle(turns_of(radians), radians, terms)

    @property
    def radians(self) -> float:
        """The constant, as it was read or else between -2π and 2π."""
        return radians_of(self.turns % CIRCLE) if self.read is None else self.read

    @property
    def rounding(self) -> float:
        """A bound, in turns, on the error of evaluating it in doubles, for parameters up to 4π."""
        sizes = [abs(factor) for _, factor in self.terms] + [1.0] * bool(self.turns)
        # A product by a power of two is exact. Every other product, and each sum, is rounded.
        steps = len(sizes) - 1 + any(math.frexp(size)[0] != 0.5 for size in sizes)
        return steps * sum(sizes) * (CIRCLE >> 53) if self.terms else 0.0

    def times(self, count: int) -> Angle:
        """A whole multiple, without rounding."""
        if abs(count) == 1 and self.read is not None:
            turns, read = self.turns * count % CIRCLE, self.read * count
        else:
            turns, read = self.turns * count, None
            # π/3 is rounded in its last bit, but any three of them are π.
            nearest = (turns + EIGHTH // 2) // EIGHTH * EIGHTH
            rounded = self.turns % (1 << 24) and abs(turns - nearest) <= abs(count) << 8
            turns = (nearest if rounded else turns) % CIRCLE
        return Angle(turns, read, tuple((i, f * count) for i, f in self.terms if count))
