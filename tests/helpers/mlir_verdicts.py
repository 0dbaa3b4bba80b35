"""What mlir-opt and qpleat each make of a dialect and of programs in it."""

import re
import subprocess

from qpleat import CompileError
from qpleat.dialects import irdl
from qpleat.ir import Context


def theirs(mlir_opt, folder, dialect, programs):
    """None if the dialect is refused; else whether each program is accepted."""
    (folder / "dialect.irdl").write_text(dialect)
    marked = [
        f'{text}\n"other.passed"() {{case = {i}}} : () -> ()'
        for i, text in enumerate(["", *programs])
    ]
    run = subprocess.run(
        [
            mlir_opt,
            f"--irdl-file={folder / 'dialect.irdl'}",
            "--split-input-file",
            "--allow-unregistered-dialect",
            "--mlir-disable-threading",
        ],
        input="\n// -----\n".join(marked),
        capture_output=True,
        text=True,
    )
    assert run.returncode in (0, 1), run.stderr
    passed = set(map(int, re.findall(r"case = (\d+)", run.stdout)))
    return [i + 1 in passed for i in range(len(programs))] if 0 in passed else None


def ours(dialect, programs):
    context = Context(allow_unregistered=True)
    try:
        irdl.load(context, dialect)
    except CompileError:
        return None
    return [accepts(context, text) for text in programs]


def accepts(context, text):
    try:
        context.parse(text)
    except CompileError:
        return False
    return True
