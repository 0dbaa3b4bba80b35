"""Uses the promise that qubits start as 0."""

from __future__ import annotations

from dataclasses import dataclass

from qpleat.analysis.stages import Stage
from qpleat.dialects import func, quantum
from qpleat.ir import Program, Value
from qpleat.passmanager import Context, Preserved, Transform


@dataclass
class AssumeZero(Transform[Program]):
    """Drops the rotations and controlled gates that are idle on qubits which are still 0.

    Without `every_qubit`, only the allocations that are marked `is_zero` start as 0.
    """

    needs = Stage.NORMAL
    supports_regions = True

    every_qubit: bool = True

    def run(self, ir: Program, context: Context) -> Preserved:
        start = func.entry(ir).start
        allocations = {op.out: op.is_zero for op in start if isinstance(op, quantum.Allocate)}
        fresh = {value for value, is_zero in allocations.items() if is_zero or self.every_qubit}
        if not fresh:
            return Preserved.all()
        used: set[tuple[Value, int]] = set()
        changed = False
        for op in start:
            if isinstance(op, quantum.Apply):
                if not all(value in allocations for value in op.qubits):
                    break
                places = op.wire_places()
                zeros = [i for i, at in enumerate(places) if at[0] in fresh and at not in used]
                changed |= op.circuit.gates.fold_parities(zeros, False)
                used.update(places)
            elif op.regions or isinstance(op, func.Call):
                break
        return Preserved.none() if changed else Preserved.all()
