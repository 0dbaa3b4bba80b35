"""Compares distributions and values with those of the QDK's simulator."""

import math
import os
from collections import Counter

import pytest

from qpleat.diagnostics import CompileError
from qpleat.semantics.interpreter import interpret

os.environ["QDK_PYTHON_TELEMETRY"] = "none"
qdk = pytest.importorskip("qdk.qsharp")

FAILS = "fails"


def key(value):
    """As `simulate.distribution` writes it."""
    if isinstance(value, (list, tuple)):
        return "".join(map(key, value))
    if isinstance(value, qdk.Result):
        return str(int(value == qdk.Result.One))
    return str(int(value)) if isinstance(value, bool) else f"[{value}]"


def shots(text, entry="Main()", count=200):
    qdk.init()
    qdk.eval(text)
    qdk.set_quantum_seed(1)
    if "fail " not in text:
        return Counter(map(key, qdk.run(entry, count, seed=1)))
    found = Counter()
    for seed in range(count):
        try:
            found[key(qdk.run(entry, 1, seed=seed)[0])] += 1
        except qdk.QSharpError as error:
            assert "program failed" in str(error)
            found["failed"] += 1
    return found


def failures_joined(distribution):
    joined = Counter()
    for outcome, chance in distribution.items():
        joined[outcome.partition(":")[0]] += chance
    return joined


def assert_plausible(sample, distribution):
    """No outcome's count has a chance below 1e-8, by the Chernoff bound."""
    total = sum(sample.values())
    for outcome in {*sample, *distribution}:
        seen, chance = sample.get(outcome, 0) / total, distribution.get(outcome, 0)
        pairs = ((seen, chance), (1 - seen, 1 - chance))
        divergence = sum(p * math.log(p / max(q, 1e-12)) for p, q in pairs if p)
        assert total * divergence < 18, (outcome, seen, chance)


def scalars(value):
    """A value of the QDK's as the text of its outputs, which tells -0.0 from 0.0."""
    if isinstance(value, complex):
        value = value.real, value.imag
    elif hasattr(value, "__dict__"):
        value = tuple(vars(value).values())
    if isinstance(value, (list, tuple)):
        return [text for part in value for text in scalars(part)]
    return [repr(value == qdk.Result.One if isinstance(value, qdk.Result) else value)]


def answer(function, *arguments):
    try:
        return scalars(function(*arguments))
    except qdk.QSharpError:
        return FAILS


def forced(program, number):
    """The outputs as `answer` gives them, if each qubit is measured as its bit of `number`."""

    def leaf(circuit, qubits, parameters):
        bits = [0] * circuit.bits
        for name, wires, _, bit in circuit:
            if name == "measure":
                bits[bit] = number >> qubits[wires[0]] & 1
        return bits

    try:
        return [repr(value) for output in interpret(program, (), leaf) for value in output]
    except CompileError:
        return FAILS
