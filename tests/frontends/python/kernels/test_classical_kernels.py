"""Kernels without qubits, against Python and NumPy."""

import math
import random
import runpy

import numpy as np
import pytest

import qpleat
from qpleat import kernel
from qpleat.gates import zeros
from qpleat.semantics.interpreter import interpret

both_forms = pytest.mark.parametrize("regions", [True, False])


def product(a, b):
    c = np.zeros((a.shape[0], b.shape[1]), dtype=a.dtype)
    for i in range(len(a)):
        for j in range(b.shape[1]):
            for k in range(len(b)):
                c[i, j] += a[i, k] * b[k][j]
    return c


@both_forms
@pytest.mark.parametrize("dtype", [int, float])
def test_matrix_product(regions, dtype):
    rng = np.random.default_rng(0)
    a, b = ((9 * rng.normal(size=shape)).astype(dtype) for shape in [(3, 5), (4, 5)])
    callee = kernel(product, regions=regions)
    found = callee(a, b.T)
    assert found.dtype == dtype
    assert np.allclose(found, a @ b.T)
    program = callee.program(a, b.T)
    program.verify()
    assert program.uses_nested_regions == regions
    assert np.allclose(interpret(qpleat.compile(program))[0], found.ravel())


def primes(limit):
    total, seen = 0, np.zeros(3, bool)
    for n in range(2, limit):
        d = 2
        while d * d <= n:
            if n % d == 0:
                break
            d += 1
        else:
            total += n
            seen[n % 3] = True
            if total > 40:
                break
    else:
        total = -total
    return total, any(seen), all(seen), all([total, 1])


@both_forms
@pytest.mark.parametrize("limit", [2, 6, 12, 30])
def test_else_after_loops_and_any_and_all(regions, limit):
    assert kernel(primes, regions=regions)(limit) == primes(limit)


@kernel
def largest(row):
    best = 0
    for at, each in enumerate(row):
        if each > 40:
            return at, each
        best = at if each > row[best] else best
    return best, row[best]


def shuffle(a, out):
    for i, plane in enumerate(a):
        local = np.zeros(3)
        local[i] = 1.5
        local[1:] = local[:-1]
        at, value = largest(plane.T[i])
        out[i] = local
        out[i, at] += value
        plane[0], plane[-1] = plane[-1].copy(), plane[0].copy()
    a[0, ::-1, 1] = a[0, :, 1]
    a[1, 0, 0] = -2.7
    return a[1, 1:, ::2], np.array([[i * j for i in range(2)] for j in a[0, 0]]), sum(out[0])


@both_forms
def test_views_copies_and_arguments_that_change(regions):
    given = [np.random.default_rng(1).integers(0, 60, (2, 3, 4)), np.ones((2, 3))]
    own = [each.copy() for each in given]
    found, expected = kernel(shuffle, regions=regions)(*own), shuffle(*given)
    for left, right in zip([*found, *own], [*expected, *given], strict=True):
        assert np.array_equal(left, right)


def test_arrays_need_no_numpy():
    @kernel
    def table(rows, scale=2):
        out = zeros((2, 2), int)
        for i in range(2):
            for j in range(2):
                out[j][i] = rows[i][j] * scale
        return out

    assert table([[1, 2], [3, 4]]) == [[2, 6], [4, 8]]
    assert table([[1, 2], [3, 4]], scale=-1) == [[-1, -3], [-2, -4]]


def test_known_arguments_are_told_apart():
    @kernel
    def same(value):
        return value

    @kernel
    def main():
        return same(1), same(1.0), same(True), same(0.0), same(-0.0)

    assert repr(main()) == "(1, 1.0, True, 0.0, -0.0)"


def test_division_and_functions_of_run_time_numbers():
    def table(values):
        out = np.zeros((len(values), len(values), 6))
        for i, a in enumerate(values):
            for j, b in enumerate(values):
                if b:
                    out[i, j] = (a // b, a % b, a / b, math.floor(a), abs(a), math.sin(b) ** 2)
        return out

    for values in [-7, -2, 0, 1, 3, 6], [-7.5, -0.1, 0.0, 0.1, 1.0, 6.0]:
        assert np.array_equal(kernel(table)(values), table(values))


class Writer:
    """Random functions whose integers stay small, and whose every path has a value."""

    def __init__(self, seed):
        self.rng, self.loops = random.Random(seed), 0

    def pick(self, *forms, depth):
        parts = {"I": self.integer, "F": self.real, "B": self.condition}
        return "".join(parts[c](depth - 1) if c in parts else c for c in self.rng.choice(forms))

    def integer(self, depth):
        if depth <= 0:
            return self.rng.choice(["a", "b", "c", "i", "n", str(self.rng.randint(-4, 6))])
        forms = "(I + I);(I - I);(I * I);(I // (I or 3));(I % (I or -3));(I // -2);(I % 5);(-I)"
        forms += ";(~I);(I & I);(I | I);(I ^ I);(I >> I % 70);(I << I % 4);(I if B else I);abs(I)"
        forms += ";(I and I);min(I, I);max(I, I, I);v[I % 8 - 4];(int(B) + B);int(F);helper(I, I);I"
        return self.pick(*forms.split(";"), depth=depth)

    def real(self, depth):
        forms = ["f", "0.25", "(I / 4)", "(F * I)", "(F - F)", "(F % -1.5)", "(F // 0.75)"]
        return self.pick(*forms[: 2 if depth <= 0 else None], depth=depth)

    def condition(self, depth):
        forms = "(I < I);(I == I);(I <= I < I);(not I);(B and B);(B or B);(F > I);(I in (1, I))"
        return self.pick(*forms.split(";")[: 2 if depth <= 0 else None], depth=depth)

    def block(self, depth, in_loop, result):
        lines = []
        for _ in range(self.rng.randint(1, 3)):
            lines += self.statement(depth, in_loop, result)
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop, result):
        def line(*forms):
            return self.pick(*forms, depth=self.rng.randint(1, 3))

        def block(is_loop=in_loop):
            return self.block(depth - 1, is_loop, result)

        match self.rng.randrange(8) if depth else 0:
            case 1:
                return [line("if B:"), *block(), line("elif I:"), *block(), "else:", *block()]
            case 2:
                jump = self.rng.choice([result, *["break", "continue"] * 2 * in_loop])
                return [line("if B:"), *block(), f"    {jump}"]
            case 3 | 4:
                heads = "i in range(I % 4);i in range(I % 5, -2, -2);i in (2, a, -1)"
                heads += ";i, c in enumerate(v);a, i in zip(reversed(v), range(I))"
                heads += ";i in reversed(range(I % 3, I % 7, I % 5 - 2 or 3))"
                return [line(*[f"for {head}:" for head in heads.split(";")]), *block(True)]
            case 5:
                self.loops += 1
                k = f"k{self.loops}"
                return [f"{k} = 0", line(f"while {k} < 3 and B:"), f"    {k} += 1", *block(True)]
            case 6:
                head = line("match I % 4:")
                cases = ["case 0 | 3:", *block(), "case 1:", *block(), "case _:", *block()]
                return [head, *[f"    {each}" for each in cases]]
        forms = (
            "a = I % 19 - 9;b += I % 3;c = B + 0;a, b = b, a;v[I % 4] = I % 11;f = F % 8;f += I % 2"
        )
        return [line(*forms.split(";"))]

    def module(self):
        start = ["    a, b, c, i, f = v[0], v[1], 2, 0, 1"]
        inner = [
            f"    {line}" for _ in range(2) for line in self.statement(2, False, "return a, f")
        ]
        outer = [
            f"    {s}" for _ in range(3) for s in self.statement(3, False, "return a, b, c, i, f")
        ]
        return "\n".join([
            "@wrap", "def helper(a, b):", "    for i in range(3):", "        if a % 4 == i:",
            "            return b - i", "    return 7",
            "@wrap", "def inner(v, n):", *start, *inner, "    return b, f",
            "@wrap", "def main(v, n):", *start, "    c, f = inner(v, n)", *outer,
            "    return b, a, c, i, f",
        ])  # fmt: skip


def compare(seed, path):
    path.write_text(Writer(seed).module())
    python = runpy.run_path(path, {"wrap": lambda function: function})["main"]
    main = runpy.run_path(path, {"wrap": kernel})["main"]
    values = random.Random(seed).choices(range(-5, 9), k=4)
    changed = list(values)
    expected = python(changed, 3)
    for regions in True, False:
        array = np.array(values)
        assert kernel(main, regions=regions)(array, 3) == expected
        assert array.tolist() == changed
    program = kernel(main, regions=seed % 2 == 0).program(np.array(values), 3)
    program.verify()
    if seed % 3 == 0:
        assert interpret(qpleat.compile(program, level=0)) == [[each] for each in expected]


@pytest.mark.parametrize("seed", range(12))
def test_random_kernels_agree_with_python(seed, tmp_path):
    compare(seed, tmp_path / "random_kernel.py")
