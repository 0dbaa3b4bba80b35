"""The options that look inside a pipeline, which every command that runs one has."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, TypeVar

import click

from qpleat.cli.progress import working
from qpleat.diagnostics import CompileError
from qpleat.ir import Program
from qpleat.passmanager import Callbacks, PassManager
from qpleat.passmanager.interrupts import on_every_thread

Command = TypeVar("Command", bound=Callable[..., None])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator that adds all of these options, in order."""
    return lambda command: reduce(lambda made, option: option(made), reversed(options), command)


WATCHING = ("time_passes", "print_after", "verify_each", "print_pipeline")
watches_passes = together(
    click.option("--time-passes", is_flag=True, help="Show the time that each pass took."),
    click.option(
        "--print-after",
        metavar="NAME|all",
        multiple=True,
        help="Show the IR after each pass or stage of this name.",
    ),
    click.option("--verify-each", is_flag=True, help="Verify the program after each pass."),
    click.option("--print-pipeline", is_flag=True, help="Show the passes before running them."),
)


def _to_stderr(text: str) -> None:
    click.echo(text, err=True)


def check_names(pipeline: PassManager, print_after: Iterable[str]) -> None:
    from qpleat.pipelines import watching

    names = watching.names_in(pipeline) | {"all"}
    for name in print_after:
        if name not in names:
            message = f"the pipeline has no '{name}'; --print-pipeline shows what it has"
            raise click.BadParameter(message, param_hint="--print-after")


def run_watched(
    pipeline: PassManager,
    program: Program,
    time_passes: bool = False,
    print_after: tuple[str, ...] = (),
    verify_each: bool = False,
    print_pipeline: bool = False,
    callbacks: Sequence[Callbacks] = (),
    show: Callable[[str], object] = _to_stderr,
) -> Any:
    if not (time_passes or print_after or verify_each or print_pipeline):
        return _run(pipeline, program, [*callbacks])
    from qpleat.pipelines import watching

    check_names(pipeline, print_after)
    if print_pipeline:
        show(watching.outline(pipeline))
    timer = watching.Timer()
    callbacks = [*callbacks, timer.callbacks, watching.print_after(print_after, show)]
    try:
        return _run(pipeline, program, callbacks + [watching.verify_each()] * verify_each)
    finally:
        if time_passes:
            show(str(timer))


def _run(pipeline: PassManager, program: Program, callbacks: list[Callbacks]) -> Any:
    try:
        with working(lambda: f"compiling: {pipeline.running or ''}"), on_every_thread():
            return pipeline.run(program, callbacks=callbacks)
    except (CompileError, MemoryError, BrokenPipeError):
        raise
    except Exception as error:
        # The pass manager's note names the pass, its path in the pipeline and its region.
        place = "".join(f", {note}" for note in getattr(error, "__notes__", ())[-1:])
        message = f"{type(error).__name__}: {error}{place}"
        help = "this is a fault in the pass; run the pipeline from Python for a traceback"
        raise CompileError("PassFailed", message, program.location, help) from error
