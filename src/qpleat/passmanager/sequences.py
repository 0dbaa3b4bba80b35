"""Tasks in order: `Group` and `Stages`, the two flows that can be edited."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TypeAlias

from .context import Context
from .signature import Signature
from .tasks import Flow, Step, Steps, Task

TaskLike: TypeAlias = "Task | Sequence[TaskLike]"


def as_task(task: TaskLike) -> Task:
    """Lets a list or tuple stand for a `Group`. The flow that takes the result checks it."""
    return Group(task) if isinstance(task, list | tuple) else task  # type: ignore[return-value]


class _Sequence(Flow):
    """Edits find their place by an index, or by the name of exactly one direct member."""

    _steps: tuple[Step, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """The names of its members, in order."""
        return tuple(step.label if step.stage else step.task.name for step in self._steps)

    def replace(self, where: int | str, task: TaskLike) -> None:
        """Puts a task in place of the member with that index or name."""
        steps, index = list(self._steps), self._index(where)
        steps[index] = steps[index]._replace(task=as_task(task))
        self._edit(steps)

    def remove(self, where: int | str) -> None:
        """Takes out the member with that index or name."""
        steps = list(self._steps)
        del steps[self._index(where)]
        self._edit(steps)

    def __getitem__(self, where: int | str) -> Task:
        return self.tasks[self._index(where)]

    def __iter__(self) -> Iterator[Task]:
        return iter(self.tasks)

    def __len__(self) -> int:
        return len(self.tasks)

    def steps(self, context: Context) -> Steps:
        # `yield from` would forward the executor's replies to a tuple, which takes none.
        for step in self._steps:  # noqa: UP028
            yield step

    def combine(self, signatures: Sequence[Signature]) -> Signature:
        return reduce(Signature.then, signatures, Signature())

    def _index(self, where: int | str) -> int:
        if isinstance(where, int):
            if not -len(self) <= where < len(self):
                raise IndexError(f"'{self.name}' has {len(self)} tasks, and none at index {where}")
            return where
        names = self.names
        if where not in names:
            raise KeyError(f"'{self.name}' has no '{where}'; it has {list(names)}")
        if names.count(where) > 1:
            raise KeyError(f"'{self.name}' has more than one '{where}'; give an index")
        return names.index(where)

    def _insert(self, where: int | str, step: Step) -> None:
        steps = list(self._steps)
        steps.insert(len(self) if where == len(self) else self._index(where), step)
        self._edit(steps)

    def _edit(self, steps: list[Step]) -> None:
        self._hold(tuple(step.task for step in steps))
        self._steps = tuple(
            step if step.stage else Step(step.task, str(index)) for index, step in enumerate(steps)
        )


class Group(_Sequence):
    """Runs its tasks in order."""

    def __init__(self, tasks: Iterable[TaskLike] = (), *, name: str | None = None) -> None:
        super().__init__((), name)
        self._edit([Step(as_task(task)) for task in tasks])

    def append(self, task: TaskLike) -> None:
        """Adds a task at the end."""
        self.insert(len(self), task)

    def insert(self, where: int | str, task: TaskLike) -> None:
        """Puts `task` before `where`."""
        self._insert(where, Step(as_task(task)))


class Stages(_Sequence):
    """Runs its tasks in order, each under a name of its own that `after_stage` reports."""

    def __init__(self, stages: Mapping[str, TaskLike], *, name: str | None = None) -> None:
        super().__init__((), name)
        self._edit([Step(as_task(task), label, True) for label, task in stages.items()])

    def append(self, name: str, task: TaskLike) -> None:
        """Adds a stage at the end."""
        self.insert(len(self), name, task)

    def insert(self, where: int | str, name: str, task: TaskLike) -> None:
        """Puts a new stage before `where`."""
        if name in self.names:
            raise ValueError(f"'{self.name}' already has a stage '{name}'")
        self._insert(where, Step(as_task(task), name, True))
