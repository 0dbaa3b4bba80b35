import csv
import math

import numpy as np
import pytest
from matrices import branches, number_of, random_circuit, unitary
from small_benchmarks import cyclic_product

import qpleat
from qpleat.circuit import Circuit
from qpleat.passes.fold_toffolis import FoldToffolis
from qpleat.passes.merge_rotations import MergeRotations
from qpleat.passes.reduce_polynomials import ReducePolynomials
from qpleat.passmanager import PassManager

PHASES = ["cx"] * 12 + ["t", "tdg"] * 5 + ["x", "s", "cz"]
HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def after(circuit, *passes):
    return PassManager(passes).run(circuit.copy())


@pytest.mark.parametrize(
    "others", [[], ["h"], ["h", "y", "swap", "rz", "sdg"], ["rx", "rzz", "ccx", "barrier"]], ids=str
)
def test_shorter_polynomials_are_the_same_operator(others):
    saved = 0
    for seed in range(12):
        circuit = after(random_circuit(seed, PHASES * 4 + others, 5, 200), MergeRotations())
        result = after(circuit, ReducePolynomials())
        assert np.allclose(unitary(result), unitary(circuit)), seed
        saved += number_of(circuit, "t", "tdg") - number_of(result, "t", "tdg")
    assert saved > 0


def test_nothing_moves_past_a_measurement_that_it_would_change():
    changed = 0
    for seed in range(12):
        circuit = random_circuit(seed, PHASES * 2 + ["h", "measure", "reset", "x?"], 4, 90)
        result = after(circuit, ReducePolynomials())
        assert np.allclose(branches(result), branches(circuit)), seed
        changed += list(result) != list(circuit)
    assert changed > 0


def test_a_wide_circuit_is_taken_in_parts():
    block = after(random_circuit(1, PHASES, 5, 120), MergeRotations())
    wide = Circuit(300)
    wide.append(block, range(300), times=60)
    result = after(wide, ReducePolynomials(10**8))
    assert number_of(result, "t", "tdg") < number_of(wide, "t", "tdg")
    # These gates take basis states to basis states.
    for seed in range(3):
        start = np.random.default_rng(seed).integers(2, size=300)
        assert follow(result, list(start)) == follow(wide, list(start))


def follow(circuit, bits):
    eighths = circuit.phase.radians / (math.pi / 4)
    for name, wires, _, _ in circuit:
        if name in ("x", "cx"):
            bits[wires[-1]] ^= all(bits[wire] for wire in wires[:-1])
        else:
            power = {"t": 1, "s": 2, "z": 4, "cz": 4, "sdg": 6, "tdg": 7}[name]
            eighths += power * all(bits[wire] for wire in wires)
    return bits, round(2 * eighths) % 16


@pytest.mark.parametrize("others", [[], ["h", "s", "swap", "rz", "y"]], ids=str)
def test_folded_toffolis_are_the_same_operator(others):
    for seed in range(25):
        half = random_circuit(seed, ["ccx"] * 5 + ["cx", "x", "t"] + others, 4, 8)
        circuit = half.copy()
        circuit.append(half)
        assert np.allclose(unitary(after(circuit, FoldToffolis())), unitary(circuit)), seed


def t_count(text, level):
    return qpleat.count(qpleat.compile(qpleat.loads(HEAD + text), level=level)).t


def test_many_controls_on_dirty_ancillas_cost_8n_minus_8_in_a_loop_too():
    down = "ccx c[3], a[1], a[2]; ccx c[2], a[0], a[1];"
    up = "ccx c[2], a[0], a[1]; ccx c[3], a[1], a[2];"
    half = f"ccx c[4], a[2], y; {down} ccx c[0], c[1], a[0]; {up}"
    declarations = "qubit[5] c; qubit[3] a; qubit y;"
    assert [t_count(f"{declarations} {half} {half}", level) for level in (2, 3)] == [40, 32]
    loop = f"for int i in [1:1000000] {{ {half} {half} h c; h a; h y; }}"
    assert t_count(declarations + loop, 3) <= 32 * 10**6


def test_a_product_of_polynomials_needs_fewer_t_gates_and_is_reproducible():
    terms = (f"ccx a[{i}], b[{j}], c[{i + j}];" for i in range(4) for j in range(4))
    text = "qubit[4] a; qubit[4] b; qubit[7] c;" + "".join(terms)
    assert t_count(text, 3) < 0.8 * t_count(text, 2)
    program = qpleat.loads(HEAD + text)
    assert len({qpleat.dumps(qpleat.compile(program, level=3)) for _ in range(2)}) == 1


@pytest.mark.parametrize(("n", "products"), [(2, 3), (3, 4)])
def test_a_cyclic_product_costs_no_more_than_its_fewest_multiplications(n, products):
    """k CCZs on any parities take at most 6k + 1 T."""
    program = qpleat.compile(qpleat.loads(cyclic_product(n)), level=3)
    assert qpleat.count(program).t <= 6 * products + 1


def test_the_smaller_core_circuits_are_as_good_as_with_fasttodd(corpus):
    for row in csv.DictReader((corpus / "tcount.csv").read_text().splitlines()):
        if row["core"] == "1" and int(row["input_t"]) < 240:
            program = qpleat.compile(
                qpleat.load(corpus / "tcount" / f"{row['name']}.qasm"), level=3
            )
            assert qpleat.count(program).t <= int(row["fasttodd_t"]), row["name"]


@pytest.mark.parametrize("basis", ["clifford+t", "clifford+rz"])
def test_the_search_loses_nothing_that_zeros_would_have_saved(basis):
    # Every Toffoli has a control that is 0, once the Hadamards have cancelled.
    toffolis = [(0, 3, 4), (1, 4, 5), (5, 0, 3), (1, 4, 5), (5, 1, 4)]
    text = HEAD + "qubit[6] q; h q[0]; ccx q[5], q[2], q[1]; h q[0]; reset q[5];"
    text += "".join(f"ccx q[{a}], q[{b}], q[{c}];" for a, b, c in toffolis)
    assert qpleat.count(qpleat.compile(qpleat.loads(text), basis, 3, assume_zero=True)).t == 0
