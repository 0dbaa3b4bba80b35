"""A program as flat lists, which pickle writes without following a link from node to node."""

from __future__ import annotations

import pickle
from itertools import islice
from typing import Any

from qpleat.ir.block import Block
from qpleat.ir.operation import Operation
from qpleat.ir.program import Program, TopBlock
from qpleat.ir.region_tree import Region
from qpleat.ir.value import Node, Value


def flatten(body: Block) -> list[Any]:
    """One record a block, breadth first. Values and blocks are referred to by number."""
    blocks = [body]
    values: list[Value] = []
    for block in blocks:
        values += block.arguments
        for op in block:
            values += op.results
            for region in op.regions:
                blocks += region.blocks
    value_numbers = {value: number for number, value in enumerate(values)}
    block_numbers = {block: number for number, block in enumerate(blocks)}

    def record(op: Operation) -> tuple[Any, ...]:
        try:
            operands = tuple([value_numbers[value] for value in op.operands])
            successors = tuple([block_numbers[block] for block in op.successors])
        except KeyError:
            raise op.error("it uses a value or block that is not in the program") from None
        shape = tuple([len(region.blocks) for region in op.regions])
        return type(op), op.location, op.attributes, operands, len(op.results), shape, successors

    records = [(len(block.arguments), [record(op) for op in block]) for block in blocks]
    return [[value.type for value in values], [value.hint for value in values], records]


def restore(body: Block, flat: list[Any]) -> None:
    """Fills an empty block from the result of `flatten`."""
    all_types, hints, records = flat
    types = iter(all_types)
    blocks = [body, *(Block() for _ in records[1:])]
    unplaced = iter(blocks[1:])
    values: list[Value] = []
    uses = []
    for block, (argument_count, ops) in zip(blocks, records, strict=True):
        block.arguments = tuple([Value(type, block) for type in islice(types, argument_count)])
        values += block.arguments
        for cls, location, attributes, operands, result_count, shape, successors in ops:
            regions = [Region(islice(unplaced, count)) for count in shape]
            targets = [blocks[number] for number in successors]
            op = cls(location, (), islice(types, result_count), attributes, regions, targets)
            values += block.append(op).results
            uses.append((op, operands))
    for value, hint in zip(values, hints, strict=True):
        value.hint = hint
    for op, operands in uses:
        op.set_operands([values[number] for number in operands])


def place_of(node: Node) -> tuple[Program, list[tuple[str, int]]]:
    """The program that holds a node, and the steps down to it from the program's region."""
    path: list[tuple[str, int]] = []
    parent: Node | None
    while True:
        if isinstance(node, Value):
            parent = node.owner
            step = "arguments" if isinstance(parent, Block) else "results"
        elif isinstance(node, Operation):
            parent, step = node.parent, "operations"
        elif isinstance(node, Block):
            parent, step = node.parent, "blocks"
        else:
            assert isinstance(node, Region)
            if node.blocks and isinstance(top := node.blocks[0], TopBlock):
                return top.program, path[::-1]
            parent, step = node.parent, "regions"
        if parent is None:
            raise pickle.PicklingError(
                "only IR that is in a Program can be pickled; clone the rest"
            )
        path.append((step, _children(parent, step).index(node)))
        node = parent


def find_node(program: Program, path: list[tuple[str, int]]) -> Node:
    node: Node = program.region
    for step, position in path:
        node = _children(node, step)[position]
    return node


def _children(parent: Any, step: str) -> list[Node]:
    return list(parent if step == "operations" else getattr(parent, step))
