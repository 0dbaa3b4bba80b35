"""Qiskit's circuits in and out, its passes in qpleat's pipelines, and qpleat in its own."""

# ruff: noqa: E402
from qpleat.integrations.extras import require_qiskit

require_qiskit()

from qpleat.api import from_qiskit, to_qiskit
from qpleat.integrations.qiskit_passes import FromQiskit, QiskitLeafPass, QiskitPass, ToQiskit
from qpleat.integrations.qiskit_plugin import QpleatPass

__all__ = [
    "FromQiskit",
    "QiskitLeafPass",
    "QiskitPass",
    "QpleatPass",
    "ToQiskit",
    "from_qiskit",
    "to_qiskit",
]
