"""Who owns what: handles that C holds to Python's objects, and pointers that Python holds to C's.

A handle is a number that is never reused, so a stale one is an error and not a wild pointer. There
is no lock, since a destructor can run, and call back, at any allocation: each step that threads
share is one operation on a dict or a set.
"""

from __future__ import annotations

import ctypes
import gc
import itertools
from typing import Any, NoReturn

from qpleat.capi.errors import BusyError, HandleError

_Destructor = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

_numbers = itertools.count(1 << 12, 16)
_owned: dict[int, Handle] = {}
_lent: dict[int, Handle] = {}
_undestroyed: dict[int, tuple[int, int | None]] = {}
_claims: set[tuple[int, int, bool]] = set()


class Handle:
    """Only a lent handle can be read-only: `const` on a new one is its owner's affair."""

    __slots__ = ("children", "is_lent", "is_read_only", "kind", "number", "strings", "value")

    def __init__(self, kind: str, value: Any, lent: bool = False, read_only: bool = False) -> None:
        self.kind, self.value, self.is_lent, self.is_read_only = kind, value, lent, read_only
        self.strings: dict[bytes, bytes] = {}
        self.children: dict[int, Handle] = {}
        self.number = next(_numbers)
        (_lent if lent else _owned)[self.number] = self

    def borrow(self, kind: str, value: object) -> Handle:
        """A read-only handle that ends with this one."""
        if id(value) not in self.children:
            child = Handle(kind, value, lent=True, read_only=True)
            if self.children.setdefault(id(value), child) is not child:
                child.end()
        return self.children[id(value)]

    def end(self) -> None:
        if (_lent if self.is_lent else _owned).pop(self.number, None) is None:
            raise HandleError("the handle has been freed")
        while self.children:
            self.children.popitem()[1].end()


def find(number: int | None, kind: str | None, what: str) -> Handle:
    if not number:
        raise HandleError(f"{what} is null")
    handle = _owned.get(number) or _lent.get(number)
    if handle is None:
        raise HandleError(f"{what} has been freed, is no longer lent, or never was a handle")
    if kind not in (None, handle.kind):
        raise HandleError(f"{what} is a {handle.kind}, not a {kind}")
    return handle


def live() -> int:
    return len(_owned)


class Claims:
    """The IRs and contexts that one call reads or writes. A writer shares with nobody."""

    __slots__ = ("_held",)

    def __init__(self) -> None:
        self._held: list[tuple[int, int, bool]] = []

    def add(self, value: object, writes: bool, what: str) -> None:
        claim = (id(self), id(value), writes)
        self._held.append(claim)
        _claims.add(claim)
        for call, target, other_writes in _claims.copy():
            if target == id(value) and call != id(self) and (writes or other_writes):
                raise BusyError(f"{what} is in use by another call")

    def __enter__(self) -> Claims:
        return self

    def __exit__(self, *_: object) -> None:
        _claims.difference_update(self._held)


class Pointer:
    """C's data. Its destructor, if it has one, is called once, when this object goes."""

    __slots__ = ("address",)

    def __init__(self, address: int | None, destructor: int | None = None) -> None:
        self.address = address
        if destructor:
            _undestroyed[id(self)] = destructor, address

    def __del__(self, pop: Any = _undestroyed.pop) -> None:
        # `pop` is bound early, for a pointer that outlives this module.
        if found := pop(id(self), None):
            _Destructor(found[0])(found[1])

    def __reduce__(self) -> NoReturn:
        raise TypeError("data that belongs to C can be neither copied nor sent to another process")


def collect() -> None:
    """Destroys the pointers that only reference cycles still hold."""
    before = None
    while _undestroyed and before != len(_undestroyed):
        before = len(_undestroyed)
        gc.collect()


def destroy_all() -> None:
    """Newest first, as Python exits."""
    while _undestroyed:
        destructor, address = _undestroyed.popitem()[1]
        _Destructor(destructor)(address)
