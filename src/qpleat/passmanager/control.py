"""Flows that decide at run time what comes next."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from typing import Any

from .context import Context
from .sequences import TaskLike, as_task
from .signature import PipelineError, Signature
from .tasks import Flow, Step, Steps, Task


class Switch(Flow):
    """Runs the case whose key `selector` returns. The keys of a list are its indices."""

    def __init__(
        self,
        selector: Callable[[Any, Context], Hashable],
        cases: Mapping[Any, TaskLike] | Sequence[TaskLike],
        *,
        name: str | None = None,
    ) -> None:
        if not cases:
            raise ValueError("a Switch needs at least one case")
        items = cases.items() if isinstance(cases, Mapping) else enumerate(cases)
        self.selector = selector
        self._cases = {key: Step(as_task(task), str(key)) for key, task in items}
        super().__init__((step.task for step in self._cases.values()), name)

    @property
    def cases(self) -> Mapping[Any, Task]:
        """The task for each key."""
        return {key: step.task for key, step in self._cases.items()}

    def steps(self, context: Context) -> Steps:
        key = self.selector(context.ir, context)
        if key not in self._cases:
            raise PipelineError(f"'{self.name}' has no case {key!r}; it has {list(self._cases)}")
        yield self._cases[key]

    def combine(self, signatures: Sequence[Signature]) -> Signature:
        return reduce(Signature.either, signatures)


class Loop(Flow):
    """Repeats `body` while `condition` holds, testing it before each iteration.

    With no condition, it repeats until every pass of an iteration returns `Preserved.all()`.
    """

    def __init__(
        self,
        body: TaskLike,
        condition: Callable[[Any, Context], bool] | None = None,
        max_iterations: int = 100,
        *,
        name: str | None = None,
    ) -> None:
        if max_iterations < 1:
            raise ValueError(f"max_iterations must be at least 1, not {max_iterations}")
        self.condition = condition
        self.max_iterations = max_iterations
        super().__init__([as_task(body)], name)

    @property
    def body(self) -> Task:
        """What is repeated."""
        return self.tasks[0]

    def steps(self, context: Context) -> Steps:
        condition = self.condition
        for iteration in range(self.max_iterations):
            if condition is not None and not condition(context.ir, context):
                return
            changed = yield Step(self.body, str(iteration))
            if condition is None and not changed:
                return
        if condition is None or condition(context.ir, context):
            state = "the IR was still changing" if condition is None else "its condition still held"
            context.warn(
                "LoopCapReached",
                f"'{self.name}' stopped at its cap of {self.max_iterations} iterations; {state}",
                help="raise max_iterations, or look for passes that undo each other",
            )
