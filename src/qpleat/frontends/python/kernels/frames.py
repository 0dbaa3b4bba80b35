"""Reads a whole kernel. Its `return` means one thing in each of the three places that it can be."""

from __future__ import annotations

import ast
from typing import Any

from qpleat.dialects import arith, flow
from qpleat.frontends.python.kernels import numbers
from qpleat.frontends.python.kernels.loops import Loops
from qpleat.frontends.python.kernels.merging import Home, settled
from qpleat.frontends.python.kernels.values import Retry, Types, held_as, is_known, is_scalar
from qpleat.ir import I1, FunctionType


class NeedsCaller(Exception):
    """The kernel returns what a function of the IR cannot, so it is written out in its caller."""


class _Frame(Loops):
    def read(self) -> None:
        self.run(self.definition.statements)
        if self.is_alive:
            self.b.where = self.definition.location
            self.leave(None)

    def run_return(self, node: ast.Return) -> None:
        self.leave(self.evaluate(node.value) if node.value else None)
        self.returns += 1
        self.is_alive = False

    def leave(self, value: Any) -> None:
        raise NotImplementedError

    def keep(self, home: Home, value: Any) -> None:
        if not home.is_empty and (home.form is None) != (value is None):
            raise self.missing_return()
        home.store(value)

    def missing_return(self) -> Exception:
        message = f"`{self.definition.name}` returns a value on some paths, and none on others"
        return self.b.error("MissingReturn", message, "return a value on every path")


class Entry(_Frame):
    """What it returns goes to output variables, followed by the arrays in `watched`."""

    watched: tuple[Any, ...] = ()

    def outputs(self) -> tuple[Any, Any]:
        self._homes = [Home(self.b, name, name, True) for name in ("result", "argument")]
        self.read()
        result, watched = (None if home.is_empty else home.form for home in self._homes)
        return result, watched or ()

    def leave(self, value: Any) -> None:
        self._homes[0].is_last = not self.returns and not self.b.depth
        self.keep(self._homes[0], value)
        self._homes[1].store(self.watched)
        if self.b.depth:
            self.linker.doubt += 1
            self.jump(flow.Return(self.b.where))


class Called(_Frame):
    """A function of the IR. If its one `return` is of a known value, that is `result`."""

    result: Any = None
    types: Types | None = None
    """Those of the run-time number that it returns."""

    def leave(self, value: Any) -> None:
        b, function = self.b, self.b.function
        have = function.function_type.results
        if self.returns and bool(have) == (value is None):
            raise self.missing_return()
        if is_known(value) and not self.returns and not b.depth:
            self.result = value
        elif value is None:
            if b.depth:
                self.jump(flow.Return(b.where))
        elif is_scalar(value):
            types = self.types = settled(b, "result", value, self.types)
            function.function_type = FunctionType(function.function_type.inputs, [held_as(types)])
            self.jump(flow.Return(b.where, [b.value(numbers.widened(b, value, types, None))]))
        else:
            raise NeedsCaller
        self.linker.doubt += bool(b.depth)

    def read(self) -> None:
        super().read()
        b = self.b
        if (results := b.function.function_type.results) and b.emitter.is_reachable:
            self.jump(flow.Return(b.where, [b.value(arith.wrapped(0, results[0]))]))


class WrittenOut(_Frame):
    """A part of its caller. If it can return early, it is in a loop of one trip."""

    _result: Any = None

    def result(self) -> Any:
        b = self.b
        self._depth, self._home = b.depth, Home(b, (self.path, "result"), "result")
        if (self.path, "early") not in b.notes:
            self.read()
            return self._result
        self.returned = b.variable("returned", I1)
        b.store(self.returned, False)
        with b.within(b.new_for(0, 0).body.block):
            self.read()
        return None if self._home.is_empty else self._home.load()

    def leave(self, value: Any) -> None:
        b = self.b
        if self.returned:
            if not _is_placed(value):
                help = "return it once, at the end"
                raise b.unsupported("an early `return` of a part that is chosen at run time", help)
            self.keep(self._home, value)
            b.store(self.returned, True)
            self.jump(flow.Break(b.where))
        elif b.depth == self._depth:
            self._result = value
        else:
            b.notes[self.path, "early"] = True
            raise Retry


def _is_placed(value: Any) -> bool:
    """Whether it holds no position that only the block it is in can see."""
    if isinstance(value, tuple):
        return all(map(_is_placed, value))
    return is_scalar(value) or is_known(value) or isinstance(getattr(value, "offset", None), int)
