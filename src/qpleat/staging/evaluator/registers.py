"""Qubits and registers as views of roots, which are allocations and arguments."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias, cast

from qpleat.analysis.affine import affine, bounds
from qpleat.diagnostics import Location
from qpleat.dialects import quantum
from qpleat.ir import Type, Value
from qpleat.semantics.errors import out_of_range
from qpleat.staging.emitter import Emitter, Qubit

Index: TypeAlias = int | Value


class Run(NamedTuple):
    """Evenly spaced qubits of one root."""

    root: Value
    start: Index
    step: int
    size: int


View: TypeAlias = tuple[Run, ...]
"""Runs, end to end."""


class UnknownPartError(Exception):
    """An index into a view of several runs is not known well enough to say which it is in."""


def view_of(root: Value) -> View:
    return (Run(root, 0, 1, quantum.size(root)),)


def join(views: Sequence[View]) -> View:
    """The views end to end, with runs that continue one another made one."""
    runs: list[Run] = []
    for run in (run for view in views for run in view if run.size):
        if runs and runs[-1].root is run.root:
            last = runs[-1]
            gap = affine(run.start).plus(affine(last.start), -1)
            step = last.step if last.size > 1 else gap.constant
            fits = gap.constant == step * last.size and (run.size == 1 or run.step == step)
            if step and fits and not gap.terms:
                runs[-1] = Run(run.root, last.start, step, last.size + run.size)
                continue
        runs.append(run)
    return tuple(runs)


def fixed_run(view: View) -> tuple[Value, int, int] | None:
    """The root, start and step of a view that is one run from a known place."""
    root, start, step, _ = view[0]
    return (root, start, step) if len(view) == 1 and isinstance(start, int) else None


def element(emitter: Emitter, view: View, at: Index, location: Location) -> Qubit:
    if len(view) > 1:
        view, at = select(emitter, view, at, 1, 1, location), 0
    run = view[0]
    return Qubit(run.root, _position(emitter, run, at, location))


def select(
    emitter: Emitter, view: View, start: Index, step: int, size: int, location: Location
) -> View:
    """`size` qubits of a view, from `start` by `step`."""
    if size == 0:
        return (view[0]._replace(size=0),) if view else ()
    low, high = bounds(affine(start)) if isinstance(start, Value) else (start, start)
    start = low if low == high else start
    reach = step * (size - 1)
    total = view[0].size if len(view) == 1 else sum(run.size for run in view)
    for least, most in ((low, high), (low + reach, high + reach)):
        if most < 0 or least >= total:
            raise out_of_range(most if most < 0 else least, total, location)
    if len(view) == 1 and total < quantum.size(view[0].root):
        fitting = max(0, -reach), total - 1 - max(0, reach)
        start = cast(Index, emitter.confine(start, *fitting, location))
    offset = 0
    for run in view:
        inside = offset <= low + min(reach, 0) and high + max(reach, 0) < offset + run.size
        if inside or len(view) == 1:
            at = _position(emitter, run, _add(emitter, start, -offset, location), location)
            return (Run(run.root, at, run.step * step, size),)
        offset += run.size
    if isinstance(start, Value):
        raise UnknownPartError
    return join([select(emitter, view, start + step * i, 1, 1, location) for i in range(size)])


def as_value(emitter: Emitter, view: View, type: Type, location: Location) -> Value:
    """A root, an element or a slice of one, or a concatenation of those."""
    if len(view) != 1:
        types = [quantum.QUBIT if run.size == 1 else quantum.QREG(run.size) for run in view]
        parts = [as_value(emitter, (run,), t, location) for run, t in zip(view, types, strict=True)]
        return emitter.insert(quantum.Concatenate(location, parts, [type])).out
    root, start, step, size = view[0]
    if type is quantum.QUBIT:
        return emitter.qubit(Qubit(root, start), location)
    if root.type is quantum.QUBIT:
        return emitter.insert(quantum.Concatenate(location, [root] * size, [type])).out
    if root.type == type and start == 0 and (step == 1 or size == 1):
        return root
    operands = root, emitter.value(start, location)
    return emitter.insert(quantum.Slice(location, operands, [type], {"step": step})).out


def is_plain(view: View, type: Type) -> bool:
    """Whether `as_value` needs no concatenation."""
    return len(view) == 1 and (type is quantum.QUBIT or view[0].root.type is not quantum.QUBIT)


def overlap(views: Sequence[View]) -> bool:
    """Whether some qubit is certainly in two of the runs."""
    families: dict[object, list[range]] = {}
    for root, start, step, size in (run for view in views for run in view):
        family: object = root
        if isinstance(start, Value):
            start, terms = affine(start)
            family = root, frozenset(terms.items())
        families.setdefault(family, []).append(range(start, start + step * size, step))
    for spans in families.values():
        lone = [span[0] for span in spans if len(span) == 1]
        long = sorted((span for span in spans if len(span) > 1), key=len)
        if len(set(lone)) < len(lone) or any(at in span for span in long for at in lone):
            return True
        if any(any(map(b.__contains__, a)) for a, b in combinations(long, 2)):
            return True
    return False


def _position(emitter: Emitter, run: Run, at: Index, location: Location) -> Index:
    if isinstance(at, Value):
        at = cast(Index, emitter.compute("muli", at, run.step, location=location))
    else:
        at *= run.step
    return _add(emitter, run.start, at, location)


def _add(emitter: Emitter, a: Index, b: Index, location: Location) -> Index:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return cast(Index, emitter.compute("addi", a, b, location=location))
