"""Keeping a loop takes nothing from the code around it."""

import pytest

import qpleat
from qpleat.dialects import flow

HEAD = """
operation Find(q : Qubit[]) : Int { for i in 0..3 { X(q[i]); if i == 2 { return i; } } 0 }
"""
SIZED = "mutable n = 0; for i in 0..2 { X(q[i]); n += 1; } use more = Qubit[n];"


def compiled(body):
    entry = f"{{ use q = Qubit[4]; {body} }}"
    return qpleat.compile(qpleat.loads(HEAD, "qsharp", entry), level=0)


def loops(program):
    return sum(isinstance(op, (flow.For, flow.Loop)) for op in program.walk())


def test_a_size_may_be_returned_from_inside_a_loop():
    assert qpleat.count(compiled("use more = Qubit[Find(q)];")).qubits == 6


@pytest.mark.parametrize("loop", ["while i < 3 { BODY }", "repeat { BODY } until i == 3;"])
def test_a_short_while_that_assigns_a_result_needs_no_copy(loop):
    loop = loop.replace("BODY", "X(q[0]); r = M(q[0]); i += 1;")
    flat = "X(q[0]); r = M(q[0]);" * 3
    programs = [compiled(f"mutable (r, i) = (Zero, 0); {body} r") for body in (loop, flat)]
    assert qpleat.dumps(programs[0], "qasm2") == qpleat.dumps(programs[1], "qasm2")


def test_a_size_from_a_short_loop_leaves_the_others_kept():
    tally = "mutable k = 0; for _ in 1..300 { H(q[0]); if M(q[0]) == One { k += 1; } } k"
    assert loops(compiled(SIZED + tally)) == 1
    retry = "mutable r = One; repeat { H(q[0]); T(q[0]); r = M(q[0]); } until r == Zero;"
    assert qpleat.count(compiled(SIZED + retry)).t == qpleat.count(compiled(retry)).t


def test_a_while_that_never_starts_takes_no_qubits():
    loop = "mutable i = 5; while i < 2 { use more = Qubit[5]; X(more[0]); i += 1; }"
    assert qpleat.count(compiled(loop)).qubits == 4


@pytest.mark.parametrize(
    "loop",
    [
        "mutable i = 5; while i < 2 { MORE i += 1; }",
        "for n in 0..1 { mutable i = 0; while i < n / 2 { MORE i += 1; } }",
        "for n in 0..1 { for _ in 1..n / 2 { MORE } }",
        "for n in 0..1 { X(q[0]); if n * n == 2 { MORE } }",
    ],
)
def test_qubits_that_no_trip_allocates_are_not_counted(loop):
    loop = loop.replace("MORE", "use more = Qubit[5]; X(more[0]); X(more[0]);")
    body = f"import Std.Diagnostics.*; StartCountingQubits(); {loop} StopCountingQubits()"
    assert qpleat.run(compiled(body), 1) == qpleat.run(compiled("0"), 1)


def test_a_result_that_a_known_trip_returns_is_recorded_as_one():
    body = "for i in 0..2 { H(q[i]); if i == 1 { return M(q[i]); } } Zero"
    assert "call void @__quantum__rt__result_record_output" in qpleat.dumps(compiled(body), "qir")
