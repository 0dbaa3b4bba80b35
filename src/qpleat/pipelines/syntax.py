"""The syntax of a pipeline, which is MLIR's.

pipeline = [element {"," element}]
element  = name ["{" {name ["=" value]} "}"] ["(" pipeline ")"]
"""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import NamedTuple

from qpleat import limits
from qpleat.diagnostics import CompileError, Location, Source

_NOT_SPACE = re.compile(r"\S")
_NAME = re.compile(r"[\w$][\w$.-]*")
_VALUE = re.compile(r"""\"([^"]*)"|'([^']*)'|\{([^{}]*)\}|([^\s{}"']+)""")


class Option(NamedTuple):
    name: str
    value: str | None
    location: Location
    value_location: Location


class Element(NamedTuple):
    name: str
    options: list[Option]
    body: list[Element] | None
    location: Location


def invalid(message: str, location: Location, help: str | None = None) -> CompileError:
    return CompileError("InvalidPipeline", message, location, help)


def parse(source: Source) -> list[Element]:
    reader = _Reader(source)
    elements = reader.pipeline("", 0)
    if reader.peek():
        raise reader.expected("',' or the end")
    return elements


class _Reader:
    """`at` always rests at the start of a token."""

    def __init__(self, source: Source) -> None:
        self.source, self.text = source, source.text
        self.line_starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        self.move(0)

    def pipeline(self, end: str, depth: int) -> list[Element]:
        if depth > limits.MAX_NESTING:
            message = f"the pipeline is nested more than {limits.MAX_NESTING} deep"
            raise invalid(message, self.location())
        elements = [] if self.peek() == end else [self.element(depth)]
        while self.accept(","):
            elements.append(self.element(depth))
        return elements

    def element(self, depth: int) -> Element:
        name, location = self.token(_NAME, "the name of a pass")
        options, body = [], None
        if self.accept("{"):
            while not self.accept("}"):
                options.append(self.option())
        if self.accept("("):
            body = self.pipeline(")", depth + 1)
            if not self.accept(")"):
                raise self.expected("',' or ')'")
        return Element(name, options, body, location)

    def option(self) -> Option:
        name, location = self.token(_NAME, "the name of an option, or '}'")
        if not self.accept("="):
            return Option(name, None, location, location)
        value, value_location = self.token(_VALUE, f"a value for '{name}'")
        return Option(name, value, location, value_location)

    def token(self, pattern: re.Pattern[str], what: str) -> tuple[str, Location]:
        """The text of the pattern's group, if it has one."""
        location, match = self.location(), pattern.match(self.text, self.at)
        if match is None:
            raise self.expected(what)
        self.move(match.end())
        return match[match.lastindex or 0], location

    def peek(self) -> str:
        """The next character; empty at the end."""
        return self.text[self.at : self.at + 1]

    def accept(self, character: str) -> bool:
        if found := self.peek() == character:
            self.move(self.at + 1)
        return found

    def move(self, position: int) -> None:
        found = _NOT_SPACE.search(self.text, position)
        self.at = found.start() if found else len(self.text)

    def location(self) -> Location:
        line = bisect_right(self.line_starts, self.at)
        return self.source.at(line, self.at - self.line_starts[line - 1] + 1)

    def expected(self, what: str) -> CompileError:
        found = f"'{self.peek()}'" if self.peek() else "the end"
        help = "write a pipeline such as unroll{max-gates=1000 inline=false},func.func(cse)"
        return invalid(f"expected {what}, but found {found}", self.location(), help)
