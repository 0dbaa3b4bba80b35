"""The walker, with domains of this file's own."""

import numpy as np
import pytest
from qiskit.quantum_info import Operator

import qpleat
from qpleat.dialects import flow, func
from qpleat.semantics.execution import BRANCHES, LOOPS, STRAIGHT, Domain, OutOfStepsError, Walker

HEAD = 'OPENQASM 3.0; include "stdgates.inc";\n'


class Possible(Domain):
    """A value that is not known is the set of those that it can have."""

    def __init__(self, program):
        self.walker = Walker(program, self, STRAIGHT | BRANCHES | LOOPS, max_steps=1000)
        self.touched = []

    def leaf(self, op, qubits, angles):
        self.touched += qubits
        return [{False, True}] * len(op.bits)

    def compute(self, op, operands):
        first, *rest = operands
        if isinstance(first, set):
            return {op.evaluate(each, *rest) for each in first}
        return super().compute(op, operands)

    def branch(self, op, subject):
        sides = []
        for number in subject:
            with self.walker.aside() as changes:
                self.walker.block(op.regions[op.choice(number)].block)
            sides.append(changes)
        for variable, at in {place for side in sides for place in side}:
            held = [side.get((variable, at), self.walker.values[variable][at]) for side in sides]
            self.walker.store(variable, at, set().union(*(_as_set(each) for each in held)))


def _as_set(value):
    return value if isinstance(value, set) else {value}


def walked(text):
    program = qpleat.loads(HEAD + text)
    entry, domain = func.entry(program), Possible(program)
    domain.walker.start(entry, [])
    outputs = [op.out for op in entry.start if isinstance(op, flow.Variable) and op.is_output]
    return [domain.walker.elements(output) for output in outputs], domain.touched


def test_a_domain_decides_what_a_branch_on_an_unknown_does():
    outputs, touched = walked(
        """qubit[3] q; output int total; bit b;
        for int i in [0:2] { b = measure q[2 - i]; if (b) { total += 10 * i + 1; } }"""
    )
    assert outputs == [[{0, 1, 11, 12, 21, 22, 32, 33}]]
    assert touched == [2, 1, 0]


def test_steps_run_out():
    with pytest.raises(OutOfStepsError):
        walked("qubit q; while (true) { x q; }")


def test_the_root_of_a_gate_that_reads_a_table():
    gate = "qubit q; gate g a { for int i in {1, 2, 5} { rz(i) a; h a; } }"
    whole, halves = (
        Operator(qpleat.to_qiskit(qpleat.compile(qpleat.loads(HEAD + gate + text), "clifford+rz")))
        for text in ("g q;", "pow(0.5) @ g q; pow(0.5) @ g q;")
    )
    assert whole.equiv(halves, atol=1e-9)
    assert not np.allclose(whole.data, np.eye(2))
