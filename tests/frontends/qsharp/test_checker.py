"""The Q# checker, against the QDK's verdicts on snippets, algorithms and their mutants."""

import itertools
import os
import random
import re
from pathlib import Path

import pytest

from qpleat.diagnostics import CompileError, Source
from qpleat.frontends.qsharp import library, syntax
from qpleat.frontends.qsharp.checker import check, check_expression
from qpleat.frontends.qsharp.checker.signatures import type_of
from qpleat.frontends.qsharp.package import package_of

PRELUDE = (
    "import Std.Math.*; import Std.Arrays.*; import Std.Convert.*;"
    "operation A(q:Qubit):Unit is Adj {} operation C(q:Qubit):Unit is Ctl {}"
    "operation N(q:Qubit):Unit {} struct P {x:Int, y:Double} newtype W = (a:Int, (b:Bool, Double));"
)
SECTIONS = Path(__file__).with_name("checker_snippets.txt").read_text().split("\n# ")[1:]
SNIPPETS = {code: lines for code, *lines in map(str.splitlines, SECTIONS)}
ALGORITHMS = Path(__file__).with_name("checker_algorithms.qs").read_text()
SWAPS = [
    ["Int", "Double", "Bool", "Qubit", "Unit", "Qubit[]"],
    ["+", "-", "*", "/", "%", "<<<", "==", "!=", "<", ">", "or"],
    ["0", "1", "2.0", "1L", "true", "One", "[]", "_", "()"],
    ["X", "H", "Z", "M", "Reset", "CNOT"],
    ["let", "mutable"],
    ["function", "operation"],
    ["->", "=>"],
    ["Adj", "Ctl"],
    ["Adjoint", "Controlled", ""],
    ["ApplyToEach", "ApplyToEachA", "ApplyToEachCA"],
    ["qs", "n", "i", "state", "block", "value", "terms"],
]


def errors(text):
    try:
        check(package_of([Source("test.qs", text)]).namespaces)
    except CompileError as error:
        return [error, *error.others]
    return []


def program(line):
    items = line[1:] if line.startswith("!") else f"operation Go(q:Qubit):Unit{{{line}}}"
    return f"{PRELUDE}\n{items}"


def expression(text):
    return package_of([Source("test.qs", PRELUDE)]).expression(Source("<entry>", text))


def mutant(text, rng):
    """The text with one token swapped for another of its kind."""
    tokens = list(re.finditer(r"[\w.]+|[-=]>|[<>=!]+|\S", text))
    token, kind = rng.choice([(t, kind) for t in tokens for kind in SWAPS if t[0] in kind])
    return text[: token.start()] + rng.choice(kind) + text[token.end() :]


@pytest.fixture(scope="module")
def qdk_error():
    """The QDK's complaint about some items, or None."""
    os.environ["QDK_PYTHON_TELEMETRY"] = "none"
    qsharp = pytest.importorskip("qdk.qsharp")
    qsharp.init()
    numbers = itertools.count()

    def compile_items(text):
        try:
            qsharp.eval(f"namespace N{next(numbers)} {{ {text} }}")
        except qsharp.QSharpError as error:
            return str(error)
        return None

    return compile_items


@pytest.mark.parametrize("code", SNIPPETS)
def test_snippets_get_their_code_and_the_verdict_of_the_qdk(code, qdk_error):
    for line in SNIPPETS[code]:
        found = errors(program(line))
        assert (found[0].code if found else "Accepted") == code, line
        assert bool(qdk_error(program(line))) == bool(found), line


def test_mutants_of_algorithms_get_the_verdict_and_a_line_of_the_qdk(qdk_error):
    assert qdk_error(ALGORITHMS) is None
    assert errors(ALGORITHMS) == []
    rng = random.Random(0)
    for _ in range(80):
        text = mutant(ALGORITHMS, rng)
        theirs, ours = qdk_error(text), errors(text)
        assert bool(ours) == bool(theirs), theirs or ours[0]
        if ours:
            # The QDK stops after its first failing stage, so an earlier fault may be ours alone.
            shown = set(map(int, re.findall(r"^ *(\d+) \|", theirs, re.MULTILINE)))
            assert shown & {error.location.line for error in ours}, theirs


def test_the_standard_library_checks():
    namespaces = library.namespaces()
    assert sum(len(namespace.items) for namespace in namespaces) > 200
    check(namespaces)


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("cases/*/*.qs")), ids=str)
def test_the_cases_check(path):
    assert errors(path.read_text()) == []


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("()", "Unit"),
        ("[(1, [2.0])]", "(Int, Double[])[]"),
        ("Controlled Rx", "((Qubit[], (Double, Qubit)) => Unit is Adj + Ctl)"),
        ("CCNOT(_, _, _)", "((Qubit, Qubit, Qubit) => Unit is Adj + Ctl)"),
        ("x -> P(x, 1.0)", "(Int -> P)"),
        ("Adjoint (q => H(q))", "(Qubit => Unit is Adj)"),
        ("Mapped(IntAsDouble, [1])", "Double[]"),
        ("1.0 - 2.0i", "Complex"),
        ('fail "no"', "Unit"),
    ],
)
def test_the_type_of_an_expression(text, spelled):
    assert str(check_expression(expression(text))) == spelled


def test_the_type_of_an_item():
    assert str(type_of(library.lookup("Std.Arrays.Mapped"))) == "((('T -> 'U), 'T[]) -> 'U[])"


@pytest.mark.parametrize(
    ("text", "functors"),
    [
        ("ApplyToEach(q => H(q), [])", [""]),
        ("ApplyToEachC(q => H(q), [])", ["Ctl"]),
        ("[X, q => H(q)]", ["Adj Ctl"]),
        ("{ let f = q => H(q); let g = q => f(q); Adjoint g }", ["Adj", "Adj"]),
        ("{ let f = q => H(q); q => within { f(q) } apply {} }", ["Adj", ""]),
        ("{ let f = (a, q) => Rx(a, q); Controlled (f(1.0, _)) }", ["Ctl"]),
        ("x -> x + 1", [""]),
    ],
)
def test_lambdas_get_the_functors_that_they_need(text, functors):
    tree = expression(text)
    for _ in range(2):
        check_expression(tree)
        lambdas = [node for node in tree.walk() if isinstance(node, syntax.Lambda)]
        assert [" ".join(sorted(node.functors)) for node in lambdas] == functors


def test_errors_come_in_order_without_cascades():
    found = errors(
        "function Main() : Unit {\n"
        "    let n = 1; n = 2;\n"
        "    let a = n + 1.0;\n"
        "    let b = n[0].x!; for (c, d) in b { Message(c(d) + a); }\n"
        "    use q = Qubit(); let r = Std.Math.Log(n);\n"
        "}"
    )
    assert [(e.code, e.location.line) for e in found] == [
        ("NotAssignable", 2),
        ("TypeMismatch", 3),
        ("NotIndexable", 4),
        ("QuantumInFunction", 5),
        ("TypeMismatch", 5),
    ]
    assert (found[4].message, found[4].location.column) == ("expected Double, found Int", 43)
    assert "IntAsDouble" in found[4].help


def test_at_most_twenty_errors_are_reported():
    found = errors("function Main() : Unit {\n" + "let a : Int = true;\n" * 50 + "}")
    assert [error.location.line for error in found] == list(range(2, 22))


def test_types_of_exponential_size_are_never_expanded():
    doubling = "let a = (a, a); let b = (b, b);" * 100
    (error,) = errors(program(f"let a = []; let b = [1]; {doubling} let c = a == b; X(a);"))
    assert len(error.message) < 1000


def test_long_and_deep_programs():
    chain = " + ".join(["1"] * 150)
    assert errors(program(f"let a = {chain};" + "let a = [a];" * 5000 + "let b = a == a;")) == []
