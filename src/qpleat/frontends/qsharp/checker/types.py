"""Q#'s types, which print as Q# spells them.

Types share their parts, so a short program can describe a huge one. Whatever walks a type either
remembers where it has been or stops at a budget.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from qpleat.frontends.qsharp import syntax

FUNCTORS = frozenset({"Adj", "Ctl"})
_SPELLED_PARTS = 60


class Type:
    """`is_open` says whether it was built from a variable, solved since or not."""

    __slots__ = ()
    is_open = False

    def parts(self) -> Sequence[Type]:
        return ()

    def solved(self) -> Type:
        """The type that this one stands for; its parts may still be variables."""
        return self

    def __str__(self) -> str:
        return _spell(self, [_SPELLED_PARTS])

    def __repr__(self) -> str:
        return f"<Q# type {self}>"


class Primitive(Type):
    """There is one of each name."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


class Parameter(Type):
    """A type parameter, inside its callable. The name has its apostrophe."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


class Declared(Type):
    """A `struct` or a `newtype`."""

    __slots__ = ("item",)

    def __init__(self, item: syntax.Struct) -> None:
        self.item = item


class ArrayOf(Type):
    __slots__ = ("element", "is_open")

    def __init__(self, element: Type) -> None:
        self.element = element
        self.is_open = element.is_open

    def parts(self) -> Sequence[Type]:
        return (self.element,)


class TupleOf(Type):
    """`Unit` is the tuple of nothing."""

    __slots__ = ("elements", "is_open")

    def __init__(self, elements: Sequence[Type]) -> None:
        self.elements = elements
        self.is_open = any(element.is_open for element in elements)

    def parts(self) -> Sequence[Type]:
        return self.elements


class OpenFunctors:
    """Functors that are being inferred: at least those `needed`, at most those `allowed`."""

    __slots__ = ("allowed", "merged", "needed")

    def __init__(self, needed: frozenset[str] = frozenset()) -> None:
        self.needed = needed
        self.allowed = FUNCTORS
        self.merged: OpenFunctors | None = None

    def root(self) -> OpenFunctors:
        root = self
        while root.merged:
            root.merged = root.merged.merged or root.merged
            root = root.merged
        return root


class Arrow(Type):
    """A function or an operation."""

    __slots__ = ("input", "is_open", "is_operation", "output", "support")

    def __init__(
        self, input: Type, output: Type, is_operation: bool, support: frozenset[str] | OpenFunctors
    ) -> None:
        self.input = input
        self.output = output
        self.is_operation = is_operation
        self.support = support
        self.is_open = input.is_open or output.is_open or isinstance(support, OpenFunctors)

    @property
    def functors(self) -> frozenset[str]:
        support = self.support
        return support.root().needed if isinstance(support, OpenFunctors) else support

    def parts(self) -> Sequence[Type]:
        return (self.input, self.output)


class Variable(Type):
    """A type that is being inferred, with the constraints that wait for it."""

    __slots__ = ("value", "waiting")
    is_open = True

    def __init__(self) -> None:
        self.value: Type | None = None
        self.waiting: list[Callable[[Type], None]] = []

    def solved(self) -> Type:
        found: Type = self
        while isinstance(found, Variable) and found.value:
            if isinstance(found.value, Variable) and found.value.value:
                found.value = found.value.value
            found = found.value
        return found


PRIMITIVES: dict[str, Type] = {name: Primitive(name) for name in syntax.PRIMITIVES}
BIG_INT, BOOL, DOUBLE, INT, PAULI, QUBIT, RANGE, RESULT, STRING = PRIMITIVES.values()
UNIT = PRIMITIVES["Unit"] = TupleOf(())
RANGES: dict[tuple[bool, bool], Type] = {
    (True, True): RANGE,
    (True, False): Primitive("RangeFrom"),
    (False, True): Primitive("RangeTo"),
    (False, False): Primitive("RangeFull"),
}
"""By whether a range has a start, and an end."""
FAULTY = Primitive("?")
"""The type of what has been reported already. It fits everything, so errors do not cascade."""


def is_unit(type_: Type) -> bool:
    type_ = type_.solved()
    return isinstance(type_, TupleOf) and not type_.elements


def _spell(type_: Type, budget: list[int]) -> str:
    budget[0] -= 1
    if budget[0] < 0:
        return "..."
    type_ = type_.solved()
    if isinstance(type_, Primitive | Parameter):
        return type_.name
    if isinstance(type_, Declared):
        return type_.item.name
    if isinstance(type_, ArrayOf):
        return _spell(type_.element, budget) + "[]"
    if isinstance(type_, TupleOf):
        parts = [_spell(part, budget) for part in type_.elements if budget[0] >= 0]
        return f"({', '.join(parts)}{',' * (len(type_.elements) == 1)})" if parts else "Unit"
    if isinstance(type_, Arrow):
        arrow = "=>" if type_.is_operation else "->"
        functors = " is " + " + ".join(sorted(type_.functors)) if type_.functors else ""
        return f"({_spell(type_.input, budget)} {arrow} {_spell(type_.output, budget)}{functors})"
    return "_"
