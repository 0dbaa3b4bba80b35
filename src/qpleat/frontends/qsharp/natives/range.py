"""Std.Range."""

from __future__ import annotations

from typing import Any

from qpleat.dialects.arith import signed
from qpleat.frontends.qsharp.evaluation.operators import quotient
from qpleat.frontends.qsharp.natives.registry import native
from qpleat.frontends.qsharp.values import Range


@native("RangeStart")
def _start(r: Range) -> Any:
    return r.start


@native("RangeEnd")
def _end(r: Range) -> Any:
    return r.stop


@native("RangeStep")
def _step(r: Range) -> Any:
    return r.step


@native("RangeReverse")
def _reverse(r: Range) -> Range:
    count = quotient(r.stop - r.start + r.step, r.step)
    last = signed(r.start + (count - 1) * r.step)
    return Range(last, signed(-r.step), r.start)
