"""Parameter expressions mean what Qiskit's own binding makes of them."""

import random

import numpy as np
import pytest
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit_operators import operator

import qpleat

# Each is defined, and of moderate size, for all real operands.
STEPS = [
    lambda x, y: x + y,
    lambda x, y: x - y,
    lambda x, y: y - x,
    lambda x, y: x * y,
    lambda x, y: 0 * x + y,
    lambda x, y: x + y - x,
    lambda x, y: x - x,
    lambda x, y: -x,
    lambda x, y: x / (y * y + 1),
    lambda x, y: y / (x.cos() + 2),
    lambda x, y: (x.sin() + 2) ** (0 * x + y).cos(),
    lambda x, y: 2 ** x.arctan(),
    lambda x, y: x.sin() ** 2,
    lambda x, y: x**0,
    lambda x, y: abs(x - 0.4),
    lambda x, y: (x - 0.123).sign() * y,
    lambda x, y: (x.cos().exp() + 1).log(),
    lambda x, y: (x.sin() / 2).arccos() - (x.cos() / 3).arcsin().tan(),
    lambda x, y: x.conjugate(),
]


def random_angle(rng, parameters, depth=2):
    if not depth or rng.random() < 0.2:
        return rng.choice(parameters)
    x, y = (random_angle(rng, parameters, depth - 1) for _ in range(2))
    return rng.choice(STEPS)(x, rng.choice([y, y, y, 0, 1, -2, 0.7]))


def random_circuit(rng, parameters):
    def fill(circuit, known, depth, loops):
        circuit.global_phase += random_angle(rng, known)
        for _ in range(3):
            kind, (a, b) = rng.randrange(5 if depth else 3), rng.sample(range(2), 2)
            if kind == 0:
                rng.choice([circuit.rz, circuit.p, circuit.rx])(random_angle(rng, known), a)
            elif kind == 1:
                circuit.cp(random_angle(rng, known), a, b)
            elif kind == 2:
                circuit.u(*(random_angle(rng, known, 1) for _ in range(3)), a)
            elif kind == 3 and loops:
                index = Parameter(f"i{depth}")
                body = fill(QuantumCircuit(2), [*known, index, index], depth - 1, True)
                body.rz(index, 0)
                circuit.for_loop(rng.choice([range(3), (2, -1, 0)]), index, body, [a, b], [])
            else:
                circuit.append(fill(QuantumCircuit(2), known, depth - 1, False).to_gate(), [a, b])
        return circuit

    return fill(QuantumCircuit(2), parameters, 2, True)


def check(circuit, values, level):
    result = qpleat.to_qiskit(qpleat.compile(circuit, "clifford+rz", level))
    assert set(circuit.parameters) & set(values) == set(result.parameters) & set(values)
    assert np.allclose(operator(result, values), operator(circuit, values), rtol=0, atol=1e-7)


@pytest.mark.parametrize("seed", range(24))
def test_random_expressions(seed):
    rng = random.Random(seed)
    a, b, c, *vector = parameters = [*map(Parameter, "abc"), *ParameterVector("v", 11)[1::9]]
    circuit = random_circuit(rng, parameters)
    partly = [{}, {c: 0}, {c: 1, vector[0]: 0.0}, {a: b}, {a: 2 * b - 0.3}]
    circuit.assign_parameters(rng.choice(partly), inplace=True, strict=False)
    check(circuit, {each: rng.uniform(-2, 2) for each in parameters}, seed % 4)


def test_a_zero_coefficient():
    for _ in range(20):  # A set's order decides which parameter comes first.
        a, b, c = map(Parameter, "abc")
        circuit = QuantumCircuit(1)
        circuit.rz(c * a + b, 0)
        result = qpleat.to_qiskit(qpleat.compile(circuit.assign_parameters({c: 0}), "clifford+rz"))
        assert result.assign_parameters({a: 1.0, b: 2.0}).data[0].params == [2.0]


@pytest.mark.parametrize("level", [0, 2])
def test_equal_names_are_different_parameters(level):
    vector, plain = ParameterVector("i", 1), Parameter("i")
    circuit = QuantumCircuit(1)
    circuit.rx(plain + 2 * vector[0], 0)
    for index in Parameter("j"), Parameter("j"), Parameter("i_1"):
        body = QuantumCircuit(1)
        body.ry(index * plain, 0)
        body.rz(vector[0], 0)
        circuit.for_loop(range(1, 40), index, body, [0], [])
    check(circuit, {plain: 0.3, vector[0]: 0.8}, level)
