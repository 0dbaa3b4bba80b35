"""The sizes past which an input is refused."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from qpleat.diagnostics import CompileError, Location

MAX_QUBITS = 10**7
MAX_BITS = 10**7
MAX_NESTING = 200
MAX_CALL_DEPTH = 10**4
MAX_GATES = 10**8
GATES_PER_ANGLE = 10
"""Fewer angles than gates may be written out: each takes the memory of four, and is copied."""
MAX_TRIPS = 2**63
"""What a loop with no bound is budgeted for: three centuries, at a trip a nanosecond."""


def exceeded(what: str, limit: int, location: Location, help: str) -> CompileError:
    """The error for passing a limit; `what` is a plural such as "qubits"."""
    return CompileError("LimitExceeded", f"more than the limit of {limit:,} {what}", location, help)


def check_angles(angles: int, max_gates: int, location: Location) -> None:
    if angles > (most := max(max_gates, MAX_GATES) // GATES_PER_ANGLE):
        help = "keep loops rolled, with --basis clifford+rz, or raise the limit with --max-gates"
        raise exceeded("angles written out", most, location, help)


_RECURSION = 250_000
_outer_limits: list[int] = []


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Lets Python recurse as deeply as a program within the limits can make it."""
    _outer_limits.append(sys.getrecursionlimit())
    sys.setrecursionlimit(max(_RECURSION, _outer_limits[0]))
    try:
        yield
    finally:
        # Another thread may still be deep in a compilation; the last one out restores the limit.
        outer = _outer_limits.pop()
        if not _outer_limits:
            sys.setrecursionlimit(outer)
