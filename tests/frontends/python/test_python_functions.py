"""Classical functions, against Python running the same text on plain integers."""

from __future__ import annotations

import functools
import hashlib
import itertools
import linecache
import operator
import pickle
import random
import runpy
import subprocess
import sys

import pytest

from qpleat import Bits, CompileError, classical
from qpleat.dialects import ccirc
from qpleat.semantics.classical import network_of


def network(function):
    program = function.definition()
    program.verify()
    return network_of(program, ccirc.top(program))


def agrees(function, rule):
    """Checks the call and the network on every input. Results wrap at their widths."""
    (inputs, outputs), found = ccirc.top(function.definition()).groups, network(function)
    for given in itertools.product(*(range(1 << size) for size in inputs)):
        expected, called = rule(*given), function(*given)
        if not isinstance(called, tuple):
            expected, called = (expected,), (called,)
        assert called == tuple(v % (1 << n) for v, n in zip(expected, outputs, strict=True)), given
        assert found.evaluate(ccirc.joined(given, inputs)) == ccirc.joined(called, outputs), given


@pytest.fixture
def define(tmp_path):
    names = itertools.count()

    def define(body, signature="(a: Bits[4], b: Bits[3]) -> Bits[12]"):
        path = tmp_path / f"f{next(names)}.py"
        lines = "".join(f"    {line}\n" for line in body.split("\n"))
        path.write_text(f"@classical\ndef f{signature}:\n{lines}", "utf-8")
        known = {"Bits": Bits, "classical": classical, "TABLE": [3, 1, 4, 1, 5], "pick": pick}
        return runpy.run_path(str(path), known)["f"]

    return define


def pick(items, flag):
    if flag:
        items[0] = items[1] + 1
        return items[2]
    return items[0]


def bit(number, place):
    return number >> place & 1


EXPRESSIONS = {
    "a + b": lambda a, b: (a + b) % 16,
    "b - a": lambda a, b: (b - a) % 16,
    "b - 5": lambda a, b: (b - 5) % 8,
    "a * b + 100": lambda a, b: (a * b + 100) % 16,
    "a // b": lambda a, b: a // b if b else 15,
    "b // a": lambda a, b: b // a if a else 15,
    "a % b": lambda a, b: a % b if b else a,
    "a // 3 + 0": lambda a, b: a // 3,
    "a ** 3": lambda a, b: a**3 % 16,
    "a ** b": lambda a, b: a**b % 16,
    "-a": lambda a, b: -a % 16,
    "~b": lambda a, b: 7 - b,
    "~a[0]": lambda a, b: 1 - a % 2,
    "a & ~5 | b ^ -2": lambda a, b: a & ~5 | b ^ 6,
    "a << b": lambda a, b: (a << b) % 16,
    "b << a": lambda a, b: (b << a) % 8,
    "a >> b": lambda a, b: a >> b,
    "1 << b": lambda a, b: 1 << b,
    "a[0] << 9 | a[-1] + a[1]": lambda a, b: bit(a, 0) << 9 | bit(a, 3) + bit(a, 1),
    "a[b]": bit,
    "a[1:3]": lambda a, b: a >> 1 & 3,
    "a[::-1]": lambda a, b: int(f"{a:04b}"[::-1], 2),
    "Bits.concat(b, a[2:2], True, a)": lambda a, b: b | 8 | a << 4,
    "b.rotl(a)": lambda a, b: (b << a % 3 | b >> 3 - a % 3) % 8,
    "b.rotl(-int(a))": lambda a, b: (b >> a % 3 | b << 3 - a % 3) % 8,
    "a.rotr(1)": lambda a, b: a >> 1 | a % 2 << 3,
    "Bits[5](a) + b": operator.add,
    "Bits[2](a)": lambda a, b: a % 4,
    "a.concat(b).bit_count() + sum(b)": lambda a, b: a.bit_count() + 2 * b.bit_count(),
    "any(a) + 2 * all(b)": lambda a, b: (a > 0) + 2 * (b == 7),
    "TABLE[a]": lambda a, b: [3, 1, 4, 1, 5][a] if a < 5 else 0,
    "TABLE[int(a) - 8]": lambda a, b: [3, 1, 4, 1, 5][a - 8] if 3 <= a < 13 else 0,
    "[a, 7, b][a]": lambda a, b: [a, 7, b][a] if a < 3 else 0,
    "[(1, 2), (3, -4)][a[0]][b[0]]": lambda a, b: [(1, 2), (3, -4)][a % 2][b % 2],
    "{1: 5, 6: 9}[b]": lambda a, b: {1: 5, 6: 9}.get(b, 0),
}
AS_IN_PYTHON = [
    "(a * 7) % 15",
    "(a * 77) % 1000",
    "(a * b - 9) % 13",
    "(a - b) % (b | 1)",
    "-a % 5",
    "3 ** (a << 5) % 11",
    "sum(map(int, (a, b, a)))",
    "pow(7, a, 15) + pow(a, 5, 11)",
    "1 < a <= b != 5",
    "a == 300 or a > -1 and b",
    "a and b",
    "a or b",
    "not a",
    "a in (1, b, 9) or b not in range(2, 6)",
    "(a, b) == (3, 2) or [a] != [b]",
    "min(a, b, 5) + 0 * max([a, b])",
    "abs(int(a) - int(b)) * divmod(a, 5)[1]",
    "a if a > b else 3 if b else b",
    "(lambda x, k=2: x >> k)(a)",
    "sum(int(x) * i for i, x in enumerate([a, b, a]))",
]


@pytest.mark.parametrize("text", [*EXPRESSIONS, *AS_IN_PYTHON])
def test_expressions(define, text):
    agrees(define(f"return {text}"), EXPRESSIONS.get(text) or eval(f"lambda a, b: {text}"))


def random_body(draw):
    """Statements on ints, which must mean exactly what they mean to Python."""

    def value(depth=2):
        if depth == 0 or draw.random() < 0.2:
            return draw.choice(["x", "y", "z", "items[0]", "items[2]", str(draw.randint(-4, 9))])
        a, b = value(depth - 1), value(depth - 1)
        forms = [f"{a} {op} {b}" for op in ("+", "-", "*", "&", "|", "^", "<", "==", ">=", "or")]
        forms += [f"{a} {op} ({b} % 4 + 1)" for op in ("//", "%")]
        forms += [f"{a} {op} ({b} & 3)" for op in ("<<", ">>")]
        forms += [f"{a} {op} {draw.randint(1, 7)}" for op in ("//", "%", ">>")]
        forms += [f"-{a}", f"not {a}", f"{a} and {b}", f"items[{a} % 3]", f"max({a}, {b})"]
        forms += [f"{a} if {value(depth - 1)} else {b}", f"pick(items, {a})", f"~({a} + 0)"]
        return f"({draw.choice(forms)})"

    def block(depth, in_loop):
        lines = []
        for _ in range(draw.randint(1, 3)):
            kind = draw.randrange(8 if depth else 4)
            if kind < 3:
                target = draw.choice(["x", "y", "z", "items[1]", f"items[{value(0)} % 3]"])
                lines.append(f"{target} {draw.choice(['=', '+=', '^='])} {value()} % 23 - 7")
            elif kind == 3:
                leave = draw.choice([f"return {value()}"] + ["break", "continue"] * 2 * in_loop)
                lines += [f"if {value(1)} > {value(0)}:", f"    {leave}"]
            else:
                count = f"n{depth}"
                head = [f"if {value()}:"]
                if kind == 6:
                    head = ["for z in range(2):"]
                elif kind == 7:
                    head = [
                        f"{count} = 0",
                        f"while {count} < 2 and {value(1)}:",
                        f"    {count} += 1",
                    ]
                lines += head + ["    " + line for line in block(depth - 1, in_loop or kind > 5)]
                if draw.random() < 0.5:
                    lines += ["else:"] + ["    " + line for line in block(depth - 1, in_loop)]
        if depth < 2 and draw.random() < 0.15:
            lines.append(draw.choice(["return x"] + ["break", "continue"] * in_loop))
        return lines

    start = ["x, y, z = int(a), int(b) - 1, 1", "items = [x, 2, y]"]
    return "\n".join([*start, *block(2, False), "return x + 3 * y + 5 * z + sum(items)"])


@pytest.mark.parametrize("seed", range(60))
def test_random_functions(define, seed):
    function = define(random_body(random.Random(seed)), "(a: Bits[3], b: Bits[2]) -> Bits[12]")
    agrees(function, function.__wrapped__)


@classical
def marked(a: Bits[16], b: Bits[16]) -> Bits[1]:
    return a + b == 12345


def test_costs(define):
    assert network(marked).ands == 30
    assert (marked(12340, 5), marked(65535, b=12346), marked(1, 2)) == (1, 1, 0)
    signature = "(a: Bits[32], b: Bits[32]) -> Bits[32]"
    costs = {"a + b": 31, "a < b": 32, "a != b": 31, "a if b[0] else b": 32, "a.bit_count()": 31}
    for text, cost in (costs | {"a[0] and b[0]": 1, "a[0] or b[0]": 1, "a.rotl(b)": 91}).items():
        assert network(define(f"return {text}", signature)).ands == cost, text
    assert network(define("if b[0]:\n    return a\nreturn b", signature)).ands == 32
    assert network(define("return [7 ** i for i in range(8)][b]")).ands <= 6


def test_sizes_tuples_lists_and_calls():
    def family(n):
        def inner():
            @classical
            def step(x: Bits[n], up: bool = True) -> tuple[Bits[n], bool]:
                out: Bits[n] = 0
                for i, digit in enumerate(reversed(x)):
                    out[i] = digit
                return (out + 1 if up else out), x

            return step

        return inner()

    step = family(3)
    assert (step(1), step(0, up=False)) == ((5, True), (0, False))

    @classical
    def twice(x: Bits[3]) -> tuple[Bits[3], Bits[2]]:
        seen = []
        for _ in range(2):
            x, flag = step(x)
            seen.append(flag)
        return x, Bits.concat(*seen)

    agrees(twice, lambda x: (step(step(x)[0])[0], step(x)[1] + 2 * step(step(x)[0])[1]))
    assert [op.sym_visibility for op in twice.definition().body] == ["public", "private"]


def test_sha256():
    def root(prime, degree):
        low, high = 0, 1 << 40
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if middle**degree <= prime << 32 * degree else (low, middle)
        return low % (1 << 32)

    primes = [p for p in range(2, 312) if all(p % q for q in range(2, p))]

    def mix(x, *places):
        return functools.reduce(operator.xor, [x.rotr(place) for place in places])

    @classical
    def compress(block: Bits[512]) -> Bits[256]:
        w = [block[i : i + 32] for i in range(480, -1, -32)]
        for _ in range(48):
            low, high = mix(w[-15], 7, 18) ^ w[-15] >> 3, mix(w[-2], 17, 19) ^ w[-2] >> 10
            w.append(w[-16] + low + w[-7] + high)
        a, b, c, d, e, f, g, h = start = [Bits[32](root(p, 2)) for p in primes[:8]]
        for word, prime in zip(w, primes, strict=True):
            t = h + mix(e, 6, 11, 25) + (g ^ e & (f ^ g)) + root(prime, 3) + word
            u = mix(a, 2, 13, 22) + (a ^ (a ^ b) & (a ^ c))
            a, b, c, d, e, f, g, h = t + u, a, b, c, d + t, e, f, g
        return Bits.concat(*map(operator.add, (h, g, f, e, d, c, b, a), start[::-1]))

    block = int.from_bytes(b"abc\x80".ljust(63, b"\0") + b"\x18")
    digest = int.from_bytes(hashlib.sha256(b"abc").digest())
    assert compress(block) == network(compress).evaluate(block) == digest


def test_a_table_of_two_dimensions():
    import numpy as np

    grid = np.arange(8).reshape(2, 4) ** 2

    @classical
    def look(row: Bits[1], column: Bits[2]) -> Bits[7]:
        return grid[row, column] + grid[1, column]

    agrees(look, lambda row, column: int(grid[row, column] + grid[1, column]))


def test_a_rebound_capture_is_seen():
    target = 1

    @classical
    def f(a: Bits[2]) -> bool:
        return a == target

    assert f(1) is True
    target = 2
    assert f(1) is False


def test_a_closure_that_outlives_a_branch():
    def make(flag):
        def read():
            return kept

        if flag:
            kept = 1
            return read
        kept = 2
        return read

    @classical
    def f(a: Bits[2]) -> Bits[2]:
        return make(a)()

    agrees(f, f.__wrapped__)


def test_a_notebook_cell(monkeypatch, capsys):
    text = SCRIPT.format("a * 7 % 15 if a else 0")
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, text.splitlines(True), "<cell>"))
    exec(compile(text, "<cell>", "exec"), {})
    assert capsys.readouterr().out == "3\n"


def test_the_object():
    def back(a: Bits[4]) -> Bits[4]:
        return a - 1

    @classical(inverse=back)
    def forth(a: Bits[4]) -> Bits[4]:
        """Adds one."""
        return a + 1

    assert (forth.inverse(forth(15)), forth.__doc__) == (15, "Adds one.")
    assert pickle.loads(pickle.dumps(marked)) is marked
    for wrong in (-1, 16):
        with pytest.raises(ValueError, match="`a` must be"):
            forth(wrong)


@pytest.mark.parametrize(
    ("body", "code", "line", "column"),
    [
        ("try:\n    pass\nfinally:\n    pass", "Unsupported", 1, 1),
        ("é = 'é'; return f'{a}'", "Unsupported", 1, 17),
        ("global TABLE", "Unsupported", 1, 1),
        ("print(a)", "Unsupported", 1, 1),
        ("return a / 2", "Unsupported", 1, 8),
        ("return a + 0.5", "PythonError", 1, 8),
        ("return 1 + a[4]", "OutOfRange", 1, 12),
        ("return a | 16", "TooWide", 1, 8),
        ("return b + int(a)", "TooWide", 1, 8),
        ("return nothing", "Undefined", 1, 8),
        ("return a, b", "BadType", 1, 1),
        ("return f(a, b)", "Recursion", 1, 8),
        ("if a:\n    return 1", "MissingReturn", 1, 1),
        ("if a:\n    x = 1\nreturn x", "Unassigned", 3, 8),
        ("for i in range(a):\n    pass", "NotConstant", 1, 10),
        ("return sum(1 for x in a if x)", "NotConstant", 1, 28),
        ("while a:\n    a = a + b\nreturn a", "UnboundedLoop", 1, 1),
        ("for i in range(10**30):\n    a += 1", "LimitExceeded", 1, 10),
        ("for i in range(10**9):\n    a += b\n    if a:\n        break", "UnboundedLoop", 1, 1),
        ("while True:\n    a += 1", "UnboundedLoop", 1, 1),
        ("return 1 << Bits[40](a) * b * 3 ** 20", "LimitExceeded", 1, 8),
        ("g = lambda x: g(x)\nreturn g(a)", "LimitExceeded", 1, 15),
        ("x = []\nif a:\n    x.append(1)", "Unsupported", 3, 5),
        ("x = [1]\nif a:\n    x += [2]", "Unsupported", 3, 5),
        ("x, y = [1], [2]\nz = x if a else y\nx[0] = 3", "Unsupported", 3, 1),
        ("TABLE[0] = a", "Unsupported", 1, 1),
        ("TABLE.pop()", "Unsupported", 1, 1),
        ("assert a < 3", "Unsupported", 1, 8),
    ],
)
def test_located_errors(define, body, code, line, column):
    with pytest.raises(CompileError) as caught:
        define(body).definition()
    where = caught.value.location
    assert (caught.value.code, where.line - 2, where.column - 4) == (code, line, column)
    assert where.file.endswith("f0.py")


@pytest.mark.parametrize(
    "signature", ["(a) -> bool", "(a: int) -> bool", "(a: bool)", "(*a: bool)"]
)
def test_annotations_are_needed(define, signature):
    with pytest.raises(CompileError, match=r"f0\.py:1:1: error\[BadType\]"):
        define("return 1", signature)


SCRIPT = """
from qpleat import Bits, classical
@classical
def f(a: Bits[4]) -> Bits[4]:
    return {}
print(f(9))
"""


def test_without_a_file():
    def run(text, piped):
        script = SCRIPT.format(text)
        command = [sys.executable, *(["-"] if piped else ["-c", script, "extra"])]
        return subprocess.run(command, input=script, capture_output=True, text=True, check=False)

    assert run("a * 7 % 15 if a else 0", piped=False).stdout == "3\n"
    assert run("a + 9", piped=True).stdout == "2\n"


@pytest.mark.parametrize("text", ["a if a else 0", "a * 7 % 15", "[1, 2][a[0]]"])
def test_what_tracing_cannot_do(text):
    with pytest.raises(CompileError, match=r"<cell>:5:12: error\[NoSource\]"):
        exec(compile(SCRIPT.format(text), "<cell>", "exec"), {})


def test_a_file_edited_since_it_was_loaded_is_not_believed(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(a: Bits[4]) -> Bits[4]:\n    return a + 1\n")
    scope = {"Bits": Bits}
    exec(compile(path.read_text(), path, "exec"), scope)
    path.write_text("def f(a: Bits[4]) -> Bits[4]:\n    return a - 1\n")
    assert classical(scope["f"])(5) == 6
