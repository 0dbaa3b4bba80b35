import random

import numpy as np
import pytest
from matrices import number_of, qiskit_gate, random_circuit, value_of
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector, random_statevector

import qpleat
from qpleat.circuit import BASES, GATES
from qpleat.circuit.recipes import recipe
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import arith, flow, func, quantum
from qpleat.ir import F64, I1, I64, Block, Program, Region
from qpleat.passes.lower_gates import LowerGates
from qpleat.passes.resolve_functors import ResolveFunctors
from qpleat.passmanager import ForEachRegion, PassManager
from qpleat.semantics.walkers import Leaves
from qpleat.staging.emitter import Emitter, Qubit

HERE, THERE = Location("f", 1, 1), Location("f", 9, 1)
UNITARY = [name for name, gate in GATES.items() if gate.controlled and "and" not in name]
LEAST, MOST = -(2**63), 2**63 - 1


class Body(Emitter):
    """A function of some scalars and then some qubits. The entry allocates its qubits."""

    def __init__(self, program, name, scalars=(), qubits=1):
        inputs = [] if name == "main" else [*scalars, *[quantum.QUBIT] * qubits]
        super().__init__(program.body.append(func.Function.new(HERE, name, inputs)), [])
        self.scalars = self.function.start.arguments[: len(scalars)]
        self.qubits = self.function.start.arguments[len(scalars) :] or [
            self.declare(quantum.Allocate.create(HERE, label=f"q{i}", out=quantum.QUBIT)).out
            for i in range(qubits)
        ]

    def do(self, circuit, *angles):
        circuit = recipe(circuit, 1) if isinstance(circuit, str) else circuit
        self.gates(circuit, [*map(Qubit, self.qubits[: circuit.wires])], (), angles, location=HERE)

    def call(self, callee, *arguments, **functors):
        values = [self.value(argument, HERE) for argument in arguments]
        self.insert(func.Call.create(THERE, callee=callee, arguments=values, outs=[], **functors))

    def loop(self, start, stop, step):
        start, stop, body = self.value(start, HERE), self.value(stop, HERE), Region(Block([I64]))
        return self.insert(flow.For.create(HERE, start=start, stop=stop, step=step, body=body))


def new_program():
    return Program(HERE, {"entry": "main"})


def execute(function, arguments, program, built, indices=None):
    """Appends a run to a Qiskit circuit. Functors are applied to matrices, by their definitions."""
    values = dict(zip(function.start.arguments, arguments, strict=True))

    def run(block):
        for op in block:
            given = [values[operand] for operand in op.operands]
            if isinstance(op, arith.Constant):
                values[op.out] = op.value
            elif isinstance(op, arith.Compute):
                values[op.out] = op.evaluate(*given)
            elif isinstance(op, quantum.Allocate):
                taken = sum(len(value) for value in values.values() if isinstance(value, list))
                values[op.out] = list(range(taken, taken + quantum.size(op.out)))
            elif isinstance(op, (quantum.Extract, quantum.Slice)):
                values[op.out] = given[0][given[1] :][: quantum.size(op.out)]
            elif isinstance(op, quantum.Apply):
                leaf(op.circuit, [values[v][i] for v, i in op.wire_places()], op.angles)
            elif isinstance(op, flow.For):
                for index in range(given[0], given[1] + (1 if op.step > 0 else -1), op.step):
                    values[op.index] = index
                    if indices is not None:
                        indices.append(index)
                    run(op.body.block)
            elif isinstance(op, flow.If):
                run(op.regions[not given[0]].block)
            elif isinstance(op, flow.Switch):
                hits = (i for i, label in enumerate(op.labels) if given[0] in label)
                run(op.cases[next(hits, -1)].block)
            else:
                call(op, given)

    def leaf(circuit, wires, angles):
        angles = [values[angle] for angle in angles]
        built.global_phase += value_of(circuit.phase, angles)
        for name, own, angle, _ in circuit:
            if name != "reset":
                gate = qiskit_gate(name, angle and value_of(angle, angles))
                built.append(gate, [wires[wire] for wire in own])

    def call(op, given):
        callee = func.function(program, op.callee)
        if not op.adjoint and not op.controls:
            return execute(callee, given, program, built, indices)
        wires = [value[0] for value in given if isinstance(value, list)]
        scalars = [value for value in given if not isinstance(value, list)]
        inner = QuantumCircuit(len(wires) - op.controls)
        execute(callee, [*scalars, *([i] for i in range(inner.num_qubits))], program, inner)
        matrix = Operator(inner).data.conj().T if op.adjoint else Operator(inner).data
        on = np.diag(np.arange(2**op.controls) == 2**op.controls - 1).astype(float)
        idle = np.kron(np.eye(len(matrix)), np.eye(len(on)) - on)
        built.unitary(np.kron(matrix, on) + idle, wires)

    run(function.start)


def flattened(program, indices=None):
    allocations = [op for op in program.walk() if isinstance(op, quantum.Allocate)]
    built = QuantumCircuit(sum(quantum.size(op.out) for op in allocations))
    execute(func.entry(program), [], program, built, indices)
    return built


def resolved(program, **options):
    program.verify()
    result = PassManager([ResolveFunctors(**options)]).run(program.clone())
    result.verify()
    assert not any(op.adjoint or op.controls for op in result.walk() if isinstance(op, func.Call))
    return result


def random_body(rng, body, callees, depth=0):
    angle, number = body.scalars
    for _ in range(rng.choice([1, 1, 2, 3])):
        kind = rng.choice(["leaf", "call", "call", "for", "if", "switch"][: 6 if depth < 1 else 3])
        if kind == "call" and callees:
            name, width = rng.choice(callees)
            controls = rng.randint(0, len(body.qubits) - width)
            qubits = rng.sample(body.qubits, controls + width)
            arguments = [*qubits[:controls], angle, number, *qubits[controls:]]
            body.call(name, *arguments, controls=controls, adjoint=rng.random() < 0.5)
        elif kind == "for":
            loop = body.loop(*rng.sample([number, rng.randint(-1, 4)], 2), rng.choice([1, -2, 3]))
            with body.within(loop.body.block):
                body.do("ry(a) 0", body.compute("sitofp", loop.index, location=HERE))
                random_body(rng, body, callees, depth + 1)
        elif kind in ("if", "switch"):
            sides = [Region(), Region()]
            if kind == "if":
                test = body.compute("slt", number, 2, location=HERE)
                body.insert(flow.If.create(HERE, condition=test, then=sides[0], otherwise=sides[1]))
            else:
                body.insert(flow.Switch.create(HERE, subject=number, labels=((0, 3),), cases=sides))
            for side in sides:
                with body.within(side.block):
                    random_body(rng, body, callees, depth + 1)
        else:
            body.do(random_circuit(rng.random(), UNITARY, len(body.qubits), rng.randint(1, 3)))
            if rng.random() < 0.5:
                body.do("rx(a) 0; phase(a/4+pi/8)", angle)


@pytest.mark.parametrize("seed", range(40))
def test_random_stacks_of_functors(seed):
    rng, program, callees = random.Random(seed), new_program(), []
    for width in (1, 2, 3):
        body = Body(program, f"f{width}", [F64, I64], width)
        random_body(rng, body, callees)
        body.flush()
        callees.append((f"f{width}", width))
    main = Body(program, "main", qubits=6)
    for name, width in rng.sample(callees, 2):
        qubits, count = rng.sample(main.qubits, 6), rng.randint(0, 3)
        arguments = [*qubits[:count], rng.uniform(-9, 9), rng.randint(0, 4), *qubits[-width:]]
        main.call(name, *arguments, controls=count, adjoint=rng.random() < 0.5)
    result = resolved(program, keep_toffolis=seed % 2 == 0)
    # Lowered ANDs go wrong on a target that is not clean.
    lower = LowerGates(BASES["logical"] - {"ccx"}, "unitary")
    actual = flattened(PassManager([ForEachRegion(Leaves(), [lower])]).run(result))
    state, zeros = random_statevector(64, seed), np.eye(2 ** (actual.num_qubits - 6), 1)[:, 0]
    expected = np.kron(zeros, state.evolve(flattened(program)).data)
    start = Statevector(np.kron(zeros, state.data))
    np.testing.assert_allclose(start.evolve(actual).data, expected, atol=1e-9)


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("step", [1, -1, 3, -3, MOST, LEAST])
def test_a_range_is_reversed_exactly(step, is_constant):
    ends = [LEAST, LEAST + 1, LEAST + 7, -4, 0, 1, 6, MOST - 7, MOST - 1, MOST]
    for start, stop in ((a, b) for a in ends for b in ends if (b - a) // step < 20):
        program, indices = new_program(), []
        body = Body(program, "f", [I64, I64])
        loop = body.loop(*((start, stop) if is_constant else body.scalars), step)
        with body.within(loop.body.block):
            body.do("t 0")
        main = Body(program, "main")
        main.call("f", start, stop, *main.qubits, adjoint=True)
        flattened(resolved(program), indices)
        assert indices == [*range(start, stop + (1 if step > 0 else -1), step)][::-1]


def looping_program(*counts):
    program = new_program()
    body = Body(program, "f")
    with body.within(body.loop(0, 10**9, 1).body.block):
        body.do("x 0; z 0")
    main = Body(program, "main", qubits=6)
    for count in counts:
        main.call("f", *main.qubits[: count + 1], controls=count)
    return program


def test_controls_are_joined_once_outside_a_loop_on_shared_ancillas():
    result = resolved(looping_program(5, 3, 5))
    names = [function.sym_name for function in func.callees_first(result)]
    assert sorted(names) == ["f_ctrl", "f_ctrl3", "f_ctrl5", "main"]
    assert result.lookup("f") is None
    leaves = [op for op in result.walk() if isinstance(op, quantum.Apply)]
    assert sum(number_of(op.circuit, "and") for op in leaves) == 4 + 2
    *_, ancillas, resets = [*func.entry(result).start][:8]
    assert (ancillas.label, ancillas.is_ancilla, quantum.size(ancillas.out)) == ("ancilla", True, 4)
    assert number_of(resets.circuit, "reset") == 4


def test_a_program_without_functors_is_untouched():
    assert str(resolved(looping_program(0))) == str(looping_program(0))


@pytest.mark.parametrize("functors", [{"adjoint": True}, {"controls": 1}])
def test_a_reset_at_any_depth_is_refused_at_the_call(functors):
    program = new_program()
    inner, outer = Body(program, "inner"), Body(program, "outer")
    inner.do("reset 0")
    inner.flush()
    outer.call("inner", *outer.qubits)
    main = Body(program, "main", qubits=1 + functors.get("controls", 0))
    main.call("outer", *main.qubits, **functors)
    with pytest.raises(CompileError) as caught:
        resolved(program)
    assert (caught.value.code, caught.value.location) == ("NotUnitary", THERE)


@pytest.mark.parametrize("kind", ["break", "return", "store"])
def test_a_loop_that_cannot_run_backwards_is_refused(kind):
    program = new_program()
    body = Body(program, "f")
    flag = body.declare(flow.Variable.create(HERE, label="flag", out=flow.REF(I1))).out
    with body.within(body.loop(0, 3, 1).body.block):
        body.do("t 0")
        if kind == "store":
            body.insert(flow.Store.create(THERE, variable=flag, value=body.value(True, HERE)))
        else:
            body.insert((flow.Break if kind == "break" else flow.Return).create(THERE))
    main = Body(program, "main")
    main.call("f", *main.qubits, adjoint=True)
    with pytest.raises(CompileError) as caught:
        resolved(program)
    assert (caught.value.code, caught.value.location) == ("NotInvertible", THERE)


@pytest.mark.parametrize(
    ("statement", "uncompute", "t", "qubits"),
    [
        ("ctrl(2) @ x q[0], q[1], q[2];", "measure", 7, 6),
        ("ctrl(5) @ x q[0], q[1], q[2], q[3], q[4], q[5];", "measure", 16, 10),
        ("ctrl(5) @ z q[0], q[1], q[2], q[3], q[4], q[5];", "unitary", 31, 9),
        ("negctrl @ ctrl(2) @ cx q[0], q[1], q[2], q[3], q[4];", "measure", 12, 9),
        ("inv @ ctrl(4) @ flips q[0], q[1], q[2], q[3], q[4], q[5];", "measure", 12, 9),
    ],
)
def test_costs_from_openqasm(statement, uncompute, t, qubits):
    source = f'include "stdgates.inc"; gate flips a, b {{ x a; y b; z a; }} qubit[6] q; {statement}'
    counts = qpleat.count(qpleat.compile(qpleat.loads(source), level=0, uncompute=uncompute))
    assert (counts.t, counts.qubits) == (t, qubits)
