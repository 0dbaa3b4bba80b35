"""Dialects that other packages provide, through entry points."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from qpleat.diagnostics import CompileError
from qpleat.dialects import standard_context
from qpleat.ir import Context, Dialect
from qpleat.plugins import installed, loading

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints


def installed_context(allow_unregistered: bool = False) -> Context:
    """A fresh context with the built-in dialects, which loads an installed one when it is named."""
    return _InstalledContext(standard_context().dialects.values(), allow_unregistered)


class _InstalledContext(Context):
    def __init__(self, dialects: Iterable[Dialect], allow_unregistered: bool) -> None:
        self._sought: set[str] = set()
        super().__init__(dialects, allow_unregistered)

    @cached_property
    def _installed(self) -> EntryPoints:
        return installed("qpleat.dialects")

    def dialect_of(self, name: str) -> Dialect | None:
        prefix = name.partition(".")[0]
        if prefix not in self.dialects and prefix not in self._sought:
            self._sought.add(prefix)
            if prefix in self._installed.names:
                self._load(prefix)
        return super().dialect_of(name)

    def _load(self, name: str) -> None:
        """An entry point is a `Dialect`, or a function that registers one in a given context."""
        point = self._installed[name]
        try:
            with loading("dialect", point):
                found = point.load()
                if isinstance(found, Dialect):
                    self.register(found)
                else:
                    found(self)
                if name not in self.dialects:
                    raise LookupError("it gives no dialect of that name")
        except CompileError:
            self._sought.remove(name)
            raise
