"""Pragmas, annotations, and a library that is a file."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, random_unitary

import qpleat

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def pragma(matrix):
    rows = (", ".join(f"{x.real} + {x.imag}im" for x in row) for row in np.asarray(matrix, complex))
    return f"#pragma braket unitary([[{'], ['.join(rows)}]])"


def operator(text, width):
    """With every ancilla at 0."""
    compiled = qpleat.compile(qpleat.loads(HEAD + text), "clifford+rz", 0, uncompute="unitary")
    circuit = qpleat.to_qiskit(compiled)
    circuit.data = [step for step in circuit.data if step.name != "reset"]
    return Operator(circuit).data[: 1 << width, : 1 << width]


@pytest.mark.parametrize("targets", [[1], [0, 2], [2, 1], [1, 2, 0]])
def test_the_first_qubit_of_a_unitary_is_its_highest_bit(targets):
    matrix = random_unitary(1 << len(targets), len(targets)).data
    expected = QuantumCircuit(3)
    expected.h(targets[0]), expected.unitary(matrix, targets[::-1]), expected.s(targets[0])
    operands, first = ", ".join(f"q[{at}]" for at in targets), f"q[{targets[0]}]"
    text = f"qubit[3] q; h {first};\n{pragma(matrix)} {operands} // note\ns {first};"
    assert np.allclose(operator(text, 3), Operator(expected).data)


def test_a_unitary_keeps_its_phase_under_a_control():
    text = f"gate g a {{\n{pragma([[0, 1j], [1j, 0]])} a\n}} qubit[2] q; ctrl @ g q[0], q[1];"
    assert np.allclose(operator(text, 2), operator("qubit[2] q; cx q[0], q[1]; s q[0];", 2))


@pytest.mark.parametrize(
    ("lines", "key"),
    [
        ("#pragma braket unitary([[0, -1.0im], [1.0im, 0]]) w[0]", "10"),
        ("x w[0];\npragma braket unitary([[1,0,0,0], [0,1,0,0], [0,0,0,1], [0,0,1,0]]) w", "11"),
        ("for int i in [1:1] {\n#pragma braket unitary([[0, 1], [1, 0]]) w[i];\n}", "01"),
        ("#pragma braket verbatim\n#pragma user alice\n@noswap\n@denoise\nx w[1];", "01"),
    ],
)
def test_running(lines, key):
    program = qpleat.loads(f"{HEAD}qubit[2] w;\n{lines}\nbit[2] c = measure w;")
    assert qpleat.run(program, 5) == {key: 5}


def test_eight_figures_give_an_exact_gate():
    matrix = "[[1.0, 0], [0, 0.70710678 + 0.70710678im]]"
    assert (
        qpleat.count(
            qpleat.compile(qpleat.loads(f"qubit q;\n#pragma braket unitary({matrix}) q"))
        ).t
        == 1
    )


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("#pragma braket noise bit_flip(0.1) q[0]", "Unsupported"),
        ("#pragma braket result probability q[0]", "Unsupported"),
        ("#pragma braket unitry([[0, 1], [1, 0]]) q[0]", "Unsupported"),
        ('pragma simulator noise model "device.noise"', "Unsupported"),
        ("@qdk.qir.noise_intrinsic", "Unsupported"),
        ("@braket.unitary", "Unsupported"),
        ("#pragma braket unitary([[0, 1], [1, 1]]) q[0]", "InvalidMatrix"),
        ("#pragma braket unitary([[0, 1], [1, 0]]) q[0:1]", "InvalidMatrix"),
        ("#pragma braket unitary([[0, 1], [1]]) q[0]", "InvalidMatrix"),
        ("#pragma braket unitary([[0, 1], [1, 0]]) q[0], q[0]", "RepeatedQubit"),
        ("#pragma braket unitary([[0, 1], [1, 0]]) q", "LimitExceeded"),
        ("#pragma braket unitary([[0, 1], [1, 0]])", "Syntax"),
        ("#pragma braket unitary([[0, 1], [1, 0]]) q[0] q[1]", "Syntax"),
    ],
)
def test_what_cannot_be_honoured_is_refused(line, code):
    with pytest.raises(qpleat.CompileError) as caught:
        qpleat.loads(f"{HEAD}qubit[8] q; h q[0];\n{line}\nh q[1];")
    assert (caught.value.code, caught.value.location.line) == (code, 4)


def test_a_qelib1_beside_the_program_is_read(tmp_path):
    (tmp_path / "qelib1.inc").write_text(
        """gate h a { U(pi/2, 0, pi) a; } gate t a { U(0, 0, pi/4) a; } gate cx a, b { CX a, b; }
        gate cz a, b { h b; cx a, b; h b; } gate z a { U(pi, 0, 0) a; } gate extra a { z a; }
        gate cy a, b { CX b, a; }"""
    )
    head = 'OPENQASM 2.0; include "qelib1.inc"; include "qelib1.inc"; qreg q[3]; creg c[3];'

    def load(text):
        (tmp_path / "a.qasm").write_text(head + text)
        return qpleat.load(tmp_path / "a.qasm")

    assert qpleat.run(load("z q[0]; extra q[1]; cy q[2], q[0]; measure q -> c;"), 1) == {"111": 1}
    assert "\ncz q[0], q[1];\n" in qpleat.dumps(load("cz q[0], q[1];"))
    assert "\nx q[0];\n" in qpleat.dumps(load("gate t a { x a; } t q[0];"))
