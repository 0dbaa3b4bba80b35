"""The types that declarations spell out."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from qpleat.frontends.qsharp import syntax
from qpleat.frontends.qsharp.checker.types import (
    FAULTY,
    PRIMITIVES,
    ArrayOf,
    Arrow,
    Declared,
    OpenFunctors,
    Parameter,
    TupleOf,
    Type,
)


def convert(
    node: syntax.TypeNode,
    arguments: Mapping[str, Type] | None = None,
    infer: Callable[[syntax.Node], Type] | None = None,
) -> Type:
    """`arguments` replaces type parameters, and `infer` gives the type of each `_`."""
    if isinstance(node, syntax.TypeName):
        return Declared(node.target) if node.target else PRIMITIVES.get(node.parts[-1], FAULTY)
    if isinstance(node, syntax.ArrayType):
        return ArrayOf(convert(node.element, arguments, infer))
    if isinstance(node, syntax.TupleType):
        return TupleOf([convert(part, arguments, infer) for part in node.elements])
    if isinstance(node, syntax.ArrowType):
        input, output = (convert(part, arguments, infer) for part in (node.input, node.output))
        return Arrow(input, output, node.is_operation, node.functors)
    if isinstance(node, syntax.TypeVariable):
        return (arguments or {}).get(node.name) or Parameter(node.name)
    return infer(node) if infer else FAULTY


def type_of(item: syntax.Callable | syntax.Struct) -> Arrow:
    """The type of a callable, or of a struct's constructor."""
    if isinstance(item, syntax.Struct):
        return Arrow(convert(item.underlying), Declared(item), False, frozenset())
    return Arrow(
        _input(item.parameters, {}), convert(item.output), item.is_operation, item.functors
    )


def instance_of(item: syntax.Callable, arguments: Mapping[str, Type]) -> Arrow:
    """The type at one use, where an operation argument may have more functors than declared."""
    input = _widen(_input(item.parameters, arguments))
    return Arrow(input, convert(item.output, arguments), item.is_operation, item.functors)


def field_type(item: syntax.Struct, name: str) -> Type:
    node = item.underlying
    for index in item.fields[name]:
        if isinstance(node, syntax.TupleType):
            node = node.elements[index]
    return convert(node)


def _input(pattern: syntax.Pattern, arguments: Mapping[str, Type]) -> Type:
    if isinstance(pattern, syntax.TuplePattern):
        return TupleOf([_input(part, arguments) for part in pattern.elements])
    return convert(pattern.type, arguments) if pattern.type else FAULTY


def _widen(type_: Type) -> Type:
    if isinstance(type_, TupleOf):
        return TupleOf([_widen(part) for part in type_.elements])
    if isinstance(type_, ArrayOf):
        return ArrayOf(_widen(type_.element))
    if isinstance(type_, Arrow) and type_.is_operation:
        return Arrow(type_.input, type_.output, True, OpenFunctors(type_.functors))
    return type_
