"""The custom forms of `quantum`, and the text of a leaf's circuit."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from qpleat import limits
from qpleat.circuit import Circuit
from qpleat.circuit.text import ListingError, ir_text, listing, read_listing
from qpleat.diagnostics import Location, Source
from qpleat.dialects import quantum
from qpleat.dialects.quantum import Apply
from qpleat.dialects.syntax.template import if_complete, template
from qpleat.ir import Form
from qpleat.ir.attributes import attribute_text
from qpleat.ir.dialect import GenericParts
from qpleat.ir.named_attributes import opaque

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser
    from qpleat.ir.printer import Printer

_SHAPE = re.compile(r"\s*wires ([0-9]{1,18}); *bits ([0-9]{1,18})")
_IN_BRACES = re.compile(r"(?:[^}/]++|//[^\n]*+|/)*+")
_IN_QUOTES = re.compile(r'[^"\n]*+')
_POSITIONS = re.compile(r"\[\s*+((?:[0-9]{1,9}\s*+(?:,\s*+(?=[0-9])|(?=\])))*+)\]")
_OWN = ("circuit", "wires", "bits", "operand_segment_sizes")
_HELP = (
    "write each gate as `name(angle) wires`, then `to bit` or `if bit`; "
    "see docs/reference/ir-text.md"
)


def _sources(parser: Parser) -> list[Source]:
    """Circuits that name the same files share one list of them."""
    names = tuple(parser.enclosed("[", parser.string)) if parser.peek("[") else ()
    files = parser.shared.setdefault("quantum.files", {})
    if names not in files:
        files[names] = [files.setdefault(name, Source(name, "")) for name in names]
    return list(files[names])


def _circuit(parser: Parser, span: tuple[int, int], sources: list[Source], outputs: int) -> Circuit:
    shape = _SHAPE.match(parser.scanner.text, *span)
    if shape is None:
        raise parser.error("a circuit must start with its size, as in 'wires 2; bits 0'", span[0])
    wires, bits = int(shape[1]), int(shape[2])
    for what, size, most in ("qubits", wires, limits.MAX_QUBITS), ("bits", bits, limits.MAX_BITS):
        if size > most:
            raise limits.exceeded(what, most, parser.location(span[0]), f"use fewer {what}")
    circuit = Circuit(wires, bits, sources)
    try:
        read_listing(circuit, parser.scanner.text[shape.end() : span[1]], outputs)
    except ListingError as error:
        at = shape.end() + error.offset
        raise parser.error(f"this is not a valid gate: {error}", at, _HELP, "InvalidIR") from None
    return circuit


def _span(parser: Parser, opener: str, body: re.Pattern[str], closer: str) -> tuple[int, int]:
    if not parser.peek(opener):
        raise parser.expected(f"'{opener}'")
    if opener == '"':
        parser.scanner.position += 1
    else:
        parser.expect(opener)
    start = parser.position
    end = parser.scanner.position = body.match(parser.scanner.text, start).end()  # type: ignore[union-attr]
    parser.expect(closer)
    return start, end


def _read_attribute(parser: Parser) -> Circuit:
    parser.expect("<")
    span = _span(parser, '"', _IN_QUOTES, '"')
    sources = _sources(parser) if parser.accept(",") else []
    parser.expect(">")
    return _circuit(parser, span, sources, 0)


def _positions(parser: Parser) -> array[int]:
    found = parser.match(_POSITIONS)
    if found is None:
        raise parser.expected("positions, such as [0, 2]")
    return array("I", map(int, found[1].split(",")) if found[1] else ())


def _parse_apply(parser: Parser, cls: type[Apply], location: Location) -> Apply:
    fields: dict[str, Any] = {"qubits": parser.operands(), "bits": array("I")}
    wires = _positions(parser) if parser.accept_keyword("at") else None
    if parser.accept_keyword("to"):
        fields["variables"] = parser.operands()
        parser.expect_keyword("at")
        fields["bits"] = _positions(parser)
    if parser.accept_keyword("angles"):
        fields["angles"] = parser.operands()
    sources = _sources(parser) if parser.accept_keyword("from") else []
    circuit = _circuit(parser, _span(parser, "{", _IN_BRACES, "}"), sources, len(fields["bits"]))
    wires = array("I", range(circuit.wires)) if wires is None else wires
    return cls.create(location, circuit=circuit, wires=wires, **fields)


def _print_apply(printer: Printer, op: Apply) -> Iterator[str]:
    circuit, indent = op.circuit.plain() if printer.locations else op.circuit, printer.indent
    yield f" {printer.values(op.qubits)}".rstrip()
    if op.wires != array("I", range(circuit.wires)):
        yield f" at {op.wires.tolist()}"
    if op.variables or op.bits:
        yield f" to {printer.values(op.variables)} at {op.bits.tolist()}"
    if op.angles:
        yield f" angles {printer.values(op.angles)}"
    if printer.locations and circuit.sources:
        yield f" from {attribute_text(tuple(source.name for source in circuit.sources))}"
    yield f" {{\n{indent}  "
    yield listing(circuit, f"\n{indent}  ", printer.locations)
    yield f"\n{indent}}}"


def _generic_apply(printer: Printer, op: Apply) -> GenericParts:
    attributes = dict(op.attributes)
    if isinstance(circuit := attributes.get("circuit"), Circuit):
        attributes["circuit"] = opaque(ir_text(circuit, printer.locations))
    return op.name, {}, attributes


def _finish_apply(op: Apply) -> None:
    circuit, bits = op.attributes.get("circuit"), op.attributes.get("bits")
    if not (isinstance(circuit, Circuit) and isinstance(bits, array) and bits):
        return
    if any(row.conditioned for row in circuit.census()):
        # An attribute is read before it is known which of its bits are scratch.
        gates = listing(circuit, "\n", False).partition("\n")[2]
        try:
            read_listing(Circuit(circuit.wires, circuit.bits), gates, len(bits))
        except ListingError:
            raise op.error("a conditioned gate reads a bit that is not scratch") from None


quantum.dialect.readers["#quantum.circuit"] = _read_attribute
quantum.dialect.forms |= {
    quantum.Allocate.name: template("$label :$out"),
    quantum.Extract.name: template("$register [$index]"),
    quantum.Slice.name: template("$register from $start step $step :$out"),
    quantum.Concatenate.name: template("$parts :$out"),
    Apply.name: Form(
        _parse_apply,
        if_complete(_print_apply, lambda op: len(op.attributes) == len(_OWN)),
        _generic_apply,
        _finish_apply,
    ),
}
