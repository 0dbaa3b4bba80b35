"""Dialects: named sets of operations, types and attributes, with no global registry."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from qpleat.diagnostics import Location
from qpleat.ir.constraints import ConstraintLike, TypeDefinition
from qpleat.ir.named_attributes import Attribute
from qpleat.ir.operation import Operation
from qpleat.ir.region_tree import Region

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser
    from qpleat.ir.printer import Printer

Op = TypeVar("Op", bound=Operation)
Family = TypeVar("Family", bound=TypeDefinition)
Print: TypeAlias = "Callable[[Printer, Any], Iterable[str | Region] | None]"
GenericParts: TypeAlias = tuple[str, dict[str, Any], dict[str, Any]]


class Form(NamedTuple):
    """How an operation is written, where that is more than the generic form of what it holds."""

    parse: Callable[[Parser, Any, Location], Operation] | None = None
    """Reads what follows the name. It is given the operation's class, and returns one detached."""
    print: Print | None = None
    """The text and regions that follow the name, or None to fall back on the generic form."""
    generic: Callable[[Printer, Any], GenericParts] | None = None
    """The name, properties and other attributes to write in the generic form."""
    finish: Callable[[Any], None] | None = None
    """Runs on an operation that has been read in either form, before it is verified."""
    closing: Callable[[Any], Operation | None] | None = None
    """A terminator that the text has at the end of the operation's region, and the IR has not."""


class AttributeDefinition(TypeDefinition):
    """A family of a dialect's attributes. Call it to get one."""

    sigil = "#"
    _member = Attribute


class Dialect:
    """Everything is keyed by full name, such as "flow.store".

    `syntax` names a module that adds the dialect's forms, to be imported only if text is needed.
    """

    def __init__(self, name: str, syntax: str | None = None) -> None:
        self.name = name
        self.operations: dict[str, builtins.type[Operation]] = {}
        self.types: dict[str, TypeDefinition] = {}
        self.attributes: dict[str, TypeDefinition] = {}
        self.forms: dict[str, Form] = {}
        self.readers: dict[str, Callable[[Parser], object]] = {}
        """For a type or attribute with its own syntax, by "!name" or "#name": reads the rest."""
        self.spellings: dict[str, builtins.type[Operation]] = {}
        """Further names under which an operation is read."""
        self._syntax = syntax

    def operation(self, cls: builtins.type[Op]) -> builtins.type[Op]:
        """A class decorator that adds an operation to the dialect."""
        if not cls.name.startswith(f"{self.name}."):
            raise ValueError(f"the name of {cls.__name__} must start with '{self.name}.'")
        if cls.name in self.operations:
            raise ValueError(f"'{cls.name}' is already declared")
        self.operations[cls.name] = cls
        setattr(cls, _OWNER, self)
        return cls

    def variant(self, cls: builtins.type[Operation]) -> None:
        """Adds a class that shares the form of its name, and is read if no operation has that."""
        self.spellings[cls.name] = cls
        setattr(cls, _OWNER, self)

    def type(self, name: str, /, **parameters: ConstraintLike) -> TypeDefinition:
        """Declares a family of types, with a constraint on each parameter."""
        return _declared(self.types, TypeDefinition(f"{self.name}.{name}", parameters))

    def attribute(self, name: str, /, **parameters: ConstraintLike) -> AttributeDefinition:
        """Declares a family of attributes, with a constraint on each parameter."""
        return _declared(self.attributes, AttributeDefinition(f"{self.name}.{name}", parameters))

    def with_syntax(self) -> Dialect:
        """The dialect, once its forms, readers and spellings are all there."""
        if self._syntax:
            import_module(self._syntax)
            self._syntax = None
        return self

    def __repr__(self) -> str:
        return f"<dialect {self.name}>"


def _declared(families: dict[str, TypeDefinition], family: Family) -> Family:
    if families.setdefault(family.name, family) is not family:
        raise ValueError(f"{family.label} is already declared")
    return family


# Not an identifier, so that no field of an operation can have this name.
_OWNER = "<dialect>"
_GENERIC = Form()


def form_of(cls: type[Operation]) -> Form:
    dialect: Dialect | None = getattr(cls, _OWNER, None)
    return dialect.with_syntax().forms.get(cls.name, _GENERIC) if dialect else _GENERIC
