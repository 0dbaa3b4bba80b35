"""How the natives refuse their arguments."""

from __future__ import annotations

from qpleat.frontends.qsharp.values import Fault

MAX_LENGTH = 10**8


def require(condition: bool, message: str) -> None:
    """Fails as a `fail` statement in the library would."""
    if not condition:
        raise Fault("ProgramFailed", f"program failed: {message}")


def within_limit(size: int, what: str = "elements in an array", limit: int = MAX_LENGTH) -> int:
    if size > limit:
        raise Fault("LimitExceeded", f"more than the limit of {limit:,} {what}", "ask for fewer")
    return size
