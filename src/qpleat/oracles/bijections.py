"""Proves a network a bijection by finding how to undo it, or finds two inputs that collide."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from random import Random
from typing import NamedTuple

from qpleat._native import Embedder
from qpleat.logic.network import FALSE, LogicNetwork
from qpleat.logic.words import Word, Words
from qpleat.oracles.circuits import Layer

MAX_TABLE = 16
"""The most bits for which an inverse is made as a table."""
MAX_CHECKED = 20
"""The most bits for which every input is tried."""
_MAX_ELIMINATED = 8192
"""The most nodes whose parities are solved for, which takes time cubic in them."""
_SAMPLES = 4096


class TriangularMap(NamedTuple):
    """The function as layers of additions to its inputs, and then swaps."""

    network: LogicNetwork
    layers: list[Layer]
    swaps: list[tuple[int, int]]


class Rule(NamedTuple):
    """`undo` makes the literals `sought` from those that are `given`."""

    given: Word
    sought: Word
    undo: Callable[[Words, Word], Word]


def triangular_map(network: LogicNetwork) -> TriangularMap | None:
    """Takes away, over and over, the outputs that add an input which no other output reads."""
    network, size = network.copy(), len(network.inputs)
    gates, outputs = Embedder(network.graph).nodes()
    reads = [0, *(1 << at for at in range(size))]
    adds, multiplies = reads.copy(), [0] * len(reads)
    for is_xor, left, right in gates:
        a, b = left // 2, right // 2
        reads.append(reads[a] | reads[b])
        adds.append(adds[a] ^ adds[b] if is_xor else 0)
        multiplies.append(multiplies[a] | multiplies[b] if is_xor else reads[-1])

    def without(output: int, at: int) -> int:
        """The literal where that input, which only XORs read, is 0."""
        pending, cone = [output // 2], set()
        while pending:
            if (node := pending.pop()) > size and reads[node] >> at & 1 and node not in cone:
                cone.add(node)
                pending += [operand // 2 for operand in gates[node - size - 1][1:]]
        images = {2 * at + 2: FALSE}
        for node in sorted(cone):
            _, a, b = gates[node - size - 1]
            images[2 * node] = network.xor(images.get(a, a), images.get(b, b))
        return images[output & ~1] ^ output & 1

    waiting, layers, places = dict(enumerate(outputs)), [], list(range(size))
    while waiting:
        once = twice = 0
        for output in waiting.values():
            once, twice = once | reads[output // 2], twice | once & reads[output // 2]
        layer = []
        for place, output in list(waiting.items()):
            if own := adds[output // 2] & ~(multiplies[output // 2] | twice):
                at = own.bit_length() - 1
                layer.append((at, without(waiting.pop(place), at)))
                places[at] = place
        if not layer:
            return None
        layers.append(layer)
    swaps = []
    for at in range(size):
        while (place := places[at]) != at:
            swaps.append((at, place))
            places[at], places[place] = places[place], place
    return TriangularMap(network, layers, swaps)


def eliminate(network: LogicNetwork) -> list[tuple[int, int]] | int:
    """Without ANDs, the CNOTs of the network's linear part; or an input which that sends to 0."""
    size, offset = len(network.inputs), network.evaluate(0)
    columns = [network.evaluate(1 << at) ^ offset for at in range(size)]
    inputs, steps = [1 << at for at in range(size)], []

    def add(source: int, target: int) -> None:
        columns[target] ^= columns[source]
        inputs[target] ^= inputs[source]
        steps.append((target, source))

    for at in range(size):
        if not columns[at] >> at & 1:
            pivot = next((later for later in range(at, size) if columns[later] >> at & 1), None)
            if pivot is None:
                return _null_vector(columns, inputs)
            add(pivot, at)
        for other in range(size):
            if other != at and columns[other] >> at & 1:
                add(at, other)
    return steps


def _null_vector(columns: list[int], inputs: list[int]) -> int:
    basis: dict[int, tuple[int, int]] = {}
    for column, number in zip(columns, inputs, strict=True):
        while other := basis.get(column.bit_length()):
            column, number = column ^ other[0], number ^ other[1]
        if not column:
            return number
        basis[column.bit_length()] = column, number
    raise AssertionError("the columns are dependent")


def solve(network: LogicNetwork, size: int, rules: Sequence[Rule] = ()) -> LogicNetwork | None:
    """The inverse, if the inputs follow from the first `size` outputs, a gate or a rule at a time.

    A gate follows from its operands, and an operand of an XOR from the other and the result. When
    that stalls, parities follow by elimination. The network has no unused gates.
    """
    gates, outputs = Embedder(network.graph).nodes()
    inverse = LogicNetwork(size)
    words, known, pending = Words(inverse), dict[int, int](), list[int]()
    near, awaited = defaultdict(list), defaultdict(list)
    for node, (is_xor, a, b) in enumerate(gates, size + 1):
        for literal in (a, b, 2 * node):
            near[literal // 2].append((is_xor, a, b, 2 * node))
    missing = [len(rule.given) for rule in rules]
    for number, rule in enumerate(rules):
        for literal in rule.given:
            awaited[literal // 2].append(number)

    def learn(literals: Sequence[int], images: Sequence[int]) -> None:
        for literal, image in zip(literals, images, strict=True):
            if literal not in known:
                known[literal], known[literal ^ 1] = image, image ^ 1
                pending.append(literal // 2)

    learn([FALSE, *outputs[:size]], [FALSE, *inverse.inputs])
    parities = None
    for node in pending:
        for number in awaited[node]:
            missing[number] -= 1
            if not missing[number]:
                given, sought, undo = rules[number]
                learn(sought, undo(words, [known[literal] for literal in given]))
        for is_xor, *ends in near[node]:
            unknown = [literal for literal in ends if literal not in known]
            if len(unknown) == 1 and (is_xor or unknown[0] == ends[2]):
                operands = (known[literal] for literal in ends if literal in known)
                learn(unknown, [(words.xor if is_xor else words.conjoin)(*operands)])
        if node == pending[-1] and not all(literal in known for literal in network.inputs):
            parities = parities or _Parities(gates, size)
            for found, terms in parities.implied(pending):
                learn([2 * found], [reduce(words.xor, (known[2 * n] for n in terms), FALSE)])
    if not all(literal in known for literal in network.inputs):
        return None
    inverse.outputs = [known[literal] for literal in network.inputs]
    return inverse


class _Parities:
    """Each node as a sum of inputs and ANDs, less a sum of the nodes that are known."""

    def __init__(self, gates: Sequence[tuple[bool, int, int]], inputs: int) -> None:
        self._rests: dict[int, tuple[int, int]] = {}
        self._pivots: list[int] = []
        self._seen = 0
        if len(gates) + inputs <= _MAX_ELIMINATED:
            sums = [0, *(1 << at for at in range(inputs))]
            for is_xor, a, b in gates:
                sums.append(sums[a // 2] ^ sums[b // 2] if is_xor else 1 << len(sums))
            self._rests = {node: (rest, 0) for node, rest in enumerate(sums)}

    def implied(self, known: Sequence[int]) -> list[tuple[int, list[int]]]:
        """A further node that is a sum of known ones, if any, with those. `known` only grows."""
        rests, news, self._seen = self._rests, known[self._seen :], len(known)
        for node in news:
            rest, terms = rests.pop(node, (0, 0))
            if rest:
                pivot, terms = 1 << rest.bit_length() - 1, terms | 1 << len(self._pivots)
                self._pivots.append(node)
                for other, (own, own_terms) in rests.items():
                    if own & pivot:
                        rests[other] = own ^ rest, own_terms ^ terms
        found = [(node, terms) for node, (rest, terms) in rests.items() if not rest]
        # The shortest alone, since others may follow from it gate by gate.
        return [
            (node, [pivot for at, pivot in enumerate(self._pivots) if terms >> at & 1])
            for node, terms in sorted(found, key=lambda pair: pair[1].bit_count())[:1]
        ]


def inverse_by_table(network: LogicNetwork) -> LogicNetwork:
    """Of a bijection on at most `MAX_TABLE` bits."""
    table, inverse = Embedder(network.graph).table(), LogicNetwork(len(network.inputs))
    entries = sorted(range(len(table)), key=table.__getitem__)
    inverse.outputs = Words(inverse).lookup(entries, list(inverse.inputs), len(inverse.inputs))
    return inverse


def collision(network: LogicNetwork) -> tuple[int, int] | None:
    """Two inputs with one result. Past `MAX_CHECKED` bits, some may be missed."""
    seen: dict[int, int] = {}
    for number, result in _trials(network):
        if seen.setdefault(result, number) != number:
            return seen[result], number
    return None


def unrestored(network: LogicNetwork) -> int | None:
    """An input that is not its own result. Past `MAX_CHECKED` bits, some may be missed."""
    return next((number for number, result in _trials(network) if number != result), None)


def _trials(network: LogicNetwork) -> Iterator[tuple[int, int]]:
    """Inputs with their results: all, or small, large and random ones and neighbours of those."""
    size = len(network.inputs)
    if size <= MAX_CHECKED:
        yield from enumerate(Embedder(network.graph).table())
        return
    random, ones = Random(0), (1 << size) - 1
    numbers = [small ^ side for side in (0, ones) for small in range(256)]
    numbers += [base ^ 1 << at for base in (0, ones) for at in range(size)]
    for _ in range(_SAMPLES // 2):
        number = random.getrandbits(size)
        numbers += [number, number ^ 1 << random.randrange(size)]
    for start in range(0, len(numbers), 64):
        batch = numbers[start : start + 64]
        results = network.graph.simulate(_transposed(batch, size))
        yield from zip(batch, _transposed(results, 64), strict=False)


def _transposed(rows: Sequence[int], width: int) -> list[int]:
    texts = [f"{row:0{width}b}" for row in reversed(rows)]
    return [int("".join(column), 2) for column in zip(*texts, strict=True)][::-1]
