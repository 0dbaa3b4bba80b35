"""SSA values and their uses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from qpleat.ir.types import Type

if TYPE_CHECKING:
    from qpleat.ir.block import Block
    from qpleat.ir.operation import Operation


class Node:
    """An operation, block, region or value. It is pickled as its program and its place there."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        from qpleat.ir.pickling import find_node, place_of

        return find_node, place_of(self)


class Use(NamedTuple):
    """`operation.operands[position]` is the value."""

    operation: Operation
    position: int


class Value(Node):
    """An operation's result or a block's argument. `hint` suggests a name to the printer."""

    __slots__ = ("_users", "hint", "owner", "type")

    def __init__(self, type: Type, owner: Operation | Block, hint: str | None = None) -> None:
        self.type = type
        self.owner = owner
        self.hint = hint
        # A dict is an ordered set, so passes that follow uses are deterministic.
        self._users: dict[Operation, None] = {}

    @property
    def is_used(self) -> bool:
        """Whether any operation has it as an operand."""
        return bool(self._users)

    @property
    def users(self) -> tuple[Operation, ...]:
        """The operations that use this value, each once."""
        return tuple(self._users)

    @property
    def uses(self) -> tuple[Use, ...]:
        """Each operation that uses it, with the position of the operand."""
        return tuple(
            Use(user, position)
            for user in self._users
            for position, operand in enumerate(user.operands)
            if operand is self
        )

    def replace_with(self, other: Value) -> None:
        """Makes every user of this value use `other` instead."""
        if other is self:
            return
        for user in self._users:
            user.operands = tuple([other if value is self else value for value in user.operands])
        other._users.update(self._users)
        self._users.clear()

    def __repr__(self) -> str:
        return f"<value {self.hint or ''}: {self.type}>"
