"""Recovers loops and branches from state machines."""

from __future__ import annotations

from qpleat.analysis.stages import Stage
from qpleat.dialects import flow
from qpleat.dialects.func import Function
from qpleat.ir import Program
from qpleat.passmanager import Context, Preserved, Transform


class RaiseRegions(Transform[Program]):
    """Leaves no `flow.branch` and no `flow.region`, whatever the shape of the graphs."""

    needs = Stage.CLOSED
    supports_regions = True

    def run(self, ir: Program, context: Context) -> Preserved:
        machines = [op for op in ir.body if isinstance(op, Function) and _has_state_machine(op)]
        if not machines:
            return Preserved.all()
        from qpleat.regions.structure import structure

        for function in machines:
            structure(function)
        return Preserved.none()


def _has_state_machine(function: Function) -> bool:
    return flow.is_state_machine(function.body) or flow.Graph in map(type, function.walk())
