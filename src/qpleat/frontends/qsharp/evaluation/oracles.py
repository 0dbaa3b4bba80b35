"""An oracle as a Q# operation."""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate
from typing import Any

from qpleat.dialects import func, quantum
from qpleat.frontends.qsharp.evaluation import dynamic
from qpleat.frontends.qsharp.evaluation.machine import Machine
from qpleat.frontends.qsharp.evaluation.routines import BOTH, Routine
from qpleat.frontends.qsharp.values import Closure, Fault, Qubit, Span, not_known
from qpleat.ir import Value
from qpleat.oracles.values import Oracle


def closure_of(oracle: Oracle) -> Closure:
    plain = replace(oracle, is_adjoint=False, layers=0)
    return Closure(_Call(plain), (), oracle.is_adjoint, oracle.layers)


class _Call(Routine):
    """It takes the oracle's qubits in order. An argument may hold several of its registers."""

    is_operation, functors = True, BOTH

    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.name, self.location = oracle.circuit.sym_name, oracle.circuit.location

    def invoke(self, m: Machine, captured: tuple[Any, ...], argument: Any, adjoint: bool) -> Any:
        frame, widths, controls = m.frame, self.oracle.widths, m.controls or ()
        runs = [run for run in _runs(argument) if run]
        sizes = [len(run) for run in _runs(argument)]
        ends, own = {0, *accumulate(sizes)}, {0, *accumulate(widths)}
        if sum(sizes) != sum(widths) or not (ends <= own or own <= ends):
            message = f"the oracle `{self.name}` takes registers of sizes {widths}, not {sizes}"
            raise Fault("SizeMismatch", message, "give it one qubit for each bit")
        dynamic.require_distinct(m, [*controls, *(qubit for run in runs for qubit in run)])
        type = quantum.QREG(sum(widths))
        if self not in m.memory:
            m.memory[self] = self.oracle.function(m.program, f"{self.name}_oracle", [type])
        parts: list[Value] = []
        for run in runs:
            parts += [frame.register(run.wires)] if isinstance(run, Span) else map(frame.qubit, run)
        whole = frame.insert(quantum.Concatenate(m.where, parts, [type])).out
        call = func.Call.create(
            m.here,
            callee=m.memory[self].sym_name,
            adjoint=adjoint,
            controls=len(controls),
            arguments=[*map(frame.qubit, controls), whole],
            outs=[],
        )
        frame.insert(call)
        m.wrote(1)
        return ()


def _runs(value: Any) -> list[Any]:
    """The arrays of qubits in a value. A lone qubit counts as one."""
    if isinstance(value, Qubit):
        return [[value]]
    if not isinstance(value, (Span, list, tuple)):
        raise not_known("an oracle's qubits")
    is_array = isinstance(value, list) and value and isinstance(value[0], Qubit)
    if is_array or isinstance(value, Span):
        return [value]
    return [run for part in value for run in _runs(part)]
