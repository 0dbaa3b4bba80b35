import csv
import random

import numpy as np
import pytest
from matrices import unitary
from oracle_checks import action, check, least, netlist, random_network
from small_benchmarks import ARITHMETIC, SIMON, SIMON_VECTOR
from written_qasm import on_basis_state, parse

import qpleat
from qpleat import Bits, classical
from qpleat.logic import LogicNetwork
from qpleat.oracles import circuits as embedding


@classical
def marked(a: Bits[16], b: Bits[16]) -> Bits[1]:
    return a + b == 12345


@pytest.mark.parametrize("seed", range(40))
def test_random_functions_agree_for_every_outcome(seed):
    coin, kind = random.Random(seed), ("xor", "phase")[seed % 2]
    inputs, controls = coin.randint(2, 5), coin.choice((0, 0, 1, 2))
    outputs = coin.randint(1, 4) if kind == "xor" else 1
    network = random_network(coin, inputs, outputs, coin.randint(5, 60))
    oracle = getattr(netlist(network), kind)
    for _ in range(controls):
        oracle = oracle.controlled.adjoint
    program, width = oracle.program(), controls + sum(oracle.widths)
    options = {"level": seed // 2 % 4, "uncompute": "measure" if seed % 5 else "unitary"}
    act = action(network.evaluate, kind, inputs, controls)
    check(program, width, act, **options)
    check(program, width, act, max_qubits=least(program, **options), **options)


@pytest.mark.parametrize("seed", range(6))
def test_every_budget_gives_the_function_and_keeps_the_promises_of_its_ands(seed):
    coin = random.Random(seed)
    network = random_network(coin, 8, 6, 150)
    words = [coin.getrandbits(64) for _ in range(14)]
    results = network.graph.simulate(words[:8])
    expected = words[:8] + [y ^ value for y, value in zip(words[8:], results, strict=True)]
    fewest, most = (embedding.xor(network, 0, room).wires - 14 for room in (0, 999))
    for room in range(fewest, most + 1, 2):
        circuit, state = embedding.xor(network, 0, room), words + [0] * room
        for name, (*sources, target), _, _ in circuit:
            assert name != "and" or state[target] == 0
            state[target] ^= state[sources[0]] & state[sources[-1]] if sources else 2**64 - 1
            assert name != "anddg" or state[target] == 0
        assert state == expected + [0] * room


def test_a_phase_oracle_has_its_global_phase():
    network = LogicNetwork(2)
    network.outputs = [network.disjoin(*network.inputs)]
    assert np.allclose(unitary(embedding.phase(network, 0, 0)), np.diag([1, -1, -1, -1]))


def test_a_sum_is_compared_with_a_constant_at_textbook_cost():
    assert qpleat.count(qpleat.compile(marked.phase.program())).t == 116
    assert qpleat.count(qpleat.compile(marked.xor.program())).t == 120
    assert qpleat.count(qpleat.compile(marked.phase.controlled.program())).t == 120


def test_fewer_qubits_cost_more_t():
    program = marked.phase.program()
    fewest = least(program)
    assert fewest <= 32 + 10
    costs = [qpleat.count(qpleat.compile(program, max_qubits=n)).t for n in (fewest, 48, 61)]
    assert costs[0] > costs[1] > costs[2] == 116
    with pytest.raises(qpleat.CompileError, match=f"is {fewest} qubits") as caught:
        qpleat.compile(program, max_qubits=fewest - 1)
    assert caught.value.location.file == __file__


def test_a_program_without_oracles_is_bounded_too():
    assert (
        least(qpleat.loads("qubit[5] q; ctrl(4) @ U(pi, 0, pi) q[0], q[1], q[2], q[3], q[4];")) > 5
    )


@pytest.mark.parametrize("level", [0, 1, 2])
def test_a_lookup_takes_an_ancilla_for_each_bit_of_its_index(level):
    coin = random.Random(0)
    table = [coin.getrandbits(12) for _ in range(256)]

    @classical
    def lookup(index: Bits[8]) -> Bits[12]:
        return table[index]

    act = action(table.__getitem__, "xor", 8)
    counts = check(lookup.xor.program(), 20, act, terms=4, level=level)
    assert counts.t <= 4 * 254
    assert counts.qubits <= 20 + 8


def test_a_phase_oracle_needs_one_output():
    with pytest.raises(qpleat.CompileError, match="needs one bit"):
        _ = netlist(random_network(random.Random(0), 2, 2, 3)).phase


def check_costs(path, ands, wires):
    counts = qpleat.count(qpleat.compile(qpleat.load(path), level=0))
    assert counts.t <= 4 * ands
    assert counts.qubits <= ands + wires
    assert counts.two_qubit <= 32 * ands


def test_small_netlists_cost_four_t_an_and(tmp_path):
    for each in ARITHMETIC.values():
        (path := tmp_path / "netlist.txt").write_bytes(each.bristol())
        check_costs(path, each.ands, each.inputs + len(each.outputs))


def test_a_small_cipher_gives_its_standard_vector(tmp_path):
    (path := tmp_path / "simon.txt").write_bytes(SIMON.bristol())
    compiled, (given, result) = qpleat.compile(qpleat.load(path), level=1), SIMON_VECTOR
    assert on_basis_state(parse(qpleat.dumps(compiled))[1], given) == given | result << 96


def test_bristol_files_cost_four_t_an_and(corpus):
    with (corpus / "logic.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("bristol")]
    for row in rows:
        wires = int(row["inputs"]) + int(row["outputs"])
        check_costs(corpus / row["file"], int(row["and_in_file"]), wires)


_SHA_START = 0x6A09E667BB67AE853C6EF372A54FF53A510E527F9B05688C1F83D9AB5BE0CD19
_SHA_ABC = 0xBA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD
_AES_KEY, _AES_PLAIN = 0x000102030405060708090A0B0C0D0E0F, 0x00112233445566778899AABBCCDDEEFF


@pytest.mark.parametrize(
    ("name", "width", "given", "result"),
    [
        ("aes_128", 256, _AES_KEY | _AES_PLAIN << 128, 0x69C4E0D86A7B0430D8CDB78070B4C55A),
        ("sha256", 768, 0x61626380 << 480 | 24 | _SHA_START << 512, _SHA_ABC),
    ],
    ids=["aes", "sha"],
)
def test_ciphers_give_their_standard_vectors(corpus, name, width, given, result):
    compiled = qpleat.compile(qpleat.load(corpus / "bristol" / f"{name}.txt"), level=1)
    assert on_basis_state(parse(qpleat.dumps(compiled))[1], given) == given | result << width
