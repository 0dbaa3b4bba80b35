"""Evaluates an operation once for each kind of argument, and calls the result thereafter.

Two calls are of one kind if their classical parts are identical and their qubits have the same
shape and aliasing, controls and captures included. Run-time scalars become arguments of the result.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from qpleat.circuit import Circuit, functors
from qpleat.dialects import flow, func, quantum
from qpleat.frontends.qsharp.evaluation import dynamic, gates
from qpleat.frontends.qsharp.evaluation.frame import Frame
from qpleat.frontends.qsharp.evaluation.machine import Machine
from qpleat.frontends.qsharp.evaluation.shapes import Shape, Unshareable, substituted
from qpleat.frontends.qsharp.values import Dynamic, Fault, Owner, Qubit, Span, ZeroCheck
from qpleat.ir import Value
from qpleat.staging import calls, policy

if TYPE_CHECKING:
    from qpleat.frontends.qsharp.evaluation.stager import Code


class _Evaluation(NamedTuple):
    body: Circuit | func.Function
    value: Any
    spare: int
    dirty: range
    """Counted from its first spare wire."""


def run(m: Machine, code: Code, argument: Any) -> Any:
    if m.watched or not calls.is_worth_sharing(m.engine, code) or code in m.memory:
        steps = m.steps
        value = code.run(m, (), argument)
        calls.ran_in_place(m.engine, code, m.steps - steps)
        return value
    try:
        shape = Shape(m, argument)
    except Unshareable:
        return code.run(m, (), argument)
    return calls.call(
        m.engine,
        code,
        shape.key,
        lambda: _version(m, code, argument, shape),
        lambda evaluation: _replay(m, evaluation, shape),
        lambda: code.run(m, (), argument),
        lambda: None if m.impurity else _endless(),
    )


def _endless() -> Fault:
    message = "this recursion does not end at compile time"
    return Fault("EndlessRecursion", message, "if a measurement ends it, write it as a loop")


def _version(m: Machine, code: Code, argument: Any, shape: Shape) -> calls.Version[_Evaluation]:
    steps, impurity, cached = m.steps, m.impurity, len(m.hints.cached)
    try:
        evaluation = _evaluate(m, code, argument, shape)
    except Fault as fault:
        if fault.code not in ("SplitQubits", "UnbalancedHint", "ReturnedClaim"):
            raise
        m.hints.keep_first(cached)
        # The caller may have in one register the qubits that were separate arguments,
        # the other end of a block, or the `Fact` that takes a claim.
        m.memory[code] = "is evaluated in place"
        return calls.Version(None)
    is_pure = m.impurity == impurity and len(m.hints.cached) == cached
    return calls.Version(evaluation, is_pure, m.steps - steps)


def _evaluate(m: Machine, code: Code, argument: Any, shape: Shape) -> _Evaluation:
    outer, controls, where, stack = m.frame, m.controls, m.where, m.calls
    frame = m.frame = Frame(m, "")
    m.calls = stack.outermost
    try:
        news: list[Any] = []
        for part in shape.parts:
            if isinstance(part, Dynamic):
                own = frame.function.add_argument(dynamic.TYPES[part.kind])
                news.append(Dynamic(part.kind, own, part.measured))
                continue
            type = quantum.QREG(len(part)) if isinstance(part, Span) else quantum.QUBIT
            owner = Owner(frame.add_register(frame.function.add_argument(type)))
            whole = Span(owner, owner.wires)
            news.append(whole if isinstance(part, Span) else whole[0])
        argument, m.controls = substituted((argument, controls), shape, news)
        joins = m.options.joins and not code.controls and shape.has_separate_controls
        is_joined = joins and len(controls) > 1
        value = _run_joined(m, code, argument) if is_joined else code.run(m, (), argument)
        if frame.begun:
            raise frame.begun[-1].unended()
        if isinstance(value, ZeroCheck) and value.probe:
            raise Fault("ReturnedClaim", "a claim must be in the function of its `Fact`")
        frame.drain()
        spare, dirty = frame.peak - frame.base, frame.dirty or range(frame.base, frame.base)
        dirty = range(dirty.start - frame.base, dirty.stop - frame.base)
        is_late = isinstance(value, Dynamic)
        is_computed = is_late and isinstance(value.source, Value)
        is_flat = frame.function.start.first is None and not is_computed
        if is_flat and len(frame.circuit) < policy.SMALL_CALL and shape.is_compact:
            template = Circuit(frame.peak, frame.bits, m.sources)
            template.append(frame.circuit)
            m.gates -= len(template)
            return _Evaluation(template, value, spare, dirty)
        if is_late:
            frame.insert(flow.Return(m.where, [frame.value(value)]))
        name = code.name + "_" * (code.name == "main")
        frame.function.sym_name = func.unused_name(m.program, name)
        function = frame.finish([dynamic.TYPES[value.kind]] if is_late else [])
        return _Evaluation(function, value, spare, dirty)
    finally:
        m.frame, m.controls, m.where, m.calls = outer, controls, where, stack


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
        arguments = [_operand(frame, part) for part in shape.parts]
        if spare:
            arguments.append(frame.register(frame.spare(spare)))
        results = body.function_type.results
        op = func.Call.create(m.here, callee=body.sym_name, arguments=arguments, outs=results)
        frame.insert(op)
        m.wrote(1)
        if results:
            value = Dynamic(value.kind, op.results[0], value.measured)
    frame.mark_dirty(range(frame.top + dirty.start, frame.top + dirty.stop))
    return value


def _operand(frame: Frame, part: Qubit | Span | Dynamic) -> Value:
    if isinstance(part, Span):
        return frame.register(part.wires)
    return frame.qubit(part) if isinstance(part, Qubit) else frame.value(part)
