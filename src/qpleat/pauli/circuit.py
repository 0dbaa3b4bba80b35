"""Layers of commuting Pauli product rotations and measurements, and then one Clifford."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from qpleat import limits
from qpleat._native import Products, write_listing
from qpleat.circuit import GATES, Circuit
from qpleat.circuit.gate import CONDITIONED
from qpleat.circuit.recipes import recipe
from qpleat.diagnostics import UNKNOWN, CompileError, Location, Source

VERSION = 1
MAX_WIDTH = 1 << 16
"""The tableau of n qubits takes up to n²/2 bytes."""

_UNWRITTEN = 2**32 - 1
_STEPS_A_PIECE = 4096
_MORE_ROOM = "raise the limit with --max-gates"


class Register(NamedTuple):
    """Qubits that are declared together."""

    size: int
    is_zero: bool = False
    """Whether its qubits start as 0, rather than in an unknown state."""


class Result(NamedTuple):
    """That of the measurement with this number, counted from 0."""

    number: int


class Figures(NamedTuple):
    """The size of a Pauli form."""

    rotations: int
    """Those that are not Clifford."""
    measurements: int
    layers: int
    t_depth: int
    """The layers that hold one of `rotations`."""


@dataclass(frozen=True, eq=False, repr=False)
class PauliCircuit:
    """A whole computation, up to a global phase that may depend on the results."""

    products: Products
    registers: Sequence[Register]
    outputs: Sequence[Sequence[Result | bool]]
    sources: list[Source]
    location: Location = UNKNOWN

    @staticmethod
    def of(circuit: Circuit, max_gates: int = limits.MAX_GATES) -> PauliCircuit:
        """The form of Clifford gates, T, rz, measurements and resets. Its output is their bits."""
        where = circuit.location(0) if circuit else UNKNOWN
        check_width(circuit.wires, where)
        census = circuit.census()
        if other := [r.gate.name for r in census if r.gate.recipe and r.gate.name != "swap"]:
            raise ValueError(f"{other[0]} must be lowered first, as CircuitToPauli does")
        for row in circuit.rotations():
            if row.angle.terms:
                raise unsupported("an angle that is known only at run time", row.location)
        circuit = circuit.copy()
        circuit.gates.merge_rotations()
        rules = {
            gate.opcode | CONDITIONED: recipe(gate.conditioned, gate.arity).gates
            for gate, is_conditioned, _, _ in census
            if is_conditioned and gate.conditioned
        }
        if rules:
            circuit.gates.substitute(rules, (), 0)
        try:
            products, held = Products.of(circuit.gates, max_gates)
        except OverflowError as error:
            where = circuit.location(error.args[0])
            raise limits.exceeded("Pauli factors", max_gates, where, _MORE_ROOM) from None
        bits = [False if number == _UNWRITTEN else Result(number) for number in held]
        registers = [Register(circuit.wires)] * bool(circuit.wires)
        return PauliCircuit(products, registers, [bits] * bool(bits), circuit.sources, where)

    def __len__(self) -> int:
        """The number of rotations and measurements."""
        return len(self.products)

    @property
    def wires(self) -> int:
        """The number of qubits."""
        return sum(register.size for register in self.registers)

    @property
    def figures(self) -> Figures:
        """Its numbers of rotations, measurements and layers."""
        return Figures(*self.products.figures())

    @property
    def clifford(self) -> Circuit:
        """The gates that follow the last layer."""
        return Circuit.holding(self.products.clifford(), self.sources)

    def circuit(self, max_gates: int = limits.MAX_GATES) -> Circuit:
        """The same as gates. Its first bits are the outputs, of which it sets no constant one.

        A product is measured once for each output that it is, and once more, into a scratch bit,
        if it is a condition or no output. The repeats agree with the first.
        """
        outputs = list(chain.from_iterable(self.outputs))
        bits: list[list[int]] = [[] for _ in range(self.figures.measurements)]
        for at, output in enumerate(outputs):
            if isinstance(output, Result):
                bits[output.number].append(at)
        conditions = set(self.products.conditions())
        scratch = [own for number, own in enumerate(bits) if number in conditions or not own]
        for at, own in enumerate(scratch, len(outputs)):
            own.append(at)
        try:
            gates = self.products.gates(bits, len(outputs) + len(scratch), max_gates)
        except OverflowError as error:
            file, line = error.args
            where = self.sources[file].at(line, 1) if line else self.location
            raise limits.exceeded("gates written out", max_gates, where, _MORE_ROOM) from None
        return Circuit.holding(gates, self.sources)

    def text(self) -> Iterator[str]:
        """A `.pauli` file, in pieces."""
        yield f"pauli {VERSION}\n"
        counts = zip(("rotations", "measurements", "layers", "T-depth"), self.figures, strict=True)
        yield f"// {'; '.join(f'{name} {number}' for name, number in counts)}\n"
        yield "".join(f"qubits {size}{' zero' * is_zero}\n" for size, is_zero in self.registers)
        for output in self.outputs:
            words = (f"m{bit.number}" if isinstance(bit, Result) else f"{bit:d}" for bit in output)
            yield f"output {' '.join(words)}\n"
        for start in range(0, len(self), _STEPS_A_PIECE):
            yield self.products.write(start, start + _STEPS_A_PIECE)
        names = {gate.kind: name for name, gate in GATES.items()}
        yield "clifford" + write_listing(self.products.clifford(), names, "\n", False) + "\nend\n"

    def __str__(self) -> str:
        return "".join(self.text())

    def __repr__(self) -> str:
        return f"<PauliCircuit of {len(self)} products on {self.wires} wires>"


def check_width(width: int, location: Location) -> None:
    if width > MAX_WIDTH:
        help = "use fewer qubits, or another format"
        raise limits.exceeded("qubits in a Pauli form", MAX_WIDTH, location, help)


def unsupported(what: str, location: Location) -> CompileError:
    help = "write OpenQASM 3 or QIR instead, with `--emit qasm3` or `--emit qir`"
    return CompileError("Unsupported", f"the Pauli form cannot hold {what}", location, help)
