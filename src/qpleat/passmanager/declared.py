"""Reads a name and IR types from a class header such as `class Cancel(Transform[Circuit])`."""

from __future__ import annotations

import re
from typing import Any, ClassVar, TypeVar, get_args, get_origin

from .signature import PipelineError

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_")


class Declared:
    """Gives subclasses defaults, which an attribute of the class or of an instance overrides."""

    name: str = ""

    # The attributes that are still waiting for a generic argument, and the variable of each.
    _type_variables: ClassVar[dict[str, object]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls) and isinstance(cls.name, str):
            cls.name = _WORD_BOUNDARY.sub("-", cls.__name__.strip("_")).lower()
        if "_type_variables" in vars(cls):
            return
        for base in vars(cls).get("__orig_bases__", ()):
            origin: Any = get_origin(base)
            if not (isinstance(origin, type) and issubclass(origin, Declared)):
                continue
            arguments = dict(zip(vars(origin)["__parameters__"], get_args(base), strict=False))
            cls._type_variables = {}
            for attribute, variable in origin._type_variables.items():
                argument = arguments.get(variable)
                if isinstance(argument, TypeVar):
                    cls._type_variables[attribute] = argument
                elif argument is not None and attribute not in vars(cls):
                    setattr(cls, attribute, _as_class(argument))


def _as_class(argument: Any) -> object:
    if argument is Any:
        return object
    origin = get_origin(argument)
    is_union = origin is type(int | str)
    return argument if origin is None or is_union else origin


def ir_type_of(owner: Declared, attribute: str) -> type:
    """The class that `owner` declares under `attribute`."""
    found = getattr(owner, attribute, None)
    if not isinstance(found, type):
        raise PipelineError(
            f"'{owner.name}' does not declare its IR type: "
            f"give one class as the generic argument, or set `{attribute}`"
        )
    return found
