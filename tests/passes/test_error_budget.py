"""`epsilon` holds over the whole run, by matrices multiplied out in high precision."""

import re

import mpmath
import pytest
from click.testing import CliRunner

import qpleat
from qpleat.cli import main
from qpleat.staging.policy import rotation_cost

mp = mpmath.mp.clone()
mp.prec = 400
HEAD = 'OPENQASM 3.0; include "stdgates.inc"; qubit q; '
H = mp.matrix([[1, 1], [1, -1]]) / mp.sqrt(2)
GATES = {"h": H, "x": mp.matrix([[0, 1], [1, 0]]), "y": mp.matrix([[0, -mp.j], [mp.j, 0]])}
EIGHTHS = {"t": 1, "s": 2, "z": 4, "sdg": 6, "tdg": 7}
GATES |= {name: mp.diag([1, mp.expjpi(mp.mpf(k) / 4)]) for name, k in EIGHTHS.items()}


def rz(angle):
    return mp.diag([1, mp.expj(angle)])


def product(text, **inputs):
    """The gates of one-qubit OpenQASM, each once."""
    total, names = mp.eye(2), {"pi": mp.pi, **inputs}
    for name, value in re.findall(r"^ *float\[64\] (\w+) = (.*);", text, re.MULTILINE):
        names[name] = eval(value, names)
    for name, angle in re.findall(r"^ *(\w+)(?:\((.*)\))? q(?:\[0\])?;", text, re.MULTILINE):
        if name == "rz":
            total = rz(eval(angle, names)) * total
        elif name not in ("qubit", "reset", "measure", "barrier"):
            total = GATES[name] * total
    return total


def distance(a, b):
    """In operator norm, up to a global phase."""
    c = a.H * b
    return mp.sqrt(abs(2 - abs(c[0, 0] + c[1, 1])))


def body_of(source, **options):
    return product(qpleat.dumps(qpleat.compile(qpleat.loads(source), **options)))


UNCOUNTED = HEAD + "int k = 1; while (k != 0) { h q; rz(0.1) q; k = (k * 5 + 1) % 1048576; }"


@pytest.mark.parametrize("max_trips", [None, 2**20])
def test_a_loop_that_cannot_be_counted_stays_within_epsilon(max_trips):
    k, trips = 1, 0
    while k:
        k, trips = (k * 5 + 1) % 2**20, trips + 1
    body = body_of(UNCOUNTED, max_trips=max_trips)
    assert distance(body**trips, (rz(0.1) * H) ** trips) < 1e-6
    assert 1e-9 < distance(body, rz(0.1) * H) * (max_trips or 2**63) < 1e-6


WHILE = "while (!m) { %s m = measure q; }"
TRIP = "h q; rz(0.1) q;"


@pytest.mark.parametrize(
    ("loops", "max_trips", "trips"),
    [
        ("input int n; for int i in [1:n] { %s }", None, 2**63),
        ("input int n; for int i in [1:n] { for int j in [1:i] { %s } }", None, 10**28),
        (WHILE % (WHILE % WHILE), None, 10**28),
        (WHILE % (WHILE % WHILE), 100, 100**3),
        ("for int i in [1:1000] { m = false; " + WHILE + "}", None, 1000 * 2**63),
        ("for int i in [1:1000000000000] { m = false; " + WHILE + "}", None, 10**28),
        (WHILE % "for int i in [1:1000] { %s }", 50, 50_000),
    ],
)
def test_nests_of_loops_with_no_bound(loops, max_trips, trips):
    source = HEAD + "bit m; " + loops % TRIP
    assert (
        1e-9 < distance(body_of(source, level=0, max_trips=max_trips), rz(0.1) * H) * trips < 1e-6
    )
    assert not qpleat.count(qpleat.compile(qpleat.loads(source))).bounded


@pytest.mark.parametrize(
    ("text", "bounded"),
    [
        (WHILE % "h q;", False),
        (WHILE % "", False),
        ("input int n; for int i in [1:n] { h q; s q; }", False),
        ("input uint[8] n; for int i in [1:n] { h q; t q; }", True),
        ("for int i in [1:9] { h q; m = measure q; if (m) break; }", True),
    ],
)
def test_only_a_bound_is_called_one(text, bounded, tmp_path):
    (path := tmp_path / "a.qasm").write_text(HEAD + "bit m; " + text)
    assert qpleat.count(qpleat.load(path)).bounded is bounded
    shown = CliRunner().invoke(main, ["count", str(path), "--max-trips", "5"]).output
    assert f"bounded      {str(bounded).lower()}" in shown
    assert ("upper bound" in shown) is bounded
    assert (
        "may execute more" in CliRunner().invoke(main, ["compile", str(path)]).output
    ) != bounded


@pytest.mark.parametrize("max_trips", [0, -1, 1.5])
def test_max_trips_is_a_positive_integer(max_trips):
    with pytest.raises(ValueError, match="max_trips"):
        qpleat.compile(qpleat.loads(UNCOUNTED), max_trips=max_trips)


def test_hints_do_not_shrink_the_budget_of_what_is_written():
    text = """import Std.ResourceEstimation.*;
        operation Main() : Unit {
            use q = Qubit();
            let trips = IsResourceEstimating() ? 1 | 1000000000;
            for _ in 1..trips { H(q); Rz(0.1, q); }
        }"""
    written = qpleat.dumps(qpleat.compile(qpleat.loads(text, "qsharp"), level=0))
    assert distance(product(written) ** 10**9, (rz(0.1) * H) ** 10**9) < 1e-6


def loop_of(body, trips):
    return HEAD + f"for int i in [1:{trips}] {{ {body} barrier q; }}"


@pytest.mark.parametrize("basis", ["clifford+t", "clifford+rz"])
@pytest.mark.parametrize("level", [0, 2])
def test_a_double_near_a_multiple_of_pi_is_snapped_only_within_epsilon(basis, level):
    near, options = 0.785398163397450, {"basis": basis, "level": level}
    body = body_of(loop_of(f"h q; rz({near}) q;", 10**12), **options)
    assert distance(body, rz(near) * H) * 10**12 < 1e-6
    for angle, trips in ((near, 10**6), ("pi / 4", 10**18), ("13 * pi / 52", 10**18)):
        program = qpleat.loads(loop_of(f"h q; rz({angle}) q;", trips))
        assert qpleat.count(qpleat.compile(program, **options)).t == trips


@pytest.mark.parametrize(("trips", "rotations"), [(10**6, 1), (10**12, 2), (10**18, 2)])
def test_a_merged_angle_is_written_precisely_enough(trips, rotations):
    source = loop_of("h q; rz(0.1) q; rz(0.2) q;", trips)
    compiled = qpleat.compile(qpleat.loads(source), "clifford+rz")
    assert distance(product(qpleat.dumps(compiled)), rz(0.1) * rz(0.2) * H) * trips < 1e-6
    assert qpleat.count(compiled).rotations == rotations * trips


@pytest.mark.parametrize("basis", ["clifford+t", "clifford+rz"])
def test_hoisting_past_the_precision_of_angles_is_refused(basis):
    def nest(depth):
        return HEAD + "for int i in [1:10000000000] " * depth + "rz(0.1) q;"

    assert distance(body_of(nest(3), basis=basis), rz(mp.mpf(0.1) * 10**30)) < 1e-6
    with pytest.raises(qpleat.CompileError, match="EpsilonTooSmall"):
        body_of(nest(4), basis=basis)


INPUTS = "input float a; input float b; "
VALUES = [{"a": 0.7310585786300049, "b": -2.3025850929940455}, {"a": 12.345678912345, "b": 1 / 3}]


@pytest.mark.parametrize("epsilon", [1e-6, 1e-11])
@pytest.mark.parametrize(
    ("loops", "trips"),
    [
        ("for int i in [1:1000000000000]", 10**12),
        ("for int i in [1:999999999999999]", 10**15 - 1),
        ("for int i in [1:1000003] for int j in [1:999983]", 1000003 * 999983),
    ],
)
@pytest.mark.parametrize(
    "body", ["rz(a) q;", "rz(0.1 * a) q;", "rz(a) q; rz(-0.3 * b) q; rz(0.1) q; rz(a * 0.7) q;"]
)
def test_a_hoisted_run_time_angle_stays_within_epsilon(body, loops, trips, epsilon):
    """The output's products and sums are evaluated in doubles, as a machine would."""
    source = f"{HEAD}{INPUTS}{loops} {{ {body} }}"
    text = qpleat.dumps(qpleat.compile(qpleat.loads(source), "clifford+rz", epsilon=epsilon))
    assert "for" not in text
    for values in VALUES:
        wanted = product(body.replace("; ", ";\n"), **values) ** trips
        assert distance(product(text, **values), wanted) < epsilon


@pytest.mark.parametrize(("trips", "rotations"), [(10**6, 1), (10**12, 3)])
def test_merged_run_time_angles_are_written_precisely_enough(trips, rotations):
    source = loop_of("h q; rz(a) q; rz(0.1 * b) q; rz(a) q; rz(0.25) q;", trips)
    compiled = qpleat.compile(qpleat.loads(source.replace(HEAD, HEAD + INPUTS)), "clifford+rz")
    a, b = VALUES[0].values()
    wanted = rz(a) * rz(0.1 * b) * rz(a) * rz(0.25) * H
    assert distance(product(qpleat.dumps(compiled), a=a, b=b), wanted) * trips < 1e-6
    assert qpleat.count(compiled).rotations == rotations * trips


def test_a_factor_that_no_double_holds_is_not_hoisted():
    trips = 10**18 + 1
    program = qpleat.loads(f"{HEAD}{INPUTS}for int i in [1:{trips}] rz(a) q;")
    text = qpleat.dumps(qpleat.compile(program, "clifford+rz"))
    first, last, step, body, rest = loop_parts(text)
    total = product(body, a=0.3) ** len(range(first, last + 1, step)) * product(rest, a=0.3)
    assert distance(total, rz(mp.mpf(0.3) * trips)) < 1e-6


def loop_parts(text):
    first, step, last, body = (found := re.search(LOOP, text, re.DOTALL)).groups()
    return int(first), int(last), int(step), body, text.replace(found[0], "")


LOOP = r"for [^:]* in \[(\d+):(\d+):(\d+)\] {(.*)}"


def test_a_hoisted_qiskit_parameter_stays_within_epsilon():
    from qiskit.circuit import Parameter, QuantumCircuit

    a, circuit = Parameter("a"), QuantumCircuit(1)
    with circuit.for_loop(range(10**12)):
        circuit.rz(0.1 * a, 0)
    value = VALUES[0]["a"]
    bound = qpleat.to_qiskit(qpleat.compile(circuit, "clifford+rz")).assign_parameters([value])
    assert set(bound.count_ops()) == {"rz"}
    total = sum(mp.mpf(float(each.operation.params[0])) for each in bound.data)
    assert distance(rz(total), rz(mp.mpf(0.1 * value) * 10**12)) < 1e-6


@pytest.mark.parametrize(("epsilon", "is_opened"), [(1e-3, False), (1e-20, True)])
def test_a_rotation_is_weighed_by_what_it_costs_at_this_epsilon(epsilon, is_opened):
    """Inlining saves one rotation beside 10^4 T gates, which pays only if it takes over 100."""
    gate = "gate g w { rz(0.1) w; " + "h w; t w; " * 100 + "h w; rz(0.2) w; }"
    others = "qubit r; for int i in [1:10000] { h r; t r; }"
    compiled = qpleat.compile(qpleat.loads(f"{HEAD}{gate} g q; g q; {others}"), epsilon=epsilon)
    assert ("call @g" not in str(compiled)) is is_opened


@pytest.mark.parametrize("share", [1e-4, 1e-10, 1e-20])
def test_the_cost_of_a_rotation_is_what_synthesis_spends(share):
    angles = [0.1 + 0.37 * k for k in range(12)]
    program = qpleat.loads(HEAD + "".join(f"rz({angle}) q; h q;" for angle in angles))
    spent = qpleat.count(qpleat.compile(program, level=0, epsilon=share * len(angles))).t
    assert spent / len(angles) == pytest.approx(rotation_cost(share), abs=3)
