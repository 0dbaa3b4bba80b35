"""The Pauli form means what the gates mean. Its text is interpreted here by Qiskit's operators."""

import math
import random
import re

import numpy as np
import pytest
from matrices import CLIFFORD_T, branches, qiskit_gate, random_circuit, unitary
from qiskit import QuantumCircuit, qasm2
from qiskit.quantum_info import Clifford, Operator, Pauli
from small_benchmarks import REVERSIBLE

import qpleat
from qpleat.circuit import Circuit
from qpleat.passes.circuit_to_pauli import CircuitToPauli
from qpleat.passes.pauli_to_circuit import PauliToCircuit
from qpleat.passmanager import PassManager, PipelineError

UNITARY = [*CLIFFORD_T, "t", "swap", "ccx", "ccz", "rz", "rx", "ry", "rxx", "ryy", "rzz", "barrier"]
CONDITIONED = [f"{name}?" for name in [*CLIFFORD_T, "swap"]]
HEAD = 'OPENQASM 3.0; include "stdgates.inc";\n'


def form_of(circuit):
    return PassManager([CircuitToPauli()]).run(circuit)


def text_of(body, basis="clifford+rz", **options):
    return qpleat.dumps(qpleat.compile(qpleat.loads(HEAD + body), basis, **options), "pauli")


def product(line, width):
    letters = {int(wire): letter for letter, wire in re.findall(r"([XYZ])(\d+)", line)}
    return Pauli("".join(letters.get(wire, "I") for wire in reversed(range(width))))


def interpret(text):
    """Each run's outputs and Kraus operator."""
    width = sum(map(int, re.findall(r"qubits (\d+)", text)))
    steps, tail = text.removesuffix("end\n").split("clifford\n")
    one, clifford = np.eye(2**width), QuantumCircuit(width)
    runs = [({"0": 0, "1": 1}, one)]
    for line in re.findall("(?m)^(?:rotate|measure).*", steps):
        pauli, last = product(line, width).to_matrix(), line.split()[-1]
        if line.startswith("measure"):
            pauli = -pauli if "-" in line else pauli
            halves = [(one + pauli) / 2, (one - pauli) / 2]
            runs = [(m | {last: on}, halves[on] @ k) for m, k in runs for on in (0, 1)]
            runs = [(m, k) for m, k in runs if abs(k).max() > 1e-9]
        else:
            half = eval(re.search(r"\((.*)\)", line)[1], {"pi": math.pi}) / 2
            turn = math.cos(half) * one - 1j * math.sin(half) * pauli
            runs = [(m, turn @ k if " if " not in line or m[last] else k) for m, k in runs]
    for name, *wires in map(str.split, tail.splitlines()):
        clifford.append(qiskit_gate(name), list(map(int, wires)))
    outputs, last = " ".join(re.findall("output (.*)", text)).split(), Operator(clifford).data
    return [(tuple(m[word] for word in outputs), last @ k) for m, k in runs]


def channel(operators):
    flat = np.array([operator.ravel() for operator in operators])
    return flat.T @ flat.conj()


def same_instrument(ours, theirs):
    def part(runs, key):
        return channel([k for own, k in runs if own == key] or [0 * runs[0][1]])

    return all(np.allclose(part(ours, key), part(theirs, key)) for key in dict(ours + theirs))


def runs_of(circuit):
    """As `interpret`, for a circuit whose output is its bit 0."""
    splits = [step for step in circuit if step.name in ("measure", "reset")]
    writes = [len(splits) - 1 - at for at, step in enumerate(splits) if step.bit == 0]
    operators = enumerate(branches(circuit))
    return [((at >> writes[-1] & 1 if writes else 0,), operator) for at, operator in operators]


@pytest.mark.parametrize("seed", range(40))
def test_unitary_circuits_there_and_back(seed):
    circuit = random_circuit(seed, UNITARY, wires=1 + seed % 4, length=60)
    expected, form = Operator(unitary(circuit)), form_of(circuit)
    [(_, written)] = interpret(str(form))
    assert expected.equiv(written)
    assert expected.equiv(unitary(PassManager([PauliToCircuit()]).run(form)))


@pytest.mark.parametrize("seed", range(50))
def test_measurements_resets_and_conditions(seed):
    names = [*CLIFFORD_T, "rz", *["measure"] * 3, "reset", *CONDITIONED]
    circuit = random_circuit(seed, names, wires=1 + seed % 3, length=12 + seed)
    expected, text = runs_of(circuit), str(form_of(circuit))
    assert same_instrument(interpret(text), expected)
    assert same_instrument(interpret(qpleat.dumps(qpleat.loads(text, "pauli"), "pauli")), expected)


@pytest.mark.parametrize("seed", range(12))
def test_layers_commute_and_no_rotation_could_be_earlier(seed):
    width = (5, 70)[seed % 2]
    form = form_of(random_circuit(seed, ["h", "cx", "s", "t", "cx"], wires=width, length=150))
    parts = str(form).split("clifford")[0].split("layer\n")[1:]
    layers = [[product(line, width) for line in part.splitlines()] for part in parts]
    assert form.figures == (sum(map(len, layers)), 0, len(layers), len(layers))
    for before, layer in zip([None, *layers], layers, strict=False):
        assert all(a.commutes(b) for at, a in enumerate(layer) for b in layer[:at])
        assert before is None or all(any(map(a.anticommutes, before)) for a in layer)


def test_axes_and_the_final_clifford_past_one_word():
    width, rng = 70, random.Random(1)
    ours, theirs = Circuit(width), QuantumCircuit(width)
    for name in rng.choices(["h", "s", "cx", "cz", "y"], k=9000):
        wires = rng.sample(range(width), 1 + name.startswith("c"))
        ours.add(name, *wires)
        theirs.append(qiskit_gate(name), wires)
    ours.add("t", 66)
    form, tail, expected = form_of(ours), QuantumCircuit(width), Clifford(theirs)
    for step in form.clifford:
        tail.append(qiskit_gate(step.name), step.wires)
    assert len(tail) < 9000 and Clifford(tail) == expected
    [line] = re.findall("rotate.*", str(form))
    assert product(line, width) * (-1 if "-" in line else 1) == product("Z66", width).evolve(
        expected
    )


def test_wide_forms_and_the_limit():
    text = text_of("qubit[20000] q; h q[19999]; cx q[19999], q[3]; t q[3];", level=0)
    assert "rotate(pi/4) Z3 X19999\n" in text
    with pytest.raises(qpleat.CompileError, match="65,536 qubits") as caught:
        text_of("qubit[65537] q;")
    assert caught.value.location.line == 2


def test_loops_are_unrolled_and_rotations_merge_exactly():
    text = text_of("qubit[2] q; for int i in [1:4] { rz(pi/64) q[0]; cx q[0], q[1]; }", level=0)
    assert re.findall("rotate.*", text) == ["rotate(pi/16) Z0"]


@pytest.mark.parametrize(
    ("branch", "if_0", "if_1"),
    [
        ("if (c[0]) GATES", False, True),
        ("if (!c[0]) GATES", True, False),
        ("if (c == 1) {} else GATES", True, False),
        ("if (c == 2) GATES", False, False),
        ("{ bool b = true; if (c[0]) { b = false; } if (b) GATES }", True, False),
        ("switch (int(c)) { case 1 GATES default {} }", False, True),
    ],
)
def test_branches_on_one_measurement(branch, if_0, if_1):
    gates = "{ h q[1]; rz(0.3) q[1]; ccx q[1], q[0], q[2]; s q[2]; y q[0]; cz q[1], q[2]; }"
    body = "qubit[3] q; bit[2] c; h q[0]; c[0] = measure q[0];" + branch.replace("GATES", gates)
    taken = Operator(qasm2.loads(f'include "qelib1.inc"; qreg q[3]; {gates[1:-1]}')).data
    expected = []
    for on, runs in enumerate((if_0, if_1)):
        before = np.kron(np.eye(4), np.diag([1 - on, on]) @ Operator(qiskit_gate("h")).data)
        expected.append(((on, 0), taken @ before if runs else before))
    assert same_instrument(interpret(text_of(body, "logical", level=0)), expected)


def test_an_and_is_uncomputed_by_measurement():
    text = text_of("qubit[4] q; ctrl(3) @ x q[0], q[1], q[2], q[3];", "clifford+t")
    assert "rotate(pi/2)" in text and " if m" in text
    expected = QuantumCircuit(4)
    expected.mcx([0, 1, 2], 3)
    runs = [operator[:, :16] for _, operator in interpret(text)]
    assert np.allclose(channel([run[:16] for run in runs]), channel([Operator(expected).data]))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("if (c == 3) x q[0];", "more than one measurement"),
        ("if (c[0]) reset q[1];", "--uncompute unitary"),
        ("input float a; rz(a) q[0];", "an angle"),
        ("output bit d; d = c[0] ^ c[1];", "output 'd'"),
        ("output bit d; d = ~c[0];", "output 'd'"),
        ("while (c[0]) { h q[0]; c[0] = measure q[0]; }", "loop"),
    ],
)
def test_what_does_not_fit_is_refused_in_place(line, words):
    with pytest.raises(qpleat.CompileError, match=words) as caught:
        text_of(f"qubit[2] q; bit[2] c; h q; c = measure q;\n{line}")
    assert caught.value.location.line == 3 and caught.value.help


def test_factors_are_limited():
    program = qpleat.loads(
        HEAD
        + "qubit[9] q;\n"
        + "".join(f"cx q[{i}], q[0];" for i in range(1, 9))
        + "t q[0]; h q[0]; t q[0]; h q[0]; t q[0];"
    )
    with pytest.raises(qpleat.CompileError, match="15 Pauli factors"):
        qpleat.dumps(program, "pauli", max_gates=15)


def test_the_lowerings_are_typed():
    with pytest.raises(PipelineError, match="PauliCircuit"):
        PassManager([CircuitToPauli(), CircuitToPauli()])


@pytest.mark.parametrize("name", REVERSIBLE)
def test_small_circuits_have_the_rotations_of_their_merged_circuits(name):
    compiled = qpleat.compile(qpleat.loads(REVERSIBLE[name]), level=1)
    assert 0 < qpleat.dumps(compiled, "pauli").count("rotate") <= qpleat.count(compiled).t


def test_hwb12_has_the_rotations_of_its_merged_circuit(corpus):
    compiled = qpleat.compile(qpleat.load(corpus / "tcount" / "hwb12.qasm"), level=1)
    assert qpleat.dumps(compiled, "pauli").count("rotate") <= qpleat.count(compiled).t


def test_a_measured_index_may_not_repeat_a_qubit():
    text = "qubit[3] q; bit[2] c; x q[0]; c[0] = measure q[0];\nif (c[0]) swap q[c], q[1];"
    with pytest.warns(qpleat.CompileWarning), pytest.raises(qpleat.CompileError) as caught:
        qpleat.dumps(qpleat.compile(qpleat.loads(HEAD + text), level=0), "pauli")
    assert (caught.value.code, caught.value.location.line) == ("RepeatedQubit", 3)
