"""A kernel's Python function, and the values that apply functors to it."""

from __future__ import annotations

import ast
import inspect
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType

from qpleat.diagnostics import CompileError
from qpleat.frontends.python.kernels.liveness import live_out
from qpleat.frontends.python.kernels.loop_else import without_loop_else
from qpleat.frontends.python.kernels.primitives import Primitive
from qpleat.frontends.python.source import Text


class Definition:
    """The source is kept as it was when the function was defined."""

    def __init__(self, function: FunctionType) -> None:
        self.function, self.text = function, Text(function)
        self.name = function.__name__.strip("<>")
        self.location = self.text.at(function.__code__.co_firstlineno).named(self.name)
        self.signature = inspect.signature(function, follow_wrapped=False)

    @cached_property
    def statements(self) -> list[ast.stmt]:
        if inspect.iscoroutinefunction(self.function) or inspect.isgeneratorfunction(self.function):
            message = "a kernel cannot be a generator or a coroutine"
            raise CompileError("Unsupported", message, self.location, "return its results")
        if (tree := self.text.tree()) is None:
            message = f"the source of `{self.name}` is not available"
            help = "define the function in a file or a notebook"
            raise CompileError("NoSource", message, self.location, help)
        if isinstance(tree, ast.Lambda):
            return [ast.copy_location(ast.Return(tree.body), tree.body)]
        return without_loop_else(tree.body)

    @cached_property
    def live_out(self) -> dict[ast.AST, list[str]]:
        return live_out(self.statements)


@dataclass(frozen=True, repr=False)
class Applied:
    """A function or a gate, with any functors that have been applied to it."""

    definition: Definition | Primitive
    is_adjoint: bool = False
    layers: int = 0
    """How many arrays of controls it takes."""
