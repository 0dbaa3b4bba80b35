from pathlib import Path

import pytest
import qiskit.qasm2
from loop_programs import program_and_meaning, with_inputs
from qiskit.quantum_info import Operator
from walking_programs import leaves_state, program_and_state

import qpleat
from qpleat import presets
from qpleat.passes.merge_across_regions import MergeAcrossRegions
from qpleat.passmanager import PassManager

LOOPS = Path(__file__).parents[1] / "cases" / "loops"
HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def flat(program):
    return qpleat.dumps(program, "qasm2", unroll=True)


def same_action(text, circuit):
    return Operator(qiskit.qasm2.loads(text)).equiv(Operator(circuit), atol=1e-8)


def cost(program):
    counts = qpleat.count(qpleat.compile(program, "clifford+rz"))
    return counts.t + counts.rotations


def unrolled_cost(program):
    return cost(qpleat.loads(flat(qpleat.compile(program, "clifford+rz", 0))))


def merged_only(program):
    """Without the unrolling of small loops, which would hide most faults at these sizes."""
    lowered = qpleat.compile(program, "clifford+rz", 0)
    PassManager([MergeAcrossRegions()]).run(lowered).verify()
    return presets.normaliser().run(lowered)


def check_random_program(seed):
    text, values, circuit = program_and_meaning(seed)
    program = qpleat.loads(text)
    for compiled in (merged_only(program), qpleat.compile(program, "clifford+rz")):
        written = with_inputs(qpleat.dumps(compiled), **values)
        assert same_action(flat(qpleat.loads(written)), circuit), text


@pytest.mark.filterwarnings("ignore::qpleat.CompileWarning")
@pytest.mark.parametrize("seed", range(60))
def test_random_programs_keep_their_meaning(seed):
    check_random_program(seed)


@pytest.mark.filterwarnings("ignore::qpleat.CompileWarning")
@pytest.mark.parametrize("seed", range(12))
def test_random_walks_along_a_register_keep_their_meaning(seed):
    text, *meaning = program_and_state(seed)
    program = qpleat.loads(text)
    for compiled in (merged_only(program), qpleat.compile(program, "clifford+rz")):
        assert leaves_state(compiled, *meaning), text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("trotter", 99_050),
        ("grover", 120_020),
        ("accumulate", 54_064),
        ("invariant", 0),
        ("measured_while", 0),
    ],
)
def test_loops_cost_what_unrolling_first_does(name, expected):
    assert cost(qpleat.load(LOOPS / f"{name}.qasm")) == expected


@pytest.mark.parametrize("name", ["trotter", "grover", "accumulate"])
def test_output_does_not_grow_with_trips(name):
    text = (LOOPS / f"{name}.qasm").read_text()
    short, long = (
        qpleat.dumps(
            qpleat.compile(qpleat.loads(text.replace("1000]", f"{trips}]")), "clifford+rz")
        )
        for trips in (10**3, 10**9)
    )
    assert "for " in short
    assert len(long) < 1.01 * len(short)


LAYERS = """
def field(qubit[8] r) { for int i in [0:7] { rx(0.1) r[i]; } }
def bonds(qubit[8] r) { for int i in [0:6] { cx r[i], r[i+1]; rz(0.2) r[i+1]; cx r[i], r[i+1]; } }
qubit[8] q;
"""
STRUCTURED = {
    "calls": LAYERS + "for int s in [1:300] { field(q); bonds(q); field(q); }",
    "nested": LAYERS + "for int a in [1:20] { for int s in [1:20] { field(q); bonds(q); field(q); } t q[0]; }",
    "changing angle": "qubit[2] q; for int i in [1:9000] { rx(0.01*i) q[0]; cz q[0], q[1]; t q[0]; rx(0.02*i) q[0]; }",
    "along a register": "qubit[9001] q; for int i in [0:8999] { t q[i]; h q[i]; t q[i]; cz q[i], q[i+1]; t q[i+1]; }",
    "conjugated": "qubit[3] q; for int i in [1:5000] { ccx q[0], q[1], q[2]; rz(0.1) q[2]; ccx q[0], q[1], q[2]; }",
    "phase ladder": "qubit[12] q; for int s in [1:3001] { for int k in [1:11] { cp(pi/2**k) q[0], q[k]; } }",
    "shift register": "qubit[9] q; for int s in [1:5000] { rz(0.1) q[0]; for int i in [0:7] { swap q[i], q[i+1]; } }",
    "alternating sign": "qubit[2] q; for int s in [1:50001] { rz(0.1) q[0]; x q[0]; h q[1]; }",
    "swapped around": "qubit[2] q; t q[0]; for int s in [1:100001] { swap q[0], q[1]; } tdg q[1];",
    "powers": "qubit[6] q; for int k in [0:4] { for int j in [1:200*2**k] { crx(0.1) q[k], q[5]; crz(0.2) q[k], q[5]; crx(0.1) q[k], q[5]; } }",
    "triangular": "qubit q; for int a in [0:199] { for int b in [0:a] { rx(0.1) q; rz(0.2) q; rx(0.1) q; } y q; t q; }",
    "echo": "qubit q; for int a in [1:500] { rx(0.1) q; rz(0.2) q; } for int a in [1:500] { rz(-0.2) q; rx(-0.1) q; }",
}  # fmt: skip
# The table above is easiest to read with one program a line.
# ruff: noqa: E501


@pytest.mark.parametrize("name", STRUCTURED)
def test_structured_programs_are_within_two_percent_of_unrolling(name):
    program = qpleat.loads(HEAD + STRUCTURED[name])
    assert cost(program) <= 1.02 * unrolled_cost(program)


def test_a_hoisted_angle_does_not_round():
    import mpmath

    program = qpleat.loads(HEAD + "qubit q; for int i in [1:1000000000000] { rz(0.1) q; }")
    [gate] = qiskit.qasm2.loads(flat(qpleat.compile(program, "clifford+rz"))).data
    with mpmath.workdps(50):
        assert abs(mpmath.sin((mpmath.mpf(0.1) * 10**12 - gate.params[0]) / 2)) < 1e-14


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ("if (c) { cx q[0], q[1]; }", 0),
        ("if (c) { cx q[1], q[0]; }", 2),
        ("if (c) { x q[0]; }", 2),
        ("if (c) { x q[0]; s q[0]; x q[0]; } else { h q[1]; }", 0),
        ("if (c) { end; }", 2),
        ("if (c) { reset q[0]; }", 2),
        ("while (c) { h q[1]; cz q[0], q[1]; c = measure q[1]; }", 0),
        ("while (c) { h q[0]; c = measure q[1]; if (c) break; h q[0]; }", 2),
        ("if (c) { z q[int(c)]; }", 0),
        ("x q[int(c)];", 2),
        ("for int i in [1:1 + int(c)] { x q[i]; }", 0),
    ],
)
def test_a_rotation_crosses_only_what_keeps_its_axis(between, expected):
    text = f"qubit[3] q; bit c = measure q[2]; t q[0]; {between} tdg q[0];"
    assert cost(qpleat.loads(HEAD + text)) == expected


def test_trips_that_undo_each_other_still_fail():
    loop = "for int i in [0:3] { x q; s = 6 / (2 - i); }"
    text = f'include "stdgates.inc"; qubit q; output bit b; int s; {loop} b = measure q;'
    with pytest.raises(qpleat.CompileError, match="division by zero"):
        qpleat.run(qpleat.compile(qpleat.loads(text)), 1)
