"""Programs that are built operation by operation, where no source text would reach the case."""

import itertools
import math
import re

import pytest
import qirrunner
from qir_rules import check

from qpleat import limits
from qpleat.backends import qir
from qpleat.circuit import Circuit
from qpleat.diagnostics import UNKNOWN, CompileError
from qpleat.dialects import arith, flow, func, quantum
from qpleat.integrations.run import run
from qpleat.ir import F64, I1, I64, Block, Program, Region
from qpleat.staging.emitter import Emitter, Qubit, type_of

HERE = UNKNOWN
LOWEST, HIGHEST = -(2**63), 2**63 - 1


class Sketch(Emitter):
    def __init__(self, name="main", inputs=(), outputs=(), program=None):
        super().__init__(func.Function.new(HERE, name, inputs, outputs), [])
        self.program = program or Program()
        self.program.body.append(self.function)
        self.program.attributes.setdefault("entry", name)

    def register(self, size):
        return self.declare(quantum.Allocate(HERE, (), [quantum.QREG(size)], {"label": "q"})).out

    def variable(self, type, label="v", **flags):
        return self.declare(flow.Variable(HERE, (), [type], {"label": label, **flags})).out

    def bits(self, size, label="c"):
        return self.variable(flow.ARRAY(I1, size), label, is_output=True, is_bit=True)

    def make(self, cls, **fields):
        return self.insert(cls.create(HERE, **fields))

    def load(self, variable, *index):
        operands = [variable, *(self.value(at, HERE) for at in index)]
        fields = dict(zip(("variable", "index"), operands, strict=False))
        return self.make(flow.Load, out=flow.element_type(variable), **fields).out

    def store(self, variable, value, index=None):
        index = None if index is None else self.value(index, HERE)
        self.make(flow.Store, variable=variable, value=self.value(value, HERE), index=index)

    def hidden(self, number):
        """A value that is not folded."""
        variable = self.variable(flow.REF(type_of(number)))
        self.store(variable, number)
        return self.load(variable)

    def output(self, value):
        self.store(self.variable(flow.REF(type_of(value)), is_output=True), value)

    def op(self, mnemonic, *operands, **options):
        return self.compute(mnemonic, *operands, location=HERE, **options)

    def gate(self, name, register, *indices, to=None):
        circuit = Circuit(len(indices), int(to is not None))
        circuit.add(name, *range(len(indices)), bit=None if to is None else 0)
        self.gates(
            circuit, [Qubit(register, i) for i in indices], [to] if to else (), location=HERE
        )

    def count(self, start, stop, step=1):
        start, stop = self.value(start, HERE), self.value(stop, HERE)
        return self.make(flow.For, start=start, stop=stop, step=step, body=Region(Block([I64])))

    def when(self, condition):
        op = self.make(
            flow.If, condition=condition, then=Region(Block()), otherwise=Region(Block())
        )
        return op.then.block, op.otherwise.block

    def text(self, profile="adaptive"):
        self.flush()
        self.program.verify()
        before = str(self.program)
        text = "".join(qir.write(self.program, profile))
        assert str(self.program) == before
        return text

    def outcomes(self, shots=1, **options):
        check(self.text(), **options)
        return list(run(self.program, shots, seed=1))


def kinds(text):
    return re.findall(r"call void @__quantum__rt__(\w+)_record_output", text)


def is_undefined(name, x, y=None):
    if name in ("shli", "shrui", "shrsi"):
        return not 0 <= y < 64
    if name == "ipowi":
        return y < 0
    return name in ("divsi", "divui", "remsi", "remui") and y == 0


@pytest.mark.parametrize("type", [I64, F64])
def test_arithmetic_agrees_with_the_dialect(type):
    samples = [0, 1, -7, 3, 63, HIGHEST, LOWEST] if type == I64 else [0.0, -2.5, 0.75, 3.0, 1e18]
    sketch, expected = Sketch(), []
    hidden = {number: sketch.hidden(number) for number in samples}
    for name, cls in arith.OPERATIONS.items():
        if name in ("select", "trunci", "extsi", "extui"):
            continue
        takes_floats = name in arith.FLOAT_PREDICATES or name == "fptosi"
        takes_floats |= arith.signature(name, [I64])[1] == F64 and not name.endswith("tofp")
        if takes_floats != (type == F64):
            continue
        for numbers in itertools.product(samples, repeat=2 if hasattr(cls, "rhs") else 1):
            if is_undefined(name, *numbers):
                with pytest.raises(CompileError, match="Arithmetic"):
                    sketch.op(name, *numbers)
                continue
            value = sketch.op(name, *numbers)
            result = sketch.op(name, *map(hidden.get, numbers))
            sketch.output(sketch.op("extui", result) if isinstance(value, bool) else result)
            expected.append(value)
    (key,) = sketch.outcomes(intrinsics=True)
    assert len(expected) > 200
    for word, value in zip(key.split(), expected, strict=True):
        wanted = pytest.approx(value, rel=1e-9, abs=0, nan_ok=True)
        assert float(word) == wanted if isinstance(value, float) else int(word) == value


def test_narrow_integers_need_only_64_bits():
    sketch, expected = Sketch(), []
    for number, width, signed in itertools.product((-3, 200, LOWEST + 5), (1, 3, 8), (False, True)):
        sketch.output(sketch.wrap(sketch.hidden(number), width, signed, HERE))
        expected.append(str(sketch.wrap(number, width, signed, HERE)))
    assert sketch.outcomes() == [" ".join(expected)]


@pytest.mark.parametrize("hide", [False, True])
def test_counted_loops_never_wrap(hide):
    ranges = [(0, 5, 2), (5, 0, -2), (3, 2, 1), (2, 3, -1), (HIGHEST - 2, HIGHEST, 1), (4, 4, 7)]
    ranges += [(LOWEST + 4, LOWEST, -3), (LOWEST, HIGHEST, 2**62), (HIGHEST, LOWEST, LOWEST)]
    sketch = Sketch()
    for start, stop, step in ranges:
        trips = sketch.variable(flow.REF(I64), is_output=True)
        loop = sketch.count(start, sketch.hidden(stop) if hide else stop, step)
        with sketch.within(loop.body.block):
            sketch.store(trips, sketch.op("addi", sketch.load(trips), 1))
    expected = [len(range(a, b + (1 if step > 0 else -1), step)) for a, b, step in ranges]
    assert sketch.outcomes() == [" ".join(map(str, expected))]


@pytest.mark.parametrize("nested", [False, True])
def test_a_state_machine_with_two_ways_into_its_loop(nested):
    sketch = Sketch()
    q, c = sketch.register(1), sketch.bits(1)
    a, b = (sketch.variable(flow.REF(I64), is_output=True) for _ in range(2))
    sketch.gate("h", q, 0)
    sketch.gate("measure", q, 0, to=(c, 0))
    sketch.store(b, 10)
    region = sketch.make(flow.Graph, body=Region(Block())).body if nested else sketch.function.body
    first, (end, right, left) = region.blocks[0], (region.append(Block()) for _ in range(3))

    def branch(successors, conditions=(), targets=(), values=(), assigned=None):
        fields = {"conditions": conditions, "targets": targets, "values": values}
        assigned = assigned or (0,) * len(successors)
        sketch.make(flow.Branch, successors=successors, assigned=assigned, **fields)

    with sketch.within(first):
        branch([left, right], [sketch.load(c, 0)])
    with sketch.within(left):
        branch([right], (), [a, b], [sketch.load(b), sketch.load(a)], (2,))
    with sketch.within(right):
        sketch.store(a, sketch.op("addi", sketch.load(a), 1))
        branch([end, left], [sketch.op("sgt", sketch.load(a), 11)])
    with sketch.within(end):
        sketch.make(flow.Exit if nested else flow.Return)
    assert sketch.outcomes(40) == ["0 12 2", "1 12 1"]
    assert check(sketch.text())["backwards_branching"] == 2


def test_bits_are_results_only_if_one_holds_each():
    sketch = Sketch()
    q, c = sketch.register(2), sketch.bits(6)
    sketch.gate("x", q, 1)
    sketch.gate("measure", q, 1, to=(c, 0))
    sketch.store(c, sketch.load(c, 0), 1)
    sketch.gate("measure", q, 0, to=(c, 0))
    sketch.gate("measure", q, 1, to=(c, 2))
    sketch.store(c, False, 2)
    then, otherwise = sketch.when(sketch.load(c, 1))
    with sketch.within(then):
        sketch.gate("measure", q, 1, to=(c, 3))
    with sketch.within(otherwise):
        sketch.gate("measure", q, 0, to=(c, 3))
        sketch.gate("measure", q, 1, to=(c, 4))
    assert sketch.outcomes() == ["010100"]
    assert kinds(sketch.text()) == ["array", *["bool"] * 6]


def test_a_copy_keeps_the_outcome_of_an_earlier_trip():
    sketch = Sketch()
    q, c = sketch.register(1), sketch.bits(2)
    with sketch.within(sketch.count(1, 2).body.block):
        sketch.store(c, sketch.load(c, 0), 1)
        sketch.gate("x", q, 0)
        sketch.gate("measure", q, 0, to=(c, 0))
    assert sketch.outcomes() == ["01"]


def test_conditioned_gates_inside_a_loop():
    sketch = Sketch()
    q, c = sketch.register(2), sketch.bits(1)
    copy = Circuit(2, 1)
    copy.add("x", 0)
    copy.add("measure", 0, bit=0)
    copy.add("x", 1, bit=0)
    with sketch.within(sketch.count(1, 5).body.block):
        sketch.gates(copy, [Qubit(q, 0), Qubit(q, 1)], location=HERE)
    sketch.gate("measure", q, 1, to=(c, 0))
    assert sketch.outcomes() == ["1"]


def test_a_register_argument_may_be_a_slice_of_a_slice():
    sketch = Sketch()
    q, c = sketch.register(8), sketch.bits(8)
    outer = Sketch("outer", [quantum.QREG(4)], program=sketch.program)
    inner = Sketch("inner", [quantum.QREG(2)], program=sketch.program)
    inner.gate("x", inner.function.start.arguments[0], 1)
    inner.flush()
    for caller, register, start, step, callee, size in (
        (sketch, q, 7, -2, "outer", 4),
        (outer, outer.function.start.arguments[0], 0, 2, "inner", 2),
    ):
        fields = {"register": register, "start": caller.value(start, HERE), "step": step}
        part = caller.make(quantum.Slice, out=quantum.QREG(size), **fields).out
        caller.make(func.Call, callee=callee, arguments=[part], outs=[])
    for at in range(8):
        sketch.gate("measure", q, at, to=(c, at))
    assert sketch.outcomes() == ["00010000"]


def test_a_long_array_starts_at_zero_in_each_call():
    sketch = Sketch()
    callee = Sketch("bump", [I64], [I64], sketch.program)
    table, (index,) = callee.variable(flow.ARRAY(I64, 2500)), callee.function.start.arguments
    callee.store(table, callee.op("addi", callee.load(table, index), 1), index)
    callee.make(flow.Return, value=callee.load(table, 2499))
    for at in (2499, 2499, 5):
        call = sketch.make(func.Call, callee="bump", arguments=[sketch.value(at, HERE)], outs=[I64])
        sketch.output(call.outs[0])
    assert sketch.outcomes() == ["1 1 0"]


@pytest.mark.parametrize("name", ['a"b\\0A{0}', "θ\n\t\0", "main", "sin", "llvm.x", "x" * 2000])
def test_names_stay_text(name):
    sketch = Sketch("entry")
    callee = Sketch(name, [F64], [F64], sketch.program)
    (angle,) = callee.function.start.arguments
    angle.hint = name
    callee.make(flow.Return, value=callee.op("sin", angle))
    call = sketch.make(func.Call, callee=name, arguments=[sketch.value(1.0, HERE)], outs=[F64])
    sketch.store(sketch.variable(flow.REF(F64), name, is_output=True), call.outs[0])
    assert sketch.outcomes(intrinsics=True) == [repr(math.sin(1.0))]


def test_doubles_are_recorded_exactly():
    sketch, numbers = Sketch(), [1e-7, 1e300, -0.0, 0.1, math.inf, math.nan]
    for number in numbers:
        sketch.output(number)
    assert sketch.outcomes() == [" ".join(map(repr, numbers))]


@pytest.mark.parametrize("last", [2, 3])
def test_a_failure_ends_the_program_from_any_function(last):
    sketch = Sketch()
    outer = Sketch("outer", [I64], [I64], sketch.program)
    inner = Sketch("inner", [I64], [], sketch.program)
    with inner.within(inner.when(inner.op("eq", inner.function.start.arguments[0], 3))[0]):
        inner.make(flow.Fail, message="three")
    outer.make(func.Call, callee="inner", arguments=outer.function.start.arguments, outs=[])
    outer.make(flow.Return, value=outer.op("muli", outer.function.start.arguments[0], 7))
    loop = sketch.count(0, last)
    with sketch.within(loop.body.block):
        sketch.output(
            sketch.make(func.Call, callee="outer", arguments=[loop.index], outs=[I64]).outs[0]
        )
    assert "multiple_return_points" in check(sketch.text())
    pieces = []
    qirrunner.run_bytes(sketch.text().encode(), output_fn=lambda o: pieces.append(str(o)))
    if last == 2:
        assert "INT\t14\t" in "".join(pieces)
        assert sketch.outcomes() == ["14"]
    else:
        assert "OUTPUT" not in "".join(pieces) and "ret i64 1" in sketch.text()
        with pytest.raises(CompileError, match=r"ProgramFailed\]: three"):
            sketch.outcomes()


def shaped(shape):
    sketch = Sketch()
    q, c = sketch.register(3), sketch.bits(3)
    sketch.gate("x", q, 1)
    for at in range(3):
        sketch.gate("measure", q, at, to=(c, at))
    for value in (True, -4, 0.5):
        sketch.output(value)
    sketch.program.attributes["output_shape"] = shape
    return sketch


def test_an_output_shape_nests_the_records():
    sketch = shaped("(r,[r,r],(b,i,d),[])")
    assert sketch.outcomes() == ["0101 -4 0.5"]
    assert " ".join(kinds(sketch.text())) == (
        "tuple result array result result tuple bool int double array"
    )
    assert re.findall(r"(?:tuple|array)_record_output\(i64 (\d)", sketch.text()) == list("4230")


@pytest.mark.parametrize(
    "shape",
    [
        *("", "r", "r,r,r,b,i,d", "(r,r,r,b,i,d", "(r,r,r,b,i,d]", "(r,r,r,b,i,d))"),
        *("(r,r,r,b,d,i)", "(r,r,r,b,i,d,d)", "(rr,r,b,i,d)", "(r,,r,r,b,i,d)", "(r,r,x,b,i,d)"),
    ],
)
def test_a_wrong_output_shape_is_refused(shape):
    with pytest.raises(CompileError) as caught:
        shaped(shape).text()
    assert caught.value.code == "OutputShape"


def test_deep_nesting_gives_text_of_linear_size():
    def nest(sketch, q, total, depth):
        sketch.store(total, sketch.op("addi", sketch.load(total), 1))
        sketch.gate("x", q, 0)
        if depth:
            block = (
                sketch.count(0, 0).body.block if depth % 2 else sketch.when(sketch.hidden(True))[0]
            )
            with sketch.within(block):
                nest(sketch, q, total, depth - 1)

    sizes = []
    with limits.deep_recursion():
        for depth in (100, 200):
            sketch = Sketch()
            nest(sketch, sketch.register(1), sketch.variable(flow.REF(I64), is_output=True), depth)
            assert sketch.outcomes() == [str(depth + 1)]
            sizes.append(sketch.text().count("\n"))
    assert sizes[1] < 2.1 * sizes[0]
