import copy
import gc
import pickle
import weakref
from types import SimpleNamespace

import pytest
from toy_dialect import HERE, Const, Func, Jump, Loop, add, const, function, sample

from qpleat import ir
from qpleat.diagnostics import Location


def repickle(value):
    return pickle.loads(pickle.dumps(value))


def test_lookup_follows_edits():
    program, _ = function("f")
    f = program.lookup("f")
    f.sym_name = "g"
    assert (program.lookup("f"), program.lookup("g")) == (None, f)
    replacement = program.body.insert_before(f, Func.create(HERE, sym_name="g"))
    f.erase()
    assert program.lookup("g") is replacement
    replacement.detach()
    assert program.lookup("g") is None


@pytest.mark.parametrize("duplicate", [ir.Program.clone, copy.deepcopy, repickle])
def test_copies_are_equal_and_independent(duplicate):
    program = sample()
    text = str(program)
    other = duplicate(program)
    other.verify()
    assert str(other) == text
    next(op for op in other.walk() if isinstance(op, Const)).value.items.clear()
    other.attributes.clear()
    other.lookup("main").erase()
    assert str(program) == text


@pytest.mark.parametrize("duplicate", [copy.deepcopy, repickle])
def test_parts_copied_with_their_program_belong_to_the_copy(duplicate):
    def parts(program):
        *_, op, _ = program.walk()
        return [op, op.out, op.parent, op.parent.arguments[0], op.parent.parent, program.body]

    program = sample()
    copied_parts, copied = duplicate((parts(program), program))
    assert copied is not program
    assert copied_parts == parts(copied)


def test_admit():
    program, block = function()
    plain = SimpleNamespace(name="fold")
    assert not program.uses_nested_regions and program.admit(plain) is None
    first = block.append(Loop.create(Location("toy.q", 9, 1)))
    block.append(Loop.create(HERE))
    warning = program.admit(plain)
    assert program.uses_nested_regions
    assert (warning.severity, warning.code) == ("warning", "NestedRegions")
    assert warning.location == first.location and "'fold'" in warning.message and warning.help
    assert program.admit(SimpleNamespace(name="fold", supports_regions=True)) is None


def long_chain(block):
    value = const(block)
    for _ in range(99_999):
        value = add(block, value, value)
    return 100_000


def deep_nest(block):
    value = const(block)
    for _ in range(600):
        block = block.append(Loop.create(HERE)).body.block
        value = add(block, value, value)
    return 1_201


def many_blocks(block):
    for _ in range(3_000):
        following = block.parent.append(ir.Block())
        block.append(Jump.create(HERE, successors=[following]))
        block = following
    block.append(Jump.create(HERE))
    return 3_001


@pytest.mark.parametrize("build", [long_chain, deep_nest, many_blocks])
def test_nothing_recurses_on_size(build):
    program, block = function()
    count = build(block) + 1
    other = repickle(copy.deepcopy(program))
    other.verify()
    assert sum(1 for _ in other.walk()) == count
    assert str(other) == str(program)
    other.lookup("main").erase()
    freed = weakref.ref(program)
    del program, block
    gc.collect()
    assert freed() is None
