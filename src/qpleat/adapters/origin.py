"""The objects of another library that a program was read from, kept so that they can go back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from qpleat.ir.attributes import quote


@dataclass(eq=False)
class Origin:
    """A program's `origin` attribute. It is not changed once read; IR text keeps only its name."""

    name: str
    blank: Any
    """The circuit with its bits and registers, but no instruction."""
    inputs: list[Any] = field(default_factory=list)
    """What each argument of the entry stands for."""
    parts: dict[str, Any] = field(default_factory=dict)
    """What each allocation and variable stands for, by its label."""

    def copy(self) -> Origin:
        return self

    def attribute_text(self) -> str:
        return quote(self.name)
