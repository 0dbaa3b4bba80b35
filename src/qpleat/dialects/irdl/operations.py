"""The operations of IRDL, as MLIR 21 has them.

What MLIR cannot say is added as attributes that it ignores, so that it still reads the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar, TypeVar

from qpleat import ir
from qpleat.diagnostics import CompileError
from qpleat.ir import Block, Dialect, Operation, Program, Trait, attribute, operands, region, result
from qpleat.ir.attributes import describe
from qpleat.ir.builtin import Module
from qpleat.ir.declaration import Arity
from qpleat.ir.named_attributes import UNIT, Attribute, opaque, parameters_of
from qpleat.ir.wrappers import BUILT_IN

Op = TypeVar("Op", bound=Operation)

dialect = Dialect("irdl", "qpleat.dialects.irdl.forms")
"""IRDL's own operations, in which other dialects are defined."""

CONSTRAINT = dialect.type("attribute")()
REGION = dialect.type("region")()
I32 = ir.IntegerType(32)
ARITIES: dict[str, Arity] = {"single": "single", "optional": "optional", "variadic": "variadic"}

_NAME = re.compile(r"(?!_|.*__)[a-z0-9_]+")
_ARITIES = "#irdl<variadicity_array["
_FLAG = ir.Is(UNIT)
_SYMBOL = ir.Base(BUILT_IN["#builtin.symbol_ref"])


def arities_attribute(arities: Iterable[str]) -> Attribute:
    return opaque(f"{_ARITIES}{', '.join(arities)}]>")


def _is_arities(value: object) -> bool:
    return parameters_of(value, "opaque") is not None and str(value).startswith(_ARITIES)


VARIADICITY = ir.Predicate("#irdl.variadicity_array", _is_arities)


def fault(op: Operation, message: str, help: str = "see docs/reference/irdl.md") -> CompileError:
    return CompileError("InvalidDialect", f"'{op.name}': {message}", op.location, help)


class _Part(Operation):
    parents: ClassVar[tuple[str, ...]] = ()

    def error(self, message: str) -> CompileError:
        return fault(self, message)

    def verify(self) -> None:
        parent = self.parent_op
        if self.parents and (parent is None or parent.name not in self.parents):
            raise self.error(f"it must stand directly in {' or '.join(self.parents)}")


def _check_name(op: Operation, name: str) -> None:
    if not _NAME.fullmatch(name):
        help = "use lowercase letters, digits and single underscores, and start with no underscore"
        raise fault(op, f"{describe(name)} is not a valid name", help)


class Definition(_Part):
    traits = frozenset({Trait.SYMBOL})
    parents: ClassVar[tuple[str, ...]] = ("irdl.dialect",)
    sym_name = attribute(str)
    summary = attribute(str, default=None)
    body = region(single_block=True)

    def part(self, cls: type[Op]) -> Op | None:
        return next((op for op in self.body.block if isinstance(op, cls)), None)

    def verify(self) -> None:
        super().verify()
        _check_name(self, self.sym_name)
        if self.body.block.arguments:
            raise self.error("its block must have no arguments")
        seen = set()
        for op in self.body.block:
            if isinstance(op, Listing):
                if op.name in seen:
                    raise op.error(f"'{self.sym_name}' has one already")
                seen.add(op.name)


@dialect.operation
class DialectOp(Definition):
    """Defines a dialect. An `external` one only declares what others here refer to."""

    name = "irdl.dialect"
    traits = frozenset({Trait.SYMBOL, Trait.ISOLATED})
    parents = ()
    external = attribute(_FLAG, default=None)

    def verify(self) -> None:
        super().verify()
        if self.sym_name[0].isdigit():
            raise self.error("a dialect's name must start with a letter")


@dialect.operation
class TypeOp(Definition):
    """Defines a family of types."""

    name = "irdl.type"


@dialect.operation
class AttributeOp(Definition):
    """Defines a family of attributes."""

    name = "irdl.attribute"
    opaque = attribute(_FLAG, default=None)
    """Whatever stands in its brackets is kept as text, which is its one parameter."""


@dialect.operation
class OperationOp(Definition):
    """Defines an operation. It has side effects unless it is marked `pure`."""

    name = "irdl.operation"
    pure = attribute(_FLAG, default=None)
    terminator = attribute(_FLAG, default=None)
    isolated = attribute(_FLAG, default=None)
    symbol = attribute(_FLAG, default=None)
    nested_region = attribute(_FLAG, default=None)
    no_terminator = attribute(_FLAG, default=None)
    properties = attribute(_FLAG, default=None)
    """Its attributes may be written as properties, which mlir-opt allows no loaded operation."""
    spelled = attribute(str, default=None)
    """Its name, if that cannot be its symbol: a type has it too, or it has a dot or a capital."""

    def verify(self) -> None:
        super().verify()
        if self.spelled is not None and not re.fullmatch(r"[\w.$]+", self.spelled, re.ASCII):
            raise self.error(f"{describe(self.spelled)} is not a valid name")
        owners: dict[str, Operation] = {}
        for op in self.body.block:
            for name in op.names if isinstance(op, NamedListing) else ():
                if owners.setdefault(name, op) is not op:
                    raise op.error(f"'{name}' is also a name in {owners[name].name}")


class Listing(_Part):
    """Gives a name and a constraint to each of a definition's parts of one kind."""

    parents: ClassVar[tuple[str, ...]] = ("irdl.operation",)
    names_key: ClassVar[str] = "names"
    args = operands(CONSTRAINT)

    @property
    def field_names(self) -> Sequence[str]:
        names: Sequence[str] = self.attributes[self.names_key]
        return names

    @property
    def arities(self) -> list[Arity]:
        given = self.attributes.get("variadicity")
        if not _is_arities(given):
            return ["single"] * len(self.args)
        return [
            ARITIES[word] for word in re.findall("|".join(ARITIES), str(given)[len(_ARITIES) :])
        ]

    def verify(self) -> None:
        super().verify()
        counts = len(self.attributes[self.names_key]), len(self.field_names), len(self.arities)
        if set(counts) != {len(self.args)}:
            raise self.error("it must have one name and one variadicity for each constraint")


class NamedListing(Listing):
    names = attribute(tuple[str, ...])
    spelled = attribute(tuple[str, ...], default=None)
    """The names as the compact spelling gave them, if they had capitals, which MLIR forbids."""

    @property
    def field_names(self) -> Sequence[str]:
        return self.spelled or self.names

    def verify(self) -> None:
        super().verify()
        seen = set()
        for name in self.names:
            _check_name(self, name)
            if name in seen:
                raise self.error(f"the name '{name}' is given twice")
            seen.add(name)


@dialect.operation
class Parameters(NamedListing):
    """The parameters of a type or an attribute."""

    name = "irdl.parameters"
    parents = ("irdl.type", "irdl.attribute")


@dialect.operation
class Operands(NamedListing):
    """The operands of an operation."""

    name = "irdl.operands"
    variadicity = attribute(VARIADICITY)


@dialect.operation
class Results(NamedListing):
    """The results of an operation."""

    name = "irdl.results"
    variadicity = attribute(VARIADICITY)


@dialect.operation
class Regions(NamedListing):
    """The names of an operation's regions."""

    name = "irdl.regions"
    args = operands(REGION)
    variadicity = attribute(VARIADICITY, default=None)


@dialect.operation
class Attributes(Listing):
    """The attributes of an operation. It may have others, which are not checked."""

    name = "irdl.attributes"
    names_key = "attributeValueNames"
    attributeValueNames = attribute(tuple[str, ...])
    variadicity = attribute(VARIADICITY, default=None)

    def verify(self) -> None:
        super().verify()
        if "variadic" in self.arities:
            raise self.error("an attribute may be optional, but not variadic")


@dialect.operation
class RegionOp(_Part):
    """One region of an operation, perhaps with a number of blocks and arguments to its first."""

    name = "irdl.region"
    parents = ("irdl.operation",)
    args = operands(CONSTRAINT)
    numberOfBlocks = attribute(ir.Base(BUILT_IN["#builtin.integer"]), default=None)
    constrainedArguments = attribute(_FLAG, default=None)
    output = result(REGION)

    @property
    def size(self) -> int | None:
        given = parameters_of(self.numberOfBlocks, "integer")
        return int(given[0]) if given and given[1] is I32 else None

    def verify(self) -> None:
        super().verify()
        if self.numberOfBlocks is not None and (self.size or 0) < 1:
            raise self.error("the number of blocks must be an i32 that is at least 1")


class ConstraintOp(_Part):
    """Its result is a variable: all its uses in one operation or type see the same value."""

    parents: ClassVar[tuple[str, ...]] = ("irdl.type", "irdl.attribute", "irdl.operation")
    fresh = attribute(_FLAG, default=None)
    """It is no variable: each use is checked by itself."""
    output = result(CONSTRAINT)


@dialect.operation
class Is(ConstraintOp):
    """Exactly this type or attribute."""

    name = "irdl.is"
    expected = attribute(ir.Any())


@dialect.operation
class Any(ConstraintOp):
    """Any type or attribute."""

    name = "irdl.any"


class _Combination(ConstraintOp):
    args = operands(CONSTRAINT)

    def verify(self) -> None:
        super().verify()
        if not self.args:
            raise self.error("it must have at least one constraint")


@dialect.operation
class AnyOf(_Combination):
    """The first alternative that accepts. One that fails leaves no binding."""

    name = "irdl.any_of"


@dialect.operation
class AllOf(_Combination):
    """What meets every one of the constraints."""

    name = "irdl.all_of"


@dialect.operation
class Base(ConstraintOp):
    """Any member of a family, given by its symbol or by a name such as "!builtin.integer"."""

    name = "irdl.base"
    base_ref = attribute(_SYMBOL, default=None)
    base_name = attribute(str, default=None)

    def verify(self) -> None:
        super().verify()
        if (self.base_ref is None) == (self.base_name is None):
            raise self.error("it must have either a symbol or a name")
        if self.base_name is not None and not self.base_name.startswith(("!", "#")):
            raise self.error("the name must start with '!' for a type or '#' for an attribute")


@dialect.operation
class Parametric(ConstraintOp):
    """A member of a family whose parameters each meet a constraint."""

    name = "irdl.parametric"
    base_type = attribute(_SYMBOL)
    args = operands(CONSTRAINT)


@dialect.operation
class Predicate(ConstraintOp):
    """What meets the constraint that is registered in the context under this name."""

    name = "irdl.c_pred"
    parents = ()
    pred = attribute(str)


def dialects_in(program: Program) -> list[DialectOp]:
    return [op for op in program.walk() if isinstance(op, DialectOp)]


def symbols_of(block: Block) -> dict[str, Definition | Module]:
    return {op.sym_name: op for op in block if isinstance(op, (Definition, Module)) and op.sym_name}
