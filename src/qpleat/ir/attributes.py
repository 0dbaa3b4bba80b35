"""Attribute values: what counts as one, when two are the same, and their text in MLIR's syntax."""

from __future__ import annotations

import math
import re
import struct
from _thread import allocate_lock
from array import array
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NoReturn, Protocol, Self, TypeGuard
from weakref import WeakValueDictionary

_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")
_NEEDS_ESCAPE = re.compile(r'[^ -~]|["\\]')
_SCALARS = frozenset({bool, int, float, str})
_INSTANCES: WeakValueDictionary[Hashable, Interned] = WeakValueDictionary()
_INSTANCES_LOCK = allocate_lock()


class DialectAttribute(Protocol):
    """A dialect's own attribute. It may be mutable, so each operation holds its own copy."""

    def copy(self) -> Self:
        """An equal one, for a clone of its operation."""

    def attribute_text(self) -> str:
        """The attribute in MLIR's syntax, such as `#quantum.circuit<"h 0">`."""
        ...


class Interned:
    """An immutable type or attribute, equal only to itself, whose `str` is its text."""

    __slots__ = ("__weakref__", "_text", "name", "parameters")

    name: str
    """It includes the dialect."""
    parameters: tuple[Any, ...]
    """Plain attributes."""
    _text: str

    @classmethod
    def _intern(cls, sigil: str, name: str, parameters: Iterable[object]) -> Any:
        parameters = tuple(parameters)
        key = (sigil, name, *map(attribute_key, parameters))
        found = _INSTANCES.get(key)
        if found is None:
            if not is_plain(parameters):
                raise TypeError(f"the parameters of {sigil}{name} must be immutable attributes")
            made = object.__new__(cls)
            object.__setattr__(made, "name", name)
            object.__setattr__(made, "parameters", parameters)
            object.__setattr__(made, "_text", made._format())
            with _INSTANCES_LOCK:
                found = _INSTANCES.setdefault(key, made)
        return found

    def _format(self) -> str:
        raise NotImplementedError

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("types and attributes are immutable")

    def __repr__(self) -> str:
        return self._text


def is_dialect_attribute(value: object) -> TypeGuard[DialectAttribute]:
    return hasattr(value, "attribute_text") and hasattr(value, "copy")


def is_plain(value: object) -> bool:
    """Whether `value` is an immutable attribute, which clones may share."""
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    if isinstance(value, array):
        return value.typecode == "I"
    return isinstance(value, (int, float, str, Interned))


def is_attribute(value: object) -> bool:
    return is_plain(value) or is_dialect_attribute(value)


def copy_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    copied = attributes.copy()
    for name, value in attributes.items():
        if type(value) not in _SCALARS and is_dialect_attribute(value):
            copied[name] = value.copy()
    return copied


def attribute_key(value: object) -> Hashable:
    """A key that equal attributes share. Unlike `==`, it tells 1, 1.0 and True apart, and ±0.0."""
    if isinstance(value, bool):
        return bool, value
    if isinstance(value, (Interned, int, str)):
        return value
    if isinstance(value, tuple):
        return tuple(map(attribute_key, value))
    if isinstance(value, float):
        return float, struct.pack(">d", value)
    if isinstance(value, array):
        return array, value.tobytes()
    return object, attribute_text(value)


def quote(text: str) -> str:
    """A string literal: printable ASCII as it is, any other UTF-8 byte as `\\XX`."""
    return f'"{_NEEDS_ESCAPE.sub(_escape, text)}"'


def attribute_text(value: object, *, typed: bool = True) -> str:
    """The text of an attribute. Without `typed`, as in a type's parameters, numbers are bare."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        width = max(64, (~value if value < 0 else value).bit_length() + 1)
        # Python refuses to write a very long integer in decimal.
        digits = str(int(value)) if width <= 1024 else hex(value)
        return f"{digits} : i{width}" if typed else digits
    if isinstance(value, float):
        if not math.isfinite(value):
            return f"0x{struct.pack('>d', value).hex().upper()} : f64"
        return f"{float_text(value)} : f64" if typed else float_text(value)
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, Interned):
        return str(value)
    if isinstance(value, tuple):
        return f"[{', '.join([attribute_text(item, typed=typed) for item in value])}]"
    if isinstance(value, array):
        return f"array<i32: {', '.join(map(str, value))}>" if value else "array<i32>"
    if is_dialect_attribute(value):
        return value.attribute_text()
    raise TypeError(f"a {type(value).__name__} is not an attribute")


def float_text(value: float) -> str:
    """A finite number, with the point that MLIR needs to see that it is no integer."""
    digits = repr(float(value))
    return digits if "." in digits else digits.replace("e", ".0e")


def name_text(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quote(name)


def dictionary_text(attributes: Mapping[str, object]) -> str:
    entries = [
        f"{name_text(name)} = {attribute_text(value)}".removesuffix(" = unit")
        for name, value in sorted(attributes.items())
    ]
    return f"{{{', '.join(entries)}}}"


def describe(value: object) -> str:
    """A short text of any value, for a message."""
    if not is_plain(value):
        return f"a {type(value).__name__}"
    text = attribute_text(value, typed=False)
    return text if len(text) <= 200 else text[:200] + "..."


def _escape(match: re.Match[str]) -> str:
    if match[0] == "\\":
        return "\\\\"
    # A byte that was no UTF-8 when it was read is held as one of these surrogates.
    errors = "surrogateescape" if "\udc80" <= match[0] <= "\udcff" else "surrogatepass"
    return "".join(f"\\{byte:02X}" for byte in match[0].encode("utf-8", errors))
