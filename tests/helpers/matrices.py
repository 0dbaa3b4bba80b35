"""Packed circuits as Qiskit sees them, and random ones to test with."""

import math
import random

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import CCXGate, CCZGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Operator

from qpleat.circuit import GATES, Circuit

_STANDARD = get_standard_gate_name_mapping() | {
    "cczdg": CCZGate(),
    "and": CCXGate(),
    "anddg": CCXGate(),
}
CLIFFORD_T = ["h", "s", "sdg", "t", "tdg", "x", "y", "z", "cx", "cz"]


def value_of(angle, parameters=()):
    return angle.radians + sum(factor * parameters[index] for index, factor in angle.terms)


def qiskit_gate(name, angle=None):
    gate = _STANDARD[name]
    return gate if angle is None else type(gate)(angle)


def unitary(circuit, parameters=()):
    """The matrix by Qiskit's own gates, global phase included."""
    built = QuantumCircuit(circuit.wires, global_phase=value_of(circuit.phase, parameters))
    for name, wires, angle, _ in circuit:
        if not name.startswith("barrier"):
            built.append(qiskit_gate(name, angle and value_of(angle, parameters)), wires)
    return Operator(built).data


def branches(circuit, parameters=()):
    """The Kraus operator for each sequence of outcomes of the measurements and resets."""
    phase = np.exp(1j * value_of(circuit.phase, parameters))
    found = {(): (Operator(phase * np.eye(2**circuit.wires)), {})}
    for step in circuit:
        name, wires, angle, bit = step
        if name in ("measure", "reset"):
            split = {}
            for outcomes, (operator, bits) in found.items():
                for outcome in (0, 1):
                    matrix = np.zeros((2, 2))
                    matrix[outcome * (name == "measure"), outcome] = 1
                    after = operator.compose(Operator(matrix), list(wires))
                    split[*outcomes, outcome] = after, bits | {bit: outcome}
            found = split
        elif not name.startswith("barrier"):
            gate = Operator(qiskit_gate(name, angle and value_of(angle, parameters)))
            for outcomes, (operator, bits) in found.items():
                if not step.conditioned or bits[bit]:
                    found[outcomes] = operator.compose(gate, list(wires)), bits
    return np.array([operator.data for operator, _ in found.values()])


def random_circuit(seed, names, wires=4, length=40):
    """Angles are often equal, opposite or multiples of π/4, so that there is much to merge."""
    rng = random.Random(seed)
    weights = [rng.random() ** 2 + 0.02 for _ in names]
    circuit, measured = Circuit(wires, 1), 0
    for name in rng.choices(names, weights, k=length):
        gate = GATES[name.rstrip("?")]
        measured += gate.matrix is None
        if (gate.matrix is None and measured > 3) or gate.arity > wires:
            continue
        if name.endswith("?") and not any(step.name == "measure" for step in circuit):
            continue
        angle = None
        if gate.argument == "angle":
            angle = rng.choice([0.3, -0.3, rng.uniform(-7, 7), rng.randint(-20, 20) * math.pi / 8])
        bit = 0 if name == "measure" or name.endswith("?") else None
        circuit.add(gate.name, *rng.sample(range(wires), gate.arity), angle=angle, bit=bit)
    return circuit


def number_of(circuit, *names):
    return sum(row.number for row in circuit.census() if row.gate.name in names)
