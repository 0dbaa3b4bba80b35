"""How IRDL is read, in either spelling, and written, in MLIR's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from qpleat.diagnostics import Location
from qpleat.dialects.irdl import operations as ops
from qpleat.dialects.irdl.compact import Expressions, region_attributes, snake_case
from qpleat.dialects.irdl.operations import dialect
from qpleat.ir import Block, Operation, Region, Value, attribute_text, quote
from qpleat.ir.attributes import name_text
from qpleat.ir.builtin_forms import split
from qpleat.ir.dialect import Form, GenericParts
from qpleat.ir.named_attributes import Attribute

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser
    from qpleat.ir.printer import Printer

_EXPRESSIONS = "irdl.expressions"
# The attributes that are MLIR's own, which it holds as properties.
_PROPERTIES = frozenset(
    {"sym_name", "names", "attributeValueNames", "numberOfBlocks", "constrainedArguments"}
    | {"expected", "base_ref", "base_name", "base_type", "pred"}
)
_WITH_VARIADICITY = (ops.Operands, ops.Results)


def _generic(printer: Printer, op: Operation) -> GenericParts:
    own = _PROPERTIES & op.declaration.names
    if isinstance(op, _WITH_VARIADICITY):
        own |= {"variadicity"}
    return op.name, *split(op.attributes, sorted(own))


def _rest(printer: Printer, op: Operation, keyword: bool = False) -> str:
    return printer.attributes(op, *_generic(printer, op)[1], keyword=keyword)


def _expressions(parser: Parser, cls: type[Operation]) -> Expressions:
    found: Expressions | None = parser.shared.get(_EXPRESSIONS)
    if found is None:
        raise parser.error(
            f"this '{cls.name}' is not in a definition", help="see docs/reference/irdl.md"
        )
    return found


def _parse_definition(parser: Parser, cls: type[ops.Definition], location: Location) -> Operation:
    name = parser.symbol() if parser.peek("@") else parser.keyword()
    attributes = parser.attributes.keyword_dictionary()
    body = Region(Block())
    if parser.peek("{"):
        outer = parser.shared.get(_EXPRESSIONS)
        expressions = parser.shared[_EXPRESSIONS] = Expressions(parser)
        body = parser.region(isolated=cls is ops.DialectOp, needs_block=True)
        expressions.place()
        parser.shared[_EXPRESSIONS] = outer
    return cls(location, (), (), attributes | {"sym_name": name}, [body])


def _print_definition(printer: Printer, op: ops.Definition) -> Iterator[str | Region]:
    yield f" @{name_text(op.sym_name)}{_rest(printer, op, keyword=True)}"
    if op.body.block.first is not None:
        yield " "
        yield op.body


def _parse_listing(parser: Parser, cls: type[ops.Listing], location: Location) -> Operation:
    # In a definition that is written in the generic form, only MLIR's spelling can be used.
    expressions: Expressions | None = parser.shared.get(_EXPRESSIONS)
    names: list[str] = []
    arities: list[str] = []
    is_compact = False

    def entry() -> Value:
        nonlocal is_compact
        names.append(parser.name() if cls is ops.Attributes else parser.keyword())
        parser.expect(":")
        marked = cls is not ops.Parameters and parser.peek_keyword() in ops.ARITIES
        arities.append(parser.keyword() if marked else "single")
        if expressions is None or parser.peek("%"):
            return parser.operand()
        is_compact = True
        read = expressions.region if cls is ops.Regions else expressions.constraint
        return read(arities[-1] == "variadic")

    def assignment() -> Value:
        names.append(parser.string())
        parser.expect("=")
        return parser.operand()

    values = []
    if cls is not ops.Attributes or parser.peek("("):
        values = parser.enclosed("(", entry)
    elif parser.accept("{"):
        values = parser.listed(assignment)
        parser.expect("}")
    attributes = parser.optional_dictionary()
    if is_compact and cls is not ops.Attributes and any(name != name.lower() for name in names):
        attributes["spelled"], names = tuple(names), list(map(snake_case, names))
    attributes[cls.names_key] = tuple(names)
    if cls in _WITH_VARIADICITY or set(arities) - {"single"}:
        attributes["variadicity"] = ops.arities_attribute(arities)
    op = cls(location, values, (), attributes)
    return expressions.follow(op) if expressions else op


def _print_listing(printer: Printer, op: ops.NamedListing) -> list[str] | None:
    if any(name_text(name) != name for name in op.names):
        return None
    arities = op.arities if isinstance(op, _WITH_VARIADICITY) else ["single"] * len(op.args)
    entries = [
        f"{name}: {'' if arity == 'single' else arity + ' '}{printer.value(value)}"
        for name, arity, value in zip(op.names, arities, op.args, strict=True)
    ]
    return [f"({', '.join(entries)}){_rest(printer, op)}"]


def _print_attributes(printer: Printer, op: ops.Attributes) -> list[str] | None:
    pairs = zip(op.field_names, op.args, strict=True)
    entries = [f"{quote(name)} = {printer.value(value)}" for name, value in pairs]
    return [f" {{{', '.join(entries)}}}{_rest(printer, op)}"] if entries else None


class _Variables(ops.Any):
    """Only a spelling: it is read as the constraints that it declares."""

    name = "irdl.constraint_vars"

    def verify(self) -> None:
        raise self.error("it has no generic form")


def _parse_variables(parser: Parser, cls: type[Operation], location: Location) -> Operation:
    expressions = _expressions(parser, cls)
    parser.expect("(")
    last = parser.listed(expressions.variable)[-1]
    parser.expect(")")
    return expressions.follow(last)


def _symbol(parser: Parser) -> Any:
    if not parser.peek("@"):
        raise parser.expected("a symbol, such as @dialect::@name")
    return parser.attribute()


def _parse_constraint(parser: Parser, cls: type[Operation], location: Location) -> Operation:
    attributes: dict[str, Any] = {}
    values: list[Value] = []
    if cls is ops.Is:
        attributes["expected"] = parser.attribute()
    elif cls is ops.Predicate:
        attributes["pred"] = parser.string()
    elif cls is ops.Base:
        if parser.peek("@"):
            attributes["base_ref"] = parser.attribute()
        if parser.peek('"'):
            attributes["base_name"] = parser.string()
    elif cls is ops.Parametric:
        attributes["base_type"] = _symbol(parser)
        values = parser.enclosed("<", parser.operand)
    elif cls is ops.RegionOp:
        if constrained := parser.peek("("):
            values = parser.enclosed("(", parser.operand)
        attributes = region_attributes(parser, constrained)
    elif cls is not ops.Any:
        values = parser.enclosed("(", parser.operand)
    type = ops.REGION if cls is ops.RegionOp else ops.CONSTRAINT
    return cls(location, values, [type], parser.optional_dictionary() | attributes)


def _print_constraint(printer: Printer, op: Operation) -> list[str] | None:
    values = printer.values(op.operands)
    match op:
        case ops.Is():
            text = f" {attribute_text(op.expected)}"
        case ops.Predicate():
            text = f" {quote(op.pred)}"
        case ops.Base():
            text = f" {op.base_ref if op.base_name is None else quote(op.base_name)}"
        case ops.Parametric():
            text = f" {op.base_type}<{values}>"
        case ops.RegionOp():
            if values and not op.constrainedArguments:
                return None
            text = f"({values})" if op.constrainedArguments else ""
            text += f" with size {op.size}" if op.size else ""
        case _:
            text = f"({values})" if values else ""
    return [text + _rest(printer, op)]


def _read_arities(parser: Parser) -> Attribute:
    def arity() -> str:
        if parser.peek_keyword() not in ops.ARITIES:
            raise parser.expected("single, optional or variadic")
        return parser.keyword()

    parser.expect("<")
    parser.expect_keyword("variadicity_array")
    arities = parser.enclosed("[", arity)
    parser.expect(">")
    return ops.arities_attribute(arities)


def _form(cls: type[Operation]) -> Form:
    if issubclass(cls, ops.Definition):
        return Form(_parse_definition, _print_definition, _generic)
    if issubclass(cls, ops.Listing):
        write: Callable[..., Any] = _print_attributes if cls is ops.Attributes else _print_listing
        return Form(_parse_listing, write, _generic)
    return Form(_parse_constraint, _print_constraint, _generic)


dialect.forms.update({name: _form(cls) for name, cls in dialect.operations.items()})
dialect.forms[_Variables.name] = Form(_parse_variables)
dialect.spellings[_Variables.name] = _Variables
dialect.readers["#irdl"] = _read_arities
