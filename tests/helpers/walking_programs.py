"""Random OpenQASM 3 programs that walk along a register, alias its qubits, measure and reset.

Each comes with a translation into Python that shares nothing with the compiler. Both run on one
random state, and take the same outcome at each measurement that could go either way.
"""

import contextlib
import math
import random
from functools import cache

import numpy as np
from qiskit.circuit.library import get_standard_gate_name_mapping

from qpleat.circuit.angles import CIRCLE
from qpleat.semantics.interpreter import interpret

LONG, SHORT, SLICE = 10, 2, 3
MAX_GATES = 1500
INPUTS = {"m": "uint[4]", "n": "uint[5]", "theta": "float"}
_ARITY = {"cx": 2, "cz": 2, "swap": 2, "zz": 2, "ccx": 3}
_KINDS = ["t", "tdg", "h", "s", "x", "cx", "cz", "swap", "ccx", "rz", "rx", "zz"]


class TooLong(Exception):
    pass


class Machine:
    def __init__(self):
        draw, shape = np.random.default_rng(0), (2,) * (LONG + SHORT)
        self.state = draw.normal(size=shape) + 1j * draw.normal(size=shape)
        self.state /= np.linalg.norm(self.state)
        self.outcomes, self.gates = random.Random(0), 0

    def gate(self, name, angle, *qubits):
        self.gates += 1
        if name in ("measure", "reset"):
            return self.collapse(*qubits, name == "reset")
        order = [*qubits[::-1], *(axis for axis in range(LONG + SHORT) if axis not in qubits)]
        turned = self.state.transpose(order).reshape(1 << len(qubits), -1)
        product = (_matrix(name, angle) @ turned).reshape(self.state.shape)
        self.state = product.transpose(np.argsort(order))
        return None

    def collapse(self, qubit, resets):
        parts = np.moveaxis(self.state, qubit, 0)
        one = np.linalg.norm(parts[1]) ** 2
        outcome = int(self.outcomes.random() < one if 1e-9 < one < 1 - 1e-9 else one > 0.5)
        new = np.zeros_like(parts)
        new[0 if resets else outcome] = parts[outcome] / np.linalg.norm(parts[outcome])
        self.state = np.moveaxis(new, 0, qubit)
        return bool(outcome)

    def leaf(self, circuit, qubits, parameters):
        bits = [False] * circuit.bits
        for name, wires, angle, bit in circuit:
            if angle is not None:
                terms = sum(factor * parameters[index] for index, factor in angle.terms)
                angle = angle.turns / CIRCLE * 4 * math.pi + terms
            outcome = self.gate(name, angle, *(qubits[wire] for wire in wires))
            if name == "measure":
                bits[bit] = outcome
        return bits


@cache
def _matrix(name, angle):
    gate = _standard_gates()[name]
    return (type(gate)(angle) if gate.params else gate).to_matrix()


_standard_gates = cache(get_standard_gate_name_mapping)


class Generator:
    """A scope is the registers' sizes, and every set of values that the variables take there."""

    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        self.values = {"m": draw.randrange(LONG), "n": draw.choice([0, 1, 3, 7, 8, 9, 20])}
        self.kinds = [*draw.sample(_KINDS, draw.randint(2, 5)), "rz", draw.choice(["t", "zz"])]
        self.kinds += draw.choice([[], [], ["measure"], ["reset"], ["measure", "reset"]])
        self.wildness = draw.choice([0, 0, 0.1, 0.4])
        self.names, self.has_callee = 0, False

    def program(self):
        scope = {"r": SLICE, "b": 1}, [{"k": k} for k in range(SLICE)]
        callee, meaning = self.block(1, *scope, ["return"])
        self.has_callee = True
        body, python = self.block(0, {"q": LONG, "a": SHORT}, [self.values], [])
        text = ['OPENQASM 3.0;\ninclude "stdgates.inc";']
        text += [f"input {kind} {name};" for name, kind in INPUTS.items()]
        text += [f"def f(qubit[{SLICE}] r, qubit[1] b, int k, float theta) {{ bit c;", *callee, "}"]
        text += [f"qubit[{LONG}] q; qubit[{SHORT}] a; bit c;", *body, ""]
        python = ["def f(r, b, k, theta):", " c = False", *_indent(meaning), *python]
        return "\n".join(text), "\n".join(python)

    def block(self, *scope):
        parts = [self.statement(*scope) for _ in range(self.random.randint(1, 4))]
        if self.random.random() < 0.3:
            parts = [around := self.gate(*scope[1:3]), *parts, around]
        return [[line for part in parts for line in part[side]] for side in (0, 1)]

    def statement(self, depth, sizes, scopes, jumps):
        draw = self.random.random()
        if depth < 3 and draw < (0.6, 0.2, 0.1)[depth]:
            return self.loop(depth, sizes, scopes, jumps)
        if depth < 3 and draw > 0.92:
            test = self.random.choice(["c", *(f"{name} % 3 == 1" for name in scopes[0])])
            text, python = self.block(3, sizes, scopes, jumps)
            jump = [self.random.choice(jumps)] if jumps and self.random.random() < 0.3 else []
            text = [f"if ({test}) {{", *text, *(f"{word};" for word in jump), "}"]
            return text, [f"if {test}:", *_indent(python + jump)]
        if self.has_callee and draw > 0.8:
            return self.call(scopes)
        return self.gate(sizes, scopes)

    def loop(self, depth, sizes, scopes, jumps):
        self.names += 1
        name, step, size = (
            f"i{self.names}",
            self.random.choice([1, 1, 1, -1, 2]),
            max(sizes.values()),
        )
        low, high = self.random.choice([0, 0, 1, 2]), size - self.random.randint(1, 3)
        if self.random.random() < 0.25:
            high = self.random.randint(3, (40, 12, 5)[depth])
        elif self.random.random() < 0.3:
            other = self.random.choice(list(scopes[0]))
            low, high = self.random.choice([(low, other), (low, other), (f"{other} + 1", high)])
        start, stop = (low, high) if step > 0 else (high, low)
        indices = f"range({start}, {stop} + {1 if step > 0 else -1}, {step})"
        inner = [s | {name: i} for s in scopes for i in eval(indices, {}, s)]
        if len(inner) > MAX_GATES:
            raise TooLong
        jumps = [*{*jumps} & {"return"}, "break", "continue"]
        text, python = self.block(depth + 1, sizes, inner or [scopes[0] | {name: 0}], jumps)
        head = f"for int {name} in [{start}:{step}:{stop}] {{"
        return [head, *text, "}"], [f"for {name} in {indices}:", *_indent(python)]

    def call(self, scopes):
        step = self.random.choice([1, 1, 2, -1])
        reach = step * (SLICE - 1)
        first = self.index(scopes, -min(reach, 0), LONG - max(reach, 0))
        k, b = self.index(scopes, 0, SLICE), self.random.randrange(SHORT)
        text = f"f(q[{first}:{step}:{first} + {reach}], a[{b}:{b}], {k}, theta);"
        return [text], [f"f(q[{first}::{step}][:{SLICE}], a[{b}:], {k}, theta)"]

    def index(self, scopes, low, size):
        names = list(scopes[0])
        for _ in range(8):
            i, j, k = names[-1], self.random.choice(names), self.random.randint(-1, 2)
            forms = [f"{i} + {k}"]
            if self.random.random() < self.wildness:
                forms = [f"{j} + {k}", f"{size - 1} - {i}", f"2 * {i} + {k}", f"{i} + {j}"]
                forms += [f"{i} - {j}", f"({i} + {k + 1}) % {size}"]
            form = self.random.choice(forms)
            if all(low <= eval(form, {}, scope) < size for scope in scopes):
                return form
        return str(self.random.choice([low, size - 1, self.random.randrange(low, size)]))

    def gate(self, sizes, scopes):
        kind, (long, short) = self.random.choice(self.kinds), sizes
        while True:
            operands = []
            for _ in range(_ARITY.get(kind, 1)):
                name = long if self.random.random() < 0.75 else short
                is_fixed = self.random.random() < (0.9 if name == short else self.wildness + 0.02)
                at = self.random.randrange(sizes[name])
                operands.append((name, str(at) if is_fixed else self.index(scopes, 0, sizes[name])))
            places = ({(name, eval(at, {}, scope)) for name, at in operands} for scope in scopes)
            if all(len(found) == len(operands) for found in places):
                break
        qubits = [f"{name}[{at}]" for name, at in operands]
        angles = ["0.3", "-0.3", "pi/8", "pi/4", "theta", f"0.07 * {list(scopes[0])[-1]}"]
        angle, listed = self.random.choice(angles), ", ".join(qubits)
        if kind == "measure":
            return [f"c = measure {listed};"], [f"c = gate('measure', None, {listed})"]
        if kind == "zz":
            text = f"cx {listed}; rz({angle}) {qubits[1]}; cx {listed};"
            return [text], [f"gate('rzz', {angle}, {listed})"]
        if kind in ("rz", "rx"):
            return [f"{kind}({angle}) {listed};"], [f"gate('{kind}', {angle}, {listed})"]
        return [f"{kind} {listed};"], [f"gate('{kind}', None, {listed})"]


def _indent(lines):
    return [f" {line}" for line in lines]


def program_and_state(seed):
    """A program, its inputs in order, and the state and the bit that it leaves."""
    draw = random.Random(seed)
    while True:
        generator, machine = Generator(draw.random()), Machine()

        def gate(*arguments, machine=machine):
            if machine.gates > MAX_GATES:
                raise TooLong
            return machine.gate(*arguments)

        with contextlib.suppress(TooLong):
            text, python = generator.program()
            names = generator.values | {"theta": 0.37, "pi": math.pi, "gate": gate, "c": False}
            names |= {"q": range(LONG), "a": range(LONG, LONG + SHORT)}
            exec(python, names)
            return text, [names[name] for name in INPUTS], machine.state, names["c"]


def leaves_state(program, inputs, state, bit):
    machine = Machine()
    [[output]] = interpret(program, inputs, machine.leaf)
    return output == bit and abs(np.vdot(machine.state, state)) > 1 - 1e-9
