"""An expression means what it means to the QDK, whether known, in a kept loop, or measured."""

import random

import pytest
import qdk
from qdk import qsharp
from qdk_oracle import FAILS, answer, forced, scalars

import qpleat
from qpleat.dialects import flow

MIN, MAX = "(1 <<< 63)", str(2**63 - 1)
NAN, INF = "(0.0 / 0.0)", "(1.0 / 0.0)"
LITERALS = {
    "Int": [
        *map(str, (0, 1, -1, 2, -2, 3, -7, 8, 31, 62, 63, -63, 64, -64, 65)),
        *map(str, (2**32 - 1, 2**32, 3037000500, 2**53 + 1, 2**62)),
        *(MIN, MAX),
    ],
    "Double": [
        *("0.0", "-0.0", "1.0", "-1.0", "0.5", "-2.5", "3.0", "-3.0", "1e308", "-1e30", "5e-324"),
        *("9223372036854775807.0", "-9223372036854775808.0", "9223372036854774784.0"),
        *(NAN, INF, f"-{INF}"),
    ],
}
ORDER = ("<", "<=", ">", ">=", "==", "!=")
# @I is an operand that is an Int, and @D one that is a Double.
FORMS = {
    "Int": [
        *(f"@I {sign} @I" for sign in ("+", "-", "*", "/", "%", "^", "<<<", ">>>", "&&&", "^^^")),
        *("-@I", "~~~@I", "AbsI(@I)", "ModulusI(@I, @I)", "[4, 5, 6][@I]"),
        *(f"{name}(@D)" for name in ("Truncate", "Floor", "Ceiling", "Round")),
        *(f"@{kind} {sign} @{kind} ? 1 | 0" for kind in "ID" for sign in ORDER),
        "{ let x = [@D]; x == x ? 1 | 0 }",
        "{ let _ = @I / @I; 1 }",
    ],
    "Double": [
        *(f"@D {sign} @D" for sign in "+-*/%^"),
        *("-@D", "IntAsDouble(@I)"),
        *(f"{name}(@D)" for name in ("AbsD", "Sqrt", "Log", "ArcSin", "ArcCos", "Sin", "Tan")),
    ],
}
TRIALS = 16
CORNERS = {
    "@I / @I": [(MIN, "-1"), ("-7", "2"), ("1", "0")],
    "@I % @I": [(MIN, "-1"), ("-7", "2"), ("1", "0")],
    "@I ^ @I": [("-2", "63"), ("2", "63"), ("1", "-1"), ("-1", "4294967295"), ("1", "4294967296")],
    "@I <<< @I": [("8", "-1"), ("3", "63"), ("0", "64"), ("-8", "-63"), ("1", MIN)],
    "@I >>> @I": [("8", "-1"), ("-3", "63"), ("0", "-64"), ("1", MIN)],
    "@D / @D": [("1.0", "0.0"), ("1.0", "-0.0"), ("0.0", "0.0")],
    "@D % @D": [("1.0", "-0.0"), (INF, "2.0"), ("-2.5", INF)],
    "@D ^ @D": [("-0.0", "-1.0"), ("-2.5", "0.5"), ("-1e30", "31.0"), (NAN, "0.0")],
}


def filled(form, operand):
    first, *rest = form.split("@")
    kinds = {"I": "Int", "D": "Double"}
    return first + "".join(f"({operand(kinds[part[0]])}){part[1:]}" for part in rest)


def table(rng, kind, first=()):
    """An operand that has another value in each trial."""
    return f"[{', '.join([*first, *rng.choices(LITERALS[kind], k=TRIALS - len(first))])}][k]"


def source(kind, expression):
    return f"""
        import Std.Convert.*; import Std.Math.*;
        function F(k : Int) : {kind} {{ {expression} }}
        operation Trial() : Int {{ use q = Qubit[4]; ApplyToEach(H, q); MeasureInteger(q) }}
        operation Measured() : {kind} {{ F(Trial()) }}
        operation Looped() : {kind} {{
            let k = Trial();
            use q = Qubit();
            for i in 0..299 {{ H(q); if i == k {{ return F(i &&& 15); }} }}
            fail "no trial";
        }}"""


def known(library, k):
    try:
        return scalars(library.eval(f"F({k})"))
    except qpleat.CompileError:
        return FAILS


def compare(kind, expression, entries, level):
    text = source(kind, expression)
    qsharp.init()
    qsharp.eval(text)
    expected = [answer(qdk.code.F, k) for k in range(TRIALS)]
    library = qpleat.qsharp.loads(text)
    assert [known(library, k) for k in range(TRIALS)] == expected, expression
    for entry in entries:
        program = qpleat.compile(library.program(entry), basis="logical", level=level)
        assert [forced(program, k) for k in range(TRIALS)] == expected, (entry, expression)
    return expected


@pytest.mark.parametrize(("kind", "form"), [(k, form) for k in FORMS for form in FORMS[k]])
def test_each_operation(kind, form):
    rng, columns = random.Random(form), zip(*CORNERS.get(form, ()), strict=True)
    expression = filled(form, lambda kind: table(rng, kind, next(columns, ())))
    entries = ["Measured()", *["Looped()"] * (form in CORNERS or "Truncate" in form)]
    assert any(value != FAILS for value in compare(kind, expression, entries, len(form) % 3))


def random_expression(rng, kind, depth):
    if depth:
        return filled(rng.choice(FORMS[kind]), lambda k: random_expression(rng, k, depth - 1))
    return table(rng, kind) if rng.random() < 0.6 else rng.choice(LITERALS[kind][:8])


@pytest.mark.parametrize("seed", range(12))
def test_random_expressions(seed):
    rng = random.Random(seed)
    kind = rng.choice(list(FORMS))
    # Under a branch, since a failure that no run can avoid is a compile error.
    expression = f"k == 0 ? {LITERALS[kind][0]} | ({random_expression(rng, kind, 2)})"
    compare(kind, expression, ["Measured()"], seed % 4)


def test_a_loop_that_shifts_and_divides_by_its_index_is_kept():
    text = source("Int", "(8 <<< k - 3) / (k - 20) + Truncate(1e18 * IntAsDouble(k))")
    loops = [op for op in qpleat.loads(text, "qsharp", "Looped()").walk() if type(op) is flow.For]
    assert any(op.stop.owner.value == 299 for op in loops)


PICKED = """operation Hide<'T>(value : 'T, other : 'T) : 'T {
    use q = Qubit(); X(q); MResetZ(q) == One ? value | other }"""


def simulated(expression):
    return qpleat.run(qpleat.compile(qpleat.loads(PICKED, "qsharp", expression)), 1)


def test_the_written_program_computes_the_same():
    values = {
        "8 <<< Hide(-1, 1)": "4",
        "8 >>> Hide(-2, 1)": "32",
        f"{MIN} / Hide(-1, 1)": str(-(2**63)),
        f"{MIN} % Hide(-1, 1)": "0",
        "Hide(-2, 1) ^ Hide(63, 1)": str(-(2**63)),
        "1.0 / Hide(0.0, 1.0)": "inf",
        "Std.Math.Sqrt(Hide(-1.0, 1.0))": "nan",
        "Std.Math.Log(Hide(0.0, 1.0))": "-inf",
        "Std.Math.Truncate(Hide(1e30, 1.0))": MAX,
        f"Std.Math.Truncate(Hide({NAN}, 1.0))": "0",
        "[4, 5, 6][Hide(-1, 0)]": "6",
    }
    assert simulated(f"({', '.join(values)})") == {" ".join(values.values()): 1}


@pytest.mark.parametrize(
    "expression", ["2 ^ Hide(64, 1)", "1 <<< Hide(-64, 1)", "1 / Hide(0, 1)", "1. % Hide(0., 1.)"]
)
def test_the_written_program_fails_the_same(expression):
    with pytest.raises(qpleat.CompileError) as caught:
        simulated(expression)
    assert caught.value.code == "Arithmetic"
