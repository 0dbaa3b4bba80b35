"""Has LLVM check a module and print it afresh: one instruction a line, with opaque pointers."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from qpleat.diagnostics import CompileError, Source

_REFUSED = 3
_PLACED = re.compile(r":(\d+):(\d+): error: (.*)")
_TYPES = re.compile(r"%(?:Qubit|Result)\*")


def is_bitcode(data: bytes) -> bool:
    """By its magic number, or that of its wrapper."""
    return data.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))


def printed(source: Source, data: str | bytes) -> str:
    """`data` is bitcode, or text whose lines are numbered as the source's are."""
    form = "text" if isinstance(data, str) else "bitcode"
    if isinstance(data, str) and "\0" in data:
        where = source.at(data.count("\n", 0, data.index("\0")) + 1, 1)
        raise CompileError("InvalidQir", "this line has a NUL character", where, "remove it")
    script = Path(__file__).with_name("_printer.py")
    done = subprocess.run(
        [sys.executable, "-P", script, form],
        input=data.encode(errors="replace") if isinstance(data, str) else data,
        capture_output=True,
        check=False,
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode == 0:
        return output
    where = source.at(1, 1)
    if done.returncode != _REFUSED:
        said = done.stderr.decode(errors="replace").strip().splitlines()
        reason = f"LLVM stopped while reading it{f': {said[-1]}' if said else ''}"
    elif placed := _PLACED.search(output):
        line = min(max(1, int(placed[1])), source.text.count("\n") + 1)
        where, reason = source.at(line, max(1, int(placed[2]))), placed[3]
    else:
        reason, *shown = output.strip().splitlines() or [""]
        where = source.at(_line_of(shown, source), 1)
    help = "check that the file is whole, and is QIR of version 1 or 2"
    raise CompileError("InvalidQir", f"this is not valid LLVM {form}: {reason[:200]}", where, help)


def _line_of(shown: list[str], source: Source) -> int:
    """The verifier gives no line, but quotes the instructions at fault."""
    lines = [line.strip() for line in _TYPES.sub("ptr", source.text).split("\n")]
    return next((lines.index(s) + 1 for s in map(str.strip, shown) if s and s in lines), 1)
