"""Compares the written form of an oracle with the function that it embeds."""

import cmath
import random

import pytest
from written_qasm import is_same, outcomes, parse

import qpleat
from qpleat.diagnostics import UNKNOWN
from qpleat.dialects import ccirc
from qpleat.logic import LogicNetwork


def netlist(network, inverse=None):
    groups = [len(network.inputs)], [len(network.outputs)]
    return qpleat.Netlist(ccirc.holding(network, UNKNOWN, "f", groups), inverse)


def random_network(coin, inputs, outputs, gates):
    network = LogicNetwork(inputs)
    literals = [0, *network.inputs]

    def pick():
        return coin.choice(literals[-coin.choice((3, 8, 99)) :]) ^ coin.getrandbits(1)

    for _ in range(gates):
        literals.append(coin.choice((network.conjoin, network.xor, network.xor))(pick(), pick()))
    network.outputs = [pick() for _ in range(outputs)]
    return network


def action(function, embedding, inputs, controls=0):
    """From a basis state to its image and its sign."""

    def act(state):
        low, rest = state % 2**controls, state >> controls
        if low != 2**controls - 1:
            return state, 1
        value = function(rest % 2**inputs)
        if embedding == "phase":
            return state, (-1) ** value
        return low | (value if embedding == "inplace" else rest ^ value << inputs) << controls, 1

    return act


def check(program, width, act, terms=48, **options):
    """Runs the output on a sum of basis states with random phases, for every outcome."""
    coin, compiled = random.Random(0), qpleat.compile(program, **options)
    qubits, gates = parse(qpleat.dumps(compiled, unroll=True))
    assert qubits <= options.get("max_qubits", qubits)
    is_small = 2**width <= terms
    keys = range(2**width) if is_small else {coin.getrandbits(width) for _ in range(terms)}
    state = {key: cmath.rect(len(keys) ** -0.5, 7 * coin.random()) for key in keys}
    expected = {act(key)[0]: act(key)[1] * x for key, x in state.items()}
    assert all(is_same(final, expected) for final in outcomes(gates, state))
    return qpleat.count(compiled)


def least(program, **options):
    """The number of qubits that the error for too few names."""
    with pytest.raises(qpleat.CompileError) as caught:
        qpleat.compile(program, max_qubits=0, **options)
    assert caught.value.code == "TooManyQubits"
    return int(caught.value.help.split()[2])
