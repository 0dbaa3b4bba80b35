"""Evaluates expressions. Constants are Python's own values, and the rest are `Bits`."""

from __future__ import annotations

import ast
import itertools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

from qpleat.diagnostics import CompileError, Location
from qpleat.frontends.python.bits import Bits, binary, exact, lifted, truth
from qpleat.frontends.python.containers import Heap, Once, equal, is_in
from qpleat.frontends.python.signals import DRAFT, checked, here, refusal
from qpleat.frontends.python.source import Definition, Text
from qpleat.limits import exceeded

MAX_TRIPS = 10**6

_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "floordiv",
    ast.Div: "truediv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.MatMult: "matmul",
}
_UNARY: dict[type, Callable[[Any], Any]] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: equal,
    ast.NotEq: lambda a, b: negated(equal(a, b)),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: is_in,
    ast.NotIn: lambda a, b: negated(is_in(a, b)),
    ast.Is: lambda a, b: _is(a, b),
    ast.IsNot: lambda a, b: not _is(a, b),
}


def negated(value: Any) -> Any:
    return ~truth(value) if isinstance(value, Bits) else not value


def both(a: Bits, b: Bits) -> Bits:
    return b if a.number.known == 1 else a if b.number.known == 1 else a & b


def _is(a: object, b: object) -> bool:
    if a is not None and b is not None and (isinstance(a, Bits) or isinstance(b, Bits)):
        raise refusal("`is` does not compare values", "use ==")
    return a is b


def unsupported(node: ast.AST) -> CompileError:
    what = ast.unparse(node).split("\n")[0].removesuffix(":")
    what = what if len(what) <= 40 else what[:37] + "..."
    help = "use assignments, `if`, loops, `return`, and calls; prepare constants outside it"
    return refusal(f"a classical function cannot use `{what}`", help)


def too_long() -> CompileError:
    return exceeded("loop trips and calls", MAX_TRIPS, here(), "loops are unrolled; use fewer")


class Expressions(ABC):
    """`guard` is true for the inputs that get here, of those that entered the function."""

    text: Text
    heap: Heap
    guard: Bits
    outer_guard: Bits
    variables: dict[str, Any]

    @abstractmethod
    def look_up(self, name: str) -> Any: ...
    @abstractmethod
    def assign(self, target: ast.expr, value: Any) -> None: ...
    @abstractmethod
    def call(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any: ...
    @abstractmethod
    def closure(self, tree: Definition) -> Any: ...
    @abstractmethod
    def inner(self) -> Expressions:
        """A scope for a comprehension."""

    @abstractmethod
    def capture(self) -> None:
        """Notes that the variables may be read after the return."""

    @abstractmethod
    def tick(self) -> None: ...

    def path(self) -> Bits:
        """True for the inputs that get here."""
        return both(self.outer_guard, self.guard)

    def point_at(self, node: ast.expr | ast.stmt) -> None:
        location: Location | None = getattr(node, "location", None)
        if location is None or location.source is not self.text.source:
            location = self.text.at(node.lineno, node.col_offset)
            vars(node)["location"] = location
        DRAFT.get().location = location

    def value(self, node: ast.expr) -> Any:
        found = self._value(node)
        self.heap.note(found, self.path)
        return found

    def condition(self, node: ast.expr) -> Bits:
        """Like `value`, but `and` and `or` need not keep their operands."""
        if isinstance(node, ast.BoolOp):
            return truth(self._logic(node, node.values, self.condition))
        found = self.value(node)
        self.point_at(node)
        return truth(found)

    def items(self, node: ast.expr) -> Iterable[Any]:
        found: Iterable[Any] = self.value(node)
        self.point_at(node)
        return found

    def operate(self, op: ast.operator, left: Any, right: Any) -> Any:
        name = _OPERATORS[type(op)]
        are_numbers = hasattr(left, "__index__") and hasattr(right, "__index__")
        if are_numbers and (isinstance(left, Bits) or isinstance(right, Bits)):
            if name in ("truediv", "matmul"):
                raise refusal("Bits have no `/` or `@`", "divide with //")
            return binary(name, left, right)
        if are_numbers and name in ("pow", "lshift"):
            checked(int(right) * (int(left).bit_length() - 1 if name == "pow" else 1))
        return getattr(operator, f"__{name}__")(left, right)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                self.point_at(node)
                return self.look_up(node.id)
            case ast.BinOp(left=ast.BinOp(op=ast.Pow()) as raised, op=ast.Mod()):
                given = [*map(self._unwrapped, (raised.left, raised.right)), self.value(node.right)]
                self.point_at(node)
                return self.call(pow, given, {})
            case ast.BinOp():
                operand = self._unwrapped if isinstance(node.op, ast.Mod) else self.value
                left, right = operand(node.left), self.value(node.right)
                self.point_at(node)
                return self.operate(node.op, left, right)
            case ast.UnaryOp():
                is_not = isinstance(node.op, ast.Not)
                found = self.value(node.operand)
                self.point_at(node)
                if isinstance(found, bool) and isinstance(node.op, ast.Invert):
                    raise refusal("Python's `~` does not flip a constant bool", "use `not`")
                return negated(found) if is_not else _UNARY[type(node.op)](found)
            case ast.BoolOp():
                return self._logic(node, node.values, self.value)
            case ast.Compare():
                return self._comparison(node, self.value(node.left), 0)
            case ast.IfExp():
                test = self.condition(node.test)
                return self._branch(
                    node, test, lambda: self.value(node.body), lambda: self.value(node.orelse)
                )
            case ast.Subscript():
                whole, index = self.value(node.value), self.value(node.slice)
                self.point_at(node)
                return self.heap.element(whole, index)
            case ast.Slice():
                ends = node.lower, node.upper, node.step
                return slice(*(end and self.value(end) for end in ends))
            case ast.Attribute():
                whole = self.value(node.value)
                self.point_at(node)
                self.heap.note(found := getattr(whole, node.attr), None)
                return found
            case ast.Tuple():
                return tuple(self._spread(node.elts))
            case ast.List():
                return self._spread(node.elts)
            case ast.Set():
                return set(self._spread(node.elts))
            case ast.Dict() if all(node.keys):
                keys = self._spread([key for key in node.keys if key])
                return dict(zip(keys, self._spread(node.values), strict=True))
            case ast.ListComp() | ast.GeneratorExp():
                first = self.items(node.generators[0].iter)
                found = self.inner()._generate(node.elt, node.generators, first)
                if isinstance(node, ast.ListComp):
                    return list(found)
                self.capture()
                return Once(found)
            case ast.Call():
                function, arguments = self.value(node.func), self._spread(node.args)
                keywords: dict[str, Any] = {}
                for keyword in node.keywords:
                    found = self.value(keyword.value)
                    keywords |= {keyword.arg: found} if keyword.arg else found
                self.point_at(node)
                return self.call(function, arguments, keywords)
            case ast.Lambda():
                return self.closure(node)
        self.point_at(node)
        raise unsupported(node)

    def _unwrapped(self, node: ast.expr) -> Any:
        """The left of a `%`, whose own arithmetic is exact."""
        growing = ast.Add | ast.Sub | ast.Mult | ast.Pow | ast.LShift
        if isinstance(node, ast.BinOp) and isinstance(node.op, growing):
            left, right = self._unwrapped(node.left), self._unwrapped(node.right)
            self.point_at(node)
            return self.operate(node.op, left, right)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return -self._unwrapped(node.operand)
        found = self.value(node)
        return exact(found) if isinstance(found, Bits) else found

    def _branch(
        self, node: ast.expr, test: Bits, then: Callable[[], Any], otherwise: Callable[[], Any]
    ) -> Any:
        if test.number.known is not None:
            return then() if test.number.known else otherwise()
        guard = self.guard
        self.guard = both(guard, test)
        a = then()
        self.guard = both(guard, ~test)
        b = otherwise()
        self.guard = guard
        self.point_at(node)
        return self.heap.choose(test, a, b)

    def _logic(
        self, node: ast.BoolOp, operands: list[ast.expr], evaluate: Callable[[ast.expr], Any]
    ) -> Any:
        first = evaluate(operands[0])
        if len(operands) == 1:
            return first
        test, is_and = truth(first), isinstance(node.op, ast.And)
        if isinstance(first, Bits) and (is_and or first.kind == "bool"):
            # Where it is the result, its value is known.
            first = Bits(lifted(not is_and).number, first.kind)
        sides = [lambda: self._logic(node, operands[1:], evaluate), lambda: first]
        return self._branch(node, test, *(sides if is_and else sides[::-1]))

    def _comparison(self, node: ast.Compare, left: Any, place: int) -> Any:
        right = self.value(node.comparators[place])
        self.point_at(node)
        holds = _COMPARISONS[type(node.ops[place])](left, right)
        if place + 1 == len(node.ops):
            return holds
        return self._branch(
            node, truth(holds), lambda: self._comparison(node, right, place + 1), lambda: False
        )

    def _spread(self, nodes: list[ast.expr]) -> list[Any]:
        found: list[Any] = []
        for node in nodes:
            found += (
                listed(self.items(node.value))
                if isinstance(node, ast.Starred)
                else [self.value(node)]
            )
        return found

    def _generate(
        self, element: ast.expr, loops: list[ast.comprehension], items: Iterable[Any]
    ) -> Iterator[Any]:
        """`items` are those of the first loop. A list may change as it is read."""
        for item in items if isinstance(items, (list, Once)) else listed(items):
            self.tick()
            self.assign(loops[0].target, item)
            if not all(self._keeps(test) for test in loops[0].ifs):
                continue
            if loops[1:]:
                yield from self._generate(element, loops[1:], self.items(loops[1].iter))
            else:
                yield self.value(element)

    def _keeps(self, test: ast.expr) -> bool:
        if (known := self.condition(test).number.known) is None:
            message = "the number of items cannot depend on the inputs"
            raise refusal(message, "write `item if condition else 0` instead", "NotConstant")
        return known == 1


def listed(items: Iterable[Any]) -> tuple[Any, ...]:
    if isinstance(items, Sized) and len(items) > MAX_TRIPS:
        raise too_long()
    found = tuple(itertools.islice(items, MAX_TRIPS + 1))
    if len(found) > MAX_TRIPS:
        raise too_long()
    return found
