"""Types, functor sets and patterns."""

from __future__ import annotations

from functools import partial

from qpleat.frontends.qsharp import syntax
from qpleat.frontends.qsharp.parser.cursor import Cursor


def parse_type(cursor: Cursor) -> syntax.TypeNode:
    return cursor.nested(_type, cursor)


def _type(cursor: Cursor) -> syntax.TypeNode:
    location = cursor.here()
    base: syntax.TypeNode
    if cursor.kind == "name":
        base = syntax.TypeName(location, cursor.path())
    elif cursor.kind == "variable":
        base = syntax.TypeVariable(location, cursor.advance())
    elif cursor.accept("_"):
        base = syntax.InferredType(location)
    elif cursor.accept("("):
        base = cursor.grouped(partial(parse_type, cursor), partial(syntax.TupleType, location))
    else:
        raise cursor.unexpected("a type", "types look like `Int`, `Qubit[]` or `(Int, Bool)`")
    return parse_type_suffixes(cursor, base)


def parse_type_suffixes(cursor: Cursor, base: syntax.TypeNode) -> syntax.TypeNode:
    """Each suffix is a level of nesting."""
    if cursor.accept("["):
        cursor.nested(cursor.expect, "]", "an array type has no size: write `Int[]`")
        base = syntax.ArrayType(base.location, base)
    elif cursor.kind in ("->", "=>"):
        is_operation, output = cursor.advance() == "=>", parse_type(cursor)
        base = syntax.ArrowType(base.location, base, output, is_operation, parse_functors(cursor))
    else:
        return base
    return cursor.nested(parse_type_suffixes, cursor, base)


def parse_functors(cursor: Cursor) -> frozenset[str]:
    """An optional `is` clause."""
    return cursor.nested(_union, cursor) if cursor.accept("is") else frozenset()


def _union(cursor: Cursor) -> frozenset[str]:
    functors = _intersection(cursor)
    while cursor.accept("+"):
        functors |= _intersection(cursor)
    return functors


def _intersection(cursor: Cursor) -> frozenset[str]:
    functors = frozenset(("Adj", "Ctl"))
    while True:
        if cursor.accept("("):
            functors &= cursor.nested(_union, cursor)
            cursor.expect(")")
        elif cursor.kind in ("Adj", "Ctl"):
            functors &= {cursor.advance()}
        else:
            raise cursor.unexpected("`Adj` or `Ctl`")
        if not cursor.accept("*"):
            return functors


def parse_pattern(cursor: Cursor, is_mutable: bool = False) -> syntax.Pattern:
    location = cursor.here()
    if cursor.accept("("):
        element = partial(parse_pattern, cursor, is_mutable)
        return cursor.nested(cursor.grouped, element, partial(syntax.TuplePattern, location))
    name = cursor.advance() if cursor.kind == "_" else cursor.expect("name")
    declared = parse_type(cursor) if cursor.accept(":") else None
    return syntax.Bind(location, name, declared, is_mutable)
