"""Circuits without control flow come back with an equal operator, global phase included."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from qiskit.circuit import (
    AncillaRegister,
    AnnotatedOperation,
    ClassicalRegister,
    Clbit,
    ControlledGate,
    ControlModifier,
    Gate,
    InverseModifier,
    Parameter,
    ParameterVector,
    PowerModifier,
    QuantumCircuit,
    QuantumRegister,
    Qubit,
    library,
)
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import (
    Operator,
    SparsePauliOp,
    Statevector,
    random_clifford,
    random_hermitian,
    random_statevector,
    random_unitary,
)
from qiskit.transpiler.passes import UnrollForLoops
from scipy.linalg import expm

import qpleat
from qpleat.circuit import BASES
from qpleat.dialects import func

A, B = Parameter("a"), Parameter("b")
STANDARD = {
    name: gate
    for name, gate in library.get_standard_gate_name_mapping().items()
    if isinstance(gate, Gate)
}


def compiled(circuit, basis="clifford+rz", ancillas=True, **options):
    program = qpleat.from_qiskit(circuit, ancillas=ancillas)
    program.verify()
    return qpleat.to_qiskit(qpleat.compile(program, basis, uncompute="unitary", **options))


def matrix(circuit, qubits):
    """The operator on the first qubits, with the ancillas 0 before and after."""
    plain = circuit.copy_empty_like()
    for item in circuit.data:
        if item.name != "reset" or item.qubits[0] not in circuit.ancillas:
            plain.append(item)
    return Operator(plain).data[: 2**qubits, : 2**qubits]


def check(circuit, tolerance=1e-9, **options):
    result = compiled(circuit, **options)
    assert list(result.parameters) == list(circuit.parameters)
    assert result.qubits[: circuit.num_qubits] == circuit.qubits
    assert set(result.count_ops()) <= BASES[options.get("basis", "clifford+rz")]
    values = [0.37 + 0.21 * at for at in range(circuit.num_parameters)]
    wanted = Operator(circuit.assign_parameters(values)).data
    found = matrix(result.assign_parameters(values), circuit.num_qubits)
    assert abs(found - wanted).max() < tolerance
    return result


def holding(*ops, phase=0):
    circuit = QuantumCircuit(max(1, *(op.num_qubits for op in ops)), global_phase=phase)
    for op in ops:
        circuit.append(op, circuit.qubits[::-1][: op.num_qubits])
    return circuit


def custom(name="custom", angle=0.4):
    body = QuantumCircuit(2, name=name, global_phase=angle / 3)
    body.h(0)
    body.crx(angle, 0, 1)
    body.t(1)
    return body.to_gate()


@pytest.mark.parametrize("name", STANDARD)
def test_standard_gates(name):
    kind, count = STANDARD[name].base_class, len(STANDARD[name].params)
    gate = kind(*[7.3, -0.9, 2.2, 0.6][:count])
    check(holding(gate, gate, gate, kind(*ParameterVector("p", count)), phase=0.1))
    if gate.num_qubits and gate.num_qubits < 4:
        for ancillas in True, False:
            check(holding(AnnotatedOperation(gate, ControlModifier(2, 1))), ancillas=ancillas)
        check(holding(gate.control(1, ctrl_state=0, annotated=False)))


@pytest.mark.parametrize("seed", range(12))
def test_random_circuits(seed):
    circuit = random_circuit(4, 12, max_operands=4, seed=seed)
    circuit.global_phase = seed
    check(circuit, level=seed % 4, basis=("clifford+rz", "logical")[seed % 3 == 0])


def test_clifford_t_is_within_epsilon():
    check(random_circuit(3, 4, seed=1), 1e-5, basis="clifford+t", epsilon=1e-5)


@pytest.mark.parametrize("seed", range(16))
def test_random_annotations(seed):
    rng = random.Random(seed)
    op = rng.choice([custom(), library.SGate(), library.RYGate(5.0), library.CXGate(ctrl_state=0)])
    for _ in range(2):
        choices = [InverseModifier(), ControlModifier(1, rng.randrange(2))]
        choices += [PowerModifier(rng.choice([0, 2, -3, 0.5, -0.3]))]
        op = AnnotatedOperation(op, rng.sample(choices, 2))
    circuit = holding(op)
    unrolled = compiled(circuit, "logical", ancillas=seed % 2, level=0)
    while unrolled.has_control_flow_op():
        unrolled = UnrollForLoops()(unrolled)
    assert seed % 2 or unrolled.num_qubits == circuit.num_qubits
    assert np.allclose(matrix(unrolled, op.num_qubits), Operator(circuit).data, atol=1e-7)


def hand_built():
    body = QuantumCircuit(2)
    body.cy(0, 1)
    return ControlledGate("cx", 2, [], definition=body, base_gate=library.XGate())


LIBRARY = {
    "mcx": library.MCXGate(4, ctrl_state=5),
    "c3x": library.C3XGate(),
    "mcphase": library.MCPhaseGate(A, 3),
    "unitary 1": library.UnitaryGate(random_unitary(2, seed=1)),
    "unitary 3": library.UnitaryGate(random_unitary(8, seed=1)),
    "controlled unitary": library.UnitaryGate(random_unitary(2, seed=1)).control(
        2, annotated=False
    ),
    "clifford": random_clifford(3, seed=1),
    "evolution": library.PauliEvolutionGate(SparsePauliOp(["XYZ", "III", "ZZZ"], [1, 2, 3]), 0.3),
    "permutation": library.PermutationGate([2, 0, 3, 1]),
    "linear": library.LinearFunction([[1, 1, 0], [0, 1, 1], [0, 0, 1]]),
    "qft": library.QFTGate(3),
    "diagonal": library.DiagonalGate(list(np.exp(1j * np.arange(4)))),
    "mcmt": library.MCMTGate(library.HGate(), 2, 2),
    "adder": library.HalfAdderGate(2),
    "pauli": library.PauliGate("XYZ"),
    "controlled custom": custom().control(2, ctrl_state=2, annotated=False),
    "open cu": library.CUGate(1, 2, 3, 4, ctrl_state=0),
    "hand built": hand_built(),
}


@pytest.mark.parametrize("ancillas", [True, False])
@pytest.mark.parametrize("name", LIBRARY)
def test_library_gates(name, ancillas):
    circuit = holding(LIBRARY[name])
    result = check(circuit, ancillas=ancillas)
    assert ancillas or result.num_qubits == circuit.num_qubits


def test_many_controls_take_ancillas_after_the_qubits():
    program = qpleat.compile(holding(library.MCXGate(10)))
    assert qpleat.count(program).t == 4 * 9
    assert [register.name for register in qpleat.to_qiskit(program).qregs] == ["q", "ancilla"]


def test_initialize():
    state, circuit = random_statevector(8, seed=2), QuantumCircuit(3)
    circuit.initialize(state)
    result = compiled(circuit)
    assert result.count_ops()["reset"] == 3
    assert np.allclose(Statevector(result).data, state.data)


@pytest.mark.parametrize("size", [1e-5, 1e-9, 1e-11])
@pytest.mark.parametrize("qubits", [1, 2, 3])
def test_matrices_and_states_near_simple_ones_are_not_rounded(qubits, size):
    matrix = expm(1j * size * random_hermitian(2**qubits, seed=1).data)
    gate = library.UnitaryGate(matrix)
    check(holding(gate), 1e-12, level=0)
    circuit = holding(gate.control(1, ctrl_state=0, annotated=False))
    wanted = Operator(holding(AnnotatedOperation(gate, ControlModifier(1, 0))))
    assert abs(Operator(compiled(circuit, level=0)).data - wanted.data).max() < 2e-12
    for state in matrix[:, 0], matrix.sum(axis=1) / 2 ** (qubits / 2):
        circuit = QuantumCircuit(qubits)
        circuit.x(0)
        circuit.initialize(state)
        assert abs(Statevector(compiled(circuit, level=0)).data - state).max() < 1e-12


def test_epsilon_covers_a_matrix():
    matrix = expm(2e-5j * random_hermitian(4, seed=1).data)
    check(holding(library.UnitaryGate(matrix)), 1e-6, basis="clifford+t")


def test_a_matrix_with_few_digits_is_still_a_clifford():
    matrix = np.kron(library.HGate(), library.SGate()).round(10)
    assert qpleat.count(qpleat.compile(holding(library.UnitaryGate(matrix)))).t == 0


def test_names_mean_nothing():
    renamed = library.XGate().to_mutable()
    renamed.name = "h"
    h, cx = library.HGate(), library.CXGate()
    names = "cx", "cx", "measure", "barrier", "box", "main"
    check(holding(h, cx, renamed, *(custom(name, 0.3 * at) for at, name in enumerate(names))))


def test_a_gate_that_has_only_a_matrix():
    class Root(Gate):
        def __array__(self, dtype=None, copy=None):
            return library.SXGate().to_matrix()

    check(holding(Root("root", 1, [])))


@pytest.mark.parametrize(
    "angle",
    [
        A,
        2 * A - B / 3 + 1,
        3 - A,
        1 / A,
        2**A,
        (A * B).sin() ** 2,
        abs(A - 1),
        (A - B).sign(),
        A.arccos() - B.exp().log() / (A + B),
        1 - (A.tan() - 2 / B.cos()),
        (A + 1) ** (B * 2),
    ],
    ids=str,
)
def test_parameter_expressions(angle):
    check(holding(library.PhaseGate(angle), library.HGate(), custom(angle=angle), phase=angle * B))


def test_bound_definitions():
    gate = custom(angle=A)
    circuit = holding(gate, gate.control(1, annotated=False))
    check(circuit.assign_parameters({A: 1.5}))
    check(circuit.assign_parameters({A: B * B}))


def test_a_parameter_that_cancels_can_still_be_bound():
    result = check(holding(library.RZGate(A), library.RZGate(-A)))
    assert not result.data


def test_shared_definitions_are_read_once():
    gate = custom()
    for depth in range(40):
        body = QuantumCircuit(2)
        for qubits in [0, 1], [1, 0]:
            body.append(gate, qubits, copy=False)
        gate = Gate(f"level{depth}", 2, [])
        gate.definition = body
    program = qpleat.from_qiskit(holding(gate))
    assert (
        qpleat.count(program).rotations
        == 2**40 * qpleat.count(qpleat.from_qiskit(holding(custom()))).rotations
    )
    large = random_circuit(3, 100, seed=0)
    program = qpleat.from_qiskit(holding(large.to_gate(), large.to_gate()))
    assert len(func.callees_first(program)) == 2


def test_bits_and_registers_come_back():
    q, spare, c = QuantumRegister(2, "q"), AncillaRegister(1, "spare"), ClassicalRegister(2, "c")
    circuit = QuantumCircuit([Qubit()], q, [Clbit()], spare, c, [Qubit()], name="mine")
    circuit.add_register(
        QuantumRegister(name="alias", bits=[q[1], q[0]]), QuantumRegister(0, "none")
    )
    circuit.metadata = {"key": 1}
    circuit.cx(4, 1)
    circuit.barrier(3, 0)
    circuit.barrier(2)
    circuit.measure([4, 0], [0, 2])
    result = qpleat.to_qiskit(pickle.loads(pickle.dumps(qpleat.compile(circuit))))
    assert result == circuit
    for field in "qubits", "clbits", "qregs", "cregs", "ancillas", "name", "metadata":
        assert getattr(result, field) == getattr(circuit, field)
    for format in "qasm3", "qasm2", "qir", "circuit", "ir":
        assert qpleat.dumps(qpleat.compile(circuit), format)
    assert not compiled(QuantumCircuit()).data


def measuring():
    body = QuantumCircuit(1)
    body.reset(0)
    return AnnotatedOperation(body.to_instruction(), InverseModifier())


def recursive():
    gate, body = Gate("again", 1, []), QuantumCircuit(1)
    body.append(gate, [0])
    gate.definition = body
    return gate


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: Gate("h", 1, []), "OpaqueGate"),
        (lambda: library.RZGate(float("nan")), "InvalidAngle"),
        (lambda: library.RZGate(A), "SymbolicAngle"),
        (lambda: AnnotatedOperation(library.RZGate(A), PowerModifier(0.5)), "Unsupported"),
        (lambda: library.get_standard_gate_name_mapping()["delay"], "Unsupported"),
        (measuring, "NotUnitary"),
        (recursive, "LimitExceeded"),
    ],
)
def test_errors_name_the_instruction(make, code):
    circuit = holding(library.HGate(), library.RZGate(0.1), library.HGate())
    circuit.append(make(), [0], copy=False)
    with pytest.raises(qpleat.CompileError) as caught:
        qpleat.compile(circuit)
    assert (caught.value.code, caught.value.location.line) == (code, 4)


def test_qiskit_is_imported_only_when_used():
    code = "from qpleat import *; import sys; compile(loads('qubit q;'))"
    code += "; assert 'qiskit' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "use",
    ["qpleat.to_qiskit(qpleat.loads('qubit q;'))", "qpleat.from_qiskit(0)", "import qpleat.qiskit"],
)
def test_without_qiskit_the_error_says_what_to_install(use):
    code = f"import sys, qpleat; sys.modules['qiskit'] = None; {use}"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "error[MissingExtra]" in errors and "pip install qiskit" in errors
