"""Flattens nested regions into single-level state machines."""

from __future__ import annotations

from qpleat.dialects.func import Function
from qpleat.ir import Operation, Program, region_compatible
from qpleat.passmanager import Context, Preserved, Transform
from qpleat.regions.flatten import NESTED, flatten


@region_compatible
class InlineRegions(Transform[Program]):
    """Makes each function that has nested control flow a graph of blocks joined by branches."""

    def run(self, ir: Program, context: Context) -> Preserved:
        changed = False
        for function in ir.body:
            if isinstance(function, Function):
                # The regions of another dialect's operation mean what that dialect says.
                nested: set[Operation] = {function}
                for op in function.walk():
                    if isinstance(op, NESTED) and op.parent_op in nested:
                        nested.add(op)
                if len(nested) > 1:
                    flatten(function, nested)
                    changed = True
        if not changed:
            return Preserved.all()
        # Counting and writing take a program with a basis to be in normal form, which is nested.
        ir.attributes.pop("basis", None)
        return Preserved.none()
