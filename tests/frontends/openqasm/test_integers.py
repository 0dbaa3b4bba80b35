"""Numbers mean the same whether they are folded or measured, by the specification's C99 rules."""

import math
import random
import struct

import pytest
from simulate import distribution

import qpleat
from qpleat.semantics.interpreter import interpret

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
MEASURED = "qubit q; reset q; bit zero = measure q;\n"
LONG, INT, BOOL = ("uint", 64), ("int", 64), ("bool", 1)
TYPES = [LONG, INT, LONG, INT, ("uint", 8), ("int", 8), ("uint", 32), ("int", 32), ("uint", 63)]
EDGES = [0, 1, 2, 3, 5, 63, 64, 127, 255, 2**31, 2**32 - 1, 2**62, 2**63 - 1, 2**63, 2**63 + 1]
OPERATORS = [*"+-*/%&|^<>", "**", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"]


class FaultError(Exception):
    pass


def cut(number, type):
    name, width = type
    number %= 1 << width
    return number - (1 << width) * (name == "int" and number >> width - 1)


def arithmetic(number, type):
    if type == INT and cut(number, INT) != number:
        raise FaultError
    return cut(number, type), type


def binary(symbol, left, right):
    """On Python's unbounded integers, with a 64-bit `int`."""
    (a, first), (b, second) = left, right
    if symbol in ("<<", ">>"):
        type = first if first[0] == "uint" else INT
        if b < 0 or (b > 63 and type == INT):
            raise FaultError
        return cut(a << min(b, 64) if symbol == "<<" else a >> min(b, 64), type), type
    if symbol == "**":
        if not 0 <= b < 2**63:
            raise FaultError
        if first == LONG:
            return pow(a, b, 2**64), LONG
        return arithmetic(a ** min(b, 64 + b % 2), INT)
    type = LONG if LONG in (first, second) else INT
    a, b = cut(a, type), cut(b, type)
    if symbol in ("/", "%"):
        if b == 0:
            raise FaultError
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return arithmetic(quotient if symbol == "/" else a - b * quotient, type)
    number = eval(f"a {symbol} b")
    if isinstance(number, bool):
        return int(number), BOOL
    return arithmetic(number, first if symbol in "&|^" and first == second else type)


def expression(rng, depth):
    """Its text, in which `@` follows each number, and a function that gives its value and type."""
    type, choice = rng.choice(TYPES), rng.random()
    if not depth:
        number = cut(rng.choice(EDGES[: rng.choice((5, None))]) * rng.choice((1, 1, -1)), type)
        return f"{type[0]}[{type[1]}](({number})@)", lambda: (number, type)
    text, value = expression(rng, depth - 1)
    if choice < 0.1:
        return f"{type[0]}[{type[1]}]({text})", lambda: (cut(value()[0], type), type)
    if choice < 0.2:
        return f"(-{text})", lambda: arithmetic(-value()[0], LONG if value()[1] == LONG else INT)
    symbol = rng.choice(OPERATORS)
    other, second = expression(rng, rng.randrange(depth))
    if symbol == "**":
        # A constant exponent below 0 would make the power a real.
        other, signed = f"uint[7]({other})", second
        second = lambda: (signed()[0] % 128, ("uint", 7))  # noqa: E731

    def result():
        if symbol == "&&":
            return int(bool(value()[0] and second()[0])), BOOL
        if symbol == "||":
            return int(bool(value()[0] or second()[0])), BOOL
        return binary(symbol, value(), second())

    return f"({text} {symbol} {other})", result


def cases(seed, count):
    """Those that have a value, with it, and those that are faults."""
    rng, good, bad = random.Random(seed), [], []
    for _ in range(count):
        text, value = expression(rng, rng.randint(1, 3))
        try:
            good.append((text, *value()))
        except FaultError:
            bad.append(text)
    return good, bad


def source(rows, is_measured):
    """Each value is output twice over: as its bits, and as whether it is below 0."""
    lines = (
        f"output uint r{n}; r{n} = {text}; output bool s{n}; s{n} = {text} < 0;"
        for n, text in enumerate(rows)
    )
    return HEAD + MEASURED + "\n".join(lines).replace("@", " ^ int(zero)" * is_measured)


def outputs(text):
    return [each for values in interpret(qpleat.loads(text)) for each in values]


@pytest.mark.parametrize("seed", range(2))
def test_folding_running_and_writing_agree_with_c(seed):
    good, bad = cases(seed, 120)
    rows = [text for text, _, _ in good]
    expected = [each for _, number, _ in good for each in (number % 2**64, number < 0)]
    assert outputs(source(rows, True)) == expected
    compiled = qpleat.compile(qpleat.loads(source(rows, True)), level=0)
    assert qpleat.run(compiled, 1) == {" ".join(str(int(each)) for each in expected): 1}
    assert outputs(qpleat.dumps(compiled)) == expected
    # A constant that has no value is an error even where it would not be evaluated.
    kept = [n for n, text in enumerate(rows) if "&&" not in text and "||" not in text]
    folded = outputs(source([rows[n] for n in kept], False))
    assert folded == [each for n in kept for each in expected[2 * n : 2 * n + 2]]
    assert bad
    for text in bad:
        for is_measured in (False, True):
            with pytest.raises(qpleat.CompileError, match="Arithmetic"):
                outputs(source([text], is_measured))


def both(statements):
    """The outputs, which must be the same known, measured, and written out again."""
    known = outputs(HEAD + statements.replace("@", "0"))
    text = HEAD + MEASURED + statements.replace("@", "int(zero)")
    assert outputs(text) == known
    assert outputs(qpleat.dumps(qpleat.compile(qpleat.loads(text), level=0))) == known
    return known


def test_an_int_becomes_unsigned_beside_a_uint_of_64_bits():
    text = """output bool greater; output bool negated; output float half; output bool narrow;
        uint[64] big = 0xFFFFFFFFFFFFFFFF + @; uint[64] one = 1 + @; int i = 1 + @;
        greater = big > i; negated = -one > 0; half = big / -i + 0.5;
        narrow = -uint[63](one) < 0;"""
    assert both(text) == [True, True, 1.5, True]


@pytest.mark.parametrize(
    ("type", "start", "step", "stop"),
    [
        ("uint", 2**63 - 2, 1, 2**63 + 1),
        ("uint", 2**63 + 1, -2, 2**63 - 4),
        ("uint", 2**63, 1, 3),
        ("uint", 2**64 - 3, 1, 2**64 - 1),
        ("uint", 1, 2**62, 2**64 - 1),
        ("uint", 3, -1, 0),
        ("int", -(2**63), 2**62, 2**63 - 1),
        ("int", 2**63 - 1, -(2**63), -1),
        ("int", 2, 3, 1),
    ],
)
@pytest.mark.parametrize("vary", ["", "+ @"])
def test_ranges(type, start, step, stop, vary):
    items = range(start, stop + (1 if step > 0 else -1), step)
    text = f"""output int trips; output {type} last;
        for {type} k in [{type}({start}) + @ : {step} {vary} : {type}({stop})] {{
            trips += 1; last = k; }}"""
    assert both(text) == [len(items), items[-1] if items else 0]


@pytest.mark.parametrize(
    ("type", "value", "expected"),
    [
        ("uint", "uint(1.5e19 + @)", 15 * 10**18),
        ("float", "uint(@ - 1)", 2.0**64),
        ("float", "-9223372036854775808 + @", -(2.0**63)),
        ("uint", "uint[8](1) << uint(@ - 1)", 0),
        ("uint", "rotl(uint[7](1), uint(@ - 1))", 1 << (2**64 - 1) % 7),
        ("int", "int[1](@ == 0)", -1),
        ("bool", "popcount(uint[4](@)) - 1 > 0", True),
        ("bool", "angle[4](pi) / angle[4](pi / 2 + @) - 3 < 0", True),
        ("float[32]", "0.1 + @", struct.unpack("f", struct.pack("f", 0.1))[0]),
        ("float[32]", "16777217 + @", 2.0**24),
        ("float[32]", "1e-45 + @", 2.0**-149),
        ("float[16]", "2049 + @", 2048.0),
        ("bool", "float[32](1e39 + @) > 1e300", True),
    ],
)
def test_conversions(type, value, expected):
    assert both(f"output {type} r; r = {value};") == [expected]


def test_a_switch_on_a_uint():
    text = """output int r; uint u = @ - 1;
        switch (u) { case 1 { r = 1; } case 0xFFFFFFFFFFFFFFFF { r = 2; } default { r = 3; } }"""
    assert both(text) == [2]


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("x r[u];", "IndexOutOfRange"),
        ("pow(u) @ s r[0];", "Arithmetic"),
        ("for int i in [3:u:0] h r[i];", "Arithmetic"),
    ],
)
@pytest.mark.parametrize("start", ["const uint u = -1;", "uint u = int(zero) - 1;"])
@pytest.mark.filterwarnings("ignore:.*UncheckedIndex")
def test_a_uint_is_never_negative(start, statement, code):
    with pytest.raises(qpleat.CompileError, match=code):
        qpleat.run(qpleat.loads(f"{HEAD}{MEASURED}qubit[4] r; {start} {statement}"), 1)


@pytest.mark.parametrize(
    ("loop", "trips"),
    [
        ("uint n = N; for uint i in [0:n - 1] for uint j in [i + 1:n - 1]", 10**6 * 999999 // 2),
        ("for int i in [0:N - 1] if (i % N < N - 1)", 999999),
        ("int i = 0; while (i < N) { i += 1; t q; h q; } if (false)", 10**6),
        ("uint i = 0; while (i < N) { i += 1; t q; h q; } if (false)", 10**6),
    ],
)
def test_unsigned_loops_are_still_counted(loop, trips):
    program = qpleat.loads(f"{HEAD}const uint N = 1000000; qubit q; {loop} {{ t q; h q; }}")
    counts = qpleat.count(program)
    assert (counts.t, counts.exact) == (trips, True)


def test_a_narrow_float_that_a_measurement_chooses_is_synthesised():
    text = """qubit q; h q; bit b = measure q; reset q;
        { float[16] a = 0.3 + b; rx(a) q; } bit c = measure q;"""
    found = distribution(qpleat.compile(qpleat.loads(HEAD + text)))
    for key, angle in ("01", 0.3), ("11", 1.3):
        [rounded] = struct.unpack("e", struct.pack("e", angle))
        assert found[key] == pytest.approx(math.sin(rounded / 2) ** 2 / 2, abs=2e-6)


@pytest.mark.parametrize("use", ["r = c[i];", "c[i] = 1;", "r = a[0][i];", "r = c[i - 9];"])
def test_a_bit_past_the_end_of_a_number_fails(use):
    start = "output bit r; uint[4] c = 5; array[bit[4], 2] a; int i = 4 + int(zero);"
    with pytest.raises(qpleat.CompileError, match="Arithmetic"):
        qpleat.run(qpleat.loads(f"{HEAD}{MEASURED}{start} {use}"), 1)


def test_an_exponent_that_is_always_negative_gives_a_float():
    text = "output float r; r = @; for int i in [0:2] for int j in [i + 1:2] r += 2 ** (i - j);"
    assert both(text) == [1.25]
