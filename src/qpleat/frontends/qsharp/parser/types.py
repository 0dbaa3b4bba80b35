"""Types, functor sets and patterns."""

from __future__ import annotations

from qpleat.frontends.qsharp import syntax
from qpleat.frontends.qsharp.parser.cursor import Cursor


def parse_type(cursor: Cursor) -> syntax.TypeNode:
    cursor.descend()
    location = cursor.here()
    base: syntax.TypeNode
    if cursor.kind == "name":
        base = syntax.TypeName(location, cursor.path())
    elif cursor.kind == "variable":
        base = syntax.TypeVariable(location, cursor.advance())
    elif cursor.accept("_"):
        base = syntax.InferredType(location)
    elif cursor.accept("("):
        elements = cursor.separated(lambda: parse_type(cursor), ")")
        base = syntax.TupleType(location, elements) if cursor.is_tuple(elements) else elements[0]
    else:
        raise cursor.unexpected("a type", "types look like `Int`, `Qubit[]` or `(Int, Bool)`")
    base = parse_type_suffixes(cursor, base)
    cursor.depth -= 1
    return base


def parse_type_suffixes(cursor: Cursor, base: syntax.TypeNode) -> syntax.TypeNode:
    outer = cursor.depth
    while cursor.kind in ("[", "->", "=>"):
        sign = cursor.advance()
        if sign == "[":
            cursor.descend()
            cursor.expect("]", "an array type has no size: write `Int[]`")
            base = syntax.ArrayType(base.location, base)
        else:
            output = parse_type(cursor)
            base = syntax.ArrowType(
                base.location, base, output, sign == "=>", parse_functors(cursor)
            )
            cursor.descend()
    cursor.depth = outer
    return base


def parse_functors(cursor: Cursor) -> frozenset[str]:
    """An optional `is` clause."""
    return _union(cursor) if cursor.accept("is") else frozenset()


def _union(cursor: Cursor) -> frozenset[str]:
    cursor.descend()
    functors = _intersection(cursor)
    while cursor.accept("+"):
        functors |= _intersection(cursor)
    cursor.depth -= 1
    return functors


def _intersection(cursor: Cursor) -> frozenset[str]:
    functors = frozenset(("Adj", "Ctl"))
    while True:
        if cursor.accept("("):
            functors &= _union(cursor)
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
        cursor.descend()
        elements = cursor.separated(lambda: parse_pattern(cursor, is_mutable), ")")
        cursor.depth -= 1
        return syntax.TuplePattern(location, elements) if cursor.is_tuple(elements) else elements[0]
    name = cursor.advance() if cursor.kind == "_" else cursor.expect("name")
    return syntax.Bind(
        location, name, parse_type(cursor) if cursor.accept(":") else None, is_mutable
    )
