"""Small programs of the kinds in the corpus, for the same checks to run on when it is absent."""

from functools import reduce

_HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'


def _qasm(qubits, gates, ending=""):
    lines = (f"{name} {', '.join(f'q[{at}]' for at in wires)};\n" for name, *wires in gates)
    return f"{_HEAD}qreg q[{qubits}];\n{''.join(lines)}{ending}"


def ladder(n):
    """An X under n controls, through n - 2 ancillas."""
    steps = [("ccx", at + 1, n + at - 1 if at else 0, n + at) for at in range(n - 1)]
    return _qasm(2 * n - 1, steps + steps[-2::-1])


def adder(n):
    """Adds the odd qubits to the even ones after the first, which is the carry in."""
    up, down = [], []
    for carry, a, b in ((2 * at - 1 if at else 0, 2 * at + 1, 2 * at + 2) for at in range(n)):
        up += [("cx", a, b), ("cx", a, carry), ("ccx", carry, b, a)]
        down[:0] = [("ccx", carry, b, a), ("cx", a, carry), ("cx", carry, b)]
    return _qasm(2 * n + 1, up + down)


def cyclic_product(n):
    """Adds the product of two polynomials, modulo 2 and x^n + 1, to a third."""
    return _qasm(
        3 * n, [("ccx", i, n + j, 2 * n + (i + j) % n) for i in range(n) for j in range(n)]
    )


def phase_estimation(n):
    gates = [("x", n), *(("h", at) for at in range(n))]
    gates += [(f"kick({0.7 * 2**at})", at, n) for at in range(n)]
    for at in reversed(range(n)):
        gates += [(f"cu1(-pi/{2 ** (k - at)})", k, at) for k in range(at + 1, n)] + [("h", at)]
    text = _qasm(n + 1, gates, f"creg c[{n + 1}];\nmeasure q -> c;\n")
    return text.replace("qreg", "gate kick(a) c, t { crz(a) c, t; u1(a/2) c; }\nqreg")


def ansatz(n):
    layer = [(f"u3({at}.1, 0.{at}, -pi/3)", at) for at in range(n)]
    layer += [(("cx", "cz", "ch")[at % 3], at, (at + 1) % n) for at in range(n)]
    return _qasm(n, [*layer, ("barrier", 0, 1), *layer])


REVERSIBLE = {
    f"{make.__name__}_{n}": make(n) for make in (ladder, adder, cyclic_product) for n in (3, 4)
}
UNITARY = {"adder": adder(2), "phase_estimation": phase_estimation(4), "ansatz": ansatz(5)}
FEEDBACK = _qasm(
    2,
    [("h", 0), ("cx", 0, 1)],
    "creg c[1];\nmeasure q[0] -> c[0];\nif (c == 1) x q[1];\nreset q;\n",
)


class Netlist:
    """A function of words of `width` bits, as XORs, ANDs and inverters on numbered wires."""

    def __init__(self, words, width, function):
        self.words, self.width, self.inputs, self.gates = words, width, words * width, []
        given = [list(range(at * width, (at + 1) * width)) for at in range(words)]
        self.outputs = function(self, *given)
        self.ands = sum(kind == "AND" for kind, _ in self.gates)

    def gate(self, kind, *operands):
        self.gates.append((kind, operands))
        return self.inputs + len(self.gates) - 1

    def each(self, kind, *words):
        return [self.gate(kind, *bits) for bits in zip(*words, strict=True)]

    def add(self, a, b):
        """The carry takes two ANDs, where one would do."""
        total, carry = [self.gate("XOR", a[0], b[0])], self.gate("AND", a[0], b[0])
        for x, y in zip(a[1:], b[1:], strict=True):
            odd = self.gate("XOR", x, y)
            total.append(self.gate("XOR", odd, carry))
            carry = self.gate("XOR", self.gate("AND", x, y), self.gate("AND", odd, carry))
        return total

    def subtract(self, a, b):
        return self.each("INV", self.add(self.each("INV", a), b))

    def multiply(self, a, b):
        total = self.each("AND", a, [b[0]] * len(a))
        for at in range(1, len(b)):
            total[at:] = self.add(total[at:], self.each("AND", a[:-at], [b[at]] * len(a[at:])))
        return total

    def equal(self, a, b):
        same = self.each("INV", self.each("XOR", a, b))
        return [reduce(lambda x, y: self.gate("AND", x, y), same)]

    def simon(self, right, left, *keys):
        """The block cipher Simon 32/64, of Beaulieu and others (2013)."""

        def turned(word, by):
            return word[-by:] + word[:-by]

        def total(*words):
            return reduce(lambda a, b: self.each("XOR", a, b), words)

        keys = list(keys)
        for bit in "1111101000100101011000011100":
            mixed = total(turned(keys[-1], -3), keys[-3])
            key, constant = total(keys[-4], mixed, turned(mixed, -1)), 0xFFFC ^ int(bit)
            keys.append(
                [self.gate("INV", w) if constant >> i & 1 else w for i, w in enumerate(key)]
            )
        for key in keys:
            product = self.each("AND", turned(left, 1), turned(left, 8))
            left, right = total(right, product, turned(left, 2), key), left
        return right + left

    def bristol(self):
        gates = self.gates + [("EQW", (wire,)) for wire in self.outputs]
        lines = [f"{len(gates)} {self.inputs + len(gates)}"]
        lines += [f"{self.words}{f' {self.width}' * self.words}", f"1 {len(self.outputs)}", ""]
        for out, (kind, operands) in enumerate(gates, self.inputs):
            lines.append(f"{len(operands)} 1 {' '.join(map(str, operands))} {out} {kind}")
        return "\n".join([*lines, ""]).encode()

    def aiger(self):
        """The binary format, in which an XOR is three ANDs."""
        literals, deltas = [2 * at + 2 for at in range(self.inputs)], []

        def conjoin(a, b):
            out = 2 * (self.inputs + 1) + len(deltas)
            deltas.extend([out - max(a, b), abs(a - b)])
            return out

        def packed(n):
            return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + packed(n // 128)

        for kind, operands in self.gates:
            a, b = literals[operands[0]], literals[operands[-1]]
            if kind == "XOR":
                literals.append(conjoin(conjoin(a, b) ^ 1, conjoin(a ^ 1, b ^ 1) ^ 1))
            else:
                literals.append(conjoin(a, b) if kind == "AND" else a ^ 1)
        ands = len(deltas) // 2
        lines = [f"aig {self.inputs + ands} {self.inputs} 0 {len(self.outputs)} {ands}"]
        lines += [str(literals[wire]) for wire in self.outputs]
        return "\n".join([*lines, ""]).encode() + b"".join(map(packed, deltas))


ARITHMETIC = {
    name: Netlist(2, 16, getattr(Netlist, name))
    for name in ("add", "subtract", "multiply", "equal")
}
SIMON = Netlist(6, 16, Netlist.simon)
SIMON_VECTOR = 0x1918111009080100_65656877, 0xC69BE9BB
"""A key and a plaintext, and their ciphertext."""
