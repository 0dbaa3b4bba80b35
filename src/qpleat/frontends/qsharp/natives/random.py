"""Std.Random. A draw tosses coins at run time, unless a seed fixes it while compiling."""

from __future__ import annotations

from random import Random
from typing import Any

from qpleat.frontends.qsharp.evaluation.declared import call_library
from qpleat.frontends.qsharp.evaluation.machine import Machine
from qpleat.frontends.qsharp.natives.intrinsic import on_each
from qpleat.frontends.qsharp.natives.registry import native
from qpleat.frontends.qsharp.values import Dynamic
from qpleat.semantics.draws import DRAWS

_SPARE_COINS = 53
"""With these, each number's chance is right to a double's precision, and no draw is rejected."""
_FINEST = 1 << 62
"""The largest power of two that is an `Int`."""


def _generator(m: Machine) -> Random:
    """Each draw has its own, so that an evaluation which is undone uses up none."""
    m.impurity += 1
    m.draws += 1
    return Random(f"{m.options.random_seed} {m.draws}")


@native("Uniform", machine=True)
def _uniform(m: Machine, adjoint: bool, low: Any, high: Any) -> Any:
    coins = 64 + _SPARE_COINS
    if isinstance(low, int) and isinstance(high, int):
        if m.options.random_seed is not None:
            return _generator(m).randint(low, high)
        coins = (high - low).bit_length()
        if high - low + 1 != 1 << coins:
            coins += _SPARE_COINS
    return call_library(m, "Std.Random.FromCoins", (low, high, coins))


@native("Toss", machine=True)
def _toss(m: Machine, adjoint: bool) -> Any:
    if m.options.random_seed is not None:
        return _generator(m).random() < 0.5
    m.program.attributes[DRAWS] = True
    frame = m.frame
    before, coin = (frame.top, frame.counted), frame.allocate(1)
    [side] = on_each(m, "h 0; measure 0; reset 0", [coin[coin.wires.start]])
    frame.top, frame.counted = before
    return Dynamic(bool, side.source)


@native("Denominator")
def _denominator(probability: Any) -> int:
    is_known = isinstance(probability, float)
    return min(probability.as_integer_ratio()[1], _FINEST) if is_known else _FINEST
