"""A function from bits to bits, as a graph of XORs and ANDs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self

from qpleat._native import Graph, read_gates, write_gates
from qpleat.passmanager.interrupts import interruptibly

FALSE = 0
"""The literal that is always 0."""
TRUE = 1
"""The literal that is always 1."""


class LogicNetwork:
    """Signals are literals: small integers, where `literal ^ 1` is the complement.

    Equal gates are shared, and a gate with a constant or a repeated operand is folded.
    """

    __slots__ = ("graph",)

    def __init__(self, inputs: int = 0) -> None:
        self.graph = Graph(inputs)

    @staticmethod
    def holding(graph: Graph) -> LogicNetwork:
        """A network around a packed graph, which is not copied."""
        network = LogicNetwork()
        network.graph = graph
        return network

    @property
    def inputs(self) -> range:
        """Their literals."""
        return range(2, 2 * self.graph.inputs + 2, 2)

    @property
    def outputs(self) -> list[int]:
        """The literal of each output bit."""
        return self.graph.outputs

    @outputs.setter
    def outputs(self, literals: Iterable[int]) -> None:
        self.graph.outputs = self._own(*literals)

    @property
    def ands(self) -> int:
        """The number that the outputs depend on."""
        return self.graph.census()[0]

    @property
    def xors(self) -> int:
        """The number of XORs."""
        return self.graph.census()[1]

    def conjoin(self, a: int, b: int) -> int:
        """The literal of `a` AND `b`."""
        return self.graph.conjoin(*self._own(a, b))

    def disjoin(self, a: int, b: int) -> int:
        """The literal of `a` OR `b`, which costs an AND."""
        return self.conjoin(a ^ 1, b ^ 1) ^ 1

    def xor(self, a: int, b: int) -> int:
        """The literal of `a` XOR `b`."""
        return self.graph.xor(*self._own(a, b))

    def append(self, other: LogicNetwork, inputs: Sequence[int]) -> list[int]:
        """Adds another network with these literals as its inputs, and returns its outputs."""
        if len(inputs) != other.graph.inputs:
            raise ValueError(f"the network takes {other.graph.inputs} inputs, not {len(inputs)}")
        return self.graph.append(
            (other.copy() if other is self else other).graph, self._own(*inputs)
        )

    def copy(self) -> LogicNetwork:
        """The same function, without the gates that no output depends on. Literals change."""
        return LogicNetwork.holding(self.graph.cleaned())

    def optimised(self, level: int = 2) -> LogicNetwork:
        """The same function, never with more ANDs. Level 0 only drops unused gates."""
        if level not in range(4):
            raise ValueError(f"the level is 0, 1, 2 or 3, not {level}")
        return LogicNetwork.holding(interruptibly(lambda: self.graph.optimised(level)))

    def evaluate(self, number: int) -> int:
        """Input 0 and output 0 are the lowest bits."""
        words = self.graph.simulate([number >> bit & 1 for bit in range(self.graph.inputs)])
        return sum((word & 1) << bit for bit, word in enumerate(words))

    def __repr__(self) -> str:
        shape = f"{len(self.inputs)} inputs, {len(self.outputs)} outputs and {self.ands} ANDs"
        return f"<LogicNetwork of {shape}>"

    def _own(self, *literals: int) -> list[int]:
        if literals and not 0 <= min(literals) <= max(literals) < 2 * len(self.graph):
            raise ValueError("a literal is not one of this network's")
        return list(literals)


class FrozenNetwork:
    """A network as an attribute: never changed, so that clones share it.

    Its text lists the gates in order, as `2&5 2^6`, and then the outputs, all by literal.
    """

    __slots__ = ("network",)

    def __init__(self, network: LogicNetwork) -> None:
        self.network = network.copy()

    @staticmethod
    def parse(inputs: int, gates: str, outputs: str) -> FrozenNetwork:
        """Raises ValueError, with a message first, if the text is not a network's."""
        graph = read_gates(inputs, gates.encode(), outputs.encode())
        return FrozenNetwork(LogicNetwork.holding(graph))

    def copy(self) -> Self:
        return self

    def attribute_text(self) -> str:
        return '#ccirc.network<{}, "{}", "{}">'.format(*self._parts())

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenNetwork.parse, self._parts()

    def _parts(self) -> tuple[int, str, str]:
        network = self.network
        return len(network.inputs), write_gates(network.graph), " ".join(map(str, network.outputs))
