"""Properties of an operation that generic code can rely on."""

from __future__ import annotations

from enum import Enum, auto


class Trait(Enum):
    """A property that passes and the verifier can rely on without knowing the operation."""

    PURE = auto()
    """It has no side effect, so it may be erased if its results are unused."""
    TERMINATOR = auto()
    """It is the last of its block, and may have successors."""
    ISOLATED = auto()
    """Its regions use no value defined outside them."""
    SYMBOL = auto()
    """It has a `sym_name` attribute that is unique in its block."""
    NESTED_REGION = auto()
    """It holds control flow that a pass must declare support for; see `Program.admit`."""

    # Enum hashes in Python code, and traits are tested on every operation.
    __hash__ = object.__hash__
