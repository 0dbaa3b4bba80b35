"""Runs a program on qirrunner's sparse simulator.

The simulator has a process to itself: native code cannot be interrupted, and it aborts on a fault.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from qpleat import limits
from qpleat.analysis.tally import tally
from qpleat.backends import qir
from qpleat.backends.qir import outputs
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import flow, func, quantum
from qpleat.dialects.kinds import Kind
from qpleat.ir import Program
from qpleat.passes.guard_faults import GuardFaults
from qpleat.passmanager import PassManager

MAX_QUBITS = 10**4
MAX_WRITTEN_GATES = 10**6
MAX_MEMORY = 4 << 30

_DIGITS = {"RESULT 0": "0", "RESULT 1": "1", "BOOL false": "0", "BOOL true": "1"}
_COUNT = "use `qpleat count`, which needs no simulation"


def run(
    program: Program, shots: int, seed: int | None = None, timeout: float | None = None
) -> dict[str, int]:
    """How often each output of a program in normal form came up, in order of the keys."""
    if seed is not None and not 0 <= seed < 1 << 64:
        raise ValueError(f"seed must be from 0 to 2**64 - 1, not {seed!r}")
    location = func.entry(program).location
    if find_spec("qirrunner") is None:
        message = "running a program needs qirrunner, which is not installed"
        raise CompileError("MissingExtra", message, location, "pip install qirrunner")
    _check(program)
    text, faults = qir.write_for_simulator(PassManager([GuardFaults(angles=True)]).run(program))
    script = Path(__file__).with_name("_simulator.py")
    done = subprocess.run(
        [sys.executable, "-P", script, json.dumps([shots, seed, MAX_MEMORY])],
        input="".join(text).encode(),
        capture_output=True,
        check=False,
        timeout=timeout,
    )
    if done.returncode:
        raise _failure(done.stderr.decode(errors="replace"), done.returncode, faults, location)
    histogram: Counter[str] = Counter()
    kinds = [each.kind for each in outputs.records(program) if isinstance(each, outputs.Element)]
    for records, times in json.loads(done.stdout):
        histogram[_key(records, kinds)] += times
    return dict(sorted(histogram.items()))


def _check(program: Program) -> None:
    entry = func.entry(program)
    if "asks_for_noise" in program.attributes:
        message = "this program configures noise, and the simulator has none"
        help = "remove the calls of ConfigurePauliNoise and ConfigureQubitLoss"
        raise CompileError("Unsupported", message, entry.location, help)
    if inputs := entry.start.arguments:
        names = ", ".join(f"'{value.hint}'" for value in inputs)
        location = next((op.location for value in inputs for op in value.users), entry.location)
        message = f"a program with inputs cannot be run, and this one has {names}"
        raise CompileError("UnboundInput", message, location, "make each input a constant")
    qubits = written = 0
    may_end_early = False
    for op in program.walk():
        if isinstance(op, (flow.Break, flow.Return, flow.Fail)):
            may_end_early |= not isinstance(op.parent_op, func.Function)
        qubits += quantum.size(op.out) if isinstance(op, quantum.Allocate) else 0
        written += len(op.circuit) if isinstance(op, quantum.Apply) else 0
        if qubits > MAX_QUBITS:
            raise limits.exceeded("qubits to simulate", MAX_QUBITS, op.location, _COUNT)
        if written > MAX_WRITTEN_GATES:
            what = "gates written out for the simulator"
            raise limits.exceeded(what, MAX_WRITTEN_GATES, op.location, _COUNT)
    executed = tally(program, lambda leaf: (len(leaf.circuit),))
    if executed.totals[0] > limits.MAX_GATES and (executed.exact[0] or not may_end_early):
        raise limits.exceeded("gates to simulate a shot", limits.MAX_GATES, entry.location, _COUNT)


def _failure(log: str, status: int, faults: list[CompileError], location: Location) -> CompileError:
    if fault := re.search(r"^fault (\d+)$", log, re.MULTILINE):
        return faults[int(fault[1])]
    if re.search(r"memory allocation|MemoryError|out of memory", log):
        return limits.exceeded("bytes for the simulator's state", MAX_MEMORY, location, _COUNT)
    panic = re.search(r"panicked at .*\n(.*)", log)
    reason = panic[1] if panic else log.strip().rpartition("\n")[2] or f"exit status {status}"
    help = "check the program's arithmetic for overflow"
    return CompileError("RunFailed", f"the simulator stopped: {reason}", location, help)


def _key(records: list[str], kinds: list[Kind]) -> str:
    """Bits and Booleans are digits side by side; a number is set off by spaces."""
    words = []
    for is_digit, group in groupby(zip(records, kinds, strict=True), lambda pair: pair[1].is_flag):
        if is_digit:
            words.append("".join(_DIGITS[record] for record, _ in group))
            continue
        for record, kind in group:
            name, text = record.split()
            words.append(repr(kind.meaning(int(text)) if name == "INT" else float(text)))
    return " ".join(words)
