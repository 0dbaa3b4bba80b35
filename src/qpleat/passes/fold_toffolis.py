"""Gives Toffolis relative phases that cancel."""

from __future__ import annotations

from qpleat.circuit import Circuit
from qpleat.circuit.recipes import recipe
from qpleat.passmanager import Context, Preserved, Transform

_CONTROLLED_S = "t 0; t 1; cx 0 1; tdg 1; cx 0 1"
_RELATIVE = "h 2; t 2; cx 0 2; tdg 2; cx 1 2; t 2; cx 0 2; tdg 2; cx 1 2; h 2"


class FoldToffolis(Transform[Circuit]):
    """Lowers each ccx to a controlled S and a relative-phase Toffoli of 4 T, and folds phases.

    Wires are followed through the Toffolis as polynomials, so two controlled S gates cancel where
    their controls hold the same values again, as they do when a computation is undone. With
    `zeros`, it also drops what is idle on a wire that was reset.
    """

    def __init__(self, zeros: bool = True) -> None:
        self.zeros = zeros

    def run(self, ir: Circuit, context: Context) -> Preserved:
        if not has_toffolis(ir):
            return Preserved.all()
        ir.substitute({"ccx": recipe(f"{_CONTROLLED_S}; ccx 0 1 2", 3)})
        ir.gates.fold_products(() if self.zeros else None)
        ir.substitute({"ccx": recipe(_RELATIVE, 3)})
        return Preserved.none()


def has_toffolis(circuit: Circuit) -> bool:
    return any(row.gate.name == "ccx" for row in circuit.census())
