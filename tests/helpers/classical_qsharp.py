"""Random well-typed classical Q#, whose every loop ends."""

import random

PRELUDE = """
struct Point { X : Int, Y : Double, Tags : Int[] }
newtype Pair = (First : Int, (Flag : Bool, Text : String));
function Same<'T>(value : 'T) : 'T { value }
function Pick<'T>(first : Bool, (a : 'T, b : 'T)) : 'T { if first { return a; } b }
function Twice<'T>(f : 'T -> 'T, value : 'T) : 'T { f(f(value)) }
function Sum<'T : Add>(a : 'T, b : 'T) : 'T { a + b }
"""

LITERALS = {
    "Int": [*"0123457", "(-1)", "(-3)", "0x1F", "0b101", "9223372036854775807", "(1 <<< 63)"],
    "BigInt": ["0L", "1L", "3L", "(-7L)", "0xFFL", "18446744073709551617L"],
    "Double": ["0.0", "1.0", "0.1", "(-2.5)", "3.", "1e21", "1e-7", "1e308"],
    "Bool": ["true", "false"],
    "String": ['""', '"a"', r'"q\"\n"', '"é"'],
    "Result": ["Zero", "One"],
    "Pauli": ["PauliI", "PauliX", "PauliY", "PauliZ"],
    "Range": ["(0..2)", "(3..-1..0)", "(1..0)", "(0..2..5)"],
    "Int[]": ["[1, 2, 3]", "[4, -5, 6, 7, 8]", "[9, size = 4]"],
    "Int[][]": ["[[1, 2], [3, 4, 5]]", "[[0, size = 2], size = 3]"],
    "(Int, Bool)": ["(1, true)", "(2, false)"],
    "Point": ["Point(1, 2.0, [3, 4])"],
    "Pair": ['Pair(1, (true, "p"))'],
    "(Int -> Int)": ["Sum(2, _)", "(n -> n * 3)"],
}
TYPES = list(LITERALS)
PRINTABLE = {kind: "!" * (kind in ("Point", "Pair")) for kind in TYPES[:-1]}
"""For each type, the operator that makes it one that a string can show."""

# In a form, «T» is an expression of type T, «i» a likely index and «n» a small number.
BITWISE = ["+", "-", "*", "/", "%", "&&&", "|||", "^^^"]
COMPOUND = {
    "Int": BITWISE,
    "BigInt": ["+", "-", "/", "%", "&&&", "|||", "^^^"],
    "Double": ["+", "-", "*", "/", "%", "^"],
    "Bool": ["and", "or"],
}
FORMS = {
    "Int": [
        *("-«Int»", "~~~«Int»", "«Int» ^ «n»", "«Int» <<< «n»", "«Int» >>> «n»", "«n» <<< «Int»"),
        *("«Int[]»[«i»]", "Length(«Int[]»)", "«Point».X", "«Pair»::First", "«(Int -> Int)»(«Int»)"),
        *("«Range».End", "Twice(«(Int -> Int)», «Int»)", "«Int» + «Int» * «Int» - «Int» &&& «Int»"),
    ],
    "BigInt": [
        *("-«BigInt»", "~~~«BigInt»", "«BigInt» <<< «n»", "«BigInt» >>> «n»"),
        *("(«BigInt» % 999999999999L) ^ «n»", "«BigInt» * «BigInt» % (10L ^ 40)"),
        "Std.Convert.IntAsBigInt(«Int»)",
    ],
    "Double": ["-«Double»", "«Point».Y", "Std.Convert.IntAsDouble(«Int»)", "Sum(«Double», 1.5)"],
    "Bool": [
        *("not «Bool»", "«Pair»::Flag", "«Bool» or «Bool» and «Bool»"),
        *(f"«{t}» {o} «{t}»" for t in TYPES[:3] for o in ("<", "<=", ">", ">=")),
        *(f"«{t}» {o} «{t}»" for t in TYPES[:11] for o in ("==", "!=")),
    ],
    "String": [
        '«String» + "b"',
        "«Pair»::Text",
        *(f'$"<{{«{t}»{o}}}>"' for t, o in PRINTABLE.items()),
    ],
    "Range": ["«n»..«n»", "«n»..«n»..«n»"],
    "Int[]": [
        *("[«Int», «Int»]", "[«Int», size = «n»]", "«Int[]» + [«Int»]", "[«Int»] + «Int[]»"),
        *("«Int[]»[«Range»]", "«Int[]»[«i»...]", "«Int[]»[...«i»]", "«Int[]»[...«n»...]"),
        *("«Int[]» w/ «i» <- «Int»", "«Int[]» w/ 0..1 <- «Int[]»", "«Point».Tags"),
        *("«Int[][]»[«i»]", "Std.Arrays.Mapped(«(Int -> Int)», «Int[]»)"),
    ],
    "Int[][]": ["[«Int[]», «Int[]»]", "[«Int[]», size = 2]", "«Int[][]» w/ «i» <- «Int[]»"],
    "(Int, Bool)": ["«Int», «Bool»"],
    "Point": [
        "new Point { Y = «Double», Tags = «Int[]», X = «Int» }",
        "new Point { ...«Point», Tags = «Int[]» }",
        "«Point» w/ X <- «Int»",
    ],
    "Pair": ["Pair(«Int», («Bool», «String»))", "«Pair» w/ Flag <- «Bool»", "Pair(«Pair»!)"],
    "(Int -> Int)": ["Sum(_, «Int»)", "Pick(«Bool», (_, «Int»))", "Twice(«(Int -> Int)», _)"],
}
UPDATES = {
    "Int": ["set # <<<= «n»;", "# >>>= «n»;", "set (#, _) = «(Int, Bool)»;"],
    "String": ['set # += $"{«Int»}";'],
    "Int[]": ["set # += [«Int»];", "set # w/= «i» <- «Int»;", "#[«i»] = «Int»;"],
    "Int[][]": ["set # += [«Int[]»];", "set # w/= «i» <- «Int[]»;", "#[«i»][«i»] = «Int»;"],
    "Point": ["set # w/= Tags <- «Int[]»;"],
}


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.locals = []
        """Each is a name, a type and whether it is mutable."""
        self.count = 0

    def declare(self, kind, is_mutable=False):
        self.count += 1
        self.locals.append((f"v{self.count}", kind, is_mutable))
        return f"v{self.count}"

    def fill(self, form, depth=2):
        first, *parts = form.split("«")
        holes = (part.split("»") for part in parts)
        return first + "".join(self.expression(kind, depth) + rest for kind, rest in holes)

    def expression(self, kind, depth):
        rng = self.rng
        if kind in ("i", "n"):
            return rng.choice(["0", "1", "1", "(-1)"] if kind == "i" else [*"01122335", "(-1)"])
        if depth <= 0 or rng.random() < 0.2:
            names = [name for name, own, _ in self.locals if own == kind]
            return rng.choice(names if names and rng.random() < 0.75 else LITERALS[kind])
        if kind == "(Int -> Int)" and rng.random() < 0.5:
            outer = self.locals
            self.locals = [local for local in outer if not local[2]]
            text = f"({self.declare('Int')} -> {self.expression('Int', depth - 1)})"
            self.locals = outer
            return text
        if rng.random() < 0.08:
            # Its assignments show in which order the operands around it are read.
            return f"({{ {self.assignment(depth - 1)} {self.expression(kind, depth - 1)} }})"
        forms = FORMS.get(kind, []) + [f"«{kind}» {o} «{kind}»" for o in COMPOUND.get(kind, [])]
        if not forms or rng.random() < 0.2:
            forms = [
                f"«Bool» ? «{kind}» | «{kind}»",
                f"if «Bool» {{ «{kind}» }} else {{ «{kind}» }}",
                f"Same(«{kind}»)",
                f"Pick(«Bool», («{kind}», «{kind}»))",
            ]
        return f"({self.fill(rng.choice(forms), depth - 1)})"

    def assignment(self, depth):
        mutables = [local for local in self.locals if local[2]]
        if not mutables:
            return ""
        name, kind, _ = self.rng.choice(mutables)
        forms = [f"set # = «{kind}»;", *UPDATES.get(kind, [])]
        forms += [f"set # {operator}= «{kind}»;" for operator in COMPOUND.get(kind, [])]
        return self.fill(self.rng.choice(forms).replace("#", name), depth)

    def binding(self):
        kind = self.rng.choice([*TYPES, "Int", "Int", "Int[]", "Int[]"])
        value, is_mutable = self.expression(kind, 2), self.rng.random() < 0.6
        keyword = "mutable" if is_mutable else "let"
        return f"{keyword} {self.declare(kind, is_mutable)} : {kind} = {value};"

    def summary(self):
        shown = [
            f"{{{name}{PRINTABLE[kind]}}}" for name, kind, _ in self.locals if kind in PRINTABLE
        ]
        return f'$"{" ".join(shown)}"'

    def block(self, depth, in_loop):
        outer = list(self.locals)
        lines = [self.statement(depth, in_loop) for _ in range(self.rng.randint(1, 3))]
        self.locals = outer
        return "{\n" + "\n".join(lines) + "\n}"

    def statement(self, depth, in_loop):
        rng = self.rng
        choice = rng.randrange(11 if depth else 6)
        if choice == 0:
            return self.binding()
        if choice < 5:
            return self.assignment(2)
        if choice == 5:
            jump = rng.choice([f"return {self.summary()}", *["break", "continue"] * 2 * in_loop])
            return f"if {self.fill('«Bool» and «Bool»')} {{ {jump}; }}"
        if choice < 8:
            first, second, third = (self.block(depth - 1, in_loop) for _ in range(3))
            return (
                f"if {self.fill('«Bool»')} {first} elif {self.fill('«Bool»')} {second} else {third}"
            )
        if choice < 10:
            values = self.fill(rng.choice(["«Range»", "«Int[]»"]))
            text = f"for {self.declare('Int')} in {values} {self.block(depth - 1, True)}"
            self.locals.pop()
            return text
        self.count += 1
        trips, body = f"t{self.count}", self.block(depth - 1, True)
        condition = self.fill("«Bool»")
        return f"mutable {trips} = 0; while {trips} < 4 and {condition} {{ {trips} += 1; {body} }}"


def random_function(name, seed):
    """A function that gives its locals as a `String`, or fails. It needs `PRELUDE`."""
    writer = Writer(seed)
    lines = [writer.binding() for _ in range(5)]
    lines += [writer.statement(2, False) for _ in range(3)]
    return f"function {name}() : String {{\n" + "\n".join([*lines, writer.summary()]) + "\n}\n"
