"""The static circuit, against the QDK's own and against Qiskit."""

import json
import math
import random
import re

import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator, Statevector
from simulate import distance, distribution

import qpleat

HEAD = 'OPENQASM 3.0; include "stdgates.inc"; qubit[4] q; bit[4] c;\n'
GATES = get_standard_gate_name_mapping()


def compiled(text, basis="logical"):
    return qpleat.compile(qpleat.loads(HEAD + text), basis, 0)


def drawn(text, basis="logical"):
    return json.loads(qpleat.dumps(compiled(text, basis), "circuit"))


def components(grid):
    return [component for column in grid for component in column["components"]]


def labels(text):
    return [c["gate"] for c in components(drawn(text)["componentGrid"]) if "children" in c]


def qubits_of(component):
    keys = ("controls", "targets", "qubits")
    return [register["qubit"] for key in keys for register in component.get(key, ())]


def gate_of(component):
    name = "c" * len(component.get("controls", ())) + component["gate"].lower()
    gate = GATES[name].base_class(*map(float, component.get("args", ())))
    return gate.inverse() if component.get("isAdjoint") else gate


@pytest.fixture
def qsharp(monkeypatch):
    monkeypatch.setenv("QDK_PYTHON_TELEMETRY", "none")
    from qdk import TargetProfile, qsharp

    qsharp.init(target_profile=TargetProfile.Adaptive_RIF)
    return qsharp


def test_it_is_what_the_qdk_writes(qsharp):
    from qdk._native import CircuitGenerationMethod

    theirs = qsharp.circuit(
        """{ use q = Qubit[4]; H(q[0]); Rz(0.1234, q[1]); CNOT(q[0], q[2]); Adjoint T(q[1]);
        CCNOT(q[0], q[1], q[3]); SWAP(q[1], q[2]); CZ(q[2], q[3]); Adjoint S(q[0]);
        let r = M(q[0]); Reset(q[1]); if r == One { X(q[2]); } else { Y(q[3]); } }""",
        generation_method=CircuitGenerationMethod.Static,
    )
    assert json.loads(theirs.json()) == drawn(
        """h q[0]; rz(0.1234) q[1]; cx q[0], q[2]; tdg q[1];
        ccx q[0], q[1], q[3]; swap q[1], q[2]; cz q[2], q[3]; sdg q[0];
        c[0] = measure q[0]; reset q[1]; if (c[0]) { x q[2]; } else { y q[3]; }"""
    )


def test_the_qdk_runs_the_file(qsharp, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "qsharp.json").write_text("{}")
    text = "h q[0]; rz(1e-7) q[0]; ry(-2) q[1]; tdg q[1]; ccx q[0], q[1], q[3]; swap q[1], q[2];"
    qpleat.dump(compiled(text), tmp_path / "src" / "Drawn.qsc")
    qsharp.init(project_root=str(tmp_path))
    qsharp.eval("use q = Qubit[4]; Drawn.Drawn(q);")
    state = Statevector(qsharp.dump_machine().as_dense_state()).reverse_qargs()
    assert state.equiv(Statevector(qasm3.loads(HEAD + text)), atol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_qiskit_rebuilds_the_input(seed):
    rng, lines = random.Random(seed), []
    names = "h x y z s sdg t tdg cx cz ccx swap rx ry rz cp"
    for name in rng.choices(names.split(), k=30):
        angle = f"({rng.uniform(-7, 7)!r})" * len(GATES[name].params)
        wires = ", ".join(f"q[{i}]" for i in rng.sample(range(4), GATES[name].num_qubits))
        lines.append(f"{name}{angle} {wires};")
    body = " ".join(lines)
    circuit = drawn(f"for int i in [1:3] {{ {body} }}", ("logical", "clifford+rz")[seed % 2])
    rebuilt, before = QuantumCircuit(len(circuit["qubits"])), None
    for column in circuit["componentGrid"]:
        spans = [{*range(min(q), max(q) + 1)} for q in map(qubits_of, column["components"])]
        assert len(set().union(*spans)) == sum(map(len, spans))
        assert before is None or all(span & before for span in spans)
        before = set().union(*spans)
        for component in reversed(column["components"]):
            rebuilt.append(gate_of(component), qubits_of(component))
    assert Operator(rebuilt).equiv(Operator(qasm3.loads(HEAD + body * 3)))


def as_openqasm(grid):
    """Result `r` of qubit `n` goes to the bit `m_n_r`."""
    text = ""
    for component in components(grid):
        wires = ", ".join(f"q[{qubit}]" for qubit in qubits_of(component))
        if "children" in component:
            ids = component["metadata"]["controlResultIds"]
            bits = {str(number): "m_{qubit}_{result}".format(**at) for at, number in ids}
            tests = []
            for left, sign, right in re.findall(r"(\S+) ([=≠]) \|(\d+)", component["gate"]):
                pairs = zip(left.split("c_")[1:], right, strict=True)
                test = " && ".join(f"{bits[number]} == {value}" for number, value in pairs)
                tests.append(f"{'!' * (sign == '≠')}({test})")
            text += f"if ({' || '.join(tests)}) {{ {as_openqasm(component['children'])} }}"
        elif component["kind"] == "measurement":
            text += "m_{qubit}_{result}".format(**component["results"][0]) + f" = measure {wires};"
        elif component["kind"] == "ket":
            text += f"reset {wires};"
        else:
            angles = "".join(f"({angle})" for angle in component.get("args", ()))
            text += f"{gate_of(component).name}{angles} {wires};"
    return text


@pytest.mark.parametrize(
    "text",
    [
        "if (c[0]) { x q[3]; } else { ry(1) q[3]; }",
        "if (c == 5) { x q[3]; } else { ry(1) q[3]; }",
        "if (c[0] != c[2]) { ry(1) q[3]; if (c[1]) { ry(0.5) q[3]; } }",
        "if (c[0]) { ry(1) q[1]; c[1] = measure q[1]; } if (c[1]) { x q[3]; }",
        "int n = 0; for int i in [0:2] { if (c[i]) { n += 1; } } if (n > 1) { x q[3]; }",
        "switch (int(c)) { case 1, 2 { x q[3]; } case 7 { h q[3]; } default { ry(1) q[3]; } }",
        "for int i in [0:2] { if (c[i]) { break; } ry(0.7) q[3]; }",
        "ctrl(3) @ ry(1) q[0], q[1], q[2], q[3];",
    ],
)
def test_branches_mean_the_same(text):
    text = f"for int i in [0:2] {{ ry(1.1) q[i]; c[i] = measure q[i]; }} {{{text}}} c = measure q;"
    circuit = drawn(text, "clifford+rz")
    counts = [qubit["numResults"] for qubit in circuit["qubits"]]
    bits = "".join(f"bit m_{n}_{r};" for n, count in enumerate(counts) for r in range(count))
    last = "".join(f"c[{n}] = m_{n}_{counts[n] - 1};" for n in range(4))
    head = f'include "stdgates.inc"; qubit[{len(counts)}] q; output bit[4] c; {bits}'
    rebuilt = qpleat.loads(head + as_openqasm(circuit["componentGrid"]) + last)
    assert distance(distribution(rebuilt), distribution(compiled(text))) < 1e-9


def test_labels():
    start = "c = measure q;"
    assert labels(start + "if (c[1]) { end; } x q[0];") == ["if: c_1 = |0\u3009"]
    assert labels(start + "if (c == 1) { x q[0]; }") == ["if: c_0c_1c_2c_3 = |1000\u3009"]
    assert labels("input int n; if (n > 2) { x q[0]; } else { y q[0]; }") == [
        "if: f(n)",
        "if: not f(n)",
    ]
    assert labels(start + "h q[0]; rz(0.1 * float(int(c[2]))) q[0]; h q[0];") == ["using: c_2"]


def test_angles_are_whole():
    angles = [math.pi / 3, 1e-7, -2.0, 1e22, 0.1 + 0.2]
    text = "input float a;" + "".join(f"rx({a!r}) q[0];" for a in angles) + "rz(a / 2 + 1) q[0];"
    *written, symbolic = (c["args"][0] for c in components(drawn(text)["componentGrid"]))
    assert list(map(float, written)) == angles
    assert symbolic == "0.5 * a + 1.0"


def test_nothing_is_cut_short():
    circuit = drawn("for int i in [1:20000] { h q[0]; cx q[0], q[1]; barrier q; }")
    assert len(circuit["componentGrid"]) == 40000
    assert drawn("")["componentGrid"] == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("c = measure q;\nwhile (c[0]) { h q[0]; c[0] = measure q[0]; }", "CannotUnroll"),
        ("c = measure q;\nx q[int(c[0])];", "Unsupported"),
        ("\nfor int i in [1:1000000000000] { h q[0]; t q[0]; }", "LimitExceeded"),
    ],
)
def test_what_cannot_be_shown_is_a_located_error(text, code):
    with pytest.raises(qpleat.CompileError) as caught:
        drawn(text)
    assert (caught.value.code, caught.value.location.line) == (code, 3)
