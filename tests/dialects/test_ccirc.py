"""The dialect: its rules, its text, its canonical forms, and the cost of lowering it."""

import math
import pickle
import random

import pytest

from qpleat import CompileError
from qpleat.diagnostics import UNKNOWN
from qpleat.dialects import ccirc, standard_context
from qpleat.dialects.ccirc import BUNDLE, WIRE, width
from qpleat.frontends import netlist
from qpleat.ir import Program
from qpleat.ir.printer import program_text
from qpleat.passes.canonicalize import Canonicalize
from qpleat.passmanager import PassManager
from qpleat.semantics.classical import evaluate, network_of


class Sketch:
    def __init__(self, *inputs):
        self.program = Program(attributes={"circuit": "f"})
        self.circuit = self.program.body.append(ccirc.Circuit.new(UNKNOWN, "f", inputs, [0]))
        whole = self.circuit.body.block.arguments
        self.inputs = [
            self.add(ccirc.Slice, whole, [size], start=sum(inputs[:place]))[0]
            for place, size in enumerate(inputs)
        ]

    def add(self, cls, operands, outputs, **fields):
        types = [WIRE if size is None else BUNDLE(size) for size in outputs]
        return self.circuit.body.block.append(cls(UNKNOWN, operands, types, fields)).results

    def finish(self, values):
        parts = [v if v.type is not WIRE else self.add(ccirc.Pack, [v], [1])[0] for v in values]
        size = sum(map(width, parts))
        self.add(ccirc.Yield, self.add(ccirc.Concatenate, parts, [size]), [])
        self.circuit.circuit_type = ccirc.CIRCUIT(sum(self.circuit.input_widths), size)
        self.circuit.output_widths = (size,)
        self.program.verify()
        return self.program


def ands(cls, inputs, outputs, rule, **fields):
    """Checks one operation against a rule on integers, and returns its cost."""
    sketch = Sketch(*inputs)
    given = sketch.inputs
    if cls is ccirc.Select:
        given[0] = sketch.add(ccirc.Unpack, given[:1], [None])[0]
    program = sketch.finish(sketch.add(cls, given, outputs, **fields))
    network, size, draw = network_of(program, "f"), sum(inputs), random.Random(1)
    for number in range(1 << size) if size <= 8 else [draw.getrandbits(size) for _ in range(30)]:
        parts = [number >> sum(inputs[:i]) & (1 << n) - 1 for i, n in enumerate(inputs)]
        assert evaluate(program, "f", number) == network.evaluate(number) == rule(*parts)
    return network.ands


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 16, 64])
def test_textbook_costs(n):
    top = 1 << n
    assert ands(ccirc.Add, [n, n], [n], lambda a, b: (a + b) % top) == n - 1
    assert ands(ccirc.Subtract, [n, n], [n], lambda a, b: (a - b) % top) == n - 1
    assert ands(ccirc.Multiply, [n, n], [n], lambda a, b: a * b % top) == n * n - n + 1
    assert ands(ccirc.Select, [1, n, n], [n], lambda c, a, b: a if c else b) == n
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        cost = ands(ccirc.Compare, [n, n], [None], getattr(int, f"__{name}__"), predicate=name)
        assert cost == n - (name in ("eq", "ne"))

    def divide(a, b):
        return a // b + (a % b << n) if b else top - 1 + (a << n)

    assert ands(ccirc.Divide, [n, n], [n, n], divide) <= n * (n + 4)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8, 9, 13, 64, 100, 256])
def test_lookup(size):
    table = tuple(random.Random(size).sample(range(1 << 40), size))
    bits = (size - 1).bit_length()

    def rule(index):
        place = 0
        for bit in reversed(range(bits)):
            if index >> bit & 1 and place + (1 << bit) < size:
                place += 1 << bit
        assert index >= size or place == index
        return table[place]

    assert ands(ccirc.Lookup, [bits], [40], rule, table=table) == max(size - 2, 0)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 6, 8, 9, 17, 32, 100])
def test_rotation(n):
    def rotated(value, places):
        digits = f"{value:0{n}b}"
        return int(digits[places % n :] + digits[: places % n], 2)

    for bits in {0, 1, (n - 1).bit_length(), n.bit_length(), 20}:
        left = ands(ccirc.RotateLeft, [n, bits], [n], rotated)
        assert left == ands(ccirc.RotateRight, [n, bits], [n], lambda a, k: rotated(a, -k))
        assert left <= (bits + 1) * (n // 2)
        if n.bit_count() == 1 or bits <= (n - 1).bit_length():
            assert left <= n * math.log2(n)


@pytest.mark.parametrize("n", [1, 4, 7, 12, 40])
def test_modular_multiplication(n):
    draw = random.Random(n)
    for modulus in (1, 2, 3, 15, 16, 1 << n, draw.randint(1, 1 << n), draw.randint(1, 4 << n)):
        for factor in (0, 1, -3, draw.getrandbits(n + 2)):
            size, fields = modulus.bit_length(), {"factor": factor, "modulus": modulus}
            ands(ccirc.ModularMultiply, [n], [size], lambda a: a * factor % modulus, **fields)  # noqa: B023


def random_program(seed):
    draw = random.Random(seed)
    n = draw.randint(1, 4)
    sketch = Sketch(n, n)
    add = sketch.add
    words = [*sketch.inputs]
    for value in (0, 1, (1 << n) - 1, draw.getrandbits(n)):
        words += add(ccirc.Constant, [], [n], value=value)
    wires = [*add(ccirc.Unpack, words[:1], [None] * n)]
    wires += [add(ccirc.Constant, [], [None], value=bit)[0] for bit in (0, 1)]
    leaf = ccirc.top(netlist.read(b"p cnf %d 2\n1 -%d 0 -1 0" % (n, n))).body.block.first.gates
    for _ in range(25):
        a, b = draw.choices(words, k=2)
        x, y = draw.choices(wires, k=2)
        match draw.randrange(11):
            case 0:
                wires += add(draw.choice([ccirc.And, ccirc.Or, ccirc.Xor]), [x, y], [None])
            case 1:
                wires += add(ccirc.Not, [x], [None]) + add(ccirc.Select, [x, y, wires[-1]], [None])
            case 2:
                words += add(draw.choice([ccirc.Add, ccirc.Subtract, ccirc.Multiply]), [a, b], [n])
            case 3:
                words += add(draw.choice([ccirc.RotateLeft, ccirc.RotateRight]), [a, b], [n])
            case 4:
                words += add(ccirc.Bitwise, [a, b], [n], kind=draw.choice(["and", "or", "xor"]))
            case 5:
                wires += add(
                    ccirc.Compare, [a, b], [None], predicate=draw.choice(["eq", "lt", "ge"])
                )
            case 6:
                words += add(ccirc.Select, [x, a, b], [n]) + add(ccirc.Divide, [a, b], [n, n])
            case 7:
                wires += add(ccirc.Unpack, [a], [None] * n)
                words += add(ccirc.Pack, draw.choice([wires[-n:], draw.choices(wires, k=n)]), [n])
            case 8:
                both = add(ccirc.Concatenate, [a, b, a], [3 * n])
                both = add(ccirc.Slice, both, [2 * n], start=draw.randint(0, n))
                words += add(ccirc.Slice, both, [n], start=draw.randint(0, n))
            case 9:
                table = tuple(draw.getrandbits(n) for _ in range(draw.randint(1, 20)))
                words += add(ccirc.Lookup, [a], [n], table=table)
                words += add(ccirc.ModularMultiply, [b], [n], factor=5, modulus=(1 << n) - 1)
            case 10:
                wires += add(ccirc.Unpack, add(ccirc.Netlist, [a], [1], gates=leaf), [None])
    return sketch.finish(words + wires), 2 * n


@pytest.mark.parametrize("seed", range(25))
def test_every_form_of_a_random_circuit_means_the_same(seed):
    program, size = random_program(seed)
    expected = [evaluate(program, "f", number) for number in range(1 << size)]
    text, context = str(program), standard_context()
    assert '"ccirc.' not in text
    assert (
        str(context.parse(text)) == str(context.parse(program_text(program, generic=True))) == text
    )
    canonical = PassManager([Canonicalize()]).run(program.clone())
    canonical.verify()
    for form in (program, canonical, context.parse(text), pickle.loads(pickle.dumps(program))):
        network = network_of(form, "f")
        assert [network.evaluate(number) for number in range(1 << size)] == expected


def parsed(body, more=""):
    head = "ccirc.circuit @f(%a: <2>) -> <2> {"
    text = f"{head}\n%x, %y = ccirc.unpack %a : <2>\n{body}\n}}\n{more}"
    for size in ("2", "3", "-1"):
        text = text.replace(f" <{size}>", f" !ccirc.wire_bundle<{size}>")
    return standard_context().parse(text)


def test_canonical_form():
    program = parsed("""
        %n = ccirc.not %x
        %m = ccirc.not %n
        %zero = ccirc.and %n, %x
        %z = ccirc.xor %zero, %y
        %b = ccirc.pack %m, %z : <2>
        %k = ccirc.constant 6 : <3>
        %c = ccirc.rotl %b, %k : <2>
        ccirc.yield %c""")
    block = PassManager([Canonicalize()]).run(program).lookup("f").body.block
    assert [(op.name, op.operands) for op in block] == [("ccirc.yield", block.arguments)]


def test_wide_numbers_in_text():
    sketch = Sketch(1)
    wide = sketch.add(ccirc.Lookup, sketch.inputs, [2000], table=(1 << 63, 1 << 1999))
    wide += sketch.add(ccirc.Constant, [], [20000], value=1 << 19999)
    program = standard_context().parse(str(sketch.finish(wide)))
    assert evaluate(program, "f", 1) == 1 << 1999 | 1 << 21999


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%k = arith.constant 1 : i64", "holds only"),
        ("%k = ccirc.and %a, %a", "must be !ccirc.wire"),
        ("%k = ccirc.rotl %a, %a : <3>", "T"),
        ("%k = ccirc.rotr %a, %x : <2>", "wire_bundle"),
        ("%k = ccirc.pack %x : <2>", "takes 1 wire"),
        ("%k = ccirc.constant 4 : <2>", "does not fit"),
        ("%k = ccirc.constant 0 : <-1>", "from 0 to"),
        ("%k = ccirc.slice %a {start = 1} : <2>", "outside"),
        ("%k = ccirc.lookup %a [] : <2>", "empty"),
        ("%k = ccirc.lookup %a [1, 4] : <2>", "does not fit"),
        ("%k = ccirc.modmul %a {factor = 1, modulus = 0} : <2>", "modulus"),
        ("%k = ccirc.modmul %a {factor = 1, modulus = 5} : <2>", "modulus"),
        ("%k = ccirc.call @f %a : <2>", "calls itself"),
        ("%k = ccirc.call @g %a : <2>", "no circuit"),
        ('%k = ccirc.netlist %a #ccirc.network<2, "2&8", "6"> : <2>', "not a network"),
        ('%k = ccirc.netlist %a #ccirc.network<2, "2&4", "6"> : <2>', "1 outputs"),
        ("%k = ccirc.constant 0 : <3>\nccirc.yield %k\n//", "must end by yielding"),
    ],
)
def test_rules(body, message):
    with pytest.raises(CompileError, match=message) as caught:
        parsed(body + " ccirc.yield %a")
    assert caught.value.location.line in (1, 3)


@pytest.mark.parametrize(
    "use", ['%k = "arith.andi"(%w, %w) : (W, W) -> W', '"flow.if"(%w) ({^b:}, {^b:}) : (W) -> ()']
)
def test_a_wire_is_not_an_i1(use):
    text = f"func.func @g(%w: W) {{\n{use}\nreturn\n}}"
    standard_context().parse(text.replace("W", "i1"))
    with pytest.raises(CompileError, match=r"found !ccirc\.wire"):
        standard_context().parse(text.replace("W", "!ccirc.wire"))


def chain(depth, calls):
    more = "".join(
        f"ccirc.circuit private @c{i}(%v0: <2>) -> <2> {{\n"
        + "".join(
            f"%v{k + 1} = ccirc.call @{f'c{i - 1}' if i else 'f'} %v{k} : <2>\n"
            for k in range(calls)
        )
        + f"ccirc.yield %v{calls}\n}}\n"
        for i in range(depth)
    )
    return parsed("%b = ccirc.pack %y, %x : <2>\nccirc.yield %b", more)


def test_deep_calls_need_no_recursion():
    program = chain(1500, 1)
    assert evaluate(program, "c1499", 1) == network_of(program, "c1499").evaluate(1) == 2


def test_a_huge_circuit_is_refused_before_it_is_lowered():
    with pytest.raises(CompileError, match="100,000,000 logic gates"):
        network_of(chain(60, 2), "c59")
    with pytest.raises(CompileError, match="100,000,000 logic gates"):
        evaluate(chain(60, 2), "c59", 0)
