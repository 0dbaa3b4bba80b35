"""Runs a function's body on every input at once.

Both sides of a branch on the inputs are run, and each variable is then a choice between its two
values. `break`, `continue` and `return` set their path aside, with its guard, until paths meet.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from qpleat.diagnostics import CompileError
from qpleat.frontends.python.bits import Bits, BitsType, lifted, truth
from qpleat.frontends.python.expressions import (
    MAX_TRIPS,
    assign,
    both,
    condition,
    evaluate,
    iterable,
    operate,
    store,
    too_long,
    unsupported,
)
from qpleat.frontends.python.signals import refusal
from qpleat.frontends.python.source import Definition

if TYPE_CHECKING:
    from qpleat.frontends.python.frames import Frame

ALWAYS = lifted(True)

_MAX_UNDECIDED_TRIPS = 1024


class Path(NamedTuple):
    guard: Bits
    variables: dict[str, Any]


class Poison(NamedTuple):
    """A variable that has no one value once paths have met. It is an error only to read it."""

    reason: str


def run(frame: Frame, tree: Definition, convert: Callable[[Any], Any]) -> Any:
    """The function's result, with `convert` applied to each value that is returned."""
    frame.convert = convert
    if isinstance(tree, ast.Lambda):
        return convert(evaluate(frame, tree.body))
    if _block(frame, tree.body):
        frame.point_at(tree.body[-1])
        frame.returns.append((_here(frame), convert(None)))
    result = frame.returns[-1][1]
    for path, value in reversed(frame.returns[:-1]):
        result = frame.heap.choose(path.guard, value, result)
    if frame.is_captured:
        _meet(frame, [path for path, _ in frame.returns], ALWAYS)
    return result


def _block(frame: Frame, statements: list[ast.stmt]) -> bool:
    """Whether any input gets past them."""
    return all(map(partial(_statement, frame), statements))


def _statement(frame: Frame, node: ast.stmt) -> bool:
    frame.point_at(node)
    match node:
        case ast.Assign():
            value = evaluate(frame, node.value)
            for target in node.targets:
                assign(frame, target, value)
        case ast.AugAssign():
            _update(frame, node)
        case ast.AnnAssign() if node.value:
            value, declared = evaluate(frame, node.value), frame.annotation(node.annotation)
            assign(frame, node.target, declared(value) if type(declared) is BitsType else value)
        case ast.If():
            return _if(frame, node)
        case ast.For():
            items = iterable(frame, node.iter)
            is_open = isinstance(items, range) and bool(items[MAX_TRIPS:])
            if is_open and not _may_leave(node):
                raise too_long()
            return _loop(frame, node, items, is_open)
        case ast.While(test=ast.Constant(value=True)) if not _may_leave(node):
            raise refusal("this loop never ends", "give it a `break`", "UnboundedLoop")
        case ast.While():
            return _loop(frame, node, itertools.repeat(None), True)
        case ast.Break() | ast.Continue():
            frame.loops[-1][isinstance(node, ast.Continue)].append(_here(frame))
            return False
        case ast.Return():
            value = node.value and evaluate(frame, node.value)
            frame.point_at(node)
            frame.returns.append((_here(frame), frame.convert(value)))
            return False
        case ast.Expr():
            evaluate(frame, node.value)
        case ast.FunctionDef() if not node.decorator_list:
            frame.variables[node.name] = frame.closure(node)
        case ast.Assert():
            if condition(frame, node.test).number.known != 1:
                message = "this assertion is not known to hold for every input"
                raise refusal(message, "a circuit cannot fail; assert only of constants")
        case ast.Pass() | ast.AnnAssign():
            pass
        case _:
            raise unsupported(node)
    return True


def _update(frame: Frame, node: ast.AugAssign) -> None:
    target = node.target
    if isinstance(target, ast.Subscript):
        whole, index = evaluate(frame, target.value), evaluate(frame, target.slice)
        old = frame.heap.element(whole, index)
    else:
        old = evaluate(frame, target)
    given = evaluate(frame, node.value)
    frame.point_at(node)
    if isinstance(old, list) and isinstance(node.op, ast.Add | ast.Mult):
        method = old.__iadd__ if isinstance(node.op, ast.Add) else old.__imul__
        new = frame.call(method, [given], {})
    elif isinstance(old, Iterable) and not isinstance(old, (Bits, tuple, str, bytes)):
        raise unsupported(node)
    else:
        new = operate(node.op, old, given)
    if isinstance(target, ast.Subscript):
        store(frame, target, whole, index, new)
    else:
        assign(frame, target, new)


def _here(frame: Frame) -> Path:
    return Path(frame.guard, frame.variables)


def _if(frame: Frame, node: ast.If) -> bool:
    test = condition(frame, node.test)
    if test.number.known is not None:
        return _block(frame, node.body if test.number.known else node.orelse)
    guard, variables = _here(frame)
    ends, is_whole = [], True
    for side, body in (test, node.body), (~test, node.orelse):
        frame.guard = start = both(guard, side)
        frame.variables = dict(variables)
        if _block(frame, body):
            ends.append(_here(frame))
        is_whole &= frame.guard is start
    frame.point_at(node)
    return _meet(frame, ends, guard if is_whole and len(ends) == 2 else None, test)


def _loop(frame: Frame, node: ast.For | ast.While, items: Iterable[Any], is_open: bool) -> bool:
    """A loop is open if its items do not end within the limit."""
    guard, returns = frame.guard, len(frame.returns)
    broken: list[Path] = []
    finished: list[Path] = []
    undecided = 0
    for item in items:
        frame.point_at(node)
        frame.tick()
        before = frame.guard
        if isinstance(node, ast.For):
            assign(frame, node.target, item)
        elif (test := condition(frame, node.test)).number.known == 0:
            finished.append(_here(frame))
            break
        elif test.number.known is None:
            finished.append(Path(both(frame.guard, ~test), dict(frame.variables)))
            frame.guard = both(frame.guard, test)
        start, exits = frame.guard, len(broken) + len(frame.returns)
        frame.loops.append((broken, ends := []))
        if _block(frame, node.body):
            ends.append(_here(frame))
        frame.loops.pop()
        frame.point_at(node)
        if not _meet(frame, ends, start if exits == len(broken) + len(frame.returns) else None):
            break
        undecided += is_open and frame.guard is not before
        if undecided > _MAX_UNDECIDED_TRIPS:
            message = f"this loop is not known to end within {_MAX_UNDECIDED_TRIPS:,} trips"
            raise refusal(message, "write `for _ in range(n)` with a `break`", "UnboundedLoop")
    else:
        finished.append(_here(frame))
    outer_exits = _outer_exits(frame)
    if _meet(frame, finished, None) and _block(frame, node.orelse):
        broken.append(_here(frame))
    is_whole = returns == len(frame.returns) and outer_exits == _outer_exits(frame)
    return _meet(frame, broken, guard if is_whole else None)


def _outer_exits(frame: Frame) -> int:
    return sum(map(len, frame.loops[-1])) if frame.loops else 0


def _meet(frame: Frame, paths: list[Path], guard: Bits | None, test: Bits | None = None) -> bool:
    """Goes on from where disjoint paths meet, with their joint guard if that is known.

    `test`, if given, tells the first of two from the second.
    """
    if not paths:
        return False
    frame.guard, frame.variables = paths[-1]
    for path in reversed(paths[:-1]):
        picks, merged = path.guard if test is None else test, {}
        for name in path.variables | frame.variables:
            merged[name] = _either(frame, picks, name, path.variables, frame.variables)
        frame.variables = merged
        if guard is None:
            frame.guard = truth(frame.guard ^ path.guard)
    if guard is not None:
        frame.guard = guard
    return True


def _either(frame: Frame, test: Bits, name: str, a: dict[str, Any], b: dict[str, Any]) -> Any:
    missing = Poison("it is assigned for only some inputs")
    x, y = a.get(name, missing), b.get(name, missing)
    if type(x) is Poison or type(y) is Poison:
        return x if type(x) is Poison else y
    try:
        return frame.heap.choose(test, x, y)
    except CompileError as error:
        if error.code == "LimitExceeded":
            raise
        return Poison(f"at line {error.location.line}, {error.message}")


def _may_leave(loop: ast.stmt) -> bool:
    return any(isinstance(each, ast.Break | ast.Return) for each in ast.walk(loop))
