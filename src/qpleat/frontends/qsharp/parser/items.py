"""Statements, declarations and whole files."""

from __future__ import annotations

from qpleat.diagnostics import CompileError, Location
from qpleat.frontends.qsharp import syntax
from qpleat.frontends.qsharp.parser.attributes import is_enabled
from qpleat.frontends.qsharp.parser.expressions import ExpressionParser

__all__ = ["ItemParser"]

_ITEM_STARTS = frozenset(
    ("@", "internal", "open", "import", "export", "newtype", "struct", "function", "operation")
)
_DIRECTIVES = ("auto", "self", "invert", "distribute", "intrinsic")
_SPECIALISATIONS = ("body", "adjoint", "controlled")
_IMPLIED = {"adjoint": "Adj", "controlled": "Ctl"}
_RETIRED = {"using": "use", "borrowing": "borrow"}
_Fields = list[tuple[str, tuple[int, ...], Location]]


class ItemParser(ExpressionParser):
    def file(self, implicit_name: str) -> list[syntax.Namespace]:
        namespaces = []
        implicit = syntax.Namespace(self.here(), implicit_name, [], is_implicit=True)
        while self.kind != "end":
            if self.kind == "namespace":
                location = self.here()
                self.advance()
                name = ".".join(self.path())
                self.expect("{")
                namespaces.append(syntax.Namespace(location, name, self.items_until("}")))
            else:
                implicit.items += self._item()
        return [*namespaces, implicit] if implicit.items or not namespaces else namespaces

    def items_until(self, closer: str) -> list[syntax.Item]:
        items: list[syntax.Item] = []
        while not self.accept(closer):
            items += self._item()
        return items

    def block(self) -> syntax.Block:
        block = syntax.Block(self.here(), [], None)
        self.expect("{")
        statements = block.statements
        while not self.accept("}"):
            if self.kind in _ITEM_STARTS:
                self.descend()
                statements += self._item()
                self.depth -= 1
            elif self.kind == "end":
                help = "add the `}` that ends it"
                raise CompileError("Syntax", "this block is never closed", block.location, help)
            elif not self.accept(";"):
                statements.append(self._statement())
        last = statements[-1] if statements else None
        if isinstance(last, syntax.Evaluate) and not last.has_semicolon:
            block.value = last.value
            statements.pop()
        return block

    def _statement(self) -> syntax.Statement:
        location = self.here()
        if self.kind in ("let", "mutable"):
            pattern = self.pattern(self.advance() == "mutable")
            self.expect("=", "a variable needs a value from the start")
            value = self.expression()
            self.expect(";")
            return syntax.Let(location, pattern, value)
        if self.kind in ("use", "borrow"):
            is_borrow = self.advance() == "borrow"
            pattern = self.pattern()
            self.expect("=")
            use = syntax.Use(location, pattern, self._qubits(), is_borrow)
            if self.kind != "{":
                self.expect(";")
                return use
            self.descend()
            block = self.block()
            self.depth -= 1
            scope = syntax.Block(location, [use], block)
            return syntax.Evaluate(location, scope, self.accept(";"))
        first = self.tokens.texts[self.position]
        value, stands_alone = self.statement_expression()
        if self.kind == "{" and first in _RETIRED and not stands_alone:
            help = f"write `{_RETIRED[first]} q = Qubit() {{ ... }}`"
            raise CompileError("Syntax", f"Q# no longer has `{first}`", location, help)
        has_semicolon = self.accept(";")
        if not (has_semicolon or stands_alone or self.kind in ("}", "end")):
            self.expect(";")
        return syntax.Evaluate(location, value, has_semicolon)

    def _qubits(self) -> syntax.Qubits | syntax.QubitTuple:
        location = self.here()
        if self.accept("("):
            self.descend()
            elements = self.separated(self._qubits, ")")
            self.depth -= 1
            return syntax.QubitTuple(location, elements) if self.is_tuple(elements) else elements[0]
        if self.tokens.texts[self.position] != "Qubit" or self.peek() not in ("(", "["):
            raise self.unexpected("`Qubit()` or `Qubit[size]`")
        self.advance()
        size = self.expression() if self.advance() == "[" else None
        self.expect("]" if size else ")", "allocate with `Qubit()` or `Qubit[size]`")
        return syntax.Qubits(location, size)

    def _item(self) -> list[syntax.Item]:
        """One declaration, or an item for each path of an import."""
        attributes = []
        while self.kind == "@":
            location = self.here()
            self.advance()
            name = self.expect("name")
            if self.kind != "(":
                raise self.unexpected("`(`", f"write `@{name}()`")
            attributes.append(syntax.Attribute(location, name, self.expression()))
        is_internal = self.accept("internal")
        item: syntax.Callable | syntax.Struct
        if self.kind in ("function", "operation"):
            item = self._callable(attributes)
        elif self.kind in ("struct", "newtype"):
            item = self._struct(attributes)
        elif self.kind in ("open", "import", "export"):
            imports = self._imports()
            return [*imports] if is_enabled(attributes) else []
        else:
            help = "statements go inside a callable, such as `operation Main() : Unit { ... }`"
            raise self.unexpected("a declaration", None if self.kind == "end" else help)
        item.is_internal = is_internal
        return [item] if is_enabled(attributes) else []

    def _imports(self) -> list[syntax.Import]:
        keyword = self.advance()

        def one() -> syntax.Import:
            location = self.here()
            parts = self.path()
            if keyword == "import" and self.accept("."):
                self.expect("*")
                return syntax.Import(location, parts, None, True)
            if self.kind == ".":
                raise self.unexpected("`;`", "only `import` takes a wildcard")
            alias = self.expect("name") if self.accept("as") else None
            return syntax.Import(location, parts, alias, keyword == "open", keyword == "export")

        imports = [one()]
        while keyword != "open" and self.accept(",") and self.kind != ";":
            imports.append(one())
        self.expect(";")
        return imports

    def _struct(self, attributes: list[syntax.Attribute]) -> syntax.Struct:
        is_newtype = self.advance() == "newtype"
        location = self.here()
        name = self.expect("name")
        if is_newtype:
            self.expect("=")
            underlying, named = self._definition()
            self.expect(";")
        else:
            self.expect("{")
            underlying, named = _joined(location, self.separated(self._field, "}"))
        fields = {}
        for field, indices, place in named:
            if field in fields:
                message = f"`{name}` has two fields named `{field}`"
                raise CompileError("Redefined", message, place, "rename one of them")
            fields[field] = indices
        return syntax.Struct(location, name, underlying, fields, is_newtype, attributes)

    def _field(self) -> tuple[syntax.TypeNode, _Fields]:
        location = self.here()
        name = self.expect("name")
        self.expect(":", "a field is written `Name : Type`")
        return self.type(), [(name, (), location)]

    def _definition(self) -> tuple[syntax.TypeNode, _Fields]:
        """The right side of a `newtype`: a type whose tuples may name their items."""
        location = self.here()
        if self.accept("("):
            self.descend()
            parts = self.separated(self._definition, ")")
            underlying, named = _joined(location, parts) if self.is_tuple(parts) else parts[0]
            self.depth -= 1
            return underlying if named else self.type_suffixes(underlying), named
        return self._field() if self.peek() == ":" else (self.type(), [])

    def _callable(self, attributes: list[syntax.Attribute]) -> syntax.Callable:
        is_operation = self.advance() == "operation"
        location = self.here()
        name = self.expect("name")
        generics = self.separated(self._type_parameter, ">") if self.accept("<") else []
        if self.kind != "(":
            raise self.unexpected("`(`", "the parameters go in parentheses, even if there are none")
        parameters = self.pattern()
        self.expect(":", "state what it returns, such as `: Unit`")
        output = self.type()
        functors = self.functors()
        if self.kind == "{" and self.peek() in _SPECIALISATIONS:
            self.advance()
            bodies = []
            while not self.accept("}"):
                bodies.append(self._specialisation())
            words = {word for body in bodies for word in body.kind.split()}
            functors |= {functor for word, functor in _IMPLIED.items() if word in words}
        else:
            block = self.block()
            bodies = [syntax.Specialisation(block.location, "body", None, None, block)]
        return syntax.Callable(
            location, name, is_operation, generics, parameters, output, functors, bodies, attributes
        )

    def _type_parameter(self) -> syntax.TypeParameter:
        parameter = syntax.TypeParameter(self.here(), self.expect("variable"), [])
        while self.accept("+" if parameter.classes else ":"):
            location = self.here()
            name = self.expect("name")
            arguments = self.separated(self.type, "]") if self.accept("[") else []
            parameter.classes.append(syntax.ClassBound(location, name, arguments))
        return parameter

    def _specialisation(self) -> syntax.Specialisation:
        location = self.here()
        if self.kind not in _SPECIALISATIONS:
            help = "beside specialisations, statements go in `body ... { }`"
            raise self.unexpected("`body`, `adjoint`, `controlled` or `}`", help)
        kind = self.advance()
        if kind != "body" and self.accept("adjoint" if kind == "controlled" else "controlled"):
            kind = "controlled adjoint"
        if self.kind in _DIRECTIVES:
            directive = self.advance()
            self.expect(";")
            return syntax.Specialisation(location, kind, directive, None, None)
        controls = None
        is_controlled = kind.startswith("controlled")
        help = f"write `{kind} {'(controls, ...)' if is_controlled else '...'} {{ }}`"
        if is_controlled:
            self.expect("(", help)
            pattern = self.pattern()
            if not isinstance(pattern, syntax.Bind):
                raise CompileError("Syntax", "the controls take one name", pattern.location, help)
            controls = pattern
            self.expect(",", help)
        is_enclosed = is_controlled or self.accept("(")
        self.expect("...", help)
        if is_enclosed:
            if is_controlled:
                self.accept(",")
            self.expect(")", help)
        return syntax.Specialisation(location, kind, None, controls, self.block())


def _joined(
    location: Location, parts: list[tuple[syntax.TypeNode, _Fields]]
) -> tuple[syntax.TypeNode, _Fields]:
    named = [
        (name, (index, *indices), place)
        for index, (_, fields) in enumerate(parts)
        for name, indices, place in fields
    ]
    return syntax.TupleType(location, [element for element, _ in parts]), named
