"""The values of a classical function, and the rules for their widths."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from qpleat.dialects import ccirc
from qpleat.frontends.python import integers
from qpleat.frontends.python.integers import Integer, exactly
from qpleat.frontends.python.signals import Signal, apply, checked, join, part, refusal

Kind: TypeAlias = int | Literal["int", "bool"]
"""The width at which a value wraps, or the Python type that it behaves as."""


@dataclass(frozen=True, slots=True)
class BitsType:
    """`Bits[width]`. Calling it cuts or extends a value to that width."""

    width: int

    def __call__(self, value: object = 0) -> Bits:
        return Bits(integers.wrapped(lifted(value).number, self.width), self.width)

    def __repr__(self) -> str:
        return f"Bits[{self.width}]"


def _operators(name: str) -> tuple[Callable[[Bits, Any], Bits], Callable[[Bits, Any], Bits]]:
    def method(self: Bits, other: Any, is_reflected: bool = False) -> Any:
        if not hasattr(other, "__index__"):
            return NotImplemented
        left, right = (other, self) if is_reflected else (self, other)
        if name == "mod" and isinstance(left, Bits) and left.may_have_wrapped:
            message = "without the function's source, `%` cannot tell whether its operand wraps"
            raise refusal(message, "define the function in a file or a notebook", "NoSource")
        return binary(name, left, right)

    return method, lambda self, other: method(self, other, True)


def _comparison(predicate: str) -> Any:
    def method(self: Bits, other: Any) -> Bits:
        return Bits(integers.compare(predicate, self.number, lifted(other).number), "bool")

    return method


class Bits:
    """`Bits[n]` is an unsigned integer of n bits, whose arithmetic wraps. Bit 0 is the lowest.

    An `int` or a `bool` that depends on the inputs is an instance too, and never wraps.
    """

    __slots__ = ("kind", "may_have_wrapped", "number", "product")
    __array_ufunc__ = None  # NumPy leaves its comparisons with Bits to Bits.

    def __init__(self, number: Integer, kind: Kind) -> None:
        self.number = number
        self.kind = kind
        self.product: tuple[Integer, int] | None = None
        """A value and a constant whose exact product this is."""
        self.may_have_wrapped = False

    def __class_getitem__(cls, width: int) -> BitsType:
        if not hasattr(width, "__index__") or operator.index(width) < 1:
            message = f"the width of Bits must be a positive integer, not {width!r}"
            raise refusal(message, "write, for example, Bits[8]", "BadType")
        return BitsType(checked(operator.index(width)))

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("sub")
    __mul__, __rmul__ = _operators("mul")
    __floordiv__, __rfloordiv__ = _operators("floordiv")
    __mod__, __rmod__ = _operators("mod")
    __pow__, __rpow__ = _operators("pow")
    __and__, __rand__ = _operators("and")
    __or__, __ror__ = _operators("or")
    __xor__, __rxor__ = _operators("xor")
    __lshift__, __rlshift__ = _operators("lshift")
    __rshift__, __rrshift__ = _operators("rshift")
    __eq__, __ne__ = _comparison("eq"), _comparison("ne")
    __lt__, __le__ = _comparison("lt"), _comparison("le")
    __gt__, __ge__ = _comparison("gt"), _comparison("ge")

    def __neg__(self) -> Bits:
        return binary("sub", 0, self)

    def __pos__(self) -> Bits:
        return self

    def __invert__(self) -> Bits:
        if self.kind == "int":
            return binary("sub", -1, self)
        return binary("xor", self, (1 << len(self)) - 1)

    def __len__(self) -> int:
        if self.kind == "int":
            raise refusal("an int has no width", "give it one with Bits[n](value)", "BadType")
        return 1 if self.kind == "bool" else self.kind

    def __iter__(self) -> Iterator[Bits]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Bits:
        signal = self.signal
        if isinstance(index, Bits) and index.number.known is None:
            place = index if index.number.low >= 0 else binary("mod", index, len(self))
            return Bits(integers.wrapped((self >> place).number, 1), "bool")
        if isinstance(index, slice):
            places = range(len(self))[index]
            if places.step == 1:
                return word(part(signal, places.start, len(places)))
            return word(join([part(signal, place, 1) for place in places]))
        if not -len(self) <= (index := operator.index(index)) < len(self):
            help = f"its bits are 0 to {len(self) - 1}"
            raise refusal(f"Bits[{len(self)}] has no bit {index}", help, "OutOfRange")
        return Bits(integers.unsigned(part(signal, index % len(self), 1)), "bool")

    def __index__(self) -> int:
        if self.number.known is None:
            help = "loop bounds, slices and widths must be constants; loop to a bound and `break`"
            raise refusal(
                "a constant is needed here, but this depends on the inputs", help, "NotConstant"
            )
        return self.number.known

    def __bool__(self) -> bool:
        if self.number.low <= 0 <= self.number.high and self.number.known is None:
            message = "code whose source is not available branches on the inputs"
            help = "write the branch in a function that is in a file or a notebook"
            raise refusal(message, help, "NoSource")
        return self.number.known != 0

    def __str__(self) -> str:
        return str(self.__index__())

    def __repr__(self) -> str:
        name = self.kind if isinstance(self.kind, str) else f"Bits[{self.kind}]"
        return f"{name}({'...' if self.number.known is None else hex(self.number.known)})"

    @property
    def width(self) -> int:
        """The number of bits."""
        return len(self)

    @property
    def signal(self) -> Signal:
        """The wires that hold it, in the circuit being built."""
        return self.number.at(len(self))

    def concat(*parts: Bits | bool) -> Bits:
        """The values end to end, the first lowest: `a.concat(b)` or `Bits.concat(a, b)`."""
        return word(join([lifted(each).signal for each in parts]))

    def rotl(self, amount: Bits | int) -> Bits:
        """Rotated towards the high bits."""
        return self._rotated(ccirc.RotateLeft, lifted(amount).number)

    def rotr(self, amount: Bits | int) -> Bits:
        """Rotates towards the low bit."""
        return self._rotated(ccirc.RotateRight, lifted(amount).number)

    def bit_count(self) -> Bits:
        """The number of ones, as an int."""
        size = integers.select((self < 0).number, binary("sub", 0, exact(self)).number, self.number)
        return Bits(integers.count_ones(size.signal), "int")

    def _rotated(self, kind: type[ccirc.Rotate], amount: Integer) -> Bits:
        if amount.low < 0:
            amount = integers.modular_product(amount, 1, len(self))
        return word(apply(kind, [self.signal, amount.signal], len(self)))


def word(signal: Signal) -> Bits:
    return Bits(integers.unsigned(signal), signal.width)


def lifted(value: object) -> Bits:
    if isinstance(value, Bits):
        return value
    if not hasattr(value, "__index__"):
        help = "a classical function computes on Bits, ints and bools"
        raise refusal(f"expected an integer, found {type(value).__name__}", help, "BadType")
    return Bits(exactly(int(value.__index__())), "bool" if isinstance(value, bool) else "int")


def exact(value: Bits) -> Bits:
    """The same number as an int."""
    return value if value.kind == "int" else Bits(value.number, "int")


def truth(value: object) -> Bits:
    if not isinstance(value, Bits):
        return lifted(bool(value))
    return Bits(integers.compare("ne", value.number, exactly(0)), "bool")


def fitted(value: Bits, width: int) -> Integer:
    """An int as it meets Bits of this width. A negative one takes its two's complement."""
    if value.number.high >> width > 0 or value.number.low < -(1 << width):
        what = "value may" if value.number.known is None else "constant does"
        help = "cut it with Bits[n](value), or widen what it meets"
        raise refusal(f"this {what} not fit in the Bits[{width}] that it meets", help, "TooWide")
    return integers.wrapped(value.number, width)


def _shared_kind(a: Bits, b: Bits) -> Kind:
    if widths := [each.kind for each in (a, b) if isinstance(each.kind, int)]:
        return max(widths)
    are_bits = all(each.number.low >= 0 and each.number.high <= 1 for each in (a, b))
    return "bool" if are_bits and "bool" in (a.kind, b.kind) else "int"


def select(condition: Bits, a: Bits, b: Bits) -> Bits:
    kind = _shared_kind(a, b)
    x, y = (fitted(each, kind) if isinstance(kind, int) else each.number for each in (a, b))
    return Bits(integers.select(condition.number, x, y), kind)


def binary(name: str, left: object, right: object) -> Bits:
    """An operator, by its name in `operator` less any underscore."""
    a, b = lifted(left), lifted(right)
    kind = a.kind if name in ("lshift", "rshift", "pow") else _shared_kind(a, b)
    if kind == "bool" and name not in ("and", "or", "xor"):
        kind = "int"
    limit = kind if isinstance(kind, int) else None
    x, y = a.number, b.number
    if name == "pow":
        return power(a, b)
    if name in ("lshift", "rshift"):
        made = Bits(integers.shift(x, y, name == "lshift", limit), kind)
    elif name == "mod" and y.known is not None and y.known > 0:
        return Bits(integers.modular_product(*(a.product or (x, 1)), y.known), "int")
    elif name == "mod":
        return Bits(integers.divide(x, y)[1], "int")
    elif name == "floordiv":
        found = integers.divide(x, y, limit)[0]
        return Bits(found if limit is None else fitted(Bits(found, "int"), limit), kind)
    else:
        for each in (a, b) if limit is not None and name != "and" else ():
            if each.number.known is None or name in ("or", "xor"):
                fitted(each, limit or 0)
        made = Bits(integers.arithmetic(name, x, y, limit), kind)
    if limit is None and name == "mul" and (x.known, y.known) != (None, None):
        made.product = (x, y.low) if x.known is None else (y, x.low)
    if limit is not None and name in ("add", "sub", "mul", "lshift"):
        made.may_have_wrapped = made.number.known is not None or made.number.high + 1 == 1 << limit
    return made


def power(base: Bits, exponent: Bits, modulus: object = None) -> Bits:
    """By repeated squaring."""
    if exponent.number.low < 0:
        raise refusal("this exponent may be negative", "convert it with Bits[n](exponent)")
    is_word = modulus is None and isinstance(base.kind, int)
    if not is_word:
        base = exact(base)
    if not is_word and modulus is None:
        checked(exponent.number.high * (max(-base.number.low, base.number.high).bit_length() - 1))

    def reduced(value: Bits) -> Bits:
        return value if modulus is None else binary("mod", value, modulus)

    total = reduced(Bits(exactly(1), base.kind))
    for place, bit in enumerate(word(exponent.number.signal)):
        base = reduced(base * base if place else base)
        if bit.number.known != 0:
            total = select(bit, reduced(total * base), total)
    total.may_have_wrapped = is_word
    return total
