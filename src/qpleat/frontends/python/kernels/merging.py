"""Brings together the values that a name has on different paths."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from qpleat.analysis.faults import may_fault
from qpleat.dialects import arith, flow
from qpleat.frontends.python.kernels import numbers, scalars, sequences
from qpleat.frontends.python.kernels.body import Body
from qpleat.frontends.python.kernels.values import (
    Array,
    Missing,
    Qubits,
    Range,
    Retry,
    Types,
    described,
    held_as,
    identity,
    is_scalar,
    like,
    not_known,
)
from qpleat.ir import I1, Block, Operation, Value


def settled(b: Body, key: Hashable, value: Any, have: Types | None) -> Types:
    """The types of a place for this number. One with too few starts the function anew."""
    types = numbers.joined(b, value) | (have or b.notes.get(key, frozenset()))
    if have is not None and types != have:
        b.notes[key] = types | b.notes.get(key, frozenset())
        raise Retry
    return types


class Home:
    """Variables for a value that loops or jumps carry. The first that is stored gives its form."""

    def __init__(self, b: Body, key: Hashable, label: str, is_output: bool = False) -> None:
        self.b, self.key, self.label, self.is_output = b, key, label, is_output
        self.form: Any = Missing("")
        self.variables: dict[Value, Types] = {}
        self.is_last = False
        """Whether it is an output that is stored once, as the program ends."""
        self._taken: set[Hashable] = set()

    @property
    def is_empty(self) -> bool:
        return isinstance(self.form, Missing)

    def load(self) -> Any:
        def loaded(form: Any) -> Any:
            if isinstance(form, tuple):
                return like(form, map(loaded, form))
            if not self._holds(form):
                return form
            return numbers.typed(self.b, self.b.load(form), self.variables[form])

        return loaded(self.form)

    def _holds(self, form: Any) -> bool:
        return isinstance(form, Value) and form in self.variables

    def store(self, value: Any) -> None:
        if self.is_empty:
            self.form = self._made(value, (self.key,))
        self._store(self.form, value, (self.key,))

    def _made(self, value: Any, key: tuple[Hashable, ...]) -> Any:
        b = self.b
        if isinstance(value, tuple):
            return like(value, [self._made(each, (*key, at)) for at, each in enumerate(value)])
        label = "_".join([self.label, *map(str, key[1:])])
        if self.is_last and (own := _measured(value)) and not own.is_output:
            # OpenQASM 2 can measure into an output, but cannot copy a bit there.
            own.is_output, own.label = True, label
            b.declare_again(own)
            self._taken.add(key)
            return value
        flags = {"is_output": self.is_output, "is_bit": sequences.holds_bits(value)}
        if is_scalar(value):
            types = settled(b, key, value, None)
            flags["is_bit"] &= held_as(types) == I1
            self.variables[variable := b.variable(label, held_as(types), **flags)] = types
            return variable
        if not self.is_output or value is None:
            return value
        if not isinstance(value, Array):
            raise b.mismatch("numbers or arrays to return", value, "return measurements")
        flags["is_output"] = bool(min(value.shape))
        made = sequences.new_array(b, value.shape, value.root.dtype, **flags)
        assert made.root.variable is not None
        assert isinstance(made.root.variable.owner, flow.Variable)
        made.root.variable.owner.label = label
        return made

    def _store(self, form: Any, value: Any, key: tuple[Hashable, ...]) -> None:
        b = self.b
        if key in self._taken:
            return
        if isinstance(form, tuple) and isinstance(value, tuple) and len(form) == len(value):
            for at, pair in enumerate(zip(form, value, strict=True)):
                self._store(*pair, (*key, at))
        elif self._holds(form) and is_scalar(value):
            types = settled(b, key, value, self.variables[form])
            b.store(form, numbers.widened(b, value, types, self))
        elif self.is_output and _are_alike(form, value):
            sequences.write(b, form, value)
        elif identity(form) != identity(value):
            before = "a number" if self._holds(form) else described(form)
            message = (
                f"`{self.label}` is {before} on one path, and here is {described(value)}"
                " that cannot take its place at run time"
            )
            help = "only numbers can differ between paths; assign to an array's elements"
            raise not_known(message, self, b.where, help)


def _measured(value: Any) -> flow.Variable | None:
    """The variable of bits that this is the whole of."""
    if not sequences.holds_bits(value):
        return None
    if isinstance(value, Array):
        variable, size = value.root.variable, value.root.size
        is_whole = size > 0 and value == Array.of(value.root, (size,))
    else:
        variable, is_whole = value.owner.variable, value.owner.index is None
    owner = variable.owner if variable and is_whole else None
    return owner if isinstance(owner, flow.Variable) else None


def _are_alike(form: Any, value: Any) -> bool:
    if not isinstance(form, Array) or not isinstance(value, Array):
        return False
    return (form.shape, form.root.types) == (value.shape, value.root.types)


def merge(b: Body, op: Operation, arms: Sequence[tuple[Block, Sequence[Any]]]) -> list[Any]:
    """The values after a branch, from those at the end of each arm that runs on.

    Selection is preferred to variables, since assignments among gates cannot be inverted.
    """
    is_plain = all(_is_total(each) for region in op.regions for each in region.block)
    if is_plain and op.parent:
        for region in op.regions:
            for each in region.block:
                op.parent.insert_before(op, each.detach())
    can_select = isinstance(op, flow.If) and len(arms) == 2

    def is_inside(value: Any) -> bool:
        if not isinstance(value, Value):
            return False
        owner = value.owner
        return isinstance(owner, Operation) and owner.parent_op is op

    def plan(values: Sequence[Any]) -> Callable[[], Any]:
        first = values[0]
        if missing := next((each for each in values if isinstance(each, Missing)), None):
            return lambda: replace(missing, cause=missing.cause or op.operands[0])
        if all(isinstance(each, tuple) and len(each) == len(first) for each in values):
            parts = [plan(column) for column in zip(*values, strict=True)]
            return lambda: _whole(like(first, [part() for part in parts]))
        is_same = all(identity(each) == identity(first) for each in values)
        if isinstance(first, (Qubits, Array)) and all(_are_parallel(first, v) for v in values):
            offset = plan([each.offset for each in values])
            return lambda: replace(first, offset=offset())
        if all(isinstance(each, Range) for each in values):
            ends = plan([(each.start, each.stop, each.step) for each in values])
            return lambda: Range(*ends())
        if is_same and not is_inside(first):
            return lambda: first
        if not all(map(is_scalar, values)):
            return lambda: Missing("is a different kind of thing on each path", op.operands[0])
        if can_select and not any(map(is_inside, values)):
            return lambda: scalars.select(b, op.operands[0], *values)
        types = numbers.joined(b, *values)
        variable = b.variable("chosen", held_as(types))
        for (block, _), value in zip(arms, values, strict=True):
            with b.within(block):
                b.store(variable, numbers.widened(b, value, types, op.operands[0]))
        return lambda: numbers.typed(b, b.load(variable), types)

    # Nothing follows the branch until its arms are complete, or they would share later values.
    plans = [plan(column) for column in zip(*(values for _, values in arms), strict=True)]
    results = [each() for each in plans]
    if not any(region.block.first for region in op.regions):
        op.erase()
    return results


def _whole(parts: tuple[Any, ...]) -> Any:
    return next((part for part in parts if isinstance(part, Missing)), parts)


def _are_parallel(first: Qubits | Array, other: Any) -> bool:
    return type(other) is type(first) and replace(other, offset=0) == replace(first, offset=0)


def _is_total(op: Operation) -> bool:
    """Whether it can run on a path that did not ask for it."""
    return isinstance(op, arith.Constant) or (isinstance(op, arith.Compute) and not may_fault(op))


def choose(b: Body, condition: Any, chosen: Callable[[], Any], other: Callable[[], Any]) -> Any:
    """The value of one of two expressions. The other is not evaluated."""
    if not isinstance(condition, Value):
        return chosen() if condition else other()
    where, op, arms = b.where, b.new_if(condition), []
    for region, side in zip(op.regions, (chosen, other), strict=True):
        with b.within(region.block):
            arms.append((region.block, [side()]))
    b.where = where
    (result,) = merge(b, op, arms)
    if isinstance(result, Missing):
        raise not_known(f"this {result.reason}", condition, where, "use an `if` statement")
    return result
