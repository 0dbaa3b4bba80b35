"""Expressions as text, with the brackets that their operators' precedence calls for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from qpleat.circuit import Angle
from qpleat.diagnostics import CompileError, Location

_LOOSEST_FIRST = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_LEVELS = {op: level for level, ops in enumerate(_LOOSEST_FIRST, 1) for op in ops.split()}
LOOSEST, _PREFIX, _ATOM = 0, len(_LOOSEST_FIRST) + 1, len(_LOOSEST_FIRST) + 2

REAL_OPERATORS = {"addf": "+", "subf": "-", "mulf": "*", "divf": "/"}


class Expression(NamedTuple):
    text: str
    level: int = _ATOM
    """How tightly its outermost operator binds."""
    is_bit: bool = False
    """Whether its type is `bit`, which is not always taken where a `bool` is."""
    is_angle: bool = False
    """Whether its type is `angle`, whose sums wrap and round."""

    def __str__(self) -> str:
        return self.text

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def infix(left: Expression, operator: str, right: Expression) -> Expression:
    level = _LEVELS[operator]
    # Comparisons do not chain, and few readers remember how the bitwise operators rank.
    chains = level >= _LEVELS["+"] or level <= _LEVELS["&&"]
    floor = level if chains else _LEVELS["+"]
    return Expression(f"{left.within(floor)} {operator} {right.within(floor + chains)}", level)


def prefix(operator: str, operand: Expression) -> Expression:
    return Expression(operator + operand.within(_ATOM), _PREFIX)


def power(base: Expression, operator: str, exponent: Expression) -> Expression:
    """Ranked as a product, because readers differ on how it binds beside a minus sign."""
    return Expression(f"{base.within(_ATOM)} {operator} {exponent.within(_ATOM)}", _LEVELS["*"])


def call(name: str, *arguments: Expression) -> Expression:
    return Expression(f"{name}({', '.join(argument.text for argument in arguments)})")


def digits(number: int) -> str:
    """In decimal, at any length: `str` refuses an integer of thousands of digits."""
    if number.bit_length() < 2000:
        return str(number)
    from decimal import Decimal

    return f"{Decimal(number):f}"


def integer(number: int) -> Expression:
    if number == -(1 << 63):
        return infix(integer(number + 1), "-", integer(1))
    return Expression(digits(number), _PREFIX if number < 0 else _ATOM)


def real(number: float, location: Location) -> Expression:
    """A literal that reads back as the same double, and never as an integer."""
    if not math.isfinite(number):
        message = f"OpenQASM has no way to write the number {number}"
        raise CompileError("Unsupported", message, location, "keep the arithmetic finite")
    text = repr(number) if "." in repr(number) else repr(number).replace("e", ".0e")
    below = round(math.pi / abs(number)) if 1e-6 < abs(number) < 4 else 0
    if below and math.pi / below == abs(number):
        text = "pi" if number > 0 else "-pi"
        if below > 1:
            return Expression(f"{text}/{below}", _LEVELS["/"])
    return Expression(text, _PREFIX if text[0] == "-" else _ATOM)


def angle(value: Angle, parameters: Sequence[Expression], location: Location) -> Expression:
    """The sum of the angle's terms and its constant."""
    parts = [(factor, parameters[index]) for index, factor in value.terms]
    total, is_alone = None, len(parts) == 1 and not value.radians
    for factor, term in [*parts, *[(value.radians, None)] * bool(value.radians or not parts)]:
        size = factor if total is None else abs(factor)
        if term is None:
            part = real(size, location)
        elif abs(size) == 1 and (not term.is_angle or (is_alone and size > 0)):
            part = term if size > 0 else prefix("-", term)
        else:
            part = infix(real(size, location), "*", term)
        total = part if total is None else infix(total, "-" if factor < 0 else "+", part)
    assert total is not None
    return total
