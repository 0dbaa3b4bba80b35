"""Random OpenQASM 3 programs with nested control flow. They always end, and index within range."""

import random

_ONE = ("h", "h", "t", "t", "tdg", "s", "sdg", "x", "y", "z")
_TWO = ("cx", "cx", "cz", "swap")


def random_program(
    seed, qubits=3, statements=8, depth=3, *, measure=True, jumps=True, rotations=True, functions=2
):
    """The text of a program whose output is `c`, and then `m`, a last measurement of each qubit.

    Without `measure` it is unitary and has no output. Every loop has a constant bound, and every
    angle is known once the loops are unrolled. `rotations` are by angles other than multiples of
    π/4; `jumps` are break, continue and early return.
    """
    return _Writer(random.Random(seed), qubits, measure, jumps, rotations).program(
        statements, depth, functions
    )


class _Writer:
    def __init__(self, rng, qubits, measure, jumps, rotations):
        self.rng, self.width = rng, qubits
        self.measure, self.jumps, self.rotations = measure, jumps, rotations
        self.names = 0
        self.functions = []
        self.counters = []
        """Integers in scope that are never negative, and are known once loops are unrolled."""
        self.register, self.bits, self.total = "q", "c", "n"
        self.in_loop = self.in_function = False
        self.repeats = 1
        self.forks = 4
        """Bounds the measurements and resets in one run, which exact simulation branches on."""

    def program(self, statements, depth, functions):
        lines = ["OPENQASM 3.0;", 'include "stdgates.inc";']
        for _ in range(self.rng.randint(0, functions)):
            lines += self.function(depth - 1)
        lines += [f"qubit[{self.width}] q;", "int n = 0;"]
        if self.measure:
            lines += ["output bit[2] c;", f"output bit[{self.width}] m;"]
        lines += [f"h q[{i}];" for i in range(self.width) if self.rng.random() < 0.6]
        lines += self.block(depth, statements)
        lines += [f"x q[n % {self.width}];"]
        return "\n".join([*lines, *(["m = measure q;"] if self.measure else []), ""])

    def function(self, depth):
        name, outer = self.name("f"), (self.register, self.bits, self.total, self.forks)
        self.register, self.bits, self.total, self.forks = "r", "b", "u", self.rng.randint(0, 1)
        self.counters, self.in_function, forks = ["k"], True, self.forks
        body = ["int u = 0;", *(["bit[2] b;"] if self.measure else [])]
        body += [*self.block(depth, self.rng.randint(2, 4)), "return u;"]
        self.functions.append((name, forks - self.forks))
        self.counters, self.in_function = [], False
        self.register, self.bits, self.total, self.forks = outer
        return _braces(f"def {name}(qubit[{self.width}] r, int k) -> int", body)

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def block(self, depth, count=None):
        count = self.rng.randint(1, 3) if count is None else count
        return [line for _ in range(count) for line in self.statement(depth)]

    def statement(self, depth):
        kinds = [self.gate] * 4 + [self.assignment]
        kinds += [self.collapse] * 2 * self.measure + [self.call] * bool(self.functions)
        kinds += [self.jump] * 2 * (self.jumps and (self.in_loop or self.in_function))
        if depth > 0:
            kinds += [self.branch, self.branch, self.switch]
            kinds += [self.for_loop, self.for_loop, self.while_loop] * (self.repeats < 8)
        return self.rng.choice(kinds)(depth - 1)

    def known(self):
        if not self.counters or self.rng.random() < 0.3:
            return str(self.rng.randrange(4))
        form = self.rng.choice(("{0}", "{0}", "({0} + 1)", "(2 * {0} + {1})", "({0} * {1})"))
        return form.format(*self.rng.choices(self.counters, k=2))

    def integer(self):
        return self.total if self.rng.random() < 0.2 else self.known()

    def operands(self, count):
        base = self.integer()
        offsets = self.rng.sample(range(self.width), count)
        if base.isdigit():
            return ", ".join(f"{self.register}[{offset}]" for offset in offsets)
        return ", ".join(f"{self.register}[({base} + {i}) % {self.width}]" for i in offsets)

    def condition(self):
        order = self.rng.choice(("==", "!=", "<", ">="))
        test = f"{self.integer()} {order} {self.rng.randrange(3)}"
        if not self.measure:
            return test
        bit = f"{self.bits}[{self.rng.randrange(2)}]"
        word = f"{self.bits} == {self.rng.randrange(4)}"
        return self.rng.choice(
            (test, bit, bit, f"!{bit}", word, f"{bit} && {test}", f"{test} || {bit}")
        )

    def may_fork(self, forks):
        allowed = forks * self.repeats <= self.forks
        self.forks -= forks * self.repeats * allowed
        return allowed

    def gate(self, depth):
        roll = self.rng.random()
        if roll < 0.2 and self.rotations:
            angle = self.rng.choice(("0.3", "-0.3", f"0.25 * {self.known()}", "pi / 8"))
            return [f"{self.rng.choice(('rz', 'rz', 'rx', 'ry'))}({angle}) {self.operands(1)};"]
        if roll > 0.93 and self.width > 2:
            return [f"ccx {self.operands(3)};"]
        if roll > 0.6 and self.width > 1:
            return [f"{self.rng.choice(_TWO)} {self.operands(2)};"]
        return [f"{self.rng.choice(_ONE)} {self.operands(1)};"]

    def assignment(self, depth):
        if self.measure and self.rng.random() < 0.2:
            return [f"{self.bits}[{self.integer()} % 2] = {self.rng.randrange(2)};"]
        change = self.rng.choice(("+= 1", "+= 2", f"+= {self.known()}", f"= {self.known()}"))
        return [f"{self.total} {change};"]

    def collapse(self, depth):
        if not self.may_fork(1):
            return self.gate(depth)
        qubit = self.operands(1)
        if self.rng.random() < 0.2:
            return [f"reset {qubit};"]
        return [f"h {qubit};", f"{self.bits}[{self.rng.randrange(2)}] = measure {qubit};"]

    def call(self, depth):
        name, forks = self.rng.choice(self.functions)
        if not self.may_fork(forks):
            return self.gate(depth)
        target = self.rng.choice(("", f"{self.total} = "))
        return [f"{target}{name}({self.register}, {self.known()});"]

    def jump(self, depth):
        words = ["break;", "continue;"] * self.in_loop
        words += [f"return {self.integer()};"] * self.in_function
        before = self.block(0, self.rng.randrange(2)) if self.rng.random() < 0.5 else []
        return _braces(f"if ({self.condition()})", [*before, self.rng.choice(words)])

    def branch(self, depth):
        lines = _braces(f"if ({self.condition()})", self.block(depth))
        return lines + (_braces("else", self.block(depth)) if self.rng.random() < 0.5 else [])

    def switch(self, depth):
        cases = []
        for label in self.rng.choice((["0"], ["0", "1, 3"], ["1", "2"])):
            cases += _braces(f"case {label}", self.block(depth))
        cases += _braces("default", self.block(depth)) if self.rng.random() < 0.6 else []
        return _braces(f"switch ({self.rng.choice((self.total, self.known()))})", cases)

    def body(self, depth, counter, trips):
        outer = self.in_loop, self.repeats
        self.in_loop, self.repeats = True, self.repeats * max(trips, 1)
        self.counters.append(counter)
        lines = self.block(depth, self.rng.randint(1, 4))
        self.counters.pop()
        self.in_loop, self.repeats = outer
        return lines

    def for_loop(self, depth):
        index, trips = self.name("i"), self.rng.choice((1, 2, 2, 3, 3, 4))
        spans = [f"0:{trips - 1}"] * 2 + [f"1:2:{2 * trips}", f"{trips}:-1:1"]
        spans += [f"{self.known()} % 3:{trips - 1}", f"0:{self.known()} % {trips}"]
        head = f"for int {index} in [{self.rng.choice(spans)}]"
        return _braces(head, self.body(depth, index, trips))

    def while_loop(self, depth):
        counter, trips = self.name("w"), self.rng.randrange(4)
        first, test, step = self.rng.choice(
            (
                (0, f"{counter} < {trips}", "+= 1"),
                (trips, f"{counter} > 0", "-= 1"),
                (1, f"{counter} != {2 * trips + 1}", "+= 2"),
                (1, f"{counter} < {1 << trips}", "*= 2"),
            )
        )
        if self.rng.random() < 0.3:
            test = self.rng.choice(("{0} && ({1})", "({1}) && {0}")).format(test, self.condition())
        body, update = self.body(depth, counter, trips), [f"{counter} {step};"]
        is_early = any("continue" in line for line in body) or self.rng.random() < 0.3
        lines = _braces(f"while ({test})", update + body if is_early else body + update)
        return [f"{self.rng.choice(('int', 'int[32]', 'uint[8]'))} {counter} = {first};", *lines]


def _braces(head, body):
    return [f"{head} {{", *(f"  {line}" for line in body), "}"]
