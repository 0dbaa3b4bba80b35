import multiprocessing
import os
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from remote_passes import Batch, Copies, Doubling, DyingOnce, Items, Meddling, RenameVariables

import qpleat
from qpleat import presets
from qpleat.cli import main
from qpleat.passmanager import Context, ForEachRegion, PassManager, PipelineError
from qpleat.semantics.walkers import Functions, Leaves

CASES = Path(__file__).parents[1] / "cases"
PROGRAMS = [*sorted(CASES.glob("loops/*.qasm"))[:3], CASES / "regressions" / "qubit_reuse.qs"]


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        client.upload_file(str(CASES.parent / "helpers" / "remote_passes.py"))
        yield client


@pytest.fixture(scope="module", params=["default", "threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("cluster").get_executor(pure=False)
    elif request.param == "default":
        yield None
    else:
        spawning = {"mp_context": multiprocessing.get_context("spawn")}
        is_threads = request.param == "threads"
        with ThreadPoolExecutor(2) if is_threads else ProcessPoolExecutor(2, **spawning) as pool:
            yield pool


def outcome(walker, numbers, executor):
    batch, context, failure = Batch([list(each) for each in numbers]), Context(), None
    context["factor"] = 2
    try:
        PassManager([ForEachRegion(walker, Doubling())]).run(batch, context, executor=executor)
    except ValueError as error:
        batch, failure = None, (error.args, error.__notes__)
    scopes = [(s.path, s.get("sum"), s.diagnostics, s.parent is context) for s in context.scopes]
    return batch, scopes, context.diagnostics, failure


@pytest.mark.parametrize("walker", [Items, Copies])
@pytest.mark.parametrize(
    "numbers", [[[1, 2], [], [3]] * 100, [[1], [], [-1], []]], ids=["all", "fails"]
)
def test_a_shared_run_equals_a_serial_one(executor, walker, numbers):
    serial = walker()
    serial.isolated = False
    expected = outcome(serial, numbers, None)
    assert expected[2]
    assert outcome(walker(), numbers, executor) == expected


def test_an_isolated_region_may_not_write_outside(executor):
    if executor is None:
        executor = ThreadPoolExecutor(1)
    with pytest.raises(PipelineError, match="outer scope"):
        PassManager([ForEachRegion(Items(), Meddling())]).run(Batch([[1]]), executor=executor)


def test_light_leaves_stay_on_the_calling_thread():
    before = threading.active_count()
    seen = []

    class Noting(Leaves):
        def regions(self, ir):
            yield from super().regions(ir)
            seen.append(threading.active_count())

    PassManager([ForEachRegion(Noting(), [])]).run(qpleat.load(PROGRAMS[1]))
    assert seen == [before]


def test_presets_and_function_passes_give_the_same_program(executor):
    def text(executor):
        pipeline = presets.compiler("clifford+rz")
        pipeline.append(ForEachRegion(Functions(), RenameVariables()))
        program = pipeline.run(qpleat.load(PROGRAMS[-1]), executor=executor)
        program.verify()
        return qpleat.dumps(program)

    assert "renamed" in text(executor)
    assert text(executor) == text(None)


def test_a_batch_keeps_its_order_its_warnings_and_its_good_programs(executor, tmp_path):
    (tmp_path / "bad.qasm").write_text("OPENQASM 2.0;\nqreg q[1];\nnope q;")
    (tmp_path / "text.qs").write_text('function Main() : String { "a" }')
    given = [tmp_path / "bad.qasm", *PROGRAMS, tmp_path / "text.qs", qpleat.load(PROGRAMS[0])]
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", qpleat.CompileWarning)
        bad, *good, _, last = qpleat.compile_all(given, executor=executor, basis="clifford+rz")
    assert (bad.location.line, Path(bad.location.file).name) == (3, "bad.qasm")
    expected = [qpleat.dumps(qpleat.compile(qpleat.load(path), "clifford+rz")) for path in PROGRAMS]
    assert [qpleat.dumps(program) for program in (*good, last)] == [*expected, expected[0]]
    ours = [w.message for w in seen if w.category is qpleat.CompileWarning]
    assert [warning.diagnostic.code for warning in ours] == ["NotAnOutput"]


def test_a_worker_that_is_killed_midway_loses_nothing(cluster, tmp_path):
    batch, context = Batch([[number] for number in range(12)]), Context()
    context["factor"] = 2
    body = [Doubling(), DyingOnce(tmp_path / "died", os.getpid())]
    executor = cluster.get_executor(pure=False)
    PassManager([ForEachRegion(Items(), body)]).run(batch, context, executor=executor)
    assert (tmp_path / "died").exists()
    assert batch.items == [[2 * number] for number in range(12)]


def test_the_command_sends_a_batch_to_a_cluster(cluster, tmp_path):
    address = cluster.scheduler.address
    arguments = ["compile", *map(str, PROGRAMS), "-o", str(tmp_path), "--executor", address]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    for path in PROGRAMS:
        expected = qpleat.dumps(qpleat.compile(qpleat.load(path)))
        assert (tmp_path / f"{path.stem}.qasm").read_text() == expected
