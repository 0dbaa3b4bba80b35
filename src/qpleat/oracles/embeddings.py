"""The gates of a program's oracles."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from qpleat.circuit import Circuit
from qpleat.diagnostics import CompileError
from qpleat.dialects import ccirc, quantum
from qpleat.ir import Program
from qpleat.logic import LogicNetwork
from qpleat.oracles import circuits
from qpleat.oracles.in_place import Way, in_place
from qpleat.semantics.classical import network_of


class Embeddings:
    """Does each piece of work once, however many operations need it."""

    def __init__(self, program: Program, level: int) -> None:
        self._program = program
        self._network = cache(self._lower)
        self._way = cache(self._find_way)
        self._level = level

    def circuit(self, op: quantum.Oracle, ancillas: int) -> Circuit:
        """Without the adjoint, and within that many ancillas if it can be. Do not change it."""
        plain, optimised = (self._network(op.circuit, level) for level in (0, self._level))
        width = sum(map(quantum.size, op.qubits))

        def at(level: int) -> Circuit:
            return self._way(op.circuit, op.embedding, op.inverse, level)(op.controls, ancillas)

        if optimised.ands == plain.ands and 8 * optimised.xors >= 7 * plain.xors:
            return at(0)
        # Logic with a few ANDs fewer may need many more of them at once, as a table's does.
        best = at(self._level)
        if best.wires > width + ancillas:
            # The plain logic may not show that the function has an inverse.
            with suppress(CompileError):
                best = min(best, at(0), key=lambda circuit: circuit.wires)
            return best
        is_close = 16 * optimised.ands > 15 * plain.ands and best.wires < width + ancillas
        if (
            is_close
            and op.embedding != "inplace"
            and 8 * (at(0).wires - width) < 7 * (best.wires - width)
        ):
            return at(0)
        return best

    def _lower(self, name: str, level: int) -> LogicNetwork:
        return self._network(name, 0).optimised(level) if level else network_of(self._program, name)

    def _find_way(self, name: str, kind: str, inverse: str | None, level: int) -> Way:
        if kind != "inplace":
            embed: Callable[[LogicNetwork, int, int], Circuit] = getattr(circuits, kind)
            return cache(partial(embed, self._network(name, level)))
        circuit, back = self._program.lookup(name), self._program.lookup(inverse or "")
        assert isinstance(circuit, ccirc.Circuit)
        given = back if isinstance(back, ccirc.Circuit) else None
        return cache(in_place(self._program, circuit, self._network(name, level), given, level))
