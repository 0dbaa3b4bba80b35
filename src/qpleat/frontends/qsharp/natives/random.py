"""Std.Random. A draw tosses coins at run time, unless a seed fixes it while compiling."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import Any

from qpleat.circuit import Circuit
from qpleat.circuit.recipes import recipe
from qpleat.dialects import flow
from qpleat.frontends.qsharp.draws import DRAWS
from qpleat.frontends.qsharp.evaluation import dynamic
from qpleat.frontends.qsharp.evaluation.declared import call_library
from qpleat.frontends.qsharp.evaluation.machine import Machine
from qpleat.frontends.qsharp.natives.intrinsic import on_each
from qpleat.frontends.qsharp.natives.registry import native
from qpleat.frontends.qsharp.values import Dynamic, Qubit
from qpleat.ir import I1, I64

_SPARE_COINS = 53
"""With these, each number's chance is right to a double's precision, and no draw is rejected."""
_WIDEST = 62
"""2^62 is the largest power of two that is an `Int`."""
_TOSS = "h 0; measure 0; reset 0"


def _generator(m: Machine) -> Random:
    """Each draw has its own, so that an evaluation which is undone uses up none."""
    m.impurity += 1
    m.draws += 1
    return Random(f"{m.options.random_seed} {m.draws}")


@native("Uniform", machine=True)
def _uniform(m: Machine, adjoint: bool, low: Any, high: Any) -> Any:
    bits = 64
    if isinstance(low, int) and isinstance(high, int):
        if m.options.random_seed is not None:
            return _generator(m).randint(low, high)
        size, bits = high - low + 1, (high - low).bit_length()
        is_exact = size == 1 << bits
        if is_exact and bits <= _WIDEST:
            return dynamic.binary(m, "+", low, _word(m, False, bits)) if bits else low
        if bits < _WIDEST:
            parts = size, bits + _SPARE_COINS, _WIDEST - bits
            return dynamic.binary(m, "+", low, call_library(m, "Std.Random.Remainder", parts))
        if is_exact:
            return call_library(m, "Std.Random.FromCoins", (low, high, bits))
    return call_library(m, "Std.Random.FromCoins", (low, high, bits + _SPARE_COINS))


@contextmanager
def _coin(m: Machine) -> Iterator[Qubit]:
    """A spare qubit, which `StopCountingQubits` does not see."""
    frame, m.program.attributes[DRAWS] = m.frame, True
    before, coin = (frame.top, frame.counted), frame.allocate(1)
    yield coin[coin.wires.start]
    frame.top, frame.counted = before


@native("Toss", machine=True)
def _toss(m: Machine, adjoint: bool) -> Any:
    if m.options.random_seed is not None:
        return _generator(m).random() < 0.5
    with _coin(m) as coin:
        return Dynamic(bool, on_each(m, _TOSS, [coin])[0].source)


@native("Word", machine=True)
def _word(m: Machine, adjoint: bool, coins: int) -> Dynamic:
    """One leaf, since an analysis has to follow a loop that builds a number trip by trip."""
    frame, tosses = m.frame, Circuit(1, coins)
    for bit in range(coins):
        tosses.append(recipe(_TOSS, 1), [0], [bit])
    sides = frame.variable("coins", flow.ARRAY(I1, coins), is_bit=True)
    with _coin(m) as coin:
        frame.add_leaf(tosses, [coin], bits=range(coins), into=sides)
    return Dynamic(int, frame.insert(flow.Pack(m.where, [sides], [I64])).results[0])


@native("Denominator")
def _denominator(probability: Any) -> int:
    finest = 1 << _WIDEST
    is_known = isinstance(probability, float)
    return min(probability.as_integer_ratio()[1], finest) if is_known else finest
