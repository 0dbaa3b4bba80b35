"""No call leaves the process changed, however it ends and whatever other threads are doing."""

import gc
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pytest
from click.testing import CliRunner

import qpleat
from qpleat import limits
from qpleat.cli import main

SOURCE = 'OPENQASM 3.0; include "stdgates.inc"; qubit q; for int i in [1:9] { h q; rz(0.1) q; }'
TEXT = str(qpleat.loads(SOURCE))


def settings():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    hooks = sys.unraisablehook, warnings.showwarning, list(warnings.filters)
    collector = gc.isenabled(), gc.get_threshold()
    return sys.getrecursionlimit(), collector, threading.stack_size(), handlers, hooks


def flip(x: bool) -> bool:
    return not x


def half_read():
    pieces = iter(qpleat.api.text_of(qpleat.loads(SOURCE), "qasm3", "adaptive", False, 1000))
    return next(pieces), pieces


CALLS = {
    "compile": lambda: qpleat.dumps(qpleat.compile(qpleat.loads(SOURCE), epsilon=0.1)),
    "parse": lambda: qpleat.loads(TEXT, "ir"),
    "qsharp": lambda: qpleat.count(qpleat.loads("function Main() : Int { 1 }", "qsharp")),
    "python": lambda: qpleat.classical(flip).xor,
    "bad text": lambda: qpleat.loads(TEXT[:-40], "ir"),
    "bad qsharp": lambda: qpleat.loads('function Main() : Int { fail "no" }', "qsharp"),
    "bad pass": lambda: qpleat.compile(qpleat.loads(SOURCE), epsilon=1e-60),
    "half read": half_read,
    "command": lambda: CliRunner().invoke(main, ["opt", "-", "--passes", "cse"], TEXT),
    "bad command": lambda: CliRunner().invoke(main, ["opt", "-"], TEXT[:-40]),
}
FAILING = "bad text", "bad qsharp", "bad pass"


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("collects", [True, False])
def test_a_call_restores_what_it_found(name, collects):
    (gc.enable if collects else gc.disable)()
    try:
        before, kept = settings(), []
        with pytest.raises(qpleat.CompileError) if name in FAILING else nullcontext():
            kept.append(CALLS[name]())
        assert settings() == before
    finally:
        gc.enable()


def test_the_last_of_two_overlapping_calls_restores():
    before, first, second = settings(), limits.deep_recursion(), limits.deep_recursion()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert sys.getrecursionlimit() > 100_000
    second.__exit__(None, None, None)
    assert settings() == before


@pytest.mark.parametrize(
    ("module", "name"), [(sys, "setrecursionlimit"), (gc, "enable")], ids=["recursion", "gc"]
)
def test_a_call_that_begins_as_another_restores(module, name, monkeypatch):
    """The second thread is let in at the worst moment, and ends after the first has."""
    before, real, main_thread = settings(), getattr(module, name), threading.current_thread()
    restored, others = threading.Event(), []

    def late(step):
        def wait(*arguments):
            if threading.current_thread() is not main_thread:
                restored.wait(5)
            return step(*arguments)

        return wait

    def restore(*arguments):
        if threading.current_thread() is main_thread and arguments in ((), before[:1]):
            others.append(pool.submit(CALLS["parse"]))
            with suppress(TimeoutError):
                others[0].result(0.1)
        late(real)(*arguments)

    monkeypatch.setattr(gc, "disable", late(gc.disable))
    monkeypatch.setattr(module, name, restore)
    with ThreadPoolExecutor(1) as pool:
        CALLS["parse"]()
        restored.set()
    assert str(others[0].result()) == TEXT and settings() == before


SWALLOWED = """
import signal, sys, time, weakref
from qpleat.cli.job import reporting

signal.signal(signal.SIGINT, signal.default_int_handler)
with reporting("file"):
    try:
        doomed = set()
        watch = weakref.ref(doomed, lambda _: signal.raise_signal(int(sys.argv[1])))
        del doomed
        time.sleep(20)
    finally:
        print("unwound")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_that_lands_in_a_finaliser_still_ends_the_command(number):
    command = [sys.executable, "-c", SWALLOWED, str(int(number))]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (128 + number, "unwound\n")
    assert "Exception ignored" not in done.stderr
