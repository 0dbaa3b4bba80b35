"""Runs unrolled Clifford+T OpenQASM 3 from its text, on states with few terms."""

import cmath
import random
import re
from collections import defaultdict

_STATEMENT = re.compile(r"^ *(?:\w+ = )?(if|\}|\w+)(.*)", re.MULTILINE)
_EIGHTHS = {"t": 1, "s": 2, "z": 4, "sdg": 6, "tdg": 7}
_PHASES = {name: cmath.exp(0.25j * cmath.pi * power) for name, power in _EIGHTHS.items()}
_HALF = 0.5**0.5


def parse(text):
    """The number of qubits, and each gate with its qubits and whether it is conditioned."""
    numbers, gates, is_inside = {}, [], False
    for name, rest in _STATEMENT.findall(text):
        if name == "qubit":
            size, label = re.fullmatch(r"(?:\[(\d+)\])? (\w+);", rest).groups()
            names = [f"{label}[{at}]" for at in range(int(size))] if size else [label]
            numbers |= {each: len(numbers) + at for at, each in enumerate(names)}
        elif name in ("if", "}"):
            is_inside = name == "if"
        elif name == "reset" and "[" not in rest:
            own = (at for label, at in numbers.items() if label.split("[")[0] == rest[1:-1])
            gates += [(name, [at], False) for at in own]
        elif name not in ("OPENQASM", "include", "bit", "gphase"):
            gates.append((name, [numbers[each] for each in rest[1:-1].split(", ")], is_inside))
    return len(numbers), gates


def outcomes(gates, state):
    """The final state for every outcome of the measurements. Equal ones are given once."""
    paths = [(0, state)]
    for name, wires, is_conditioned in gates:
        if name in ("measure", "reset"):
            paths = [
                (outcome if name == "measure" else bit, part)
                for bit, state in paths
                for outcome, part in _collapse(state, wires[0], name == "reset")
            ]
            paths = [
                (bit, state)
                for at, (bit, state) in enumerate(paths)
                if not any(bit == other and is_same(state, s) for other, s in paths[:at])
            ]
            assert len(paths) < 64
        else:
            paths = [
                (b, s if is_conditioned and not b else _gate(s, name, wires)) for b, s in paths
            ]
    return [state for _, state in paths]


def is_same(first, second):
    """Up to a global phase, for states of norm 1."""
    return abs(sum(x.conjugate() * second.get(key, 0) for key, x in first.items())) > 1 - 1e-9


def on_basis_state(gates, number):
    """The final basis state, for random outcomes. A qubit is in the sum only while it varies."""
    coin, bits = random.Random(0), defaultdict(int, enumerate(map(int, f"{number:b}"[::-1])))
    state, slots, bit = {0: 1}, {}, 0
    for name, wires, is_conditioned in gates:
        if is_conditioned and not bit:
            continue
        if name != "h" and name != "measure" and slots.keys().isdisjoint(wires):
            if name in ("x", "y", "cx"):
                bits[wires[-1]] ^= name != "cx" or bits[wires[0]]
            elif name == "reset":
                bits[wires[0]] = 0
            continue
        for wire in wires:
            if wire not in slots:
                slots[wire] = min(set(range(len(slots) + 1)) - set(slots.values()))
                state = {key | bits[wire] << slots[wire]: x for key, x in state.items()}
        if name in ("measure", "reset"):
            outcome, state = coin.choice(list(_collapse(state, slots[wires[0]], name == "reset")))
            bit = outcome if name == "measure" else bit
        else:
            state = _gate(state, name, [slots[wire] for wire in wires])
        for wire, slot in list(slots.items()):
            if len(values := {key >> slot & 1 for key in state}) == 1:
                bits[wire] = values.pop()
                state = {key & ~(1 << slot): x for key, x in state.items()}
                del slots[wire]
    assert not slots
    return sum(value << wire for wire, value in bits.items() if value)


def _collapse(state, wire, clears):
    for outcome in (0, 1):
        part = {key: x for key, x in state.items() if key >> wire & 1 == outcome}
        if part:
            norm = sum(abs(x) ** 2 for x in part.values()) ** 0.5
            yield outcome, {key & ~(clears << wire): x / norm for key, x in part.items()}


def _gate(state, name, wires):
    first, last = 1 << wires[0], 1 << wires[-1]
    if name == "h":
        new = defaultdict(complex)
        for key, x in state.items():
            new[key & ~last] += x * _HALF
            new[key | last] += x * (-_HALF if key & last else _HALF)
        return {key: x for key, x in new.items() if abs(x) > 1e-9}
    if name in ("x", "cx"):
        return {key ^ last if name == "x" or key & first else key: x for key, x in state.items()}
    if name == "y":
        return {key ^ last: -x if key & last else x for key, x in state.items()}
    factor = -1 if name == "cz" else _PHASES[name]
    return {key: x * factor if key & first and key & last else x for key, x in state.items()}
