"""Types. Each is a name and parameters, and is interned, so comparing two compares pointers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self, cast

from qpleat.ir.attributes import Interned, attribute_text


class Type(Interned):
    """An immutable type. `name` includes the dialect; `parameters` are plain attributes."""

    __slots__ = ()

    def __new__(cls, name: str, parameters: Iterable[object] = ()) -> Self:
        return cast("Self", _BUILT_IN.get(name, Type)._intern("!", name, parameters))

    def _format(self) -> str:
        if not self.parameters:
            return f"!{self.name}"
        texts = [attribute_text(parameter, typed=False) for parameter in self.parameters]
        return f"!{self.name}<{', '.join(texts)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Type, (self.name, self.parameters)


class IntegerType(Type):
    """A signless integer of any width."""

    __slots__ = ()

    def __new__(cls, width: int) -> Self:
        if type(width) is not int or width < 0:
            raise TypeError(f"an integer's width must be a natural number, not {width!r}")
        return super().__new__(cls, "builtin.integer", (width,))

    @property
    def width(self) -> int:
        """The number of bits."""
        width: int = self.parameters[0]
        return width

    def _format(self) -> str:
        return f"i{self.width}"


class FunctionType(Type):
    """The types that a function takes and returns."""

    __slots__ = ()

    def __new__(cls, inputs: Iterable[Type], results: Iterable[Type]) -> Self:
        return super().__new__(cls, "builtin.function", (tuple(inputs), tuple(results)))

    @property
    def inputs(self) -> tuple[Type, ...]:
        """The types of the arguments."""
        inputs: tuple[Type, ...] = self.parameters[0]
        return inputs

    @property
    def results(self) -> tuple[Type, ...]:
        """The types of the results."""
        results: tuple[Type, ...] = self.parameters[1]
        return results

    def _format(self) -> str:
        return signature_text(self.inputs, self.results)


class _BuiltInType(Type):
    """The rest of MLIR's own types.

    `complex` has its element as a parameter, and `tuple` a tuple of types. A shaped type has its
    shape (unless it is unranked), its element, then any layout, encoding or memory space. In a
    shape, -1 is a dynamic size and `(n,)` a scalable one.
    """

    __slots__ = ()

    def _format(self) -> str:
        kind, parameters = self.name.removeprefix("builtin."), self.parameters
        if kind.endswith("_integer"):
            return f"{kind[0]}i{parameters[0]}"
        if not parameters:
            return kind
        shape = ""
        if kind == "tuple":
            parameters = parameters[0]
        elif kind.startswith("unranked_"):
            kind, shape = kind.removeprefix("unranked_"), "*x"
        elif kind != "complex":
            sizes, parameters = parameters[0], parameters[1:]
            shape = "".join(
                f"[{n[0]}]x" if isinstance(n, tuple) else "?x" if n < 0 else f"{n}x" for n in sizes
            )
        return f"{kind}<{shape}{', '.join(map(attribute_text, parameters))}>"


def signature_text(inputs: Sequence[Type], results: Sequence[Type]) -> str:
    returned = ", ".join(map(str, results))
    if len(results) != 1 or isinstance(results[0], FunctionType):
        returned = f"({returned})"
    return f"({', '.join(map(str, inputs))}) -> {returned}"


FLOAT_WIDTHS = {"f16": 16, "bf16": 16, "tf32": 19, "f32": 32, "f64": 64, "f80": 80, "f128": 128}
FLOAT_WIDTHS |= {
    f"f{kind}": int(kind[0])
    for kinds in (
        ("4E2M1FN", "6E2M3FN", "6E3M2FN", "8E3M4", "8E4M3", "8E4M3FN", "8E4M3FNUZ"),
        ("8E4M3B11FNUZ", "8E5M2", "8E5M2FNUZ", "8E8M0FNU"),
    )
    for kind in kinds
}
_INTEGERS = ("builtin.integer", "builtin.signed_integer", "builtin.unsigned_integer")
SHAPED = ("vector", "tensor", "memref", "unranked_tensor", "unranked_memref")


def integer_width(type: Type) -> int | None:
    """The width of an integer type of any signedness, or of `index`; None for another type."""
    return type.parameters[0] if type.name in _INTEGERS else 64 if type is INDEX else None


def float_width(type: Type) -> int | None:
    return FLOAT_WIDTHS.get(str(type))


_OTHERS = ("signed_integer", "unsigned_integer", "index", "none", "complex", "tuple")
_BUILT_IN: dict[str, type[Type]] = {
    "builtin.integer": IntegerType,
    "builtin.function": FunctionType,
    **{f"builtin.{kind}": _BuiltInType for kind in (*_OTHERS, *FLOAT_WIDTHS, *SHAPED)},
}

I1 = IntegerType(1)
"""The type of a bit or a Boolean."""
I64 = IntegerType(64)
"""The type of a 64-bit integer."""
F64 = Type("builtin.f64")
"""The type of a double."""
INDEX = Type("builtin.index")
NONE = Type("builtin.none")
