"""The one constraint engine, for types and attributes alike, and the declarations of types."""

from __future__ import annotations

import re
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import GenericAlias, UnionType
from typing import TypeAlias

from qpleat.ir.attributes import attribute_key, describe, is_plain
from qpleat.ir.types import Type

Bindings: TypeAlias = "dict[Var, object]"
"""What each variable has matched so far, in one operation."""
ConstraintLike: TypeAlias = "Constraint | TypeWrapper | Type | type | GenericAlias | UnionType"


_TEXT_LIMIT = 400


class Undecided(Exception):
    """A constraint gave up. The argument completes a sentence about the value being tested."""


class Constraint(ABC):
    """A test of a type or an attribute. Subclass it to add one; its `str` appears in errors."""

    @abstractmethod
    def accepts(self, value: object, bindings: Bindings) -> bool:
        """Tests `value`, adding to `bindings` the variables that it meets for the first time."""

    def __str__(self) -> str:
        return type(self).__name__


class Any(Constraint):
    """Any type or attribute."""

    def accepts(self, value: object, bindings: Bindings) -> bool:
        return True


class AnyType(Constraint):
    """Accepts any type, and no other attribute."""

    def accepts(self, value: object, bindings: Bindings) -> bool:
        return isinstance(value, Type)


class Is(Constraint):
    """Exactly this type or attribute."""

    def __init__(self, expected: object) -> None:
        self.expected = expected

    def accepts(self, value: object, bindings: Bindings) -> bool:
        return _same(value, self.expected)

    def __str__(self) -> str:
        return describe(self.expected)


class InstanceOf(Constraint):
    """An attribute of a Python class. A bool does not count as an int."""

    def __init__(self, cls: type) -> None:
        self.cls = cls

    def accepts(self, value: object, bindings: Bindings) -> bool:
        return isinstance(value, self.cls) and not (self.cls is int and isinstance(value, bool))

    def __str__(self) -> str:
        return self.cls.__name__


class TupleOf(Constraint):
    """A tuple of any length whose items all meet a constraint."""

    def __init__(self, item: ConstraintLike) -> None:
        self.item = as_constraint(item)

    def accepts(self, value: object, bindings: Bindings) -> bool:
        return isinstance(value, tuple) and all(self.item.accepts(v, bindings) for v in value)

    def __str__(self) -> str:
        return f"TupleOf<{self.item}>"


class Predicate(Constraint):
    """Whatever a function of one argument is true of. `name` appears in errors."""

    def __init__(self, name: str, test: Callable[[object], object]) -> None:
        self.name = name
        self.test = test

    def accepts(self, value: object, bindings: Bindings) -> bool:
        return bool(self.test(value))

    def __str__(self) -> str:
        return self.name


class Base(Constraint):
    """Any member of a family, whatever its parameters."""

    def __init__(self, definition: TypeWrapper) -> None:
        self.definition = definition

    def accepts(self, value: object, bindings: Bindings) -> bool:
        return self.definition.matches(value)

    def __str__(self) -> str:
        return self.definition.label


class AnyInteger(Base):
    """An integer type of any width."""

    def __init__(self) -> None:
        super().__init__(INTEGER)

    def __str__(self) -> str:
        return "AnyInteger"


class Parametric(Constraint):
    """A member of a family whose parameters each meet a constraint."""

    def __init__(self, definition: TypeWrapper, *parameters: ConstraintLike | int | str) -> None:
        if len(parameters) != definition.parameter_count:
            raise TypeError(definition.count_mismatch(len(parameters)))
        self.definition = definition
        self.parameters = tuple(map(as_constraint, parameters))

    def accepts(self, value: object, bindings: Bindings) -> bool:
        if not self.definition.matches(value):
            return False
        found = self.definition.parameters_of(value)
        if len(found) != len(self.parameters):
            return False
        for constraint, parameter in zip(self.parameters, found, strict=True):
            if not constraint.accepts(parameter, bindings):
                return False
        return True

    def __str__(self) -> str:
        return f"{self.definition.label}<{_listed(self.parameters)}>"


class AnyOf(Constraint):
    """The first alternative that accepts. One that fails leaves no binding."""

    def __init__(self, *alternatives: ConstraintLike | int | str) -> None:
        self.alternatives = tuple(map(as_constraint, alternatives))

    def accepts(self, value: object, bindings: Bindings) -> bool:
        bound = len(bindings)
        for alternative in self.alternatives:
            if alternative.accepts(value, bindings):
                return True
            while len(bindings) > bound:
                bindings.popitem()
        return False

    def __str__(self) -> str:
        return f"AnyOf<{_listed(self.alternatives)}>"


class AllOf(Constraint):
    """Accepts what every one of its parts does."""

    def __init__(self, *parts: ConstraintLike) -> None:
        self.parts = tuple(map(as_constraint, parts))

    def accepts(self, value: object, bindings: Bindings) -> bool:
        for part in self.parts:  # noqa: SIM110 - a generator would double the depth of the stack
            if not part.accepts(value, bindings):
                return False
        return True

    def __str__(self) -> str:
        return f"AllOf<{_listed(self.parts)}>"


class Var(Constraint):
    """Stands for the same type or attribute wherever it appears in one operation."""

    def __init__(self, name: str, constraint: ConstraintLike | None = None) -> None:
        self.name = name
        self.constraint = Any() if constraint is None else as_constraint(constraint)

    def accepts(self, value: object, bindings: Bindings) -> bool:
        if self in bindings:
            return _same(value, bindings[self])
        if not self.constraint.accepts(value, bindings):
            return False
        bindings[self] = value
        return True

    def __str__(self) -> str:
        bound = "" if isinstance(self.constraint, Any) else f": {self.constraint}"
        return f"?{self.name}{bound}"


class TypeWrapper(ABC):
    """All that constraints see of a family of types, declared, loaded or written in Python.

    A family of attributes is seen in the same way, with "#" as its sigil.
    """

    name: str
    """With its dialect, as in "builtin.integer"."""
    sigil = "!"

    @property
    @abstractmethod
    def parameter_count(self) -> int:
        """How many parameters each member of the family has."""

    @abstractmethod
    def matches(self, value: object) -> bool:
        """Whether `value`, which may be any type or attribute, is of this family."""

    @abstractmethod
    def parameters_of(self, value: typing.Any) -> Sequence[object]:
        """The parameters, as attributes, of a value that `matches`."""

    @abstractmethod
    def instantiate(self, parameters: Sequence[object]) -> typing.Any:
        """The member with these parameters. Raises TypeError if there is none."""

    @property
    def label(self) -> str:
        """The family's name as text has it, with `!` or `#`."""
        return self.sigil + self.name

    def of(self, *parameters: ConstraintLike | int | str) -> Parametric:
        """A constraint that accepts the members whose parameters meet these."""
        return Parametric(self, *parameters)

    def count_mismatch(self, count: int) -> str:
        """The message for a wrong number of parameters."""
        return f"{self.label} takes {self.parameter_count} parameter(s), found {count}"


class TypeDefinition(TypeWrapper):
    """A family of types: a name and a constraint on each parameter. Call it to get a type."""

    summary: str | None = None
    _member: typing.ClassVar[typing.Any] = Type

    def __init__(self, name: str, parameters: Mapping[str, ConstraintLike]) -> None:
        self.name = name
        self.parameters = {key: as_constraint(value) for key, value in parameters.items()}

    def __call__(self, *parameters: object) -> Type:
        return typing.cast(Type, self.instantiate(parameters))

    @property
    def parameter_count(self) -> int:
        return len(self.parameters)

    def parameters_of(self, value: Type) -> Sequence[object]:
        return value.parameters

    def instantiate(self, parameters: Sequence[object]) -> typing.Any:
        if problem := self.mismatch(parameters):
            raise TypeError(problem)
        return self._member(self.name, parameters)

    def matches(self, value: object) -> bool:
        return isinstance(value, self._member) and value.name == self.name

    def mismatch(self, parameters: Sequence[object]) -> str | None:
        """Why these parameters make no type of this family, if they don't."""
        if len(parameters) != len(self.parameters):
            return self.count_mismatch(len(parameters))
        bindings: Bindings = {}
        for (key, constraint), value in zip(self.parameters.items(), parameters, strict=True):
            if problem := violation(constraint, value, bindings):
                return f"parameter '{key}' of {self.label} {problem}"
        return None

    def __repr__(self) -> str:
        return f"<definition of {self.label}>"


def as_constraint(spec: object) -> Constraint:
    """Reads shorthand: a type or value means itself, a definition or class any of its instances."""
    if isinstance(spec, Constraint):
        return spec
    if isinstance(spec, TypeWrapper):
        return Base(spec)
    if isinstance(spec, UnionType):
        return AnyOf(*spec.__args__)
    if isinstance(spec, GenericAlias):
        if spec.__origin__ is tuple and spec.__args__[1:] == (...,):
            return TupleOf(spec.__args__[0])
    elif isinstance(spec, type):
        if not issubclass(spec, Constraint):
            return InstanceOf(spec)
    elif is_plain(spec):
        return Is(spec)
    raise TypeError(f"{spec!r} is not a constraint")


def violation(constraint: Constraint, value: object, bindings: Bindings) -> str | None:
    """None if `value` meets the constraint; else what it must be and what was found."""
    bound = len(bindings)
    try:
        if constraint.accepts(value, bindings):
            return None
    except Undecided as reason:
        return str(reason)
    expected = str(constraint)
    mentioned = set(re.findall(r"\?([\w$.-]+)", expected))
    known = [
        f"?{var.name} = {describe(held)}"
        for position, (var, held) in enumerate(bindings.items())
        # A variable that this value bound matters only if it had to match it twice.
        if var.name in mentioned and (position < bound or expected.count(f"?{var.name}") > 1)
    ]
    where = f" (with {_listed(known)})" if known else ""
    return f"must be {expected}{where}, found {describe(value)}"


def _listed(items: Sequence[object]) -> str:
    """The items' texts, cut short: a constraint that shares its parts may unfold to any length."""
    text = ""
    for item in items:
        text += f", {item}" if text else str(item)
        if len(text) > _TEXT_LIMIT:
            return text[:_TEXT_LIMIT] + "..."
    return text


def _same(value: object, expected: object) -> bool:
    if value is expected:
        return True
    return type(value) is type(expected) and attribute_key(value) == attribute_key(expected)


INTEGER = TypeDefinition("builtin.integer", {"width": int})
"""The family of integer types."""
FUNCTION = TypeDefinition("builtin.function", {"inputs": TupleOf(Type), "results": TupleOf(Type)})
"""The family of function types."""
