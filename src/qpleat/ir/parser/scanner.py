"""The tokens of MLIR text, read on demand. `position` always rests at the start of one."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from qpleat import limits
from qpleat.diagnostics import CompileError, Location, Source

T = TypeVar("T")

SPACE = r"[ \t\n\r]*+(?://[^\n]*+[ \t\n\r]*+)*+"
_SPACE = re.compile(SPACE)
_KEYWORD = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")
_STRING = re.compile(r'"(?:[^"\\\n]++|\\["\\nt]|\\[0-9A-Fa-f]{2})*+"')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_INTEGER = re.compile(r"-?(?:0x[0-9A-Fa-f]+|[0-9]+)")
_BRACKET = re.compile(rf'{_STRING.pattern}|->|>=(?= *-?\w)|[<>()\[\]{{}}"]')
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_NEXT = re.compile(r"[%^@#!]?[\w$.]{1,40}|.", re.DOTALL)
_MAX_DIGITS = 4000


class Scanner:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        self.depth = self.deepest = 0
        # The last place whose line was counted, and that line.
        self._counted, self._line = 0, 1
        self._line_start = 0
        self.move(0)

    def move(self, position: int) -> None:
        """Goes to the first token at or after `position`."""
        self.position = _SPACE.match(self.text, position).end()  # type: ignore[union-attr]

    def location(self, position: int | None = None) -> Location:
        """Of the next token, unless a position is given."""
        text, at = self.text, self.position if position is None else position
        if at < self._counted:
            self._line -= text.count("\n", at, self._counted)
            if at < self._line_start:
                self._line_start = text.rfind("\n", 0, at) + 1
        elif lines := text.count("\n", self._counted, at):
            self._line += lines
            self._line_start = text.rfind("\n", 0, at) + 1
        self._counted = at
        return Location(self.source.name, self._line, at - self._line_start + 1, self.source)

    def error(
        self,
        message: str,
        position: int | None = None,
        help: str = "see docs/reference/ir-text.md for the syntax",
        code: str = "Syntax",
    ) -> CompileError:
        return CompileError(code, message, self.location(position), help)

    def expected(self, what: str) -> CompileError:
        found = _NEXT.match(self.text, self.position)
        token = f"'{found[0]}'" if found else "the end of the text"
        return self.error(f"expected {what}, found {token}")

    def descend(self) -> None:
        """Enters one level of nesting, which `ascend` leaves."""
        self.depth += 1
        self.deepest = max(self.deepest, self.depth)
        # A program nested to the limit has a module and a function around it, and types within.
        if self.depth > limits.MAX_NESTING + 8:
            raise limits.exceeded(
                "levels of nesting", limits.MAX_NESTING, self.location(), "nest less deeply"
            )

    def ascend(self) -> None:
        self.depth -= 1

    def peek(self, text: str | tuple[str, ...]) -> bool:
        return self.text.startswith(text, self.position)

    def accept(self, text: str) -> bool:
        """Takes this punctuation, if it comes next."""
        if not self.text.startswith(text, self.position):
            return False
        self.move(self.position + len(text))
        return True

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.expected(f"'{text}'")

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Takes a token of this pattern, if one comes next."""
        found = pattern.match(self.text, self.position)
        if found:
            self.move(found.end())
        return found

    def token(self, pattern: re.Pattern[str], what: str) -> str:
        found = self.match(pattern)
        if found is None:
            raise self.expected(what)
        return found[0]

    def peek_keyword(self) -> str:
        """The bare name that comes next, dots included; empty if none does."""
        found = _KEYWORD.match(self.text, self.position)
        return found[0] if found else ""

    def keyword(self, what: str = "a name") -> str:
        return self.token(_KEYWORD, what)

    def accept_keyword(self, word: str) -> bool:
        return self.peek(word) and self.peek_keyword() == word and self.accept(word)

    def expect_keyword(self, word: str) -> None:
        if not self.accept_keyword(word):
            raise self.expected(f"'{word}'")

    def string(self) -> str:
        if self.peek('"') and not _STRING.match(self.text, self.position):
            raise self.error("this string does not end on its line, or has an unknown escape")
        text = self.token(_STRING, "a string")[1:-1]
        if "\\" not in text:
            return text
        escaped = text.encode("utf-8", "surrogatepass")
        data = _ESCAPE.sub(lambda m: _ESCAPED.get(m[1]) or bytes.fromhex(m[1].decode()), escaped)
        return data.decode("utf-8", "surrogateescape")

    def name(self) -> str:
        """A bare name or a string."""
        return self.string() if self.peek('"') else self.keyword()

    def symbol(self) -> str:
        """The name in `@name`."""
        if not self.peek("@"):
            raise self.expected("a symbol, such as @name")
        self.position += 1
        return self.name()

    def integer(self) -> int:
        start = self.position
        return self.integer_of(self.token(_INTEGER, "an integer"), start)

    def integer_of(self, digits: str, position: int) -> int:
        if "x" in digits:
            return int(digits, 16)
        if len(digits) > _MAX_DIGITS:
            where = self.location(position)
            raise limits.exceeded("decimal digits", _MAX_DIGITS, where, "write it in hexadecimal")
        return int(digits)

    def listed(self, item: Callable[[], T]) -> list[T]:
        """One item or more, with commas between."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def enclosed(self, opener: str, item: Callable[[], T]) -> list[T]:
        """Any number of items, with commas between, in the brackets that `opener` starts."""
        self.expect(opener)
        closer = _CLOSERS[opener]
        items = [] if self.peek(closer) else self.listed(item)
        if not self.accept(closer):
            raise self.expected(f"',' or '{closer}'")
        return items

    def balanced(self) -> str:
        """The text from the next bracket to the one that closes it, both included."""
        start, waiting = self.position, []
        for found in _BRACKET.finditer(self.text, start):
            token = found[0]
            if token in _CLOSERS:
                waiting.append(_CLOSERS[token])
            elif len(token) == 1 and (not waiting or token != waiting.pop()):
                raise self.error(f"this '{token}' is not matched", found.start())
            if not waiting:
                self.move(found.end())
                return self.text[start : found.end()]
        raise self.error("this bracket is never closed", start)
