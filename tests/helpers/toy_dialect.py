"""A dialect with one operation for each feature of the core."""

from qpleat import ir
from qpleat.diagnostics import Location

HERE = Location("toy.q", 3, 7)
toy = ir.Dialect("toy")
REF = toy.type("ref", element=ir.Type)
VECTOR = toy.type("vector", size=int)
T = ir.Var("T")


class Tape:
    """A mutable attribute."""

    def __init__(self, items):
        self.items = list(items)

    def copy(self):
        return Tape(self.items)

    def attribute_text(self):
        return f"#toy.tape<{self.items}>"


@toy.operation
class Func(ir.Operation):
    name = "toy.func"
    traits = frozenset({ir.Trait.SYMBOL, ir.Trait.ISOLATED})
    sym_name = ir.attribute(str)
    body = ir.region()


@toy.operation
class Call(ir.Operation):
    name = "toy.call"
    callee = ir.attribute(str)

    def verify_symbols(self, program):
        if program.lookup(self.callee) is None:
            raise self.error(f"no function is called {self.callee}")


@toy.operation
class Const(ir.Operation):
    name = "toy.const"
    value = ir.attribute(ir.Any(), default=0)
    out = ir.result()


class Binary(ir.Operation):
    lhs = ir.operand(T)
    rhs = ir.operand(T)
    out = ir.result(T)


@toy.operation
class Add(Binary):
    name = "toy.add"
    traits = frozenset({ir.Trait.PURE})


@toy.operation
class Store(ir.Operation):
    name = "toy.store"
    target = ir.operand(REF.of(T))
    indices = ir.operands(ir.AnyInteger())
    value = ir.operand(T)
    align = ir.attribute(int, default=None)

    def verify(self):
        if self.align == 0:
            raise self.error("the alignment is zero")


@toy.operation
class Groups(ir.Operation):
    name = "toy.groups"
    left = ir.operands()
    middle = ir.operand()
    maybe = ir.optional_operand()
    right = ir.operands()
    flag = ir.result(ir.I1)
    outs = ir.results()


@toy.operation
class Loop(ir.Operation):
    name = "toy.loop"
    traits = frozenset({ir.Trait.NESTED_REGION})
    body = ir.region(single_block=True)
    cases = ir.regions()
    outs = ir.results()


@toy.operation
class Jump(ir.Operation):
    name = "toy.jump"
    traits = frozenset({ir.Trait.TERMINATOR})
    values = ir.operands()


def function(name="main"):
    """A program of one function, and that function's block."""
    program = ir.Program(HERE)
    return program, program.body.append(Func.create(HERE, sym_name=name)).body.block


def const(block, type=ir.I64, value=0):
    return block.append(Const.create(HERE, out=type, value=value)).out


def add(block, lhs, rhs):
    return block.append(Add.create(HERE, lhs=lhs, rhs=rhs, out=lhs.type)).out


def sample():
    """A valid program with nesting, segments, and a use that is listed before its definition."""
    program, entry = function()
    program.attributes["entry"] = "main"
    use, define = entry.parent.append(ir.Block()), entry.parent.append(ir.Block([ir.I64]))
    n = entry.add_argument(ir.I64, "n")
    entry.append(Jump.create(HERE, values=[n], successors=[define]))
    x = const(define, value=Tape([1, 2]))
    define.append(Jump.create(HERE, successors=[use]))
    loop = use.append(Loop.create(HERE, cases=[ir.Region(), ir.Region([])]))
    loop.body.block.append(Groups.create(HERE, left=[x, n], middle=x, outs=[REF(VECTOR(5))]))
    use.append(Jump.create(HERE))
    return program
