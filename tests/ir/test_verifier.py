import random

import pytest
from toy_dialect import (
    HERE,
    REF,
    Add,
    Call,
    Const,
    Func,
    Groups,
    Jump,
    Loop,
    Store,
    T,
    add,
    const,
    function,
)

from qpleat import ir
from qpleat.diagnostics import CompileError


def fault(program):
    with pytest.raises(CompileError) as caught:
        program.verify()
    assert (caught.value.code, caught.value.location) == ("InvalidIR", HERE)
    return caught.value.message


def test_a_mismatch_names_the_operation_operand_constraint_and_type():
    program, block = function()
    block.append(Store.create(HERE, target=const(block, REF(ir.F64)), value=const(block)))
    assert (
        fault(program) == "'toy.store': operand 1 ('value') must be ?T (with ?T = f64), found i64"
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x, r: Add.create(HERE, lhs=x, rhs=x, out=ir.I1), "result 0 ('out') must be ?T"),
        (lambda x, r: Add(HERE, [x], [ir.I64]), "expected 2 operand(s), found 1"),
        (lambda x, r: Store(HERE, [r]), "at least 2 operand(s)"),
        (lambda x, r: Store.create(HERE, target=r, value=x, align="8"), 'be int, found "8"'),
        (lambda x, r: Store.create(HERE, target=r, value=x, align=0), "alignment is zero"),
        (lambda x, r: Groups(HERE, [x], [ir.I1]), "'operand_segment_sizes' must be"),
        (lambda x, r: Const.create(HERE, out=ir.I1, value=[1]), "'value' is a list"),
        (lambda x, r: Const.create(HERE, out=REF), "in place of a type"),
        (lambda x, r: Call(HERE), "'callee' is missing"),
        (lambda x, r: Call.create(HERE, callee="f"), "no function is called f"),
        (lambda x, r: Loop.create(HERE, body=ir.Region([])), "must have one block, found 0"),
        (lambda x, r: Jump.create(HERE, successors=[ir.Block()]), "not a block of the same"),
        (lambda x, r: Jump.create(HERE, successors=[x.owner.parent]), "entry block"),
        (lambda x, r: Call.create(HERE, callee="f", successors=[ir.Block()]), "only a terminator"),
    ],
)
def test_a_faulty_operation(build, message):
    program, block = function()
    block.append(build(const(block), const(block, REF(ir.I64))))
    assert message in fault(program)


def test_a_class_made_at_run_time_is_checked_alike():
    fields = {"name": "loaded.load", "source": ir.operand(REF.of(T)), "out": ir.result(T)}
    load = ir.Dialect("loaded").operation(type("Load", (ir.Operation,), fields))
    program, block = function()
    op = block.append(load.create(HERE, source=const(block, REF(ir.I1)), out=ir.I1))
    program.verify()
    op.out.type = ir.F64
    assert "must be ?T (with ?T = i1), found f64" in fault(program)


def test_symbols_are_unique():
    program, _ = function()
    second = program.body.append(Func.create(HERE, sym_name="main"))
    assert "already defined" in fault(program)
    second.attributes["sym_name"] = "other"
    assert "written directly" in fault(program)


def test_terminators_end_blocks():
    program, block = function()
    jump = block.append(Jump.create(HERE))
    const(block)
    assert "must end its block" in fault(program)
    jump.erase()
    block.parent.append(ir.Block())
    assert "must end in a terminator" in fault(program)


def test_isolation():
    program, block = function()
    x = const(block)
    add(block.append(Func.create(HERE, sym_name="inner")).body.block, x, x)
    assert "defined outside 'toy.func'" in fault(program)


def test_a_use_before_its_definition_or_after_its_erasure():
    program, block = function()
    x = const(block)
    add(block, x, x)
    block.append(x.owner.detach())
    assert "operand 0 ('lhs') comes from 'toy.const'" in fault(program)
    x.owner.erase()
    assert "erased" in fault(program)


def test_values_do_not_cross_the_edge_of_a_region_the_wrong_way():
    program, block = function()
    loop = block.append(Loop.create(HERE, outs=[ir.I64]))
    own = add(loop.body.block, *loop.outs * 2).owner
    assert "does not dominate" in fault(program)
    own.erase()
    inner = const(loop.body.block)
    add(block, inner, inner)
    assert "does not dominate" in fault(program)


@pytest.mark.parametrize("seed", range(20))
def test_dominance_agrees_with_its_definition_on_random_graphs(seed):
    rng = random.Random(seed)
    size = 7
    edges = [rng.sample(range(1, size), rng.randint(1, 2)) for _ in range(size)]
    program, entry = function()
    blocks = [entry, *(entry.parent.append(ir.Block()) for _ in range(size - 1))]
    values = [const(block) for block in blocks]
    for block, targets in zip(blocks, edges, strict=True):
        block.append(Jump.create(HERE, successors=[blocks[i] for i in targets]))

    for definition in range(size):
        reached_without = [] if definition == 0 else [0]
        for i in reached_without:
            reached_without += {*edges[i]} - {definition, *reached_without}
        for use, block in enumerate(blocks):
            block.last.values = [values[definition]]
            if use in reached_without:
                assert "does not dominate" in fault(program)
            else:
                program.verify()
            block.last.values = []
