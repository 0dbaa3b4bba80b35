"""Control flow, variables and classical expressions, against Aer and against Python's integers."""

import itertools
import operator
import random

import pytest
from qiskit.circuit import (
    Annotation,
    ClassicalRegister,
    Clbit,
    Parameter,
    QuantumCircuit,
    QuantumRegister,
)
from qiskit.circuit.classical import expr, types
from qiskit.circuit.library import RZGate
from qiskit.quantum_info import Operator
from qiskit.transpiler.passes import UnrollForLoops
from qiskit_aer import AerSimulator
from random_programs import random_program
from simulate import distance, distribution

import qpleat

SHOTS = 400
FIXED = 0.9


def on_aer(circuit, bits):
    counts = AerSimulator(max_parallel_threads=1).run(circuit, shots=SHOTS, seed_simulator=1)
    found = {}
    for key, count in counts.result().data()["counts"].items():
        value = int(key, 16) % 2**bits
        found[value] = found.get(value, 0) + count / SHOTS
    return found


def exactly(program, inputs=()):
    found = {}
    for key, probability in distribution(program, inputs).items():
        value = int(key.replace(" ", "")[::-1], 2)
        found[value] = found.get(value, 0) + probability
    return found


def lowest(probabilities, bits):
    found = {}
    for value, probability in probabilities.items():
        found[value % 2**bits] = found.get(value % 2**bits, 0) + probability
    return found


def again(circuit, basis="clifford+rz", **options):
    return qpleat.to_qiskit(qpleat.compile(circuit, basis, **options))


def meaning(circuit):
    return exactly(qpleat.compile(circuit, "logical", 0))


def random_flow(seed, variables):
    """It measures seldom, and not in loops, so that every path can be simulated.

    Aer fails on variables, so the same program can be had with registers in their place.
    """
    rng, measurements = random.Random(seed), itertools.count()
    q, c = QuantumRegister(3, "q"), ClassicalRegister(3, "c")
    circuit = QuantumCircuit(q, c)
    if variables:
        flag = circuit.add_var("flag", False)
        word = circuit.add_var("word", expr.lift(5, types.Uint(3)))
    else:
        circuit.add_register(word := ClassicalRegister(3), flags := ClassicalRegister(1))
        circuit.store(word, 5)
        flag = flags[0]

    def condition():
        bit, number = rng.choice(c), rng.randrange(8)
        return rng.choice(
            [
                (bit, rng.randrange(2)),
                (c, number),
                expr.less(expr.bit_xor(c, word), expr.lift(number, types.Uint(3))),
                expr.logic_or(expr.logic_not(bit), flag),
                expr.not_equal(expr.bit_and(expr.bit_not(c), 6), word),
            ]
        )

    def block(depth, in_loop, angle=FIXED):
        for _ in range(rng.randint(2, 4) if depth else 7):
            kind, (a, b) = rng.randrange(10 if depth < 2 else 6), rng.sample(range(3), 2)
            circuit.ry(angle * rng.choice([1, 2]), a)
            if kind < 2:
                circuit.cx(a, b)
            elif kind < 4 and angle is FIXED and next(measurements) < 3:
                circuit.measure(a, b)
            elif kind == 4:
                circuit.store(*rng.choice([(flag, c[a]), (word, expr.bit_xor(word, c))]))
            elif kind == 5 and in_loop:
                with circuit.if_test(condition()):
                    rng.choice([circuit.break_loop, circuit.continue_loop])()
            elif kind in (6, 7):
                with circuit.if_test(condition()) as otherwise:
                    block(depth + 1, in_loop, angle)
                with otherwise:
                    block(depth + 1, in_loop, angle)
            elif kind == 8:
                with circuit.for_loop(rng.choice([range(2), range(3, -2, -2), (4, 1, 2)])) as index:
                    block(depth + 1, True, index)
            elif kind == 9:
                with circuit.switch(c) as case:
                    for values in (1, 2), (7,), (case.DEFAULT,):
                        with case(*values):
                            block(depth + 1, False, angle)

    circuit.h(0)
    circuit.measure(0, 1)
    block(0, False)
    circuit.measure(q, c)
    return circuit


@pytest.mark.parametrize("seed", range(8))
def test_random_control_flow(seed):
    circuit, plain = random_flow(seed, variables=True), random_flow(seed, variables=False)
    qpleat.from_qiskit(circuit).verify()
    wanted = meaning(circuit)
    assert distance(meaning(again(circuit, level=seed % 3)), wanted) < 1e-6
    assert distance(on_aer(plain, 3), wanted) < 0.2
    result = again(plain, level=seed % 3)
    assert distance(lowest(meaning(result), 3), wanted) < 1e-6


@pytest.mark.parametrize("seed", range(12))
def test_random_openqasm_programs_keep_their_meaning(seed):
    program = qpleat.compile(
        qpleat.loads(random_program(seed, qubits=2, statements=5)), "clifford+rz", 1
    )
    if seed == 0:  # A measurement chooses one of its qubits.
        with pytest.raises(qpleat.CompileError, match="a qubit that is chosen at run time"):
            qpleat.to_qiskit(program)
        return
    circuit, wanted = qpleat.to_qiskit(program), exactly(program)
    bits = len(next(iter(distribution(program))).replace(" ", ""))
    assert distance(lowest(meaning(circuit), bits), wanted) < 1e-6


@pytest.mark.parametrize("seed", [2, 4, 5, 6, 7])
def test_aer_runs_the_random_control_flow_that_is_written_without_variables(seed):
    circuit = random_flow(seed, variables=False)
    assert distance(on_aer(again(circuit, level=seed % 3), 3), lowest(meaning(circuit), 3)) < 0.2


@pytest.mark.parametrize("indices", [range(6), range(7, -8, -3)])
def test_a_loop_index_meets_other_variables(indices):
    loop = f"for int i in [{indices[0]}:{indices.step}:{indices[-1]}] {{ r = 3 * r + i * a; }}"
    text = f"input uint a; uint r = 0; {loop} bit[16] c = bit[16](uint[16](r));"
    circuit, wanted = qpleat.to_qiskit(qpleat.compile(qpleat.loads(text), "logical", 0)), 0
    for i in indices:
        wanted = 3 * wanted + i * 7
    assert "for_loop" in circuit.count_ops()
    assert exactly(qpleat.compile(circuit, "logical", 0), [7]) == {wanted % 2**16: 1}


def test_loops_stay_loops():
    circuit, theta = QuantumCircuit(2, 1), Parameter("theta")
    with circuit.for_loop(range(1, 10**9, 3)) as index:
        circuit.rx(theta * index, 0)
        circuit.cz(0, 1)
        circuit.h(0)
    with circuit.while_loop((0, False)):
        circuit.h(1)
        circuit.measure(1, 0)
    result = again(circuit)
    assert [item.name for item in result.data] == ["for_loop", "while_loop"]
    indices, index, body = result.data[0].operation.params
    assert indices == range(1, 10**9, 3)
    assert set(body.parameters) == {theta, index}
    assert qpleat.from_qiskit(circuit).lookup("main").function_type.inputs == (qpleat.ir.F64,)


def test_angles_merged_from_many_trips_are_summed():
    circuit, theta = QuantumCircuit(1), Parameter("theta")
    with circuit.for_loop(range(1000)) as index:
        circuit.rz(theta * index, 0)
    unrolled = UnrollForLoops()(again(circuit).assign_parameters([1e-4]))
    assert Operator(unrolled).equiv(RZGate(1e-4 * 499500))


def test_repeat_until_success_and_measured_uncomputation_on_aer():
    circuit = QuantumCircuit(5, 2)
    with circuit.while_loop((0, False)):
        circuit.reset(range(5))
        circuit.x([0, 1])
        circuit.h([2, 3])
        circuit.mcx([0, 1, 2, 3], 4)
        circuit.measure(4, 0)
    circuit.measure(2, 1)
    result = again(circuit, "clifford+t")
    assert [register.name for register in result.cregs] == ["c", "scratch"]
    assert on_aer(result, 2) == pytest.approx({3: 1})


def test_blocks_and_instructions_take_their_bits_by_position():
    body, inner = QuantumCircuit(2, 2), QuantumCircuit(1, 1)
    inner.x(0)
    inner.measure(0, 0)
    body.append(inner.to_instruction(), [1], [1])
    with body.if_test((body.clbits[1], 1)):
        body.x(0)
    circuit = QuantumCircuit(QuantumRegister(3), [Clbit() for _ in range(3)])
    circuit.if_test((circuit.clbits[1], 0), body, [2, 0], [1, 0])
    circuit.measure(2, 2)
    assert on_aer(again(circuit), 3) == pytest.approx({5: 1})


def test_nothing_crosses_a_box():
    circuit = QuantumCircuit(1)
    circuit.t(0)
    with circuit.box():
        circuit.tdg(0)
    assert [item.name for item in again(circuit).data] == ["t", "barrier", "tdg", "barrier"]


@pytest.mark.parametrize("options", [{"duration": 10}, {"annotations": [Annotation()]}])
def test_what_a_box_would_lose_is_refused(options):
    circuit = QuantumCircuit(1)
    with circuit.box(**options):
        circuit.t(0)
    with pytest.raises(qpleat.CompileError, match="a box with"):
        again(circuit)


def test_a_float_becomes_an_unsigned_word():
    circuit = QuantumCircuit(c := ClassicalRegister(64))
    circuit.store(c, expr.cast(circuit.add_input("x", types.Float()), types.Uint(64)))
    for each in circuit, again(circuit):
        program = qpleat.compile(each, "logical", 0)
        for x in 2.5, 2.0**63, 1.5e19:
            assert exactly(program, [x]) == {int(x): 1}


OPERATORS = {
    expr.add: operator.add,
    expr.sub: operator.sub,
    expr.mul: operator.mul,
    expr.div: operator.floordiv,
    expr.bit_xor: operator.xor,
    expr.shift_left: operator.lshift,
    expr.shift_right: operator.rshift,
    expr.less: operator.lt,
    expr.greater_equal: operator.ge,
    expr.index: lambda a, b: a >> b & 1,
    lambda a, b: expr.less(expr.cast(a, types.Float()), expr.cast(b, types.Float())): operator.lt,
}


@pytest.mark.parametrize("width", [7, 64])
@pytest.mark.parametrize("build", OPERATORS, ids=lambda build: build.__name__)
def test_unsigned_arithmetic_on_inputs(build, width):
    c, type = ClassicalRegister(width, "c"), types.Uint(width)
    circuit = QuantumCircuit(c)
    a, b = circuit.add_input("a", type), circuit.add_input("b", type)
    circuit.store(c, expr.cast(build(a, b), type))
    result = again(circuit)
    assert list(result.iter_input_vars()) == [a, b]
    for each in circuit, result:
        program = qpleat.compile(each, "logical", 0)
        for x, y in (100, 3), (-3, 5), (6, 70):
            wanted = OPERATORS[build](x % 2**width, y) % 2**width
            assert exactly(program, [x, y]) == {wanted: 1}


@pytest.mark.parametrize(
    "statements",
    [
        "r = int[32](a) / b;",
        "r = a % b;",
        "r = int(a < b);",
        "r = int(float(a) * 1.5);",
        "int[4] n = int[4](a); r = n;",
        "for int i in [b:2:a] { r += uint(i); }",
        "for int i in [2:-1:-3] { if (i > b) continue; r += i; }",
        "for int i in [0:5] { r += i * uint(a); }",
    ],
)
def test_signed_arithmetic_is_spelt_with_unsigned(statements):
    text = f"input int a; input int b; int r = 0; {statements} bit[16] c = bit[16](uint[16](r));"
    program = qpleat.compile(qpleat.loads(text), "logical")
    back = qpleat.compile(qpleat.to_qiskit(program), "logical", 0)
    for inputs in (7, 2), (-7, 2), (7, -2), (-9, -4):
        assert exactly(back, inputs) == exactly(program, inputs)


def test_stores_to_bits_of_a_word_and_a_loop_variable():
    bits = [Clbit() for _ in range(4)]
    circuit = QuantumCircuit(bits, backwards := ClassicalRegister(name="r", bits=bits[::-1]))
    with circuit.for_loop(range(3), expr.Var.new("i", types.Uint(2))) as index:
        circuit.store(expr.index(backwards, index), expr.not_equal(index, 1))
    assert meaning(circuit) == meaning(again(circuit)) == {0b1010: 1}


def test_a_wide_register_is_compared_with_a_constant():
    circuit = QuantumCircuit(QuantumRegister(1), c := ClassicalRegister(80))
    circuit.x(0)
    circuit.measure(0, 70)
    with circuit.if_test((c, 1 << 70)):
        circuit.measure(0, 1)
    assert meaning(again(circuit)) == {(1 << 70) + 2: 1}


def test_a_loop_over_qubits_is_unrolled_and_the_one_around_it_is_kept():
    text = """include "stdgates.inc"; qubit[40] q;
    for int n in [1:1000] { for int i in [0:38] { rx(0.1) q[i]; cx q[i], q[i + 1]; } }"""
    circuit = qpleat.to_qiskit(qpleat.loads(text))
    assert circuit.count_ops() == {"for_loop": 1}
    assert circuit.data[0].operation.blocks[0].count_ops() == {"rx": 39, "cx": 39}


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("x q[int(c)];", "a qubit"),
        ("rx(int(c) * 0.5) q[0];", "an angle"),
        ("if (c) end; h q;", "end"),
    ],
)
def test_what_qiskit_cannot_say(statement, words):
    text = f'include "stdgates.inc"; qubit[2] q; bit c = measure q[0];\n{statement}'
    with pytest.raises(qpleat.CompileError, match=words) as caught:
        qpleat.to_qiskit(qpleat.loads(text))
    assert (caught.value.code, caught.value.location.line) == ("Unsupported", 2)


def test_q_sharp_runs_on_aer():
    text = """operation Main() : Result[] {
        use q = Qubit[2];
        repeat { H(q[0]); } until M(q[0]) == One;
        CNOT(q[0], q[1]);
        MResetEachZ(q)
    }"""
    circuit = qpleat.to_qiskit(qpleat.compile(qpleat.loads(text, "qsharp")))
    assert on_aer(circuit, 2) == pytest.approx({3: 1})
