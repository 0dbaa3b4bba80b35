"""Python's built-in functions that would otherwise branch on their arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from qpleat.frontends.python.bits import Bits, binary, exact, lifted, power, select, truth
from qpleat.frontends.python.signals import refusal


def _any(items: Iterable[Any]) -> Bits:
    return Bits.concat(*map(truth, items)) != 0  # type: ignore[no-any-return]


def _all(items: Iterable[Any]) -> Bits:
    return ~_any(~truth(item) for item in items)


def _extreme(is_least: bool) -> Callable[..., Bits]:
    def function(*items: Any, **options: Any) -> Bits:
        if options:
            message = f"`min` and `max` of the inputs take no `{next(iter(options))}`"
            raise refusal(message, "compare the items in a loop")
        values = list(map(lifted, items[0] if len(items) == 1 else items))
        # A negative int would wrap if it met Bits.
        best, *others = map(exact, values) if any(v.number.low < 0 for v in values) else values
        for item in others:
            best = select(item < best if is_least else item > best, item, best)
        return best

    return function


def _pow(base: Any, exp: Any, mod: Any = None) -> Bits:
    return power(lifted(base), lifted(exp), mod)


def is_instance(value: Any, kind: Any) -> bool:
    models: dict[object, object] = {"int": 0, "bool": False}
    return isinstance(models.get(value.kind, value) if isinstance(value, Bits) else value, kind)


ON_BITS: dict[object, Callable[..., Any]] = {
    abs: lambda value: select(value < 0, -value, value),
    all: _all,
    any: _any,
    bool: truth,
    divmod: lambda a, b: (binary("floordiv", a, b), binary("mod", a, b)),
    int: exact,
    max: _extreme(False),
    min: _extreme(True),
    pow: _pow,
}

REFUSED = (eval, exec, globals, id, input, iter, locals, next, open, print, repr, setattr, vars)
"""They have effects, or would see the compiler's objects rather than the function's values."""
