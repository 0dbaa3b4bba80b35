"""The verifier: declarations, symbols, terminators, isolation and dominance.

Blocks are visited down their dominator tree, so the values that dominate a use are exactly those in
scope when it is reached, and each use costs one look-up however deep it is.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qpleat.diagnostics import CompileError
from qpleat.ir.attributes import describe, is_attribute
from qpleat.ir.block import Block
from qpleat.ir.conformance import check_declaration, operand_label
from qpleat.ir.dominance import dominator_tree
from qpleat.ir.nesting import Steps, run_nested
from qpleat.ir.operation import Operation, Trait
from qpleat.ir.region_tree import Region
from qpleat.ir.value import Value

if TYPE_CHECKING:
    from qpleat.ir.program import Program

# The values in scope, each with the innermost isolated operation around its definition.
_Scope = dict[Value, Operation | None]


def verify(program: Program) -> None:
    for name, value in program.attributes.items():
        if not is_attribute(value):
            raise CompileError(
                "InvalidIR",
                f"the program's attribute '{name}' is {describe(value)} that no attribute can hold",
                program.location,
                "use a bool, int, float, str, type, or a tuple of these",
            )
    run_nested(_block(program.body, {}, None))
    for op in program.walk():
        op.verify_symbols(program)


def _block(block: Block, scope: _Scope, isolated: Operation | None) -> Steps:
    """Verifies a block, and leaves its values in scope."""
    symbols: dict[str, Operation] = {}
    for value in block.arguments:
        scope[value] = isolated
    for op in block:
        check_declaration(op)
        for value in op.operands:
            if scope.get(value, op) is not isolated or op not in value._users:
                raise _bad_operand(op, value, scope, isolated)
        traits = op.traits
        if Trait.TERMINATOR in traits:
            if op.next is not None:
                raise op.error(f"a terminator must end its block, but '{op.next.name}' follows it")
            _check_successors(op, block)
        elif op.successors:
            raise op.error("only a terminator may have successors")
        if Trait.SYMBOL in traits:
            _check_symbol(op, symbols)
        for region in op.regions:
            yield _region(op, region, scope, op if Trait.ISOLATED in traits else isolated)
        op.verify()
        for value in op.results:
            scope[value] = isolated


def _region(owner: Operation, region: Region, scope: _Scope, isolated: Operation | None) -> Steps:
    blocks = region.blocks
    if len(blocks) <= 1:
        for block in blocks:
            yield _block(block, scope, isolated)
            _leave(block, scope)
        return

    for number, block in enumerate(blocks):
        if block.last is None or Trait.TERMINATOR not in block.last.traits:
            raise owner.error(f"block {number} of a region with several must end in a terminator")
        _check_successors(block.last, block)
    tree = dominator_tree(blocks[0])

    def subtree(root: Block) -> Steps:
        yield _block(root, scope, isolated)
        for child in tree[root]:
            yield subtree(child)
        _leave(root, scope)

    yield subtree(blocks[0])
    if len(tree) < len(blocks):
        # Every other block dominates one that is never reached.
        scope.update((value, isolated) for block in blocks for value in _definitions(block))
        for block in blocks:
            if block not in tree:
                _leave(block, scope)
                yield _block(block, scope, isolated)
        for block in blocks:
            _leave(block, scope)


def _definitions(block: Block) -> Iterator[Value]:
    yield from block.arguments
    for op in block:
        yield from op.results


def _leave(block: Block, scope: _Scope) -> None:
    for value in _definitions(block):
        del scope[value]


def _check_successors(op: Operation, block: Block) -> None:
    region = block.parent
    for position, successor in enumerate(op.successors):
        if region is None or successor.parent is not region:
            raise op.error(f"successor {position} is not a block of the same region")
        if successor is region.blocks[0]:
            raise op.error(f"successor {position} is the region's entry block")


def _check_symbol(op: Operation, symbols: dict[str, Operation]) -> None:
    name = op.attributes.get("sym_name")
    if not isinstance(name, str):
        raise op.error("a symbol must have a string attribute 'sym_name'")
    first = symbols.setdefault(name, op)
    if first is not op:
        raise op.error(f"symbol {describe(name)} is already defined at {first.location}")


def _bad_operand(
    op: Operation, value: Value, scope: _Scope, isolated: Operation | None
) -> CompileError:
    owner = value.owner
    if value not in scope:
        if isinstance(owner, Block):
            problem = "is an argument of a block that does not dominate this use"
        elif owner.parent is None:
            problem = f"is a result of '{owner.name}', which was erased or never inserted"
        else:
            problem = f"comes from '{owner.name}' at {owner.location}, which does not dominate it"
    elif isolated is not None and scope[value] is not isolated:
        problem = f"is defined outside '{isolated.name}', which is isolated"
    else:
        problem = "was assigned directly; use set_operand, which records the use"
    return op.error(f"{operand_label(op, op.operands.index(value))} {problem}")
