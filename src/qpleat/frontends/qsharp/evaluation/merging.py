"""How Q#'s values come apart into scalars, where they are joined or carried by a loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from qpleat.dialects import flow
from qpleat.frontends.qsharp.evaluation import dynamic
from qpleat.frontends.qsharp.values import (
    Closure,
    Dynamic,
    DynamicString,
    Fault,
    Owner,
    Qubit,
    Range,
    Record,
    Released,
    Result,
    Span,
    Unknown,
    not_known,
)
from qpleat.staging import branches, joins, policy
from qpleat.staging.branches import Code, Scope
from qpleat.staging.joins import Parts, Scalars, whole

if TYPE_CHECKING:
    from qpleat.frontends.qsharp.evaluation.machine import Env, Machine


def branch(env: Env, condition: Any, arms: Sequence[Code], slots: Sequence[int]) -> Any:
    """Writes both arms of an `if`, which may assign the locals in `slots`."""
    m: Machine = env[0]
    stage, counts = m.frame.stage, m.counts()
    if not isinstance(condition, Dynamic):
        raise not_known("this condition")
    if not condition.measured and len(stage.open) > policy.INDEX_BRANCH_DEPTH:
        raise not_known("this condition")
    op = flow.If.create(m.where, condition=m.frame.value(condition))
    apart = partial(split, m, condition.measured)
    value = branches.branch(Scope(stage, env, slots), op, arms, apart, condition.measured)
    m.require_counts(counts)
    return value


def select(m: Machine, condition: Any, chosen: Any, other: Any) -> Any:
    if isinstance(condition, bool):
        return chosen if condition else other
    if not isinstance(condition, Dynamic):
        raise not_known()
    apart, test = partial(split, m, condition.measured), m.frame.value(condition)
    return joins.select(m.frame.stage, apart, test, (chosen, other), m.where)


def split(m: Machine, is_measured: bool, values: Sequence[Any]) -> Parts | Scalars:
    """`is_measured` says whether a measurement decides among them. None stands for any value."""

    def column(of: Callable[[Any], Any]) -> list[Any]:
        return [None if value is None else of(value) for value in values]

    given = [value for value in values if value is not None]
    if not given:
        return whole(None)
    first, kinds = given[0], {dynamic.kind_of(value) for value in given}
    if kinds <= {list, Span} or kinds == {tuple}:
        if len({len(value) for value in given}) > 1:
            return whole(Unknown())
        if kinds == {Span} and len({(id(span.owner), span.wires) for span in given}) == 1:
            return whole(first)
        columns = zip(*([None] * len(first) if v is None else v for v in values), strict=True)
        return Parts(columns, tuple if kinds == {tuple} else list)
    if len(kinds) > 1 and kinds not in ({str, DynamicString}, {Qubit, Released}):
        return whole(Unknown())
    if isinstance(first, Record):
        return Parts([column(lambda record: record.value)], lambda p: Record(first.type, *p))
    if isinstance(first, Range):
        return Parts([column(lambda r: (r.start, r.step, r.stop))], lambda p: Range(*p[0]))
    if isinstance(first, Closure):
        return _callables(values, given)
    is_same = all(value is first for value in given)
    if isinstance(first, Qubit):
        return whole(first) if is_same and first.offset is None else _qubits(m, given, column)
    is_known = not any(isinstance(value, (Dynamic, DynamicString, Unknown)) for value in given)
    if is_known and all(repr(value) == repr(first) for value in given):
        return whole(first)
    if dynamic.kind_of(first) in dynamic.TYPES:
        is_measured = is_measured or dynamic.is_measured(*given)
        return _scalars(m, values, dynamic.kind_of(first), lambda: is_measured)
    return whole(first if is_same else DynamicString("?") if isinstance(first, str) else Unknown())


def split_carried(
    m: Machine, loop: flow.For | flow.Loop, insists: bool, values: Sequence[Any]
) -> Parts | Scalars:
    """What a loop starts with, and what a trip leaves.

    In the loop a number is not taken for a measured one unless it is, or the loop `insists` on
    being kept. So a body that would have to check it at run time is written out instead. The same
    holds after a short loop, so that a check which is sure to fail does so while compiling.
    """
    first, kinds = values[0], {dynamic.kind_of(value) for value in values}
    if kinds <= dynamic.TYPES.keys():
        is_measured, regions = insists or dynamic.is_measured(*values), m.frame.stage.open
        found = _scalars(
            m,
            values,
            kinds.pop(),
            lambda: is_measured or not (loop in regions or dynamic.is_short(loop)),
        )
        return found._replace(kind=is_measured)
    if kinds == {Record}:
        return Parts([[each.value for each in values]], lambda p: Record(first.type, *p))
    if kinds in ({list}, {tuple}) and len(set(map(len, values))) == 1:
        if len(first) > policy.MAX_CARRIED:
            raise not_known("an array this long that a loop changes")
        return Parts(zip(*values, strict=True), type(first))
    if isinstance(first, str):
        return whole(DynamicString("?"))
    if first is not values[-1]:
        raise not_known("an array's length, or a value of this type, that a loop changes")
    return whole(first)


def _scalars(
    m: Machine, values: Sequence[Any], kind: type, is_measured: Callable[[], bool]
) -> Scalars:
    return Scalars(
        dynamic.TYPES[kind],
        m.frame.scalar,
        lambda scalar: dynamic.of(kind, scalar, is_measured()),
        [value.source for value in values if isinstance(value, Dynamic)],
        is_bit=kind is Result,
        is_selected=kind in (int, float),
    )


def _qubits(m: Machine, given: list[Qubit], column: Callable[..., list[Any]]) -> Parts:
    if len({m.frame.locate(qubit.wire)[0] for qubit in given}) > 1:
        help = "apply the operation in each branch instead"
        raise Fault("SplitQubits", "this chooses between qubits of different registers", help)
    first, ranges = given[0], [qubit.owner.wires for qubit in given]

    def rebuild(parts: list[Any]) -> Qubit:
        if isinstance(offset := dynamic.compute(m, int, "addi", *parts), int):
            return first
        owner = Owner(range(min(r.start for r in ranges), max(r.stop for r in ranges)))
        return Qubit(owner, first.wire, offset)

    offsets = column(lambda qubit: 0 if qubit.offset is None else qubit.offset)
    return Parts([column(lambda qubit: qubit.wire - first.wire), offsets], rebuild)


def _callables(values: Sequence[Any], given: list[Closure]) -> Parts:
    """One of several routines, with a number that says which."""
    from qpleat.frontends.qsharp.evaluation.routines import CHOICE

    def blank(value: Closure) -> Closure:
        return value._replace(captured=(None,) * len(value.captured))

    def rebuild(parts: list[Any]) -> Closure:
        options = [kind._replace(captured=own) for kind, own in zip(kinds, parts[1:], strict=True)]
        return options[0] if len(options) == 1 else Closure(CHOICE, (parts[0], *options))

    kinds = list(dict.fromkeys(map(blank, given)))
    numbers = [None if value is None else kinds.index(blank(value)) for value in values]
    captures = [
        [
            value.captured if at == number else None
            for value, at in zip(values, numbers, strict=True)
        ]
        for number in range(len(kinds))
    ]
    return Parts([numbers, *captures], rebuild)
