"""The compact spelling of constraints, which is read into the operations of MLIR's spelling."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from qpleat.diagnostics import Location
from qpleat.dialects.irdl import operations as ops
from qpleat.ir import Operation, Value
from qpleat.ir.named_attributes import UNIT, Attribute, symbol_ref
from qpleat.ir.types import FLOAT_WIDTHS, Type

if TYPE_CHECKING:
    from qpleat.ir.parser import Parser

_FAMILY = re.compile(r"([!#]?)([A-Za-z_]\w*)\.([\w.$]+)")
_VARIABLE = re.compile(r"\?\w+")
_COMBINATIONS: dict[str, type[ops.ConstraintOp]] = {"AnyOf": ops.AnyOf, "AllOf": ops.AllOf}
_BASES = {"AnyInteger": "!builtin.integer", "AnyType": "#builtin.type"}


class Expressions:
    """Reads the constraints of one definition. Their operations are placed once it is all read."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._variables: dict[str, Value] = {}
        self._made: list[Operation] = []
        self._ahead_of: dict[Operation, list[Operation]] = {}

    def follow(self, user: Operation) -> Operation:
        """Notes that what has been made since the last call goes ahead of `user`."""
        self._ahead_of[user], self._made = [op for op in self._made if op is not user], []
        return user

    def place(self) -> None:
        for user, made in self._ahead_of.items():
            assert user.parent is not None
            for op in made:
                user.parent.insert_before(user, op)

    def variable(self) -> Operation:
        """`T: constraint`, or `T` alone for anything."""
        parser = self._parser
        start, location, name = parser.position, parser.location(), parser.keyword()
        if name in self._variables:
            raise parser.error(f"?{name} is already declared", start, "rename one of them")
        count = len(self._made)
        value = self.constraint() if parser.accept(":") else self._make(ops.Any, location)
        if len(self._made) == count:
            value = self._make(ops.AllOf, location, args=[value])
        value.hint, self._variables[name] = name, value
        return self._made[-1]

    def region(self, fresh: bool) -> Value:
        """`Region`, then perhaps `(constraints)` and `with size n`."""
        parser = self._parser
        if parser.peek("%"):
            return parser.operand()
        location = parser.location()
        parser.expect_keyword("Region")
        constrained = parser.peek("(")
        arguments = parser.enclosed("(", lambda: self.constraint(fresh)) if constrained else []
        attributes = region_attributes(parser, constrained)
        self._made.append(ops.RegionOp(location, arguments, [ops.REGION], attributes))
        return self._made[-1].results[0]

    def constraint(self, fresh: bool = False) -> Value:
        """With `fresh`, it is applied to several values, which only a variable makes the same."""
        parser = self._parser
        if parser.peek("%"):
            return parser.operand()
        start = parser.position
        if variable := parser.match(_VARIABLE):
            if variable[0][1:] not in self._variables:
                help = "declare it above, in irdl.constraint_vars"
                raise parser.error(
                    f"there is no variable {variable[0]}", start, help, "UnknownName"
                )
            return self._variables[variable[0][1:]]
        parser.scanner.descend()
        location = parser.location()
        cls, fields = self._expression(location, fresh)
        parser.scanner.ascend()
        mark = UNIT if fresh and cls is not ops.Is else None
        return self._make(cls, location, fresh=mark, **fields)

    def _expression(
        self, location: Location, fresh: bool
    ) -> tuple[type[ops.ConstraintOp], dict[str, Any]]:
        parser = self._parser

        def parts() -> list[Value]:
            return parser.enclosed("<", lambda: self.constraint(fresh))

        if family := parser.match(_FAMILY):
            sigil, dialect, name = family.groups()
            if parser.peek("<") and (sigil, dialect) != ("#", "builtin"):
                return ops.Parametric, {"base_type": symbol_ref(dialect, name), "args": parts()}
            if dialect == "builtin":
                return ops.Base, {"base_name": f"{sigil or '!'}builtin.{name}"}
            return ops.Base, {"base_ref": symbol_ref(dialect, name)}
        if not parser.peek_keyword()[:1].isupper():
            return ops.Is, {"expected": parser.attribute()}
        word = parser.keyword()
        if word in _COMBINATIONS:
            return _COMBINATIONS[word], {"args": parts()}
        if word in _BASES:
            return ops.Base, {"base_name": _BASES[word]}
        if word == "AnyFloat":
            floats = [Type(f"builtin.{kind}") for kind in FLOAT_WIDTHS]
            return ops.AnyOf, {"args": [self._make(ops.Is, location, expected=f) for f in floats]}
        if word == "Pred":
            parser.expect("<")
            word = parser.string()
            parser.expect(">")
        elif word == "Any":
            return ops.Any, {}
        return ops.Predicate, {"pred": word}

    def _make(self, cls: type[ops.ConstraintOp], location: Location, **fields: Any) -> Value:
        op = cls.create(location, **fields)
        self._made.append(op)
        return op.output


def region_attributes(parser: Parser, constrained: bool) -> dict[str, Any]:
    """Reads `with size n`, if it comes next."""
    attributes: dict[str, Any] = {"constrainedArguments": UNIT} if constrained else {}
    if parser.accept_keyword("with"):
        parser.expect_keyword("size")
        start, size = parser.position, parser.integer()
        if size >= 1 << 31:
            raise parser.error("the number of blocks must fit in an i32", start, "use fewer")
        attributes["numberOfBlocks"] = Attribute("builtin.integer", (size, ops.I32))
    return attributes


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
