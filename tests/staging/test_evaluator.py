from pathlib import Path

import numpy as np
import pytest
from random_programs import random_program
from simulate import distance, distribution, unitary

from qpleat.diagnostics import CompileError, Source
from qpleat.dialects import flow, func, quantum
from qpleat.frontends.openqasm import read
from qpleat.passes.fold_constants import FoldConstants
from qpleat.passes.inline import Inline
from qpleat.passes.inline_regions import InlineRegions
from qpleat.passes.remove_dead_code import RemoveDeadCode
from qpleat.passes.simplify import Simplify
from qpleat.passes.unroll import Unroll
from qpleat.passmanager import PassManager
from qpleat.semantics.interpreter import interpret

HEAD = 'OPENQASM 3.0; include "stdgates.inc"; '
LOOPS = (flow.For, flow.Loop)


def load(text):
    return read(Source("test.qasm", text if "OPENQASM" in text else HEAD + text), Path())


def after(text, *passes):
    program = PassManager(list(passes)).run(load(text))
    program.verify()
    return program


def checked(text, *passes):
    program = after(text, *passes)
    assert distance(distribution(program), distribution(load(text))) < 1e-8
    return program


def found(program, kind):
    return [op for op in program.walk() if isinstance(op, kind)]


def gates(program):
    return sum(len(op.circuit) for op in found(program, quantum.Apply))


def nesting(program):
    return max(len(list(op.ancestors())) for op in program.walk())


def refusal(text, *passes):
    with pytest.raises(CompileError) as caught:
        after(text, *passes)
    return caught.value.code, caught.value.location.line


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_keep_their_distribution(seed):
    source = load(random_program(seed, qubits=2))
    expected = distribution(source)
    for passes in (
        [Simplify()],
        [Simplify(known_angles=True, inline_below=0)],
        [Simplify(unroll_below=40)],
        [InlineRegions(), Simplify()],
        [RemoveDeadCode(), FoldConstants(), Inline()],
        [Unroll(inline=False)],
        [Unroll()],
    ):
        program = PassManager(passes).run(source.clone())
        program.verify()
        assert distance(distribution(program), expected) < 1e-8, passes
    assert not found(program, (*LOOPS, func.Call))


@pytest.mark.parametrize("seed", range(15))
def test_random_programs_keep_their_matrix_and_phase(seed):
    text = random_program(seed, measure=False)
    for the_pass in (Simplify(), Simplify(known_angles=True), Unroll()):
        assert np.allclose(unitary(after(text, the_pass)), unitary(load(text)))


def test_the_simulator_agrees_with_qiskit():
    from qiskit import qasm3
    from qiskit.quantum_info import Operator
    from qiskit_aer import AerSimulator

    plain = HEAD + "qubit[3] q; h q[0]; cx q[0], q[2]; ry(0.7) q[1]; ccx q[1], q[2], q[0]; t q[2];"
    assert np.allclose(unitary(load(plain)), Operator(qasm3.loads(plain)).data)
    text = plain + (
        "bit[3] c; for int i in [0:2] { rx(0.9) q[0]; c[0] = measure q[0];"
        " if (c[0]) { h q[1]; reset q[2]; } else { cx q[1], q[2]; } } c = measure q;"
    )
    result = AerSimulator(seed_simulator=1).run(qasm3.loads(text), shots=4000).result()
    sampled = {key[::-1]: count / 4000 for key, count in result.get_counts().items()}
    assert distance(distribution(load(text)), sampled) < 0.04


def test_the_interpreter_takes_inputs_and_locates_faults():
    program = load(
        "input int n; output int total; array[int, 3] a = {1, 2, 3}; total = 0;\n"
        "for int i in [0:n] { total += a[i]; }\ntotal = 60 / (total - 1);"
    )
    assert interpret(program, [2]) == [[12]]
    for n, steps, fault in ((3, 999, "IndexOutOfRange"), (0, 999, "Arithmetic"), (2, 5, "Limit")):
        with pytest.raises(CompileError) as caught:
            interpret(program, [n], max_steps=steps)
        assert caught.value.code.startswith(fault)


@pytest.mark.parametrize(
    "loop",
    [
        "int i = 0; while (i < 3) { h q[i]; i += 1; }",
        "int[32] i = 3; while (0 <= i) { t q[i]; h q[i]; i -= 2; }",
        "uint[8] i = 0; int j = 3; while (i != 4) { i += 2; h q[j]; j -= 1; } x q[j];",
        "int j = 0; for int i in [3:3:9] { h q[j]; j += 1; } x q[j];",
    ],
)
def test_counters_become_functions_of_an_index(loop):
    program = checked(f"qubit[4] q; bit[4] c; {loop} c = measure q;", Simplify())
    assert len(found(program, flow.For)) == 1
    assert not found(program, (flow.Loop, flow.Load, flow.Store))


def test_a_counter_that_wraps_is_not_counted():
    loop = "uint[3] i = 0; while (i < 7) { rx(0.2) q; i += 3; }"
    assert found(checked(f"qubit q; bit c; {loop} c = measure q;", Simplify()), flow.Loop)


def test_classical_and_dead_work_disappears():
    program = after(
        "qubit[5] q; uint a = 27; int n = 0;"
        "while (a != 1) { if (a % 2 == 0) { a /= 2; } else { a = 3 * a + 1; } n += 1; }"
        "for int i in [0:1000000000] { a *= i; } for int i in [1:0] { h q; } x q[n - 108];",
        Simplify(),
    )
    (leaf,) = found(program, quantum.Apply)
    assert list(leaf.wires) == [3]
    assert not found(program, (*LOOPS, flow.Variable))


def test_only_the_loops_that_an_angle_depends_on_are_unrolled():
    program = after(
        "def turn(qubit a, float x) { for int k in [1:200] { rz(x) a; h a; } } qubit[4] q;"
        "for int r in [1:1000000000] { float x = 1;"
        "for int i in [0:3] { x /= 2; turn(q[i], x); } }",
        Simplify(known_angles=True),
    )
    assert sorted(op.stop.owner.value for op in found(program, flow.For)) == [200] * 4 + [10**9]


@pytest.mark.parametrize(
    "body",
    [
        "float x = 0.4; if (c[0]) { x = 1.3; } rx(x) q[2];",
        "rx(0.2 + 0.5 * int(c[0]) + 0.3 * int(c[1])) q[2];",
        "rx(0.4 * uint[2](c)) q[2]; h q[0];",
    ],
)
def test_an_angle_chosen_by_measurements_becomes_branches(body):
    text = f"qubit[3] q; bit[2] c; bit d; h q[0:1]; c = measure q[0:1]; {body} d = measure q[2];"
    program = checked(text, Simplify(known_angles=True))
    assert not any(leaf.angles for leaf in found(program, quantum.Apply))


def test_an_angle_from_an_input_is_refused_where_it_is_used():
    text = "input float x; qubit q; h q;\nrz(x) q;"
    assert refusal(text, Simplify(known_angles=True)) == ("SymbolicAngle", 2)


def test_definitions_that_double_stay_calls():
    lines = [f"gate g{i + 1}(x) a {{ g{i}(2 * x) a; g{i}(x + 1) a; }}" for i in range(60)]
    text = "gate g0(x) a { rz(x) a; h a; }" + "".join(lines) + "qubit q; g60(0.1) q;"
    assert gates(after(text, Simplify())) < 20_000
    assert refusal(text, Unroll())[0] == "LimitExceeded"


def test_a_long_chain_of_calls():
    lines = [f"def f{i + 1}(qubit a) {{ h a; f{i}(a); }}" for i in range(3000)]
    program = after("def f0(qubit a) { }" + "".join(lines) + "qubit q; f3000(q);", Simplify())
    assert gates(program) == 3000
    assert not found(program, func.Call)


def test_a_lone_leaf_is_not_copied():
    program = load("qubit[2] q; bit[2] c; h q[0]; cx q[0], q[1]; c = measure q;")
    (leaf,) = found(program, quantum.Apply)
    assert found(PassManager([Simplify()]).run(program), quantum.Apply) == [leaf]


@pytest.mark.parametrize(
    "loop",
    [
        "for int i in [1:40] { ry(0.5) q; c = measure q; if (c) { break; } n += 1; }",
        "while (!c && n < 40) { ry(0.5) q; c = measure q; n += 1; }",
        "n = tries(q);",
    ],
)
def test_guards_do_not_nest_with_the_trips(loop):
    tries = (
        "def tries(qubit a) -> int { for int i in [1:40] { ry(0.5) a; bit b = measure a;"
        " if (b) { return i; } } return 0; }"
    )
    program = checked(f"{tries} qubit q; bit c; output int n; n = 0; {loop}", Unroll())
    assert not found(program, (*LOOPS, func.Call))
    assert nesting(program) < 6


def test_an_index_into_joined_registers_is_unrolled():
    program = checked(
        "qubit[2] a; qubit[2] b; bit[2] c; let j = b ++ a; x j[0];"
        "for int i in [0:2] { cx j[i], j[i + 1]; h j[i]; } c = measure a;",
        Simplify(),
    )
    assert not found(program, quantum.Concatenate)


@pytest.mark.parametrize(
    "body",
    [
        "h q[0]; cx q[0], q[1]; t q[1];",
        "h q[i % 3]; cx q[i % 3], q[(i + 1) % 3]; t q[i * i % 3];",
        "rx(0.1 * i) q[i % 3]; gphase(0.01 * i); crz(1.0 / i) q[0], q[1 + i % 2];",
    ],
)
def test_long_loops_are_unrolled_in_bulk(body):
    text = f"qubit[3] q; x q[2]; for int i in [50:-1:1] {{ {body} }} s q[0];"
    program = after(text, Unroll())
    assert len(found(program, quantum.Apply)) == 1
    assert np.allclose(unitary(program), unitary(load(text)))


@pytest.mark.parametrize(
    ("loop", "code"),
    [
        ("while (!c) { h q[0]; c = measure q[0]; n += 1; }", "CannotUnroll"),
        ("while (true) { h q[0]; n += 1; }", "CannotUnroll"),
        ("for int i in [1:1000000000000] { h q[i % 2]; }", "LimitExceeded"),
        ("while (n != 1) { n += 2; }", "LimitExceeded"),
        ("for int i in [0:20] { h q[i]; }", "IndexOutOfRange"),
        ("for int i in [0:20] { cx q[i % 2], q[i / 11]; }", "RepeatedQubit"),
    ],
)
def test_unrolling_refuses(loop, code):
    assert refusal(f"qubit[2] q; bit c; int n = 0;\n{loop}", Unroll(10**6)) == (code, 2)
