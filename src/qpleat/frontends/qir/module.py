"""A module's functions and constants. Each is parsed when it is first asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from qpleat.diagnostics import CompileError, Location, Source
from qpleat.frontends.qir.llvm import printed
from qpleat.frontends.qir.runs import RUN, without_runs
from qpleat.frontends.qir.syntax import Instruction, Operand, Tokens, Type, UnsupportedError

_NAME = r'(?:"[^"\n]*"|[-\w.$]+)'
_DEFINITION = re.compile(rf"^define ([^@\n]*)(@{_NAME})(\(.*)\{{\n", re.M)
_GLOBAL = re.compile(rf"^(@{_NAME}) = (.*?)\b(?:constant|global) (.*)", re.M)
_GROUP = re.compile(r"^attributes (#\d+) = (.*)", re.M)
_ATTRIBUTE = re.compile(r'"([^"]*)"(?:="([^"]*)")?')
_LABEL = re.compile(rf"({_NAME}):")
_CASE = re.compile(r"\n(?=    i\d|  \])")
_WRITTEN_DEFINITION = re.compile(rf"\s*define\b[^@]*@({_NAME})")
_WRITTEN_INSTRUCTION = re.compile(
    rf"\s*(?:{_NAME}:\s*)?(?:%{_NAME}\s*=(?!\s*type\b)"
    r"|(?:call|tail|musttail|notail|store|br|ret|switch|unreachable|fence)\b(?![-\w.$]*:))"
)

Code = list[tuple[Instruction, int]]
"""A block's instructions, each with its line in the source."""


class Definition(NamedTuple):
    name: str
    line: int
    parameters: dict[str, Type]
    type: Type
    blocks: dict[str, Code]


def plain(name: str) -> str:
    """A name without its sigil and quotes."""
    return name[1:].strip('"')


class Module:
    def __init__(self, source: Source, bitcode: bytes | None) -> None:
        self.source = source
        shortened, self._runs = without_runs(source.text)
        text = self._text = printed(source, bitcode or shortened)
        self._heads = {head[2]: head for head in _DEFINITION.finditer(text)}
        self._globals = {found[1]: found for found in _GLOBAL.finditer(text)}
        self._groups = dict(_GROUP.findall(text))
        self._lines = _written_lines(shortened)
        self._parsed: dict[str, Instruction] = {}

    @property
    def names(self) -> list[str]:
        """Those of the functions that it defines."""
        return list(self._heads)

    def defines(self, name: str) -> bool:
        return name in self._heads

    def attributes(self, name: str) -> dict[str, str]:
        group = re.search(r"#\d+", self._heads[name][3].rpartition(")")[2])
        return dict(_ATTRIBUTE.findall(self._groups.get(group[0], "") if group else ""))

    def at(self, line: int) -> Location:
        return self.source.at(line, 1)

    def unsupported(self, what: object, function: str, line: int) -> CompileError:
        message = f"{what} is not supported, in `{function}`"
        help = "keep to QIR's base and adaptive profiles, with qubits and results that are numbered"
        return CompileError("Unsupported", message, self.at(line), help)

    @contextmanager
    def reading(self, function: str, line: int) -> Iterator[None]:
        try:
            yield
        except UnsupportedError as error:
            raise self.unsupported(error, function, line) from None

    def constant(self, name: str) -> tuple[Operand, Type]:
        found = self._globals.get(name)
        if found is None or "extern" in found[2]:
            raise UnsupportedError(f"the address of `{name}`")
        return Tokens(found[3]).typed()

    def definition(self, name: str) -> Definition:
        head = self._heads[name]
        first, *lines = self._lines.get(plain(name), [1])
        with self.reading(name, first):
            before, after, parameters = Tokens(head[1]), Tokens(head[3]), {}
            before.words()
            type = before.type()
            while after.take() != ")" and after.peek() != ")":
                own = after.type()
                parameters[str(after.value(own))] = own
        body = self._text[head.end() : self._text.index("\n}\n", head.end() - 1)]
        rows = [row for row in _CASE.sub("", body).split("\n") if row and row[:3] != "   "]
        if sum(row[0] == " " for row in rows) != len(lines):
            # Several instructions share a line of the source, or it is bitcode.
            lines = [first] * len(rows)
        code: Code = []
        blocks = {}
        if rows[0][0] == " ":
            blocks[f"%{sum(parameter[1:].isdigit() for parameter in parameters)}"] = code
        numbers = iter(lines)
        for row in rows:
            if row[0] == " ":
                line = next(numbers)
                op = self._instruction(row, name, line)
                if op.callee == RUN and self._runs and isinstance(op.operands[0], int):
                    gates = enumerate(*self._runs[op.operands[0]])
                    code += [(self._instruction(gate, name, at), at) for at, gate in gates]
                else:
                    code.append((op, line))
            elif label := _LABEL.match(row):
                code = blocks[f"%{label[1]}"] = []
        return Definition(name, first, parameters, type, blocks)

    def _instruction(self, row: str, function: str, line: int) -> Instruction:
        if row not in self._parsed:
            with self.reading(function, line):
                self._parsed[row] = Tokens(row).instruction()
        return self._parsed[row]


def _written_lines(text: str) -> dict[str, list[int]]:
    """For each function, the line of its head and those that start an instruction."""
    found: dict[str, list[int]] = {}
    lines: list[int] = []
    for number, row in enumerate(text.split("\n"), 1):
        if _WRITTEN_INSTRUCTION.match(row):
            lines.append(number)
        elif head := _WRITTEN_DEFINITION.match(row):
            lines = found[head[1].strip('"')] = [number]
    return found
