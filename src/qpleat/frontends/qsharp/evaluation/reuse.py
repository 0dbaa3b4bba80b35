"""Evaluates an operation once for each kind of argument, and calls the result thereafter.

Two calls are of one kind if their classical parts are identical and their qubits have the same
shape and aliasing, controls and captures included. Run-time scalars become arguments of the result.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from qpleat.circuit import Circuit, functors
from qpleat.dialects import flow, func, quantum
from qpleat.frontends.qsharp.evaluation import dynamic, gates
from qpleat.frontends.qsharp.evaluation.frame import Frame
from qpleat.frontends.qsharp.evaluation.machine import Machine
from qpleat.frontends.qsharp.evaluation.shapes import Shape, Unshareable, renewed
from qpleat.frontends.qsharp.values import Claim, Dynamic, Fault, Owner, Qubit, Span
from qpleat.ir import Value

if TYPE_CHECKING:
    from qpleat.frontends.qsharp.evaluation.statements import Code

_SMALL = 128
"""A straight run of fewer gates is appended to its caller's leaf."""
_CHEAP = 256
_PATIENCE = 32
"""After this many evaluations in a row of fewer than `_CHEAP` steps, none is kept."""
_STARTED = object()


class _Evaluation(NamedTuple):
    body: Circuit | func.Function
    value: Any
    spare: int
    dirty: range
    """Counted from its first spare wire."""


@dataclass(slots=True)
class _History:
    wasted: int = 0
    is_shareable: bool = True


def run(m: Machine, code: Code, argument: Any) -> Any:
    history = m.memory.get(code) or m.memory.setdefault(code, _History())
    steps = m.steps
    if history.wasted >= _PATIENCE or not history.is_shareable or m.watched:
        value = code.run(m, (), argument)
        history.wasted *= m.steps - steps < _CHEAP
        return value
    try:
        shape = Shape(m, argument)
    except Unshareable:
        return code.run(m, (), argument)
    key: Hashable = code, shape.key
    if (known := m.memory.get(key)) is _STARTED and m.impurity:
        known = None
    if known is _STARTED:
        message = "this recursion does not end at compile time"
        raise Fault("EndlessRecursion", message, "if a measurement ends it, write it as a loop")
    if known is not None:
        history.wasted = 0
        return _replay(m, known, shape)
    impurity, m.memory[key] = m.impurity, _STARTED
    cached = len(m.hints.cached)
    try:
        evaluation = _evaluate(m, code, argument, shape)
    except Fault as fault:
        if fault.code not in ("SplitQubits", "UnbalancedHint", "ReturnedClaim"):
            raise
        m.hints.keep_first(cached)
        # The caller may have in one register the qubits that were separate arguments,
        # the other end of a block, or the `Fact` that takes a claim.
        history.is_shareable = False
        return code.run(m, (), argument)
    finally:
        m.memory.pop(key, None)
    if m.impurity == impurity and len(m.hints.cached) == cached:
        m.memory[key] = evaluation
    history.wasted = history.wasted + 1 if m.steps - steps < _CHEAP else 0
    return _replay(m, evaluation, shape)


def _evaluate(m: Machine, code: Code, argument: Any, shape: Shape) -> _Evaluation:
    outer, controls, where, calls = m.frame, m.controls, m.where, m.calls
    frame = m.frame = Frame(m, "")
    m.calls = calls.outermost
    try:
        news: list[Any] = []
        for part in shape.parts:
            if isinstance(part, Dynamic):
                own = frame.function.add_argument(dynamic.TYPES[part.kind])
                news.append(Dynamic(part.kind, own, part.measured))
                continue
            type = quantum.QREG(len(part)) if isinstance(part, Span) else quantum.QUBIT
            owner = Owner(frame.add_register(frame.function.add_argument(type)))
            news.append(
                Span(owner, owner.wires) if isinstance(part, Span) else owner[frame.base - 1]
            )
        argument, m.controls = renewed((argument, controls), shape, news)
        joins = m.joins_controls and not code.takes_controls and shape.has_separate_controls
        value = (_run_joined if joins and len(controls) > 1 else _run)(m, code, argument)
        if frame.begun:
            raise frame.begun[-1].unended()
        if isinstance(value, Claim) and value.probe:
            raise Fault("ReturnedClaim", "a claim must be in the function of its `Fact`")
        frame.drain()
        spare, dirty = frame.peak - frame.base, frame.dirty or range(frame.base, frame.base)
        dirty = range(dirty.start - frame.base, dirty.stop - frame.base)
        is_late = isinstance(value, Dynamic)
        is_flat = frame.function.start.first is None and not (
            is_late and isinstance(value.source, Value)
        )
        if is_flat and len(frame.circuit) < _SMALL and shape.is_compact:
            template = Circuit(frame.peak, frame.bits, m.sources)
            template.append(frame.circuit)
            m.gates -= len(template)
            return _Evaluation(template, value, spare, dirty)
        if is_late:
            frame.insert(flow.Return(m.where, [frame.value(value)]))
        frame.function.sym_name = func.unused_name(
            m.program, code.name + "_" * (code.name == "main")
        )
        function = frame.finish([dynamic.TYPES[value.kind]] if is_late else [])
        return _Evaluation(function, value, spare, dirty)
    finally:
        m.frame, m.controls, m.where, m.calls = outer, controls, where, calls


def _run(m: Machine, code: Code, argument: Any) -> Any:
    return code.run(m, (), argument)


def _run_joined(m: Machine, code: Code, argument: Any) -> Any:
    """Computes the AND of the controls once, and runs the body under that alone."""
    controls, frame = list(m.controls), m.frame
    ladder, ancillas = functors.conjunction(len(controls)), frame.allocate(len(controls) - 1)
    qubits = [*controls, *Span(ancillas, ancillas.wires)]
    gates.apply(m, ladder, qubits)
    m.controls, where = qubits[-1:], m.where
    value = code.run(m, (), argument)
    m.where = where
    gates.apply(m, functors.adjoint(ladder), qubits)
    frame.top = ancillas.wires.start
    return value


def _replay(m: Machine, evaluation: _Evaluation, shape: Shape) -> Any:
    body, value, spare, dirty = evaluation
    frame = m.frame
    if isinstance(body, Circuit):
        qubits: list[Qubit] = []
        for part in shape.parts:
            if not isinstance(part, Dynamic):
                qubits += part if isinstance(part, Span) else [part]
        bits = frame.new_bits(body.bits)
        gates.apply(m, m.calls.replayed(body), qubits, None, tuple(bits))
        if isinstance(value, Dynamic):
            assert isinstance(value.source, int)
            value = Dynamic(value.kind, bits[value.source])
    else:
        arguments = [
            frame.register(part.wires)
            if isinstance(part, Span)
            else frame.qubit(part)
            if isinstance(part, Qubit)
            else frame.value(part)
            for part in shape.parts
        ]
        if spare:
            arguments.append(frame.register(frame.spare(spare)))
        results = body.function_type.results
        op = func.Call.create(m.here, callee=body.sym_name, arguments=arguments, outs=results)
        frame.insert(op)
        m.wrote(1)
        if results:
            value = Dynamic(value.kind, op.results[0], value.measured)
    frame.soil(range(frame.top + dirty.start, frame.top + dirty.stop))
    return value
