"""The text of `func`, which MLIR's own dialect of that name must accept.

There, a function ends in a terminator, a callee is a symbol, and a call has exactly its callee's
type. What cannot be said so is spelled as an operation of `flow`, which MLIR does not check.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from qpleat.diagnostics import Location
from qpleat.dialects import func
from qpleat.dialects.func import Call, Function, Return
from qpleat.dialects.syntax.template import defaults, fill_defaults, if_complete, is_complete
from qpleat.ir import Form, FunctionType, Operation, Region, Trait, Type
from qpleat.ir.attributes import dictionary_text, name_text
from qpleat.ir.builtin import Unregistered
from qpleat.ir.builtin_forms import split
from qpleat.ir.dialect import GenericParts
from qpleat.ir.named_attributes import dictionary, parameters_of, symbol_ref

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser
    from qpleat.ir.printer import Printer

_PROPERTIES = ("sym_name", "function_type", "sym_visibility", "arg_attrs", "res_attrs", "no_inline")


class _End(Operation):
    """Marks, in text alone, where a function with a result runs off its end."""

    name = "flow.end"
    traits = frozenset({Trait.TERMINATOR})

    def verify(self) -> None:
        raise self.error("it can only end a function's one block")


def _parse_function(parser: Parser, cls: type[Function], location: Location) -> Function:
    attributes: dict[str, Any] = {}
    if parser.peek_keyword() in func.VISIBILITIES:
        attributes["sym_visibility"] = parser.keyword()
    attributes["sym_name"] = parser.symbol()
    named = []

    def annotated() -> tuple[Type, dict[str, Any]]:
        return parser.type(), parser.attributes.plain_dictionary() if parser.peek("{") else {}

    def argument() -> tuple[Type, dict[str, Any]]:
        name = parser.value_name() if parser.peek("%") else None
        if name:
            parser.expect(":")
        type, notes = annotated()
        parser.stated_location()
        if name:
            named.append((name, type))
        return type, notes

    start, inputs, outputs = parser.position, parser.enclosed("(", argument), []
    if parser.accept("->"):
        outputs = parser.enclosed("(", annotated) if parser.peek("(") else [(parser.type(), {})]
    attributes["function_type"] = FunctionType([t for t, _ in inputs], [t for t, _ in outputs])
    for key, items in ("arg_attrs", inputs), ("res_attrs", outputs):
        if any(notes for _, notes in items):
            attributes[key] = tuple(dictionary(notes) for _, notes in items)
    attributes = parser.attributes.keyword_dictionary() | attributes
    if 0 < len(named) < len(inputs):
        raise parser.error("either every argument has a name, or none has", start)
    body = parser.region(named, isolated=True, needs_block=True) if parser.peek("{") else Region(())
    return cls(location, (), (), attributes, [body])


def _annotated(texts: Sequence[str], notes: Any) -> list[str]:
    entries = [parameters_of(note, "dictionary") for note in notes or ()] or [None] * len(texts)
    pairs = zip(texts, entries, strict=True)
    return [f"{text} {dictionary_text(dict(entry))}" if entry else text for text, entry in pairs]


def _print_function(printer: Printer, op: Function) -> Iterator[str | Region]:
    signature, attributes = op.function_type, op.attributes
    inputs = list(map(str, signature.inputs))
    if op.body.blocks:
        inputs = [f"{printer.value(value)}: {value.type}" for value in op.start.arguments]
    yield f" {op.sym_visibility}" if op.sym_visibility else ""
    arguments = ", ".join(_annotated(inputs, attributes.get("arg_attrs")))
    yield f" @{name_text(op.sym_name)}({arguments})"
    outputs = _annotated(list(map(str, signature.results)), attributes.get("res_attrs"))
    if outputs:
        is_bare = len(outputs) == 1 and outputs[0][0] != "(" and outputs[0][-1] != "}"
        yield f" -> {outputs[0]}" if is_bare else f" -> ({', '.join(outputs)})"
    yield printer.attributes(op, *_PROPERTIES[:5], *defaults(op), keyword=True)
    if op.body.blocks:
        yield " "
        yield printer.bare(op.body)


def _generic_function(printer: Printer, op: Function) -> GenericParts:
    return op.name, *split(split(op.attributes, defaults(op))[1], _PROPERTIES)


def _may_end(op: Operation | None) -> bool:
    return op is not None and (Trait.TERMINATOR in op.traits or isinstance(op, Unregistered))


def _closing(op: Function) -> Operation | None:
    if not is_complete(op) or len(op.body.blocks) != 1 or _may_end(op.start.last):
        return None
    return _End(op.location) if op.function_type.results else Return(op.location)


def _finish_function(op: Function) -> None:
    fill_defaults(op)
    signature = op.attributes.get("function_type")
    if len(op.regions) != 1 or len(op.body.blocks) != 1 or not isinstance(signature, FunctionType):
        return
    last = op.start.last
    if last is None or not _may_end(last):
        error = op.error("its body must end in a terminator")
        error.help = "end it with `return`"
        raise error
    is_implied = isinstance(last, _End) or (isinstance(last, Return) and not signature.results)
    has_parts = last.operands or last.results or last.attributes or last.regions or last.successors
    if is_implied and not has_parts and not _may_end(last.previous):
        last.erase()


def _parse_return(parser: Parser, cls: type[Return], location: Location) -> Return:
    attributes, values = parser.optional_dictionary(), parser.typed_operands()
    return cls(location, values, (), attributes)


def _print_return(printer: Printer, op: Return) -> list[str]:
    values = f" {printer.values(op.operands)} : {printer.types(op.operands)}" if op.operands else ""
    return [printer.attributes(op) + values]


def _parse_call(parser: Parser, cls: type[Call], location: Location) -> Call:
    attributes: dict[str, Any] = {}
    if parser.accept_keyword("adjoint"):
        attributes["adjoint"] = True
    if parser.accept_keyword("controls"):
        attributes["controls"] = parser.integer()
    attributes["callee"] = parser.symbol()
    arguments = parser.enclosed("(", parser.operand)
    attributes = parser.optional_dictionary() | attributes
    parser.expect(":")
    signature = parser.function_type()
    parser.check_types(arguments, signature.inputs)
    return cls(location, arguments, signature.results, attributes)


def _print_call(printer: Printer, op: Call) -> list[str]:
    functors = " adjoint" * op.adjoint + (f" controls {op.controls}" if op.controls else "")
    rest = printer.attributes(op, "callee", "adjoint", "controls")
    callee = f"@{name_text(op.callee)}({printer.values(op.operands)})"
    return [f"{functors} {callee}{rest} : {printer.signature(op)}"]


def _generic_call(printer: Printer, op: Call) -> GenericParts:
    rest = split(op.attributes, defaults(op))[1]
    if isinstance(rest.get("callee"), str):
        rest["callee"] = symbol_ref(op.callee)
    # MLIR and xDSL may find no symbol from within an operation that they do not know.
    if op.controls or any(outer.name.startswith("flow.") for outer in op.ancestors()):
        return "flow.call", {}, rest
    return op.name, *split(rest, ("callee", "arg_attrs", "res_attrs", "no_inline"))


def _finish_call(op: Call) -> None:
    fill_defaults(op)
    names = parameters_of(op.attributes.get("callee"), "symbol_ref")
    if names and len(names) == 1:
        op.callee = names[0]


func.dialect.spellings |= {"flow.call": Call, _End.name: _End}
func.dialect.forms |= {
    Function.name: Form(
        _parse_function, if_complete(_print_function), _generic_function, _finish_function, _closing
    ),
    Return.name: Form(_parse_return, _print_return),
    Call.name: Form(_parse_call, if_complete(_print_call), _generic_call, _finish_call),
}
