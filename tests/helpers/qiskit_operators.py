"""The operator of a circuit that has loops, boxes or ancillas, global phase included."""

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import Operator


def operator(circuit, values=None):
    """Its parameters take `values`. Ancillas are 0 before and after, and are left out."""
    size = 2 ** (circuit.num_qubits - circuit.num_ancillas)
    return _whole(circuit, values or {}).data[:size, :size]


def _bound(circuit, values):
    return circuit.assign_parameters(values, strict=False)


def _whole(circuit, values):
    # Each instruction is bound by itself, since an inner loop may hide a parameter.
    phase = _bound(QuantumCircuit(global_phase=circuit.global_phase), values).global_phase
    whole = Operator(np.exp(1j * float(phase)) * np.eye(2**circuit.num_qubits))
    for item in circuit.data:
        op, qubits = item.operation, [circuit.find_bit(qubit).index for qubit in item.qubits]
        if item.name == "for_loop":
            indices, index, body = op.params
            if index is None:
                parts = [_whole(body, values).power(len(indices))]
            else:
                parts = [_whole(body, values | {index: at}) for at in indices]
        elif item.name == "box":
            parts = [_whole(op.body, values)]
        elif item.name == "barrier" or (
            item.name == "reset" and item.qubits[0] in circuit.ancillas
        ):
            parts = []
        else:
            alone = QuantumCircuit(len(qubits))
            alone.append(op, alone.qubits)
            parts = [Operator(_bound(alone, values) if alone.parameters else alone)]
        for part in parts:
            whole = whole.compose(part, qubits) if qubits else whole * part.data[0, 0]
    return whole
