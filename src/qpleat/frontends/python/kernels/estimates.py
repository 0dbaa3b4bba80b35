"""Estimates how large numbers get, through variables and calls, so that few need a trial."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from qpleat.analysis.affine import counted_loop
from qpleat.analysis.faults import ANY, Range, float_range, is_met, range_of, requirements
from qpleat.analysis.induction import step_of
from qpleat.dialects import arith, flow, func
from qpleat.frontends.python.kernels.walk import MAX_STEPS
from qpleat.ir import F64, Block, Operation, Program, Value

_DEPTH = 50
"""How many operations are looked through. A number that depends on more may be anything."""


class Estimates:
    """The ranges hold for as many steps as a trial takes."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._calls: dict[str, list[func.Call]] = defaultdict(list)
        for op in program.walk():
            if isinstance(op, func.Call):
                self._calls[op.callee].append(op)
        self._variables: dict[Value, Range] = {}
        self._values: dict[Value, Range] = {}

    def may_fault(self, op: arith.Compute) -> bool:
        ranges = [self._range(operand, _DEPTH) for operand in op.operands]
        required = requirements(op.mnemonic, op.operands, op.is_checked)
        return not all(is_met(each, op.mnemonic, ranges) for each in required)

    def _range(self, value: Value, depth: int) -> Range:
        if value not in self._values:
            low, high = range_of(value)
            least, most = self._from_operands(value, depth - 1) if depth else ANY
            self._values[value] = max(low, least), min(high, most)
        return self._values[value]

    def _hull(self, values: Iterable[Value], depth: int) -> Range:
        ends = [end for value in values for end in self._range(value, depth)]
        return min(ends, default=0), max(ends, default=0)

    def _from_operands(self, value: Value, depth: int) -> Range:
        op: Operation | Block = value.owner
        if loop := counted_loop(value):
            return self._hull(loop.operands, depth)
        if isinstance(op, Block):
            function = op.parent_op
            assert isinstance(function, func.Function)
            at, calls = op.arguments.index(value), self._calls[function.sym_name]
            return self._hull((call.arguments[call.controls + at] for call in calls), depth)
        if isinstance(op, func.Call):
            body = func.function(self._program, op.callee).walk()
            return self._hull((o.operands[0] for o in body if isinstance(o, flow.Return)), depth)
        if isinstance(op, flow.Load):
            return self._variable(op.variable, depth)
        if isinstance(op, arith.Select):
            return self._hull(op.operands[1:], depth)
        if not isinstance(op, arith.Compute):
            return ANY
        ranges, name = [self._range(operand, depth) for operand in op.operands], op.mnemonic
        if name in ("remsi", "divsi", "shrsi"):
            size = max(map(abs, ranges[name == "remsi"]))
            return -size, size
        if value.type == F64:
            return float_range(name, ranges)
        if ANY in ranges or name not in ("addi", "subi", "muli"):
            return ANY
        ends = [type(op).rule(*corner) for corner in product(*ranges)]
        return min(ends), max(ends)

    def _variable(self, variable: Value, depth: int) -> Range:
        """What is only added to grows by a step at a time."""
        if variable not in self._variables:
            self._variables[variable], outer, self._values = ANY, self._values, {}
            ends: list[float] = [0]
            growth: float = 0
            for stored in (op.value for op in variable.users if isinstance(op, flow.Store)):
                if (step := step_of(stored, variable)) and step.width == 64:
                    constant, terms = step.amount
                    others = (f * max(map(abs, self._range(v, depth))) for v, f in terms.items())
                    growth = max(growth, abs(constant) + sum(map(abs, others)))
                else:
                    ends += self._range(stored, depth)
            low, high = min(ends) - growth * MAX_STEPS, max(ends) + growth * MAX_STEPS
            self._variables[variable] = (low, high) if math.isfinite(high - low) else ANY
            self._values = outer
        return self._variables[variable]
