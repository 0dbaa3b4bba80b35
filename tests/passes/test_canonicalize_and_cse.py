"""canonicalize and cse keep a program's meaning, and do what MLIR's passes of those names do."""

import random
import subprocess
import sys
from collections import Counter

import pytest
from flow_programs import flattened, graph_program, nested_program, trace
from random_programs import random_program
from simulate import distance, distribution

import qpleat
from qpleat.diagnostics import UNKNOWN
from qpleat.dialects import arith, flow, func, standard_context
from qpleat.ir import (
    F64,
    I1,
    I64,
    Dialect,
    Operation,
    Pattern,
    Program,
    Trait,
    add_canonical_patterns,
    attribute,
    attribute_key,
    operand,
    region_compatible,
    result,
)
from qpleat.ir.printer import program_text
from qpleat.pipelines import parse_pipeline
from qpleat.regions.edits import compute, constant, store
from qpleat.semantics.interpreter import interpret

BOTH = "fixed-point(canonicalize,cse)"


def run(passes, program):
    if isinstance(program, str):
        program = standard_context(allow_unregistered=True).parse(program)
    program = parse_pipeline(passes).run(program.clone())
    program.verify()
    return program


def names(program):
    return [op.name for op in program.walk()]


def number(name, value, type="i64"):
    typed = value if type == "i1" else f"{value} : {type}"
    return f'%{name} = "arith.constant"() <{{value = {typed}}}> : () -> {type}\n'


def binary(name, op, a, b):
    return f'%{name} = "arith.{op}"(%{a}, %{b}) : (i64, i64) -> i64\n'


def use(name):
    return f'"t.use"(%{name}) : (i64) -> ()\n'


X = '%x = "t.x"() : () -> i64\n%y = "t.y"() : () -> i64\n'
CONSTANTS = X + number("zero", 0) + number("one", 1) + number("all", -1) + number("five", 5)


@pytest.mark.parametrize("seed", range(7))
def test_quantum_programs_keep_their_distribution(seed):
    program = qpleat.loads(random_program(seed, statements=5))
    wanted = distribution(program)
    for before in (program, flattened(program), qpleat.compile(program, "logical", 1)):
        after = run(BOTH, before)
        assert distance(distribution(after), wanted) < 1e-7
        assert str(run("canonicalize,cse", after)) == str(after)
    assert distance(distribution(qpleat.loads(qpleat.dumps(after))), wanted) < 1e-7


@pytest.mark.parametrize("seed", range(40))
def test_control_flow_keeps_its_trace_when_conditions_become_constants(seed):
    program = nested_program(seed, graphs=True) if seed % 2 else graph_program(seed, 8)
    rng = random.Random(seed)
    for op in program.walk():
        branches = isinstance(op, flow.If) or (isinstance(op, flow.Branch) and op.conditions)
        if branches and rng.random() < 0.5:
            fixed = op.parent.insert_before(op, constant(rng.random() < 0.5, UNKNOWN))
            op.set_operand(0, fixed.out)
            op.parent.insert_before(op, _coin())
    for passes in (BOTH, "flow.if(canonicalize,cse),func.func(cse,canonicalize)"):
        assert trace(run(passes, program)) == trace(program)


def _coin():
    """A call on every path keeps a loop that no longer ends within the trace's limit."""
    return func.Call.create(UNKNOWN, callee="coin", arguments=(), outs=(I1,))


EDGES = {
    I1: [False, True],
    I64: [0, 1, -1, 2, 63, -(2**63), 2**63 - 1],
    F64: [0.0, -0.0, 1.0, -1.5, float("inf")],
}
MNEMONICS = {
    I1: ["andi", "ori", "xori", "eq", "ne"],
    I64: ["addi", "subi", "xori"] * 2 + ["muli", "andi", "ori", "divsi", "remsi", "divui", "shli"],
    F64: ["addf", "subf", "mulf", "divf", "oeq", "une", "olt"],
}
MNEMONICS[I64] += arith.INTEGER_PREDICATES


@pytest.mark.parametrize("seed", range(80))
def test_arithmetic_keeps_every_bit(seed):
    rng, types = random.Random(seed), [I1, I64, I64, F64]
    program = Program(attributes={"entry": "main"})
    block = program.body.append(func.Function.new(UNKNOWN, "main", types)).start
    values = list(block.arguments)

    def pick(type):
        recent = [value for value in values if value.type is type][-3:]
        return rng.choice(recent if rng.random() < 0.65 else EDGES[type])

    for _ in range(12):
        type = rng.choice(types)
        mnemonic = rng.choice([*MNEMONICS[type], "select"])
        first = [pick(I1)] if mnemonic == "select" else []
        values.append(compute(block, mnemonic, *first, pick(type), pick(type), location=UNKNOWN))
        out = flow.REF(values[-1].type)
        output = block.append(flow.Variable.create(UNKNOWN, label="v", is_output=True, out=out))
        block.append(store(output.out, values[-1], UNKNOWN))

    def outcome(program, inputs):
        try:
            outputs = interpret(program, inputs)
        except qpleat.CompileError as error:
            return error.code
        return [attribute_key(x) if x == x else "nan" for (x,) in outputs]

    after = run(BOTH, program)
    for _ in range(6):
        inputs = [rng.choice(EDGES[type]) for type in types]
        assert outcome(after, inputs) == outcome(program, inputs)


def test_the_same_operations_are_left_as_by_mlir(mlir_opt):
    cases = [("addi", "x", "zero"), ("addi", "zero", "x"), ("muli", "x", "one"), ("subi", "x", "x")]
    cases += [("muli", "x", "zero"), ("xori", "x", "x"), ("andi", "x", "all"), ("ori", "x", "all")]
    cases += [("divsi", "five", "zero"), ("divsi", "x", "one"), ("remsi", "x", "one")]
    cases += [("shli", "five", "five"), ("subi", "one", "five"), ("addi", "x", "y")]
    cases += [("subi", "v13", "y"), ("addi", "x", "five"), ("addi", "v15", "one")]
    cases += [("addi", "x", "y"), ("xori", "x", "y"), ("xori", "v18", "x"), ("andi", "y", "y")]
    body = CONSTANTS + binary("dead", "muli", "x", "y")
    body += "".join(binary(f"v{i}", *case) + use(f"v{i}") for i, case in enumerate(cases))
    body += '"t.holds"() ({\n' + binary("again", "addi", "x", "y") + use("again") + "}) : () -> ()"

    def tree(value):
        op = value.owner
        return op.value if isinstance(op, arith.Constant) else (op.name, *map(tree, op.operands))

    def summary(program):
        used = [tree(op.operands[0]) for op in program.walk() if op.name == "t.use"]
        return used, Counter(names(program))

    for passes in ("cse", "canonicalize,cse"):
        command = [mlir_opt, "--allow-unregistered-dialect", "--mlir-print-op-generic"]
        command.append(f"--pass-pipeline=builtin.module({passes})")
        theirs = subprocess.run(command, input=body, text=True, capture_output=True, check=True)
        assert summary(run(passes, body)) == summary(run("", theirs.stdout))


@pytest.mark.parametrize("type", ["i1", "i8", "i32", "i64", "index", "f32"])
def test_constants_of_any_type_fold_as_in_mlir(mlir_opt, type):
    rng, lines = random.Random(type), []
    numbers = {"i1": [0, 1], "f32": [0.1, -3.5, 1.0, 16777216.0]}.get(type, [1, 3, 7, -2, -127, 99])
    ops = ["addi", "subi", "muli", "xori", "maxsi", "minui", "cmpi ult,", "cmpi sge,"]
    ops += ["divsi", "divui", "remsi", "remui", "shli", "shrsi", "shrui"] * (type != "i1")
    ops = ["addf", "subf", "mulf", "divf", "cmpf olt,"] if type == "f32" else ops
    for i, op in enumerate(ops * 4):
        b = rng.choice([1, 3, 7] if op.startswith("sh") else numbers)
        lines += [f"%a{i} = arith.constant {rng.choice(numbers)} : {type}"]
        lines += [
            f"%b{i} = arith.constant {b} : {type}",
            f"%r{i} = arith.{op} %a{i}, %b{i} : {type}",
        ]
        lines += [f'"t.use"(%r{i}) : ({"i1" if "cmp" in op else type}) -> ()']
    text, command = "\n".join(lines), [mlir_opt, "--allow-unregistered-dialect", "--canonicalize"]
    theirs = subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout
    ours, wanted = (
        [attribute_key(op.operands[0].owner.attributes["value"]) for op in p.walk() if op.operands]
        for p in (run("canonicalize", text), run("", theirs))
    )
    assert ours == wanted


def test_an_infinite_f32_is_not_taken_for_its_bits():
    text = """%a = arith.constant 0x7F800000 : f32
        %b = arith.negf %a : f32
        "t.use"(%b) : (f32) -> ()"""
    assert "arith.negf" in names(run("canonicalize", text))


def test_an_f32_that_overflows_is_left_to_the_run():
    text = """%a = arith.constant 3.0e38 : f32
        %b = arith.addf %a, %a : f32
        "t.use"(%b) : (f32) -> ()"""
    assert "arith.addf" in names(run("canonicalize", text))


def test_rounding_keeps_the_sign_of_zero():
    text = """%a = arith.constant -0.5 : f64
        %b = math.ceil %a : f64
        "t.use"(%b) : (f64) -> ()"""
    assert "arith.constant -0.0 : f64" in str(run("canonicalize", text))


@pytest.mark.parametrize(
    "cast", ["trunci i64 i64", "trunci i64 i128", "extsi i64 i64", "extui i128 i64"]
)
def test_a_cast_must_change_the_width_as_its_name_says(cast):
    name, source, target = cast.split()
    text = f'%a = "t.x"() : () -> {source}\n%b = arith.{name} %a : {source} to {target}'
    with pytest.raises(qpleat.CompileError, match=f"cannot convert {source} to {target}"):
        run("", text)


def test_cse_follows_dominance():
    def branch(body):
        return f'"flow.if"(%c) ({{\n{body}}}, {{\n^bb0:\n}}) : (i1) -> ()\n'

    def sum_(name):
        return binary(name, "addi", "x", "y") + use(name)

    text = X + '%c = "t.c"() : () -> i1\n' + branch(sum_("a")) + sum_("b") + branch(sum_("d"))
    first, second, third = (op.operands[0] for op in run("cse", text).walk() if op.name == "t.use")
    assert first is not second and second is third


@pytest.mark.parametrize("holder", ["builtin.module", "t.unknown"])
def test_cse_stays_out_of_what_may_be_isolated(holder):
    inner = number("b", 1) + use("b")
    text = number("a", 1) + use("a") + f'"{holder}"() ({{\n{inner}}}) : () -> ()'
    assert names(run("cse", text)).count("arith.constant") == 2


def test_unregistered_operations_have_side_effects():
    assert names(run(BOTH, X + '%z = "t.x"() : () -> i64')) == ["t.x", "t.y", "t.x"]


def toy():
    dialect = Dialect("toy")

    @dialect.operation
    class Tag(Operation):
        name, traits = "toy.tag", frozenset({Trait.PURE})
        value, out = attribute(object), result(I64)

    @dialect.operation
    class Flip(Operation):
        name, traits = "toy.flip", frozenset({Trait.PURE})
        value, out = operand(I64), result(I64)

    context = standard_context(allow_unregistered=True)
    context.register(dialect)
    return dialect, context


def test_cse_tells_equal_numbers_of_different_kinds_apart():
    values = ["1", "1.0", "true", "0.0", "-0.0", "1", "-0.0"]
    text = "".join(
        f'%v{i} = "toy.tag"() {{value = {value}}} : () -> i64\n' + use(f"v{i}")
        for i, value in enumerate(values)
    )
    assert names(run("cse", toy()[1].parse(text))).count("toy.tag") == 5


def test_a_dialect_contributes_patterns_to_its_own_operations_alone():
    @region_compatible
    class FlipTwice(Pattern):
        root = "toy.flip"

        def rewrite(self, op, rewriter):
            if op.value.owner.name == "toy.flip":
                rewriter.replace(op, [op.value.owner.value])

    text = X + '%a = "toy.flip"(%x) : (i64) -> i64\n%b = "toy.flip"(%a) : (i64) -> i64\n' + use("b")
    dialect, context = toy()
    add_canonical_patterns(dialect, FlipTwice())
    assert "toy.flip" not in names(run("canonicalize", context.parse(text)))
    assert names(run("canonicalize", toy()[1].parse(text))).count("toy.flip") == 2
    with pytest.raises(ValueError, match="no operation of 'flow'"):
        add_canonical_patterns(flow.dialect, FlipTwice())


def test_cse_does_not_give_a_leaf_one_register_twice():
    program = qpleat.loads(
        "OPENQASM 3.0; qubit[4] q; let a = q[0:1]; let b = q[2:3]; barrier a, b;"
    )
    (leaf,) = (op for op in program.walk() if op.name == "quantum.apply")
    quantum = standard_context().dialects["quantum"]
    start, register = leaf.parent.insert_before(leaf, constant(0, UNKNOWN)), leaf.parent.first.out
    whole = {"register": register, "start": start.out, "step": 1, "out": register.type}
    twins = [quantum.operations["quantum.slice"].create(UNKNOWN, **whole) for _ in range(2)]
    leaf.qubits = [leaf.parent.insert_before(leaf, twin).out for twin in twins]
    leaf.wires = type(leaf.wires)("I", [0, 1, 6, 7])
    program.verify()
    assert names(run("cse", program)).count("quantum.slice") == 2


def test_a_jump_in_a_constant_branch_keeps_later_declarations():
    program = qpleat.loads("OPENQASM 3.0; input bool b; if (b) { end; } qubit q; bit c; reset q;")
    (branch,) = (op for op in program.walk() if isinstance(op, flow.If))
    branch.condition = branch.parent.insert_before(branch, constant(True, UNKNOWN)).out
    for op in branch.parent:
        if op.name in ("quantum.allocate", "flow.variable") and not op.results[0].is_used:
            branch.parent.insert_after(branch, op.detach())
    after = run("canonicalize", program)
    assert not after.uses_nested_regions and "quantum.apply" not in names(after)
    assert names(after)[-1] == "flow.return" and interpret(after, [False]) == [[False]]


def test_an_anchor_changes_nothing_outside_it():
    inner = binary("b", "addi", "zero", "zero") + use("b")
    text = number("zero", 0) + number("idle", 7) + f'"t.holds"() ({{\n{inner}}}) : () -> ()'
    after = run("t.holds(canonicalize,cse)", text)
    assert names(after) == ["arith.constant"] * 2 + ["t.holds", "arith.constant", "t.use"]
    assert "arith.addi" not in program_text(after, generic=True)


def test_the_work_is_linear():
    def calls(size):
        program = Program()
        block = program.body.append(func.Function.new(UNKNOWN, "f", [I64], [I64])).start
        value = shared = block.arguments[0]
        for _ in range(size):
            value = compute(
                block,
                "addi",
                compute(block, "muli", value, 1, location=UNKNOWN),
                1,
                location=UNKNOWN,
            )
            value = compute(
                block,
                "ori",
                value,
                compute(block, "subi", shared, shared, location=UNKNOWN),
                location=UNKNOWN,
            )
        block.append(flow.Return.create(UNKNOWN, value=value))
        pipeline, count = parse_pipeline("cse,canonicalize"), Counter()
        sys.setprofile(lambda *_: count.update("n"))
        try:
            pipeline.run(program)
        finally:
            sys.setprofile(None)
        assert names(program) == ["func.func", "arith.constant", "arith.addi", "flow.return"]
        return count["n"]

    assert calls(160) < 4.5 * calls(40)
