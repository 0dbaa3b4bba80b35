"""Tuples, lists and tables: choosing between them, indexing them by the inputs, changing them.

A list is one object on every path through a function, so a write that only some paths make keeps
the old element on the others. Any other change must be made on every path that has the list.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import reduce
from typing import Any, TypeGuard

from qpleat.frontends.python import integers
from qpleat.frontends.python.bits import Bits, BitsType, binary, lifted, select, truth
from qpleat.frontends.python.signals import refusal

_MUTABLE = (list, dict, set, bytearray, deque)
_MAX_KEY = 1 << 20


class Once:
    """An iterator. A second reader would find it used up on some paths and not on others."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items: Iterator[Any] | None = items

    def __iter__(self) -> Iterator[Any]:
        items, self._items = self._items, None
        if items is None:
            raise refusal("an iterator can be read only once", "make a list of it")
        return items


def varies(value: object) -> TypeGuard[Bits]:
    return isinstance(value, Bits) and value.number.known is None


def contents(value: object) -> Iterator[Any]:
    """The value and all that it holds."""
    stack, seen = [value], set()
    while stack:
        yield (value := stack.pop())
        if isinstance(value, (tuple, list, dict, deque)) and id(value) not in seen:
            seen.add(id(value))
            items = value.values() if isinstance(value, dict) else value
            if set(map(type, items)) != {int}:
                stack += items


def equal(a: Any, b: Any) -> Any:
    if not any(isinstance(a, kind) and isinstance(b, kind) for kind in (tuple, list)):
        return a == b
    same: Any = len(a) == len(b)
    for x, y in zip(a, b, strict=True) if same else ():
        same = same & equal(x, y)
    return same


def is_in(item: Any, items: Any) -> Any:
    items = tuple(items) if isinstance(items, Once) else items
    if not any(isinstance(each, Bits) for each in contents((item, items))):
        return item in items
    if isinstance(items, range) and items.step == 1:
        return truth(item >= items.start) & truth(item < items.stop)
    found: Any = False
    for each in items:
        found = found | equal(item, each)
    return found


class Heap:
    """Knows, for each mutable object, on which paths it exists; None if it must not change."""

    def __init__(self) -> None:
        self._born: dict[int, tuple[object, Bits | None]] = {}

    def note(self, value: object, guard: Callable[[], Bits] | None) -> None:
        """Records what is new in a value. Without a guard, it comes from outside the function."""
        if isinstance(value, (tuple, *_MUTABLE)) and id(value) not in self._born:
            born = guard() if guard else None
            for each in contents(value):
                if isinstance(each, (tuple, *_MUTABLE)):
                    self._born.setdefault(id(each), (each, born))

    def is_everywhere(self, value: object, guard: Bits) -> bool:
        """Whether a change under this guard is made on every path that has the object."""
        born = self._born.get(id(value), (value, None))[1]
        if born is None:
            message = f"this {type(value).__name__} is captured, or was chosen by the inputs"
            raise refusal(f"{message}, so it cannot be changed", "change a copy of it")
        return born.number == guard.number

    def watching(self, values: object, guard: Bits, action: Callable[[], Any]) -> Any:
        """Runs Python's own code, and refuses it if it changes what some paths must keep."""
        watched = [
            (each, _snapshot(each))
            for each in contents(values)
            if isinstance(each, _MUTABLE)
            and ((born := self._born.get(id(each))) is not None)
            and (born[1] is None or born[1].number != guard.number)
        ]
        result = action()
        for each, before in watched:
            after = _snapshot(each)
            has_changed = list(map(id, before)) != list(map(id, after))
            if has_changed and not self.is_everywhere(each, guard):
                message = f"whether this {type(each).__name__} changes depends on the inputs"
                raise refusal(message, "give a list its full length first, and assign to elements")
        return result

    def choose(self, condition: Bits, a: Any, b: Any) -> Any:
        if a is b or condition.number.known is not None:
            return a if condition.number.known else b
        if hasattr(a, "__index__") and hasattr(b, "__index__"):
            is_same = type(a) is type(b) and not isinstance(a, Bits) and a == b
            return a if is_same else select(condition, lifted(a), lifted(b))
        if type(a) is type(b) and isinstance(a, (tuple, list)) and len(a) == len(b):
            items = [self.choose(condition, x, y) for x, y in zip(a, b, strict=True)]
            return self._alias(items, a, b)
        message = f"the inputs cannot choose between this {type(a).__name__} and {type(b).__name__}"
        raise refusal(message, "choose between integers, or sequences of one length", "BadType")

    def element(self, table: Any, index: Any) -> Any:
        is_grid = isinstance(index, tuple) and hasattr(table, "tolist") and any(map(varies, index))
        if is_grid and all(hasattr(each, "__index__") for each in index):
            return reduce(self.element, index, table)
        if isinstance(table, Bits) or not varies(index):
            is_key = isinstance(index, Bits) and isinstance(table, dict)
            return table[int(index) if is_key else index]
        if hasattr(table, "tolist"):
            table = table.tolist()
        if isinstance(table, Mapping):
            if index.number.low < 0 or not all(k in range(_MAX_KEY) for k in table):
                raise refusal(f"the keys must be from 0 to {_MAX_KEY - 1:,}", "use `if` instead")
            size = max(table) + 1
            if hasattr(table, "__missing__"):
                size, table = min(index.number.high, _MAX_KEY) + 1, copy(table)
            table = [_value(table, key) for key in range(size)]
        if not 0 < len(table) <= _MAX_KEY:
            raise refusal(f"a table must have 1 to {_MAX_KEY:,} entries", "use a smaller index")
        entries = list(map(table.__getitem__, range(len(table))))
        return self._entry(entries, _from_start(index, len(table)))

    def store(self, items: Any, index: Any, value: Any, guard: Bits) -> None:
        if self.is_everywhere(items, guard):
            guard = lifted(True)
        if varies(index) and isinstance(items, list):
            index = _from_start(index, len(items))
            for place, old in enumerate(items):
                items[place] = self.choose(guard & (index == place), value, old)
        elif guard.number.known == 1:
            items[index] = value
        else:
            items[index] = self.choose(guard, value, items[index])

    def _entry(self, table: list[Any], index: Bits) -> Any:
        first = table[0]
        if all(type(row) is type(first) for row in table) and isinstance(first, (tuple, list)):
            columns = zip(*table, strict=True)
            return self._alias([self._entry(list(column), index) for column in columns], *table)
        entries = list(map(lifted, table))
        if not any(map(varies, entries)) and len({entry.kind for entry in entries}) == 1:
            found = integers.lookup([entry.number.low for entry in entries], index.number)
            return Bits(found, entries[0].kind)
        zero = lifted(0)
        for place in range(index.number.signal.width):
            bit = truth(index >> place & 1)
            if len(entries) == 1:
                return select(index >> place == 0, entries[0], zero)
            if len(entries) % 2:
                entries.append(zero if index.number.high >> place >= len(entries) else entries[-1])
            entries = [select(bit, b, a) for a, b in zip(entries[::2], entries[1::2], strict=True)]
        return entries[0]

    def _alias(self, items: list[Any], *originals: Sequence[Any]) -> Any:
        """A stand-in for one of several sequences, which holds only while none of them changes."""
        if isinstance(first := originals[0], tuple):
            return getattr(first, "_make", tuple)(items)
        self._born.update({id(each): (each, None) for each in (items, *originals)})
        return items


def _value(table: Mapping[int, Any], key: int) -> Any:
    """Unlike `get`, this asks a `defaultdict` for its default."""
    try:
        return table[key]
    except KeyError:
        return 0


def _from_start(index: Bits, length: int) -> Bits:
    """Counts a negative index from the end. One before the start lands past the end."""
    if index.number.low >= 0:
        return index
    place = select(index < 0, select(index < -length, lifted(length), index + length), index)
    high = max(length if index.number.low < -length else length - 1, index.number.high)
    return Bits(integers.within(place.number.at(high.bit_length()), 0, high), "int")


def _snapshot(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def replaced(whole: Bits, index: Any, value: Any) -> Bits:
    """The value with a bit or a slice of it assigned."""
    if varies(index):
        one = Bits(integers.exactly(1), len(whole)) << _from_start(index, len(whole))
        return select(truth(binary("and", value, 1)), whole | one, whole & ~one)
    bits, new = list(whole), BitsType(len(whole[index]))(value)
    bits[index] = list(new) if isinstance(index, slice) else new
    return Bits.concat(*bits)
