import json
from pathlib import Path

import openqasm3
import pytest
import qiskit.qasm3
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from random_programs import random_program
from simulate import distribution

import qpleat
from qpleat.passes.resolve_functors import ResolveFunctors
from qpleat.passmanager import PassManager

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
CASES = Path(__file__).parents[2] / "cases"
LONG = "h a; cx a, b; t b; " * 400


def meaning(source):
    return distribution(PassManager([ResolveFunctors()]).run(qpleat.loads(source)))


def written(source, basis="logical", level=0):
    return qpleat.dumps(qpleat.compile(qpleat.loads(source), basis, level))


def check_round_trip(source, basis="logical", level=0):
    text = written(source, basis, level)
    openqasm3.parse(text)
    expected = meaning(source)
    assert distribution(qpleat.loads(text)) == pytest.approx(expected, abs=1e-6), text
    return text


@pytest.mark.filterwarnings("ignore:.*UncheckedIndex")
@pytest.mark.parametrize("seed", range(12))
def test_random_programs_read_back(seed):
    check_round_trip(random_program(seed), *[("logical", 0), ("clifford+rz", 2)][seed % 2])


@pytest.mark.parametrize(
    "path", sorted(CASES.glob("regressions/*.qasm")), ids=lambda path: path.stem
)
def test_regressions(path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.name]["distribution"]
    text = check_round_trip(path.read_text(), "clifford+rz", 2)
    assert distribution(qpleat.loads(text)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("path", sorted(CASES.glob("loops/*.qasm")), ids=lambda path: path.stem)
def test_loops_stay_loops(path):
    compiled = qpleat.compile(qpleat.load(path), "clifford+rz", 0)
    text = qpleat.dumps(compiled)
    openqasm3.parse(text)
    assert "for " in text or "while " in text
    assert qpleat.count(qpleat.loads(text)) == qpleat.count(compiled)


@pytest.mark.parametrize(
    "statements",
    [
        "r = n - (m - 3) - -n;",
        "r = n * (m + 1) / (m + 2) % 3;",
        "r = (-n - 7) / 2 + (-n - 7) % 3 * 10;",
        "r = (n | 4) & (m ^ 3) << 1;",
        "r = -(n ** 2) + (-n) ** 2 * 2 ** m;",
        "uint[3] w = n; w -= 5; r = w >> 1;",
        "int[3] w = n; w += 3; r = w;",
        "uint[64] w = n; w -= 2; r = int(w / 3 % 7) + int(w > 5);",
        "r = int(10.0 * (float(n) / float(m + 1)));",
        "r = int(10.0 * (n / 2 + 0.5) + floor(sqrt(float(m + 1))));",
        "r = popcount(c);",
        "r = int(c[0] != c[1]) + 2 * int(!c[0] || c[1] && n > 2);",
        "int old = n; n = m; m = old; r = 10 * n + m;",
        "bit old = c[0]; x q[0]; c[0] = measure q[0]; r = int(old) + 2 * int(c[0]);",
        "c = bit[2](uint[2](n + 1)); r = int(c);",
        "r = 0; for int i in [n:-2:-3] { if (i == 1) continue; r += i; n += 1; }",
        "r = 0; while (n < 9) { n += 2; if (n == 5) continue; if (n == 8) break; r += n; }",
        "array[int, 20] a; a[n] = 4; a[m + 2] += 1; r = a[2] + a[3];",
        "switch (n) { case 0, 2 { r = 5; } case 1 { r = 6; } default { r = 7; } }",
        "r = 1; if (n == 2) { end; } r = 2;",
        "r = f(n, q[0]) + 2 * f(m, q[1]);",
        "r = 9; " + " else ".join(f"if (f({i}, q[{i % 2}]) == n) r = {i};" for i in range(7)),
        "reset q; rx(n / 2) q[0]; rx(n * 0.5 - m) q[1]; c = measure q; r = int(c);",
    ],
)
def test_classical_code_reads_back(statements):
    check_round_trip(
        f"""{HEAD}
        def f(int k, qubit a) -> int {{ x a; bit b = measure a; if (b) return k; return -k; }}
        qubit[2] q; output int r; output bit[2] c;
        ry(1) q[0]; ry(2) q[1]; c = measure q;
        int n = int(c[0]) + 2 * int(c[1]); int m = 3 - n;
        {statements}"""
    )


@pytest.mark.parametrize("outputs", ["", "bit[4] c; c = measure q;"])
def test_scratch_bits_are_not_outputs(outputs):
    source = f"{HEAD}qubit[4] q; h q[0:2]; ctrl(3) @ x q[0], q[1], q[2], q[3]; {outputs}"
    text = check_round_trip(source, "clifford+t", 2)
    assert "scratch = measure" in text
    assert "reset ancilla[0];" in text


def test_names_of_version_2_are_made_legal():
    names = ["input", "def", "tau", "im", "for", "phase", "ctrl", "input_1"]
    source = 'OPENQASM 2.0;include "qelib1.inc";' + "".join(f"qreg {n}[1]; h {n};" for n in names)
    circuit = qiskit.qasm3.loads(written(source))
    assert [circuit.find_bit(step.qubits[0]).index for step in circuit.data] == [*range(len(names))]
    assert circuit.qregs[-1].name == "input_1"


def test_a_gate_named_like_one_of_the_library_keeps_its_body():
    source = """OPENQASM 3.0;
        gate h a { U(0.3, 0, 0) a; }
        def cx(qubit[2] θ) { for int i in [0:99] { h θ[i % 2]; U(0.1, pi, 0) θ[0]; } }
        qubit[2] ψ; bit[2] t; cx(ψ); cx(ψ); t = measure ψ;"""
    text = check_round_trip(source, "clifford+rz")
    assert "qubit[2] ψ;" in text
    assert "def cx_1(qubit[2] θ)" in text


def test_qiskit_binds_the_parameters_of_a_gate_as_we_do():
    gate = f"gate g(z1, idle, a1) a, b {{ rx(z1) a; {LONG} ry(a1 / 2) b; gphase(idle); }}"
    calls = "g(u, 2 * u, 3 * u) q[0], q[1]; g(4 * u, 5 * u, 6 * u) q[1], q[0];"
    text = written(f"{HEAD}{gate} input float u; qubit[2] q; {calls}")
    assert "gate g(" in text
    expected = QuantumCircuit(2)
    for first, last, a, b in ((1, 3, 0, 1), (4, 6, 1, 0)):
        expected.rx(first, a)
        for _ in range(400):
            expected.h(a), expected.cx(a, b), expected.t(b)
        expected.ry(last / 2, b)
    assert Operator(qiskit.qasm3.loads(text).assign_parameters([1])).equiv(expected)


@pytest.mark.parametrize(
    "statements",
    [
        "for int i in [0:999] { h q[0]; rz(i * 0.5) q[0]; rx(i) q[1]; }",
        "c = measure q; if (c == 2) { x q[0]; } else { h q[1]; }",
        "c = measure q; if (!c[1]) { x q[0]; }",
        "c = measure q; while (c == 1) { h q[0]; c = measure q; }",
        "b = measure q[0]; while (b) { h q[0]; b = measure q[0]; }",
        "for int i in [0:999] { h q[0]; b = measure q[0]; if (b) { break; } }",
        "input float[64] a; rz(2 * a + pi) q[0]; crx(a) q[0], q[1];",
        "barrier q; swap q[0], q[1]; reset q;",
    ],
)
def test_what_qiskit_could_load_it_still_can(statements):
    source = f"{HEAD}qubit[2] q; bit[2] c; bit b; c = measure q; b = measure q[1]; {statements}"
    before, after = qiskit.qasm3.loads(source), qiskit.qasm3.loads(written(source))
    for name in ("for_loop", "while_loop", "if_else", "measure"):
        assert after.count_ops().get(name) == before.count_ops().get(name)
    assert [*map(str, after.parameters)] == [*map(str, before.parameters)]


def test_no_global_phase_is_written():
    assert "gphase" not in written(f"{HEAD}qubit q; gphase(0.3); U(1, 2, 3) q;")
