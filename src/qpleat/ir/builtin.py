"""What every context has: modules, casts, and operations of dialects that nobody declared."""

from __future__ import annotations

from qpleat.ir.declaration import attribute, operands, region, regions, results
from qpleat.ir.dialect import Dialect
from qpleat.ir.operation import Operation, Trait

FORMAT_VERSION = 1
"""Of the text as a whole. Raise it with any change that an older reader would misread."""
FORMAT_ATTRIBUTE = "qpleat.format"
PROPERTIES = "<properties>"
"""The attribute that holds the properties of an unregistered operation, as a dictionary."""


class Stated(str):
    """A string that a module's text gives as an attribute: a claim, which nothing has checked."""

    __slots__ = ()


dialect = Dialect("builtin", "qpleat.ir.builtin_forms")


@dialect.operation
class Module(Operation):
    """A module within another. The outermost one is the `Program` itself."""

    name = "builtin.module"
    traits = frozenset({Trait.ISOLATED})
    sym_name = attribute(str, default=None)
    body = region(single_block=True)

    def verify(self) -> None:
        if self.body.block.arguments:
            raise self.error("its block must have no arguments")


@dialect.operation
class Cast(Operation):
    """Stands for a conversion between types that a later pass will make or remove."""

    name = "builtin.unrealized_conversion_cast"
    traits = frozenset({Trait.PURE})
    inputs, outputs = operands(), results()


class Unregistered(Operation):
    """An operation of which nothing is known. A context makes a subclass for each name."""

    inputs, outputs, bodies = operands(), results(), regions()
