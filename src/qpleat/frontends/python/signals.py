"""Bundles of a circuit that is being built. What is constant folds, and needs no circuit."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from qpleat.diagnostics import UNKNOWN, CompileError, Location
from qpleat.dialects import ccirc
from qpleat.ir import Block, Operation, Type, Value
from qpleat.limits import MAX_BITS, exceeded

MAX_OPERATIONS = 200_000


class Signal(NamedTuple):
    value: Value | int
    width: int


class CircuitBuilder:
    """The body of one circuit. Equal operations are shared."""

    def __init__(self, block: Block, location: Location) -> None:
        self.block = block
        self.location = location
        self._made: dict[Hashable, tuple[Value, ...]] = {}

    def emit(
        self, kind: type[Operation], given: Sequence[Value], types: Sequence[Type], /, **fields: Any
    ) -> tuple[Value, ...]:
        key = (kind, *given, *types, *fields.values())
        if (found := self._made.get(key)) is None:
            if len(self._made) >= MAX_OPERATIONS:
                help = "move the repeated part into a @qpleat.classical function, and call that"
                raise exceeded("operations in one function", MAX_OPERATIONS, self.location, help)
            op = self.block.append(kind(self.location, given, types, fields))
            found = self._made[key] = op.results
        return found

    def bundle(self, signal: Signal) -> Value:
        value, width = signal
        if isinstance(value, int):
            return self.emit(ccirc.Constant, (), [ccirc.BUNDLE(width)], value=value)[0]
        owner = value.owner
        if (owner if isinstance(owner, Block) else owner.parent) is not self.block:
            raise refusal("this value belongs to another function", "pass it as an argument")
        return value

    def finish(self, result: Signal) -> None:
        self.block.append(ccirc.Yield(self.location, [self.bundle(result)]))
        for op in reversed(self.block):
            if op.results and not any(value.is_used for value in op.results):
                op.erase()


BUILDER: ContextVar[CircuitBuilder] = ContextVar("builder")


def here() -> Location:
    builder = BUILDER.get(None)
    return builder.location if builder else UNKNOWN


def refusal(message: str, help: str, code: str = "Unsupported") -> CompileError:
    return CompileError(code, message, here(), help)


def checked(width: int) -> int:
    if width > MAX_BITS:
        raise exceeded("bits in a value", MAX_BITS, here(), "narrow it with Bits[n](value)")
    return width


def apply_all(
    kind: type[ccirc.Compute], given: Sequence[Signal], widths: Sequence[int], /, **fields: Any
) -> list[Signal]:
    types = [ccirc.BUNDLE(checked(width)) for width in widths]
    known = [value for value, _ in given if isinstance(value, int)]
    made: Sequence[Value | int]
    if len(known) == len(given):
        stand_ins = Block([ccirc.BUNDLE(width) for _, width in given]).arguments
        made = kind(UNKNOWN, stand_ins, types, fields).evaluate(*known)
    else:
        builder = BUILDER.get()
        values = list(map(builder.bundle, given))
        if kind is ccirc.Select:
            if isinstance(owner := values[0].owner, ccirc.Pack):
                values[:1] = owner.wires
            else:
                values[:1] = builder.emit(ccirc.Unpack, values[:1], [ccirc.WIRE])
        if kind is ccirc.Compare:
            wire = builder.emit(kind, values, [ccirc.WIRE], **fields)
            made = builder.emit(ccirc.Pack, wire, types)
        else:
            made = builder.emit(kind, values, types, **fields)
    return list(map(Signal, made, widths))


def apply(
    kind: type[ccirc.Compute], given: Sequence[Signal], width: int, /, **fields: Any
) -> Signal:
    return apply_all(kind, given, [width], **fields)[0]


def part(signal: Signal, start: int, width: int) -> Signal:
    if isinstance(signal.value, int) or width == 0:
        known = signal.value if isinstance(signal.value, int) else 0
        return Signal(known >> start & (1 << width) - 1, width)
    return signal if width == signal.width else apply(ccirc.Slice, [signal], width, start=start)


def join(signals: Sequence[Signal]) -> Signal:
    signals = [signal for signal in signals if signal.width]
    if len(signals) == 1:
        return signals[0]
    return apply(ccirc.Concatenate, signals, sum(signal.width for signal in signals))
