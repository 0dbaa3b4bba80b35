"""Evaluates expressions. Constants are Python's own values, and the rest are `Bits`."""

from __future__ import annotations

import ast
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import TYPE_CHECKING, Any

from qpleat.diagnostics import CompileError
from qpleat.frontends.python.bits import Bits, binary, exact, lifted, truth
from qpleat.frontends.python.containers import Once, equal, is_in, replaced
from qpleat.frontends.python.signals import checked, here, refusal
from qpleat.limits import exceeded

if TYPE_CHECKING:
    from qpleat.frontends.python.frames import Frame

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


def evaluate(frame: Frame, node: ast.expr) -> Any:
    found = _evaluate(frame, node)
    frame.heap.note(found, frame.path)
    return found


def condition(frame: Frame, node: ast.expr) -> Bits:
    """Like `value`, but `and` and `or` need not keep their operands."""
    if isinstance(node, ast.BoolOp):
        return truth(_logic(frame, node, node.values, condition))
    found = evaluate(frame, node)
    frame.point_at(node)
    return truth(found)


def iterable(frame: Frame, node: ast.expr) -> Iterable[Any]:
    found: Iterable[Any] = evaluate(frame, node)
    frame.point_at(node)
    return found


def operate(op: ast.operator, left: Any, right: Any) -> Any:
    name = _OPERATORS[type(op)]
    are_numbers = hasattr(left, "__index__") and hasattr(right, "__index__")
    if are_numbers and (isinstance(left, Bits) or isinstance(right, Bits)):
        if name in ("truediv", "matmul"):
            raise refusal("Bits have no `/` or `@`", "divide with //")
        return binary(name, left, right)
    if are_numbers and name in ("pow", "lshift"):
        checked(int(right) * (int(left).bit_length() - 1 if name == "pow" else 1))
    return getattr(operator, f"__{name}__")(left, right)


def _evaluate(frame: Frame, node: ast.expr) -> Any:
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            frame.point_at(node)
            return frame.look_up(node.id)
        case ast.BinOp(left=ast.BinOp(op=ast.Pow()) as raised, op=ast.Mod()):
            base, exponent = _unwrapped(frame, raised.left), _unwrapped(frame, raised.right)
            modulus = evaluate(frame, node.right)
            frame.point_at(node)
            return frame.call(pow, [base, exponent, modulus], {})
        case ast.BinOp():
            operand = _unwrapped if isinstance(node.op, ast.Mod) else evaluate
            left, right = operand(frame, node.left), evaluate(frame, node.right)
            frame.point_at(node)
            return operate(node.op, left, right)
        case ast.UnaryOp():
            is_not = isinstance(node.op, ast.Not)
            found = evaluate(frame, node.operand)
            frame.point_at(node)
            if isinstance(found, bool) and isinstance(node.op, ast.Invert):
                raise refusal("Python's `~` does not flip a constant bool", "use `not`")
            return negated(found) if is_not else _UNARY[type(node.op)](found)
        case ast.BoolOp():
            return _logic(frame, node, node.values, evaluate)
        case ast.Compare():
            return _comparison(frame, node, evaluate(frame, node.left), 0)
        case ast.IfExp():
            then, otherwise = (partial(evaluate, frame, side) for side in (node.body, node.orelse))
            return _branch(frame, node, condition(frame, node.test), then, otherwise)
        case ast.Subscript():
            whole, index = evaluate(frame, node.value), evaluate(frame, node.slice)
            frame.point_at(node)
            return frame.heap.element(whole, index)
        case ast.Slice():
            ends = node.lower, node.upper, node.step
            return slice(*(end and evaluate(frame, end) for end in ends))
        case ast.Attribute():
            whole = evaluate(frame, node.value)
            frame.point_at(node)
            frame.heap.note(found := getattr(whole, node.attr), None)
            return found
        case ast.Tuple():
            return tuple(_spread(frame, node.elts))
        case ast.List():
            return _spread(frame, node.elts)
        case ast.Set():
            return set(_spread(frame, node.elts))
        case ast.Dict() if all(node.keys):
            keys = _spread(frame, [key for key in node.keys if key])
            return dict(zip(keys, _spread(frame, node.values), strict=True))
        case ast.ListComp() | ast.GeneratorExp():
            first = iterable(frame, node.generators[0].iter)
            found = _generate(frame.inner(), node.elt, node.generators, first)
            if isinstance(node, ast.ListComp):
                return list(found)
            frame.capture()
            return Once(found)
        case ast.Call():
            function, arguments = evaluate(frame, node.func), _spread(frame, node.args)
            keywords: dict[str, Any] = {}
            for keyword in node.keywords:
                found = evaluate(frame, keyword.value)
                keywords |= {keyword.arg: found} if keyword.arg else found
            frame.point_at(node)
            return frame.call(function, arguments, keywords)
        case ast.Lambda():
            return frame.closure(node)
    frame.point_at(node)
    raise unsupported(node)


def assign(frame: Frame, target: ast.expr, value: Any) -> None:
    match target:
        case ast.Name():
            frame.variables[target.id] = value
        case ast.Tuple() | ast.List():
            frame.point_at(target)
            _unpack(frame, target.elts, list(listed(value)))
        case ast.Subscript():
            whole, index = evaluate(frame, target.value), evaluate(frame, target.slice)
            store(frame, target, whole, index, value)
        case _:
            frame.point_at(target)
            raise unsupported(target)


def store(frame: Frame, target: ast.Subscript, whole: Any, index: Any, value: Any) -> None:
    frame.point_at(target)
    if isinstance(whole, Bits):
        assign(frame, target.value, replaced(whole, index, value))
    elif isinstance(whole, (list, dict)):
        frame.heap.store(whole, index, value, frame.path())
    else:
        raise refusal(f"cannot assign to part of a {type(whole).__name__}", "use a list")


def _unpack(frame: Frame, targets: list[ast.expr], values: list[Any]) -> None:
    for place, target in enumerate(targets):
        if isinstance(target, ast.Starred) and len(values) >= len(targets) - 1:
            end = len(values) - (len(targets) - 1 - place)
            values[place:end] = [values[place:end]]
            frame.heap.note(values[place], frame.path)
    if len(values) != len(targets):
        message = f"cannot unpack {len(values)} value(s) into {len(targets)}"
        raise refusal(message, "give one name for each value", "BadType")
    for target, value in zip(targets, values, strict=True):
        assign(frame, target.value if isinstance(target, ast.Starred) else target, value)


def _unwrapped(frame: Frame, node: ast.expr) -> Any:
    """The left of a `%`, whose own arithmetic is exact."""
    growing = ast.Add | ast.Sub | ast.Mult | ast.Pow | ast.LShift
    if isinstance(node, ast.BinOp) and isinstance(node.op, growing):
        left, right = _unwrapped(frame, node.left), _unwrapped(frame, node.right)
        frame.point_at(node)
        return operate(node.op, left, right)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_unwrapped(frame, node.operand)
    found = evaluate(frame, node)
    return exact(found) if isinstance(found, Bits) else found


def _branch(
    frame: Frame, node: ast.expr, test: Bits, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    if test.number.known is not None:
        return then() if test.number.known else otherwise()
    guard = frame.guard
    frame.guard = both(guard, test)
    a = then()
    frame.guard = both(guard, ~test)
    b = otherwise()
    frame.guard = guard
    frame.point_at(node)
    return frame.heap.choose(test, a, b)


def _logic(
    frame: Frame, node: ast.BoolOp, operands: list[ast.expr], read: Callable[[Frame, ast.expr], Any]
) -> Any:
    first = read(frame, operands[0])
    if len(operands) == 1:
        return first
    test, is_and = truth(first), isinstance(node.op, ast.And)
    if isinstance(first, Bits) and (is_and or first.kind == "bool"):
        # Where it is the result, its value is known.
        first = Bits(lifted(not is_and).number, first.kind)
    sides = [lambda: _logic(frame, node, operands[1:], read), lambda: first]
    return _branch(frame, node, test, *(sides if is_and else sides[::-1]))


def _comparison(frame: Frame, node: ast.Compare, left: Any, place: int) -> Any:
    right = evaluate(frame, node.comparators[place])
    frame.point_at(node)
    holds = _COMPARISONS[type(node.ops[place])](left, right)
    if place + 1 == len(node.ops):
        return holds
    rest = partial(_comparison, frame, node, right, place + 1)
    return _branch(frame, node, truth(holds), rest, lambda: False)


def _spread(frame: Frame, nodes: list[ast.expr]) -> list[Any]:
    found: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            found += listed(iterable(frame, node.value))
        else:
            found.append(evaluate(frame, node))
    return found


def _generate(
    frame: Frame, element: ast.expr, loops: list[ast.comprehension], items: Iterable[Any]
) -> Iterator[Any]:
    """`items` are those of the first loop. A list may change as it is read."""
    for item in items if isinstance(items, (list, Once)) else listed(items):
        frame.tick()
        assign(frame, loops[0].target, item)
        if not all(_keeps(frame, test) for test in loops[0].ifs):
            continue
        if loops[1:]:
            yield from _generate(frame, element, loops[1:], iterable(frame, loops[1].iter))
        else:
            yield evaluate(frame, element)


def _keeps(frame: Frame, test: ast.expr) -> bool:
    if (known := condition(frame, test).number.known) is None:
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
