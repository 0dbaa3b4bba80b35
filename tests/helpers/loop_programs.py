"""Random OpenQASM 3 programs whose rotations often merge, each with its own gate-by-gate meaning.

A statement is its text and a function that appends it to a Qiskit circuit. Control flow depends on
inputs, not on measurements, so that a program is one unitary once its inputs are given.
"""

import contextlib
import math
import random
import re

from qiskit import QuantumCircuit

WIDTH = 5
MAX_GATES = 600
INPUTS = {"flag": "bool", "trips": "uint[5]", "theta": "float"}
_ONE = ["t", "tdg", "t", "h", "s", "x", "z"]
_ANGLES = ["0.3", "-0.3", "0.11", "pi/8", "pi/3", "pi/64"]


class Jump(Exception):
    pass


class TooLong(Exception):
    pass


class Generator:
    def __init__(self, seed, inputs=True):
        self.random = random.Random(seed)
        self.inputs = inputs
        self.functions = {}
        self.names = 0
        # Few kinds of gate and few qubits make for many merges.
        self.kinds = self.random.sample(
            [*_ONE, "cx", "cx", "cz", "swap", "ccx", "rz", "rz", "rx", "zz"],
            self.random.randint(3, 7),
        )
        self.width = self.random.randint(3, WIDTH)

    def program(self):
        for name in ("f", "g")[: self.random.randint(0, 2)]:
            self.functions[name] = self.block(1, {}, "r", ["return"])
        body, run = self.block(0, {}, "q", [])
        head = ['OPENQASM 3.0;\ninclude "stdgates.inc";']
        head += [f"input {kind} {name};" for name, kind in INPUTS.items() if self.inputs]
        parameters = "".join(f", {kind} {name}" for name, kind in INPUTS.items() if self.inputs)
        for name, (text, _) in self.functions.items():
            head.append(f"def {name}(qubit[{WIDTH}] r{parameters}) {{\n{text}\n}}")

        def circuit(**values):
            made = QuantumCircuit(WIDTH)
            run(made, {"pi": math.pi, **values})
            return made

        return "\n".join([*head, f"qubit[{WIDTH}] q;", body, ""]), circuit

    def block(self, *context):
        parts = [self.statement(*context) for _ in range(self.random.randint(1, 5))]
        if self.random.random() < 0.3:
            text, run = self.gate(*context[1:3], ["ccx", "cx", "h", "swap"])
            parts = [(text, run), *parts, (text, run)]

        def run(circuit, values):
            for _, part in parts:
                part(circuit, values)

        return "\n".join(text for text, _ in parts), run

    def statement(self, depth, indices, register, jumps):
        draw = self.random.random()
        if depth < 3 and draw < (0.4, 0.2, 0.1)[depth]:
            return self.loop(depth, indices, register, jumps)
        if depth < 3 and draw > 0.88 and (self.inputs or indices):
            return self.branch(depth, indices, register, jumps)
        if self.functions and 0.78 < draw < 0.88:
            name = self.random.choice(list(self.functions))

            def call(circuit, values):
                with contextlib.suppress(Jump):
                    self.functions[name][1](circuit, dict(values))

            return f"{name}({', '.join([register, *INPUTS][: 4 if self.inputs else 1])});", call
        return self.gate(indices, register, self.kinds)

    def loop(self, depth, indices, register, jumps):
        self.names += 1
        name, step = f"i{self.names}", self.random.choice([1, 1, 1, -1, 2])
        along = self.random.random() < 0.35
        low, high = "0", str(WIDTH - 2 if along else self.random.randint(1, (45, 14, 6)[depth]))
        if not along and self.random.random() < 0.3:
            high = self.random.choice([high, *indices, *["trips"] * self.inputs])
        start, stop = (low, high) if step > 0 else (high, low)
        inner = [*{*jumps} & {"return"}, "break", "continue"]
        text, body = self.block(depth + 1, indices | {name: along}, register, inner)

        def run(circuit, values):
            first, last = eval(start, values), eval(stop, values)
            for values[name] in range(first, last + (1 if step > 0 else -1), step):
                try:
                    body(circuit, values)
                except Jump as jump:
                    if jump.args[0] == "return":
                        raise
                    if jump.args[0] == "break":
                        break

        return f"for int {name} in [{start}:{step}:{stop}] {{\n{text}\n}}", run

    def branch(self, depth, indices, register, jumps):
        tests = [f"{name} % 3 == 1" for name in indices] + ["flag", "trips > 3"] * self.inputs
        test, (text, body) = self.random.choice(tests), self.block(3, indices, register, jumps)
        jump = self.random.choice(jumps) if jumps and self.random.random() < 0.3 else None

        def run(circuit, values):
            if eval(test, values):
                body(circuit, values)
                if jump:
                    raise Jump(jump)

        return f"if ({test}) {{\n{text}\n{f'{jump};' if jump else ''}}}", run

    def gate(self, indices, register, kinds):
        kind = self.random.choice(kinds)
        arity = {"cx": 2, "cz": 2, "swap": 2, "zz": 2, "ccx": 3}.get(kind, 1)
        wires = [str(wire) for wire in self.random.sample(range(self.width), arity)]
        along = [name for name, fits in indices.items() if fits]
        if along and self.random.random() < 0.7:
            name = self.random.choice(along)
            other = f"{name} + 1" if arity < 3 and self.random.random() < 0.7 else str(WIDTH - 1)
            wires = self.random.sample([name, other], 2)[:arity] if arity < 3 else wires
        elif indices and self.random.random() < 0.08:
            name = self.random.choice(list(indices))
            wires = [f"({name} + {wire}) % {WIDTH}" for wire in wires]
        angle = self.random.choice(_ANGLES)
        if self.random.random() < 0.25:
            angle = self.random.choice(
                [angle, *(f"0.07 * {n}" for n in indices), *["theta"] * self.inputs]
            )
        operands = [f"{register}[{wire}]" for wire in wires]
        text = f"{kind}{f'({angle})' if kind[0] == 'r' else ''} {', '.join(operands)};"
        if kind == "zz":
            text = f"cx {', '.join(operands)}; rz({angle}) {operands[1]}; cx {', '.join(operands)};"

        def run(circuit, values):
            if len(circuit) > MAX_GATES:
                raise TooLong
            arguments = [eval(angle, values)] * (kind in ("rz", "rx", "zz"))
            method = getattr(circuit, "rzz" if kind == "zz" else kind)
            method(*arguments, *(eval(wire, values) for wire in wires))

        return text, run


def program_and_meaning(seed):
    """A program, values for its inputs, and the circuit that it then is."""
    draw = random.Random(seed)
    values = {"flag": draw.random() < 0.5, "trips": draw.choice([0, 1, 2, 7, 12]), "theta": 0.37}
    while True:
        text, circuit = Generator(draw.random(), inputs=seed % 3 > 0).program()
        with contextlib.suppress(TooLong):
            if "for " in text:
                return text, values, circuit(**values)


def with_inputs(text, **values):
    """The program with its inputs turned into constants."""

    def constant(match):
        return f"{match[1]} {match[2]} = {str(values[match[2]]).lower()};"

    return re.sub(r"input (\S+) (\w+);", constant, text)
