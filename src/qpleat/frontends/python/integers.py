"""Exact arithmetic on integers that depend on the inputs, each as wide as its range needs."""

from __future__ import annotations

import operator
from typing import NamedTuple

from qpleat.dialects import ccirc
from qpleat.frontends.python.signals import Signal, apply, apply_all, checked, join, part, refusal

_KINDS = {"add": ccirc.Add, "sub": ccirc.Subtract, "mul": ccirc.Multiply}


class Integer(NamedTuple):
    """From `low` to `high`, both included; in two's complement if `low` is negative."""

    signal: Signal
    low: int
    high: int

    @property
    def known(self) -> int | None:
        return self.low if self.low == self.high else None

    def at(self, width: int) -> Signal:
        """Cut or extended to a width."""
        signal, more = self.signal, checked(width) - self.signal.width
        if self.low == self.high:
            return Signal(self.low & (1 << width) - 1, width)
        if more <= 0:
            return part(signal, 0, width)
        if self.low >= 0:
            return join([signal, Signal(0, more)])
        return join([signal, *[part(signal, signal.width - 1, 1)] * more])


def width_of(low: int, high: int) -> int:
    return high.bit_length() if low >= 0 else max(~low, high).bit_length() + 1


def exactly(number: int) -> Integer:
    width = width_of(number, number)
    return Integer(Signal(number & (1 << width) - 1, width), number, number)


def within(signal: Signal, low: int, high: int) -> Integer:
    """The integer of this range whose low bits these are."""
    width = width_of(low, high)
    if low == high or isinstance(signal.value, int):
        offset = signal.value - low if isinstance(signal.value, int) else 0
        return exactly(low + offset % (1 << width) if low < high else low)
    return Integer(part(signal, 0, width), low, high)


def unsigned(signal: Signal) -> Integer:
    return within(signal, 0, (1 << signal.width) - 1)


def wrapped(number: Integer, width: int) -> Integer:
    fits = number.low >= 0 and number.high.bit_length() <= width
    return number if fits else unsigned(number.at(width))


def _shared_width(*numbers: Integer) -> int:
    return width_of(min(each.low for each in numbers), max(each.high for each in numbers))


def arithmetic(name: str, a: Integer, b: Integer, limit: int | None = None) -> Integer:
    """`add`, `sub`, `mul`, `and`, `or` or `xor`. With a limit, it wraps at that many bits."""
    if name in _KINDS:
        ends = [getattr(operator, name)(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        low, high, fields = min(ends), max(ends), {}
        kind: type[ccirc.Compute] = _KINDS[name]
    else:
        bound, natural = 1 << _shared_width(a, b), [x.high for x in (a, b) if x.low >= 0]
        low, high = (0, bound - 1) if len(natural) == 2 else (-bound // 2, bound // 2 - 1)
        if name == "and" and natural:
            low, high = 0, min(natural)
        kind, fields = ccirc.Bitwise, {"kind": name}
    if limit is not None and (low < 0 or high >> limit):
        low, high = 0, (1 << limit) - 1
    width = width_of(low, high)
    return within(apply(kind, [a.at(width), b.at(width)], width, **fields), low, high)


def compare(predicate: str, a: Integer, b: Integer) -> Integer:
    low, high = a.low - b.high, a.high - b.low
    outcomes = {getattr(operator, predicate)(x, 0) for x in (low, high, min(max(low, 0), high))}
    if len(outcomes) == 1:
        return exactly(int(outcomes.pop()))
    if b.known == 0 and (a.low, a.high) == (0, 1) and predicate == "ne":
        return a
    width = _shared_width(a, b)
    given = [a.at(width), b.at(width)]
    if min(a.low, b.low) < 0:
        sign = Signal(1 << width - 1, width)
        given = [apply(ccirc.Bitwise, [each, sign], width, kind="xor") for each in given]
    return unsigned(apply(ccirc.Compare, given, 1, predicate=predicate))


def select(condition: Integer, a: Integer, b: Integer) -> Integer:
    if condition.known is not None or a == b:
        return a if condition.known else b
    width = _shared_width(a, b)
    chosen = apply(ccirc.Select, [condition.at(1), a.at(width), b.at(width)], width)
    return within(chosen, min(a.low, b.low), max(a.high, b.high))


def shift(number: Integer, amount: Integer, is_left: bool, limit: int | None = None) -> Integer:
    if amount.low < 0:
        raise refusal("this shift's amount may be negative", "convert it with Bits[n](amount)")
    size = number.signal.width
    most = limit if is_left else size
    if (places := amount.known) is None:
        stages = amount.signal.width if most is None else most.bit_length()
        if most is None:
            checked(size + amount.high)
        for place in range(min(stages, amount.signal.width)):
            moved = shift(number, exactly(1 << place), is_left, limit)
            number = select(unsigned(part(amount.signal, place, 1)), moved, number)
        if most is None:
            return number
        far = compare("ne", shift(amount, exactly(stages), False), exactly(0))
        return select(far, shift(number, exactly(most), is_left, limit), number)
    places = checked(places if most is None else min(places, most))
    if is_left:
        signal = join([Signal(0, places), number.signal])
        moved = within(signal, number.low << places, number.high << places)
        return moved if limit is None else wrapped(moved, limit)
    places = min(places, size - (number.low < 0))
    signal = part(number.signal, places, size - places)
    return within(signal, number.low >> places, number.high >> places)


def divide(a: Integer, b: Integer, limit: int | None = None) -> tuple[Integer, Integer]:
    """Rounds down. Over zero, the remainder is `a`, and the quotient -1, wrapped at `limit`."""
    if b.low < 0 or b.known == 0:
        raise refusal("this divisor is zero or may be negative", "divide by a positive number")
    if b.known is not None and b.known.bit_count() == 1:
        places = b.known.bit_length() - 1
        return shift(a, exactly(places), False), wrapped(a, places)
    ones = exactly(-1 if limit is None else (1 << limit) - 1)
    if a.low < 0:
        sign = shift(a, exactly(a.signal.width), False)
        natural = within(arithmetic("xor", a, sign).signal, 0, max(~a.low, a.high))
        quotient, rest = divide(natural, b)
        mirrored = arithmetic("sub", arithmetic("sub", b, exactly(1)), rest)
        rest = select(compare("lt", a, exactly(0)), mirrored, rest)
        if b.low > 0:
            rest = within(rest.signal, 0, b.high - 1)
        return select(compare("eq", b, exactly(0)), ones, arithmetic("xor", quotient, sign)), rest
    width = _shared_width(a, b) if limit is None else max(limit, _shared_width(a, b))
    whole, left = apply_all(ccirc.Divide, [a.at(width), b.at(width)], [width, width])
    if b.low > 0:
        return within(whole, 0, a.high // b.low), within(left, 0, min(a.high, b.high - 1))
    if limit is None:
        return select(compare("eq", b, exactly(0)), ones, unsigned(whole)), within(left, 0, a.high)
    return unsigned(whole), within(left, 0, a.high)


def modular_product(number: Integer, factor: int, modulus: int) -> Integer:
    if number.low < 0:
        number = arithmetic("add", number, exactly(-(number.low // modulus) * modulus))
    if factor >= 0 and number.high * factor < modulus:
        return number if factor == 1 else arithmetic("mul", number, exactly(factor))
    if factor == 1 and number.high < 4 * modulus:
        return divide(number, exactly(modulus))[1]
    fields = {"factor": factor % modulus, "modulus": modulus}
    product = apply(ccirc.ModularMultiply, [number.signal], (modulus - 1).bit_length(), **fields)
    return within(product, 0, modulus - 1)


def lookup(table: list[int], index: Integer) -> Integer:
    """An index past the end, which must not be negative, gives 0."""
    table = table[: index.high + 1]
    bits = (len(table) - 1).bit_length()
    if index.high >= len(table):
        table += [0] * ((1 << bits) - len(table))
    low, high = min(table), max(table)
    width = width_of(low, high)
    entries = tuple([entry & (1 << width) - 1 for entry in table])
    found = within(apply(ccirc.Lookup, [index.at(bits)], width, table=entries), low, high)
    return select(compare("eq", shift(index, exactly(bits), False), exactly(0)), found, exactly(0))


def count_ones(signal: Signal) -> Integer:
    """Each adder takes a further bit as its carry, so that n bits cost fewer than n ANDs."""
    size = signal.width
    if isinstance(signal.value, int):
        return exactly(signal.value.bit_count())
    if size < 2:
        return unsigned(signal)
    first, carry = (1 << size.bit_length() - 1) - 1, part(signal, size - 1, 1)
    halves = part(signal, 0, first), part(signal, first, size - 1 - first)
    width = size.bit_length()
    # A bit below both operands carries itself in, at no cost.
    given = [join([carry, count_ones(half).at(width)]) for half in halves]
    return within(part(apply(ccirc.Add, given, width + 1), 1, width), 0, size)
