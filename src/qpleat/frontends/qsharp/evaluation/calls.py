"""The user's callables that are running, within the function that is being written."""

from __future__ import annotations

from qpleat.circuit import Circuit
from qpleat.diagnostics import Location, Source, Stack, folded


class CallStack:
    """One stack, with what has been worked out for it."""

    def __init__(self, sources: list[Source], stack: Stack = ()) -> None:
        self.stack = stack
        self.files: dict[Source | None, int] = {}
        """The number of each file under the stack, as `GateArray.extend` adds it to a line."""
        self.inner: dict[object, CallStack] = {}
        """The stack after each call that has been made from here."""
        self._circuit = Circuit(sources=sources)
        self._all = {stack: self}
        self._templates: dict[Circuit, Circuit] = {}

    def file(self, source: Source | None) -> int:
        where = (source or Source("<unknown>", "")).at(1, 1)
        return self.files.setdefault(source, self._circuit.site(self.place(where))[0] << 32)

    @property
    def outermost(self) -> CallStack:
        return self._all[()]

    def enter(self, key: object, callee: Stack) -> CallStack:
        stack = folded(self.stack + callee)
        if stack not in self._all:
            self._all[stack] = CallStack(self._circuit.sources, stack)
            self._all[stack]._all = self._all
        return self.inner.setdefault(key, self._all[stack])

    def place(self, where: Location) -> Location:
        return where.within(self.stack)

    def without_callers(self, source: Source) -> Source:
        """For code that becomes a function, which others may call too."""
        stack = source.stack
        own = tuple(each for each in stack[:-1] if each not in self.stack)
        return source.plain.within(own + stack[-1:])

    def replayed(self, template: Circuit) -> Circuit:
        """An evaluation's gates, here. Those of no callable lose their line, to take the call's."""
        if template not in self._templates:
            copy = self._templates[template] = template.copy()
            copy.relocate(lambda source: source.within(self.stack) if source.stack else None)
        return self._templates[template]
