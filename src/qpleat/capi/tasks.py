"""The header's functions that build, edit and run pipelines."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from threading import RLock
from typing import Any

from qpleat import limits, presets
from qpleat.capi import handles
from qpleat.capi.calls import Callback, exported, exported_as
from qpleat.capi.errors import HandleError
from qpleat.capi.handles import Pointer
from qpleat.capi.irs import one_of, text_read
from qpleat.capi.passes import CWalker, ForEachCRegion
from qpleat.passes.write_text import Text
from qpleat.passmanager import (
    Callbacks,
    Context,
    Event,
    ForEachRegion,
    Group,
    Loop,
    PassManager,
    Stages,
    Switch,
    Task,
    Walker,
)

# Building or editing a flow checks every flow that shares a task with it.
_building = RLock()


@dataclass
class Pipeline:
    manager: PassManager
    callbacks: list[Callbacks] = field(default_factory=list)
    threads: int = 0


@exported
def task_parse(text: str, takes: type) -> Task:
    from qpleat.pipelines import parse_pipeline
    from qpleat.pipelines.building import WhenReady

    tasks = parse_pipeline(text, takes=takes).tasks
    for task in tasks:
        if isinstance(task, WhenReady):
            # So that an edit finds it by the name that was written.
            task.name = task.tasks[0].name
    return tasks[0] if len(tasks) == 1 else Group(tasks)


@exported
def task_preset(basis: str, level: int, epsilon: float) -> Task:
    return Group(presets.compiler(basis, level, epsilon).tasks, name="compile")


@exported
def group_new(name: str | None) -> Task:
    return Group(name=name)


@exported
def stages_new(name: str | None) -> Task:
    return Stages({}, name=name)


@exported
def switch_new(
    name: str | None, cases: Sequence[int], count: int, select: Callback, data: Pointer
) -> Task:
    tasks = [handles.find(cases[at], "QpTask", f"case {at}").value for at in range(count)]
    with _building:
        return Switch(_asking("the selector", select, data), tasks, name=name)


@exported
def loop_new(
    name: str | None, body: Task, most: int, condition: Callback | None, data: Pointer
) -> Task:
    holds = None if condition is None else _asking("the condition", condition, data)
    with _building:
        return Loop(body, holds, most, name=name)


def _asking(who: str, function: Callback, data: Pointer) -> Callable[[Any, Context], Any]:
    return lambda ir, context: function(who, data, ir, context)


@exported
def for_each_region_new(name: str | None, walker: CWalker | Walker[Any, Any], body: Task) -> Task:
    with _building:
        if isinstance(walker, CWalker):
            return ForEachCRegion(walker, body, name)
        return ForEachRegion(walker, body, name=name)


@exported
def task_name(task: Task) -> str:
    return task.name


@contextmanager
def _members(flow: Any, *kinds: type) -> Iterator[Any]:
    kinds = kinds or (Group, Stages)
    if not isinstance(flow, kinds):
        raise HandleError(f"'{flow.name}' is not a {' or '.join(k.__name__ for k in kinds)}")
    with _building:
        before = flow.tasks  # type: ignore[attr-defined]
        yield flow
    # A destructor of the caller's must not run under the lock.
    del before


@exported
def group_append(flow: Task, task: Task) -> None:
    with _members(flow, Group) as group:
        group.append(task)


@exported_as("group_insert", "group_insert_named")
def group_insert(flow: Task, where: int | str, task: Task) -> None:
    with _members(flow, Group) as group:
        group.insert(where, task)


@exported
def stages_append(flow: Task, name: str, task: Task) -> None:
    with _members(flow, Stages) as stages:
        stages.append(name, task)


@exported_as("stages_insert", "stages_insert_named")
def stages_insert(flow: Task, where: int | str, name: str, task: Task) -> None:
    with _members(flow, Stages) as stages:
        stages.insert(where, name, task)


@exported_as("task_replace", "task_replace_named")
def task_replace(flow: Task, where: int | str, task: Task) -> None:
    with _members(flow) as members:
        members.replace(where, task)


@exported_as("task_remove", "task_remove_named")
def task_remove(flow: Task, where: int | str) -> None:
    with _members(flow) as members:
        members.remove(where)


@exported_as("task_get", "task_get_named")
def task_get(flow: Task, where: int | str) -> object:
    with _members(flow) as members:
        return members[where]


@exported
def task_size(flow: Task) -> int:
    with _members(flow) as members:
        return len(members)


@exported
def task_member_name(flow: Task, index: int) -> object:
    with _members(flow) as members:
        if index >= len(members):
            raise IndexError(f"'{flow.name}' has {len(members)} tasks, and none at index {index}")
        return members.names[index]


@exported
def pipeline_new(task: Task) -> Pipeline:
    with _building:
        return Pipeline(PassManager([task]))


@exported
def pipeline_observe(pipeline: Pipeline, after: str, observe: Callback, data: Pointer) -> None:
    def notify(event: Event) -> None:
        observe(f"the observer of '{event.name}'", data, event, event.ir, event.context)

    one_of("event", after, ("pass", "task", "stage"))
    pipeline.callbacks.append(Callbacks(**{f"after_{after}": notify}))


@exported
def pipeline_set_threads(pipeline: Pipeline, threads: int) -> None:
    pipeline.threads = threads


@exported
def pipeline_run(pipeline: Pipeline, ir: object, context: Context) -> object:
    threads = pipeline.threads
    # Any callbacks keep a run on the calling thread.
    callbacks = pipeline.callbacks or [Callbacks()] * (threads == 1)
    pool = ThreadPoolExecutor(threads) if threads > 1 else nullcontext()
    with limits.deep_recursion(), pool as executor:
        output = pipeline.manager.run(ir, context, callbacks, executor)
        if isinstance(output, Text):
            text_read(output)
    # The IR's destructor must not wait for the context.
    context._reset()
    return output


@exported
def event_read(event: Event) -> tuple[str, str, bool, float]:
    return event.name, " > ".join(event.place), event.changed, event.seconds
