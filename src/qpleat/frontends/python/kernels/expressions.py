"""Evaluates expressions: in Python where all is known, and otherwise as operations."""

from __future__ import annotations

import ast
import builtins
import math
import operator
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from qpleat.diagnostics import CompileError
from qpleat.frontends.python.kernels import library, numbers, scalars, sequences
from qpleat.frontends.python.kernels.body import Body
from qpleat.frontends.python.kernels.definition import Definition
from qpleat.frontends.python.kernels.merging import choose
from qpleat.frontends.python.kernels.values import (
    Array,
    Iteration,
    List,
    Names,
    Qubits,
    described,
    is_known,
    like,
    not_known,
    plain,
)
from qpleat.ir import I1, Operation, Value
from qpleat.staging.joins import UNASSIGNED, Missing

_PHRASES = {
    "JoinedStr": "an f-string",
    "NamedExpr": "`:=`",
    "FunctionDef": "a nested function",
    "ClassDef": "a class",
    "ImportFrom": "`import`",
    "Delete": "`del`",
    "Dict": "a dict display",
    "DictComp": "a dict display",
    "GeneratorExp": "a generator here",
    "Set": "a set",
    "SetComp": "a set",
    "Starred": "`*` here",
}


class Linker(Protocol):
    """What one kernel needs from the program that it is a part of."""

    doubt: int
    """Not 0 if a run may never get here."""
    loops: dict[Operation, ast.stmt]
    outgrown: Collection[ast.stmt]
    """The loops whose numbers are right only if they are written out."""

    def adopt(self, b: Body, value: Any) -> Any: ...
    def attribute(self, owner: Any, name: str) -> Any: ...
    def can_call(self, callee: Any) -> bool: ...
    def call(self, b: Body, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any: ...


class Expressions:
    def __init__(
        self, linker: Linker, b: Body, definition: Definition, names: dict[str, Any]
    ) -> None:
        self.linker, self.b, self.definition = linker, b, definition
        self.names = Names(names)

    def at(self, node: ast.expr | ast.stmt | ast.pattern) -> None:
        self.b.where = self.definition.text.at(node.lineno, node.col_offset)

    def refusal(self, node: ast.AST) -> CompileError:
        kind = type(node).__name__
        help = "do this outside the kernel, and pass the result in"
        return self.b.unsupported(_PHRASES.get(kind, f"`{kind.lower()}`"), help)

    def evaluate(self, node: ast.expr) -> Any:
        outer = self.b.where
        self.at(node)
        if (rule := getattr(self, f"_{type(node).__name__.lower()}", None)) is None:
            raise self.refusal(node)
        value = rule(node)
        self.b.where = outer
        return value

    def test(self, node: ast.expr) -> Any:
        """The truth of an expression, whose operands need not then be of one type."""
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node.op, node.values, self.test)
        return scalars.truth(self.b, self.evaluate(node))

    def python(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        return self.linker.adopt(self.b, self.b.python(function, *arguments, **keywords))

    def assign(self, target: ast.expr, value: Any) -> None:
        b = self.b
        if isinstance(target, ast.Name):
            if isinstance(value, Iteration):
                raise b.unsupported("an iterator in a variable", "loop over it, or use list(...)")
            self.names[target.id] = value
        elif isinstance(target, (ast.Tuple, ast.List)):
            values = sequences.items(b, value)
            if starred := [each for each in target.elts if isinstance(each, ast.Starred)]:
                raise self.refusal(starred[0])
            if len(values) != len(target.elts):
                message = f"there are {len(values)} values for {len(target.elts)} names"
                raise b.error("SizeMismatch", message, "give each value a name")
            for pair in zip(target.elts, values, strict=True):
                self.assign(*pair)
        else:
            sequences.write(b, self.place(target), value)

    def place(self, target: ast.expr) -> Array:
        if isinstance(target, ast.Subscript):
            base = self.evaluate(target.value)
            if isinstance(base, Array):
                part: Array = sequences.view(self.b, base, self._key(base, target.slice))
                return part
        help = "only names and the elements of arrays change; make an array with `zeros`"
        raise self.b.unsupported("this assignment", help)

    def binary(self, op: ast.operator, left: Any, right: Any) -> Any:
        b, kind = self.b, type(op)
        runs = [isinstance(v, tuple) or (isinstance(v, Qubits) and v.shape) for v in (left, right)]
        if kind is ast.Add and all(runs):
            b.write_out(sum(sequences.iteration(b, each).count for each in (left, right)))
            return like(left, sequences.items(b, left) + sequences.items(b, right))
        if kind is ast.Mult and any(runs):
            run, times = (left, right) if runs[0] else (right, left)
            items, times = sequences.items(b, run), b.size(times, "a list's length")
            b.write_out(len(items) * times)
            return like(run, items * times)
        return self.linker.adopt(b, scalars.binary(b, kind, left, right))

    # One method for each kind of node

    def _constant(self, node: ast.Constant) -> Any:
        return node.value

    def _name(self, node: ast.Name) -> Any:
        name, function, b = node.id, self.definition.function, self.b
        code = function.__code__
        if name in self.names or name in code.co_varnames + code.co_cellvars:
            value = self.names[name]
            if value == UNASSIGNED:
                raise b.error("Undefined", f"`{name}` {value.reason}", "give it a value first")
            if isinstance(value, Missing):
                help = "give it a value on every path; only numbers can differ between paths"
                raise not_known(f"`{name}` {value.reason}", value.cause, b.where, help)
            return value
        if name in code.co_freevars and function.__closure__:
            cell = function.__closure__[code.co_freevars.index(name)]
            return self.python(getattr, cell, "cell_contents")
        for scope in function.__globals__, vars(builtins):
            if name in scope:
                return self.linker.adopt(b, scope[name])
        raise b.error("Undefined", f"`{name}` is not defined", "gates are in `qpleat.gates`")

    def _tuple(self, node: ast.Tuple) -> Any:
        return tuple(self._spread(node.elts))

    def _list(self, node: ast.List) -> Any:
        return List(self._spread(node.elts))

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += sequences.items(self.b, self.evaluate(node.value))
            else:
                values.append(self.evaluate(node))
        return values

    def _listcomp(self, node: ast.ListComp) -> Any:
        outer, self.names = self.names, Names(self.names)
        try:
            return List([self.evaluate(node.elt) for _ in self._clauses(node.generators)])
        finally:
            self.names = outer

    def _clauses(self, clauses: Sequence[ast.comprehension]) -> Iterator[None]:
        if not clauses:
            yield
            return
        for item in sequences.items(self.b, self.evaluate(clauses[0].iter)):
            self.assign(clauses[0].target, item)
            if all(self.b.size(self.test(each), "a list's filter") for each in clauses[0].ifs):
                yield from self._clauses(clauses[1:])

    def _slice(self, node: ast.Slice) -> Any:
        parts = node.lower, node.upper, node.step
        return slice(*[part and self.evaluate(part) for part in parts])

    def _key(self, base: Any, node: ast.expr) -> Any:
        key = self.evaluate(node)
        if isinstance(base, Array) and numbers.is_numpy(base.root.dtype):
            # NumPy takes a list for several positions on one axis, and a bool for a mask.
            for part in key if type(key) is tuple else [key]:
                if not isinstance(part, slice) and numbers.widest(self.b, part) == I1:
                    raise self.b.mismatch("an int", part, "use int(...)")
        return key

    def _subscript(self, node: ast.Subscript) -> Any:
        key = self._key(base := self.evaluate(node.value), node.slice)
        if is_known(base) and not isinstance(base, tuple):
            parts = (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)
            if is_known(parts):
                return self.python(operator.getitem, base, key)
            if not isinstance(base, range) or isinstance(key, slice):
                self.b.size(next(part for part in parts if not is_known(part)), "this key")
        return sequences.subscript(self.b, base, key)

    def _attribute(self, node: ast.Attribute) -> Any:
        base, name = self.evaluate(node.value), node.attr
        if isinstance(base, tuple) and hasattr(list, name) and not hasattr(base, name):
            help = "lists do not change: write `a = a + [b]`, or make an array with `zeros`"
            raise self.b.unsupported(f"`.{name}` of a list", help)
        if is_known(base):
            return self.python(self.linker.attribute, base, name)
        if isinstance(base, Array):
            shape = base.shape
            known = {"shape": shape, "ndim": len(shape), "size": math.prod(shape)}
            known["T"] = replace(base, shape=shape[::-1], strides=base.strides[::-1])
            known["dtype"] = sequences.dtype_of(base)
            known["copy"] = partial(sequences.copy, array=base)
            if name in known:
                return known[name]
        raise self.b.unsupported(f"`.{name}` of {described(base)}", "write it with a loop")

    def _unaryop(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return self.b.do("xori", self.test(node.operand), True)
        value = self.evaluate(node.operand)
        is_bool = isinstance(plain(value), bool) or (isinstance(value, Value) and value.type is I1)
        if is_bool and isinstance(node.op, ast.Invert):
            # It flips NumPy's bools, but makes -1 or -2 of Python's.
            raise self.b.unsupported("`~` on a bool", "use `not`")
        return scalars.unary(self.b, type(node.op), value)

    def _binop(self, node: ast.BinOp) -> Any:
        return self.binary(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def _boolop(self, node: ast.BoolOp) -> Any:
        return self._short_circuit(node.op, node.values, self.evaluate)

    def _short_circuit(
        self, op: ast.boolop, nodes: Sequence[ast.expr], evaluate: Callable[[ast.expr], Any]
    ) -> Any:
        first = evaluate(nodes[0])
        if len(nodes) == 1:
            return first
        sides = [lambda: self._short_circuit(op, nodes[1:], evaluate), lambda: first]
        chosen, other = sides if isinstance(op, ast.And) else sides[::-1]
        return choose(self.b, scalars.truth(self.b, first), chosen, other)

    def _ifexp(self, node: ast.IfExp) -> Any:
        chosen, other = (partial(self.evaluate, side) for side in (node.body, node.orelse))
        return choose(self.b, self.test(node.test), chosen, other)

    def _compare(self, node: ast.Compare) -> Any:
        def chain(left: Any, at: int) -> Any:
            right = self.evaluate(node.comparators[at])
            holds = self._relation(type(node.ops[at]), left, right)
            if at + 1 == len(node.ops):
                return holds
            rest = partial(chain, right, at + 1)
            return choose(self.b, scalars.truth(self.b, holds), rest, lambda: holds)

        return chain(self.evaluate(node.left), 0)

    def _relation(self, op: type, left: Any, right: Any) -> Any:
        b = self.b
        if op in (ast.Is, ast.IsNot):
            are_objects = is_known((left, right)) and not isinstance(left, tuple)
            if not (left is None or right is None or are_objects):
                raise b.unsupported("`is` on run-time values", "use `==`")
            return (left is right) == (op is ast.Is)
        if op in (ast.In, ast.NotIn):
            found = False
            if is_known((left, right)):
                found = self.python(operator.contains, right, left)
            else:
                for item in sequences.items(b, right):
                    found = b.do("ori", found, self._relation(ast.Eq, left, item))
            return b.do("xori", found, op is ast.NotIn)
        return scalars.compare(b, op, left, right)

    def _call(self, node: ast.Call) -> Any:
        b, callee = self.b, self.evaluate(node.func)
        given: list[ast.expr] = list(node.args)
        first = given[0] if given else None
        if isinstance(first, ast.GeneratorExp) and callee in (sum, min, max, list, tuple):
            # These use all of a generator at once, so that it is the same as a list.
            given[0] = ast.copy_location(ast.ListComp(first.elt, first.generators), first)
        arguments, keywords = self._spread(given), {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise b.unsupported("`**` in a call", "name each argument")
            keywords[keyword.arg] = self.evaluate(keyword.value)
        if self.linker.can_call(callee):
            return self.linker.call(b, callee, arguments, keywords)
        values = (*arguments, *keywords.values())
        if library.is_pure(callee) and is_known(values):
            return self.python(callee, *arguments, **keywords)
        is_method = isinstance(callee, partial) and callee.func is sequences.copy
        if rule := callee if is_method else library.rule_for(callee):
            return library.apply(b, callee, rule, arguments, keywords)
        name = ast.unparse(node.func)
        if library.is_pure(callee):
            cause = next((value for value in values if isinstance(value, Value)), None)
            help = "pass it known numbers, or write it as a kernel"
            raise not_known(f"`{name}` takes only known values", cause, b.where, help)
        help = "decorate it with @qpleat.kernel, or call it outside and pass the result in"
        raise b.unsupported(f"a call of `{name}`", help)
