"""Chooses between the two spellings of each Toffoli."""

from __future__ import annotations

from qpleat import limits
from qpleat.circuit import GATES, Circuit
from qpleat.circuit.recipes import recipe
from qpleat.passmanager import Context, Preserved, Transform

_SPELLING = GATES["ccz"].recipe or ""


class OrientToffolis(Transform[Circuit]):
    """Turns a ccz into a cczdg where its T gates would then cancel, and not add up to S gates."""

    def __init__(self, max_gates: int = limits.MAX_GATES) -> None:
        self.max_gates = max_gates

    def run(self, ir: Circuit, context: Context) -> Preserved:
        toffolis = sum(row.number for row in ir.census() if row.gate.name in ("ccz", "cczdg"))
        # Lowering will refuse too many, and should not have to wait for this.
        if not toffolis or len(ir) + toffolis * (len(recipe(_SPELLING, 3)) - 1) > self.max_gates:
            return Preserved.all()
        ir.gates.orient_toffolis()
        return Preserved.none()
