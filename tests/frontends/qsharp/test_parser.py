import random
import re

import pytest

from qpleat import CompileError, limits
from qpleat.diagnostics import Source
from qpleat.frontends.qsharp import syntax
from qpleat.frontends.qsharp.lexer import KEYWORDS
from qpleat.frontends.qsharp.package import package_of
from qpleat.frontends.qsharp.parser import parse_expression, parse_file

TOUR = """\
namespace Tour.Inner {
    open Microsoft.Quantum.Arrays;
    import Std.Math.PI as Pi, Std.Convert.*;
    export Pair, Turn as Spin;
    newtype Pair = (First : Int, (Double, Last : Bool[]));
    struct Point { X : Int, Y : Int, }
    @Config(not Base)
    internal function Two<'T : Add, 'U : Eq + Show>(x : 'T, (_ : 'U, f : Int -> Int)) : 'T { x + x }
    operation Turn(q : Qubit) : Unit is Adj + Ctl {
        body (...) { Rz(Pi() / 2., q); }
        adjoint invert;
        controlled (cs, ...) { Controlled Adjoint S(cs, q); }
        controlled adjoint auto;
    }
    operation Run(θ : Double, op : (Qubit => Unit is Adj)) : Int {
        use (a, bs) = (Qubit(), Qubit[3]);
        borrow c = Qubit() { within { H(c); } apply { op(c); } }
        mutable (n, xs) = (0x1F, [0, size = 4]);
        set xs w/= 0 <- -n ^ 2;
        xs[1] = n > 1 ? 2 | 3;
        n <<<= 1;
        for i in 0..2..Length(xs[1...]) { if i == 0 { continue; } elif not true { break; } else {} }
        while n < 3 and n != 2 { n += 1; }
        repeat { X(a); } until M(a) == One fixup { Reset(a); }
        parallel within 2 { ApplyToEach(q => Rx(θ, q), bs[...1]); }
        let p = new Point { ...Point(1, 2), Y = Pair(1, (1e-3, []))::First };
        let (g, _) = (Two(_, (1L, x -> x)), p w/ X <- 1);
        function Local() : String { "a\\n" }
        if n < 0 { fail $"{Local()} and {n}"; }
        return g(p.X) &&& ~~~1;
    }
}
"""


def expression(text):
    with limits.deep_recursion():
        return parse_expression(Source("e", text))


def resolved(text):
    with limits.deep_recursion():
        return package_of([Source("a.qs", text)])


def shape(node):
    match node:
        case syntax.Name():
            return ".".join(node.parts)
        case syntax.Literal():
            return repr(node.value)
    head = getattr(node, "operator", None) or type(node).__name__
    return f"({' '.join([head, *map(shape, node.children())])})"


@pytest.fixture(scope="module")
def qsharp():
    return pytest.importorskip("qdk.qsharp")


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("-a ^ b ^ c", "(- (^ a (^ b c)))"),
        ("not a == b", "(== (not a) b)"),
        ("a or b and c < d ||| e", "(or a (and b (< c (||| d e))))"),
        ("a ^^^ b &&& c <<< d + e * f", "(^^^ a (&&& b (<<< c (+ d (* e f)))))"),
        ("Controlled Adjoint a[0](b)", "(Call (Controlled (Adjoint (Index a 0))) b)"),
        ("f(a)!::B[1]", "(Index (Field (! (Call f a))) 1)"),
        ("a ? b | c ? d | e", "(If a b (If c d e))"),
        ("a w/ 0..1 <- b w/ 2 <- c", "(Update (Update a (Range 0 1) b) 2 c)"),
        ("set a w/= 0 <- b", "(Assign (Index a 0) b)"),
        ("a and= b or c", "(and a (or b c))"),
        ("1..2", "(Range 1 2)"),
        ("1...", "(Range 1)"),
        ("x -> y -> x + y", "(Lambda (Bind) (Lambda (Bind) (+ x y)))"),
        ("{ if a {} -1 }", "(Block (Evaluate (If a (Block))) (- 1))"),
        ("{ use q = Qubit() { 1 } }", "(Block (Block (Use (Bind) (Qubits)) (Block 1)))"),
        ("[a, size]", "(Array a size)"),
        ('$"a{$"{ {1} }"}b{"}"}"', "(Interpolation (Interpolation (Block 1)) '}')"),
    ],
)
def test_grouping(text, tree):
    assert shape(expression(text)) == tree


@pytest.mark.parametrize(
    "text",
    [
        *("0b1_01", "0o17", "0XfF", "007", "1_000", "0x8000000000000000", "9223372036854775808"),
        *("0xFFFFFFFFFFFFFFFFFL", "12L", "1.", "1.e2", "1_0.5E-3", "1e999", "2.5i"),
        *(r'"a\t\"\\n"', '"two\nlines // here"'),
    ],
)
def test_literals_have_the_values_that_qdk_gives(qsharp, text):
    qsharp.init()
    literal = expression(text)
    value = literal.value * 1j if literal.kind == "Imaginary" else literal.value
    expected = qsharp.eval(text)
    assert (type(value), value) == (type(expected), expected)


def test_a_bigint_may_have_any_length():
    assert expression("1" + "0" * 9000 + "L").value == 10**9000


def test_random_operators_group_as_in_qdk(qsharp):
    def parenthesised(node):
        if isinstance(node, syntax.Binary):
            return f"({parenthesised(node.left)} {node.operator} {parenthesised(node.right)})"
        if isinstance(node, syntax.Unary):
            return f"({node.operator} {parenthesised(node.operand)})"
        return str(node.value)

    def outcome(text):
        try:
            return qsharp.eval(text)
        except qsharp.QSharpError:
            return None

    qsharp.init()
    rng = random.Random(1)
    signs = ["+", "-", "*", "/", "%", "^", "<<<", ">>>", "&&&", "|||", "^^^"]
    values = 0
    for _ in range(150):
        terms = [rng.choice(["", "", "-", "~~~"]) + str(rng.randint(1, 9)) for _ in range(4)]
        text = terms[0] + "".join(f" {rng.choice(signs)} {term}" for term in terms[1:])
        value = outcome(text)
        assert outcome(parenthesised(expression(text))) == value, text
        values += value is not None
    assert values > 75


def test_declarations():
    (namespace,) = parse_file(Source("a.qs", TOUR), "a")
    items = {item.name: item for item in namespace.items if not isinstance(item, syntax.Import)}
    assert items["Pair"].fields == {"First": (0,), "Last": (1, 1)}
    assert items["Two"].is_internal
    assert [bound.name for bound in items["Two"].type_parameters[1].classes] == ["Eq", "Show"]
    kinds = [(each.kind, each.directive) for each in items["Turn"].specialisations]
    assert kinds[1:] == [
        ("adjoint", "invert"),
        ("controlled", None),
        ("controlled adjoint", "auto"),
    ]


@pytest.mark.parametrize(
    ("tail", "functors"),
    [
        ("is Adj + Ctl * Adj {}", {"Adj"}),
        ("is (Adj + Ctl) * Ctl {}", {"Ctl"}),
        ("{ body ... {} adjoint self; }", {"Adj"}),
        ("{ body ... {} adjoint controlled auto; }", {"Adj", "Ctl"}),
    ],
)
def test_functors(tail, functors):
    assert resolved(f"operation Main() : Unit {tail}").entry().functors == functors


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ("{ let a = 1\n\n  a }", (1, 12), "`;`"),
        ("a && b", (1, 3), "`and`"),
        ("a || b", (1, 3), "`or`"),
        ("if a {} else if b {}", (1, 14), "elif"),
        ("for (i in a) {}", (1, 5), "parentheses"),
        ("new Int[3]", (1, 8), "size"),
        ("{ let body = 1; }", (1, 7), "keyword"),
        ('1 +\n "é', (2, 2), '"'),
        ('$"a{1}', (1, 1), '"'),
        (r'"\q"', (1, 1), "escapes"),
        ("9223372036854775809", (1, 1), "BigInt"),
        ("0xFFFFFFFFFFFFFFFF", (1, 1), "BigInt"),
        ("1e+", (1, 1), "1e-3"),
        ("{ {}", (1, 1), "}"),
        ("a + b -> c", (1, 3), "parentheses"),
    ],
)
def test_errors_are_located_and_say_what_to_do(text, place, advice):
    with pytest.raises(CompileError) as caught:
        expression(text)
    error = caught.value
    assert (error.code, (error.location.line, error.location.column)) == ("Syntax", place)
    assert advice in error.help


@pytest.mark.parametrize(
    ("before", "middle", "after"),
    [
        ("(", "1", ")"),
        ("(1 + ", "1", ")"),
        ("[", "1", "]"),
        ("if true {", "1", "}"),
        ("- ", "1", ""),
        ("x -> ", "1", ""),
        ("2 ^ ", "1", ""),
        ('$"{', "1", '}"'),
        ("use q = Qubit() {", "", "}"),
        ("function F() : Unit {", "", "}"),
    ],
)
def test_nesting_is_limited(before, middle, after):
    assert resolved(f"function Main() : Int {{ {before * 200}{middle}{after * 200} }}").entry()
    with pytest.raises(CompileError, match="LimitExceeded"):
        resolved(f"function Main() : Int {{ {before * 202}{middle}{after * 202} }}")


@pytest.mark.parametrize(
    "chain",
    [
        lambda n: "a" + " + a" * n,
        lambda n: "if a {}" + " elif a {}" * n,
        lambda n: "a ? a | " * n + "a",
    ],
)
def test_long_chains(chain):
    assert resolved(f"function Main(a : Int) : Int {{ {chain(10**4)} }}").entry()
    with pytest.raises(CompileError, match="LimitExceeded"):
        expression(chain(20_001))


def test_long_lists_are_not_chains():
    assert len(expression("[" + "1+1," * 30_000 + "]").elements) == 30_000
    assert len(expression("{" + "a[0];" * 30_000 + "}").statements) == 30_000


def mutants(count, seed):
    rng = random.Random(seed)
    tokens = re.findall(r"""\$?"[^"]*"|w/=?|'?\w+|\.+|[-+*/<>=&|^~!:]+|\S""", TOUR)
    spans = [
        match.span() for match in re.finditer("|".join(map(re.escape, _longest(tokens))), TOUR)
    ]
    words = sorted({*tokens, *KEYWORDS})
    for _ in range(count):
        start, stop = rng.choice(spans)
        word = rng.choice(words)
        yield (
            TOUR[:start]
            + rng.choice([" ", f" {word} ", f" {word} {TOUR[start:stop]}"])
            + TOUR[stop:]
        )


def _longest(tokens):
    return sorted(set(tokens), key=lambda token: (-len(token), token))


def disagreement(qsharp, text):
    """Syntax and name errors only: the type checker has tests of its own."""
    qsharp.init()
    try:
        qsharp.eval(text)
        theirs = ""
    except qsharp.QSharpError as error:
        theirs = str(error)
    try:
        resolved(text)
    except CompileError as error:
        return None if theirs else str(error)
    return theirs if re.search(r"Qsc\.(Lex|Parse)", theirs) else None


def test_mutants_are_accepted_and_refused_as_by_qdk(qsharp):
    qsharp.init()
    qsharp.eval(TOUR)
    for text in [TOUR, *mutants(40, seed=1)]:
        assert not disagreement(qsharp, text), text


def test_damaged_text_gives_only_located_errors():
    refused = 0
    for text in [*mutants(300, seed=2), *(TOUR[:n] for n in range(0, len(TOUR), 7))]:
        try:
            resolved(text)
        except CompileError as error:
            assert error.location.file == "a.qs" and error.help
            refused += 1
    assert refused > 400


@pytest.mark.parametrize(("old", "new"), [("using", "use"), ("borrowing", "borrow")])
def test_a_retired_statement_names_its_successor(old, new):
    text = f"operation F() : Unit {{\n{old} (q = Qubit()) {{ H(q); }} }}"
    with pytest.raises(CompileError) as caught:
        parse_file(Source("a.qs", text), "a")
    assert (str(caught.value.location), caught.value.help[: 7 + len(new)]) == (
        "a.qs:2:1",
        f"write `{new}",
    )
