"""Gates and modifiers against Qiskit's operators, global phase included."""

import math
import random

import numpy as np
import pytest
from matrices import unitary
from qiskit import QuantumCircuit, qasm2
from qiskit.circuit.library import UGate, get_standard_gate_name_mapping
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator
from scipy.linalg import schur

import qpleat
from qpleat.circuit import Angle, Circuit
from qpleat.dialects import arith, flow, func, quantum
from qpleat.frontends.openqasm import statements
from qpleat.frontends.openqasm.library import LIBRARIES

V2 = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
V3 = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
QISKIT = {row.name: row for row in qasm2.LEGACY_CUSTOM_INSTRUCTIONS}
SYNONYMS = {"CX": "cx", "phase": "p", "cphase": "cp", "U": "u"}


def operator(text):
    """What the reader's own output means, before any pass has run."""
    program = qpleat.loads(text)
    program.verify()
    entry, values, count = func.entry(program), {}, 0
    for op in entry.start:
        if isinstance(op, quantum.Allocate):
            values[op.out] = list(range(count, count := count + quantum.size(op.out)))

    def run(block, values):
        total = Operator(np.eye(2**count))
        for op in block:
            given = [values[value] for value in op.operands]
            if isinstance(op, arith.Constant):
                values[op.out] = op.value
            elif isinstance(op, arith.Compute):
                values[op.results[0]] = op.evaluate(*given)
            elif isinstance(op, quantum.Extract):
                values[op.out] = [given[0][given[1]]]
            elif isinstance(op, quantum.Slice):
                values[op.out] = given[0][given[1] :: op.step][: quantum.size(op.out)]
            elif isinstance(op, quantum.Concatenate):
                values[op.out] = [wire for part in given for wire in part]
            elif isinstance(op, quantum.Apply):
                wide, wires = Circuit(count), [values[v][i] for v, i in op.wire_places()]
                wide.append(op.circuit, wires, (), [Angle.of(values[v]) for v in op.angles])
                total &= Operator(unitary(wide))
            elif isinstance(op, flow.For):
                for index in range(given[0], given[1] + (1 if op.step > 0 else -1), op.step):
                    total &= run(op.body.block, values | {op.index: index})
            elif isinstance(op, func.Call):
                body = func.function(program, op.callee).start
                inner = run(body, dict(zip(body.arguments, given[op.controls :], strict=True)))
                matrix = (inner.adjoint() if op.adjoint else inner).data
                total &= Operator(controlled(matrix, [w for (w,) in given[: op.controls]]))
            else:
                assert isinstance(op, quantum.Allocate)
        return total

    return run(entry.start, values).data


def controlled(matrix, wires, open_wires=()):
    """`matrix` acts on the controls too, as the identity."""
    states = np.arange(len(matrix))
    active = np.ones(len(matrix), bool)
    for wire in wires:
        active &= (states >> wire & 1) != (wire in open_wires)
    return matrix * active + np.diag(~active)


def expected(name, angles, version):
    row = QISKIT[SYNONYMS.get(name, name)]
    matrix = np.eye(2) if name == "u0" else Operator(row.constructor(*angles)).data
    phases = {"U": lambda: angles[0] / 2, "u2": lambda: -sum(angles) / 2}
    phases["u3"] = lambda: -sum(angles[1:]) / 2
    return matrix * np.exp(1j * phases[name]()) if version == 3 and name in phases else matrix


def power(matrix, exponent):
    diagonal, basis = schur(matrix, output="complex")
    phases = np.angle(np.diag(diagonal))
    phases[phases < -math.pi + 1e-9] = math.pi
    return basis @ np.diag(np.exp(1j * phases * exponent)) @ basis.conj().T


def statement(name, angles, wires):
    arguments = f"({', '.join(map(repr, angles))})" if angles else ""
    return f"{name}{arguments} {', '.join(f'q[{wire}]' for wire in wires)};"


@pytest.mark.parametrize(
    ("version", "name"),
    [(2, name) for name in (*LIBRARIES["qelib1.inc"], "U", "CX")]
    + [(3, name) for name in (*LIBRARIES["stdgates.inc"], "U")],
)
def test_library_gate(version, name):
    row = QISKIT[SYNONYMS.get(name, name)]
    angles = [0.3, -7.1, 2.9, 11.0][: row.num_params]
    text = f"qreg q[{row.num_qubits}];" + statement(name, angles, range(row.num_qubits))
    want = expected(name, angles, version)
    assert np.allclose(operator((V2 if version == 2 else V3) + text), want)


@pytest.mark.parametrize("name", sorted({"U"}.union(*LIBRARIES.values()) - {"c4x"}))
def test_modifiers_on_library_gates(name):
    rng, row = random.Random(name), QISKIT[SYNONYMS.get(name, name)]
    exponents = [-1, -1, 2, -3, 0, 1.0] + [0.5, -0.25, 1.7] * (name not in ("rccx", "rc3x"))
    for _ in range(8):
        angles = [rng.choice([rng.uniform(-9, 9), math.pi, 0.0]) for _ in range(row.num_params)]
        kinds = rng.choices(["ctrl", "negctrl"], k=rng.randrange(3 if row.num_qubits < 3 else 2))
        powers = rng.choices(exponents, k=rng.randrange(3))
        matrix = expected(name, angles, 3)
        for exponent in reversed(powers):
            matrix = power(matrix, exponent)
        opened = [wire for wire, kind in enumerate(kinds) if kind == "negctrl"]
        want = controlled(np.kron(matrix, np.eye(2 ** len(kinds))), range(len(kinds)), opened)
        words = ["inv" if exponent == -1 else f"pow({exponent})" for exponent in powers]
        words = words + kinds if rng.random() < 0.5 else kinds + words
        count = len(kinds) + row.num_qubits
        text = "".join(f"{word} @ " for word in words) + statement(name, angles, range(count))
        assert np.allclose(operator(f'{V3}include "qelib1.inc"; qubit[{count}] q; {text}'), want)


def test_root_of_a_defined_gate():
    text = """gate f(a) q { rx(sin(a)) q; gphase(a); }
        gate g(a) q { for int i in [1:2] { inv @ f(a * i) q; h q; } }
        qubit q;"""
    whole = operator(f"{V3}{text} g(0.7) q;")
    assert np.allclose(operator(f"{V3}{text} pow(0.3) @ g(0.7) q;"), power(whole, 0.3))


def test_variable_exponents():
    text = "qubit[2] q; for int i in [-2:3] { ctrl @ pow(i) @ U(1, 2, 3) q[0], q[1]; }"
    want = QuantumCircuit(2)
    want.append(UGate(1, 2, 3).control(), [0, 1])
    want.p(0.5, 0)
    assert np.allclose(operator(V3 + text), Operator(want).power(3).data)
    roots = "qubit q; for int i in [1:3] { pow(1.0 / 2**i) @ z q; pow(0.5) @ p(4 * i) q; }"
    angle = math.pi * 7 / 8 + sum(math.remainder(4 * i, math.tau) / 2 for i in (1, 2, 3))
    assert np.allclose(operator(V3 + roots), np.diag([1, np.exp(1j * angle)]))


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("z", "U(0, 0, pi) a;"),
        ("s", "pow(0.5) @ z a;"),
        ("tdg", "inv @ pow(0.25) @ z a;"),
        ("y", "z a; x a; gphase(pi / 2);"),
        ("sx", "h a; s a; h a;"),
        ("rx(0.3)", "h a; p(0.3) a; h a; gphase(-0.15);"),
        ("ch", "ctrl @ h a, b;"),
        ("crz(0.3)", "rz(0.3) b; negctrl @ rz(-0.3) a, b;"),
        ("cswap", "cx c, b; ctrl(2) @ x a, b, c; cx c, b;"),
    ],
)
def test_the_library_as_a_user_would_define_it(name, body):
    count = QISKIT[name.partition("(")[0]].num_qubits
    given = ", ".join(f"q[{at}]" for at in range(count))
    head = f"{V3}gate mine {', '.join('abc'[:count])} {{ {body} }} qubit[{count}] q;"
    assert np.allclose(operator(f"{head} mine {given};"), operator(f"{head} {name} {given};"))


def test_the_library_as_the_specification_writes_it(corpus):
    """Its `CX` is left out: that definition has a phase of i that the language's text has not."""
    text = (corpus / "openqasm-spec" / "stdgates.inc").read_text()
    for name in set(LIBRARIES["stdgates.inc"]) - {"CX"}:
        row = QISKIT[SYNONYMS.get(name, name)]
        use = statement(name, [0.3, -1.1, 2.9, 1.0][: row.num_params], range(row.num_qubits))
        use = f"qubit[{row.num_qubits}] q; {use}"
        assert np.allclose(operator(text + use), operator(V3 + use)), name


def test_plain_statements_bypass_the_parser(monkeypatch):
    """The parser would give the same program, so nothing else notices a scanner that gives up."""
    monkeypatch.setattr(statements, "parse_operand", None)
    body = "cx q[0], q[11]; // é\n u2(-pi / 2, 1e-3 * (2.0 + 1)) q[3]; barrier q[0], q[1];"
    body = f"qreg q[12]; creg c[2]; {body} reset q[1]; measure q[0] -> c[1];"
    for text in (V2 + body, f"{V3}{body} c[0] = measure q[1];"):
        (leaf,) = (op for op in qpleat.loads(text).walk() if isinstance(op, quantum.Apply))
        assert leaf.circuit[0].name == "cx" and leaf.circuit[-1].name == "measure"


@pytest.mark.parametrize("seed", range(15))
def test_what_qiskit_exports(seed):
    circuit = random_circuit(4, 5, max_operands=4, seed=seed)
    assert Operator(operator(qasm2.dumps(circuit))).equiv(Operator(circuit))


@pytest.mark.parametrize(
    "body",
    [
        "h a; cx a, b; crz(0.3) b[1], a; barrier a, b[0], a[1]; swap a, b; t b;",
        "gate g(x, y) p, q { rz(x * y) p; cx p, q; ry(x / 3 - y) q; } g(1, 2) a, b; g(2, pi) b, a;",
        "gate f(x) p { rx(x / 2 + 7) p; } gate g(x) p, q { crx(x + 9) p, q; f(-x) p; } g(5) a, b;",
        "gate g p, q { " + "h p; cx p, q; t q; " * 50 + "} g a, b; h a[0]; g b[1], a[0]; s b[1];",
        "rx(2 ^ -1 * ln(3) + sqrt(2) / -tan(1)) a[0]; // é\n ry(-2 ^ 2) b[0]; rz(1 / 2) a[1];",
    ],
)
def test_version_2_as_qiskit_reads_it(body):
    text = f"{V2}qreg a[2]; qreg b[2]; {body}"
    read = qasm2.loads(text.replace("é", ""), custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    assert np.allclose(operator(text), Operator(read).data)


@pytest.mark.parametrize(
    ("body", "pairs"),
    [
        ("cx q[0:1], q[-1:-1:-2];", [(0, 4), (1, 3)]),
        ("cx q[0], q[{3, 1}];", [(0, 3), (0, 1)]),
        (
            "let a = q[3:] ++ q[:1]; cx a[1:2:3], a[2:-2:0]; cx a[0], a[3];",
            [(4, 0), (1, 3), (3, 1)],
        ),
        ("let a = q[3:4] ++ q[0]; for int i in [0:1] cx a[i], a[i + 1];", [(3, 4), (4, 0)]),
        ("for int i in [-1:0] cx q[i], q[2];", [(4, 2), (0, 2)]),
        ("for int i in {0, 1} cx q[i:i + 1], q[i + 2:i + 3];", [(0, 2), (1, 3), (1, 3), (2, 4)]),
        ("def f(qubit[2] a, qubit b) { cx a, b; } f(q[{4, 0}], q[1]);", [(4, 1), (0, 1)]),
        ("for int s in [1:2] for int i in [1:s:3] cx q[0], q[i];", [(0, 2)]),
    ],
)
def test_operands(body, pairs):
    want = QuantumCircuit(5)
    for pair in pairs:
        want.append(get_standard_gate_name_mapping()["cx"], pair)
    assert np.allclose(operator(f"{V3}qubit[5] q; {body}"), Operator(want).data)


@pytest.mark.parametrize(
    ("gate", "t"),
    [
        ("ch a, b", 2),
        ("cswap a, b, c", 7),
        ("u3(pi/2, pi, -pi/2) a", 0),
        ("u2(0, pi) a", 0),
        ("cu3(pi, 0, pi) a, b", 0),
        ("cu1(pi/2) a, b", 3),
        ("csx a, b", 3),
        ("rccx a, b, c", 4),
        ("rc3x a, b, c, d", 8),
    ],
)
def test_exact_gates_stay_exact(gate, t):
    program = qpleat.loads(f"{V2}qreg a[1]; qreg b[1]; qreg c[1]; qreg d[1]; {gate};")
    counts = qpleat.count(qpleat.compile(program, "clifford+rz", level=0))
    assert (counts.t, counts.rotations) == (t, 0)
