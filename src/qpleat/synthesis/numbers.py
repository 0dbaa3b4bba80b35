"""The number theory of rotation synthesis: Z[ω], fixed-point trigonometry and factoring.

Only integers are used, so that every machine gets the same answers.
"""

from collections import Counter
from functools import cache
from math import gcd, isqrt, prod

# The coefficients of 1, ω, ω² and ω³, where ω = e^(iπ/4).
Element = tuple[int, int, int, int]

CIRCLE = 1 << 128

_GUARD_BITS = 16
_SMALL_PRIMES = [p for p in range(3, 256, 2) if all(p % q for q in range(3, isqrt(p) + 1, 2))]
_PRIMORIAL = prod(_SMALL_PRIMES)
# A hard number is dropped: the next candidate is cheaper, and rarely costs a T gate.
_RHO_ROUNDS = 12
_RHO_STEPS = 16


@cache
def root_two(precision: int) -> int:
    """√2 · 2^precision, rounded down."""
    return isqrt(2 << 2 * precision)


@cache
def _pi(precision: int) -> int:
    """π · 2^precision by Machin's formula."""
    total = 0
    for weight, base in ((16, 5), (-4, 239)):
        power, divisor = (1 << precision + _GUARD_BITS) // base, 1
        while power:
            total += weight * (power // divisor)
            power //= base * base
            weight, divisor = -weight, divisor + 2
    return total >> _GUARD_BITS


def cos_sin(angle: int, precision: int) -> tuple[int, int]:
    """The cosine and sine of 2π·angle/CIRCLE, times 2^precision, each within 2 of the truth."""
    quadrant, rest = divmod(angle + CIRCLE // 8, CIRCLE // 4)
    rest -= CIRCLE // 8
    bits = precision + _GUARD_BITS
    term = abs(rest) * 2 * _pi(bits) // CIRCLE
    square = term * term >> bits
    sin, order = 0, 1
    while term:
        sin += -term if order & 2 else term
        term = (term * square >> bits) // ((order + 1) * (order + 2))
        order += 2
    cos = isqrt((1 << 2 * bits) - sin * sin) >> _GUARD_BITS
    sin = (sin if rest > 0 else -sin) >> _GUARD_BITS
    return ((cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos))[quadrant % 4]


def projections(angle: int, precision: int) -> tuple[int, int, int, int]:
    """The real parts of ω^j · e^(2πi·angle/CIRCLE) for j = 0 to 3, each within 5 units."""
    cos, sin = cos_sin(angle, precision)
    root = root_two(precision)
    return cos, (cos - sin) * root >> precision + 1, -sin, -(cos + sin) * root >> precision + 1


def _split(n: int) -> int | None:
    """A proper factor, if a fixed number of steps of Pollard's rho finds one."""
    slow = fast = 2
    for _ in range(_RHO_ROUNDS):
        product = 1
        for _ in range(_RHO_STEPS):
            slow = (slow * slow + 1) % n
            fast = ((fast * fast + 1) ** 2 + 1) % n
            product = product * (slow - fast) % n
        if (factor := gcd(product, n)) > 1:
            return factor if factor < n else None
    return None


def _factor(n: int) -> Counter[int] | None:
    """The probable primes of n, or None if n is hard or is seen not to be a norm from Z[ω]."""
    twos = (n & -n).bit_length() - 1
    n >>= twos
    if n % 8 != 1:
        return None
    primes = Counter({2: twos})
    smooth = gcd(n, _PRIMORIAL)
    for p in _SMALL_PRIMES:
        if p > smooth:
            break
        while n % p == 0:
            n //= p
            primes[p] += 1
        if p % 8 == 7 and primes[p] % 2:
            return None
    pending = [n] if n > 1 else []
    while pending:
        n = pending.pop()
        if n % 8 == 7:
            return None
        if pow(2, n - 1, n) == 1:
            primes[n] += 1
        elif factor := _split(n):
            pending += factor, n // factor
        else:
            return None
    return primes


def ideals_above(norm: int) -> list[tuple[Element, Element]] | None:
    """The ideals from which to build a w with w†w = ξ, given ξ's positive norm.

    Each is a prime and a second generator, listed as often as it may divide w. None means that
    there is no such w, or that finding it is not worth the work.
    """
    primes = _factor(norm)
    if primes is None:
        return None
    ideals: list[tuple[Element, Element]] = []
    for p, count in primes.items():
        if p == 2:
            root = (1, 1, 0, 0)
        elif p % 4 == 1:
            powers = (pow(base, p // 4, p) for base in _SMALL_PRIMES)
            root = (next((h for h in powers if h * h % p == p - 1), 0), 0, 1, 0)  # √-1 + i
        elif p % 8 == 3:
            root = (pow(-2, (p + 1) // 4, p), 1, 0, 1)  # √-2 + i√2
        else:
            root = (0, 0, 0, 0)
        ideals += [((p, 0, 0, 0), root)] * (count if p % 8 in (1, 2) else count // 2)
    return ideals
