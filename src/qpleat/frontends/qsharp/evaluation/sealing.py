"""Writes the sealed functions whose calls stand for costs in an estimate, or for assertions."""

from __future__ import annotations

from collections.abc import Sequence

from qpleat.analysis.affine import affine
from qpleat.circuit.recipes import recipe
from qpleat.dialects import arith, flow, func, quantum
from qpleat.frontends.qsharp.evaluation.hints import OpenBlock
from qpleat.frontends.qsharp.evaluation.machine import Machine
from qpleat.ir import I1, Operation, Value
from qpleat.staging.emitter import Emitter, Qubit
from qpleat.staging.provenance import restack


def call(m: Machine, name: str, times: int = 1, arguments: Sequence[Value] = ()) -> None:
    frame = m.frame
    op = func.Call.create(m.here, callee=name, arguments=arguments, outs=())
    if times == 1:
        frame.insert(op)
    else:
        start, stop = frame.value(1), frame.value(times)
        frame.insert(frame.emitter.new_for(start, stop, m.here)).body.block.append(op)
    m.wrote(1)


def fence(m: Machine) -> None:
    """Keeps the gates before it from being merged with those after it."""
    call(m, of_gates(m, "", 0))


def of_gates(m: Machine, text: str, wires: int) -> str:
    """The function that applies a recipe. Its angle stands for any that has to be approximated."""
    if (of_gates, text) not in m.memory:
        function = m.memory[of_gates, text] = new(m, "cost")
        if text:
            emitter, template = Emitter(function, m.sources), recipe(text, wires)
            register = _allocate(function, wires)
            qubits = [Qubit(register, at) for at in range(wires)]
            emitter.gates(template, qubits, angles=[1.0] * template.parameters, location=m.where)
            emitter.flush()
    name: str = m.memory[of_gates, text].sym_name
    return name


def copy_of(m: Machine, begun: OpenBlock) -> tuple[str, list[Value]]:
    """A function that does what the block did, and the run-time values that it must be given."""
    frame, function = m.frame, new(m, begun.kind)
    ops = frame.stage.since(begun.last)
    inner = [op for top in ops for op in top.walk()]
    own = {value for op in inner for value in _defined(op)}
    pool = frame.locate(frame.base)[0] if frame.peak > frame.base else None
    bits = frame.bit_array if frame.bits else None
    mapping: dict[Value, Value] = {}
    given: list[Value] = []
    constants: list[Operation] = []
    for value in dict.fromkeys(v for op in inner for v in op.operands if v not in own):
        if value is pool:
            mapping[value] = _allocate(function, frame.peak - frame.base)
        elif isinstance(value.owner, flow.Variable):
            function.start.append(value.owner.clone(mapping))
            if value is bits:
                mapping[value].type = flow.ARRAY(I1, frame.bits)
        elif quantum.is_quantum(value):
            mapping[value] = _allocate(function, quantum.size(value))
            mapping[value].type = value.type
        elif isinstance(value.owner, arith.Constant):
            constants.append(value.owner)
        else:
            mapping[value] = function.add_argument(value.type)
            given.append(value)
    for op in (*constants, *ops):
        restack(function.start.append(op.clone(mapping)), m.calls.without_callers)
    for op in inner:
        if isinstance(op, flow.Load) and op.variable is bits:
            bit = affine(op.operands[1]).constant
            if bit < begun.bits:
                # It was measured before the block, so the copy of the array would not hold it.
                mapping[op.out].replace_with(function.add_argument(I1))
                load = flow.Load(m.where, (op.variable, frame.value(bit)), [I1])
                given.append(frame.insert(load).out)
    return function.sym_name, given


def _defined(op: Operation) -> list[Value]:
    blocks = (block for region in op.regions for block in region.blocks)
    return [*op.results, *(value for block in blocks for value in block.arguments)]


def new(m: Machine, name: str) -> func.Function:
    function = func.Function.new(m.where.named(""), func.unused_name(m.program, name))
    function.is_sealed = True
    return m.program.body.append(function)


def _allocate(function: func.Function, size: int) -> Value:
    op = quantum.Allocate.create(function.location, label="q", out=quantum.QREG(size))
    return function.start.append(op).out
