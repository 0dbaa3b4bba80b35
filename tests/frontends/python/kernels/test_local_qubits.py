"""Local qubits under functors, against a state vector in which every allocation has new qubits."""

import random
import runpy

import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.quantum_info import Operator, Statevector

import qpleat
from qpleat import Bits, gates, kernel, qubits
from qpleat.dialects import func
from qpleat.gates import ccx, ccz, cp, cswap, cx, h, measure, rz, t, x, z


def releases(program):
    return [op for op in program.body if isinstance(op, func.Function) and op.ignores_functors]


@kernel
def flip(q):
    (a,) = qubits(1)
    x(a)
    cx(a, q[0])


@kernel
def in_a_loop(q):
    for _ in range(2):
        (a,) = qubits(1)
        x(a)
        cx(a, q[0])


@kernel
def in_calls(q):
    flip(q)
    flip(q)


@kernel
def in_both(q):
    for _ in range(3):
        in_calls(q)
        in_a_loop(q)


@pytest.mark.parametrize("regions", [True, False])
@pytest.mark.parametrize("body", [in_a_loop, in_calls, in_both])
def test_garbage_is_not_reused_under_a_control(body, regions):
    @kernel(regions=regions)
    def main(count):
        q = qubits(3)
        x(q[1:])
        body.controlled(q[1 : 1 + count], q[:1])
        return measure(q[0])

    for count in range(3):
        assert qpleat.run(main.program(count), 5) == {"0": 5}


def test_certain_garbage_has_no_inverse():
    for body in flip, in_a_loop, in_both:
        with pytest.raises(qpleat.CompileError, match="do not end as 0") as caught:
            body.adjoint.program(qubits(1))
        assert (caught.value.code, caught.value.location.file) == ("NotInvertible", __file__)


def test_an_inverse_checks_what_holds_only_for_some_inputs():
    @kernel
    def copy_if_equal(q):
        (a,) = qubits(1)
        cx(q[0], a)
        cx(a, q[2])
        cx(q[1], a)

    @kernel
    def main(second):
        q = qubits(3)
        x(q[: 1 + second])
        for _ in range(3):
            copy_if_equal.adjoint(q)
        return measure(q)

    assert qpleat.run(main.program(True), 5) == {"111": 5}
    with pytest.raises(qpleat.CompileError, match="do not end as 0"):
        qpleat.run(main.program(False), 5)


@qpleat.classical
def is_five(a: Bits[3]) -> Bits[1]:
    return a == 5


@qpleat.classical
def add(a: Bits[3], b: Bits[3]) -> tuple[Bits[3], Bits[3]]:
    return a, a + b


@kernel
def ladder(q, a):
    ccx(q[0], q[1], a[0])
    for i in range(2, len(q)):
        ccx(q[i], a[i - 2], a[i - 1])


@kernel
def by_adjoint(q):
    a = qubits(len(q) - 1)
    ladder(q, a)
    t(a[-1])
    ladder.adjoint(q, a)


@kernel
def by_hand(q):
    a = qubits(len(q))
    cx(q[0], a[0])
    for i in range(1, len(q)):
        ccx(q[i], a[i - 1], a[i])
    for _ in range(10**5):
        cp(0.1, a[-1], q[1])
    for i in reversed(range(1, len(q))):
        ccx(q[i], a[i - 1], a[i])
    cx(q[0], a[0])


@kernel
def in_each_trip(q):
    for i in range(10**9):
        (a,) = qubits(1)
        if i % 3:
            cx(q[i % 7], a)
        rz(0.5, a)
        if i % 3:
            cx(q[i % 7], a)
        h(q[i % 5])


@kernel
def kickback(q):
    (a,) = qubits(1)
    x(a)
    h(a)
    h(q)
    is_five.xor(q[:3], a)
    x.controlled(q[:5], a)
    h(a)
    x(a)


@kernel
def oracles(q):
    a, (b,) = qubits(3), qubits(1)
    add.inplace(q[:3], a)
    is_five.xor(a, b)
    z(b)
    by_adjoint([b, *q[4:8]])
    is_five.xor(a, b)
    add.inplace.adjoint(q[:3], a)


@kernel
def swaps(q):
    (a,) = qubits(1)
    for _ in range(2):
        h(a)
        ccz(q[2], q[3], a)
        h(a)
    cswap(q[0], q[1], a)
    t(a)
    cswap(q[0], q[1], a)


@pytest.mark.parametrize("body", [by_adjoint, by_hand, in_each_trip, kickback, oracles, swaps])
def test_uncomputed_qubits_cost_nothing(body):
    c, *q = qubits(101)
    program = body.controlled.adjoint.program([c], q)
    program.verify()
    assert not releases(program)


def random_gates(rng, count):
    lines = []
    for _ in range(count):
        name = rng.choice(["x", "y", "z", "h", "t", "cx", "cx", "cx", "cz", "ccx", "ccx", "swap"])
        arity = 3 if name == "ccx" else 1 + (len(name) > 1)
        pool = ["q[i]", "q[(i + 1) % 3]"] if rng.random() < 0.2 else ["q[0]", "q[1]", "q[2]"]
        line = f"{name}({', '.join(rng.sample([*pool, 'a[0]', 'a[1]'], arity))})"
        lines.append(rng.choice(["", "", "", "if i: ", "for _ in range(i): "]) + line)
    return lines


@pytest.mark.parametrize("seed", range(2))
def test_only_what_ends_as_zero_is_proved_to(seed, tmp_path):
    rng, proved = random.Random(seed), 0
    for number in range(40):
        first = random_gates(rng, rng.randint(1, 4))
        lines = ["a = qubits(2)", *first, *random_gates(rng, rng.randint(0, 2)), *first[::-1]]
        text = "@wrap\ndef trip(q, i):\n" + "".join(f"    {line}\n" for line in lines)
        text += "@wrap\ndef main(q):\n    for i in range(3):\n        trip(q, i)\n"
        (path := tmp_path / f"random_{number}.py").write_text(text)
        own = runpy.run_path(path, vars(gates) | {"wrap": kernel, "qubits": qubits})
        c, *q = qubits(4)
        if releases(own["main"].controlled.program([c], q)):
            continue
        proved += 1
        for i in range(3):
            circuit = QuantumCircuit(5)
            names = {name: getattr(circuit, name, None) for name in gates.__all__}
            names |= {"wrap": lambda function: function, "qubits": lambda size: [3, 4]}
            runpy.run_path(path, names)["trip"]([0, 1, 2], i)
            assert np.allclose(Operator(circuit).data[8:, :8], 0), text
    assert proved >= 8


@pytest.mark.parametrize("level", [0, 2])
def test_a_control_in_superposition_sees_the_garbage(level):
    @kernel
    def leak(q):
        for _ in range(2):
            (a,) = qubits(1)
            gates.ry(1.1, a)
            cx(a, q)
            cx(q, a)

    @kernel
    def main():
        c, q = qubits(2)
        h([c, q])
        t(q)
        leak.controlled([c], q)
        h([c, q])
        return measure([c, q])

    circuit = QuantumCircuit(QuantumRegister(4))
    circuit.h([0, 1])
    circuit.t(1)
    for a in 2, 3:
        circuit.cry(1.1, 0, a)
        circuit.ccx(0, a, 1)
        circuit.ccx(0, 1, a)
    circuit.h([0, 1])
    found = qpleat.run(qpleat.compile(main.program(), "clifford+rz", level), 4000, seed=1)
    for key, chance in Statevector(circuit).probabilities_dict([1, 0]).items():
        assert abs(found.get(key, 0) / 4000 - chance) < 0.03
