"""From the text of a pipeline to its tasks."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from qpleat import ir, limits
from qpleat.analysis.stages import Stage, require
from qpleat.diagnostics import CompileError, Location, Source
from qpleat.ir import Program
from qpleat.passes.admit_program import AdmitProgram
from qpleat.passmanager import (
    Context,
    Flow,
    ForEachRegion,
    Group,
    PassManager,
    PipelineError,
    Signature,
    Step,
    Steps,
    Task,
    Walker,
)
from qpleat.pipelines import options, registry
from qpleat.pipelines.anchors import Anchor
from qpleat.pipelines.syntax import Element, invalid, parse

_MODULE = "builtin.module"


@limits.deep_recursion()
def parse_pipeline(
    text: str | Source, context: ir.Context | None = None, *, takes: type = Program
) -> PassManager:
    """The pipeline that `text` describes, for an IR of type `takes`.

    With `context`, an anchor must be one of its operations. Any fault is a `CompileError` with the
    code InvalidPipeline, located in the text.
    """
    elements = parse(Source("<pipeline>", text) if isinstance(text, str) else text)
    if len(elements) == 1 and elements[0].name == _MODULE and not elements[0].options:
        elements = elements if elements[0].body is None else elements[0].body
    start = Signature(takes, takes, False, "the input", "the input")
    return PassManager(_Builder(context).sequence(elements, start))


class WhenReady(Flow):
    """Refuses a program that is not yet in the form that its task assumes."""

    def __init__(self, task: Task, needs: Stage) -> None:
        self.needs = needs
        super().__init__([task])

    def steps(self, context: Context) -> Steps:
        subject = f"'{self.tasks[0].name}'"
        require(context.ir, Stage.CLOSED, subject)
        AdmitProgram().run(context.ir, context)
        require(context.ir, self.needs, subject)
        yield Step(self.tasks[0])

    def combine(self, signatures: Sequence[Signature]) -> Signature:
        # A type error names what was written, and not the first pass of a preset.
        who = f"'{self.tasks[0].name}'"
        return signatures[0]._replace(consumer=who, producer=who)


class _Builder:
    def __init__(self, context: ir.Context | None) -> None:
        self.context = context

    def sequence(self, elements: list[Element], before: Signature) -> list[Task]:
        """Checks the types one task at a time, so that an error points at the one that misfits."""
        tasks = []
        for element in elements:
            tasks.append(self.task(element, before))
            with _blaming(element):
                before = before.then(tasks[-1].signature)
        return tasks

    def task(self, element: Element, before: Signature) -> Task:
        name = element.name
        if "." in name and element.body is not None:
            options.arguments(element, {})
            self.require_operation(name, element.location)
            return self.nested(element, Anchor(name))
        with _blaming(element):
            entry = registry.lookup(name)
            if entry is None:
                raise _unknown(element)
            values = options.arguments(element, options.parameters(entry.make, entry.kinds))
            if "body" in inspect.signature(entry.make).parameters:
                values["body"] = Group(self.sequence(_body(element), before))
            made = entry.make(**values)
            if isinstance(made, Walker):
                return self.nested(element, made)
            if element.body is not None and "body" not in values:
                help = "options go in braces"
                raise invalid(f"'{name}' holds no other passes", element.location, help)
            if not isinstance(made, Task):
                made = Group(made, name=name)
            made.name = name
            needs = entry.needs or getattr(made, "needs", None)
            return WhenReady(made, needs) if isinstance(needs, Stage) else made

    def nested(self, element: Element, walker: Walker[object, object] | Anchor) -> Task:
        who = f"'{element.name}'"
        start = Signature(walker.region_type, walker.region_type, False, who, who)
        body = self.sequence(_body(element), start)
        with _blaming(element):
            return ForEachRegion(walker, body, name=element.name)

    def require_operation(self, name: str, location: Location) -> None:
        context = self.context
        if context and not context.allow_unregistered and context.operation(name) is None:
            help = "check the name, or load its dialect with --irdl"
            raise invalid(f"there is no operation '{name}' to anchor on", location, help)


def _body(element: Element) -> list[Element]:
    if element.body is None:
        help = f"write {element.name}(PASS, ...)"
        raise invalid(f"'{element.name}' needs passes to run", element.location, help)
    return element.body


def _unknown(element: Element) -> CompileError:
    help = options.suggestion(element.name, registry.pass_names())
    if "." in element.name:
        help = f"to anchor on an operation, write {element.name}(PASS, ...)"
    help = help or "qpleat opt --list-passes lists them"
    return invalid(f"there is no pass '{element.name}'", element.location, help)


@contextmanager
def _blaming(element: Element) -> Iterator[None]:
    """Whatever goes wrong in importing or making a task is a fault of the place that names it."""
    try:
        yield
    except CompileError:
        raise
    except PipelineError as error:
        help = "a pass on a Circuit goes inside leaves(...), and one on a whole Program outside"
        raise invalid(str(error), element.location, help) from None
    except Exception as error:
        message = f"cannot make '{element.name}': {type(error).__name__}: {error}"
        raise invalid(message, element.location) from error
