"""The `classical` decorator, and the object that it makes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any, overload

from qpleat.dialects import ccirc
from qpleat.frontends.python.bits import Bits
from qpleat.frontends.python.definition import BUILD, Build, Declared, widths
from qpleat.frontends.python.signals import Signal
from qpleat.ir import Program
from qpleat.oracles.values import Embeddable
from qpleat.semantics.classical import evaluate


class Classical(Embeddable):
    """A function from bits to bits. Calling it on integers evaluates its circuit."""

    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[..., Any], inverse: Classical | None = None) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"@classical takes a Python function, not {type(function).__name__}")
        functools.update_wrapper(self, function)
        self.inverse = inverse
        """The function that was given as undoing this one."""
        self._declared = Declared(function)
        self._build: Build | None = None

    def definition(self) -> Program:
        """A new program of `ccirc.circuit`s, whose attribute `circuit` names this one's."""
        return self._program().clone()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        declared = self._declared
        given = declared.bind(arguments, keywords)
        if BUILD.get(None) and any(isinstance(value, Bits) for value in given):
            return declared(*arguments, **keywords)
        numbers, sizes = list(map(operator.index, given)), widths(declared.inputs)
        for name, number, size in zip(declared.signature.parameters, numbers, sizes, strict=True):
            if number >> size:
                raise ValueError(f"`{name}` must be from 0 to 2**{size} - 1")
        program = self._program()
        result = evaluate(program, ccirc.top(program), ccirc.joined(numbers, sizes))
        found = declared.results(Signal(result, sum(widths(declared.outputs))))
        return tuple(map(_plain, found)) if declared.is_tuple else _plain(found)

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return f"<classical function {self.__qualname__}>"

    def _program(self) -> Program:
        if self._build is None or self._build.captures.have_changed():
            self._build = Build(self._declared)
        return self._build.program


def _plain(value: Bits) -> int:
    return bool(value) if value.kind == "bool" else int(value)


@overload
def classical(
    function: Callable[..., Any], /, *, inverse: Callable[..., Any] | None = None
) -> Classical: ...
@overload
def classical(*, inverse: Callable[..., Any] | None = None) -> Callable[[Any], Classical]: ...
def classical(function: Any = None, /, *, inverse: Any = None) -> Any:
    """Makes a circuit of a function on `Bits[n]`. `inverse` is a function that undoes it."""
    if function is None:
        return functools.partial(classical, inverse=inverse)
    if inverse is not None and not isinstance(inverse, Classical):
        inverse = Classical(inverse)
    return Classical(function, inverse)
