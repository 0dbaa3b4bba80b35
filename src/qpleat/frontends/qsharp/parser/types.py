"""Types, functor sets and patterns."""

from __future__ import annotations

from qpleat.frontends.qsharp import syntax
from qpleat.frontends.qsharp.parser.cursor import Cursor

__all__ = ["TypeParser"]


class TypeParser(Cursor):
    def type(self) -> syntax.TypeNode:
        self.descend()
        location = self.here()
        base: syntax.TypeNode
        if self.kind == "name":
            base = syntax.TypeName(location, self.path())
        elif self.kind == "variable":
            base = syntax.TypeVariable(location, self.advance())
        elif self.accept("_"):
            base = syntax.InferredType(location)
        elif self.accept("("):
            elements = self.separated(self.type, ")")
            base = syntax.TupleType(location, elements) if self.is_tuple(elements) else elements[0]
        else:
            raise self.unexpected("a type", "types look like `Int`, `Qubit[]` or `(Int, Bool)`")
        base = self.type_suffixes(base)
        self.depth -= 1
        return base

    def type_suffixes(self, base: syntax.TypeNode) -> syntax.TypeNode:
        outer = self.depth
        while self.kind in ("[", "->", "=>"):
            sign = self.advance()
            if sign == "[":
                self.descend()
                self.expect("]", "an array type has no size: write `Int[]`")
                base = syntax.ArrayType(base.location, base)
            else:
                output = self.type()
                base = syntax.ArrowType(base.location, base, output, sign == "=>", self.functors())
                self.descend()
        self.depth = outer
        return base

    def functors(self) -> frozenset[str]:
        """An optional `is` clause."""
        return self._union() if self.accept("is") else frozenset()

    def _union(self) -> frozenset[str]:
        self.descend()
        functors = self._intersection()
        while self.accept("+"):
            functors |= self._intersection()
        self.depth -= 1
        return functors

    def _intersection(self) -> frozenset[str]:
        functors = frozenset(("Adj", "Ctl"))
        while True:
            if self.accept("("):
                functors &= self._union()
                self.expect(")")
            elif self.kind in ("Adj", "Ctl"):
                functors &= {self.advance()}
            else:
                raise self.unexpected("`Adj` or `Ctl`")
            if not self.accept("*"):
                return functors

    def pattern(self, is_mutable: bool = False) -> syntax.Pattern:
        location = self.here()
        if self.accept("("):
            self.descend()
            elements = self.separated(lambda: self.pattern(is_mutable), ")")
            self.depth -= 1
            return (
                syntax.TuplePattern(location, elements) if self.is_tuple(elements) else elements[0]
            )
        name = self.advance() if self.kind == "_" else self.expect("name")
        return syntax.Bind(location, name, self.type() if self.accept(":") else None, is_mutable)
