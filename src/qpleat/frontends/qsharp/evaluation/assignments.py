"""Stages patterns and assignments. An array that only its variable holds is changed in place."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from sys import getrefcount
from typing import Any

from qpleat.frontends.qsharp import syntax
from qpleat.frontends.qsharp.evaluation import arrays
from qpleat.frontends.qsharp.evaluation.arrays import MAX_ELEMENTS, UNSHARED
from qpleat.frontends.qsharp.evaluation.expressions import Expressions
from qpleat.frontends.qsharp.evaluation.machine import Env, Staged
from qpleat.frontends.qsharp.values import Span

Binder = Callable[[Env, Any], None]


class Assignments(Expressions):
    def binder(self, pattern: syntax.Node) -> Binder:
        """For a pattern, or a place that is a name, a hole or a tuple of those."""
        if isinstance(pattern, (syntax.TuplePattern, syntax.Tuple)):
            parts = [self.binder(element) for element in pattern.elements]
            slots = [self.slots.get(element, 0) for element in pattern.elements]
            if slots and slots == list(range(slots[0], slots[0] + len(slots))) and slots[0]:
                whole = slice(slots[0], slots[-1] + 1)
                return lambda env, value: env.__setitem__(whole, value)

            def spread(env: Env, value: Any) -> None:
                for part, own in zip(parts, value, strict=True):
                    part(env, own)

            return spread
        slot = self.slot(pattern.target if isinstance(pattern, syntax.Name) else pattern)

        def bind(env: Env, value: Any) -> None:
            env[slot] = value

        return bind

    def _let(self, node: syntax.Let) -> Staged:
        return self._store(node.pattern, self.stage(node.value))

    def _store(self, place: syntax.Node, value: Staged) -> Staged:
        if isinstance(place, syntax.Index):
            return self._store_element(place, value)
        if isinstance(place, (syntax.Bind, syntax.Name)):
            slot = self.slot(place.target if isinstance(place, syntax.Name) else place)

            def store(env: Env) -> Any:
                env[slot] = value(env)
                return ()

            return store
        bind = self.binder(place)

        def unpack(env: Env) -> Any:
            bind(env, value(env))
            return ()

        return unpack

    def _assign(self, node: syntax.Assign) -> Staged:
        place, symbol, value = node.place, node.operator, node.value
        if symbol is None and isinstance(value, syntax.Update) and _same(place, value.value):
            place = syntax.Index(value.location, place, value.index)
            value = value.replacement
        elif symbol is None and isinstance(value, syntax.Binary) and _same(place, value.left):
            symbol, value = value.operator, value.right
        if symbol is None:
            return self._store(place, self.stage(value))
        if symbol == "+" and isinstance(place, syntax.Name) and not self.survey.of(value).writes:
            return self._add(node, place, self.stage(value))
        if node.operator == "+" and isinstance(place, syntax.Name):
            return self._add_writing(node, place, self.stage(value))
        return self._store(place, self.stage(syntax.Binary(node.location, symbol, place, value)))

    def _add(self, node: syntax.Node, place: syntax.Name, value: Staged) -> Staged:
        slot, spare = self.slot(place.target), self.slot("operand")
        add = self.arithmetic(node, "+", itemgetter(slot), itemgetter(spare))

        def extend(env: Env) -> Any:
            more = value(env)
            held = env[slot]
            if (
                held.__class__ is list
                and more.__class__ is list
                and getrefcount(held) <= UNSHARED
                and len(held) + len(more) <= MAX_ELEMENTS
            ):
                held += more
            else:
                env[spare] = more
                env[slot] = add(env)
                env[spare] = None
            return ()

        return extend

    def _add_writing(self, node: syntax.Node, place: syntax.Name, value: Staged) -> Staged:
        """`+=` reads an array after its operand, which may assign to it, and all else before."""
        slot = self.slot(place.target)

        def operand(env: Env) -> Any:
            before = env[slot]
            more = value(env)
            if not isinstance(before, (list, Span)):
                env[slot] = before
            return more

        return self._add(node, place, operand)

    def _store_element(self, place: syntax.Index, value: Staged) -> Staged:
        slots = self.slot((place, "index")), self.slot((place, "value"))
        index = self.stage(place.index)
        parts: list[Staged] = [self.stage(place.array), itemgetter(slots[0]), itemgetter(slots[1])]
        by_copy = self._store(place.array, self.located(place, arrays.update, *parts))
        whole = place.array
        slot = self.slot(whole.target) if isinstance(whole, syntax.Name) else 0

        def store(env: Env) -> Any:
            at = index(env)
            new = value(env)
            held = env[slot]
            if (
                held.__class__ is list
                and at.__class__ is int
                and 0 <= at < len(held)
                and getrefcount(held) <= UNSHARED
            ):
                held[at] = new
                return ()
            env[slots[0]], env[slots[1]] = at, new
            return by_copy(env)

        return store


def _same(a: syntax.Expression, b: syntax.Expression) -> bool:
    return isinstance(a, syntax.Name) and isinstance(b, syntax.Name) and a.target is b.target
