"""How much of a run `epsilon` has to cover."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qpleat import limits
from qpleat.analysis.tally import tally_by_trips
from qpleat.ir import Program

SPENT = "error spent"
"""The key, in a pipeline's context, of the part of `epsilon` that has gone before synthesis."""


def budgeted(program: Program, weights: Mapping[Any, int], max_trips: int, affordable: int) -> int:
    """The leaves' weights over a run in which each loop with no bound makes `max_trips` trips.

    In a nest those multiply, past what angles resolve and what any machine can run. So the total
    is cut to what is `affordable`, but still covers `limits.MAX_TRIPS` such trips in the whole run.
    """
    tally = tally_by_trips(program, lambda leaf: (weights.get(leaf, 0),))
    once = tally(1)
    if not once.unbounded[0]:
        return once.totals[0]
    # A `while` begins one trip more than it makes, to find that its test fails.
    promised = tally(max_trips + 1).totals[0]
    possible = once.totals[0] + limits.MAX_TRIPS * once.unbounded[0]
    return min(promised, max(possible, affordable))
