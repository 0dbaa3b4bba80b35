"""Rewrite patterns, and a worklist that applies them until none matches.

Every operation is tried once, and again only when a rewrite touches it, its operands or its users,
so the time is linear in the size of the program and the number of rewrites.
"""

from __future__ import annotations

from abc import ABC
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from qpleat.diagnostics import Diagnostic
from qpleat.ir.block import Block, Op
from qpleat.ir.operation import Operation, Trait
from qpleat.ir.program import Program, TopBlock, nested_refusal
from qpleat.ir.value import Value

if TYPE_CHECKING:
    from qpleat.ir.dialect import Dialect

_REWRITES_PER_OPERATION = 32
_LEAST_CAP = 1000


class ProgramOrOperation(ABC):  # noqa: B024
    """The IR type of a pass that works on a whole program, or on what one operation holds."""


ProgramOrOperation.register(Program)
ProgramOrOperation.register(Operation)


def inside(root: Program | Operation) -> Iterator[Operation]:
    """The operations that `root` holds at any depth, in pre-order."""
    if isinstance(root, Program):
        return root.walk()
    return (op for region in root.regions for op in region.walk())


def program_of(root: Program | Operation) -> Program:
    if isinstance(root, Program):
        return root
    top = [root, *root.ancestors()][-1].parent
    if not isinstance(top, TopBlock):
        raise ValueError(f"'{root.name}' is not in a program")
    return top.program


def is_dead(op: Operation) -> bool:
    """Whether an operation is pure, with all that it holds, and its results are unused."""
    traits = op.traits
    if Trait.PURE not in traits or Trait.TERMINATOR in traits or Trait.SYMBOL in traits:
        return False
    if any(result.is_used for result in op.results):
        return False
    return not op.regions or all(Trait.PURE in inner.traits for inner in inside(op))


class Pattern:
    """A local rewrite. Subclasses set `root` and define `rewrite`."""

    root: type[Operation] | str = Operation
    """The class, or the name, of the operations to try it on."""
    benefit: int = 1
    """Of the patterns for one operation, those with the highest are tried first."""
    supports_regions: bool = False

    @property
    def name(self) -> str:
        """What warnings call it."""
        return type(self).__name__

    def rewrite(self, op: Any, rewriter: Rewriter) -> None:
        """Changes the program, through `rewriter` alone, or leaves it if `op` does not match."""
        raise NotImplementedError


def add_canonical_patterns(owner: Dialect | type[Operation], *patterns: Pattern) -> None:
    """Has `canonicalize` try each pattern on those of the owner's operations that its root fits.

    This extends their `canonical_patterns`, a tuple that a class can also set for itself.
    """
    kinds = [owner] if isinstance(owner, type) else list(owner.operations.values())
    for pattern in patterns:
        if not any(_is_for(pattern, kind) for kind in kinds):
            raise ValueError(f"the root of '{pattern.name}' is no operation of '{owner.name}'")
    for kind in kinds:
        kind.canonical_patterns = (*_own_patterns(kind), *patterns)  # type: ignore[attr-defined]


class Rewriter:
    """Edits a program, and keeps the list of the operations that are worth trying again."""

    def __init__(self, root: Program | Operation) -> None:
        self.program = program_of(root)
        self.changes = 0
        self.is_single_level = not any(Trait.NESTED_REGION in op.traits for op in root.walk())
        self._root = root
        self._current: Operation | None = None
        self._queue = deque(inside(root))
        self._waiting = set(self._queue)

    def insert(
        self, op: Op, *, before: Operation | None = None, after: Operation | None = None
    ) -> Op:
        """Inserts a detached operation, by default before the one that was matched."""
        anchor = before or after or self._current
        if anchor is None or anchor.parent is None or (before and after):
            raise ValueError("insert needs one operation, still in the program, to go beside")
        (anchor.parent.insert_after if after else anchor.parent.insert_before)(anchor, op)
        self.changes += 1
        for new in op.walk():
            self.is_single_level &= Trait.NESTED_REGION not in new.traits
            self._revisit(new)
        return op

    def move(
        self, op: Operation, *, before: Operation | None = None, after: Operation | None = None
    ) -> None:
        """Moves an operation that is in the program, with all that it holds."""
        anchor = before or after
        if anchor is None or anchor is op or anchor.parent is None or (before and after):
            raise ValueError("move needs one other operation, still in the program, to go beside")
        for neighbour in (op.previous, op.next, op.parent_op):
            self._revisit(neighbour)
        (anchor.parent.insert_after if after else anchor.parent.insert_before)(anchor, op.detach())
        self.changes += 1
        self._revisit(op)

    def replace(self, op: Operation, replacement: Operation | Sequence[Value]) -> None:
        """Replaces an operation by values, or by another, which is inserted if it is detached."""
        values = replacement.results if isinstance(replacement, Operation) else replacement
        if len(values) != len(op.results):
            raise ValueError(f"'{op.name}' has {len(op.results)} result(s), not {len(values)}")
        if isinstance(replacement, Operation) and replacement.parent is None:
            self.insert(replacement, before=op)
        for old, new in zip(op.results, values, strict=True):
            self.replace_uses(old, new)
        self.erase(op)

    def replace_uses(self, old: Value, new: Value) -> None:
        """Makes the users of one value use another."""
        if old is not new and old.is_used:
            for user in old.users:
                self._revisit(user)
            old.replace_with(new)
            self._revisit(old.owner)
            self.changes += 1

    def erase(self, op: Operation) -> None:
        """Erases an operation whose results are unused, with all that it holds."""
        if any(result.is_used for result in op.results):
            raise ValueError(f"'{op.name}' cannot be erased while its results are used")
        for neighbour in (op.previous, op.next, op.parent_op):
            self._revisit(neighbour)
        doomed = list(op.walk())
        for inner in doomed:
            for value in inner.operands:
                self._revisit(value.owner)
        self._waiting.difference_update(doomed)
        op.erase()
        self.changes += 1

    def set_operand(self, op: Operation, position: int, value: Value) -> None:
        """Changes one operand."""
        if op.operands[position] is not value:
            self._revisit(op.operands[position].owner)
            op.set_operand(position, value)
            self.modified(op)

    def modified(self, op: Operation) -> None:
        """Records that an operation was changed in place, as by assigning an attribute."""
        self.changes += 1
        self._revisit(op)
        for result in op.results:
            for user in result.users:
                self._revisit(user)

    def _revisit(self, op: Operation | Block | None) -> None:
        if isinstance(op, Operation) and op.parent is not None and op not in self._waiting:
            self._waiting.add(op)
            self._queue.append(op)

    def _advance(self) -> Operation | None:
        while self._queue:
            op = self._current = self._queue.popleft()
            if op in self._waiting:
                self._waiting.remove(op)
                # A rewrite also wakes the definitions of its operands, which may lie outside.
                if isinstance(self._root, Program) or self._root in op.ancestors():
                    return op
        return None


class Rewritten(NamedTuple):
    """What a call of `rewrite` did."""

    rewrites: int
    converged: bool
    """False if the cap stopped it while there was more to try."""
    warnings: tuple[Diagnostic, ...]


def rewrite(
    root: Program | Operation,
    patterns: Iterable[Pattern],
    max_rewrites: int | None = None,
    *,
    canonical: bool = False,
) -> Rewritten:
    """Applies patterns to a fixed point, or `max_rewrites` times: by default 32 an operation.

    With `canonical`, each operation's own `canonical_patterns` are tried too.
    """
    rewriter = Rewriter(root)
    if max_rewrites is None:
        max_rewrites = max(_LEAST_CAP, _REWRITES_PER_OPERATION * len(rewriter._queue))
    given = list(patterns)
    by_class: dict[type[Operation], list[Pattern]] = {}
    refusals: dict[str, Diagnostic | None] = {}
    warnings: list[Diagnostic] = []
    rewrites, is_checked, last = 0, False, "none"

    def is_admitted(pattern: Pattern) -> bool:
        if rewriter.is_single_level or pattern.supports_regions:
            return True
        if pattern.name not in refusals:
            refusals[pattern.name] = nested_refusal(f"pattern '{pattern.name}'", root.walk())
            warnings.extend(filter(None, [refusals[pattern.name]]))
        return refusals[pattern.name] is None

    while (op := rewriter._advance()) is not None:
        # A rewrite can bring in the program's first nested region.
        if not rewriter.is_single_level and not is_checked:
            is_checked, by_class = True, {}
            given = list(filter(is_admitted, given))
        kind = type(op)
        if kind not in by_class:
            offered = [*given, *(_own_patterns(kind) if canonical else ())]
            fitting = (each for each in offered if _is_for(each, kind) and is_admitted(each))
            by_class[kind] = sorted(fitting, key=lambda pattern: -pattern.benefit)
        if by_class[kind] and rewrites >= max_rewrites:
            message = f"rewriting stopped at its cap of {max_rewrites:,}, short of a fixed point"
            help = f"raise max_rewrites, or look for patterns that undo each other (last: {last})"
            warnings.append(Diagnostic("warning", "NoFixedPoint", message, op.location, help))
            return Rewritten(rewrites, False, tuple(warnings))
        for pattern in by_class[kind]:
            changes = rewriter.changes
            pattern.rewrite(op, rewriter)
            if rewriter.changes != changes:
                rewrites, last = rewrites + 1, pattern.name
                if _is_in(op, rewriter.program):
                    rewriter._revisit(op)
                break
    return Rewritten(rewrites, True, tuple(warnings))


def _own_patterns(kind: type[Operation]) -> tuple[Pattern, ...]:
    return tuple(getattr(kind, "canonical_patterns", ()))


def _is_for(pattern: Pattern, kind: type[Operation]) -> bool:
    root = pattern.root
    return kind.name == root if isinstance(root, str) else issubclass(kind, root)


def _is_in(op: Operation, program: Program) -> bool:
    """False once the operation, or one around it, has been erased."""
    return [op, *op.ancestors()][-1].parent is program.body
