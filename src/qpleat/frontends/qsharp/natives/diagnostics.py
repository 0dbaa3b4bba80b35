"""Std.Diagnostics. Nothing is simulated at compile time, so what shows a state does nothing."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from qpleat.frontends.qsharp.evaluation import assertions, dynamic
from qpleat.frontends.qsharp.evaluation.declared import call_library
from qpleat.frontends.qsharp.evaluation.machine import Machine
from qpleat.frontends.qsharp.natives.registry import native
from qpleat.frontends.qsharp.values import Closure, Fault, Qubit, ZeroCheck


@native("DumpMachine", "DumpRegister", "DumpOperation", "ApplyIdleNoise")
def _nothing(*arguments: Any) -> tuple[()]:
    return ()


@native("ConfigurePauliNoise", "ConfigureQubitLoss", machine=True)
def _configure_noise(m: Machine, *chances: Any) -> tuple[()]:
    """Noise is a setting of a simulator, and no part of what is compiled."""
    if not all(isinstance(chance, float) and chance == 0 for chance in chances):
        m.program.attributes["asks_for_noise"] = True
    return ()


@native("CheckZero", machine=True)
def _check_zero(m: Machine, adjoint: bool, qubit: Qubit) -> ZeroCheck:
    return ZeroCheck(assertions.probe(m, qubit) if m.options.checks else None)


@native("CheckAllZero", machine=True)
def _check_all(m: Machine, adjoint: bool, qubits: Any) -> Any:
    return _claim(m, "AreAllZero", qubits)


@native("CheckOperationsAreEqual", machine=True)
def _check_equal(m: Machine, adjoint: bool, *arguments: Any) -> Any:
    return _claim(m, "AreEqual", arguments)


def _claim(m: Machine, name: str, argument: Any) -> Any:
    if not m.options.checks:
        return ZeroCheck()
    # The rest of the program must be as it is without the check.
    before = m.draws, m.frame.counted, m.watched
    m.watched = {}
    try:
        return call_library(m, f"Std.Diagnostics.{name}", argument)
    finally:
        m.draws, m.frame.counted, m.watched = before


@native("PostSelectZ")
def _post_select(*arguments: Any) -> tuple[()]:
    help = "measure the qubit, and repeat until it gives that result"
    raise Fault("Unsupported", "only a simulator can choose the outcome of a measurement", help)


@native("Fact", machine=True)
def _fact(m: Machine, holds: Any, message: str) -> tuple[()]:
    if isinstance(holds, ZeroCheck):
        assertions.require(m, holds, f"program failed: {message}")
    elif holds is not True:
        dynamic.require(m, holds, Fault("ProgramFailed", f"program failed: {message}"))
    return ()


def _start(m: Machine, key: Hashable, count: int) -> tuple[()]:
    m.impurity += 1
    m.watched.setdefault(key, []).append(count)
    return ()


def _stop(m: Machine, key: Hashable) -> int:
    if key not in m.watched:
        raise Fault("NotCounted", "this was not being counted", "start counting it first")
    m.impurity += 1
    count = m.watched[key].pop()
    if not m.watched[key]:
        del m.watched[key]
    return count


@native("StartCountingOperation", "StartCountingFunction", machine=True)
def _start_calls(m: Machine, adjoint: bool, callee: Closure) -> tuple[()]:
    return _start(m, (callee.routine, callee.adjoint, callee.layers), 0)


@native("StopCountingOperation", "StopCountingFunction", machine=True)
def _stop_calls(m: Machine, adjoint: bool, callee: Closure) -> int:
    return _stop(m, (callee.routine, callee.adjoint, callee.layers))


@native("StartCountingQubits", machine=True)
def _start_qubits(m: Machine, adjoint: bool) -> tuple[()]:
    _start(m, "qubits", m.frame.counted)
    m.frame.counted = m.frame.top
    return _start(m, "qubits before", m.frame.top)


@native("StopCountingQubits", machine=True)
def _stop_qubits(m: Machine, adjoint: bool) -> int:
    frame = m.frame
    count = frame.counted - _stop(m, "qubits before")
    frame.counted = max(frame.counted, _stop(m, "qubits"))
    return count
