"""`run` fails the facts about the state that the QDK fails, and they cost nothing elsewhere."""

import pickle
import random
import re

import pytest
from click.testing import CliRunner
from qdk_oracle import qdk

import qpleat
from qpleat.cli import main

HELPERS = """import Std.Diagnostics.*, Std.Arithmetic.*;
operation Clean(qs : Qubit[]) : Unit { for q in qs { Fact(CheckZero(q), "clean"); } }
operation Stays(op : Qubit => Unit) : Bool {
    use a = Qubit(); for _ in 1..3 { op(a); } let ok = CheckZero(a); Reset(a); ok
}
operation Insist(ok : Bool, q : Qubit) : Unit { for _ in 1..6 { X(q); } Fact(ok, "insisted"); }
operation Flip(q : Qubit) : Unit is Adj + Ctl {
    body ... { Fact(CheckZero(q), "body"); X(q); }
    adjoint ... { X(q); Fact(CheckZero(q), "adjoint"); }
    controlled (cs, ...) { Fact(CheckZero(q), "controlled"); Controlled X(cs, q); }
    controlled adjoint (cs, ...) { Controlled X(cs, q); Fact(CheckZero(q), "both"); }
}
"""


def source(body):
    return f"""{HELPERS}operation Main() : Result[] {{
        use q = Qubit[3];
        {body}
        MResetEachZ(q) }}"""


def theirs(text):
    qdk.init()
    qdk.eval(text)
    try:
        qdk.run("Main()", 30, seed=1)
    except qdk.QSharpError as error:
        return re.search(r"program failed: (\w+)", str(error))[1]
    return None


def ours(text, program):
    try:
        qpleat.run(program, 30, seed=1)
    except qpleat.CompileError as error:
        assert error.code == "ProgramFailed", str(error)
        word = error.message.removeprefix("program failed: ")
        assert f'"{word}"' in text.splitlines()[error.location.line - 1]
        return word
    return None


def equal(a, b, n=1):
    return f"CheckOperationsAreEqual({n}, r => {a}, r => {b})"


CASES = [
    ('X(q[0]); Fact(CheckZero(q[0]), "f");', "f"),
    ('X(q[0]); Fact(CheckZero(q[1]), "t"); Fact(not CheckZero(q[0]), "u");', None),
    ('H(q[0]); H(q[0]); Fact(not CheckZero(q[0]), "f");', "f"),
    ('H(q[0]); Fact(CheckZero(q[0]) == false, "t"); Fact(true != CheckZero(q[1]), "f");', "f"),
    ('H(q[0]); Fact(not CheckAllZero(q), "t"); H(q[0]); Fact(CheckAllZero(q), "u");', None),
    ('H(q[2]); Fact(CheckAllZero(q[0..1] + q[0..0]), "t"); Fact(CheckAllZero(q), "f");', "f"),
    ('Fact(CheckAllZero([]), "t"); Fact(not CheckAllZero(q), "f");', "f"),
    ('Ry(2.1e-5, q[0]); Fact(not CheckZero(q[0]), "t"); Fact(CheckAllZero(q), "f");', "f"),
    ('Ry(1.9e-5, q[0]); Fact(CheckZero(q[0]), "t"); Fact(not CheckZero(q[0]), "f");', "f"),
    ('Rx(0.3, q[0]); Rx(0.4, q[0]); Rx(-0.7, q[0]); Fact(CheckZero(q[0]), "t");', None),
    ('let ok = CheckZero(q[0]); X(q[0]); Fact(ok, "t"); Fact(not ok, "f");', "f"),
    ('let ok = CheckZero(q[0]); X(q[0]); for _ in 1..9 { H(q[1]); Fact(ok, "t"); }', None),
    ('Fact(Stays(Z), "t"); Fact(not Stays(X), "u"); Fact(not Stays(Z), "f");', "f"),
    ("Insist(CheckZero(q[0]), q[0]); X(q[0]); Insist(CheckZero(q[0]), q[0]);", "insisted"),
    ("Clean(q); X(q[1]); Clean(q);", "clean"),
    ("use big = Qubit[600]; Clean(big); X(big[599]); Clean(big);", "clean"),
    ('use big = Qubit[600]; X(big[598]); Fact(CheckAllZero(big), "f");', "f"),
    ('for i in 1..400 { Fact(CheckZero(q[0]), "f"); if i == 399 { X(q[0]); } }', "f"),
    ('for _ in 1..400 { X(q[0]); Fact(not CheckZero(q[0]), "t"); X(q[0]); }', None),
    ("Flip(q[0]); Adjoint Flip(q[0]); within { Flip(q[0]); } apply { Z(q[0]); }", None),
    ("Adjoint Flip(q[0]);", "adjoint"),
    ("H(q[0]); Controlled Flip([q[0]], q[1]); Controlled Adjoint Flip([q[0]], q[1]);", None),
    ("H(q[0]); Controlled Adjoint Flip([q[0]], q[1]);", "both"),
    ('H(q[0]); if M(q[0]) == Zero { Fact(CheckZero(q[0]), "t"); } else { Clean(q[1...]); }', None),
    ('H(q[0]); if M(q[0]) == One { Fact(CheckZero(q[0]), "f"); }', "f"),
    ('H(q[0]); Fact(CheckZero(q[M(q[0]) == One ? 1 | 0]), "t");', None),
    ('repeat { Fact(CheckZero(q[0]), "t"); H(q[0]); } until MResetZ(q[0]) == One;', None),
    (f'Fact({equal("X(r[0])", "H(r[0])")}, "f");', "f"),
    (f'Fact({equal("Rz(1.0, r[0])", "R1(1.0, r[0])")}, "t");', None),
    (f'Fact({equal("S(r[0])", "Adjoint S(r[0])")}, "f");', "f"),
    (f'Fact({equal("Rz(1.0, r[0])", "Rz(1.0001, r[0])")}, "f");', "f"),
    (f'Fact(not {equal("CNOT(r[0], r[1])", "CNOT(r[1], r[0])", 2)}, "t"); Clean(q);', None),
    (f'Fact({equal("Reset(r[0])", "I(r[0])")}, "f");', "f"),
    (f'Fact({equal("IncByI(3, r)", "Adjoint IncByI(5, r)", 3)}, "t");', None),
]


# Each run starts a simulator, so the true facts share one.
TRUE = "\n".join(f"{{ {body} ResetAll(q); }}" for body, failure in CASES if not failure)


@pytest.mark.parametrize(
    ("body", "failure"), [pytest.param(TRUE, None, id="true"), *(c for c in CASES if c[1])]
)
def test_facts_fail_as_in_the_qdk(body, failure):
    text = source(body)
    assert theirs(text) == failure
    assert ours(text, qpleat.compile(qpleat.loads(text, "qsharp"), epsilon=0.01)) == failure


@pytest.mark.parametrize("seed", range(4))
def test_random_facts(seed):
    rng, lines = random.Random(seed), []
    gates = ["H({})", "X({})", "T({})", "CNOT({}, {})", "CCNOT({}, {}, {})", "SWAP({}, {})"]
    qdk.init()
    qdk.eval("use q = Qubit[3];")
    for number in range(12):
        wires = [f"q[{i}]" for i in rng.sample(range(3), 3)]
        gate = rng.choice(gates).format(*wires)
        check = rng.choice(["CheckZero({})", "CheckAllZero([{}, {}])"]).format(*wires)
        is_true = qdk.eval(f"{gate}; Std.Diagnostics.{check}") != (number == 11 and seed % 2 == 1)
        lines.append(f'{gate}; Fact({"not " * (not is_true)}{check}, "n{number}");')
    text = source("\n".join(lines))
    assert ours(text, qpleat.loads(text, "qsharp")) == ("n11" if seed % 2 else None)


def test_assertions_cost_nothing_and_promise_nothing():
    facts = f'Fact(CheckAllZero(q), ""); Fact({equal("T(r[0])", "H(r[0])", 5)}, ""); Clean(q);'
    body = "H(q[0]); T(q[0]); {} T(q[0]); CNOT(q[0], q[1]); H(q[0]);"
    written = [
        qpleat.dumps(qpleat.compile(qpleat.loads(source(body.format(middle)), "qsharp")))
        for middle in (facts, "")
    ]
    assert written[0] == written[1]


def test_a_copy_is_checked_too():
    text = source(CASES[0][0])
    assert ours(text, pickle.loads(pickle.dumps(qpleat.loads(text, "qsharp").clone()))) == "f"


def test_the_checks_see_the_draws_of_the_program():
    body = """let n = Std.Random.DrawRandomInt(0, 2); X(q[n]);
        Fact(CheckZero(q[0]), "f");"""
    for seed in range(2):
        program = qpleat.loads(source(body), "qsharp", random_seed=seed)
        is_flipped = "x q[0];" in qpleat.dumps(program)
        assert ours(source(body), program) == ("f" if is_flipped else None)


@pytest.mark.parametrize("way", ['{ Fact(ok, ""); }', '{ return [One, One, One]; } Fact(ok, "");'])
def test_a_fact_that_may_not_follow_its_check_is_not_run(way):
    body = f"H(q[0]); let ok = CheckZero(q[0]); if M(q[1]) == One {way}"
    program = qpleat.compile(qpleat.loads(source(body), "qsharp"))
    with pytest.raises(qpleat.CompileError, match="same branch"):
        qpleat.run(program)


def test_the_command(tmp_path):
    path = tmp_path / "facts.qs"
    path.write_text(source(CASES[0][0]))
    result = CliRunner().invoke(main, ["run", str(path), "-O3"])
    assert result.exit_code == 1
    assert "error[ProgramFailed]: program failed: f" in result.stderr
    path.write_text(source(CASES[1][0]))
    assert CliRunner().invoke(main, ["run", str(path), "--shots=5"]).stdout == "100  5\n"
