"""The `kernel` decorator, and the object that it makes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import FunctionType
from typing import Any, overload

from qpleat import limits
from qpleat.frontends.python.kernels.definition import Applied, Definition
from qpleat.frontends.python.kernels.entry import Invocation
from qpleat.ir import Program


@dataclass(frozen=True, repr=False)
class Kernel(Applied):
    """A Python function or a gate, as a callable value."""

    regions: bool = True
    """False if its programs are single-level state machines."""

    @property
    def adjoint(self) -> Kernel:
        """Its inverse."""
        return replace(self, is_adjoint=not self.is_adjoint)

    @property
    def controlled(self) -> Kernel:
        """It takes a list of controls, and then this one's arguments."""
        return replace(self, layers=self.layers + 1)

    @limits.deep_recursion()
    def program(self, /, *arguments: Any, **keywords: Any) -> Program:
        """The program that calls it once. Its outputs are what the kernel returns."""
        return Invocation(self, arguments, keywords, watch=False).program(self.regions)

    @limits.deep_recursion()
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Runs the program of a kernel without qubits on the interpreter, and gives its result."""
        return Invocation(self, arguments, keywords, watch=True).value(self.regions)

    def __repr__(self) -> str:
        functors = ".adjoint" * self.is_adjoint + ".controlled" * self.layers
        return f"<kernel {self.definition.name}{functors}>"


@overload
def kernel(function: Callable[..., Any], /, *, regions: bool = True) -> Kernel: ...
@overload
def kernel(*, regions: bool = True) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(function: Any = None, /, *, regions: bool = True) -> Any:
    """Makes a kernel of a function. With `regions=False` its programs have no nested regions."""
    if function is None:
        return partial(kernel, regions=regions)
    if isinstance(function, Kernel):
        return replace(function, regions=regions)
    if not isinstance(function, FunctionType):
        raise TypeError(f"@kernel takes a Python function, not {type(function).__name__}")
    return Kernel(Definition(function), regions=regions)
