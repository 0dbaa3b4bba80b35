"""Stages expressions: turns each into a Python closure from the locals to its value."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from qpleat.diagnostics import Location
from qpleat.dialects.arith import signed
from qpleat.frontends.qsharp import library, syntax
from qpleat.frontends.qsharp.evaluation import arrays, operators, routines
from qpleat.frontends.qsharp.evaluation.facts import Survey, has_hole
from qpleat.frontends.qsharp.evaluation.machine import Env, Staged
from qpleat.frontends.qsharp.evaluation.routines import HOLE, Routine
from qpleat.frontends.qsharp.evaluation.text import text_of
from qpleat.frontends.qsharp.values import (
    MAX_INT,
    MIN_INT,
    Big,
    Closure,
    Fault,
    Pauli,
    Qubit,
    Range,
    Record,
    Result,
    Span,
    Vague,
    not_known,
    released,
)


def constant(value: Any) -> Staged:
    return lambda env: value


class Expressions:
    """The expressions that involve no control flow."""

    def __init__(
        self,
        routine_of: Callable[[syntax.Callable | syntax.Struct], Routine],
        new_lambda: Callable[[syntax.Lambda, list[syntax.Bind], bool], Routine],
        is_library: bool,
    ) -> None:
        self.routine_of, self.new_lambda, self.is_library = routine_of, new_lambda, is_library
        self.survey = Survey()
        self.slots: dict[object, int] = {"machine": 0}

    def slot(self, key: object) -> int:
        return self.slots.setdefault(key, len(self.slots))

    def at(self, node: syntax.Node) -> Location | None:
        """A fault in the library is located at the call of it."""
        return None if self.is_library else node.location

    def stage(self, node: syntax.Node) -> Staged:
        staged: Staged = getattr(self, f"_{type(node).__name__.lower()}")(node)
        return staged

    def located(self, node: syntax.Node, rule: Callable[..., Any], *operands: Staged) -> Staged:
        """Applies a rule to the machine and some values."""
        at = self.at(node)

        def apply(env: Env) -> Any:
            return _slowly(env, at, rule, *[operand(env) for operand in operands])

        return apply

    # Values

    def _literal(self, node: syntax.Literal) -> Staged:
        kind, value = node.kind, node.value
        if kind == "Imaginary":
            type = library.lookup("Std.Core.Complex")
            assert isinstance(type, syntax.Struct)
            return constant(Record(type, (0.0, value)))
        if kind in ("Result", "Pauli"):
            return constant((Result if kind == "Result" else Pauli)[value])
        return constant(
            Big(value) if kind == "BigInt" else signed(value) if kind == "Int" else value
        )

    def _interpolation(self, node: syntax.Interpolation) -> Staged:
        def join(m: Any, *values: Any) -> str:
            texts = [text_of(value) for value in values]
            arrays.require_size(sum(map(len, texts)))
            return (Vague if any(isinstance(text, Vague) for text in texts) else str)(
                "".join(texts)
            )

        parts = (constant(p) if isinstance(p, str) else self.stage(p) for p in node.parts)
        return self.located(node, join, *parts)

    def _name(self, node: syntax.Name) -> Staged:
        if isinstance(node.target, syntax.Bind):
            return itemgetter(self.slot(node.target))
        return constant(self._known_callable(node) or node.parts[-1])

    def _tuple(self, node: syntax.Tuple) -> Staged:
        parts = [self.stage(element) for element in node.elements]
        if len(parts) == 2:
            a, b = parts
            return lambda env: (a(env), b(env))
        if len(parts) == 3:
            a, b, c = parts
            return lambda env: (a(env), b(env), c(env))
        return (lambda env: tuple([part(env) for part in parts])) if parts else constant(())

    def _array(self, node: syntax.Array) -> Staged:
        parts = [self.stage(element) for element in node.elements]
        if len(parts) == 1:
            only = parts[0]
            return lambda env: [only(env)]
        return lambda env: [part(env) for part in parts]

    def _repeatedarray(self, node: syntax.RepeatedArray) -> Staged:
        operands = self.stage(node.value), self.stage(node.size)
        return self.located(node, lambda m, value, n: [value] * arrays.require_size(n), *operands)

    def _range(self, node: syntax.Range) -> Staged:
        start, step, stop = (
            constant(default) if part is None else self.stage(part)
            for part, default in ((node.start, None), (node.step, 1), (node.stop, None))
        )
        return lambda env: Range(start(env), step(env), stop(env))

    def _new(self, node: syntax.New) -> Staged:
        type = node.type.target
        assert type is not None
        blank = Record(type, (None,) * len(type.fields))
        names = [each.name for each in node.fields]

        def build(m: Any, record: Record, *values: Any) -> Any:
            for name, value in zip(names, values, strict=True):
                record = arrays.update(m, record, name, value)
            return record

        copied = self.stage(node.copied) if node.copied else constant(blank)
        return self.located(node, build, copied, *[self.stage(each.value) for each in node.fields])

    # Operators

    def _unary(self, node: syntax.Unary) -> Staged:
        symbol, operand = node.operator, self.stage(node.operand)
        if symbol in ("Adjoint", "Controlled"):
            if known := self._known_callable(node):
                return constant(known)
            return self.located(node, lambda m, value: _under(symbol, value), operand)
        if symbol == "!":
            return lambda env: operand(env).value
        if symbol == "+":
            return operand
        at = self.at(node)

        def apply(env: Env) -> Any:
            value = operand(env)
            if value.__class__ is bool:
                return not value
            if value.__class__ is float:
                return -value
            return _slowly(env, at, operators.unary, symbol, value)

        return apply

    def arithmetic(self, node: syntax.Node, symbol: str, left: Staged, right: Staged) -> Staged:
        on_ints, on_doubles = operators.INTEGERS[symbol], operators.DOUBLES.get(symbol)
        at = self.at(node)

        def apply(env: Env) -> Any:
            a = left(env)
            b = right(env)
            kind = a.__class__
            if kind is b.__class__:
                try:
                    if kind is int:
                        value = on_ints(a, b)
                        return value if MIN_INT <= value <= MAX_INT else signed(value)
                    if kind is float and on_doubles:
                        return on_doubles(a, b)
                except Fault as fault:
                    raise fault.at(at) from None
            return _slowly(env, at, operators.binary, symbol, a, b)

        return apply

    def _index(self, node: syntax.Index) -> Staged:
        array, index, at = self.stage(node.array), self.stage(node.index), self.at(node)

        def select(env: Env) -> Any:
            values = array(env)
            position = index(env)
            if position.__class__ is int and position >= 0:
                try:
                    if values.__class__ is Span:
                        return values.owner[values.wires[position]]
                    return values[position]
                except (IndexError, TypeError, Fault):
                    pass
            return _slowly(env, at, arrays.index, values, position)

        return select

    def _field(self, node: syntax.Field) -> Staged:
        name = node.name
        return self.located(node, lambda m, v: arrays.field(v, name), self.stage(node.value))

    def _update(self, node: syntax.Update) -> Staged:
        # The value that is copied is evaluated last.
        operands = map(self.stage, (node.index, node.replacement, node.value))
        return self.located(node, lambda m, at, new, old: arrays.update(m, old, at, new), *operands)

    # Callables

    def _known_callable(self, node: syntax.Expression) -> Closure | None:
        if isinstance(node, syntax.Unary) and node.operator in ("Adjoint", "Controlled"):
            inner = self._known_callable(node.operand)
            return inner and _under(node.operator, inner)
        target = node.target if isinstance(node, syntax.Name) else None
        if isinstance(target, (syntax.Callable, syntax.Struct)):
            return Closure(self.routine_of(target))
        return None

    def _lambda(self, node: syntax.Lambda) -> Staged:
        free = list(self.survey.of(node).reads)
        routine, slots = self.new_lambda(node, free, self.is_library), list(map(self.slot, free))
        return lambda env: Closure(routine, tuple([env[slot] for slot in slots]))

    def _partial(self, node: syntax.Call) -> Staged:
        parts = [self.stage(node.callee)]

        def shape(argument: syntax.Expression) -> Any:
            if isinstance(argument, syntax.Hole):
                return HOLE
            if isinstance(argument, syntax.Tuple) and has_hole(argument):
                return [shape(element) for element in argument.elements]
            parts.append(self.stage(argument))
            return len(parts) - 1

        routine = routines.Partial(shape(node.argument))
        return lambda env: Closure(routine, tuple([part(env) for part in parts]))

    def _call(self, node: syntax.Call, inverted: bool = False) -> Staged:
        if has_hole(node.argument):
            return self._partial(node)
        callee, argument, at = self.stage(node.callee), self.stage(node.argument), self.at(node)
        known, call = self._known_callable(node.callee), routines.call

        def indirect(env: Env) -> Any:
            value = callee(env)
            given = argument(env)
            m = env[0]
            where = m.where = at or m.where
            try:
                return call(m, value, given, inverted)
            except (Fault, AttributeError) as error:
                raise fault_of(error).at(at) from None
            finally:
                m.where = where

        if known is None or known.layers:
            return indirect
        routine, adjoint = known.routine, known.adjoint != inverted
        invoke = routine.invoke

        def direct(env: Env) -> Any:
            given = argument(env)
            m = env[0]
            if at is not None:
                m.where = at
            try:
                if m.watched:
                    m.note_call(routine, adjoint and routine.is_operation, 0)
                return invoke(m, (), given, adjoint)
            except (Fault, AttributeError) as error:
                raise fault_of(error).at(at) from None

        return direct


def _slowly(env: Env, at: Location | None, rule: Callable[..., Any], *values: Any) -> Any:
    m = env[0]
    m.where = at or m.where
    try:
        return rule(m, *values)
    except (Fault, AttributeError) as error:
        raise fault_of(error).at(at) from None


def fault_of(error: Fault | AttributeError) -> Fault:
    """A released qubit has no wire."""
    if isinstance(error, Fault):
        return error
    if isinstance(error.obj, Qubit) and error.name == "wire":
        return released()
    raise error


def _under(functor: str, value: Any) -> Closure:
    if not isinstance(value, Closure):
        raise not_known("this callable")
    if functor == "Adjoint":
        return value._replace(adjoint=not value.adjoint)
    return value._replace(layers=value.layers + 1)
