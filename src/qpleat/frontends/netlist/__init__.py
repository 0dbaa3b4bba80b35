"""Reads netlists: AIGER, Bristol Fashion and DIMACS CNF."""

from __future__ import annotations

import os
import re
from pathlib import Path

from qpleat.dialects import ccirc
from qpleat.frontends.netlist.file import File
from qpleat.frontends.netlist.formats import aiger, bristol, dimacs
from qpleat.frontends.sources import bytes_from_file
from qpleat.ir import Program

__all__ = ["FORMATS", "read"]

FORMATS = {"aiger": aiger, "bristol": bristol, "dimacs": dimacs}
"""The function that reads each format."""


def read(
    netlist: str | os.PathLike[str] | bytes, format: str | None = None, name: str | None = None
) -> Program:
    """A program with one `ccirc.circuit`, from a path or from a file's bytes.

    Without a key of `FORMATS`, the contents say which it is. `name` is the file's, for messages.
    """
    if format is not None and format not in FORMATS:
        raise ValueError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    if isinstance(netlist, bytes):
        file = File(name or "<netlist>", netlist)
    else:
        file = File(name or os.fspath(netlist), bytes_from_file(Path(netlist)))
    network, inputs, outputs = FORMATS[format or _format_of(file)](file)
    symbol = re.sub(r"\W", "_", Path(file.name.strip("<>")).stem, flags=re.ASCII)
    symbol = symbol if symbol.isidentifier() else f"netlist_{symbol}"
    return ccirc.holding(network, file.location(0), symbol, (inputs, outputs))


def _format_of(file: File) -> str:
    found = re.match(rb"\s*(?:(?P<aiger>a[ai]g\s)|(?P<bristol>\d)|(?P<dimacs>[cp]))?", file.data)
    if found is None or found.lastgroup is None:
        help = "AIGER starts `aig` or `aag`, Bristol Fashion with two numbers, and DIMACS `p cnf`"
        raise file.error("this is not a netlist" if file.data else "the file is empty", 0, help)
    return found.lastgroup
