"""Std.ResourceEstimation. A block runs once in place, and each further use calls a sealed copy."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from qpleat.frontends.qsharp.evaluation import sealing
from qpleat.frontends.qsharp.evaluation.hints import FirstUse, OpenBlock
from qpleat.frontends.qsharp.evaluation.machine import Machine
from qpleat.frontends.qsharp.natives.registry import native
from qpleat.frontends.qsharp.values import Fault, not_known

_AUXILIARY, _KINDS = 0, range(6)
# One of each kind of cost.
_GATES = {1: ("t 0", 1), 2: ("rz(a) 0", 1), 4: ("ccx 0 1 2", 3), 5: ("measure 0", 1)}


@native("IsResourceEstimating", machine=True)
def _is_estimating(m: Machine) -> bool:
    m.hints.were_met = True
    return m.hints.apply


@native("BeginEstimateCaching", machine=True)
def _begin_caching(m: Machine, name: Any, variant: Any) -> bool:
    if not _is_estimating(m):
        return True
    if not (isinstance(name, str) and isinstance(variant, int)):
        raise not_known("the name and variant of a cached block")
    key, cached = (name, variant), m.hints.cached
    if function := cached.get(key):
        sealing.call(m, function)
        return False
    if m.hints.attempts and key not in cached:
        raise FirstUse("FirstUse", "the block is not cached yet")
    _begin(m, "cached", key)
    return True


@native("EndEstimateCaching", machine=True)
def _end_caching(m: Machine) -> tuple[()]:
    if _is_estimating(m):
        begun = _end(m, "cached")
        if begun.detail not in m.hints.cached:
            function, given = sealing.copy_of(m, begun)
            m.hints.cached[begun.detail] = None if given else function
        sealing.fence(m)
    return ()


@native("BeginRepeatEstimates", "RepeatEstimates", machine=True)
def _begin_repeat(m: Machine, adjoint: bool, count: Any) -> tuple[()]:
    if _is_estimating(m):
        if adjoint:
            _repeat(m, _end(m, "repeated"), _amount(count))
        else:
            _begin(m, "repeated", _amount(count))
    return ()


@native("EndRepeatEstimates", machine=True)
def _end_repeat(m: Machine, adjoint: bool) -> tuple[()]:
    if _is_estimating(m):
        if adjoint:
            # An inverted block begins at its end, and learns its count last.
            _begin(m, "repeated", 1)
        else:
            begun = _end(m, "repeated")
            _repeat(m, begun, _amount(begun.detail))
    return ()


@native("AccountForEstimates", machine=True)
def _account(m: Machine, adjoint: bool, estimates: Any, layout: Any, qubits: Any) -> tuple[()]:
    if not _is_estimating(m):
        return ()
    if _amount(layout) != 1:
        raise Fault("InvalidHint", f"there is no layout {layout}", "use PSSPCLayout()")
    totals = dict.fromkeys(_KINDS, 0)
    for kind, amount in estimates:
        if _amount(kind) not in totals:
            help = "make each estimate with a function such as TCount"
            raise Fault("InvalidHint", f"there is no kind of cost {kind}", help)
        totals[kind] = _amount(totals[kind] + _amount(amount))
    m.frame.spare(totals[_AUXILIARY])
    sealing.fence(m)
    for kind, gate in _GATES.items():
        if totals[kind]:
            sealing.call(m, sealing.of_gates(m, *gate), totals[kind])
    return ()


def _amount(value: Any) -> int:
    if not isinstance(value, int):
        raise not_known("each number in a hint")
    if not 0 <= value < 2**63:
        message = f"a hint takes numbers from 0 to 2^63 - 1, not {value}"
        raise Fault("InvalidHint", message, "check its arithmetic")
    return value


def _begin(m: Machine, kind: str, detail: Hashable) -> None:
    frame = m.frame
    sealing.fence(m)
    frame.emitter.forget()
    block = frame.emitter.block
    assert block.last is not None
    frame.begun += (
        OpenBlock(kind, detail, m.where, block, block.last, frame.bits, m.frame.stage.exits),
    )


def _end(m: Machine, kind: str) -> OpenBlock:
    frame = m.frame
    if not frame.begun or frame.begun[-1].kind != kind:
        message = f"this ends a {kind} block, but the innermost open block is not one"
        raise Fault("UnbalancedHint", message, "begin one first, and end blocks innermost first")
    begun, frame.begun = frame.begun[-1], frame.begun[:-1]
    is_in_block = begun.last.parent is begun.block is frame.emitter.block
    if not is_in_block or begun.exits != frame.stage.exits:
        message = f"whether this {kind} block both begins and ends depends on the run"
        help = "begin and end it in the same branch, with no jump out between"
        raise Fault("UnbalancedHint", message, help)
    frame.flush()
    return begun


def _repeat(m: Machine, begun: OpenBlock, count: int) -> None:
    if count > 1:
        function, given = sealing.copy_of(m, begun)
        sealing.call(m, function, count - 1, given)
    else:
        sealing.fence(m)
