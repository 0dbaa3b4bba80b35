"""Makes one value of those that reach a point by different ways, or that a loop carries.

A language takes its values apart until only scalars differ, so only scalars exist at run time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from qpleat.analysis.affine import Scalar
from qpleat.diagnostics import Location
from qpleat.dialects import flow
from qpleat.ir import I1, Block, Operation, Type, Value
from qpleat.staging.stage import Stage


class Parts(NamedTuple):
    """Values of one shape: a column for each part, and what makes a value from merged parts."""

    columns: Iterable[Sequence[Any]]
    rebuild: Callable[[list[Any]], Any]


class Scalars(NamedTuple):
    """Values that one type of the IR can hold. Where a way has None, its value does not matter."""

    type: Type | None
    """None if each way has stored its own already. The join is then None too."""
    lower: Callable[[Any], Scalar]
    lift: Callable[[Scalar], Any]
    sources: Sequence[object]
    """For each way, the value of the IR that it is, if it is one."""
    kind: Hashable = None
    """What the language makes of them all. A variable holds only one kind."""
    is_bit: bool = False
    is_selected: bool = True
    """Whether a selection is better than a variable, after a branch that stays."""


Split: TypeAlias = Callable[[Sequence[Any]], Parts | Scalars]


class Edge(NamedTuple):
    block: Block
    values: tuple[Any, ...]
    is_measured: bool | None = None
    """Whether a measurement decides if it is taken; None if nothing does."""


@dataclass(frozen=True, slots=True)
class Missing:
    """A local that cannot be read, unless `cause` becomes known."""

    reason: str
    cause: Any = None


UNASSIGNED = Missing("may not have been assigned")


def whole(value: Any) -> Parts:
    """The answer for values that need no merging, or that allow none."""
    return Parts((), lambda _: value)


def merge(split: Split, values: Sequence[Any], scalars: Callable[[Scalars, Any], Any]) -> Any:
    found = split(values)
    if isinstance(found, Scalars):
        return scalars(found, values)
    return found.rebuild([merge(split, column, scalars) for column in found.columns])


def select(stage: Stage, split: Split, condition: Value, pair: Any, where: Location) -> Any:
    """The first of two values if the condition holds, and else the second."""
    return merge(
        lambda values: whole(values[0]) if values[0] is values[1] else split(values),
        pair,
        lambda found, values: _selected(stage, found, condition, values, where),
    )


def _selected(stage: Stage, found: Scalars, condition: Value, pair: Any, where: Location) -> Any:
    if pair[0] is None or pair[1] is None:
        return pair[pair[0] is None]
    first, second = map(found.lower, pair)
    if found.type is I1 and (first is True or second is False):
        mnemonic, rest = ("ori", second) if first is True else ("andi", first)
        return found.lift(stage.emitter.compute(mnemonic, condition, rest, location=where))
    return found.lift(stage.emitter.compute("select", condition, first, second, location=where))


def join(
    stage: Stage, split: Split, op: Operation, ways: Sequence[Edge], columns: Sequence[Any]
) -> list[Any]:
    """Merges each column of values, which the ways bring out of `op`.

    A scalar that is the same on all and can be seen from here is kept. One of two that can be seen
    is selected. Any other is stored at the end of each way, and loaded here.
    """
    where, stores = op.location, [list[tuple[Value, Scalars, Any]]() for _ in ways]
    is_idle = all(region.blocks[0].first is None for region in op.regions)

    def scalars(found: Scalars, values: Sequence[Any]) -> Any:
        given = [value for value in values if value is not None]
        is_seen = not any(is_within(source, op) for source in found.sources)
        if is_seen and all(value is given[0] for value in given):
            return given[0]
        is_better = (is_idle and found.type is not None) or (found.is_selected and len(given) == 2)
        if is_seen and is_better and isinstance(op, flow.If) and len(ways) == 2:
            return _selected(stage, found, op.condition, values, where)
        if found.type is None:
            return None
        variable = stage.emitter.variable(
            "chosen", flow.REF(found.type), where, is_bit=found.is_bit
        )
        for own, value in zip(stores, values, strict=True):
            own += [] if value is None else [(variable, found, value)]
        return found.lift(stage.emitter.load(variable, 0, where))

    merged = [merge(split, column, scalars) for column in columns]
    for way, own in zip(ways, stores, strict=True):
        if own:
            with stage.inside(way.block, is_new=False):
                for variable, found, value in own:
                    stage.emitter.store(variable, 0, found.lower(value), where)
    return merged


def is_within(value: object, op: Operation) -> bool:
    """Whether it is a value of the IR that only the regions of `op` can see."""
    if not isinstance(value, Value):
        return False
    holder = value.owner.parent_op
    return holder is not None and (holder is op or op in holder.ancestors())


class Widened(Exception):
    """A loop is to be written again, with room for a further type in one of its variables."""


@dataclass(slots=True)
class _Place:
    variable: Value
    scalars: Scalars
    loaded: Value | None = None


class Carried:
    """Variables for the scalars in a local that a kept loop assigns. The first gives the shape."""

    def __init__(self, stage: Stage, split: Split, key: Hashable, label: str, where: Location):
        self._stage, self._split, self._key, self._label = stage, split, key, label
        self._where = where
        self._first: Any = UNASSIGNED
        self._places: list[_Place] = []

    @property
    def variables(self) -> list[Value]:
        return [place.variable for place in self._places]

    def is_numeric(self, value: Any) -> bool:
        """Whether it is all scalars, so that nothing of it stays behind in the loop."""
        found = self._split([value])
        if isinstance(found, Scalars):
            return True
        parts = [self.is_numeric(column[0]) for column in found.columns]
        return all(parts) and (bool(parts) or value == ())

    def store(self, value: Any) -> None:
        if self._first is UNASSIGNED:
            self._first = value
            merge(self._split, [value], self._declare)
        places = enumerate(self._places)

        def store(_: Scalars, pair: Sequence[Any]) -> Any:
            at, place = next(places)
            samples = self._stage.samples[self._key, at]
            if self._scalars([*pair, *samples]).kind != place.scalars.kind:
                samples.append(pair[1])
                raise Widened
            if (scalar := place.scalars.lower(pair[1])) is not place.loaded:
                self._stage.emitter.store(place.variable, 0, scalar, self._where)
            return pair[1]

        merge(self._split, [self._first, value], store)

    def load(self) -> Any:
        places = iter(self._places)

        def load(found: Scalars, values: Sequence[Any]) -> Any:
            place = next(places)
            place.loaded = self._stage.emitter.load(place.variable, 0, self._where)
            return place.scalars.lift(place.loaded)

        return merge(self._split, [self._first], load)

    def _declare(self, _: Scalars, values: Sequence[Any]) -> Any:
        found = self._scalars([*values, *self._stage.samples[self._key, len(self._places)]])
        assert found.type is not None
        type = flow.REF(found.type)
        variable = self._stage.emitter.variable(self._label, type, self._where, is_bit=found.is_bit)
        self._places.append(_Place(variable, found))
        return values[0]

    def _scalars(self, values: Sequence[Any]) -> Scalars:
        found = self._split(values)
        assert isinstance(found, Scalars)
        return found
