"""Random well-typed quantum Q#: unitary operations, and programs that branch on measurements.

Every operation takes `(k : Int, r : Qubit[], a : Qubit, b : Qubit)`. `r` has two qubits or more,
and `a` and `b` are outside it, but may be the same qubit.
"""

import random

HEADER = """import Std.Convert.*; import Std.Arrays.*;
operation Peek(q : Qubit) : Result { M(q) }
struct Pair { N : Int, B : Bool }
operation Coin() : Result { use c = Qubit(); H(c); MResetZ(c) }
operation Twice<'T>(op : 'T => Unit is Adj + Ctl, x : 'T) : Unit is Adj + Ctl { op(x); op(x); }
operation Link(x : Qubit, y : Qubit) : Unit is Adj + Ctl {
    if x == y { S(x); } else { CNOT(x, y); }
}
operation Both(xs : Qubit[], ys : Qubit[]) : Unit is Adj + Ctl {
    for x in xs { Link(x, ys[0]); }
    for y in ys { X(y); }
}
function Steps(n : Int) : Int {
    mutable (left, steps) = (n, 0);
    while left > 0 { left /= 2; steps += 1; }
    steps
}
"""
PARAMETERS = "(k : Int, r : Qubit[], a : Qubit, b : Qubit)"
VARIABLES = (
    "mutable n = k; mutable f = false; mutable res = Zero; mutable xs = [0, 1, 2];"
    " mutable axis = PauliI; mutable rs = [Zero, size = 2];"
    " mutable p = new Pair { N = 1, B = true }; mutable op : Qubit => Unit is Adj + Ctl = X;"
)


class _Writer:
    """`ints` are the integers in scope, none of which is negative."""

    def __init__(self, seed, gates):
        self.rng, self.gates = random.Random(seed), gates
        self.ints, self.names, self.unitaries, self.measurers = ["k"], 0, [], []
        self.spare = 1

    def pick(self, *options):
        option = self.rng.choice(options)
        return option() if callable(option) else option

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def number(self):
        x, y, c = self.pick(*self.ints), self.ints[-1], self.rng.randrange(4)
        return self.pick(x, y, y, str(c), f"({x} + {y})", f"({y} * 3 + {c})", f"Steps({y} % 5)")

    def test(self):
        return f"{self.number()} {self.pick('% 2 == 0', '% 3 != 1', '< 2', '> 1', '== 1')}"

    def element(self):
        return self.pick("r[0]", "r[1]", lambda: f"r[{self.number()} % Length(r)]")

    def qubit(self):
        return self.pick("a", "b", self.element, self.element)

    def arguments(self):
        register = self.pick("r", "r", "r[...-1...]", "r[0..1]", "[r[1], r[0]]")
        loose = self.pick("a, b", "b, a", "a, a")
        return f"{self.pick('1', '2', self.number)} % 3, {register}, {loose}"

    def with_int(self, name, write):
        self.ints.append(name)
        text = write()
        self.ints.pop()
        return text

    def loop(self, write):
        i, last = self.name(), self.rng.randrange(4)
        if self.rng.random() < 0.2:
            return f"for {i} in r {{ Link({i}, a); {write()} }}"
        ends = (f"0..{last}", f"{last}..-1..0", "1..2..9", "IndexRange(r)", "[2, 0, 1]")
        values = self.pick(*ends, lambda: f"0..{self.number()} % 3")
        if self.rng.random() < 0.3:
            return f"for _ in {values} {{ {write()} }}"
        return f"for {i} in {values} {{ {self.with_int(i, write)} }}"

    def gate(self):
        return self.pick(*self.gates).replace("ANGLE", f"0.4 * IntAsDouble({self.number()} % 4)")

    def call(self):
        functor = self.pick("", "Adjoint ")
        if not self.unitaries:
            return f"{functor}{self.gate()}({self.qubit()});"
        op = functor + self.pick(*self.unitaries)
        return self.pick(
            lambda: f"{op}({self.arguments()});",
            lambda: f"if a != b {{ Controlled {op}([a], ({self.number()} % 3, r, b, b)); }}",
            lambda: f"Controlled {op}([], ({self.arguments()}));",
            lambda: f"Controlled Controlled {functor}{self.gate()}(r[0..0], (r[1...], a));",
            lambda: f"Twice({op}(_, r, _, b), ({self.number()} % 2, a));",
            lambda: f"Twice(x => {op}(1, r, x, b), a);",
        )

    def unitary(self, depth):
        def block():
            return self.unitary(depth - 1)

        def ancilla():
            t, gate, target = self.name(), self.gate(), self.pick("a", "b")
            compute = self.pick(f"CNOT(r[0], {t})", f"AND(r[0], r[1], {t})")
            return (
                f"{{ use {t} = Qubit(); within {{ {compute}; }}"
                f" apply {{ Controlled {gate}([{t}], {target}); }} }}"
            )

        simple = (
            lambda: f"{self.gate()}({self.qubit()});",
            lambda: f"Link({self.qubit()}, {self.qubit()});",
            lambda: f"Controlled {self.gate()}(r, {self.pick('a', 'b')});",
            lambda: f"Both({self.pick('r', 'r[1...]', '[a, b]')}, {self.pick('r', 'r[1...]')});",
            lambda: f"ApplyToEachCA({self.gate()}, r);",
            lambda: f"ApplyControlledOnInt({self.pick(0, 2, 3)}, {self.gate()}, r, a);",
            self.call,
            ancilla,
        )
        nested = (
            lambda: self.loop(block),
            lambda: self.loop(block),
            lambda: f"if {self.test()} {{ {block()} }} else {{ {block()} }}",
            lambda: f"within {{ {block()} }} apply {{ {block()} }}",
            lambda: f"let {(v := self.name())} = {self.number()}; {self.with_int(v, block)}",
        )
        options = simple + nested * (depth > 0)
        return " ".join(self.pick(*options) for _ in range(self.rng.randint(1, 2)))

    def unitary_operation(self):
        name, body = f"U{len(self.unitaries)}", self.unitary(2)
        own = f"{{ {self.unitary(0)} }}"
        counting = "(cs, ...) { Controlled X(cs, a); if Length(cs) == 2 { X(r[0]); } }"
        others = self.pick(
            *[""] * 5,
            "adjoint self;",
            f"adjoint (...) {own}",
            f"controlled {counting}",
            f"adjoint (...) {own} controlled {counting} controlled adjoint "
            + self.pick("invert;", "distribute;", "auto;", counting.replace("X(r[0])", "X(r[1])")),
        )
        self.unitaries.append(name)
        head = f"operation {name}{PARAMETERS} : Unit is Adj + Ctl"
        return f"{head} {{ body (...) {{ {body} }} {others} }}"

    def condition(self):
        def measured():
            return f"M({self.qubit()}) == {self.pick('One', 'Zero')}"

        simple = (measured, "f", "not f", "res == One", "rs[0] != rs[1]", "p.B", self.test)
        return self.pick(
            *simple,
            measured,
            lambda: f"({self.pick(*simple)} {self.pick('and', 'or')} {self.pick(*simple)})",
        )

    def assignment(self):
        return self.pick(
            lambda: f"n = ({self.number()} + {self.pick('n', 'p.N', 'xs[n % 3]', 1)}) % 7;",
            "n += 1;",
            lambda: f"axis = {self.pick('PauliX', 'PauliZ', '[PauliY, PauliI][n % 2]')};",
            lambda: f"rs w/= {self.number()} % 2 <- M({self.qubit()});",
            "(res, rs) = (rs[0], [rs[1], res]);",
            lambda: f"f = {self.condition()};",
            lambda: f"res = {self.pick('M', 'MResetZ')}({self.qubit()});",
            lambda: f"xs w/= {self.number()} % 3 <- {self.number()} % 5;",
            "xs = [xs[1], xs[2], xs[0]];",
            lambda: f"p = new Pair {{ ...p, N = {self.number()} % 5 }};",
            "(n, p) = (p.N, Pair(n, f));",
            lambda: f"n = {self.condition()} ? {self.number()} % 5 | n;",
            lambda: f"op = {self.pick('X', 'I', 'Adjoint S', 'Link(a, _)', 'x => Link(b, x)')};",
        )

    def measuring(self, depth, jumps):
        def block(jumps=jumps):
            return self.measuring(depth - 1, jumps)

        def looped():
            return block((*jumps[:1], "break;", "continue;"))

        def bounded():
            c = self.name()
            return self.pick(
                lambda: (
                    f"mutable {c} = 0; while {c} < 3 and {self.condition()}"
                    f" {{ {c} += 1; {steady()} }}"
                ),
                lambda: (
                    f"mutable {c} = 0; repeat {{ {c} += 1; {steady()} }}"
                    f" until {self.condition()} or {c} > 2 fixup {{ {self.unitary(0)} }}"
                ),
                lambda: f"mutable {c} = 0; while {c} < 7 {{ {c} += 1; {looped()} }}",
                lambda: f"while M(a) == One {{ X(a); {self.pick('n += 1;', 'f = not f;', '')} }}",
            )

        def steady():
            return looped().replace("op = ", "let _ : Qubit => Unit is Adj + Ctl = ")

        def ancilla():
            if not self.spare:
                return block()
            self.spare -= 1
            t = self.name()
            text = f"{{ use {t} = Qubit(); CNOT({self.qubit()}, {t}); res = Peek({t}); {block()} }}"
            self.spare += 1
            return text

        def call():
            if not self.measurers:
                return self.call()
            return f"n = {self.pick(*self.measurers)}({self.arguments()});"

        simple = (
            self.assignment,
            self.assignment,
            lambda: self.unitary(0),
            lambda: f"op({self.qubit()});",
            lambda: f"ApplyP(axis, {self.qubit()});",
            lambda: f"X({self.condition()} ? a | {self.qubit()});",
            lambda: f"if {self.condition()} {{ {self.assignment()} {self.pick(*jumps)} }}",
            lambda: f"if {self.condition()} {{ {self.pick(*jumps)} }}",
            call,
        )
        nested = (
            lambda: self.loop(looped),
            lambda: self.loop(looped),
            lambda: f"if {self.condition()} {{ {block()} }}",
            lambda: f"if {self.condition()} {{ {block()} }} else {{ {block()} }}",
            bounded,
            ancilla,
        )
        options = simple + nested * (depth > 0) * 2
        return " ".join(self.pick(*options) for _ in range(self.rng.randint(1, 2)))

    def measuring_operation(self, depth):
        name, self.ints = f"M{len(self.measurers)}", ["k", "n"]
        total = "(n + xs[0] + 2 * xs[2] + 3 * p.N + (f ? 5 | 0) + (res == One ? 7 | 0)) % 11"
        body = self.measuring(depth, (f"return {total} + 1;",))
        if self.rng.random() < 0.15:
            body = f'if Coin() == One {{ if {self.condition()} {{ fail "unlucky"; }} }} {body}'
        self.measurers.append(name)
        ending = f"op(a); ApplyP(axis, b); {total}"
        return f"operation {name}{PARAMETERS} : Int {{ {VARIABLES} {body} {ending} }}"


def unitary_program(seed):
    """`Act` is an operation on six qubits."""
    gates = ("H", "T", "X", "Y", "(Ry(ANGLE, _))", "(R1(ANGLE, _))", "(Rz(0.3, _))")
    writer = _Writer(seed, gates)
    items = [writer.unitary_operation() for _ in range(3)]
    functor = writer.pick("", "Adjoint ")
    call = writer.pick(
        f"{functor}U2(1, q[0..2], q[3], q[4]);",
        f"Controlled {functor}U2([q[5]], (2, q[0..2], q[3], q[3]));",
        f"Controlled {functor}U2(q[4...], (0, q[0..1], q[2], q[3]));",
    )
    prepare = "for i in 0..5 { Ry(0.5 + 0.3 * IntAsDouble(i), q[i]); T(q[i]); }"
    act = f"operation Act(q : Qubit[]) : Unit {{ {prepare} {call} }}"
    return "\n".join([HEADER, *items, act])


def measuring_program(seed):
    """`Main` returns a number and four results. Its gates permute, which keeps its paths few."""
    writer = _Writer(seed, ("X", "X", "X", "Y", "S"))
    items = [writer.unitary_operation(), *map(writer.measuring_operation, (1, 3))]
    main = (
        "operation Main() : (Int, Result[]) { use q = Qubit[4]; ApplyToEach(H, q[...2]);"
        " let n = M1(1, q[0..1], q[2], q[3]); H(q[0]); (n, MResetEachZ(q)) }"
    )
    return "\n".join([HEADER, *items, main])
