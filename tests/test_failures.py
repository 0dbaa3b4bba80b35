"""`flow.fail` and qubits that start as 0, through the whole compiler.

OpenQASM can say neither, so programs are read with a marker that is then replaced.
"""

import random

import openqasm3
import pytest
from simulate import distance, distribution

import qpleat
from qpleat.analysis.affine import known
from qpleat.circuit import Circuit
from qpleat.dialects import flow, func, quantum
from qpleat.passes.assume_zero import AssumeZero
from qpleat.passes.cancel_inverses import CancelInverses
from qpleat.passes.inline_regions import InlineRegions
from qpleat.passes.raise_regions import RaiseRegions
from qpleat.passes.unroll import Unroll
from qpleat.passmanager import PassManager
from qpleat.semantics.interpreter import interpret

HEAD = 'OPENQASM 3.0; include "stdgates.inc"; qubit[3] q; bit[3] c;\n'
LONG = "h a; t a; " * 80
"""Too many gates to inline."""


def read(text, message="no"):
    """`FAIL;` stands for a failure."""
    program = qpleat.loads(HEAD + text.replace("FAIL;", "{ int mark; mark = 777; }"))
    stores = [op for op in program.walk() if isinstance(op, flow.Store)]
    for op in [op for op in stores if known(op.value) == 777]:
        block = op.parent
        while block.last is not op:
            block.last.erase()
        op.erase()
        block.append(flow.Fail.create(op.location, message=message))
    program.verify()
    return program


def error_of(action, *arguments, **options):
    with pytest.raises(qpleat.CompileError) as caught:
        action(*arguments, **options)
    return caught.value.code, caught.value.location.line


@pytest.mark.parametrize(
    "text",
    [
        "h q[0];\nFAIL;",
        "def f(int n) { if (n > 2) {\nFAIL; } }\nf(1); f(3); h q[0];",
        "def f(int n) -> int { if (n > 2) {\nFAIL; } return n; }\nf(3);",
        "def f(int n) -> int { if (n > 2) {\nFAIL; } return n; }\nh q[f(3)];",
        f"def f(qubit a) {{ {LONG}\nFAIL; }}\nf(q[0]); f(q[1]);",
        "c[0] = measure q[0]; if (c[0]) {\nFAIL; } else {\nFAIL; }",
        "for int i in [0:999] { h q[0];\nFAIL; }",
        "def f() -> bool {\nFAIL; return true; }\nwhile (f()) { h q[0]; }",
    ],
)
def test_a_certain_failure_is_a_located_error(text):
    assert error_of(qpleat.compile, read(text)) == ("ProgramFailed", 3)
    assert error_of(interpret, read(text))[0] == "ProgramFailed"


def test_a_failure_after_a_possible_end_is_not_certain():
    program = read("h q[0]; c[0] = measure q[0]; if (c[0]) { end; } FAIL;")
    assert distribution(qpleat.compile(program)) == pytest.approx({"100": 0.5, "failed: no": 0.5})


def random_text(seed):
    rng = random.Random(seed)

    def block(depth, in_loop):
        return " ".join(statement(depth, in_loop) for _ in range(rng.randint(1, 3)))

    def statement(depth, in_loop):
        i, j = rng.sample(range(3), 2)
        coin = f"h q[{i}]; c[{i}] = measure q[{i}];"
        simple = [
            f"t q[{i}]; h q[{i}];",
            f"t q[{i}]; cx q[{i}], q[{j}];",
            f"{coin} if (c[{i}]) {{ FAIL; }}",
            f"{coin} if (c[{i}]) {{ {'break' if in_loop else 'end'}; }}",
            f"{coin} if (c[{i}]) {{ never(); }}",
            f"if (check(q[{i}], {j})) {{ x q[{j}]; }}",
            f"large(q[{i}]);",
        ]
        if depth == 2 or rng.random() < 0.6:
            return rng.choice(simple)
        return rng.choice(
            [
                f"for int i{depth} in [0:1] {{ {block(depth + 1, True)} }}",
                f"{coin} if (c[{i}]) {{ {block(depth + 1, in_loop)} }} else {{ t q[{j}]; }}",
                f"{coin} if (c[{i}]) {{ while (check(q[{j}], 2)) {{ t q[{i}]; }} }}",
            ]
        )

    return f"""
        def never() {{ FAIL; }}
        def check(qubit a, int n) -> bool {{
            h a; bit b = measure a;
            if (b && n < 2) {{ return true; }}
            if (n > 0) {{ FAIL; }}
            return false;
        }}
        def large(qubit a) {{ {"t a; x a; " * 70} bit b = measure a; if (b) {{ FAIL; }} }}
        {block(0, False)} c = measure q;
    """


@pytest.mark.parametrize("seed", range(40))
def test_passes_keep_the_chance_of_failure(seed):
    program = read(random_text(seed))
    expected = distribution(program)
    flat = PassManager([InlineRegions()]).run(program.clone())
    ways = [
        lambda: flat,
        lambda: PassManager([RaiseRegions()]).run(flat.clone()),
        lambda: qpleat.compile(program, level=0),
        lambda: qpleat.compile(program, level=2),
        lambda: qpleat.compile(flat, level=1),
        lambda: PassManager([Unroll()]).run(program.clone()),
    ]
    for way in ways:
        try:
            changed = way()
        except qpleat.CompileError as error:
            assert (error.code, set(expected)) == ("ProgramFailed", {"failed: no"})
            continue
        changed.verify()
        assert distance(distribution(changed), expected) < 1e-6
        if "basis" in changed.attributes:
            openqasm3.parse(qpleat.dumps(changed)) if seed < 4 else qpleat.dumps(changed, "qir")


def test_counts_stop_at_a_failure_in_a_callee():
    check = f"def f(qubit a, int n) {{ {LONG} if (n == 5) {{ FAIL; }} }}"
    counts = qpleat.count(read(check + "for int i in [1:1000] { f(q[0], i); t q[1]; }"))
    assert (counts.t, counts.exact) == (5 * 80 + 4, True)
    check = f"def f(qubit a) {{ {LONG} bit b = measure a; if (b) {{ FAIL; }} }}"
    counts = qpleat.count(read(check + "f(q[0]); f(q[1]); t q[2];"))
    assert (counts.t, counts.exact) == (161, False)


@pytest.mark.filterwarnings("error")
def test_a_failure_guards_an_index():
    qpleat.compile(read("input int n; if (n < 0 || n > 2) { FAIL; } h q[n];"))
    check = f"def f(qubit a, int n) {{ {LONG} if (n > 2) {{ FAIL; }} }}"
    qpleat.compile(read(check + "f(q[1], 0); for int i in [0:99] { f(q[0], i); h q[i]; }"), level=0)


def test_writers():
    text = f"def f(qubit a) {{ {LONG} bit b = measure a; if (b) {{\nFAIL; }} }} f(q[0]); f(q[1]);"
    written = qpleat.dumps(read(text, "one\nx q;\r\u2028"))
    assert "    end;  // failed: 'one\\nx q;\\r\\u2028'\n" in written
    assert isinstance(openqasm3.parse(written).statements[1], openqasm3.ast.SubroutineDefinition)
    program = read("h q[0]; c[0] = measure q[0]; if (c[0]) {\nFAIL; }")
    assert error_of(qpleat.dumps, program, "qasm2") == ("Unsupported", 3)
    assert error_of(qpleat.dumps, program, "qir", profile="base") == ("BaseProfile", 3)


def test_only_marked_qubits_start_as_zero():
    program = read("qubit[2] r; t q[0]; cx q[0], q[1]; t r[0]; cx r[0], r[1];")
    next(op for op in program.walk() if isinstance(op, quantum.Allocate)).is_zero = True
    assert [qpleat.count(qpleat.compile(program, level=n)).t for n in range(3)] == [2, 2, 2]
    program = PassManager([AssumeZero(every_qubit=False)]).run(qpleat.compile(program))
    for format in ("qasm2", "qasm3"):
        lines = qpleat.dumps(qpleat.compile(program), format).splitlines()
        assert lines[-3:] == ["reset q;", "t r[0];", "cx r[0], r[1];"]


@pytest.mark.parametrize(
    ("gates", "resets"),
    [
        ("reset 0; h 1; reset 0; reset 0", 1),
        ("anddg 0 1 2; h 0; reset 2", 0),
        ("anddg 0 1 2; reset 0; reset 1", 2),
        ("and 0 1 2; reset 2", 1),
        ("reset 0; h 0; reset 0", 2),
        ("reset 0; h 0; h 0; reset 0", 1),
    ],
)
def test_a_reset_of_a_wire_that_is_zero_is_dropped(gates, resets):
    circuit = Circuit(3)
    for name, *wires in map(str.split, gates.split(";")):
        circuit.add(name, *map(int, wires))
    circuit = PassManager([CancelInverses()]).run(circuit)
    assert sum(gate.name == "reset" for gate in circuit) == resets


def test_a_body_that_may_fail_can_be_inverted():
    program = read("def f(qubit a, bool b) { h a; if (b) { t a; FAIL; } s a; } f(q[0], false);")
    next(op for op in program.walk() if isinstance(op, func.Call)).adjoint = True
    lines = qpleat.dumps(qpleat.compile(program, level=0)).splitlines()
    assert lines[-2:] == ["sdg q[0];", "h q[0];"]
