"""The custom forms of `ccirc`, and the text of a leaf's network."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from qpleat.diagnostics import Location
from qpleat.dialects import ccirc
from qpleat.dialects.ccirc import BUNDLE, WIRE, Call, Circuit, Unpack
from qpleat.dialects.syntax.template import defaults, fill_defaults, if_complete
from qpleat.ir import Form, Operation, Region, Type
from qpleat.ir.attributes import attribute_text, name_text
from qpleat.limits import MAX_BITS, exceeded
from qpleat.logic.network import FrozenNetwork

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser
    from qpleat.ir.printer import Printer

_ONE_WIRE = (ccirc.Gate, ccirc.Not, ccirc.Compare)
_KEYWORDS: dict[type[Operation], str] = {ccirc.Bitwise: "kind", ccirc.Compare: "predicate"}
_VALUES: dict[type[Operation], str] = {
    ccirc.Constant: "value",
    ccirc.Lookup: "table",
    ccirc.Netlist: "gates",
}


def _wires(parser: Parser, count: int, position: int) -> int:
    if count < 0:
        raise parser.error("a number of wires cannot be negative", position)
    if count > MAX_BITS:
        raise exceeded("wires", MAX_BITS, parser.location(position), "use a narrower bundle")
    return count


def _bundle_width(parser: Parser, type: Type, position: int) -> int:
    if not BUNDLE.matches(type):
        raise parser.error(f"expected a !ccirc.wire_bundle, found {type}", position)
    return _wires(parser, type.parameters[0], position)


def _read_network(parser: Parser) -> FrozenNetwork:
    parser.expect("<")
    start = parser.position
    inputs = _wires(parser, parser.integer(), start)
    parser.expect(",")
    gates = parser.string()
    parser.expect(",")
    outputs = parser.string()
    parser.expect(">")
    try:
        return FrozenNetwork.parse(inputs, gates, outputs)
    except ValueError as error:
        help = 'list gates such as "2&5 2^6", each after its operands, and then the outputs'
        raise parser.error(f"this is not a network: {error.args[0]}", start, help) from None


def _parse_circuit(parser: Parser, cls: type[Circuit], location: Location) -> Circuit:
    attributes: dict[str, Any] = {}
    if parser.peek_keyword():
        attributes["sym_visibility"] = parser.keyword()
    attributes["sym_name"] = parser.symbol()
    parser.expect("(")
    start, argument = parser.position, parser.argument()
    inputs = _bundle_width(parser, argument[1], start)
    parser.expect(")")
    parser.expect("->")
    start = parser.position
    attributes["circuit_type"] = ccirc.CIRCUIT(inputs, _bundle_width(parser, parser.type(), start))
    attributes = parser.attributes.keyword_dictionary() | attributes
    return cls(location, (), (), attributes, [parser.region([argument], isolated=True)])


def _print_circuit(printer: Printer, op: Circuit) -> Iterator[str | Region]:
    (argument,) = op.body.block.arguments
    yield "" if op.sym_visibility == "public" else f" {op.sym_visibility}"
    yield f" @{name_text(op.sym_name)}({printer.value(argument)}: {argument.type})"
    yield f" -> {BUNDLE(op.circuit_type.parameters[1])}"
    yield printer.attributes(op, "sym_name", "sym_visibility", "circuit_type", keyword=True) + " "
    yield printer.bare(op.body)


def _has_one_argument(op: Circuit) -> bool:
    return [len(block.arguments) for block in op.body.blocks] == [1]


def _parse(parser: Parser, cls: type[Operation], location: Location) -> Operation:
    """`[keyword or @callee] operands [value] {attributes} [: types]`."""
    attributes: dict[str, Any] = {}
    if cls in _KEYWORDS:
        attributes[_KEYWORDS[cls]] = parser.keyword()
    if cls is Call:
        attributes["callee"] = parser.symbol()
    operands = parser.operands()
    if cls in _VALUES:
        attributes[_VALUES[cls]] = parser.integer() if cls is ccirc.Constant else parser.attribute()
    attributes = parser.optional_dictionary() | attributes
    types = [] if cls is ccirc.Yield else [WIRE]
    if not issubclass(cls, (*_ONE_WIRE, ccirc.Yield)):
        parser.expect(":")
        start, types = parser.position, parser.listed(parser.type)
        if cls is Unpack:
            parser.check_types(operands, types)
            types = [WIRE] * _bundle_width(parser, types[0], start)
    return cls(location, operands, types, attributes)


def _print(printer: Printer, op: Operation) -> list[str]:
    keyword, value = _KEYWORDS.get(type(op), ""), _VALUES.get(type(op), "")
    is_wide = isinstance(op, ccirc.Lookup) and max(op.table, default=0) >> 63 > 0
    words = [
        f"@{name_text(op.callee)}" if isinstance(op, Call) else keyword and op.attributes[keyword],
        printer.values(op.operands),
        value and attribute_text(op.attributes[value], typed=is_wide),
    ]
    head = "".join(f" {word}" for word in words if word)
    written = [keyword, value, "callee" * isinstance(op, Call), *defaults(op)]
    pieces = [head, printer.attributes(op, *filter(None, written))]
    if isinstance(op, (*_ONE_WIRE, ccirc.Yield)):
        return pieces
    return [*pieces, f" : {printer.types(op.operands if isinstance(op, Unpack) else op.results)}"]


ccirc.dialect.readers["#ccirc.network"] = _read_network
ccirc.dialect.forms |= dict.fromkeys(ccirc.dialect.operations, Form(_parse, if_complete(_print)))
ccirc.dialect.forms[Circuit.name] = Form(
    _parse_circuit, if_complete(_print_circuit, _has_one_argument), finish=fill_defaults
)
