import json
import os
import pickle
import random

import pytest
from click.testing import CliRunner

import qpleat
from qpleat.cli import main

os.environ["QDK_PYTHON_TELEMETRY"] = "none"
qdk = pytest.importorskip("qdk.qsharp")

FIGURES = {
    "qubits": "numQubits",
    "t": "tCount",
    "rotations": "rotationCount",
    "toffolis": "cczCount",
    "measurements": "measurementCount",
}
HELPERS = """
    import Std.ResourceEstimation.*;
    operation Ts(n : Int, q : Qubit) : Unit is Adj { for _ in 1..n { T(q); H(q); } }
    operation Cached(n : Int, q : Qubit) : Unit is Adj {
        if BeginEstimateCaching("helper", n % 2) {
            Wide(n, q);
            EndEstimateCaching();
        } else { Ts(1, q); }
    }
    operation Wide(n : Int, q : Qubit) : Unit is Adj {
        use spare = Qubit[n];
        for each in spare { CNOT(q, each); T(each); CNOT(q, each); }
    }
    operation Repeated(n : Int, q : Qubit) : Unit is Adj {
        within { RepeatEstimates(n); } apply { Ts(2, q); Wide(2, q); Rz(0.3, q); }
    }
    operation Opens(n : Int, q : Qubit) : Unit is Adj { Ts(1, q); Ts(2, q); RepeatEstimates(n); }
    operation Priced(qs : Qubit[]) : Unit is Adj {
        let costs = [TCount(7), CczCount(5), RotationCount(2), RotationDepth(2), AuxQubitCount(4)];
        for _ in 1..2 { AccountForEstimates(costs + [MeasurementCount(3)], PSSPCLayout(), qs); }
    }
"""


def source(body):
    return f"{HELPERS} operation Main() : Unit {{ use qs = Qubit[3]; let q = qs[0];\n{body} }}"


def load(body, **options):
    return qpleat.loads(source(body), "qsharp", **options)


def repeated(count, body):
    return f"within {{ RepeatEstimates({count}); }} apply {{ {body} }}"


def cached(variant, body):
    return f'if BeginEstimateCaching("block", {variant}) {{ {body} EndEstimateCaching(); }}'


def agrees(body):
    qdk.init()
    qdk.eval(source(body))
    theirs = qdk.logical_counts("Main()")
    for estimate in (None, True):
        program = qpleat.compile(load(body, estimate=estimate), "logical", 0)
        (program.estimate or program).verify()
        ours = qpleat.count(program).as_dict()
        assert {k: ours[k] for k in FIGURES} == {k: theirs[v] for k, v in FIGURES.items()}, body
        assert not ours["exact"]


@pytest.mark.parametrize(
    "body",
    [
        repeated(0, "T(q);"),
        repeated(1, "T(q);"),
        repeated(1000, "T(q); let r = M(q);"),
        repeated(3, "T(q);" + repeated(5, "CCNOT(qs[0], qs[1], qs[2]);")),
        "BeginRepeatEstimates(4); Wide(3, q); EndRepeatEstimates();",
        "Repeated(3, q); Adjoint Repeated(4, q); Repeated(3, qs[1]);",
        "for i in 1..300 { Repeated(2, q); }",
        f"for i in 1..300 {{ {repeated('i', 'T(q);')} }}",
        f"for i in 1..300 {{ {repeated(3, 'if i % 3 == 0 { T(qs[i % 2]); }')} }}",
        "within { Opens(6, q); } apply { T(q); }",
        "for _ in 1..6 { BeginRepeatEstimates(2); } T(q); for _ in 1..6 { EndRepeatEstimates(); }",
        f"for i in 1..1000 {{ {cached(0, 'Ts(i + 1, q);')} }}",
        f"for i in 1..300 {{ {cached('i % 3', 'Ts(i, q);')} }}",
        f"for i in 1..300 {{ if i > 200 {{ {cached(0, 'Ts(i, q);')} }} }}",
        f"for i in 1..9 {{ for j in 1..9 {{ {cached(0, 'Wide(i + j, q);')} }} }}",
        f"for i in 1..3 {{ use more = Qubit[i]; {cached(0, 'Wide(5, q);')} }}",
        "for _ in 1..10 { Cached(3, q); } Cached(5, q); Cached(2, q);",
        "Adjoint Cached(3, q); Adjoint Cached(3, q); Cached(3, q);",
        "Priced(qs); Adjoint Priced(qs);" + repeated(9, "Priced(qs);"),
        "if IsResourceEstimating() { T(q); }",
    ],
)
def test_counts_agree_with_qdk(body):
    agrees(body)


def random_body(rng, depth):
    simple = ["T(q);", "Rx(0.2, qs[1]);", "let r = M(qs[2]);", "Priced(qs);", "Repeated(3, q);"]
    simple += ["Wide(3, q);", "Cached(2, q);", "Cached(4, q);", "Adjoint Repeated(2, qs[1]);"]
    if not depth:
        return rng.choice(simple)
    inner = " ".join(random_body(rng, rng.randrange(depth)) for _ in range(2))
    loop = f"for _ in 1..{rng.choice([2, 6])} {{ {inner} }}"
    block = cached(2 * depth + rng.randrange(2), inner)
    # Within another block, qdk counts a rotation too many for a block that is repeated once.
    return rng.choice([loop, block, repeated(rng.choice([0, 2, 3, 4]), inner)])


@pytest.mark.parametrize("seed", range(20))
def test_random_nests_agree_with_qdk(seed):
    rng = random.Random(seed)
    agrees(" ".join([*(random_body(rng, 3) for _ in range(3)), "Priced(qs);"]))


def test_constants_agree_with_qdk():
    names = "SingleVariant PSSPCLayout LeastRecentlyUsed LeastFrequentlyUsed IsResourceEstimating"
    costs = "AuxQubitCount TCount RotationCount RotationDepth CczCount MeasurementCount"
    library = qpleat.qsharp.loads("")
    for call in [*(f"{n}()" for n in names.split()), *(f"{n}(9)" for n in costs.split())]:
        call = f"Std.ResourceEstimation.{call}"
        assert library.eval(call) == qdk.eval(call)


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize(
    "body",
    [
        repeated(1000, "T(q);"),
        "for _ in 1..500 {" + repeated(2, "T(q);") + "}",
        f"for _ in 1..1000 {{ {cached(0, 'T(q);')} }}",
        "AccountForEstimates([TCount(1000)], PSSPCLayout(), qs);",
    ],
)
def test_the_optimiser_merges_no_repeats(body, level):
    counts = qpleat.count(qpleat.compile(load(body), level=level))
    assert (counts.t, counts.qubits) == (1000, 3)


def test_huge_numbers_stay_loops():
    inner = repeated(10**9, "AccountForEstimates([CczCount(1000000)], 1, qs);")
    body = f"for _ in 1..1000000000 {{ {cached(0, inner)} }}"
    assert qpleat.count(load(body)).toffolis == 10**24


def test_cached_gates_are_not_taken_to_be_written_out():
    body = f"for _ in 1..100 {{ {cached(0, 'Wide(200, q);')} }}"
    program = qpleat.compile(load(body, estimate=True), max_gates=10_000)
    assert qpleat.count(program).qubits == 203


def test_the_error_budget_is_shared_among_repeats():
    loop = "for _ in 1..1000000 { Rz(0.3, q); H(q); }"
    bodies = loop, repeated(1000000, "Rz(0.3, q); H(q);")
    real, estimate = (qpleat.count(qpleat.compile(load(body), level=0)).t for body in bodies)
    assert real == estimate


def test_angles_from_a_kept_loop_are_synthesised():
    body = repeated(2, "Rz(Std.Convert.IntAsDouble(i) * Std.Math.PI() / 4.0, q);")
    program = load(f"for i in 1..256 {{ {body} }}")
    assert qpleat.count(qpleat.compile(program, level=0)).t == 256


def test_an_earlier_measurement_counts_its_costlier_side():
    branch = "if r == One { T(q); }"
    start = "H(q); let r = M(q);"
    assert qpleat.count(load(start + repeated(5, branch))).t == 5
    assert qpleat.count(load(f"{start} for _ in 1..7 {{ {cached(0, branch)} }}")).t == 7


def test_a_block_is_cached_inside_a_loop_that_a_measurement_ends():
    block = cached(0, "Wide(4, q);")
    counts = qpleat.count(load(f"repeat {{ H(q); {block} }} until M(q) == One; {block}"))
    assert (counts.t, counts.qubits) == (8, 7)


def test_an_inverted_block_is_repeated():
    body = """operation Own(q : Qubit) : Unit is Adj {
        BeginRepeatEstimates(5); T(q); EndRepeatEstimates(); } Adjoint Own(q);"""
    assert qpleat.count(load(body)).t == 5


def test_hints_do_not_change_the_program():
    hinted = f"""for i in 1..3 {{ {cached(0, "Ts(i, q);")} }} {repeated(9, "X(q);")}
        AccountForEstimates([TCount(7), AuxQubitCount(2)], 1, qs);
        EnableMemoryComputeArchitecture(1, LeastRecentlyUsed());
        EnableManualMemoryComputeArchitecture();
        if IsResourceEstimating() {{ Y(q); }}"""
    plain = "for i in 1..3 { Ts(i, q); } X(q);"
    assert qpleat.dumps(qpleat.compile(load(hinted))) == qpleat.dumps(qpleat.compile(load(plain)))
    assert qpleat.count(load(plain, estimate=True)).exact


def test_copies_carry_the_estimate():
    program = load(repeated(8, "T(q);"))
    for copy in (program.clone(), pickle.loads(pickle.dumps(program))):
        assert qpleat.count(copy).t == 8


def test_an_estimate_is_neither_written_nor_run():
    program = qpleat.compile(load(repeated(8, "T(q);"), estimate=True))
    for use in (qpleat.dumps, qpleat.run):
        with pytest.raises(qpleat.CompileError, match="OnlyAnEstimate"):
            use(program)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("BeginRepeatEstimates(2);", "UnbalancedHint"),
        ("EndRepeatEstimates();", "UnbalancedHint"),
        ("EndEstimateCaching();", "UnbalancedHint"),
        ('if BeginEstimateCaching("a", 0) { T(q); }', "UnbalancedHint"),
        ("BeginRepeatEstimates(2); EndEstimateCaching();", "UnbalancedHint"),
        ("BeginRepeatEstimates(2); if M(q) == One { EndRepeatEstimates(); }", "UnbalancedHint"),
        (repeated(-1, "T(q);"), "InvalidHint"),
        ("AccountForEstimates([(6, 1)], 1, qs);", "InvalidHint"),
        ("AccountForEstimates([TCount(-1)], 1, qs);", "InvalidHint"),
        ("AccountForEstimates([], 2, qs);", "InvalidHint"),
    ],
)
def test_a_faulty_hint_stops_only_the_count(body, code):
    program = pickle.loads(pickle.dumps(qpleat.compile(load(body))))
    assert qpleat.dumps(program)
    with pytest.raises(qpleat.CompileError) as caught:
        qpleat.count(program)
    assert (caught.value.code, caught.value.location.line) == (code, source(body).count("\n") + 1)


def test_the_commands(tmp_path):
    path = tmp_path / "hinted.qs"
    path.write_text(source(f"for i in 1..2000 {{ {cached(0, 'Wide(i % 5 + 1, q);')} }}"))

    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, str(path), "-O0"])

    counts = json.loads(run("count", "--json", "--max-gates=1000").stdout)
    assert (counts["t"], counts["exact"]) == (4000, False)
    summary = run("compile").stderr
    assert "T 6,000" in summary
    assert summary.count("ignores the hints") == 1
    assert "estimate=True" in run("compile", "--max-gates=1000").stderr
    path.write_text(source("T(q);"))
    assert "hints" not in run("compile").stderr


def test_writing_says_that_it_ignores_hints(tmp_path, recwarn):
    body = repeated(8, "T(q);")
    qpleat.dumps(load(body), "ir")
    qpleat.dumps(load(body, estimate=False))
    assert not recwarn
    qpleat.dumps(qpleat.compile(load(body)))
    qpleat.dump(load(body), tmp_path / "hinted.ll")
    assert [each.message.diagnostic.code for each in recwarn] == ["IgnoredHints"] * 2
