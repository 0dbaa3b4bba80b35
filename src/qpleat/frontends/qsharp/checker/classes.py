"""What a type can do: the classes behind operators, indexing, fields, iteration and functors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from qpleat.frontends.qsharp import library, syntax
from qpleat.frontends.qsharp.checker.signatures import convert, field_type
from qpleat.frontends.qsharp.checker.solver import Solver, supports
from qpleat.frontends.qsharp.checker.types import (
    BIG_INT,
    DOUBLE,
    FAULTY,
    INT,
    QUBIT,
    RANGE,
    RANGES,
    STRING,
    ArrayOf,
    Arrow,
    Declared,
    Parameter,
    Primitive,
    TupleOf,
    Type,
)

_NUMBERS = (INT, BIG_INT, DOUBLE)
# For each class without an argument: its primitive members, whether Complex is one, and its use.
_PLAIN: dict[str, tuple[Sequence[Type], bool, str]] = {
    "Add": ((*_NUMBERS, STRING), True, "be added"),
    "Sub": (_NUMBERS, True, "be subtracted"),
    "Mul": (_NUMBERS, True, "be multiplied"),
    "Div": (_NUMBERS, True, "be divided"),
    "Mod": (_NUMBERS, False, "be divided with a remainder"),
    "Signed": (_NUMBERS, True, "take a sign"),
    "Ord": (_NUMBERS, False, "be ordered"),
    "Integral": ((INT, BIG_INT), False, "be used as an integer"),
    "Eq": ((), True, "be compared for equality"),
    "Show": ((), False, "be shown in a string"),
}
ARITIES = dict.fromkeys(_PLAIN, 0) | {"Exp": 1, "Iterable": 1}
"""The classes that can bound a type parameter, and how many types each takes."""
FUNCTOR_OF = {"Adjoint": "Adj", "Controlled": "Ctl"}
_RANGE_FIELDS = {
    type_: ["Start"] * has_start + ["Step"] + ["End"] * has_end
    for (has_start, has_end), type_ in RANGES.items()
}


class Classes:
    """Each method states a constraint, which is checked once the type is known."""

    def __init__(self, solver: Solver, bounds: Mapping[str, Sequence[syntax.ClassBound]]) -> None:
        self._solver = solver
        self._report = solver.report
        self._bounds = bounds
        self._members: set[tuple[str, Type]] = set()

    def require(self, name: str, type_: Type, node: syntax.Node) -> None:
        """The type belongs to a class that takes no argument."""
        if type_ not in _PLAIN[name][0]:
            self._solver.when(type_, lambda known: self._member(name, known, node))

    def bound(self, name: str, type_: Type, arguments: Sequence[Type], node: syntax.Node) -> None:
        """The type meets a declared bound. A malformed one is reported where it is declared."""
        if ARITIES.get(name) != len(arguments):
            return
        if name in _PLAIN:
            self.require(name, type_, node)
        else:
            rule = self.exponent if name == "Exp" else self.element
            self._solver.unify(rule(type_, node), arguments[0], node)

    def exponent(self, base: Type, node: syntax.Node) -> Type:
        """The type of the powers that the base can be raised to."""

        def rule(known: Type) -> Type:
            if known is INT or known is BIG_INT:
                return INT
            if known is DOUBLE or _is_complex(known):
                return known
            return self._argument("Exp", known) or self._lacks("Exp", known, "have a power", node)

        return self._solver.derive(base, node, rule)

    def element(self, values: Type, node: syntax.Node) -> Type:
        """The type of a loop variable."""

        def rule(known: Type) -> Type:
            if isinstance(known, ArrayOf):
                return known.element
            if known is RANGE:
                return INT
            help = "a loop runs over an array, or a range with both ends such as `0..n - 1`"
            return self._argument("Iterable", known) or self._fault(
                "NotIterable", f"a loop cannot run over a value of type {known}", node, help
            )

        return self._solver.derive(values, node, rule)

    def item(self, array: Type, index: Type, node: syntax.Node) -> Type:
        """The type of an element or a slice."""

        def of_array(known: Type) -> Type:
            if not isinstance(known, ArrayOf):
                help = "take a tuple apart with `let (a, b) = ...;`" if known.parts() else None
                if isinstance(known, Declared):
                    help = "to update a field with `w/`, rename any local that has its name"
                return self._fault("NotIndexable", f"expected an array, found {known}", node, help)

            def of_index(position: Type) -> Type:
                if position is INT:
                    return known.element
                if position in _RANGE_FIELDS:
                    return known
                message = f"expected an index of type Int or Range, found {position}"
                return self._fault("TypeMismatch", message, node)

            return self._solver.derive(index, node, of_index)

        return self._solver.derive(array, node, of_array)

    def field(self, record: Type, name: str, node: syntax.Node) -> Type:
        def rule(known: Type) -> Type:
            names = known.item.fields if isinstance(known, Declared) else _RANGE_FIELDS.get(known)
            if names and name in names:
                return field_type(known.item, name) if isinstance(known, Declared) else INT
            help = f"its fields are {', '.join(names)}" if names else None
            if isinstance(known, ArrayOf) and name == "Length":
                help = "call `Length(array)`"
            return self._fault("UnknownField", f"{known} has no field `{name}`", node, help)

        return self._solver.derive(record, node, rule)

    def unwrapped(self, wrapper: Type, node: syntax.Node) -> Type:
        def rule(known: Type) -> Type:
            if isinstance(known, Declared):
                return convert(known.item.underlying)
            message = f"expected a struct or a newtype before `!`, found {known}"
            return self._fault("TypeMismatch", message, node)

        return self._solver.derive(wrapper, node, rule)

    def functor(self, keyword: str, operation: Type, node: syntax.Node) -> Type:
        """The type of `Adjoint` or `Controlled` of an operation."""
        functor = FUNCTOR_OF[keyword]

        def rule(known: Type) -> Type:
            if not (isinstance(known, Arrow) and (known.is_operation or known.functors)):
                message = f"expected an operation after `{keyword}`, found {known}"
                return self._fault("TypeMismatch", message, node)
            if not supports(known, functor):
                message = f"`{keyword}` does not apply to an operation of type {known}"
                help = f"declare the operation with `is {functor}`"
                return self._fault("MissingFunctor", message, node, help)
            if functor == "Adj":
                return known
            return Arrow(TupleOf([ArrayOf(QUBIT), known.input]), known.output, True, known.support)

        return self._solver.derive(operation, node, rule)

    def _member(self, name: str, type_: Type, node: syntax.Node) -> None:
        primitives, has_complex, use = _PLAIN[name]
        is_structural = name in ("Eq", "Show")
        if is_structural and isinstance(type_, ArrayOf | TupleOf):
            if (name, type_) not in self._members:
                self._members.add((name, type_))
                for part in type_.parts():
                    self.require(name, part, node)
        elif not (
            type_ is FAULTY
            or type_ in primitives
            or (is_structural and isinstance(type_, Primitive))
            or (name == "Add" and isinstance(type_, ArrayOf))
            or (has_complex and _is_complex(type_))
            or self._declared(name, type_)
        ):
            self._lacks(name, type_, use, node)

    def _declared(self, name: str, type_: Type) -> syntax.ClassBound | None:
        bounds = self._bounds.get(type_.name, ()) if isinstance(type_, Parameter) else ()
        return next((bound for bound in bounds if bound.name == name), None)

    def _argument(self, name: str, type_: Type) -> Type | None:
        bound = self._declared(name, type_)
        if bound is None:
            return None
        return convert(bound.arguments[0]) if bound.arguments else FAULTY

    def _lacks(self, name: str, type_: Type, use: str, node: syntax.Node) -> Type:
        help = None
        if isinstance(type_, Parameter):
            help = f"bound the type parameter: `<{type_} : {name}{'[Int]' * ARITIES[name]}>`"
        elif isinstance(type_, Declared):
            help = "use its fields, or unwrap it with `!`"
        return self._fault("MissingClass", f"a value of type {type_} cannot {use}", node, help)

    def _fault(self, code: str, message: str, node: syntax.Node, help: str | None = None) -> Type:
        self._report.add(code, message, node, help)
        return FAULTY


def complex_type() -> Type:
    item = library.lookup("Std.Core.Complex")
    assert isinstance(item, syntax.Struct)
    return Declared(item)


def _is_complex(type_: Type) -> bool:
    return (
        isinstance(type_, Declared)
        and type_.item.name == "Complex"
        and library.is_library(type_.item)
    )
