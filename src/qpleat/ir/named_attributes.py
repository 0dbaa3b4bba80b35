"""The attributes that no plain Python value stands for. Like types, they are interned.

An int, float, bool, str, tuple and `array("I")` are MLIR's i64, f64, Boolean, string, array and
`array<i32>` attributes. The others are an `Attribute` with one of these names and parameters:

    builtin.integer      value, type         builtin.symbol_ref    a name for each level
    builtin.float        value, type         builtin.dictionary    a (name, value) for each entry
    builtin.string       value, type         builtin.dense_array   type, values
    builtin.unit                             builtin.opaque        text, and perhaps a type

A float whose bits no double gives back, such as a NaN, has those bits as an int for its value.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, cast

from qpleat.ir.attributes import Interned, attribute_text, dictionary_text, float_text, name_text


class Attribute(Interned):
    """An immutable attribute. `name` includes the dialect; `parameters` are plain attributes."""

    __slots__ = ()

    def __new__(cls, name: str, parameters: Iterable[object] = ()) -> Attribute:
        return cast("Attribute", Attribute._intern("#", name, parameters))

    def _format(self) -> str:
        return _format(self.name, self.parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return Attribute, (self.name, self.parameters)


def symbol_ref(*names: str) -> Attribute:
    return Attribute("builtin.symbol_ref", names)


def dictionary(entries: Mapping[str, object]) -> Attribute:
    return Attribute("builtin.dictionary", sorted(entries.items()))


def opaque(text: str) -> Attribute:
    """Text that is kept and written back, but not understood."""
    return Attribute("builtin.opaque", (text,))


def parameters_of(value: object, kind: str) -> tuple[Any, ...] | None:
    """The parameters of a built-in attribute of this kind, such as "symbol_ref"; else None."""
    if isinstance(value, Attribute) and value.name == f"builtin.{kind}":
        return value.parameters
    return None


def _number(value: float, type: object) -> str:
    if isinstance(value, float):
        return float_text(value)
    return f"0x{value:X}" if "f" in str(type) else attribute_text(value, typed=False)


def _format(name: str, parameters: tuple[Any, ...]) -> str:
    match name:
        case "builtin.integer" | "builtin.float":
            return f"{_number(*parameters)} : {parameters[1]}"
        case "builtin.string":
            return f"{attribute_text(parameters[0])} : {parameters[1]}"
        case "builtin.unit":
            return "unit"
        case "builtin.symbol_ref":
            return "::".join(f"@{name_text(part)}" for part in parameters)
        case "builtin.dictionary":
            return dictionary_text(dict(parameters))
        case "builtin.dense_array":
            type, values = parameters
            items = ", ".join(_number(value, type) for value in values)
            return f"array<{type}: {items}>" if values else f"array<{type}>"
        case "builtin.opaque":
            return " : ".join(map(str, parameters))
    texts = [attribute_text(parameter, typed=False) for parameter in parameters]
    return f"#{name}<{', '.join(texts)}>" if texts else f"#{name}"


UNIT = Attribute("builtin.unit")
"""The attribute that has no value, and means something by being there."""
