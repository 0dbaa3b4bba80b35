"""Classical values and control flow, by running programs whose outputs are known."""

import json
from pathlib import Path

import pytest
from qasm_facts import FACTS

import qpleat
from qpleat.dialects import flow, func, quantum

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
CASES = Path(__file__).parents[2] / "cases"
EXPECTED = json.loads((CASES / "regressions" / "expected.json").read_text())


def program_for(statements, condition):
    return qpleat.loads(
        f"""{HEAD}output bit[2] out; qubit[2] q; qubit[2] flag; x q[0]; bit one = measure q[0];
        {statements}
        if ({condition}) x flag[0]; else x flag[1];
        out = measure flag;"""
    )


@pytest.mark.parametrize(("statements", "condition"), FACTS, ids=range(len(FACTS)))
def test_fact(statements, condition):
    program = program_for(statements, condition)
    program.verify()
    assert qpleat.run(program, 1) == {"10": 1}


@pytest.mark.parametrize(("statements", "condition"), FACTS, ids=range(len(FACTS)))
def test_our_output_reads_back(statements, condition):
    text = qpleat.dumps(qpleat.compile(program_for(statements, condition), level=0))
    assert qpleat.run(qpleat.loads(text), 1) == {"10": 1}


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".qasm")])
def test_regression(name):
    counts = qpleat.run(qpleat.load(CASES / "regressions" / name), 100, seed=1)
    assert set(counts) == set(EXPECTED[name]["distribution"])


def test_end_within_a_subroutine():
    text = """def stop(bit b) { if (b) end; } def outer(bit b) { stop(b); }
        qubit q; bit[2] c; x q; c[0] = measure q; outer(c[0]); c[1] = measure q;"""
    assert qpleat.run(qpleat.loads(HEAD + text), 1) == {"10": 1}


def test_inputs_and_outputs():
    def signature(text):
        entry = func.entry(qpleat.loads(HEAD + text))
        outputs = [op.label for op in entry.start if isinstance(op, flow.Variable) and op.is_output]
        return [value.hint for value in entry.start.arguments], outputs

    assert signature("bit b; int n; bit[2] a; { bit local; }") == ([], ["b", "a"])
    assert signature("bit b; output int n; input angle t; input int[8] k;") == (["t", "k"], ["n"])


def test_hardware_qubits_keep_their_numbers():
    text = "bit[2] c; x $2; cx $2, $0; c[0] = measure $1; c[1] = measure $0;"
    program = qpleat.loads(HEAD + text)
    assert (qpleat.count(program).qubits, qpleat.run(program, 1)) == (3, {"01": 1})


def test_structure_is_kept():
    doubling = "".join(f"gate g{n + 1} a {{ g{n} a; h a; g{n} a; }}" for n in range(60))
    uses = "qubit q; for int i in [1:1000000000] g60 q; pow(1000000000) @ t q;"
    ops = list(qpleat.loads(f"{HEAD}gate g0 a {{ t a; }} {doubling} {uses}").walk())
    assert sum(len(op.circuit) for op in ops if isinstance(op, quantum.Apply)) < 1000
    assert sum(isinstance(op, flow.For) for op in ops) == 2
