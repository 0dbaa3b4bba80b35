"""Reversible circuits for a network. Wires are the controls, inputs, outputs and clean ancillas.

Each function takes at most `ancillas` if it can, and otherwise as few as it can.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from qpleat._native import Embedder
from qpleat.circuit import Circuit, functors
from qpleat.circuit.recipes import recipe
from qpleat.logic.network import FALSE, TRUE, LogicNetwork
from qpleat.staging import policy

_SIGN = 2**32 - 1

Layer = list[tuple[int, int]]
"""Inputs by number, each with the literal to add to it. No literal reads one of those inputs."""


def xor(network: LogicNetwork, controls: int, ancillas: int) -> Circuit:
    """|x, y> to |x, y ^ f(x)>. It is its own inverse."""
    first = controls + len(network.inputs)
    width = first + len(network.outputs)
    return _add(_under(network, controls), range(first, width), width, ancillas)


def phase(network: LogicNetwork, controls: int, ancillas: int) -> Circuit:
    """|x> to -|x> where the one output is 1. It is its own inverse."""
    return _add(_under(network, controls), [_SIGN], controls + len(network.inputs), ancillas)


def in_layers(
    network: LogicNetwork, layers: Sequence[Layer], controls: int, ancillas: int
) -> Circuit:
    """Adds each layer in turn. No literal reads an input that an earlier layer has changed."""
    width, network_outputs = controls + len(network.inputs), network.outputs

    def part(steps: Layer) -> tuple[LogicNetwork, list[int]]:
        network.outputs = [literal for _, literal in steps]
        made = _under(network, controls)
        network.outputs = network_outputs
        return made, [controls + target for target, _ in steps]

    layers = [kept for layer in layers if (kept := [step for step in layer if step[1] != FALSE])]
    circuit = Circuit(width)
    if len(layers) > 1:
        # Changing each input while the ANDs are uncomputed computes each of them only once.
        whole, targets = part([step for layer in reversed(layers) for step in layer])
        circuit.gates = Embedder(whole.graph).add_in_turn(targets)
        if circuit.wires <= width + ancillas:
            return circuit
    # Planning checkpoints takes time cubic in the pieces, and each layer has its own plan.
    pieces = round(policy.MAX_PIECES / max(1, len(layers)) ** (1 / 3))
    apart, pieces = Circuit(width), max(policy.MIN_PIECES, pieces)
    for layer in layers:
        apart.append(_add(*part(layer), width, ancillas, pieces))
    return circuit if len(layers) > 1 and circuit.wires <= apart.wires else apart


def by_inverse(
    network: LogicNetwork, inverse: LogicNetwork, controls: int, ancillas: int
) -> Circuit:
    """Computes which bits change, changes them, and uncomputes that from the result."""
    there, back = _changes(network), _changes(inverse)
    moving = [at for at, change in enumerate(there.outputs) if change != FALSE]
    first = controls + len(network.inputs)
    spare = range(first, first + len(moving))

    def compute(changes: LogicNetwork) -> Circuit:
        changes.outputs = list(map(changes.outputs.__getitem__, moving))
        return _add(_under(changes, controls), spare, spare.stop, max(0, ancillas - len(spare)))

    circuit = compute(there)
    pairs = [wire for held, at in zip(spare, moving, strict=True) for wire in (held, controls + at)]
    circuit.append(recipe("cx 0 1", 2), pairs, times=len(moving))
    circuit.append(compute(back))
    return circuit


def linear(name: str, pairs: Sequence[tuple[int, int]], width: int, controls: int) -> Circuit:
    """A `cx` or a `swap` on each pair of inputs."""
    circuit, wires = Circuit(width), [wire for pair in pairs for wire in pair]
    circuit.append(recipe(f"{name} 0 1", 2), wires, times=len(pairs))
    return functors.controlled(circuit, controls)


def _add(
    network: LogicNetwork,
    targets: Sequence[int],
    width: int,
    ancillas: int,
    pieces: int = policy.MAX_PIECES,
) -> Circuit:
    return Circuit.holding(Embedder(network.graph).add_to(targets, width, ancillas, pieces))


def _under(network: LogicNetwork, controls: int) -> LogicNetwork:
    """A network with that many more inputs at the front, which gives 0 unless they are all 1."""
    made = LogicNetwork(controls + len(network.inputs))
    outputs = made.append(network, made.inputs[controls:])
    is_on = reduce(made.conjoin, made.inputs[:controls], TRUE)
    made.outputs = [made.conjoin(is_on, output) for output in outputs] if controls else outputs
    return made


def _changes(network: LogicNetwork) -> LogicNetwork:
    made = network.copy()
    made.outputs = list(map(made.xor, made.inputs, made.outputs))
    return made
