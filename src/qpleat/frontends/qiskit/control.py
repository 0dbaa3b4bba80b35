"""Qiskit's control flow, as regions."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from numbers import Integral
from typing import Any

from qiskit.circuit import (
    CASE_DEFAULT,
    BoxOp,
    ForLoopOp,
    IfElseOp,
    Parameter,
    SwitchCaseOp,
    WhileLoopOp,
)
from qiskit.circuit.classical import expr

from qpleat.analysis.affine import Scalar
from qpleat.dialects import arith, flow
from qpleat.frontends.qiskit.expressions import Expressions, scalar_type
from qpleat.frontends.qiskit.scope import Scope, unsupported
from qpleat.ir import I64, Block, Region, Type, Value


class Control:
    """Reads one instruction with blocks. `read` reads a block into the emitter's current one."""

    def __init__(self, here: Expressions, item: Any, read: Callable[[Any, Scope], None]) -> None:
        self.here, self.item, self.read = here, item, read
        self.emitter, self.location = here.emitter, here.location

    def run(self) -> None:
        op, here, where = self.item.operation, self.here, self.location
        if isinstance(op, IfElseOp):
            branch = self.emitter.new_if(here.condition(op.condition), where)
            for region, block in zip(self.emitter.insert(branch).regions, op.blocks, strict=False):
                self._fill(region, block)
        elif isinstance(op, WhileLoopOp):
            loop = self.emitter.insert(flow.Loop.create(where))
            with self.emitter.within(loop.condition.block):
                self.emitter.insert(flow.Yield(where, [here.condition(op.condition)]))
            self._fill(loop.body, op.blocks[0])
        elif isinstance(op, ForLoopOp):
            self._for(*op.params)
        elif isinstance(op, SwitchCaseOp):
            self._switch(op)
        elif isinstance(op, BoxOp):
            if op.duration is not None or op.annotations:
                help = "leave them out, and add them to the compiled circuit"
                raise unsupported("a box with a duration or annotations", where, help)
            self.read(op.body, here.scope.inner(op.body, self.item))
        else:
            raise unsupported(f"`{op.name}`", where, "use Qiskit's own control flow")

    def _fill(self, region: Region, block: Any) -> None:
        with self.emitter.within(region.block):
            self.read(block, self.here.scope.inner(block, self.item))

    def _switch(self, op: Any) -> None:
        here, cases = self.here, list(op.cases_specifier())
        subject = here.value(here.do("extui", here.of(expr.lift(op.target))))
        listed = [(values, block) for values, block in cases if CASE_DEFAULT not in values]
        default = [block for values, block in cases if CASE_DEFAULT in values]
        switch = flow.Switch.create(
            self.location,
            subject=subject,
            labels=tuple(tuple(arith.signed(int(v)) for v in values) for values, _ in listed),
            cases=[Region(Block()) for _ in range(len(listed) + 1)],
        )
        blocks = [block for _, block in listed] + default
        for region, block in zip(self.emitter.insert(switch).cases, blocks, strict=False):
            self._fill(region, block)

    def _for(self, indices: Any, parameter: Any, body: Any) -> None:
        if not indices:
            return
        here, table = self.here, None
        ends = (indices[0], indices[-1], indices.step) if isinstance(indices, range) else indices
        if not all(isinstance(end, Integral) and abs(int(end)) < 1 << 62 for end in ends):
            help = "loop over smaller integers, and scale the parameter"
            raise unsupported("a loop over anything but integers below 2^62", self.location, help)
        if not isinstance(indices, range):
            indices = [int(index) for index in indices]
            steps = {after - before for before, after in pairwise(indices)} or {1}
            if len(steps) == 1 and (step := steps.pop()):
                indices = range(indices[0], indices[-1] + step, step)
            else:
                if parameter is not None:
                    table = self._variable("indices", flow.ARRAY(I64, len(indices)))
                    for at, index in enumerate(indices):
                        here.store(index, table, at)
                indices = range(len(indices))
        scope = here.scope.inner(body, self.item)
        with self.emitter.counting(indices[0], indices[-1], self.location, indices.step) as counter:
            value: Scalar = here.load(table, counter) if table else counter
            if isinstance(parameter, Parameter):
                counter.hint = parameter.name
                scope.names[parameter] = here.do("sitofp", value)
            elif parameter is not None:
                type = flow.REF(scalar_type(parameter.type, self.location))
                scope.names[parameter] = variable = self._variable("index", type)
                value = self.emitter.wrap(value, parameter.type.width, False, self.location)
                here.store(value, variable)
            self.read(body, scope)

    def _variable(self, label: str, type: Type) -> Value:
        # A dot keeps the label apart from those of the circuit's own variables.
        return self.emitter.variable(f"loop.{label}", type, self.location)
