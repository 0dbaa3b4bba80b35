"""A subroutine on registers that are still 0 costs what it costs on any input."""

import itertools
import random

import pytest

import qpleat
from qpleat.gates import ccx, cx, h, t

HEAD = 'OPENQASM 3.0; include "stdgates.inc"; '
QSHARP = """
    import Std.Arithmetic.*;
    operation Prepare(qs : Qubit[], is_data : Bool) : Unit { if is_data { ApplyToEach(H, qs); } }
    operation Call(op : (Qubit[], Qubit[]) => Unit, n : Int, x : Bool, y : Bool) : Unit {
        use (a, b) = (Qubit[n], Qubit[n]);
        Prepare(a, x);
        Prepare(b, y);
        op(a, b);
    }
    operation Adder(n : Int) : Unit {
        use (a, b) = (Qubit[n], Qubit[n]);
        RippleCarryCGIncByLE(a, b);
    }
    operation Qft(n : Int) : Unit { use qs = Qubit[n]; ApplyQFT(qs); }
"""
OPTIONS = [
    {"level": 1},
    {"basis": "clifford+rz"},
    {"basis": "logical"},
    {"gadgets": True},
    {"level": 3, "basis": "clifford+rz"},
]


def cost(program, **options):
    counts = qpleat.count(qpleat.compile(program, **options))
    return counts.t, counts.rotations, counts.toffolis


@pytest.mark.parametrize("n", [4, 256, 2048])
def test_an_adder_costs_four_t_gates_a_bit(n):
    assert cost(qpleat.loads(QSHARP, "qsharp", f"Adder({n})")) == (4 * (n - 1), 0, 0)


def test_a_fourier_transform_keeps_its_rotations():
    program = qpleat.loads(QSHARP, "qsharp", "Qft(40)")
    assert cost(program, basis="clifford+rz")[1] >= 39 * 38 // 2
    assert cost(program, assume_zero=True) == (0, 0, 0)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("adder", ["RippleCarryCG", "RippleCarryTTK", "LookAheadDKRS", "FourierTD"])
def test_it_does_not_matter_which_registers_are_zero(adder, options):
    name = f"IncByLEUsingAddLE({adder}AddLE, {adder}AddLE, _, _)"
    name = name if adder == "LookAheadDKRS" else f"{adder}IncByLE"
    entries = (
        f"Call({name}, 3, {x}, {y})" for x, y in itertools.product(("true", "false"), repeat=2)
    )
    costs = {cost(qpleat.loads(QSHARP, "qsharp", entry), **options) for entry in entries}
    assert len(costs) == 1
    assert any(costs.pop())


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(4))
def test_openqasm_and_qir_after_a_reset(seed, options):
    rng = random.Random(seed)
    gates = [("t", 1), ("rz(0.3)", 1), ("cx", 2), ("cx", 2), ("ccx", 3), ("x", 1)]
    body = "t a; t b; t c; t d;" + "".join(
        f"{name} {', '.join(rng.sample('abcd', arity))};"
        for name, arity in rng.choices(gates, k=25)
    )
    head, call = HEAD + f"gate f a, b, c, d {{ {body} }} qubit[4] q;", "f q[0], q[1], q[2], q[3];"
    wanted = cost(qpleat.loads(head + call), **options)
    for reset in ("reset q;", "reset q[1:2];"):
        assert cost(qpleat.loads(head + reset + call), **options) == wanted
    qir = qpleat.dumps(qpleat.loads(head + call), "qir")
    assert cost(qpleat.loads(qir, "qir"), **options) == wanted


@qpleat.kernel
def majority(a, b, c):
    cx(c, b)
    cx(c, a)
    ccx(a, b, c)
    t(c)


@qpleat.kernel
def on_fresh_qubits(is_data):
    q = qpleat.qubits(3)
    if is_data:
        h(q[0])
        h(q[1])
        h(q[2])
    majority(q[0], q[1], q[2])


@pytest.mark.parametrize("options", OPTIONS)
def test_a_kernel(options):
    zero, data = (cost(on_fresh_qubits.program(each), **options) for each in (False, True))
    assert zero == data != (0, 0, 0)
