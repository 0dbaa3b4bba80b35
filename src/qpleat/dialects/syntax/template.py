"""Custom forms that a line of text describes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from qpleat.diagnostics import Location
from qpleat.ir import Form, Operation, Region
from qpleat.ir.attributes import attribute_key, attribute_text
from qpleat.ir.declaration import AttributeField
from qpleat.ir.dialect import Print

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser
    from qpleat.ir.printer import Printer


def defaults(op: Operation) -> list[str]:
    """The attributes that have their default values, which the text leaves out."""
    return [
        field.name
        for field in op.declaration.attributes
        if field.default is not None
        and attribute_key(op.attributes.get(field.name, field.default))
        == attribute_key(field.default)
    ]


def fill_defaults(op: Operation) -> None:
    for field in op.declaration.attributes:
        if field.default is not None:
            op.attributes.setdefault(field.name, field.default)


def is_complete(op: Operation) -> bool:
    """Whether it has every part that a form would write. IR that is being debugged may not."""
    declared = op.declaration
    groups = (declared.operands, op.operands), (declared.results, op.results)
    for group, items in (*groups, (declared.regions, op.regions)):
        if group.sizes_attribute and group.sizes_attribute not in op.attributes:
            return False
        sizes = group.sizes(op)
        if sum(sizes) != len(items) or min(sizes, default=0) < 0:
            return False
    return all(field.name in op.attributes for field in declared.attributes if field.required)


def if_complete(write: Print, fits: Callable[[Any], bool] = lambda op: True) -> Print:
    """Leaves to the generic form an operation that lacks a part, or that `write` does not fit."""
    return lambda printer, op: write(printer, op) if is_complete(op) and fits(op) else None


def template(text: str) -> Form:
    """A form from words: `$field`, `[$field]` for an operand in brackets, `:$result`, or a keyword.

    An attribute among the words is a string or an integer. Others come before the result's type,
    which is left out if it can only be one.
    """
    words = text.split()
    typed = words.pop()[2:] if words and words[-1][0] == ":" else None
    named = [word.strip("[$]") for word in words]

    def parse(parser: Parser, cls: type[Operation], location: Location) -> Operation:
        given: dict[str, Any] = {}
        for word, name in zip(words, named, strict=True):
            if "$" not in word:
                parser.expect_keyword(word)
            elif isinstance(field := cls.declaration.fields[name], AttributeField):
                # Read as an attribute, it would take the result's type for its own.
                given[name] = parser.string() if parser.peek('"') else parser.integer()
            elif word[0] == "[":
                if parser.peek("[") or field.arity == "single":
                    parser.expect("[")
                    given[name] = parser.operand()
                    parser.expect("]")
            elif field.arity == "variadic":
                given[name] = parser.operands()
            elif field.arity == "single" or parser.peek_use():
                given[name] = parser.operand()
        rest = parser.optional_dictionary()
        if typed:
            parser.expect(":")
            given[typed] = parser.type()
        op = cls.create(location, **given)
        op.attributes.update(rest)
        return op

    def pieces(printer: Printer, op: Operation) -> Iterator[str | Region]:
        written = [field.name for field in op.declaration.attributes if f"${field.name}" in words]
        for word, name in zip(words, named, strict=True):
            value = getattr(op, name) if "$" in word else None
            if "$" not in word:
                yield f" {word}"
            elif name in written:
                yield f" {attribute_text(value, typed=False)}"
            elif value is not None:
                names = printer.values(value if isinstance(value, tuple) else (value,))
                yield f"[{names}]" if word[0] == "[" else f" {names}"
        yield printer.attributes(op, *written, *defaults(op))
        if typed:
            yield f" : {printer.types(op.results)}"

    return Form(parse, if_complete(pieces), finish=fill_defaults)
