"""Iterators, tables and captured objects in classical functions, against Python itself."""

from collections import defaultdict
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest

import qpleat
from qpleat import Bits, classical

DEFAULTS = defaultdict(lambda: 5, {1: 2})
FROZEN = MappingProxyType({key: 15 - key for key in range(16)})


def digits(x):
    return [int(x) >> at & 1 for at in range(4)]


def running_parity(x: Bits[4]) -> Bits[8]:
    bits = digits(x)
    for at, bit in enumerate(bits):
        if at < 3:
            bits[at + 1] ^= bit
    return sum(bit << at for at, bit in enumerate(bits))


def changed_ahead(x: Bits[4]) -> Bits[8]:
    bits, total = digits(x), 0
    for a, b, c in zip(bits, reversed(bits), map(abs, bits), strict=True):
        bits[2] = bits[2] + a + 1
        total += a + 2 * b + c
    return total


def read_late(x: Bits[4]) -> Bits[8]:
    bits, scale = digits(x), 1
    scaled = (scale * bit for bit in bits)
    bits[0], scale, bits = 7, 3, None
    return sum(scaled)


def made_by_map(x: Bits[4]) -> Bits[8]:
    total = 0
    for row in map(list, [(1, 2), (3, 4)]):
        if x > 5:
            row[0] = 9
        total += row[0]
    return total


def mappings(x: Bits[4]) -> Bits[8]:
    return DEFAULTS[x] + 8 * FROZEN[x]


def least(x: Bits[4]) -> Bits[8]:
    return min(x, int(x) - 3) + 100 + isinstance(int(x), int)


@pytest.mark.parametrize(
    "function", [running_parity, changed_ahead, read_late, made_by_map, mappings, least]
)
def test_values_are_python_s(function):
    found = list(map(classical(function), range(16)))
    assert found == list(map(function, range(16)))


def test_an_iterator_is_not_read_twice():
    def twice(x: Bits[4]) -> Bits[4]:
        bits = (bit for bit in x)
        return sum(bits) + sum(bits)

    def flipped(x: Bits[4]) -> Bits[4]:
        return sum(x[at] & ~(at == 2) for at in range(4))

    for function in twice, flipped:
        with pytest.raises(qpleat.CompileError, match="Unsupported"):
            classical(function)(1)


def test_a_change_inside_a_captured_object_is_seen():
    table, array, options, keys = [1, 2], np.array([3, 4]), SimpleNamespace(shift=0), {"a": [0]}

    def key():
        return keys["a"][0]

    def function(x: Bits[1]) -> Bits[8]:
        return (table[x] + array[x] << options.shift) + key()

    built = classical(function)
    for change in (
        lambda: None,
        lambda: table.reverse(),
        lambda: array.fill(9),
        lambda: setattr(options, "shift", 2),
        lambda: keys["a"].insert(0, 7),
    ):
        change()
        assert built(1) == function(1)
        assert built._program() is built._program()


def test_a_power_does_not_wrap_unseen_without_source():
    scope = {"Bits": Bits}
    exec("def square(x: Bits[4]) -> Bits[4]:\n    return x**2 % 7", scope)
    with pytest.raises(qpleat.CompileError, match="NoSource"):
        classical(scope["square"])(5)
