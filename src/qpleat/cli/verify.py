"""`verify`."""

from __future__ import annotations

import json
import sys

import click

from qpleat import api, readers
from qpleat.cli.job import positive, random_seed_option, reporting
from qpleat.cli.progress import working

_STATUS = {"equal": 0, "different": 1, "undecided": 3}
"""2 is the status of a wrong option."""


@click.command("verify", short_help="Say whether two programs are equal.")
@click.argument("first")
@click.argument("second")
@click.option("--entry", metavar="EXPR", help="The expression to run in each file that is Q#.")
@random_seed_option
@click.option("--epsilon", default=1e-6, callback=positive, help="The distance allowed.")
@click.option("--assume-zero", is_flag=True, help="Compare them on the all-zero input alone.")
@click.option("--shots", type=click.IntRange(1, 10**7), default=400, help="Runs on each input.")
@click.option("--seed", type=click.IntRange(0, 2**64 - 1), default=0, help="Chooses the inputs.")
@click.option("--timeout", default=60.0, callback=positive, help="Seconds for each method.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def verify_command(
    first: str,
    second: str,
    entry: str | None,
    random_seed: int | None,
    epsilon: float,
    assume_zero: bool,
    shots: int,
    seed: int,
    timeout: float,
    as_json: bool,
) -> None:
    """Say whether two programs are equal, different or undecided, and by which method.

    The exit status is 0 for equal, 1 for different and 3 for undecided.
    """
    with reporting(first), working(lambda: "comparing"):
        a, b = (
            api.load(
                file,
                entry if readers.format_of(file) == "qsharp" else None,
                estimate=False,
                random_seed=random_seed,
            )
            for file in (first, second)
        )
        verdict = api.verify(
            a, b, epsilon, assume_zero=assume_zero, shots=shots, seed=seed, timeout=timeout
        )
    click.echo(json.dumps(verdict._asdict()) if as_json else verdict)
    sys.exit(_STATUS[verdict.result])
