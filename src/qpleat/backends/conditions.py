"""Classical values as formulas of measurements and inputs, worded for the static circuit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from typing import Any, NamedTuple, TypeAlias

from qpleat.dialects.arith import Number
from qpleat.ir.dominance import post_order

KET = "\u3009"
"""The closing bracket that the QDK uses."""

_MAX_TABULATED = 8
_MAX_LISTED = 16
_serials = count()


class Outcome(NamedTuple):
    qubit: int
    result: int
    """How many measurements of that qubit come before it."""
    number: int
    """How many of any qubit."""


@dataclass(eq=False, slots=True)
class Formula:
    rule: Callable[..., Number]
    operands: Sequence[Known]
    pattern: int | None = None
    """Set if it says whether the operands are the bits of this number."""
    serial: int = field(default_factory=_serials.__next__)


Known: TypeAlias = Number | Outcome | Formula | str
"""A string is the name of an input."""


def apply(rule: Callable[..., Number], *operands: Known) -> Known:
    if all(isinstance(operand, (int, float)) for operand in operands):
        return rule(*operands)
    return Formula(rule, operands)


def matches(bits: Sequence[Known], pattern: int) -> Known:
    wanted = [(bit, bool(pattern >> at & 1)) for at, bit in enumerate(bits)]
    if any(isinstance(bit, int) and bit != value for bit, value in wanted):
        return False
    wanted = [(bit, value) for bit, value in wanted if not isinstance(bit, int)]
    if not wanted:
        return True
    unknown, values = zip(*wanted, strict=True)
    return Formula(
        lambda *given: given == values, unknown, sum(v << at for at, v in enumerate(values))
    )


def sources(*values: Known) -> tuple[list[Outcome], list[str], list[Formula]]:
    """The outcomes and the inputs that the values depend on, and the steps from those, in order."""
    seen = post_order(values, lambda value: value.operands if isinstance(value, Formula) else ())
    return (
        sorted((v for v in seen if isinstance(v, Outcome)), key=lambda v: v.number),
        sorted(v for v in seen if isinstance(v, str)),
        sorted((v for v in seen if isinstance(v, Formula)), key=lambda v: v.serial),
    )


def names(value: Known) -> str:
    """An input's name, or else an unnamed function of what the value depends on."""
    if isinstance(value, (str, int, float)):
        return str(value)
    outcomes, inputs, _ = sources(value)
    return f"f({', '.join([*(f'c_{outcome.number}' for outcome in outcomes), *inputs])})"


def describe(condition: Known, wanted: bool) -> tuple[str, list[Outcome]] | bool:
    """Words for the condition being `wanted`, and the outcomes in them; or whether it always is."""
    if isinstance(condition, (int, float)):
        return condition == wanted
    outcomes, inputs, steps = sources(condition)
    if isinstance(condition, Formula) and condition.pattern is not None:
        bits = [bit for bit in condition.operands if isinstance(bit, Outcome)]
        if len(steps) == 1 and len(bits) == len(condition.operands) == len(outcomes) > 1:
            row = [bool(condition.pattern >> at & 1) for at in range(len(bits))]
            return _equation(bits, row, wanted), outcomes
    if not inputs and len(outcomes) <= _MAX_TABULATED:
        table = list(product((False, True), repeat=len(outcomes)))
        rows = {row for row in table if _value(condition, steps, outcomes, row) == wanted}
        if len(rows) in (0, len(table)):
            return bool(rows)
        used = [
            at
            for at in range(len(outcomes))
            if any((*row[:at], not row[at], *row[at + 1 :]) not in rows for row in rows)
        ]
        outcomes, rows = [outcomes[at] for at in used], {tuple(r[at] for at in used) for r in rows}
        others = set(product((False, True), repeat=len(used))) - rows
        if len(others) == 1 < len(rows):
            return _equation(outcomes, others.pop(), False), outcomes
        if len(rows) <= _MAX_LISTED:
            return " or ".join(_equation(outcomes, row, True) for row in sorted(rows)), outcomes
    return "not " * (not wanted) + names(condition), sources(condition)[0]


def _equation(outcomes: Sequence[Outcome], row: Sequence[bool], is_equal: bool) -> str:
    left = "".join(f"c_{outcome.number}" for outcome in outcomes)
    return f"{left} {'=' if is_equal else '≠'} |{''.join('01'[bit] for bit in row)}{KET}"


def _value(
    value: Known, steps: list[Formula], outcomes: list[Outcome], row: Sequence[bool]
) -> object:
    found: dict[Known, Any] = dict(zip(outcomes, row, strict=True))
    for step in steps:
        try:
            found[step] = step.rule(*(found.get(operand, operand) for operand in step.operands))
        except (ArithmeticError, ValueError):
            # Every step is taken, even one that a branch keeps from these outcomes.
            found[step] = 0
    return found[value]
