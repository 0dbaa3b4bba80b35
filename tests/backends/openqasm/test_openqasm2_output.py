import json
import math
from pathlib import Path

import pytest
import qiskit.qasm2
import tzap
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator
from simulate import distribution

import qpleat
from qpleat.passes.resolve_functors import ResolveFunctors
from qpleat.passmanager import PassManager

HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
HEAD_3 = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
REGRESSIONS = Path(__file__).parents[2] / "cases" / "regressions"


def meaning(source):
    return distribution(PassManager([ResolveFunctors()]).run(qpleat.loads(source)))


def written(source, basis="logical", level=0, unroll=False, **options):
    compiled = qpleat.compile(qpleat.loads(source), basis, level, **options)
    text = qpleat.dumps(compiled, "qasm2", unroll=unroll)
    qiskit.qasm2.loads(text, strict=True)
    return text


def check_outputs(text, expected):
    """The outputs are the first registers; any others are the writer's own."""
    width, actual = len(next(iter(expected))), {}
    for key, chance in distribution(qpleat.loads(text)).items():
        actual[key[:width]] = actual.get(key[:width], 0) + chance
    assert actual == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("unroll", [False, True])
@pytest.mark.parametrize("basis", ["logical", "clifford+rz"])
@pytest.mark.parametrize("seed", range(5))
def test_qiskit_reads_the_same_unitary(seed, basis, unroll):
    circuit = random_circuit(4, 5, max_operands=3, seed=seed)
    text = written(qiskit.qasm2.dumps(circuit), basis, seed % 3, unroll, uncompute="unitary")
    assert Operator(qiskit.qasm2.loads(text, strict=True)).equiv(Operator(circuit))
    if unroll:
        assert "gate" not in text
        assert Operator(qiskit.qasm2.loads(tzap.optimize_qasm(text, level="O1").qasm)).equiv(
            circuit
        )


@pytest.mark.parametrize("unroll", [False, True])
def test_gates_that_the_library_lacks(unroll):
    gates = "swap q[0], q[1]; rxx(0.3) q[0], q[1]; rzz(-pi/8) q[1], q[0];"
    source = f"{HEAD}qreg q[2]; {gates}"
    expected = qiskit.QuantumCircuit.from_qasm_str(source)
    assert Operator(qiskit.qasm2.loads(written(source, unroll=unroll))).equiv(expected)


@pytest.mark.parametrize(
    "angle", [0.1, -20.5, 1e-7, 1.5e22, math.pi / 3, 7 * math.pi, -math.pi / 8]
)
def test_an_untouched_angle_is_written_as_it_was_read(angle):
    text = written(f"{HEAD}qreg q[1]; rz({angle:.20e}) q[0];")
    assert qiskit.qasm2.loads(text).data[0].params == [angle]


def test_names_are_made_legal_and_stay_apart():
    names = ["Ωμέγα", "Q", "q", "_", "ln", "opaque", "cu1", "rzz", "q_1"]
    source = HEAD_3 + "".join(f"qubit {name}; h {name};" for name in names)
    circuit = qiskit.qasm2.loads(written(source))
    assert [circuit.find_bit(step.qubits[0]).index for step in circuit.data] == [*range(len(names))]
    assert [circuit.qregs[i].name for i in (2, -1)] == ["q", "q_1"]


def test_a_barrier_is_one_statement():
    assert "barrier q[0], q[1], r[0];" in written(f"{HEAD}qreg q[2]; qreg r[1]; barrier q, r;")


def test_ancillas_are_reset_and_scratch_bits_come_last():
    body = "qubit[4] q; bit[4] c; h q[0:2]; ctrl(3) @ x q[0], q[1], q[2], q[3]; c = measure q;"
    text = written(HEAD_3 + body, "clifford+t", 2)
    circuit = qiskit.qasm2.loads(text)
    assert [register.name for register in circuit.qregs] == ["q", "ancilla"]
    assert [register.name for register in circuit.cregs] == ["c", "scratch"]
    for qubit in circuit.qregs[1]:
        assert next(step for step in circuit.data if qubit in step.qubits).name == "reset"
    check_outputs(text, {f"{n:03b}{int(n == 7)}": 1 / 8 for n in range(8)})


@pytest.mark.parametrize("basis", ["logical", "clifford+rz"])
@pytest.mark.parametrize(
    "branch",
    [
        "if (c == 2) x q[2];",
        "if (c != 2) x q[2]; else h q[3];",
        "if (c[1]) { x q[2]; if (!c[0]) x q[3]; }",
        "if (c[0] != c[1]) swap q[0], q[2];",
        "if (int(c) > 1) ctrl(3) @ x q[0], q[1], q[3], q[2];",
        "if (c[0]) { h q[2]; c[0] = measure q[2]; x q[3]; } else x q[2];",
        "if (c[1]) { x q[0]; c[0] = measure q[0]; }",
        "if (c == 1) c = measure q[2:3];",
        "switch (int(c)) { case 0, 3 { x q[2]; } case 1 { } default { x q[3]; } }",
        "for int i in [0:1] { if (c[i]) x q[i + 2]; }",
    ],
)
def test_conditions_on_one_register(branch, basis):
    start = "qubit[4] q; bit[2] c; bit[4] d; ry(1) q[0]; ry(2) q[1]; h q[3]; c = measure q[0:1];"
    source = f"{HEAD_3}{start} {branch} d = measure q;"
    check_outputs(written(source, basis), meaning(source))


@pytest.mark.parametrize(
    "line",
    [
        "while (a) { h q; a = measure q; }",
        "if (a && b) x q;",
        "a = b;",
        "input float t0; rz(t0) q;",
        "if (a) { end; } x q;",
    ],
)
def test_what_it_cannot_express_is_a_located_error(line):
    source = f"{HEAD_3}qubit q; bit a; bit b; h q; a = measure q; h q; b = measure q;\n{line}"
    with pytest.raises(qpleat.CompileError) as caught:
        written(source)
    assert caught.value.location.line == 4


@pytest.mark.parametrize("path", sorted(REGRESSIONS.glob("*.qasm")), ids=lambda path: path.stem)
def test_regressions(path):
    expected = json.loads((REGRESSIONS / "expected.json").read_text())[path.name]["distribution"]
    if path.stem in ("break_continue", "loop_carried_flag"):
        with pytest.raises(qpleat.CompileError, match=r"no bound|classical variable 'count'"):
            written(path.read_text())
    else:
        check_outputs(written(path.read_text(), "clifford+rz", 2), expected)
