"""A unitary circuit keeps its global phase, whatever the optimiser does to its loops and calls."""

import random

import numpy as np
import pytest
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    Parameter,
    PowerModifier,
    QuantumCircuit,
    library,
)
from qiskit.quantum_info import Operator, random_clifford
from qiskit_operators import operator

import qpleat

THETA = Parameter("theta")
GATES = library.get_standard_gate_name_mapping()
CLIFFORDS = "h s sdg x y z sx cx cz cy swap iswap ecr id global_phase rz rx ry rxx ryy rzz"
MIXES = [
    CLIFFORDS,
    "t tdg s x cx cz p rz cp ccz crz",
    "h t tdg cx ccx cs x rz rx u",
    "global_phase",
]


def random_circuit(rng, symbolic, plain=False):
    def fill(depth, indices, plain=False):
        circuit = QuantumCircuit(3, global_phase=rng.choice([0, 0.3, np.pi / 4, *indices]))
        mix = rng.choice(MIXES)
        angles = [np.pi / 2 * rng.randint(-8, 8) for _ in range(3)]
        if mix != CLIFFORDS:
            angles += [0.37, -0.37, np.pi / 4, np.pi / 3, *(0.2 * each for each in indices)]
        for _ in range(rng.randint(1, 4)):
            kind, qubits = rng.randrange(10 if depth else 5), rng.sample(range(3), 3)
            if kind < 5:
                gate = GATES[rng.choice(mix.split())]
                gate = gate.base_class(*(rng.choice(angles) for _ in gate.params))
                if gate.num_qubits < 3 and rng.random() < 0.15:
                    modifiers = [PowerModifier(rng.choice([-3, 2, 41])), ControlModifier(1)]
                    gate = AnnotatedOperation(
                        gate, modifiers[: 1 if gate.num_qubits and kind else 2]
                    )
                circuit.append(gate, qubits[: gate.num_qubits])
            elif kind == 5 and not plain:
                circuit.box(fill(depth - 1, indices), qubits, [])
            elif kind < 8 and not plain:
                index = Parameter(f"i{depth}") if symbolic and rng.random() < 0.3 else None
                trips = rng.choice([0, 1, 2, 3, 17] if index else [3, 7, 24, 101, 1003])
                body = fill(depth - 1, [*indices, index] if index else indices)
                circuit.for_loop(
                    range(trips), index if index in body.parameters else None, body, qubits, []
                )
            else:
                gate = fill(depth - 1, [], plain=True).to_gate()
                power = PowerModifier(rng.choice([1, -1, 3, -50, 999]))
                circuit.append(AnnotatedOperation(gate, power), qubits)
        return circuit

    return fill(2, [THETA] if symbolic else [], plain)


def error(circuit, basis, level, **options):
    program = qpleat.compile(circuit, basis, level, uncompute="unitary", **options)
    found, wanted = (operator(each, {THETA: 0.7}) for each in (qpleat.to_qiskit(program), circuit))
    return np.linalg.norm(found - wanted, 2)


@pytest.mark.parametrize("seed", range(40))
def test_random_circuits(seed):
    rng = random.Random(seed)
    basis = rng.choice(["clifford+rz", "clifford+rz", "logical"])
    assert error(random_circuit(rng, seed % 3 == 0), basis, seed % 4) < 1e-7


@pytest.mark.parametrize("seed", range(12))
def test_powers_under_controls(seed):
    rng, circuit = random.Random(seed), QuantumCircuit(5)
    for count in 1, 2:
        gate = random_circuit(rng, False, plain=True).to_gate()
        control = ControlModifier(count, rng.randrange(2**count))
        circuit.append(AnnotatedOperation(gate, control), rng.sample(range(5), 3 + count))
    assert error(circuit, "clifford+rz", seed % 4) < 1e-7


@pytest.mark.parametrize("seed", range(8))
def test_clifford_t_is_within_epsilon_phase_included(seed):
    circuit = random_circuit(random.Random(seed), False)
    assert error(circuit, "clifford+t", seed % 4, epsilon=1e-3) < 1e-3


@pytest.mark.parametrize("seed", range(24))
def test_whole_turns_of_a_clifford_loop_leave_their_phase(seed):
    rng, body = random.Random(seed), QuantumCircuit(4, global_phase=0.1)
    for gate in (GATES[name] for name in rng.choices(CLIFFORDS.split(), k=rng.randint(1, 25))):
        gate = gate.base_class(*(np.pi / 2 * rng.randint(-8, 8) for _ in gate.params))
        body.append(gate, rng.sample(range(4), gate.num_qubits))
    circuit = QuantumCircuit(4)
    circuit.for_loop(range(rng.randrange(1000, 2000)), None, body, range(4), [])
    result = qpleat.to_qiskit(qpleat.compile(circuit, ("logical", "clifford+t")[seed % 2], 1))
    assert all(len(loop.params[0]) < 1000 for loop in result.get_instructions("for_loop"))
    assert Operator(operator(result)) == Operator(operator(circuit))


def test_the_phase_of_a_wide_clifford_loop():
    """(SH)^3 is e^(iπ/4), and conjugating it changes nothing."""
    body, circuit = QuantumCircuit(150), QuantumCircuit(150)
    rng, around = random.Random(0), QuantumCircuit(150)
    for at in range(40):
        around.compose(
            random_clifford(4, seed=at).to_circuit(), rng.sample(range(150), 4), inplace=True
        )
    body.compose(around, inplace=True)
    body.h(range(3, 150))
    body.s(range(3, 150))
    body.compose(around.inverse(), inplace=True)
    circuit.for_loop(range(3 * 10**9 + 3), None, body, range(150), [])
    result = qpleat.to_qiskit(qpleat.compile(circuit, level=1))
    assert not result.data
    assert result.global_phase == pytest.approx(147 % 8 * np.pi / 4)


def test_a_power_of_a_controlled_phase():
    circuit = QuantumCircuit(2)
    circuit.append(AnnotatedOperation(library.CPhaseGate(np.pi / 4), PowerModifier(3)), [0, 1])
    assert Operator(qpleat.to_qiskit(qpleat.compile(circuit, "clifford+rz"))) == Operator(circuit)
