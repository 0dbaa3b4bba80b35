"""The custom forms of `builtin`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from qpleat.diagnostics import Location
from qpleat.ir.attributes import dictionary_text, name_text
from qpleat.ir.builtin import Cast, Module, dialect
from qpleat.ir.dialect import Form, GenericParts
from qpleat.ir.region_tree import Region

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser
    from qpleat.ir.printer import Printer

MODULE_PROPERTIES = ("sym_name", "sym_visibility")


def module_head(attributes: Mapping[str, Any]) -> str:
    """What stands between `module` and its body."""
    rest = dict(attributes)
    name = f" @{name_text(rest.pop('sym_name'))}" if isinstance(rest.get("sym_name"), str) else ""
    return f"{name} attributes {dictionary_text(rest)} " if rest else f"{name} "


def split(
    attributes: Mapping[str, Any], names: Iterable[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The attributes with these names, and the others."""
    rest = dict(attributes)
    return {name: rest.pop(name) for name in names if name in rest}, rest


def _parse_module(parser: Parser, cls: type[Module], location: Location) -> Module:
    attributes = {"sym_name": parser.symbol()} if parser.peek("@") else {}
    attributes |= parser.attributes.keyword_dictionary()
    return cls(location, (), (), attributes, [parser.region(isolated=True, needs_block=True)])


def _print_module(printer: Printer, op: Module) -> Iterator[str | Region]:
    yield module_head(op.attributes)
    yield printer.bare(op.body)


def _generic_module(printer: Printer, op: Module) -> GenericParts:
    return op.name, *split(op.attributes, MODULE_PROPERTIES)


def _parse_cast(parser: Parser, cls: type[Cast], location: Location) -> Cast:
    inputs = parser.typed_operands()
    parser.expect_keyword("to")
    return cls(location, inputs, parser.listed(parser.type), parser.optional_dictionary())


def _print_cast(printer: Printer, op: Cast) -> list[str] | None:
    inputs = f" {printer.values(op.operands)} : {printer.types(op.operands)}" if op.operands else ""
    text = f"{inputs} to {printer.types(op.results)}{printer.attributes(op)}"
    return [text] if op.results else None


dialect.forms[Module.name] = Form(_parse_module, _print_module, _generic_module)
dialect.forms[Cast.name] = Form(_parse_cast, _print_cast)
