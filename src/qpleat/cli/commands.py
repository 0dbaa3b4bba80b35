"""`count` and `run`."""

from __future__ import annotations

import json
from typing import Any

import click

from qpleat import api
from qpleat.cli.job import UNBOUNDED, ReadsFiles, compile_file, compiles_a_file, reporting
from qpleat.cli.progress import working

_as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@click.command("count", cls=ReadsFiles)
@click.argument("file")
@_as_json
@compiles_a_file
def count_command(file: str, as_json: bool, **options: Any) -> None:
    """Compile FILE and count what a whole run executes."""
    with reporting(file):
        counts = api.count(compile_file(file, estimate=True, **options))
        if as_json:
            click.echo(json.dumps(counts.as_dict()))
        else:
            for name, value in counts.as_dict().items():
                shown = str(value).lower() if isinstance(value, bool) else value
                is_bound = name == "t_depth" and counts.bounded
                click.echo(f"{name:<12} {shown}" + " (an upper bound)" * is_bound)
        if not counts.bounded:
            click.echo(UNBOUNDED, err=True)


@click.command("run", cls=ReadsFiles)
@click.argument("file")
@click.option("--shots", type=click.IntRange(1, 2**31 - 1), default=1024, help="How many runs.")
@click.option("--seed", type=click.IntRange(0, 2**64 - 1), help="Makes the runs repeatable.")
@_as_json
@compiles_a_file
def run_command(file: str, shots: int, seed: int | None, as_json: bool, **options: Any) -> None:
    """Compile FILE, simulate it, and say how often each output came up.

    Bits are shown side by side with element 0 on the left, the reverse of Qiskit's order.
    """
    with reporting(file):
        program = compile_file(file, **options)
        with working(lambda: "simulating"):
            histogram = api.run(program, shots, seed)
        if as_json:
            click.echo(json.dumps(histogram))
        else:
            for outputs, times in histogram.items():
                click.echo(f"{outputs or '(no outputs)'}  {times}")
