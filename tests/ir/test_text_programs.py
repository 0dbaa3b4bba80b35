"""Whole programs, from text to text, and through mlir-opt and xDSL."""

import pickle
import random
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

import qpleat
from qpleat.circuit import Angle, Circuit
from qpleat.dialects import standard_context
from qpleat.dialects.quantum import Apply
from qpleat.passes.inline_regions import InlineRegions
from qpleat.passmanager import PassManager

CASES = Path(__file__).parents[1] / "cases"
FILES = sorted([*CASES.glob("loops/*.qasm"), *CASES.glob("regressions/*.q*")])
STORED = Path(__file__).with_name("stored_format_1.mlir")
EVERYTHING = """OPENQASM 3; include "stdgates.inc"; input float θ;
qubit[5] q; bit[2] c; int[8] n = 3;
gate g(a) x, y { rz(a / 2) x; cx x, y; gphase(0.25); }
def f(qubit a) -> bit { bit b = measure a; if (b) { return b; } else { x a; return b; } }
h q[4]; rz(0.1) q[2]; barrier q; ctrl @ ctrl @ ctrl @ x q[0], q[1], q[2], q[3];
for int i in [0:2:8] { ctrl @ inv @ g(θ) q[0], q[1], q[2]; c[0] = f(q[3]); if (c[0]) break; }
while (c[0]) { h q[1]; c[0] = f(q[1]); n += 1; }
switch (n) { case 1, 2 { x q[0]; } default { t q[0]; } }
c = measure q[0:1]; if (c == 2) g(θ) q[4], q[0];
def layer(qubit[2] r) { for int i in [0:999] { h r[0]; t r[0]; cx r[0], r[1]; } }
layer(q[3:-2:1]); layer(q[{4, 0}]); let both = q[0:1] ++ q[3:4]; for int i in [0:3] { h both[i]; }
bit[70] wide; wide[69] = measure q[0]; if (wide == 590295810358705651712) x q[1];
"""


@cache
def stages(path):
    program = qpleat.load(path) if path else qpleat.loads(EVERYTHING)
    compiled = qpleat.compile(program, "clifford+rz")
    return program, compiled, PassManager([InlineRegions()]).run(compiled.clone())


def contents(program):
    """Everything that a program holds, gathered without the printer."""
    numbers = {}

    def values(items):
        return [(numbers.setdefault(v, len(numbers)), v.type, v.hint or None) for v in items]

    def attribute(value):
        if not isinstance(value, Circuit):
            return value
        gates = [(gate, value.location(index)) for index, gate in enumerate(value)]
        return value.wires, value.bits, value.phase, gates

    return program.attributes, [
        (
            type(op),
            op.location,
            values(op.operands + op.results),
            {name: attribute(value) for name, value in op.attributes.items()},
            [[values(block.arguments) for block in region.blocks] for region in op.regions],
            [op.parent.parent.blocks.index(block) for block in op.successors],
        )
        for op in program.walk()
    ]


@pytest.mark.parametrize("path", [None, *FILES], ids=lambda path: path.name if path else "all")
def test_round_trip(path):
    for program in stages(path):
        for generic in False, True:
            text = program.text(generic=generic)
            back = qpleat.loads(text, "ir")
            assert contents(back) == contents(program)
            assert back.text(generic=generic) == text
    assert qpleat.count(qpleat.loads(str(stages(path)[1]), "ir")) == qpleat.count(stages(path)[1])


def test_no_operation_needs_the_generic_form():
    assert not any(re.search(r'"\w+\.\w+"\(', str(program)) for program in stages(None))


@pytest.mark.parametrize("path", [None, *FILES[3:7]], ids=lambda path: path.name if path else "all")
def test_mlir_opt_and_xdsl_read_it(path, mlir_opt):
    from xdsl.context import Context
    from xdsl.dialects import arith, builtin, func, math
    from xdsl.parser import Parser

    for program, flags in zip(stages(path), ([], ["--mlir-print-op-generic"], []), strict=True):
        text = program.text(generic=True)
        command = [mlir_opt, "--allow-unregistered-dialect", "--mlir-print-debuginfo", *flags]
        run = subprocess.run(command, input=text, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        texts = []
        for each in program.clone(), qpleat.loads(run.stdout, "ir"):
            for op in each.walk():
                for value in (
                    *op.results,
                    *(v for r in op.regions for b in r.blocks for v in b.arguments),
                ):
                    value.hint = None
            texts.append(str(each))
        assert texts[0] == texts[1]
        context = Context(allow_unregistered=True)
        for dialect in builtin.Builtin, func.Func, arith.Arith, math.Math:
            context.load_dialect(dialect)
        Parser(context, text).parse_module().verify()


def leaf(gates, shape="wires 2; bits 1"):
    return f"""module attributes {{qpleat.entry = "main"}} {{ func.func @main(%a: f64) {{
%q = quantum.allocate "q" : !quantum.qreg<2>
quantum.apply %q angles %a {{ {shape}
{gates} }}
return }} }}"""


def test_angles_keep_every_bit():
    rng = random.Random(1)
    program = qpleat.loads(leaf(""), "ir")
    circuit = next(op for op in program.walk() if isinstance(op, Apply)).circuit
    for _ in range(100):
        read = Angle.of(rng.uniform(-9, 9) * 10.0 ** rng.randrange(-30, 30), ((0, rng.random()),))
        for angle in Angle(rng.getrandbits(128)), read, read.times(-1), read.times(10**12):
            circuit.add("rz", 0, angle=angle)
    circuit.phase = Angle(1 << 127)
    assert contents(qpleat.loads(str(program), "ir")) == contents(program)


@pytest.mark.parametrize(
    "gate",
    [
        *("h 2", "h -1", "h", "h 0 1", "cx 1 1", "frob 0", "rz 0", "h(1.0) 0", "rz(inf) 0"),
        *("measure 0 to 1", "measure 0", "x 0 if 0", "rz(pi/0) 0", "rz(pi as 1.0) 0", "h 0 @3"),
        *("rz(0 + 1.0*p0 + 1.0*p0) 0", "θ 0"),
    ],
)
def test_a_malformed_gate_is_located(gate):
    with pytest.raises(qpleat.CompileError) as caught:
        qpleat.loads(leaf(f"h 0; {gate}"), "ir")
    assert (caught.value.location.line, caught.value.location.column) == (4, 6)


def test_a_required_index_is_asked_for():
    with pytest.raises(qpleat.CompileError, match=r"expected '\['"):
        qpleat.loads("%q = quantum.extract %r", "ir")


def test_the_stored_sample_opens():
    stored = qpleat.load(STORED)
    assert (qpleat.count(stored).t, qpleat.count(stored).rotations) == (1000, 1)


def test_a_newer_format_is_refused():
    newer = STORED.read_text().replace("qpleat.format = 1", "qpleat.format = 2")
    for text in newer, newer.replace("flow.for", "flow.novel"):
        with pytest.raises(qpleat.CompileError, match=r"UnsupportedVersion.*format 2"):
            qpleat.loads(text, "ir")


def test_a_stated_basis_is_not_trusted():
    program = qpleat.loads('include "stdgates.inc"; qubit q; gate g a { t a; } inv @ g q;')
    program.attributes["basis"] = "clifford+t"
    assert "tdg" in qpleat.dumps(qpleat.loads(str(program), "ir"))


@pytest.mark.parametrize("generic", [False, True])
def test_estimates_are_kept(generic):
    program = stages(None)[0].clone()
    program.companions["estimate"] = stages(None)[1]
    back = qpleat.loads(program.text(generic=generic), "ir")
    assert (contents(back), contents(back.estimate)) == tuple(map(contents, stages(None)[:2]))
    program.companions["estimate"] = qpleat.CompileError("Code", "why", program.location, "how")
    assert qpleat.loads(program.text(generic=generic), "ir").estimate.args == program.estimate.args


def test_companions_of_any_name_are_copied_pickled_and_printed():
    program, first, second = (each.clone() for each in stages(None)[:3])
    error = qpleat.CompileError("Code", "why", program.location, "how")
    program.companions = {"first": first, "second": second, "failed": error, "lazy": qpleat.Program}
    copies = program.clone(), pickle.loads(pickle.dumps(program)), qpleat.loads(str(program), "ir")
    for copy in copies:
        assert str(copy) == str(program) and copy.first is not first
        assert contents(copy.companion("second")) == contents(second)
        assert copy.companion("absent") is None and not hasattr(copy, "absent")
        with pytest.raises(qpleat.CompileError, match="why"):
            copy.companion("failed")
    assert [copy.companion("lazy") is None for copy in copies] == [False, False, True]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("func.func @other() { return }", "NoEntry"),
        ("func.func @main() { call @main() : () -> ()\nreturn }", "Unsupported"),
        ("func.func @main() { %0 = arith.constant 1 : i32\nreturn }", "Unsupported"),
        ('func.func @main() { "far.away"() : () -> ()\nreturn }', "Unsupported"),
        ("func.func private @main()", "Unsupported"),
    ],
)
def test_what_cannot_be_compiled_is_located(text, code):
    head = 'module attributes {qpleat.entry = "main", qpleat.basis = "logical"}'
    program = standard_context(allow_unregistered=True).parse(f"{head} {{{text}}}")
    for job in qpleat.compile, qpleat.dumps, lambda program: qpleat.dumps(program, "qir"):
        with pytest.raises(qpleat.CompileError) as caught:
            job(program)
        assert (caught.value.code, caught.value.location.file) == (code, "<string>")


def mutated(rng, text):
    tokens = re.findall(r"[%^@]?[\w.]+|\s+|.", text)
    at = rng.randrange(len(tokens))
    alike = [token for token in tokens if token[0] == tokens[at][0] or token.isdigit()]
    tokens[at] = rng.choice(["", rng.choice(tokens), rng.choice(alike), rng.choice(alike)])
    return "".join(tokens)


def test_damaged_text_gives_only_located_errors():
    rng = random.Random(2)
    texts = [p.text(generic=g, locations=False) for p in stages(None) for g in (False, True)]
    refused = 0
    for _ in range(150):
        try:
            text = str(qpleat.loads(mutated(rng, rng.choice(texts)), "ir"))
            assert str(qpleat.loads(text, "ir")) == text
            qpleat.dumps(qpleat.loads(mutated(rng, STORED.read_text()), "ir"))
        except qpleat.CompileError as error:
            assert error.location.file in ("<string>", "sample.qasm")  # or where the text points
            refused += 1
    assert refused > 50
