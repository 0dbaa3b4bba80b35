import warnings

import numpy as np
import pytest
from simulate import unitary
from walking_programs import program_and_state

import qpleat
from qpleat.passes.fold_constants import FoldConstants
from qpleat.passes.inline import Inline
from qpleat.passes.remove_dead_code import RemoveDeadCode
from qpleat.passes.simplify import Simplify
from qpleat.passes.unroll import Unroll
from qpleat.passmanager import Loop, PassManager

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def refusal(text, *output, **options):
    with pytest.raises(qpleat.CompileError) as caught:
        qpleat.dumps(qpleat.compile(qpleat.loads(HEAD + text)), *output, **options)
    return caught.value


@pytest.mark.parametrize("task", [Simplify, Inline, Unroll, FoldConstants, RemoveDeadCode])
@pytest.mark.parametrize("seed", range(4))
def test_passes_reach_a_fixed_point(task, seed):
    program = qpleat.loads(program_and_state(seed)[0])
    with warnings.catch_warnings(action="error"):
        PassManager([Loop(task(), max_iterations=8)]).run(program)
    text = str(program)
    assert str(PassManager([task()]).run(program)) == text


@pytest.mark.parametrize(
    "text",
    [
        "let part = q[0:3]; for int i in [0:5] { h part[i]; }",
        "let part = q[4:-1:1]; for int i in [0:4] { h part[i]; }",
        "def f(qubit[4] r) { for int i in [0:5] { h r[i]; } } f(q[1:4]);",
        "def f(qubit[4] r) { for int i in [0:3] { h r[i:i + 1]; } } f(q[0:2:6]);",
        "def f(qubit[4] r, int i) { h r[i]; } for int i in [0:4] { f(q[0:3], i); f(q[2:5], i); }",
    ],
)
def test_an_index_must_stay_inside_its_slice(text):
    error = refusal(f"qubit[12] q; {text}")
    assert error.code == "IndexOutOfRange"
    assert "for its slice, when i = " in error.message


@pytest.mark.parametrize(
    "text",
    [
        "input uint n; h q[(n + 1) % 3];",
        "input uint[32] n; cx q[n % 3], q[(n + 1) % 3];",
        "input uint[16] m; for int n in [0:m] { cx q[n % 3], q[(n + 1) % 3]; }",
        "input uint[32] m; for int n in [0:m] { cx q[n % 3], q[(n + 1) % 3]; }",
        "input uint[8] m; def f(qubit[2] r, int i) { if (i < 2) h r[i]; } f(q[1:2], m);",
    ],
)
def test_safe_indices_give_no_warning(text):
    with warnings.catch_warnings(record=True, action="always") as caught:
        qpleat.compile(qpleat.loads(f"{HEAD}qubit[3] q; {text}"))
    assert not caught


@pytest.mark.parametrize("width", [1, 4, 16, 29, 32])
def test_a_loop_up_to_a_narrow_input_is_budgeted_for_its_bound(width):
    text = f"input uint[{width}] m; qubit q; for int n in [0:m] {{ rz(0.1) q; h q; }}"
    program = qpleat.loads(HEAD + text)
    assert qpleat.count(qpleat.compile(program, "clifford+rz")).rotations == 2**width
    assert qpleat.count(qpleat.compile(program)).bounded


@pytest.mark.parametrize("n", [0, 1])
def test_a_repeated_body_may_alias_its_neighbours(n):
    text = """input uint[1] n; qubit[2] q; qubit a;
        cx a, q[n]; t q[0]; for int i in [1:3] { h q[n]; cx q[n], a; } tdg q[0]; h q[0];"""
    program = qpleat.loads(HEAD + text)
    plain, merged = (unitary(qpleat.compile(program, "clifford+rz", o), [n]) for o in (0, 1))
    assert abs(np.vdot(plain, merged)) == pytest.approx(8)
    unrolled = PassManager([Unroll()]).run(program)
    assert np.allclose(unitary(unrolled, [n]), plain)


def test_an_unbounded_loop_does_not_fit_the_base_profile():
    error = refusal("qubit q; bit c;\nwhile (!c) { h q; c = measure q; }", "qir", profile="base")
    assert (error.code, error.location.line) == ("BaseProfile", 4)


def test_angles_unrolled_in_bulk_are_checked():
    assert (
        refusal("qubit q; for int i in [1:9] { rz(exp(30.0 * i)) q; h q; }").code == "InvalidAngle"
    )
