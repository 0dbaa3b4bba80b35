"""Evaluates a callable once for each kind of argument, and calls the result thereafter."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from qpleat.staging import policy
from qpleat.staging.stage import Engine

Body = TypeVar("Body")


class Version(NamedTuple, Generic[Body]):
    body: Body | None
    """None if the callable has to be evaluated in its caller."""
    is_pure: bool = True
    """False if its evaluation had an effect that using it again would lose."""
    steps: int = policy.CHEAP_CALL
    """What evaluating it took."""


def call(
    engine: Engine,
    callee: Hashable,
    kind: Hashable | None,
    evaluate: Callable[[], Version[Body]],
    invoke: Callable[[Body], Any],
    inline: Callable[[], Any],
    endless: Callable[[], Exception | None] = lambda: None,
) -> Any:
    """Calls of one `kind` share an evaluation. With no kind, `inline` runs the callee in place.

    `endless` gives the error, if it is one, for a call within another of its kind.
    """
    if kind is None:
        return inline()
    key, history = (callee, kind), engine.histories[callee]
    if (version := engine.versions.get(key)) is not None:
        history.failures = 0
    else:
        if (is_nested := key in engine.active) and (error := endless()):
            raise error
        engine.active.add(key)
        try:
            version = evaluate()
        finally:
            if not is_nested:
                engine.active.remove(key)
        if version.is_pure:
            engine.versions[key] = version
        history.failures = history.failures + 1 if version.steps < policy.CHEAP_CALL else 0
    return inline() if version.body is None else invoke(version.body)


def is_worth_sharing(engine: Engine, callee: Hashable) -> bool:
    """Whether to work out the kind of a call at all."""
    return engine.histories[callee].failures < policy.PATIENCE


def ran_in_place(engine: Engine, callee: Hashable, steps: int) -> None:
    """A call that was not cheap after all makes its callee worth sharing again."""
    if steps >= policy.CHEAP_CALL:
        engine.histories[callee].failures = 0
