"""Points to `--random-seed` where a number that is drawn at run time may be what is refused."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qpleat.diagnostics import CompileError
from qpleat.ir import Program

DRAWS = "draws"
"""The attribute of a program that draws random numbers at run time."""

_HELP = "if that comes from Std.Random, --random-seed S (random_seed=S) fixes draws when compiling"
# The errors that a value can cause by being unknown.
_CODES = {"BaseProfile", "CannotUnroll", "DynamicValue", "EndlessRecursion", "LimitExceeded"}
_CODES |= {"NotClassical", "SplitQubits", "SymbolicAngle", "UnknownIndex", "Unsupported"}


@contextmanager
def naming_the_seed(program: Program) -> Iterator[None]:
    try:
        yield
    except CompileError as error:
        if DRAWS in program.attributes and error.code in _CODES:
            error.help = f"{error.help}; {_HELP}" if error.help else _HELP
        raise
