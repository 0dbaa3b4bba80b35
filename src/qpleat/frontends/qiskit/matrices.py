"""Exact circuits for the matrices and states that Qiskit's own synthesis rounds.

Qiskit takes a matrix that is near a simpler one for that one, and can be off by 1e-5, which no
epsilon would cover. Its circuits are the shorter, so they are kept where they are right. The others
follow Shende, Bullock and Markov, "Synthesis of quantum logic circuits" (2006).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from qiskit.circuit import AnnotatedOperation, ControlledGate, ControlModifier, library
from qiskit.quantum_info import Operator, Statevector, random_statevector
from scipy import linalg

_ROUNDING = 1e-13
"""What sound arithmetic on doubles may lose, for each row of a matrix."""
_ANOTHER_GATE = 1e-3
"""A controlled gate that is this far from its base was given another definition on purpose."""


def exact(op: Any, found: Any) -> Any:
    """`found`, which is Qiskit's definition of `op`, or another if that one is rounded."""
    circuit, rows = found.copy_empty_like(), 1 << op.num_qubits
    circuit.global_phase = 0
    if isinstance(op, library.Initialize) and len(op.params) == rows:
        state = np.array(op.params) / linalg.norm(op.params)
        if linalg.norm(Statevector(found).data - state) > _ROUNDING * rows:
            circuit.reset(circuit.qubits)
            _prepare(circuit, state)
            return circuit
    elif (matrix := _matrix(op)) is not None:
        probe = random_statevector(rows, seed=0)
        miss = linalg.norm(probe.evolve(found).data - matrix @ probe.data)
        # A matrix that was typed with few digits says no more than those.
        unitarity_error = linalg.norm(matrix.conj().T @ matrix - np.eye(rows))
        is_its_own = isinstance(op, ControlledGate) and miss > _ANOTHER_GATE
        if miss > _ROUNDING * rows + 4 * unitarity_error and not is_its_own:
            _decompose(circuit, linalg.polar(matrix)[0])
            return circuit
    return found


def _matrix(op: Any) -> Any:
    if isinstance(op, ControlledGate) and isinstance(op.base_gate, library.UnitaryGate):
        control = ControlModifier(op.num_ctrl_qubits, op.ctrl_state)
        whole = AnnotatedOperation(op.base_gate, control)
        return Operator(whole).data if whole.num_qubits == op.num_qubits else None
    return op.to_matrix() if isinstance(op, library.UnitaryGate) else None


def _decompose(circuit: Any, matrix: Any) -> None:
    """Adds a unitary on the first qubits."""
    if not (half := len(matrix) // 2):
        circuit.global_phase += np.angle(matrix[0, 0])
        return
    after, angles, before = linalg.cossin(matrix, half, half, separate=True)
    _choose(circuit, *before)
    _multiplex(circuit, circuit.ry, 2 * angles)
    _choose(circuit, *after)


def _choose(circuit: Any, if_zero: Any, if_one: Any) -> None:
    """Adds one of two unitaries on the first qubits, as the next qubit says."""
    squares, basis = linalg.schur(if_zero @ if_one.conj().T, output="complex")
    angles = np.angle(np.diag(squares))
    _decompose(circuit, np.diag(np.exp(0.5j * angles)) @ basis.conj().T @ if_one)
    _multiplex(circuit, circuit.rz, -angles)
    _decompose(circuit, basis)


def _prepare(circuit: Any, state: Any) -> None:
    """Takes the first qubits from 0 to the state."""
    if len(state) == 1:
        circuit.global_phase += np.angle(state[0])
        return
    sizes, phases = np.split(abs(state), 2), np.split(np.angle(state), 2)
    _prepare(circuit, np.hypot(*sizes) * np.exp(0.5j * (phases[0] + phases[1])))
    _multiplex(circuit, circuit.ry, 2 * np.arctan2(sizes[1], sizes[0]))
    _multiplex(circuit, circuit.rz, phases[1] - phases[0])


def _multiplex(circuit: Any, rotate: Callable[[float, int], object], angles: Any) -> None:
    """Turns a qubit by the angle that all the qubits before it index."""
    target = len(angles).bit_length() - 1

    def add(angles: Any) -> None:
        if len(angles) == 1:
            rotate(float(angles[0]), target)
        elif angles.any():
            low, high = np.split(angles, 2)
            for part in low + high, low - high:
                add(part / 2)
                circuit.cx(len(low).bit_length() - 1, target)

    add(angles)
