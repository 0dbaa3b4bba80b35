"""Finds the loop to write out, where known values would outgrow the numbers of the IR.

Ranges alone would suspect every product that a loop carries. So it is tried on what is known.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

from qpleat.analysis.affine import counted_loop
from qpleat.dialects import arith, flow, func, quantum
from qpleat.frontends.python.kernels.body import origins
from qpleat.frontends.python.kernels.estimates import Estimates
from qpleat.frontends.python.kernels.walk import TooLong, Walk
from qpleat.ir import Block, Operation, Program, Value

_GROWING = arith.OVERFLOWING | {"fptosi", "powf", "floor"}
_ENDS = 500
"""Of a loop that carries nothing, this many trips are tried at each end, where values peak."""


class _Found(Exception):
    pass


def outgrown_loop(program: Program, loops: Mapping[Operation, Any], done: Collection[Any]) -> Any:
    """What `loops` has for the innermost one, not in `done`, that such a fault depends on."""
    if not (left := {op: key for op, key in loops.items() if key not in done}):
        return None
    trial = _Trial(program, left)
    with suppress(TooLong, _Found):
        if trial.suspects:
            trial.block(func.entry(program).start)
    return trial.found


def _is_suspect(op: Operation, estimates: Estimates) -> bool:
    if isinstance(op, flow.If):
        is_check = isinstance(op.then.block.first, flow.Fail) and bool(op.then.block.first.code)
    else:
        is_check = (
            isinstance(op, arith.Compute) and op.mnemonic in _GROWING and estimates.may_fault(op)
        )
    return is_check and not any(map(_is_never_known, origins(op.operands)))


def _is_never_known(value: Value) -> bool:
    """Whether it holds measurements, or is an array that changes. A table is stored to once."""
    if not isinstance(op := value.owner, flow.Variable):
        return False
    if op.is_bit or not flow.ARRAY.matches(value.type):
        return op.is_bit
    stores = sum(isinstance(user, flow.Store) for user in value.users)
    return op.label != "table" or stores > flow.length(value)


class _Trial(Walk):
    def __init__(self, program: Program, loops: Mapping[Operation, Any]) -> None:
        super().__init__(program)
        self.loops, self.found = loops, None
        self.calls: list[func.Call] = []
        self.suspects: set[Operation] = set()
        self.needed: set[Operation] = set()
        """What holds or calls a suspect, or makes a value for later."""
        estimates = Estimates(program)
        for function in func.callees_first(program):
            for op in function.walk():
                if _is_suspect(op, estimates):
                    self.suspects.add(op)
                is_call = isinstance(op, func.Call) and program.lookup(op.callee) in self.needed
                if op in self.suspects or is_call or isinstance(op, (flow.Store, flow.Return)):
                    self.needed.update((op, *op.ancestors()))

    def run(self, op: Operation) -> Operation | None:
        if isinstance(op, flow.If) and op in self.suspects and self.get(op.condition) is True:
            self.fault(op)
        if isinstance(op, (flow.For, flow.Loop, func.Call)) and op not in self.needed:
            return None
        return super().run(op)

    def other(self, op: Operation) -> None:
        for out in op.results:
            self.values[out] = None

    def call(self, op: func.Call) -> None:
        self.calls.append(op)
        super().call(op)
        self.calls.pop()

    def trips(self, loop: flow.For, indices: range) -> Iterator[int]:
        if len(indices) <= 2 * _ENDS or any(isinstance(op, flow.Store) for op in loop.walk()):
            return iter(indices)
        return chain(indices[:_ENDS], indices[-_ENDS:])

    def fault(self, op: Operation) -> None:
        if op not in self.suspects:
            return
        loops = [loop for loop in self._sources(op) if loop in self.loops]
        if not loops:
            self.suspects.remove(op)
            return
        self.found = self.loops[max(loops, key=lambda loop: sum(1 for _ in loop.ancestors()))]
        raise _Found

    def _sources(self, op: Operation) -> Iterator[Operation]:
        """The operations that its operands come from, or that say when those run."""
        seen, pending = {op}, [op]
        while pending:
            yield (op := pending.pop())
            found: list[Operation] = []
            if isinstance(op, flow.Loop):
                found.append(op.condition.block.last or op)
            elif isinstance(op, (flow.Store, flow.Return)):
                found += op.ancestors()
            for value in op.operands:
                if quantum.is_quantum(value):
                    continue
                if isinstance(value.owner, Block):
                    found += [loop] if (loop := counted_loop(value)) else self.calls
                elif isinstance(value.owner, flow.Variable):
                    found += [user for user in value.users if isinstance(user, flow.Store)]
                else:
                    found.append(value.owner)
                if isinstance(value.owner, func.Call):
                    callee = func.function(self.program, value.owner.callee)
                    found += [each for each in callee.walk() if isinstance(each, flow.Return)]
            pending += [each for each in dict.fromkeys(found) if each not in seen]
            seen.update(found)
