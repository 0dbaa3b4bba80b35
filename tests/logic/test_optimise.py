"""The AND optimiser, against gate lists that are evaluated here on Python's integers."""

import csv
import math
import random
import re
from functools import reduce

import pytest
from small_benchmarks import ARITHMETIC, SIMON

from qpleat._native import write_gates
from qpleat.frontends import netlist
from qpleat.logic import FALSE, TRUE, LogicNetwork
from qpleat.semantics.classical import network_of


def outputs_on(network, columns, rows):
    """Each column is an input's value on every row, as the bits of an integer."""
    values = [0, *columns]

    def value(literal):
        return values[literal // 2] ^ (literal & 1) * ((1 << rows) - 1)

    for a, kind, b in re.findall(r"(\d+)([&^])(\d+)", write_gates(network.graph)):
        a, b = value(int(a)), value(int(b))
        values.append(a & b if kind == "&" else a ^ b)
    return [value(output) for output in network.outputs]


def truth_tables(network):
    columns, rows = [], 1
    for _ in network.inputs:
        columns = [column | column << rows for column in columns] + [(1 << rows) - 1 << rows]
        rows *= 2
    return outputs_on(network, columns, rows)


def agree_on_samples(first, second):
    """Sparse and dense rows reach the long chains that even ones miss."""
    rng = random.Random(0)

    def column():
        even, a, b, c = (rng.getrandbits(1024) for _ in range(4))
        return even | (a & b & c & even) << 1024 | (a | b | c | even) << 2048

    columns = [column() for _ in first.inputs]
    return outputs_on(first, columns, 3072) == outputs_on(second, columns, 3072)


def mux(network, select, one, zero):
    return network.disjoin(network.conjoin(select, one), network.conjoin(select ^ 1, zero))


def differ(network, a, b):
    return mux(network, a, b ^ 1, b)


def majority(network, a, b, c):
    return network.disjoin(network.conjoin(a, b), network.conjoin(c, network.disjoin(a, b)))


def random_network(rng):
    network = LogicNetwork(rng.randint(0, 14))
    signals, reach = [FALSE, *network.inputs], rng.choice([4, 12, 40, 400])
    for _ in range(rng.choice([3, 20, 60, 150])):
        pools = signals[-reach:], signals[-reach:], signals
        a, b, c = (rng.choice(pool) ^ rng.getrandbits(1) for pool in pools)
        made = network.conjoin(a, c), network.xor(a, c), differ(network, a, b)
        signals.append(rng.choice([*made, mux(network, a, b, c), majority(network, a, b, c)]))
    picked = signals[-2:] + rng.choices(signals, k=rng.randint(0, 8))
    network.outputs = [signal ^ rng.getrandbits(1) for signal in picked]
    return network


def chains(rng, inputs, length):
    """Every input goes through the same steps."""
    network = LogicNetwork(inputs)
    pool = [FALSE, *network.inputs]
    steps = [[rng.choice(pool) ^ rng.getrandbits(1) for _ in "pg"] for _ in range(length)]

    def step(x, operands):
        return network.xor(network.conjoin(x, operands[0] or TRUE), operands[1])

    network.outputs = [reduce(step, steps[rng.randrange(3) :], x) for x in network.inputs]
    return network


@pytest.mark.parametrize(("level", "trials"), [(0, 20), (1, 200), (2, 100), (3, 4)])
def test_random_networks_keep_their_truth_tables(level, trials):
    rng = random.Random(level)
    for trial in range(trials):
        network = random_network(rng) if trial % 4 else chains(rng, 10, rng.randint(2, 8))
        expected, optimised = truth_tables(network), network.optimised(level)
        assert truth_tables(optimised) == expected == truth_tables(network)
        assert optimised.ands <= network.ands
        assert len(optimised.graph) == 1 + len(network.inputs) + optimised.ands + optimised.xors


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize(("gate", "arity", "ands"), [(differ, 2, 0), (mux, 3, 1), (majority, 3, 1)])
def test_small_gates_get_their_least_cost(gate, arity, ands, level):
    for flips in range(1 << arity):
        network = LogicNetwork(arity)
        operands = (x ^ flips >> at & 1 for at, x in enumerate(network.inputs))
        network.outputs = [gate(network, *operands)]
        assert network.optimised(level).ands == ands
        assert network.optimised(0).ands == network.ands


def test_a_sum_of_minterms_of_three_inputs_costs_its_degree_less_one():
    for table in range(256):
        network, output = LogicNetwork(3), FALSE
        for row in (row for row in range(8) if table >> row & 1):
            literals = (x ^ 1 ^ row >> at & 1 for at, x in enumerate(network.inputs))
            output = network.disjoin(output, reduce(network.conjoin, literals))
        network.outputs = [output]
        terms = [m for m in range(8) if sum(table >> r & 1 for r in range(8) if r & m == r) % 2]
        degree = max([1, *(term.bit_count() for term in terms)])
        assert network.optimised(2).ands == degree - 1


def test_an_adder_of_ands_and_ors_takes_one_and_a_bit():
    network, carry, sums = LogicNetwork(64), FALSE, []
    for a, b in zip(network.inputs[:32], network.inputs[32:], strict=True):
        sums.append(differ(network, differ(network, a, b), carry))
        carry = majority(network, a, b, carry)
    network.outputs = [*sums, carry]
    optimised = network.optimised(2)
    assert optimised.ands == 32
    assert optimised.xors <= 5 * 32
    assert optimised.evaluate(0xFFFF_FFFF << 32 | 12345) == 0xFFFF_FFFF + 12345


def test_chains_share_their_steps():
    network = LogicNetwork(48)
    starts, steps = network.inputs[:16], network.inputs[16:]
    network.outputs = [reduce(lambda x, p: network.conjoin(x, p) ^ 1, steps, x) for x in starts]
    optimised = network.optimised(2)
    assert network.ands == 16 * 32
    assert optimised.ands <= 16 + 2 * 32
    assert agree_on_samples(network, optimised)


def test_depth_needs_no_stack():
    network = LogicNetwork(50_000)
    network.outputs = [reduce(network.conjoin, network.inputs)]
    assert network.optimised(1).ands == 49_999


def test_results_repeat():
    network = chains(random.Random(1), 12, 12)
    first, second = network.optimised(2), network.optimised(2)
    assert (write_gates(first.graph), first.outputs) == (write_gates(second.graph), second.outputs)


def test_no_outputs_and_bad_levels():
    assert LogicNetwork(3).optimised(3).outputs == []
    with pytest.raises(ValueError, match="level"):
        LogicNetwork(1).optimised(4)


def read(path):
    program = netlist.read(path)
    return network_of(program, program.attributes["circuit"])


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("name", ["add", "subtract", "equal", "simon"])
def test_small_netlists_get_back_the_ands_that_aiger_spends_on_xors(name, level):
    given = ARITHMETIC.get(name, SIMON)
    network = read(given.aiger())
    optimised = network.optimised(level)
    assert agree_on_samples(network, optimised)
    # An AND for each carry, or for each bit after the first; and 16 in each of 32 rounds.
    assert optimised.ands <= (16 * 32 if given is SIMON else 15)


def test_the_corpus_keeps_its_functions_at_level_1(corpus):
    with (corpus / "logic.csv").open() as file:
        for row in csv.DictReader(file):
            network = read(corpus / row["file"])
            optimised = network.optimised(1)
            assert optimised.ands <= int(row["and_in_file"])
            assert agree_on_samples(network, optimised), row["file"]


def test_small_epfl_circuits_at_level_2(corpus):
    published = {"adder": 128, "ctrl": 45, "int2float": 85, "router": 93, "priority": 323}
    found = {}
    for name in published:
        network = read(corpus / "epfl" / f"{name}.aig")
        optimised = network.optimised(2)
        assert agree_on_samples(network, optimised)
        found[name] = optimised.ands
    assert found["adder"] == 128
    assert math.prod(found.values()) <= math.prod(published.values())
