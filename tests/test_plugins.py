"""Another package adds a reader and a writer, and everything that reads or writes finds them."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

import qpleat
from qpleat.cli import main

PLUGIN = """
from qpleat import CompileError
from qpleat.circuit import GATES
from qpleat.dialects import func, quantum
from qpleat.ir import Program
from qpleat.readers import Reader
from qpleat.staging.emitter import Emitter, Qubit
from qpleat.circuit.recipes import recipe
from qpleat.writers import Writer

def read(file, max_gates):
    source = file.source()
    where = source.at(1, 1)
    program = Program(where, {"entry": "main"})
    emitter = Emitter(program.body.append(func.Function.new(where, "main")), [source], max_gates)
    register = emitter.declare(quantum.Allocate.create(where, label="q", out=quantum.QREG(3))).out
    for number, line in enumerate(source.text.splitlines(), 1):
        if line.split()[0] not in GATES:
            raise CompileError("NoSuchGate", "this is no gate", source.at(number, 1), "name one")
        qubits = [Qubit(register, at) for at in range(3)]
        emitter.gates(recipe(line, 3), qubits, location=source.at(number, 1))
    emitter.flush()
    return program

def write(program):
    for op in program.walk():
        if isinstance(op, quantum.Apply):
            places = op.wire_places()
            for gate in op.circuit:
                yield " ".join([gate.name, *(str(places[at][1]) for at in gate.wires)]) + "\\n"

READER = Reader("a list of gates", [".steps", ".qasm"], read, takes=["max_gates"])
WRITER = Writer([".steps", ".qasm"], write)
"""
ENTRY_POINTS = """
[qpleat.readers]
absent = steps:ABSENT
qasm = steps:READER
steps = steps:READER
[qpleat.writers]
mistaken = steps:READER
steps = steps:WRITER
"""
STEPS = "h 0\ncx 0 2\nt 2\n"
LOOP = 'OPENQASM 3; include "stdgates.inc"; qubit[3] q; for int i in [1:300] { h q[0]; t q[0]; }'


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "steps.py").write_text(PLUGIN)
    (info := tmp_path / "steps-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: steps\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (tmp_path / "in.steps").write_text(STEPS)
    (tmp_path / "loop.qasm").write_text(LOOP)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("steps", None)


def command(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_the_functions_read_and_write_it(tmp_path):
    assert "cx q[0], q[2];" in qpleat.dumps(qpleat.load("in.steps"))
    assert qpleat.dumps(qpleat.loads(STEPS, "steps"), "steps") == STEPS
    qpleat.dump(qpleat.load("loop.qasm"), "out.STEPS")
    assert (tmp_path / "out.STEPS").read_text() == "h 0\nt 0\n" * 300


def test_the_command_reads_and_writes_it(tmp_path):
    assert command("compile", "in.steps", "-O0", "--emit", "steps").stdout == STEPS
    assert command("compile", "in.steps", "-O0", "-o", "out.steps").exit_code == 0
    assert command("compile", "in.steps", "-O0", "-o", "all/", "--emit", "steps").exit_code == 0
    assert (tmp_path / "out.steps").read_text() == (tmp_path / "all/in.steps").read_text() == STEPS
    assert '"t": 1,' in command("count", "in.steps", "--json").stdout
    passes = "normalise,write-text{format=steps}"
    assert command("opt", "in.steps", "--passes", passes).stdout == STEPS
    help = " ".join(command("compile", "--help").stdout.split())
    assert "|steps]" in help and ".steps, .qasm for a list of gates" in help


def test_a_reader_gets_only_the_options_that_it_takes():
    assert qpleat.count(qpleat.load("in.steps", random_seed=1)).t == 1
    with pytest.raises(qpleat.CompileError, match="a list of gates has no entry"):
        qpleat.load("in.steps", "main")
    with pytest.raises(qpleat.CompileError, match=r"<string>:2:1.*NoSuchGate"):
        qpleat.loads("h 0\nfly 0", "steps")


def test_it_takes_over_no_name_or_suffix(tmp_path):
    qpleat.dump(qpleat.loads(LOOP, "qasm"), "out.qasm")
    assert qpleat.count(qpleat.load("out.qasm")).t == 300 and "steps" not in sys.modules


def test_a_broken_one_is_named(tmp_path):
    with pytest.raises(qpleat.CompileError, match="cannot load the reader 'absent'"):
        qpleat.load("in.other")
    for arguments in (["--emit", "mistaken"], ["--emit", "mistaken", "-o", "all/"], ["-o", "a.b"]):
        done = command("compile", "in.steps", *arguments)
        assert done.exit_code == 1 and "not a qpleat.writers.Writer" in done.stderr
    assert not (tmp_path / "a.b").exists()


def test_what_is_unknown_lists_what_is_known(tmp_path):
    (tmp_path / "steps-1.0.dist-info/entry_points.txt").write_text(
        ENTRY_POINTS.replace("absent = steps:ABSENT\n", "")
    )
    with pytest.raises(qpleat.CompileError, match=r"(?s)UnknownFormat.*\.qs.*a list of gates"):
        qpleat.load("in.other")
    with pytest.raises(ValueError, match=r"one of qasm, .*, steps, not 'other'"):
        qpleat.loads("", "other")
    assert "'steps'" in command("compile", "in.steps", "--emit", "other").stderr


def test_built_in_formats_look_for_no_package():
    script = (
        "import sys; from qpleat.cli import main\n"
        "for more in (['--emit', 'qasm2'], ['-o', 'out.ll']):\n"
        "    main(['compile', 'loop.qasm', *more], standalone_mode=False)\n"
        "assert not {'importlib.metadata', 'qpleat.frontends.qir'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
