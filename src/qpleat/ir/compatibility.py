"""Marks that say whether a pass or a rewrite pattern understands nested regions."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar

from qpleat.diagnostics import Diagnostic, warn
from qpleat.ir.operation import Operation
from qpleat.ir.program import Program, TopBlock, nested_refusal
from qpleat.ir.rewriter import Rewriter

Class = TypeVar("Class", bound=type)


def region_compatible(cls: Class) -> Class:
    """Lets a pass or a pattern run on programs with nested regions."""
    if getattr(cls, "_is_single_level", False):
        raise TypeError(f"{cls.__name__} is marked single-level only, or its base class is")
    cls.supports_regions = True  # type: ignore[attr-defined]
    return cls


def single_level_only(cls: Class) -> Class:
    """Keeps a pass or a pattern from nested regions, even when it is called directly.

    Given such a program, or an operation of one, each public method warns and returns None. Those
    of a lowering raise an error, since its output cannot be done without.
    """
    cls.supports_regions = False  # type: ignore[attr-defined]
    cls._is_single_level = True  # type: ignore[attr-defined]
    members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    for name, member in members.items():
        if name.startswith("_"):
            continue
        if isinstance(member, FunctionType):
            setattr(cls, name, _guarded(member, cls))
        elif isinstance(member, (staticmethod, classmethod)):
            setattr(cls, name, type(member)(_guarded(member.__func__, cls)))
    return cls


def _guarded(method: Callable[..., Any], cls: type) -> Callable[..., Any]:
    @wraps(method)
    def guard(*arguments: Any, **keywords: Any) -> Any:
        refusal = _refusal(f"{cls.__name__}.{method.__name__}", (*arguments, *keywords.values()))
        if refusal is None:
            return method(*arguments, **keywords)
        if not getattr(cls, "in_place", True):
            raise refusal.as_error()
        warn(refusal)
        return None

    return guard


def _refusal(name: str, arguments: tuple[Any, ...]) -> Diagnostic | None:
    # The driver has checked already, and a search at every match would take quadratic time.
    if any(isinstance(given, Rewriter) and given.is_single_level for given in arguments):
        return None
    for given in arguments:
        if isinstance(given, Operation):
            top = [given, *given.ancestors()][-1]
            given = top.parent.program if isinstance(top.parent, TopBlock) else top
        if isinstance(given, (Program, Operation)):
            refusal = nested_refusal(f"'{name}'", given.walk())
            if refusal is not None:
                return refusal
    return None
