"""Quantum programs count and run alike in both forms."""

import pytest
from flow_programs import Sketch, flattened, raised
from random_programs import random_program
from simulate import distance, distribution

import qpleat
from qpleat.circuit import Circuit
from qpleat.diagnostics import UNKNOWN
from qpleat.dialects import flow, quantum
from qpleat.integrations import run as runner
from qpleat.ir import I1
from qpleat.staging.emitter import Emitter, Qubit

pytestmark = pytest.mark.filterwarnings("ignore:.*UncheckedIndex")

HEADER = 'OPENQASM 3.0; include "stdgates.inc"; qubit[4] q; bit[4] c; reset q;'
SOURCES = [
    "for int i in [1:1000000000] { h q[0]; t q[0]; }",
    "for int i in [0:3] { for int j in [0:i - 1] { cx q[i], q[j]; t q[j]; h q[j]; } }",
    "for int i in [3:-1:0] { h q[i]; c[i] = measure q[i]; if (c[i]) { break; } t q[i]; }",
    "for int i in [0:9] { h q[0]; c[0] = measure q[0]; if (c[0]) { continue; } t q[1]; h q[1]; }",
    "while (!c[0]) { h q[0]; t q[0]; h q[0]; c[0] = measure q[0]; }",
    "h q[0]; c[0] = measure q[0]; if (c[0]) { t q[1]; h q[1]; t q[1]; } else { t q[2]; }",
]


@pytest.mark.parametrize("source", SOURCES)
def test_counts_survive_the_round_trip(source):
    program = qpleat.loads(HEADER + source, "qasm")
    expected = qpleat.count(qpleat.compile(program, level=0))
    assert qpleat.count(qpleat.compile(flattened(program), level=0)) == expected
    assert qpleat.count(flattened(qpleat.compile(program, level=0))) == expected


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_behave_alike(seed):
    program = qpleat.loads(random_program(seed), "qasm")
    expected = distribution(program)
    flat = flattened(program)
    compiled = qpleat.compile(flat, "clifford+rz")
    for form in (flat, raised(flat), compiled, qpleat.loads(qpleat.dumps(compiled), "qasm")):
        assert distance(distribution(form), expected) < 1e-6


@pytest.mark.parametrize("seed", range(2))
def test_qirrunner_agrees_on_both_forms(seed):
    program = qpleat.compile(qpleat.loads(random_program(seed), "qasm"), "clifford+rz", level=0)
    flat = flattened(program)
    expected = runner.run(program, 100, seed)
    assert runner.run(flat, 100, seed) == runner.run(raised(flat), 100, seed) == expected


def test_a_qubit_chosen_in_a_loop_is_used_after_it():
    s = Sketch()
    emitter, counter = Emitter(s.main, []), s.variable()
    register = s.add(quantum.Allocate, label="q", out=quantum.QREG(4)).out
    bits = s.add(flow.Variable, label="c", is_output=True, is_bit=True, out=flow.ARRAY(I1, 4)).out
    body, end = s.blocks(2)
    s.branch([], [body])
    s.block = body
    index = s.load(counter)
    qubit = s.add(quantum.Extract, register=register, index=index, out=quantum.QUBIT).out
    s.store(counter, s.compute("addi", index, 1))
    s.branch([s.compute("slt", index, 2)], [body, end])
    flip, measure = Circuit(1), Circuit(1, 1)
    flip.add("x", 0)
    measure.add("measure", 0, bit=0)
    with emitter.within(end):
        emitter.gates(flip, [Qubit(qubit)], location=UNKNOWN)
    with emitter.within(end):
        for at in range(4):
            emitter.gates(measure, [Qubit(register, at)], [(bits, at)], location=UNKNOWN)
    end.append(flow.Return(UNKNOWN))
    s.program.verify()
    assert dict(qpleat.run(raised(s.program), shots=1)) == {"0010": 1}
