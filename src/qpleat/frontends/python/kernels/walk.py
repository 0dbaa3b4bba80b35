"""Runs a part of a kernel's program on what is known, with symbols for the rest."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from qpleat.dialects import arith, flow, func
from qpleat.ir import Block, Operation, Program, Trait, Value
from qpleat.semantics.interpreter import case_of
from qpleat.staging.policy import UNROLLED_TRIPS

MAX_STEPS = 5 * 10**5
"""A few seconds. What a walk finds out only saves gates, or a failure at run time."""


class Symbol(NamedTuple):
    """An unknown number plus `offset`. Equal symbols are equal numbers."""

    term: int
    offset: int = 0


class TooLong(Exception):
    """The walk has used up its steps."""


class _Memory(dict[Hashable, Any]):
    """The elements of a variable that have been stored or read at known places."""

    rest: Any = None
    """What the others hold, if that is known."""
    version: Symbol | None = None
    """Stands for all the elements, until one changes."""


class Walk:
    def __init__(self, program: Program, most: int = UNROLLED_TRIPS) -> None:
        self.program = program
        self.values: dict[Value, Any] = {}
        self.steps = 0
        self.most = most
        """A loop with more trips is walked once, as if their number were not known."""
        self.fewest_skipped: float = math.inf
        self.strays = 0
        """How many jumps it has passed by, because a run may or may not take them."""
        self._terms: dict[str, int] = {}

    # What each kind of walk chooses

    def other(self, op: Operation) -> None:
        """Meets an operation on qubits, or a failure."""

    def fault(self, op: Operation) -> None:
        """Meets an operation that has no value on its known operands."""

    def maybe(self, condition: Symbol | None, holds: bool) -> AbstractContextManager[None]:
        """Surrounds what runs if the condition is `holds`, or with None any number of times."""
        return nullcontext()

    def trips(self, loop: flow.For, indices: range) -> Iterator[int]:
        return iter(indices)

    # Values

    def symbol(self, *parts: Any) -> Symbol:
        """The same for the same parts, or without any a new one."""
        key = repr(parts or len(self._terms))
        return Symbol(self._terms.setdefault(key, len(self._terms)))

    def get(self, value: Value) -> Any:
        """What comes from outside the part that is walked is worked out when it is needed."""
        if value not in self.values:
            if isinstance(op := value.owner, Operation) and Trait.PURE in op.traits:
                self.run(op)
            else:
                self.values[value] = self.outside(value)
        return self.values[value]

    def outside(self, value: Value) -> Any:
        return _Memory() if isinstance(value.owner, flow.Variable) else self.symbol()

    def apply(self, mnemonic: str, left: Any, right: Any) -> Any:
        """`addi` or `muli`, as for an index."""
        if isinstance(right, Symbol):
            left, right = right, left
        if not isinstance(left, Symbol):
            return left + right if mnemonic == "addi" else left * right
        if mnemonic == "addi" and not isinstance(right, Symbol):
            return Symbol(left.term, arith.signed(left.offset + right))
        return left if right == 1 else self.symbol(mnemonic, left, right)

    def _compute(self, op: arith.Compute) -> Any:
        given = [self.get(value) for value in op.operands]
        if Symbol not in map(type, given):
            try:
                return op.evaluate(*given)
            except (ArithmeticError, ValueError):
                self.fault(op)
                return self.symbol()
        if op.mnemonic == "subi" and isinstance(given[1], int):
            return self.apply("addi", given[0], -given[1])
        if op.mnemonic in ("addi", "muli"):
            return self.apply(op.mnemonic, *given)
        return self.symbol(op.mnemonic, *given)

    def _load(self, memory: _Memory, index: Any) -> Any:
        if isinstance(index, Symbol):
            memory.version = memory.version or self.symbol()
            return self.symbol(memory.version, index)
        if index not in memory:
            memory[index] = self.symbol() if memory.rest is None else memory.rest
        return memory[index]

    def forget(self, op: Operation) -> None:
        for inner in op.walk():
            if isinstance(inner, flow.Store):
                self.values[inner.variable] = _Memory()

    # Operations

    def block(self, block: Block) -> Operation | None:
        """The result is the jump by which it leaves, if any."""
        op = block.first
        while op is not None:
            if (end := self.run(op)) is not None:
                return end
            op = op.next
        return None

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > MAX_STEPS:
            raise TooLong

    def run(self, op: Operation) -> Operation | None:
        self.step()
        if isinstance(op, arith.Compute):
            self.values[op.results[0]] = self._compute(op)
        elif isinstance(op, arith.Constant):
            self.values[op.out] = op.value
        elif isinstance(op, flow.Load):
            index = self.get(op.index) if op.index else 0
            self.values[op.out] = self._load(self.get(op.variable), index)
        elif isinstance(op, flow.Store):
            index = self.get(op.index) if op.index else 0
            if isinstance(index, Symbol):
                self.forget(op)
            else:
                memory = self.get(op.variable)
                memory[index], memory.version = self.get(op.value), None
        elif isinstance(op, flow.Variable):
            memory = self.values[op.out] = _Memory()
            memory.rest = None if op.is_bit else arith.wrapped(0, flow.element_type(op.out))
        elif isinstance(op, (flow.LoopJump, flow.Return, flow.Yield)):
            return op
        elif isinstance(op, (flow.If, flow.Switch)):
            return self._branch(op)
        elif isinstance(op, (flow.For, flow.Loop)):
            return self.loop(op)
        elif isinstance(op, func.Call):
            self.call(op)
        else:
            self.other(op)
        return None

    def call(self, op: func.Call) -> None:
        callee, outer, strays = func.function(self.program, op.callee), self.values, self.strays
        given = map(self.get, op.arguments[op.controls :])
        self.values = dict(zip(callee.start.arguments, given, strict=True))
        end = self.block(callee.start)
        for out in op.results:
            outer[out] = (
                self.get(end.operands[0]) if end and strays == self.strays else self.symbol()
            )
        self.values = outer

    def _branch(self, op: flow.If | flow.Switch) -> Operation | None:
        subject = self.get(op.operands[0])
        if not isinstance(subject, Symbol):
            at = not subject if isinstance(op, flow.If) else case_of(op, subject)
            return self.block(op.regions[at].block)
        self._unsure(op, subject if isinstance(op, flow.If) else None)
        return None

    def loop(self, op: flow.For | flow.Loop) -> Operation | None:
        for _ in self._heads(op):
            end = self.block(op.body.block)
            if isinstance(end, (flow.Break, flow.Return)):
                return end if isinstance(end, flow.Return) else None
        return None

    def _heads(self, op: flow.For | flow.Loop) -> Iterator[None]:
        """Yields before each trip that is known to run, and then walks the others as one."""
        if isinstance(op, flow.For):
            start, stop = self.get(op.start), self.get(op.stop)
            if isinstance(start, int) and isinstance(stop, int):
                count = flow.trip_count(start, stop, op.step)
                if count <= self.most:
                    for at in self.trips(op, range(start, start + count * op.step, op.step)):
                        self.step()
                        self.values[op.index] = at
                        yield
                    return
                self.fewest_skipped = min(self.fewest_skipped, count)
            self.values[op.index] = self.symbol()
        else:
            strays = self.strays
            for _ in range(self.most):
                end = self.block(op.condition.block)
                holds = self.get(end.operands[0]) if isinstance(end, flow.Yield) else None
                if holds is False:
                    return
                if holds is not True or strays < self.strays:
                    break
                yield
        self.forget(op)
        self._unsure(op, None)

    def _unsure(self, op: Operation, condition: Symbol | None) -> None:
        for at, region in enumerate(op.regions):
            with self.maybe(condition, not at):
                end = self.block(region.block)
            self.strays += end is not None and not isinstance(end, flow.Yield)
            self.forget(op)
