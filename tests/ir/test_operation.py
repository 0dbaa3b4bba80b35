import pytest
from toy_dialect import (
    HERE,
    REF,
    Add,
    Const,
    Func,
    Groups,
    Loop,
    Store,
    add,
    const,
    function,
    sample,
)

from qpleat import ir


def numbered(count):
    program, block = function()
    return program, block, [const(block, value=i).owner for i in range(count)]


def test_fields_on_either_side_of_a_variadic_one():
    program, block = function()
    ref, i, x = const(block, REF(ir.F64)), const(block), const(block, ir.F64)
    store = block.append(Store.create(HERE, target=ref, indices=[i, i], value=x))
    assert (store.target, store.indices, store.value, store.align) == (ref, (i, i), x, None)
    store.indices, store.align = [], 8
    assert (store.operands, store.attributes, i.users) == ((ref, x), {"align": 8}, ())
    program.verify()


def test_segment_sizes_follow_assignment_and_are_not_shared_with_clones():
    program, block = function()
    a, b, c = (const(block) for _ in range(3))
    op = block.append(Groups.create(HERE, left=[a], middle=b, right=[c, c]))
    copy = op.clone()
    op.left, op.maybe = [], a
    assert (op.left, op.middle, op.maybe, op.right) == ((), b, a, (c, c))
    assert (copy.left, copy.middle, copy.maybe, copy.right) == ((a,), b, None, (c, c))
    assert op.flag.type is ir.I1
    program.verify()


def test_mistakes_in_building_are_refused():
    _, block, (op,) = numbered(1)
    with pytest.raises(TypeError, match="no field 'typo'"):
        Const.create(HERE, out=ir.I1, typo=1)
    with pytest.raises(TypeError, match="needs its operand 'lhs'"):
        Add.create(HERE)
    with pytest.raises(TypeError, match="needs its attribute 'sym_name'"):
        Func.create(HERE)
    with pytest.raises(AttributeError):
        op.typo = 1
    with pytest.raises(ValueError, match="already in a block"):
        block.append(op)
    with pytest.raises(ValueError, match=r"belongs to 'toy\.func'"):
        Loop.create(HERE, body=block.parent)
    with pytest.raises(TypeError, match="cannot call a field 'parent'"):
        type("Bad", (ir.Operation,), {"parent": ir.operand()})


def test_uses_follow_edits():
    _, block = function()
    a, b = const(block), const(block)
    op = add(block, a, a).owner
    assert (a.uses, a.users) == (((op, 0), (op, 1)), (op,))
    op.set_operand(0, b)
    assert (a.uses, b.uses) == (((op, 1),), ((op, 0),))
    a.replace_with(b)
    b.replace_with(b)
    assert (op.operands, a.is_used, b.users) == ((b, b), False, (op,))
    op.set_operand(0, a)
    op.set_operand(1, a)
    assert not b.is_used


def test_erasing_drops_nested_uses_and_detaching_keeps_them():
    _, block = function()
    a = const(block)
    loop = block.append(Loop.create(HERE))
    inner = add(loop.body.block, a, a).owner
    assert list(inner.ancestors()) == [loop, block.parent_op]
    loop.detach()
    assert (a.users, list(block)) == ((inner,), [a.owner])
    loop.erase()
    assert a.users == ()


def test_a_region_moves_to_another_operation():
    program, block, ops = numbered(2)
    old = program.lookup("main")
    new = program.body.append(Func.create(HERE, sym_name="main", body=old.body.detach()))
    old.erase()
    assert list(program.walk()) == [new, *ops]
    assert block.parent_op is new is program.lookup("main")


def test_builder_inserts_in_order():
    _, block, (last,) = numbered(1)
    builder = ir.Builder(block, before=last)
    ops = [builder.insert(Const.create(HERE, out=ir.I1)) for _ in range(2)]
    assert list(block) == [*ops, last] == list(reversed(block))[::-1]


def test_walk_skips_the_inside_and_the_replacement_of_an_erased_operation():
    program, block = function()
    loop = block.append(Loop.create(HERE))
    const(loop.body.block)
    after = const(block).owner
    seen = []
    for op in program.walk():
        seen.append(op)
        if op is loop:
            block.insert_after(op, Const.create(HERE, out=ir.I1))
            op.erase()
    assert seen == [block.parent_op, loop, after]


@pytest.mark.parametrize(("at", "erased"), [(0, [0, 1]), (1, [1, 2]), (1, [2]), (1, [0, 1])])
def test_iteration_survives_erasing_a_neighbour(at, erased):
    _, block, ops = numbered(4)
    seen = []
    for op in block:
        seen.append(op.value)
        if op.value == at:
            for i in erased:
                ops[i].erase()
    assert seen == [i for i in range(4) if i <= at or i not in erased]


def test_clone_reads_and_fills_the_mapping():
    _, block = function()
    a, b, c = (const(block) for _ in range(3))
    loop = block.append(Loop.create(HERE, outs=[ir.I1]))
    total = add(loop.body.block, a, b)
    mapping = {a: c}
    copy = loop.clone(mapping)
    assert copy.body.block.first.operands == (c, b)
    assert mapping == {a: c, total: copy.body.block.first.out, loop.outs[0]: copy.outs[0]}


def test_a_mapping_can_be_used_again_despite_forward_references():
    program, mapping = sample(), {}
    for name in "ab":
        program.body.append(program.lookup("main").clone(mapping)).sym_name = name
    program.verify()
    assert [op.sym_name for op in program.body] == ["main", "a", "b"]
