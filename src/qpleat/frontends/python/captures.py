"""What a classical function has read from outside, so that it is built again if that changes."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from qpleat.frontends.python.source import nested_code

MISSING = object()

_LIBRARIES = sys.stdlib_module_names | {"qpleat", "numpy"}
"""Their own state is not the user's to change."""
_ATOMS = {int, bool, float, str, bytes, type(None)}


class Captures:
    def __init__(self) -> None:
        self._seen: dict[tuple[FunctionType, str], object] = {}
        self._state: list[Any] = []

    def read(self, function: FunctionType, name: str) -> object:
        self._seen[function, name] = found = _current(function, name)
        return found

    def watch(self, function: FunctionType) -> None:
        """For a function that Python runs, whose reads are not seen."""
        for name in _names(function.__code__):
            self.read(function, name)

    def settle(self) -> None:
        """Notes what the objects hold, once building has filled any caches in them."""
        self._state = self._contents()

    def have_changed(self) -> bool:
        is_rebound = any(_current(*key) is not value for key, value in self._seen.items())
        return is_rebound or self._contents() != self._state

    def _contents(self) -> list[Any]:
        """All that can be reached. Of a module or a class, only what some code names."""
        state: list[Any] = []
        pending = [(value, function.__code__) for (function, _), value in self._seen.items()]
        seen: dict[tuple[int, CodeType], object] = {}
        while pending:
            value, code = pending.pop()
            if type(value) in _ATOMS or (id(value), code) in seen:
                continue
            seen[id(value), code] = value
            parts = _parts(value, code)
            if _ATOMS.issuperset(map(type, parts)):
                state.append(parts)
                continue
            state.append([each if type(each) in _ATOMS else _ByIdentity(each) for each in parts])
            code = value.__code__ if isinstance(value, FunctionType) else code
            pending += [(each, code) for each in parts]
        return state


class _ByIdentity:
    """Compares by identity, since an array's `==` gives no bool."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.value is self.value


def _current(function: Any, name: str) -> object:
    if name not in (free := function.__code__.co_freevars):
        return function.__globals__.get(name, function.__builtins__.get(name, MISSING))
    try:
        return function.__closure__[free.index(name)].cell_contents
    except ValueError:
        return MISSING


def _names(code: CodeType) -> list[str]:
    return [name for each in nested_code(code) for name in each.co_names + each.co_freevars]


def _parts(value: Any, code: CodeType) -> list[Any]:
    if isinstance(value, (tuple, list, set, deque, bytearray)):
        return list(value)
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if hasattr(type(value), "tobytes"):
        return [value.tobytes()]
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    is_code = isinstance(value, (ModuleType, type, FunctionType))
    if is_code and str(home).partition(".")[0] in _LIBRARIES:
        return []
    if isinstance(value, FunctionType):
        return [value.__defaults__, *(_current(value, name) for name in _names(value.__code__))]
    if is_code:
        scopes = [vars(each) for each in getattr(value, "__mro__", [value])]
        return [scope[name] for name in _names(code) for scope in scopes if name in scope]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    slots = [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
    return [type(value), *getattr(value, "__dict__", {}).values(), *slots]
