"""`draw`."""

from __future__ import annotations

import shutil
from pathlib import Path

import click

from qpleat import api
from qpleat.circuit import BASES
from qpleat.cli.job import (
    ReadsFiles,
    positive,
    protect,
    random_seed_option,
    refuse_suffixes,
    reporting,
    write_output,
)
from qpleat.dialects.quantum import EMBEDDINGS


@click.command("draw", short_help="Draw FILE, as text or SVG.", cls=ReadsFiles)
@click.argument("file")
@click.option("-o", "--output", metavar="OUT", help="A file: SVG if it ends in .svg, else text.")
@click.option("--entry", metavar="EXPR", help="The Q# expression to draw, such as 'Run(8, 2)'.")
@random_seed_option
@click.option("--embed", type=click.Choice(EMBEDDINGS), help="How a netlist acts on qubits.")
@click.option("--basis", type=click.Choice(list(BASES)), help="Compile to these gates first.")
@click.option("-O", "level", type=click.IntRange(0, 3), help="Compile at this level first.")
@click.option("--epsilon", default=1e-6, callback=positive, help="The error allowed in compiling.")
@click.option("--depth", type=click.IntRange(0), default=3, help="Levels of boxes to open.")
@click.option("--gates", type=click.IntRange(1), default=400, help="The most gates and boxes.")
@click.option("--wires", type=click.IntRange(1), default=32, help="The most qubits in a panel.")
@click.option("--width", type=click.IntRange(40), help="Of the text.  [default: the terminal's]")
def draw_command(
    file: str,
    output: str | None,
    entry: str | None,
    random_seed: int | None,
    embed: str | None,
    basis: str | None,
    level: int | None,
    epsilon: float,
    width: int | None,
    **caps: int,
) -> None:
    """Draw FILE as it is written, or with -O or --basis, as it is compiled."""
    protect(file, output)
    refuse_suffixes(output, (".html", ".jpeg", ".jpg", ".pdf", ".png"), "use .svg or .txt")
    with reporting(file):
        program = api.load(file, entry, embed=embed, estimate=False, random_seed=random_seed)
        if basis is not None or level is not None:
            level = 2 if level is None else level
            program = api.compile(program, basis or "clifford+t", level, epsilon)
        picture = api.draw(program, **caps)
        if Path(output or "").suffix.lower() == ".svg":
            write_output(output, [picture.svg()])
            return
        usual = shutil.get_terminal_size((100, 24)).columns if output in (None, "-") else 100
        write_output(output, [picture.text(width or usual), "\n"])
