"""Tasks describe a pipeline. They run nothing: a `Flow` only says which task comes next."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

from .declared import Declared
from .signature import PipelineError, Signature

if TYPE_CHECKING:
    from .context import Context
    from .walkers import Walker


class Task(Declared, ABC):
    """A part of a pipeline: either a `Pass` or a `Flow`."""

    @property
    @abstractmethod
    def signature(self) -> Signature:
        """The IR types that it takes and gives."""


class Step(NamedTuple):
    """A request to run `task`, on the current IR or on each region that `walker` finds in it.

    `label` tells this step from its siblings in a place, and is the name of a `stage`.
    """

    task: Task
    label: str = ""
    stage: bool = False
    walker: Walker[Any, Any] | None = None


# Each `yield` evaluates to whether that step changed the IR, or raises the step's `CompileError`.
Steps: TypeAlias = Generator[Step, bool, None]
"""What `Flow.steps` returns. Each `yield` evaluates to whether its step changed the IR."""


class Flow(Task):
    """A task made of tasks. A subclass sets its own attributes before it calls `__init__`."""

    def __init__(self, tasks: Iterable[Task], name: str | None = None) -> None:
        if name is not None:
            self.name = name
        self._holders: WeakValueDictionary[int, Flow] = WeakValueDictionary()
        self._tasks: tuple[Task, ...] = ()
        self._signature: Signature | None = None
        self._hold(tuple(tasks))

    @abstractmethod
    def steps(self, context: Context) -> Steps:
        """Yields what to run next. `context.ir` is the IR as the last step left it."""

    def combine(self, signatures: Sequence[Signature]) -> Signature:
        """The signature of the whole from those of `tasks`, or a `PipelineError`.

        This default is safe for running them in any order, any number of times.
        """
        return reduce(Signature.either, signatures or [Signature()]).repeated()

    @property
    def tasks(self) -> tuple[Task, ...]:
        """The tasks that it holds."""
        return self._tasks

    @property
    def signature(self) -> Signature:
        if self._signature is None:
            self._signature = self.combine([task.signature for task in self._tasks])
        return self._signature

    def _hold(self, tasks: tuple[Task, ...]) -> None:
        """Swaps in new tasks, provided that this flow and all that hold it still type-check."""
        affected = self._with_holders()
        for task in tasks:
            if not isinstance(task, Task):
                raise PipelineError(
                    f"{task!r} is not a task: give an instance of a pass, a flow, "
                    "or Group(manager.tasks) for the tasks of a PassManager"
                )
            if id(task) in affected:
                raise PipelineError(f"'{task.name}' cannot contain itself")
        old_tasks = self._tasks
        old_signatures = [(flow, flow._signature) for flow in affected.values()]
        self._tasks = tasks
        try:
            for flow in affected.values():
                flow._signature = None
            for flow in affected.values():
                flow._signature = flow.signature
        except BaseException:
            self._tasks = old_tasks
            for flow, signature in old_signatures:
                flow._signature = signature
            raise
        for task in old_tasks:
            if isinstance(task, Flow):
                task._holders.pop(id(self), None)
        self._link()

    def _link(self) -> None:
        for task in self._tasks:
            if isinstance(task, Flow):
                task._holders[id(self)] = self

    def _with_holders(self) -> dict[int, Flow]:
        found: dict[int, Flow] = {}
        pending = [self]
        while pending:
            flow = pending.pop()
            if id(flow) not in found:
                found[id(flow)] = flow
                # Most have none, and listing a weak dictionary is slow even then.
                pending.extend(flow._holders.values() if flow._holders else ())
        return found

    # A copy sent to another process takes its tasks along, but not what holds it.
    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_holders"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _holders=WeakValueDictionary())
        self._link()
