"""The candidates for the top left entry of an approximate Z rotation, cheapest first.

Idea: the grid problem of Ross and Selinger (arXiv:1403.2975, sections 4, 5 and 9). At level e, let
N be 2^(e // 2), times 2 + √2 if e is odd, and let • send √2 to -√2. A candidate is a v in Z[ω] such
that v/√N lies in the thin segment of the unit disc around e^(-iθ/2), and v•/√N• in the unit disc.
It costs e - 2 T gates. We reduce Z[ω] as a lattice of rank two over Z[√2], once for all levels,
and write v = α·along + β·across. Each β is a line, and its α solve a problem in one dimension.

Invariant: `along` is nearly the shortest vector in the metric that makes the segment round, so a
level has few lines until it has many candidates. Near a multiple of π/4 one line holds about 1/ε
candidates; they are made lazily, and only a bounded number is taken from each line.

Cost: O(log 1/ε) operations on integers of O(log 1/ε) bits, and O(1) more for each candidate.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import count, islice
from math import frexp, isqrt

from qpleat.synthesis.numbers import Element, projections, root_two

_Pair = tuple[int, int]


def _bits(epsilon: float) -> int:
    return max(1, 1 - frexp(epsilon)[1])


def precision_for(epsilon: float) -> int:
    """Fractional bits enough to place coefficients of size 1/ε² in a segment of depth ε²."""
    return 6 * _bits(epsilon) + 96


@cache
def _unit(power: int) -> _Pair:
    """(1 + √2)^power as a + b√2."""
    a, b = 1, 0
    for _ in range(abs(power)):
        a, b = (a + 2 * b, a + b) if power > 0 else (2 * b - a, a - b)
    return a, b


def _balance(x: int, conjugate: int) -> int:
    """The power of 1 + √2 that brings x and its conjugate to about the same size."""
    # Each power moves their ratio by 2.543 bits.
    return ((conjugate.bit_length() - x.bit_length()) * 1000 + 1271) // 2543


def _add_multiple(base: Element, v: Element, a: int, b: int) -> Element:
    """base + (a + b√2)·v."""
    v0, v1, v2, v3 = v
    return (
        base[0] + a * v0 + b * (v1 - v3),
        base[1] + a * v1 + b * (v0 + v2),
        base[2] + a * v2 + b * (v1 + v3),
        base[3] + a * v3 + b * (v2 - v0),
    )


_ZERO = (0, 0, 0, 0)


class Grid:
    """The grid problem of one angle, for an ε below 1. Real numbers are in fixed point."""

    def __init__(self, turns: int, epsilon: float) -> None:
        self._bits = _bits(epsilon)
        self._precision = precision = precision_for(epsilon)
        self._root = root_two(precision)
        self._axes = projections(turns, precision)
        numerator, denominator = epsilon.as_integer_ratio()
        width = (numerator << precision) // denominator
        # The margin lets the final check round upwards.
        width -= width >> 30
        self._chord = (1 << precision) - (width * width >> precision + 1)
        self._along, self._across = self._reduce()

        # The range of β and of β• when N = 1, from the segment's bounding rectangle and the disc.
        x1, y1, p1, q1 = self._embed(self._along)
        x2, y2, p2, q2 = self._embed(self._across)
        corners = [
            (x1 * y - y1 * x << precision) // (x1 * y2 - y1 * x2)
            for x in (self._chord, 1 << precision)
            for y in (-width, width)
        ]
        self._span = min(corners), max(corners)
        self._reach = (isqrt(p1 * p1 + q1 * q1) << 2 * precision) // abs(p1 * q2 - q1 * p2)

    def candidates(self) -> Iterator[tuple[int, Element, int]]:
        """Yields without end a level, a v and the positive norm of N - v†v, by rising level."""

        # A line of one level is a line two levels up as well, so this is monotone.
        def has_lines(level: int) -> bool:
            return any(True for e in (level, level + 1) for _ in self._lines(*self._radii(e)))

        for level in count(bisect_left(range(4 * self._bits), True, key=has_lines)):
            radii = self._radii(level)
            power = 1 << level // 2
            whole, surd = (2 * power, power) if level % 2 else (power, 0)
            for line in self._lines(*radii):
                for v in islice(self._points(line, *radii), 16 * self._bits):
                    v0, v1, v2, v3 = v
                    if (v0 + v2) % 2 == 0 and (v1 + v3) % 2 == 0:
                        continue  # A multiple of √2 was tried two levels down.
                    a = whole - (v0 * v0 + v1 * v1 + v2 * v2 + v3 * v3)
                    b = surd - (v0 * v1 + v1 * v2 + v2 * v3 - v3 * v0)
                    if a > 0 and (norm := a * a - 2 * b * b) > 0:
                        yield level, v, norm

    def _embed(self, v: Element) -> tuple[int, int, int, int]:
        """The real and imaginary parts of v·e^(iθ/2), then those of v•."""
        v0, v1, v2, v3 = v
        c0, c1, c2, c3 = self._axes
        return (
            v0 * c0 + v1 * c1 + v2 * c2 + v3 * c3,
            v2 * c0 + v3 * c1 - v0 * c2 - v1 * c3,
            (v0 << self._precision) - ((v1 - v3) * self._root >> 1),
            (v2 << self._precision) - ((v1 + v3) * self._root >> 1),
        )

    def _reduce(self) -> tuple[Element, Element]:
        """Lagrange's reduction, with the product of the two squared lengths as a vector's size."""
        precision, stretch = self._precision, self._bits + 2

        def measure(v: Element) -> tuple[int, int, int, int, int, int]:
            x, y, p, q = self._embed(v)
            x <<= stretch
            return x, y, p, q, x * x + y * y, p * p + q * q

        first, second = (1, 0, 0, 0), (0, 1, 0, 0)
        x1, y1, p1, q1, n1, m1 = measure(first)
        x2, y2, p2, q2 = measure(second)[:4]
        while True:
            # Rounding is only good if the second vector stands equally high in both planes.
            power = _balance((x1 * y2 - y1 * x2) * m1, (p1 * q2 - q1 * p2) * n1)
            if power:
                second = _add_multiple(_ZERO, second, *_unit(power))
                x2, y2, p2, q2 = measure(second)[:4]
            mu = (x1 * x2 + y1 * y2 << precision) // n1
            nu = (p1 * p2 + q1 * q2 << precision) // m1
            a = mu + nu + (1 << precision) >> precision + 1
            b = (mu - nu + self._root) // (2 * self._root)
            second = _add_multiple(second, first, -a, -b)
            reduced = measure(second)
            if 8 * reduced[4] * reduced[5] > 7 * n1 * m1:
                return first, second
            first, second = second, first
            x2, y2, p2, q2 = x1, y1, p1, q1
            x1, y1, p1, q1, n1, m1 = reduced

    def _radii(self, level: int) -> _Pair:
        """√N and √N•."""
        one, shift = 1 << self._precision, self._precision + level // 2
        if level % 2:
            return isqrt(2 * one + self._root << shift), isqrt(2 * one - self._root << shift)
        radius = (self._root if level % 4 else one) << level // 4
        return radius, radius

    def _lines(self, radius: int, conjugate_radius: int) -> Iterator[_Pair]:
        low, high = (end * radius >> self._precision for end in self._span)
        reach = self._reach * conjugate_radius >> self._precision
        return self._solve(low, high, -reach, reach)

    def _points(self, line: _Pair, radius: int, conjugate_radius: int) -> Iterator[Element]:
        base = _add_multiple(_ZERO, self._across, *line)
        x0, y0, p0, q0 = self._embed(base)
        x1, y1, p1, q1 = self._embed(self._along)
        inside = self._secant(x0, y0, x1, y1, radius)
        conjugate = self._secant(p0, q0, p1, q1, conjugate_radius)
        if inside is None or conjugate is None:
            return
        low, high = inside
        cut = (self._chord * radius - (x0 << self._precision)) // (x1 or 1)
        low, high = (max(low, cut), high) if x1 >= 0 else (low, min(high, cut))
        for a, b in self._solve(low, high, *conjugate):
            yield _add_multiple(base, self._along, a, b)

    def _secant(self, x: int, y: int, dx: int, dy: int, radius: int) -> _Pair | None:
        """The range of t for which (x, y) + t·(dx, dy) is within the radius of the origin."""
        length = dx * dx + dy * dy
        discriminant = length * radius * radius - (x * dy - y * dx) ** 2
        if discriminant < 0:
            return None
        middle, half = -(x * dx + y * dy), isqrt(discriminant)
        return (
            (middle - half << self._precision) // length,
            (middle + half << self._precision) // length,
        )

    def _solve(self, low: int, high: int, conj_low: int, conj_high: int) -> Iterator[_Pair]:
        """Each a + b√2 in the first interval whose conjugate is in the second."""
        if low >= high or conj_low >= conj_high:
            return
        precision, root = self._precision, self._root
        # With intervals of about one width, almost every b has an a.
        power = _balance(high - low, conj_high - conj_low)
        c, d = _unit(power)
        scale, conj_scale = (c << precision) + d * root, (c << precision) - d * root
        low, high = low * scale >> precision, high * scale >> precision
        conj_low, conj_high = (
            conj_low * conj_scale >> precision,
            conj_high * conj_scale >> precision,
        )
        if power % 2:
            conj_low, conj_high = conj_high, conj_low
        c, d = _unit(-power)
        for b in range((low - conj_high) // (2 * root) + 1, (high - conj_low) // (2 * root) + 1):
            surd = b * root
            least, most = max(low - surd, conj_low + surd), min(high - surd, conj_high + surd)
            for a in range((least >> precision) + 1, (most >> precision) + 1):
                yield a * c + 2 * b * d, a * d + b * c
