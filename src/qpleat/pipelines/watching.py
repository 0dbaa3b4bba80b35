"""Looks inside a run, through the pass manager's callbacks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from qpleat.circuit import Circuit
from qpleat.diagnostics import CompileError
from qpleat.ir import Program
from qpleat.passmanager import (
    Callbacks,
    Event,
    Flow,
    ForEachRegion,
    Group,
    PassManager,
    Stages,
    Switch,
    Task,
)
from qpleat.pipelines.building import WhenReady
from qpleat.pipelines.options import parameters, value_text


class Timer:
    """Adds up the time of each pass, over all the places and regions where it ran."""

    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = {}
        self.callbacks = Callbacks(after_pass=self._record)

    def _record(self, event: Event) -> None:
        self.seconds.setdefault(event.name, []).append(event.seconds)

    def __str__(self) -> str:
        rows = [(sum(times), len(times), name) for name, times in self.seconds.items()]
        rows.sort(reverse=True)
        rows.append((sum(row[0] for row in rows), sum(row[1] for row in rows), "total"))
        lines = (f"{seconds:9.4f} {runs:7}  {name}" for seconds, runs, name in rows)
        return "\n".join([f"{'seconds':>9} {'runs':>7}  pass", *lines])


def print_after(names: Collection[str], show: Callable[[str], object]) -> Callbacks:
    """Shows the IR after each task or stage of these names; with "all", after every pass."""

    def emit(event: Event) -> None:
        ir = event.ir
        region = f", in {' > '.join(event.context.path)}" if event.context.path else ""
        text = ir.attribute_text() if isinstance(ir, Circuit) else str(ir)
        show(f"// after {event.name}{region}\n{text.rstrip()}")

    def if_named(event: Event) -> None:
        if event.name in names and ("all" not in names or isinstance(event.task, Flow)):
            emit(event)

    return Callbacks(emit if "all" in names else None, if_named, if_named)


def verify_each() -> Callbacks:
    """Verifies a program after each pass on it, and after each walk over its regions."""

    def verify(event: Event) -> None:
        is_walk = isinstance(event.task, ForEachRegion)
        if isinstance(event.ir, Program) and (is_walk or not isinstance(event.task, Flow)):
            try:
                event.ir.verify()
            except CompileError as error:
                message = f"after '{event.name}', {error.message}"
                raise CompileError(error.code, message, error.location, error.help) from None

    return Callbacks(after_task=verify)


def names_in(pipeline: PassManager) -> set[str]:
    """The names of its tasks and stages, at any depth."""
    names, pending = set(), list(pipeline)
    while pending:
        task = pending.pop()
        names |= {task.name, *(task.names if isinstance(task, Stages) else ())}
        pending += task.tasks if isinstance(task, Flow) else ()
    return names


def outline(pipeline: PassManager) -> str:
    """One task a line, indented by depth, with the options of each pass."""
    return "\n".join(line for task in pipeline for line in _lines(task, "", ""))


def _lines(task: Task, label: str, indent: str) -> Iterator[str]:
    if not isinstance(task, Flow):
        known = vars(task)
        given = [
            f"{name}={value_text(known[parameter.keyword])}"
            for name, parameter in parameters(type(task), {}).items()
            if known.get(parameter.keyword) is not None
        ]
        yield f"{indent}{label}{task.name}" + (f"{{{' '.join(given)}}}" if given else "")
        return
    is_plain = isinstance(task, WhenReady) or task.name in ("group", "stages")
    if label or not is_plain:
        name = task.walker.name if isinstance(task, ForEachRegion) else task.name
        yield f"{indent}{label}{'' if is_plain else name}".rstrip()
        indent += "  "
    keys: Iterable[object] = range(len(task.tasks))
    if isinstance(task, (Stages, Switch)):
        keys = task.names if isinstance(task, Stages) else task.cases
    is_bare = isinstance(task, Group) or (len(task.tasks) == 1 and isinstance(keys, range))
    for key, inner in zip(keys, task.tasks, strict=True):
        yield from _lines(inner, "" if is_bare else f"{value_text(key)}: ", indent)
