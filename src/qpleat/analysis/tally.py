"""Adds up the cost of a program's leaves over a run, by the rules of docs/reference/counts.md."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from qpleat import limits
from qpleat.analysis.symbolic.figures import Adder, Figure
from qpleat.analysis.symbolic.items import Invoke
from qpleat.analysis.symbolic.outline import outline
from qpleat.analysis.symbolic.polynomials import poly
from qpleat.analysis.symbolic.sums import Sums
from qpleat.circuit import Circuit
from qpleat.diagnostics import UNKNOWN
from qpleat.dialects import quantum
from qpleat.ir import Operation, Program


class Tally(NamedTuple):
    """An entry in each field for each figure that a leaf is weighed by."""

    totals: tuple[int, ...]
    """No run has more, unless the figure is `unbounded`."""
    exact: tuple[bool, ...]
    """Whether every run has just that many."""
    unbounded: tuple[int, ...]
    """The most that one trip of a loop with no bound adds to it; 0 if no such loop adds to it."""


def tally(program: Program, weigh: Callable[[quantum.Apply], tuple[int, ...]]) -> Tally:
    """`weigh` gives as many figures for every leaf, an empty one included; none is negative."""
    return tally_by_trips(program, weigh)(1)


def tally_by_trips(
    program: Program, weigh: Callable[[quantum.Apply], tuple[int, ...]]
) -> Callable[[int], Tally]:
    """The same, as a function of how often a loop with no bound counts."""
    width = len(weigh(quantum.Apply(UNKNOWN, attributes={"circuit": Circuit()})))
    weights: dict[Operation, dict[int, Figure]] = {}

    @cache
    def figure(number: int) -> Figure:
        return Figure(poly(number), poly(number))

    def watch(op: Operation) -> tuple[()] | None:
        if isinstance(op, quantum.Apply):
            weights[op] = {i: figure(number) for i, number in enumerate(weigh(op)) if number}
        return () if weights.get(op) else None

    with limits.deep_recursion():
        sums = Sums()
        entry = outline(program, watch, sums)

    def total(trips: int) -> Tally:
        sums.refill()
        return _added(Adder(lambda step: weights[step.op], sums, trips=trips), entry, width)

    return total


def _added(adder: Adder[int], entry: Invoke, width: int) -> Tally:
    with limits.deep_recursion():
        found = adder.body(entry)
    figures, loops = [found.get(i, Figure()) for i in range(width)], adder.unbounded_trips()
    return Tally(
        tuple(math.floor(f.most.high) for f in figures),
        tuple(max(f.least.low, 0) == f.most.high and f.unbounded.high < 1 for f in figures),
        tuple(
            max(math.floor(trip[i].most.high) for trip in loops if i in trip)
            if f.unbounded.high >= 1
            else 0
            for i, f in enumerate(figures)
        ),
    )
