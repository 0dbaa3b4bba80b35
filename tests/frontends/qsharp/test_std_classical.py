"""The classical half of the library gives what the QDK's gives, failures included."""

import itertools
import math
import random
import re
from functools import cache
from pathlib import Path

import pytest
import qdk
from qdk import qsharp
from simulate import distribution

import qpleat.qsharp
from qpleat.diagnostics import CompileError
from qpleat.frontends.qsharp import library

STD = Path(library.__file__).with_name("std")
COMPARED = ["Core", "Math", "Arrays", "Convert", "Range", "Logical"]
DECLARATION = re.compile(r"^(function|operation|struct) (\w+) ?(.*?)(?: \{)?$", re.MULTILINE)
FAILS = "fails"
NUMBERS = itertools.count()


def declarations(namespace):
    text = (STD / f"{namespace}.qs").read_text(encoding="utf-8")
    return {name: (kind, signature) for kind, name, signature in DECLARATION.findall(text)}


SIGNATURES = {
    f"Std.{namespace}.{name}": signature
    for namespace in [*COMPARED, "Diagnostics"]
    for name, (kind, signature) in declarations(namespace).items()
    if kind != "struct" and (namespace in COMPARED or signature.endswith("Double)"))
}
# It takes only literals, so it is among the edge cases.
del SIGNATURES["Std.Core.ConfigValue"]

# These are computed in another order than the QDK's, so their last digits may differ.
APPROXIMATE = {"LogGammaD", "LogFactorialD", "PowC", "PowCP", "ApproximateFactorial"}
# Their time or memory grows with an argument's value.
SMALL_ONLY = {
    *("Repeated", "DrawMany", "Padded", "SequenceI", "SequenceL", "Windows", "FactorialL"),
    *("IntAsBoolArray", "BigIntAsBoolArray", "DoubleAsStringWithPrecision", "Binom", "Chunks"),
}
LARGE = [2**31, 2**53 + 1, 10**12 + 39, 2**62, 2**63 - 1, -(2**63 - 1), -(10**15)]
DOUBLES = ["0.0", "-0.0", "1.0", "-1.0", "0.5", "-0.5", "1.5", "-2.5", "8.0", "1000.0"]
EXTREMES = ["1e-16", "-1e-15", "1e30", "-1e30", "1e308", "(0.0/0.0)", "(1.0/0.0)", "(-1.0/0.0)"]
CALLABLES = {
    "predicate": ["x -> x % 2 == 0", "x -> x > 3", "x -> 6 / x > 1", "_ -> true"],
    "comparison": ["(a, b) -> a <= b", "(a, b) -> a / 4 < b / 4", "(a, b) -> a / 4 >= b / 4"],
    "folder": ["(a, b) -> 3 * a - b"],
    "op": ["x => [x]"],
    "action": ["x => (x, x + 1)"],
}
MAPPERS = {"FlatMapped": "x -> [x, size = x &&& 3]", "MappedByIndex": "(i, x) -> i * x"}


def argument(rng, kind, wild):
    """A random value of a type; type variables stand for `Int`."""
    if kind.endswith("[]"):
        element, length = kind[:-2], rng.choice([0, 1, 2, 2, 3, 3, 4, 7])
        if element.endswith("[]") and rng.random() < 0.7:
            width = rng.choice([1, 2, 3, length or 1])
            items = [str([rng.randrange(99) for _ in range(width)]) for _ in range(length + 1)]
        else:
            items = [argument(rng, element, wild) for _ in range(length + 1)]
        return f"[{', '.join(items)}][1...]"
    if kind.startswith("("):
        return f"({', '.join(argument(rng, part, wild) for part in kind[1:-1].split(', '))})"
    if kind.startswith("Complex"):
        return f"Std.Math.{kind}{argument(rng, '(Double, Double)', wild)}"
    if kind == "Double":
        if rng.random() < 0.5:
            return rng.choice(DOUBLES + EXTREMES * wild)
        return repr(rng.uniform(-1, 2) * rng.choice([1, 10]))
    if kind == "Range":
        return f"({rng.randint(-5, 5)})..({rng.randint(-3, 3)})..({rng.randint(-5, 5)})"
    if kind in (words := {"Bool": "true false", "Result": "Zero One"}):
        return rng.choice(words[kind].split())
    number = rng.choice([rng.randint(-2, 4), rng.randint(0, 3), rng.randint(-20, 100)])
    if wild and rng.random() < 0.4:
        number = rng.choice(LARGE) * (rng.choice([1, 10**20 + 1]) if kind == "BigInt" else 1)
    return f"{number}L" if kind == "BigInt" else str(number)


def random_call(rng, name):
    short = name.rpartition(".")[2]
    parameters = SIGNATURES[name].partition("(")[2].rpartition(") : ")[0]
    wild = short not in SMALL_ONLY | APPROXIMATE and rng.random() < 0.5
    choices = {**CALLABLES, "mapper": [MAPPERS.get(short, "x -> [x + 1]")]}
    arguments = [
        rng.choice(choices[parameter]) if ">" in kind else argument(rng, kind, wild)
        for parameter, kind in re.findall(r"(\w+) : (.*?)(?=, \w+ : |$)", parameters)
    ]
    return f"{name}({', '.join(arguments)})"


@cache
def ours():
    return qpleat.qsharp.loads("")


@pytest.fixture(scope="module", autouse=True)
def fresh_qdk():
    qsharp.init()


def outcome(error, evaluate, argument):
    try:
        return evaluate(argument)
    except error:
        return FAILS


def numbers(text):
    return [float(number) for number in re.findall(r"-?(?:[\d.]+|inf|NaN)", text)]


def check(calls):
    """Compares calls of one callable as text, which tells -0.0 from 0.0 and has NaN equal NaN."""
    name = calls[0].partition("(")[0]
    unwrap = "!" * bool(re.search(r"Complex(Polar)?$", SIGNATURES.get(name, "")))
    texts = [f'$"{{({call}){unwrap}}}"' for call in calls]
    # The QDK takes far longer to compile an expression than to call an operation.
    cases = "".join(f"if i == {i} {{ return {text}; }}" for i, text in enumerate(texts))
    case = f"Case{next(NUMBERS)}"
    qsharp.eval(f'operation {case}(i : Int) : String {{ {cases} "" }}')
    expected = [outcome(qsharp.QSharpError, getattr(qdk.code, case), i) for i in range(len(calls))]
    for text, value in zip(texts, expected, strict=True):
        actual = outcome(CompileError, ours().eval, text)
        if name.rpartition(".")[2] in APPROXIMATE:
            close = pytest.approx(numbers(value), rel=1e-11, abs=1e-13, nan_ok=True)
            assert numbers(actual) == close, text
        else:
            assert actual == value, text
    assert set(expected) != {FAILS}


@pytest.mark.parametrize("name", SIGNATURES)
def test_random_arguments(name):
    rng = random.Random(name)
    check(sorted({random_call(rng, name) for _ in range(20)}))


def each(names, arguments):
    return [[f"Std.{name}({argument})" for argument in arguments] for name in names.split()]


@pytest.mark.parametrize(
    "calls",
    [
        *each(
            "Math.Floor Math.Ceiling Math.Round Math.RoundHalfAwayFromZero Math.Truncate",
            [*DOUBLES, *EXTREMES, "1.1e-15", "0.49999999999999994", "0.5000000000000001"],
        ),
        *each("Math.Lg Math.Log10", ["536870912.0", "1000.0", "0.0"]),
        *each("Math.FactorialI Math.ApproximateFactorial", [20, 21, 169, 170]),
        *each("Math.Binom", ["30, 15", "60, 30", "100, 50", "170, 2", "200, 3", "1000, 2"]),
        *each("Math.AbsI Math.HammingWeightI Math.TrailingZeroCountI", ["1 <<< 63"]),
        *each("Math.ExpModI", ["3, 1000, 1000000000039", "2, 0, 1", "7, 123456789, 2147483647"]),
        *each("Convert.BoolArrayAsInt", ["[true, size = 63]", "[false, size = 64]"]),
        *each("Convert.IntAsBoolArray", ["1 <<< 62, 62", "1 <<< 62, 63", "1 <<< 62, 70"]),
        *each("Convert.BoolArrayAsBigInt", ["[true, size = 8]", "[true, size = 200]"]),
        *each("Convert.BigIntAsInt", ["2L^63", "-(2L^63)"]),
        *each("Convert.DoubleAsStringWithPrecision", ["2.5, 0", "0.0/0.0, 0", "-1.0/0.0, 2"]),
        *each("Core.ConfigValue", ['"size", 3', '"on", true']),
        *each("Range.RangeReverse", ["1..2..0", "-3..-3..-1", "5..3..1", "1..2..6"]),
        *each("Random.DrawRandomInt", ["2, 1", "4, 4"]),
        *each("Random.DrawRandomDouble", ["2.0, 1.0", "1.0, 1.0"]),
        *each("Random.DrawRandomBool", ["0.0", "1.0", "2.0"]),
    ],
    ids=lambda calls: calls[0].partition("(")[0],
)
def test_edge_cases(calls):
    check(calls)


@pytest.mark.parametrize(
    "expression",
    [
        "Repeated(0, 10^12)",
        "Std.Arrays.Padded(-(10^12), 0, [1])",
        "Std.Arrays.SequenceI(0, 10^12)",
        "Std.Arrays.SequenceL(0L, 10L^30)",
        "Std.Arrays.Windows(-(10^12), [1])",
        "Std.Arrays.Flattened([[0, size = 10^5], size = 10^5])",
        "Std.Convert.IntAsBoolArray(1, 10^12)",
        "Std.Convert.BigIntAsBoolArray(1L, 10^12)",
        "Std.Convert.DoubleAsStringWithPrecision(1.0, 10^12)",
        "Std.Math.FactorialL(10^12)",
    ],
)
def test_absurd_sizes_are_refused(expression):
    with pytest.raises(CompileError) as raised:
        ours().eval(expression)
    assert raised.value.code == "LimitExceeded"


@pytest.mark.parametrize(
    "expression",
    [
        "n",
        "ResultArrayAsInt(BoolArrayAsResultArray(Reversed(bits)))",
        "BoolArrayAsInt(IntAsBoolArray(n + 1, 4)[1...])",
        "AbsI(n - 3) + 10 * SignI(n - 3) + 100 * MaxI(n, 2)",
        "Max([1, n, 4]) - Min([n, 3])",
        "ModulusI(n - 5, 3) + 10 * HammingWeightI(n)",
        "Count(b -> b, bits) + 10 * IndexOf(b -> b, bits)",
        "(All(b -> b, bits) ? 1 | 0) + (Any(b -> b, bits) ? 2 | 0)",
        "Fold(Xor, false, bits) ? 1 | 0",
        "IsSorted((a, b) -> a <= b, [2, n, 5]) ? 1 | 0",
        "BoolArrayAsInt(Swapped(0, 1, CircularlyShifted(1, Padded(4, true, bits))))",
        "Floor(x) + 10 * Ceiling(x) + 100 * Round(x) + 1000 * RoundHalfAwayFromZero(x)",
        "Truncate(10.0 * MinD(AbsD(x), 1.25)) * SignD(x)",
    ],
)
def test_measured_arguments(expression):
    text = f"""
        import Std.Arrays.*; import Std.Convert.*; import Std.Logical.*; import Std.Math.*;
        function F(results : Result[]) : Int {{
            let (bits, n) = (ResultArrayAsBoolArray(results), ResultArrayAsInt(results));
            let x = IntAsDouble(n - 4) / 2.0;
            {expression}
        }}
        operation Run() : (Result[], Int) {{
            use qs = Qubit[3];
            ApplyToEach(H, qs);
            let results = MResetEachZ(qs);
            (results, F(results))
        }}
    """
    qsharp.eval(f"namespace Measured{(number := next(NUMBERS))} {{ {text} }}")
    function = getattr(qdk.code, f"Measured{number}").F
    results = {"0": qsharp.Result.Zero, "1": qsharp.Result.One}
    expected = {
        f"{''.join(bits)}[{function([results[bit] for bit in bits])}]": 1 / 8
        for bits in itertools.product("01", repeat=3)
    }
    assert distribution(qpleat.loads(text, "qsharp", entry="Run()")) == pytest.approx(expected)


def test_draws_vary_and_cover_their_range():
    def draws(call):
        seeded = qpleat.qsharp.loads("", random_seed=1)
        return seeded.eval(f"Std.Arrays.DrawMany(() => Std.Random.{call}, 400, ())")

    assert set(draws("DrawRandomInt(-1, 2)")) == {-1, 0, 1, 2}
    assert 60 < sum(draws("DrawRandomBool(0.25)")) < 140
    doubles = draws("DrawRandomDouble(1.0, 3.0)")
    assert len(set(doubles)) == 400
    assert {math.floor(double) for double in doubles} == {1, 2}


def test_the_qdk_gives_plain_functions_the_types_that_we_declare():
    plain = {name: text for name, text in SIGNATURES.items() if "'" not in text}
    assert len(plain) > 100
    qsharp.init()
    for name, text in plain.items():
        given, _, result = re.sub(r"\w+ : ", "", text).rpartition(" : ")
        qsharp.eval(f"{{ import Std.Math.*; let f : ({given} -> {result}) = {name}; }}")


def test_signatures_are_the_documented_ones(corpus):
    table = corpus.parent / "qsharp-std.tsv"
    if not table.exists():
        pytest.skip("no table of signatures beside the corpus")
    rows = [line.split("\t") for line in table.read_text(encoding="utf-8").splitlines()]
    for namespace in [*COMPARED, "Random", "Diagnostics"]:
        expected = {row[1]: (row[2], row[3]) for row in rows if row[0] == f"Std.{namespace}"}
        if namespace == "Math":
            assert library.lookup("Std.Math.Complex") is library.lookup("Std.Core.Complex")
            del expected["Complex"]
        assert declarations(namespace) == expected
