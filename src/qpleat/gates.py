"""The gates that kernels call. Each takes its angles and then its qubits, and has functors.

The matrices, global phases included, are those of Qiskit's gates of the same names.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from qpleat.circuit.gates import spelled_in
from qpleat.frontends.python.kernels import Kernel
from qpleat.frontends.python.kernels.library import zeros
from qpleat.frontends.python.kernels.primitives import Primitive

_KERNELS = {
    name: Kernel(Primitive(name, gate.angles, gate.arity, gate.steps))
    for name, gate in spelled_in("kernel").items()
}
globals().update(_KERNELS)
__all__ = ["zeros"]
__all__ += sorted(_KERNELS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Kernel: ...
