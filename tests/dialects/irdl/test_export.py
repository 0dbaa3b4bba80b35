from pathlib import Path

import pytest
from mlir_verdicts import accepts, ours, theirs
from random_dialects import random_case

import qpleat
from qpleat.dialects import irdl, standard_context
from qpleat.dialects.irdl.reference import standard_reference
from qpleat.ir import Context
from qpleat.ir.printer import program_text

ROOT = Path(__file__).parents[3]
BUILT_IN = {name: d for name, d in standard_context().dialects.items() if name != "builtin"}
PROGRAMS = sorted(
    [*ROOT.glob("tests/cases/loops/*.qasm"), *ROOT.glob("tests/cases/regressions/*.qasm")]
)


@pytest.fixture(scope="module")
def exported():
    context = Context()
    irdl.load(context, str(irdl.export(*BUILT_IN.values())))
    return context


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_loads_alone(name):
    (loaded,) = irdl.load(Context(), str(irdl.export(BUILT_IN[name])))
    assert loaded.types.keys() == BUILT_IN[name].types.keys()
    for full, cls in BUILT_IN[name].operations.items():
        copy = loaded.operations[full]
        assert copy.traits == cls.traits
        assert {f.name for f in copy.declaration.fields.values()} == cls.declaration.names


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_they_accept_what_is_compiled(path, exported):
    source = qpleat.load(path)
    for program in source, qpleat.compile(source, basis="clifford+rz"):
        exported.parse(program_text(program, generic=True))


SLICE = """
%r = "other.make"() : () -> {}
%i = "other.make"() : () -> i64
%s = "quantum.slice"(%r, %i) {{step = {}}} : ({}, i64) -> !quantum.qreg<2>
""".format
QUANTUM = [
    SLICE("!quantum.qreg<4>", 1, "!quantum.qreg<4>"),
    SLICE("!quantum.qreg<4>", '"one"', "!quantum.qreg<4>"),
    SLICE("!quantum.qubit", 1, "!quantum.qubit"),
    SLICE("!quantum.qreg<f32>", 1, "!quantum.qreg<f32>"),
]


def test_they_reject_what_the_originals_do(request, tmp_path):
    text = str(irdl.export(BUILT_IN["quantum"]))
    expected = [True, False, False, False]
    assert [accepts(standard_context(True), program) for program in QUANTUM] == expected
    assert ours(text, QUANTUM) == expected
    assert theirs(request.getfixturevalue("mlir_opt"), tmp_path, text, QUANTUM) == expected


def test_mlir_opt_loads_those_that_it_has_not_got(mlir_opt, tmp_path):
    own = [d for name, d in BUILT_IN.items() if name not in ("arith", "func", "irdl", "math")]
    assert theirs(mlir_opt, tmp_path, str(irdl.export(*own)), []) == []


@pytest.mark.parametrize("seed", range(100, 106))
def test_a_loaded_dialect_is_exported_with_its_meaning(seed):
    text, programs = random_case(seed)
    again = str(irdl.export(*irdl.load(Context(), text)))
    assert ours(again, programs) == ours(text, programs)


def test_the_reference_is_current():
    assert (ROOT / "docs/reference/dialects.md").read_text("utf-8") == standard_reference(), (
        "run: python -m qpleat.dialects.irdl.reference > docs/reference/dialects.md"
    )
