"""How a kernel's values come apart into scalars, where they are joined or carried by a loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from qpleat.dialects import flow
from qpleat.frontends.python.kernels import numbers, sequences
from qpleat.frontends.python.kernels.body import Body
from qpleat.frontends.python.kernels.values import (
    Array,
    NotKnown,
    Qubits,
    Range,
    described,
    held_as,
    identity,
    is_scalar,
    like,
    not_known,
)
from qpleat.ir import I1, Value
from qpleat.staging.branches import Scope, branch
from qpleat.staging.joins import Missing, Parts, Scalars, whole


def split(b: Body, cause: Any, values: Sequence[Any]) -> Parts | Scalars:
    """`cause` is what decides among the values."""
    first = values[0]
    if missing := next((each for each in values if isinstance(each, Missing)), None):
        return whole(replace(missing, cause=missing.cause or cause))
    if all(isinstance(each, tuple) and len(each) == len(first) for each in values):
        return Parts(zip(*values, strict=True), lambda parts: _whole(like(first, parts)))
    if isinstance(first, (Qubits, Array)) and all(_are_parallel(first, v) for v in values):
        return Parts([[v.offset for v in values]], lambda parts: replace(first, offset=parts[0]))
    if all(isinstance(each, Range) for each in values):
        return Parts([[(v.start, v.stop, v.step) for v in values]], lambda ends: Range(*ends[0]))
    if not isinstance(first, Value) and all(identity(v) == identity(first) for v in values):
        return whole(first)
    if all(map(is_scalar, values)):
        return _scalars(b, cause, values)
    return whole(Missing("is a different kind of thing on each path", cause))


def split_carried(b: Body, cause: Any, name: str, values: Sequence[Any]) -> Parts | Scalars:
    """What a name holds as a loop starts, and what a trip leaves in it."""
    first, last = values[0], values[-1]
    if all(map(is_scalar, values)):
        return _scalars(b, cause, values)
    if all(isinstance(each, tuple) and len(each) == len(first) for each in values):
        return Parts(zip(*values, strict=True), partial(like, first))
    if identity(first) == identity(last):
        return whole(first)
    help = "only numbers can differ between paths"
    if isinstance(last, Missing):
        raise not_known(f"`{name}` {last.reason}", last.cause, b.where, help)
    raise differing(b, name, "a number" if is_scalar(first) else described(first), last, cause)


def differing(b: Body, name: str, before: str, value: Any, cause: Any) -> NotKnown:
    message = (
        f"`{name}` is {before} on one path, and here is {described(value)}"
        " that cannot take its place at run time"
    )
    help = "only numbers can differ between paths; assign to an array's elements"
    return not_known(message, cause, b.where, help)


def _scalars(b: Body, cause: Any, values: Sequence[Any]) -> Scalars:
    types = numbers.joined(b, *values)
    return Scalars(
        held_as(types),
        lambda value: numbers.widened(b, value, types, cause),
        lambda scalar: numbers.typed(b, scalar, types),
        values,
        types,
        held_as(types) == I1 and sequences.holds_bits(values[0]),
    )


def _whole(parts: tuple[Any, ...]) -> Any:
    return next((part for part in parts if isinstance(part, Missing)), parts)


def _are_parallel(first: Qubits | Array, other: Any) -> bool:
    return type(other) is type(first) and replace(other, offset=0) == replace(first, offset=0)


def choose(b: Body, condition: Any, chosen: Callable[[], Any], other: Callable[[], Any]) -> Any:
    """The value of one of two expressions. The other is not evaluated."""
    if not isinstance(condition, Value):
        return chosen() if condition else other()
    where = b.where
    op = flow.If.create(where, condition=b.value(condition))
    arms = [lambda _: chosen(), lambda _: other()]
    result = branch(Scope(b.stage, {}), op, arms, partial(split, b, condition))
    b.where = where
    if isinstance(result, Missing):
        raise not_known(f"this {result.reason}", condition, where, "use an `if` statement")
    return result
