"""Watching a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .context import Context
from .tasks import Task


class Event(NamedTuple):
    """A task that has just finished. `name` is the task's, or for `after_stage` the stage's."""

    name: str
    task: Task
    ir: Any
    context: Context
    place: tuple[str, ...]
    changed: bool
    seconds: float


class Callbacks(NamedTuple):
    """Functions that observe a run, called in this order. They must not change the IR."""

    after_pass: Callable[[Event], object] | None = None
    after_task: Callable[[Event], object] | None = None
    after_stage: Callable[[Event], object] | None = None
