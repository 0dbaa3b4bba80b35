"""Expressions as text, with the brackets that the precedence of C's operators calls for."""

from __future__ import annotations

from typing import NamedTuple

_LOOSEST_FIRST = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / % div mod")
LEVELS = {op: level for level, ops in enumerate(_LOOSEST_FIRST, 1) for op in ops.split()}
LOOSEST, PREFIX, ATOM = 0, len(_LOOSEST_FIRST) + 1, len(_LOOSEST_FIRST) + 2

_ORDERS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
REAL_OPERATORS = {"addf": "+", "subf": "-", "mulf": "*", "divf": "/"}
OPERATORS = {
    **REAL_OPERATORS,
    "addi": "+",
    "subi": "-",
    "muli": "*",
    "divsi": "/",
    "remsi": "%",
    "andi": "&",
    "ori": "|",
    "xori": "^",
    "shli": "<<",
    "shrsi": ">>",
    "eq": "==",
    "ne": "!=",
    "oeq": "==",
    "une": "!=",
    **{kind + name: symbol for kind in "so" for name, symbol in _ORDERS.items()},
}
"""By mnemonic, for operands that are signed or real."""
UNSIGNED_OPERATORS = {"divui": "/", "remui": "%", "shrui": ">>"}
UNSIGNED_OPERATORS |= {f"u{name}": symbol for name, symbol in _ORDERS.items()}


class Expression(NamedTuple):
    text: str
    level: int = ATOM
    """How tightly its outermost operator binds."""
    is_bit: bool = False
    """Whether its type is `bit`, which is not always taken where a `bool` is."""
    is_angle: bool = False
    """Whether its type is `angle`, whose sums wrap and round."""

    def __str__(self) -> str:
        return self.text

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def infix(left: Expression, operator: str, right: Expression, is_terse: bool = False) -> Expression:
    """Few remember how bitwise operators rank, so only a terse formula relies on that."""
    level = LEVELS[operator]
    if LEVELS["=="] <= level <= LEVELS["<"]:
        # Comparisons do not chain.
        floors = [LEVELS["<<" if is_terse else "+"]] * 2
    elif LEVELS["&&"] < level < LEVELS["+"] and not is_terse:
        floors = [LEVELS["+"]] * 2
    else:
        floors = [level, level + 1]
    return Expression(f"{left.within(floors[0])} {operator} {right.within(floors[1])}", level)


def prefix(operator: str, operand: Expression) -> Expression:
    return Expression(operator + operand.within(ATOM), PREFIX)


def power(base: Expression, operator: str, exponent: Expression) -> Expression:
    """Ranked as a product, because readers differ on how it binds beside a minus sign."""
    return Expression(f"{base.within(ATOM)} {operator} {exponent.within(ATOM)}", LEVELS["*"])


def call(name: str, *arguments: Expression) -> Expression:
    return Expression(f"{name}({', '.join(argument.text for argument in arguments)})")
