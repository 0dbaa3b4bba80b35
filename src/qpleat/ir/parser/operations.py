"""Reads operations, blocks and regions. `Parser` is what a dialect's hooks are given."""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from qpleat.diagnostics import CompileError, Location, Source
from qpleat.ir.attributes import is_plain
from qpleat.ir.block import Block
from qpleat.ir.builtin import PROPERTIES, Unregistered
from qpleat.ir.dialect import Form, form_of
from qpleat.ir.named_attributes import dictionary
from qpleat.ir.naming import hint_of
from qpleat.ir.operation import Operation, Trait
from qpleat.ir.parser.attributes import AttributeParser
from qpleat.ir.parser.scanner import SPACE, Scanner
from qpleat.ir.region_tree import Region
from qpleat.ir.types import NONE, FunctionType, Type
from qpleat.ir.value import Value

if TYPE_CHECKING:
    from qpleat.ir.context import Context

_ID = r"(?:[0-9]++|[A-Za-z_$.-][A-Za-z0-9_$.-]*+)"
_NAME = re.compile(rf"%{_ID}")
_USE = re.compile(rf"(%{_ID})(?:#([0-9]{{1,9}}))?")
_DEFINITION = re.compile(rf"%{_ID}(?::[0-9]+)?(?:\s*,\s*%{_ID}(?::[0-9]+)?)*+\s*=")
_LABEL = re.compile(rf"\^{_ID}")
# A whole line with an operation in the generic form that has no regions and at most one result.
_LINE = re.compile(
    rf'(?:(%{_ID}) = )?"([\w.]++)"\(([^()\n]*+)\)(?: (\{{[^{{}}\n]*+\}}))? : ([^\n]++)\n'
    rf"{SPACE}(?!loc\b|<)"
)
_PLACE = re.compile(r'"([^"\\]*+)":([0-9]{1,9}):([0-9]{1,9})\)')
_SHORT_NAMES = ("builtin", "func")


class _Scope:
    """The names of one region."""

    def __init__(self) -> None:
        self.values: list[str] = []
        self.blocks: dict[str, Block] = {}
        self.undefined: dict[str, int] = {}


class Parser:
    """A value that is used before its definition is a placeholder until then."""

    def __init__(self, context: Context, source: Source) -> None:
        self.context = context
        self.scanner = scanner = Scanner(source)
        self.attributes = attributes = AttributeParser(context, scanner, self)
        # A hook reads tokens, types and attributes through this one object.
        self.peek, self.accept, self.expect = scanner.peek, scanner.accept, scanner.expect
        self.keyword, self.peek_keyword = scanner.keyword, scanner.peek_keyword
        self.accept_keyword, self.expect_keyword = scanner.accept_keyword, scanner.expect_keyword
        self.name, self.symbol, self.string = scanner.name, scanner.symbol, scanner.string
        self.integer, self.match, self.balanced = scanner.integer, scanner.match, scanner.balanced
        self.listed, self.enclosed = scanner.listed, scanner.enclosed
        self.location, self.error, self.expected = scanner.location, scanner.error, scanner.expected
        self.type, self.function_type = attributes.type, attributes.function_type
        self.attribute, self.stated_location = attributes.attribute, attributes.stated_location
        self.dictionary = attributes.dictionary
        self.optional_dictionary = attributes.optional_dictionary
        self.shared: dict[str, Any] = {}
        """For the readers of a dialect to keep what lasts for one text."""
        self.stated: list[tuple[Operation, Location | str]] = []
        """The locations that the text gives its operations."""
        # The results of `%x:2` are "%x" and "%x#1".
        self._values: dict[str, Value] = {}
        self._forward: dict[str, Value] = {}
        self._first_use: dict[Value, int] = {}
        self._untyped: set[Value] = set()
        self.resolved: list[tuple[Value, Value]] = []
        """Each placeholder with its value, to be replaced once all its users are built."""
        self._scope = _Scope()
        self._start = 0
        self._classes: dict[str, tuple[type[Operation], Form]] = {}
        # What the parts of a line were found to mean, the first time that they were read.
        self._simple: dict[str, type[Operation]] = {}
        self._signatures: dict[str, tuple[list[Type], tuple[Type, ...]]] = {}
        self._dictionaries: dict[str, dict[str, Any]] = {}

    @property
    def position(self) -> int:
        return self.scanner.position

    def operand(self) -> Value:
        """A use of a value. Its type is not known yet if its definition comes later."""
        use = self.match(_USE)
        if use is None:
            raise self.expected("a value, such as %name")
        name = f"{use[1]}#{int(use[2])}" if use[2] and int(use[2]) else use[1]
        value = self._values.get(name) or self._forward.get(name)
        if value is None:
            value = self._forward[name] = Value(NONE, Block(), name[1:])
            self._first_use[value] = use.start()
            self._untyped.add(value)
        return value

    def operands(self) -> list[Value]:
        """Any number of values, with commas between."""
        return self.listed(self.operand) if self.peek_use() else []

    def typed_operands(self) -> list[Value]:
        """`%a, %b : i1, i64`, or nothing."""
        if values := self.operands():
            self.expect(":")
            self.check_types(values, self.listed(self.type))
        return values

    def peek_use(self) -> bool:
        """Whether a value is used next, as opposed to defined by the next operation."""
        return self.peek("%") and not _DEFINITION.match(self.scanner.text, self.scanner.position)

    def check_types(self, values: Sequence[Value], types: Sequence[Type]) -> None:
        """Holds the operands to the types that the text gives them."""
        if len(values) != len(types):
            message = f"there are {len(values)} operand(s), but {len(types)} type(s) for them"
            raise self.error(message, self._start, "give each operand one type")
        for number, (value, type) in enumerate(zip(values, types, strict=True)):
            if value in self._untyped:
                self._untyped.remove(value)
                value.type = type
            elif value.type is not type:
                raise self._mistyped(f"operand {number}", type, value.type, self._start)

    def _mistyped(self, what: str, used: Type, found: Type, position: int) -> CompileError:
        message = f"{what} is used as {used}, but has the type {found}"
        return self.error(message, position, "give a value the same type everywhere", "InvalidIR")

    def value_name(self) -> tuple[str, int]:
        """The name of a value that is being defined, and its position."""
        start = self.scanner.position
        return self.scanner.token(_NAME, "a value's name, such as %name"), start

    def argument(self) -> tuple[tuple[str, int], Type]:
        """`%name: type`, as `region` takes it."""
        name = self.value_name()
        self.expect(":")
        type = self.type()
        self.stated_location()
        return name, type

    def successor(self) -> Block:
        start, label = self.scanner.position, self.scanner.token(_LABEL, "a block, such as ^name")
        if label not in self._scope.blocks:
            self._scope.blocks[label], self._scope.undefined[label] = Block(), start
        return self._scope.blocks[label]

    def region(
        self,
        arguments: Sequence[tuple[tuple[str, int], Type]] = (),
        *,
        isolated: bool = False,
        needs_block: bool = False,
    ) -> Region:
        """`{ ... }`. Given `arguments` or `needs_block`, it has a block even if it is empty."""
        self.scanner.descend()
        self.expect("{")
        outer = self._scope, self._values, self._forward, self._start
        self._scope = scope = _Scope()
        if isolated:
            self._values, self._forward = {}, {}
        region = Region(())
        if arguments or not (self.peek("^") or (self.peek("}") and not needs_block)):
            block = region.append(Block())
            self._add_arguments(block, arguments)
            self.operations(block)
        while self.peek("^"):
            self.operations(region.append(self._block_head()))
        self.expect("}")
        self.close_scope(isolated)
        if len(region.blocks) > 1:
            for block in region.blocks:
                if isinstance(block.last, Unregistered):
                    block.last.__class__ = self.context.unregistered(block.last.name, True)  # type: ignore[assignment]
        if not isolated:
            for name in scope.values:
                del self._values[name]
        self._scope, self._values, self._forward, self._start = outer
        self.scanner.ascend()
        return region

    def close_scope(self, isolated: bool) -> None:
        for label, position in self._scope.undefined.items():
            message = f"there is no block {label} in this region"
            raise self.error(message, position, "define it, or check its spelling", "UnknownName")
        for name, value in self._forward.items() if isolated else ():
            help = "define it in this region or one around it, within the same function"
            raise self.error(
                f"there is no value {name}", self._first_use[value], help, "UnknownName"
            )

    def _block_head(self) -> Block:
        start, block = self.scanner.position, self.successor()
        label = self.scanner.text[start : _LABEL.match(self.scanner.text, start).end()]  # type: ignore[union-attr]
        if self._scope.undefined.pop(label, None) is None:
            raise self.error(f"block {label} is already defined", start, "rename one of them")
        if self.peek("("):
            self._add_arguments(block, self.enclosed("(", self.argument))
        self.expect(":")
        return block

    def _add_arguments(self, block: Block, given: Sequence[tuple[tuple[str, int], Type]]) -> None:
        block.arguments = tuple([Value(type, block) for _, type in given])
        for ((name, position), _), value in zip(given, block.arguments, strict=True):
            self._define(name, value, position)

    def _define(self, name: str, value: Value, position: int) -> None:
        if self._values.setdefault(name, value) is not value:
            raise self.error(f"{name} is already defined", position, "rename one of them")
        self._scope.values.append(name)
        if not name[1].isdigit() and "#" not in name:
            value.hint = hint_of(name)
        if placeholder := self._forward.pop(name, None):
            claimed = placeholder.type
            if claimed is not value.type and placeholder not in self._untyped:
                raise self._mistyped(name, claimed, value.type, self._first_use[placeholder])
            self.resolved.append((placeholder, value))

    def operations(self, block: Block) -> None:
        """Reads operations up to a label, a closing brace, an alias or the end."""
        text = self.scanner.text
        while True:
            self._simple_lines(block)
            if self.scanner.position == len(text) or self.peek(("}", "^", "#", "!", "{-#")):
                return
            line = _LINE.match(text, self.scanner.position)
            op = block.append(self._operation())
            if line and self.scanner.position == line.end() and form_of(type(op)).finish is None:
                self._remember(line, op)

    def _remember(self, line: re.Match[str], op: Operation) -> None:
        """Notes what the parts of a line mean, if it held one operation and nothing else."""
        signature = line[5].partition(" loc(")[0]
        if "//" in line[5] or "{" in signature or '"' in signature:
            return
        self._simple[line[2]] = type(op)
        inputs = [value.type for value in op.operands]
        self._signatures[signature] = inputs, tuple([value.type for value in op.results])
        if line[4] and all(map(_can_share, op.attributes.values())):
            self._dictionaries[line[4]] = op.attributes.copy()

    def _simple_lines(self, block: Block) -> None:
        """Reads lines whose names and types were seen before, and stops at anything unusual."""
        scanner, text, match = self.scanner, self.scanner.text, _LINE.match
        values, forward, names = self._values, self._forward, self._scope.values
        classes, signatures = self._simple, self._signatures
        while line := match(text, scanner.position):
            result, name, uses, braces, tail = line.groups()
            stated = None
            signature = signatures.get(tail)
            if signature is None:
                tail, _, place = tail.partition(" loc(")
                signature, stated = signatures.get(tail), _PLACE.fullmatch(place)
                if signature is None or stated is None:
                    return
            try:
                cls = classes[name]
                operands = [values[use] for use in uses.split(", ")] if uses else []
            except KeyError:
                return
            inputs, outputs = signature
            if [value.type for value in operands] != inputs:
                return
            if len(outputs) != bool(result) or result in values or result in forward:
                return
            start, attributes = scanner.position, None
            if braces:
                attributes = self._dictionaries.get(braces)
                if attributes is None:
                    scanner.position = line.start(4)
                    attributes = self.dictionary()
                else:
                    attributes = attributes.copy()
            op = block.append(cls(self.location(start), operands, outputs, attributes))
            if result:
                value = values[result] = op.results[0]
                names.append(result)
                if not result[1].isdigit():
                    value.hint = hint_of(result)
            if stated:
                self.stated.append((op, Location(stated[1], int(stated[2]), int(stated[3]))))
            scanner.position = line.end()

    def _result_group(self) -> tuple[str, int, int]:
        name, position = self.value_name()
        count = self.integer() if self.accept(":") else 1
        if count < 1:
            raise self.error("a name must stand for at least one result", position)
        return name, count, position

    def _operation(self) -> Operation:
        start = self._start = self.scanner.position
        location, groups = self.location(), []
        if self.peek("%"):
            groups = self.listed(self._result_group)
            self.expect("=")
        at = self.scanner.position
        if self.peek('"'):
            cls, form = self._class(self.string(), at)
            op = self._generic(cls, location)
        else:
            name = self.keyword("an operation")
            if "." not in name:
                candidates = [f"{dialect}.{name}" for dialect in _SHORT_NAMES]
                name = next(filter(self.context.operation, candidates), name)
            cls, form = self._class(name, at)
            if form.parse is None:
                help = f'write it as "{name}"(operands) : (types) -> types'
                raise self.error(f"'{name}' has no custom form", at, help)
            op = form.parse(self, cls, location)
        if form.finish:
            form.finish(op)
        if stated := self.stated_location():
            self.stated.append((op, stated))
        named = sum(count for _, count, _ in groups)
        if groups and named != len(op.results):
            message = f"'{op.name}' has {len(op.results)} result(s), but names are given to {named}"
            raise self.error(message, start, "name each result once")
        results = iter(op.results)
        for name, count, position in groups:
            for number in range(count):
                self._define(f"{name}#{number}" if number else name, next(results), position)
        return op

    def _class(self, name: str, position: int) -> tuple[type[Operation], Form]:
        if name not in self._classes:
            dialect = self.context.dialect_of(name)
            cls = self.context.operation(name)
            for other in () if cls else self.context.dialects.values():
                cls = cls or other.with_syntax().spellings.get(name)
            if cls is None:
                if dialect or not name or not self.context.allow_unregistered:
                    raise self.attributes.unknown("operation", name, position)
                cls = self.context.unregistered(name)
            self._classes[name] = cls, form_of(cls)
        return self._classes[name]

    def _generic(self, cls: type[Operation], location: Location) -> Operation:
        operands = self.enclosed("(", self.operand)
        successors = self.enclosed("[", self.successor) if self.peek("[") else []
        attributes: dict[str, Any] = {}
        is_unregistered = issubclass(cls, Unregistered)
        if self.peek("<") and not cls.declaration.takes_properties:
            raise self.error(f"'{cls.name}' has no properties", help="write {...} for <{...}>")
        if self.accept("<"):
            attributes = self.dictionary(self.attributes.plain if is_unregistered else None)
            self.expect(">")
            if is_unregistered:
                attributes = {PROPERTIES: dictionary(attributes)}
        isolated = Trait.ISOLATED in cls.traits
        regions = (
            self.enclosed("(", lambda: self.region(isolated=isolated)) if self.peek("(") else []
        )
        attributes = self.optional_dictionary() | attributes
        self.expect(":")
        at, signature = self.scanner.position, self.type()
        if not isinstance(signature, FunctionType):
            raise self.error(f"expected a type such as (i32) -> i32, found {signature}", at)
        self.check_types(operands, signature.inputs)
        if successors and is_unregistered:
            cls = self.context.unregistered(cls.name, True)
        return cls(location, operands, signature.results, attributes, regions, successors)


def _can_share(value: object) -> bool:
    return is_plain(value) and not isinstance(value, array)
