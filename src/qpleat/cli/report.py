"""`report`."""

from __future__ import annotations

from typing import Any

import click

from qpleat.cli.job import (
    ReadsFiles,
    compile_file,
    compiles_a_file,
    protect,
    refuse_suffixes,
    reporting,
    write_output,
)
from qpleat.cli.watching import WATCHING


@click.command("report", short_help="Show where the T gates of FILE come from.", cls=ReadsFiles)
@click.argument("file")
@click.option("-o", "--output", metavar="OUT.html", help="The page.  [default: standard output]")
@compiles_a_file
def report_command(file: str, output: str | None, **options: Any) -> None:
    """Compile FILE, and write a page that shows where its T gates come from."""
    from qpleat.integrations import report

    protect(file, output)
    refuse_suffixes(output, (".jpeg", ".jpg", ".pdf", ".png", ".svg"), "use .html")
    with reporting(file):
        history = report.History(options["basis"])
        compiled = compile_file(file, estimate=True, callbacks=[history.callbacks], **options)
        shown = {name: value for name, value in options.items() if name not in WATCHING}
        write_output(output, [report.page(compiled, history, file, shown)])
