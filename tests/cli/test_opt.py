"""`qpleat opt`, the options that look inside a pipeline, and what other packages add."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from qpleat import load, passes
from qpleat.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
ADDER, SURGERY = EXAMPLES / "adder.qasm", EXAMPLES / "lattice_surgery" / "surgery.irdl"
TILES = """
%a = "surgery.tile"() {index = 0} : () -> !surgery.patch
%b = "surgery.tile"() {index = 0} : () -> !surgery.patch
%c = "surgery.tile"() {index = 1} : () -> !surgery.patch
%m = "surgery.measure"(%a) {axis = "z"} : (!surgery.patch) -> i1
%n = "surgery.measure"(%b) {axis = "z"} : (!surgery.patch) -> i1
"""


def qpleat(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)


def test_only_operations_declared_pure_are_merged_or_erased(tmp_path):
    passes = ("--passes", "canonicalize,cse")
    (tmp_path / "in.anything").write_bytes(b"\xef\xbb\xbf" + TILES.replace("\n", "\r\n").encode())
    done = qpleat(
        "opt", tmp_path / "in.anything", "--irdl", SURGERY, *passes, "-o", tmp_path / "out"
    )
    text = (tmp_path / "out").read_text()
    assert (done.exit_code, done.output) == (0, "")
    assert (text.count("surgery.tile"), text.count("surgery.measure")) == (1, 2)
    assert qpleat("opt", "-", "--irdl", SURGERY, input=text).stdout == text
    unknown = qpleat("opt", "-", "--allow-unregistered-dialect", *passes, input=TILES)
    assert unknown.stdout.count("surgery.tile") == 3
    refused = qpleat("opt", "-", input=TILES)
    assert refused.exit_code == 1 and refused.stderr.startswith("<stdin>:2:")


def test_a_pipeline_can_be_run_in_two_halves():
    half = qpleat("opt", ADDER, "--generic", "--passes", "inline").stdout
    assert '"func.func"' in half
    rest = qpleat("opt", "-", "--passes", "compile,write-text", input=half)
    assert rest.stdout == qpleat("opt", ADDER, "--passes", "inline,compile,write-text").stdout
    assert rest.stdout.startswith("OPENQASM 3")


def test_a_bad_pipeline_is_wrong_usage():
    done = qpleat("opt", "absent.mlir", "--passes", "cse,nothing")
    assert done.exit_code == 2 and done.stdout == ""
    assert done.stderr.startswith("--passes:1:5: error[InvalidPipeline]: there is no pass")


RECURSIVE = """module attributes {qpleat.entry = "f"} {
func.func @f() {
  func.call @f() : () -> ()
  return
}}"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the program has no entry function"),
        (TILES, "<stdin>:2:1: error[NotReady]: 'inline' cannot run, since it does not know"),
        (RECURSIVE, "<stdin>:3:3: error["),
    ],
)
def test_a_program_that_is_not_ready_is_a_located_error(text, message):
    done = qpleat("opt", "-", "--irdl", SURGERY, "--passes", "inline", input=text)
    assert done.exit_code == 1 and message in done.stderr


@pytest.mark.parametrize("command", [("compile",), ("count",), ("opt", "--passes", "compile")])
def test_looking_inside_leaves_the_result_alone(command):
    flags = ["--time-passes", "--verify-each", "--print-pipeline"]
    flags += ["--print-after", "lower", "--print-after", "orient-toffolis"]
    done = qpleat(*command, ADDER, *flags)
    assert done.exit_code == 0 and done.stdout == qpleat(*command, ADDER).stdout
    assert done.stderr.count("// after lower\nmodule") == 1
    assert done.stderr.count("// after orient-toffolis, in main:") == 1
    assert "record-basis{basis=clifford+t}\n" in done.stderr and "1  record-basis\n" in done.stderr
    assert qpleat(*command, ADDER, "--print-after", "nothing").exit_code == 2


def test_printing_after_every_pass():
    done = qpleat("opt", ADDER, "--passes", "inline,func.func(cse)", "--print-after", "all")
    headers = [line for line in done.stderr.splitlines() if line.startswith("//")]
    assert headers == ["// after inline", "// after cse, in main"]


def test_only_what_is_named_is_imported():
    script = f"""if True:
        import sys
        from qpleat.cli import main
        main(["opt", {str(ADDER)!r}, "--passes", "func.func(cse)"], standalone_mode=False)
        assert not {{"qpleat.passes.canonicalize", "importlib.metadata"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


PLUGIN = '''
from __future__ import annotations
from typing import TYPE_CHECKING, Literal
from qpleat.circuit import Circuit
from qpleat.dialects import irdl
from qpleat.ir import Dialect, Operation, Program, region_compatible
from qpleat.passmanager import Preserved, Transform
if TYPE_CHECKING:
    from nowhere import Device

@region_compatible
class Stamp(Transform[Program]):
    """Records its options."""
    def __init__(self, sizes: list[int], mode: Literal["a", "b"] = "a", scale=1.0, d: Device = 0):
        self.stamp = (*sizes, mode, scale)
    def run(self, ir, context):
        ir.attributes["acme.stamp"] = self.stamp
        return Preserved.none()

class Crash(Transform[Circuit]):
    def run(self, ir, context):
        return 1 / 0

class Spoil(Transform[Program]):
    def run(self, ir, context):
        next(op for op in ir.walk() if op.name == "quantum.allocate").erase()
        return Preserved.all()

written = Dialect("written")

@written.operation
class Nop(Operation):
    name = "written.nop"

def loaded(context):
    irdl.load(context, "irdl.dialect @loaded { irdl.operation @nop }")
'''
ENTRY_POINTS = """
[qpleat.passes]
stamp = acme:Stamp
crash = acme:Crash
spoil = acme:Spoil
absent = acme:Absent
cse = acme:Crash
[qpleat.dialects]
written = acme:written
loaded = acme:loaded
absent = acme:absent
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "acme.py").write_text(PLUGIN)
    (info := tmp_path / "acme-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("acme", None)


def test_a_package_adds_passes(installed):
    assert qpleat("opt", ADDER, "--passes", "cse").exit_code == 0 and "acme" not in sys.modules
    done = qpleat("opt", ADDER, "--passes", "stamp{sizes=1,2 mode=b scale=3}")
    assert 'acme.stamp = [1 : i64, 2 : i64, "b", 3.0 : f64]' in done.stdout
    broken = qpleat("opt", ADDER, "--passes", "absent")
    assert broken.exit_code == 2 and "AttributeError" in broken.stderr
    listed = qpleat("opt", "--list-passes").stdout
    assert "stamp  (on Program)\n    Records its options." in listed
    assert "mode: one of a, b [a]" in listed and "absent\n    cannot be loaded" in listed


def test_a_package_adds_dialects(installed):
    done = qpleat("opt", "-", input='"written.nop"() : () -> ()\n"loaded.nop"() : () -> ()')
    assert done.exit_code == 0 and done.stdout.count(".nop") == 2
    assert qpleat("opt", "-", input='%x = "loaded.nop"() : () -> i1').exit_code == 1
    assert "BrokenPlugin" in qpleat("opt", "-", input='"absent.nop"() : () -> ()').stderr


def test_every_command_finds_a_package_s_dialects(installed, tmp_path):
    (path := tmp_path / "in.mlir").write_text(
        'func.func @main() {\n  "loaded.nop"() : () -> ()\n  return\n}'
    )
    done = qpleat("compile", path, "--entry", "main")
    assert ":2:3: error[Unsupported]: the compiler cannot take 'loaded.nop'" in done.stderr
    assert [op.name for op in load(path).walk()][1] == "loaded.nop"


def test_a_pass_that_raises_is_reported_with_its_place(installed, tmp_path):
    (out := tmp_path / "out").write_text("before")
    done = qpleat("opt", ADDER, "--passes", "inline,func.func(leaves(crash))", "-o", out)
    assert done.exit_code == 1 and out.read_text() == "before"
    assert "error[PassFailed]: ZeroDivisionError" in done.stderr
    assert "in pass 'crash', at pipeline[1] > func.func" in done.stderr
    assert "in region main > main:" in done.stderr
    refused = qpleat("opt", ADDER, "--passes", "inline,leaves(lower-gates{keep=h max-gates=1})")
    assert "in: pipeline[1] > leaves" in refused.stderr and "lower-gates > main:" in refused.stderr


def test_a_pass_that_spoils_the_program_is_found(installed):
    assert "error[InvalidIR]" in qpleat("opt", ADDER, "--passes", "spoil").stderr
    done = qpleat("opt", ADDER, "--passes", "cse,spoil,cse", "--verify-each")
    assert done.exit_code == 1 and "after 'spoil', " in done.stderr


def test_the_input_is_not_overwritten(tmp_path):
    source = tmp_path / "adder.qasm"
    source.write_text(ADDER.read_text())
    done = qpleat("opt", source, "--passes", "canonicalize", "-o", source)
    assert (done.exit_code, source.read_text()) == (2, ADDER.read_text())


DROP_GATE = '''"""Drops every gate of one name."""

from dataclasses import dataclass

from qpleat.analysis.stages import Stage
from qpleat.circuit import Circuit
from qpleat.dialects.quantum import Apply
from qpleat.ir import Program
from qpleat.passmanager import Preserved, Transform


@dataclass
class DropGate(Transform[Program]):
    needs = Stage.COMPILED
    supports_regions = True

    gate: str

    def run(self, ir, context):
        for op in ir.walk():
            if isinstance(op, Apply):
                op.circuit.substitute({self.gate: Circuit(1)})
        return Preserved.none()
'''


def test_a_new_pass_is_one_module(tmp_path, monkeypatch):
    (tmp_path / "drop_gate.py").write_text(DROP_GATE)
    monkeypatch.setattr(passes, "__path__", [*passes.__path__, str(tmp_path)])
    source = tmp_path / "in.qasm"
    source.write_text('include "stdgates.inc"; qubit[1] q; t q[0]; h q[0];')
    listed = "drop-gate  (on Program)\n    Drops every gate of one name.\n      gate: text"
    assert listed in qpleat("opt", "--list-passes").stdout
    done = qpleat("opt", source, "--passes", "normalise,drop-gate{gate=t},write-text")
    assert "h q[0];" in done.stdout and "t q[0];" not in done.stdout
    early = qpleat("opt", source, "--passes", "drop-gate{gate=t}")
    assert (
        "error[NotReady]: 'drop-gate' cannot run, since the program is not compiled" in early.stderr
    )
