"""Replaces T gates that commute by fewer."""

from __future__ import annotations

from qpleat.circuit import Circuit
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.passmanager.interrupts import interruptibly
from qpleat.staging import policy

_QUICK = 100
"""Fewer gates than this are not worth a thread."""


class ReducePolynomials(Transform[Circuit]):
    """Shortens phase polynomials by TOHPE and FastTODD, also from decompositions into fewer CCZs.

    `work` bounds the operations on machine words for one circuit; about 10^9 take a second.
    """

    def __init__(self, work: int = policy.POLYNOMIAL_WORK) -> None:
        if not 0 <= work < 1 << 62:
            raise ValueError(f"work must be from 0 to 2^62, not {work!r}")
        self.work = work

    def run(self, ir: Circuit, context: Context) -> Preserved:
        return Preserved.none() if search(ir, self.work, 0) else Preserved.all()


def search(circuit: Circuit, work: int, ancillas: int) -> bool:
    """Returns whether it changed anything. Ctrl-C need not wait for it."""
    if len(circuit) < _QUICK:
        return circuit.gates.reduce_polynomials(work, ancillas)
    gates = circuit.copy().gates
    changed = interruptibly(lambda: gates.reduce_polynomials(work, ancillas))
    circuit.gates = gates
    return changed
