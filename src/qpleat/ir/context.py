"""Contexts: the dialects in which a text is read."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

from qpleat.diagnostics import Source
from qpleat.ir import builtin
from qpleat.ir.constraints import Constraint, Predicate, TypeDefinition, TypeWrapper
from qpleat.ir.dialect import Dialect
from qpleat.ir.operation import Operation, Trait
from qpleat.ir.program import Program


class Context:
    """A set of dialects, which always has `builtin`. What is registered in one stays in it.

    With `allow_unregistered`, whatever belongs to any other dialect is kept, unchecked.
    """

    def __init__(self, dialects: Iterable[Dialect] = (), allow_unregistered: bool = False) -> None:
        self.allow_unregistered = allow_unregistered
        self._dialects = {"builtin": builtin.dialect}
        self._unregistered: dict[tuple[str, bool], builtins.type[Operation]] = {}
        self._constraints: dict[str, Constraint] = {}
        self._wrappers: dict[str, TypeWrapper] = {}
        self.register(*dialects)

    @property
    def dialects(self) -> Mapping[str, Dialect]:
        """The registered dialects, by name."""
        return self._dialects

    def register(self, *dialects: Dialect) -> None:
        """Adds all of the dialects or, if a name is taken, raises ValueError and adds none."""
        extended = dict(self._dialects)
        for dialect in dialects:
            if extended.setdefault(dialect.name, dialect) is not dialect:
                raise ValueError(f"a dialect named '{dialect.name}' is already registered")
        self._dialects = extended

    def register_constraint(self, name: str, test: Constraint | Callable[[Any], object]) -> None:
        """Lets IRDL that is loaded from now on name a constraint, or a test of one value."""
        if name in self._constraints:
            raise ValueError(f"a constraint named '{name}' is already registered")
        self._constraints[name] = test if isinstance(test, Constraint) else Predicate(name, test)

    def register_wrapper(self, wrapper: TypeWrapper) -> None:
        """Lets IRDL that is loaded from now on name a family of types written in Python."""
        if self.wrapper(wrapper.label):
            raise ValueError(f"{wrapper.label} is already registered")
        self._wrappers[wrapper.label] = wrapper

    def constraint(self, name: str) -> Constraint | None:
        """The constraint that was registered under a name, if any."""
        return self._constraints.get(name)

    def wrapper(self, label: str) -> TypeWrapper | None:
        """The family, built in, wrapped or declared, with a name such as "!builtin.integer"."""
        from qpleat.ir.wrappers import BUILT_IN

        declared = self.type if label.startswith("!") else self.attribute
        return BUILT_IN.get(label) or self._wrappers.get(label) or declared(label[1:])

    def parse(self, text: Source | str) -> Program:
        """Reads and verifies MLIR text. A fault in it is a `CompileError`."""
        from qpleat.ir.parser import parse

        if isinstance(text, str):
            lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
            text = Source("<string>", lines)
        return parse(self, text)

    def dialect_of(self, name: str) -> Dialect | None:
        """The dialect that a full name, such as "flow.store", belongs to."""
        return self._dialects.get(name.partition(".")[0])

    def operation(self, name: str) -> builtins.type[Operation] | None:
        """The class of an operation such as `flow.if`, if it is known."""
        dialect = self.dialect_of(name)
        return dialect.operations.get(name) if dialect else None

    def type(self, name: str) -> TypeDefinition | None:
        """The definition of a type such as `quantum.qreg`, if it is known."""
        dialect = self.dialect_of(name)
        return dialect.types.get(name) if dialect else None

    def attribute(self, name: str) -> TypeDefinition | None:
        """The definition of a dialect's attribute, if it is known."""
        dialect = self.dialect_of(name)
        return dialect.attributes.get(name) if dialect else None

    def unregistered(self, name: str, terminator: bool = False) -> builtins.type[Operation]:
        """The class that stands for an operation of an unknown dialect."""
        if (name, terminator) not in self._unregistered:
            fields = {"name": name, "traits": frozenset({Trait.TERMINATOR} if terminator else ())}
            made = builtins.type("Unregistered", (builtin.Unregistered,), fields)
            self._unregistered[name, terminator] = cast("builtins.type[Operation]", made)
        return self._unregistered[name, terminator]
