"""Reads OpenQASM 2 and 3."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from qpleat import limits
from qpleat.diagnostics import Diagnostic, Source, warn
from qpleat.frontends.openqasm.parser import Parser
from qpleat.frontends.openqasm.version2 import Version2
from qpleat.ir import Program

if TYPE_CHECKING:
    from qpleat.oracles.values import Oracle

__all__ = ["read"]


@limits.deep_recursion()
def read(
    source: Source,
    directory: Path,
    max_gates: int = limits.MAX_GATES,
    gates: Mapping[str, Oracle] | None = None,
) -> Program:
    """The program in `source`, whose includes are looked for from `directory`.

    `gates` gives meanings to gates that are opaque or undeclared.
    """
    if not source.text or source.text.isspace():
        # It is a valid program, but more often what a failed export leaves.
        message, help = "the program is empty", "check that it was saved"
        warning = Diagnostic("warning", "EmptyProgram", message, source.at(1, 1), help)
        warn(warning)
    language: Version2 | Version3
    if Parser(source).version == 2:
        language = Version2(source, max_gates)
    else:
        from qpleat.frontends.openqasm.version3 import Version3

        language = Version3(source, max_gates)
    language.reader.read(directory, gates or {})
    return language.finish()
