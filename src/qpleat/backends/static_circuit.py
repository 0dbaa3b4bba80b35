"""Writes a program in normal form, with no loop or call, as the QDK's circuit JSON."""

from __future__ import annotations

import json
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, chain
from typing import Any, TypeAlias

from qpleat import limits
from qpleat._native import Grid
from qpleat.backends.conditions import KET, Known, Outcome, apply, describe, matches, names, sources
from qpleat.circuit import BASES, GATES, Angle, Circuit, Gate
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import arith, flow, func, quantum
from qpleat.ir import Operation, Program, Value
from qpleat.semantics.errors import out_of_range

__all__ = ["write"]

_Register: TypeAlias = tuple[int, int]
"""A qubit and the number of one of its results, or -1 for the qubit itself."""
_Side: TypeAlias = tuple[Known, bool, Sequence[Operation]]
"""Operations that run if a condition has that value."""

_ENDED = None
"""The cell that says whether the program has returned."""


def write(program: Program) -> Iterator[str]:
    """The text, in pieces. Every error is raised by this call; gates become text as it is read."""
    entry = func.entry(program)
    drawing = _Drawing(entry)
    drawing.block(list(entry.start))
    qubits = (
        f'{"," * bool(qubit)}{{"id":{qubit},"numResults":{count}}}'
        for qubit, count in enumerate(drawing.counts)
    )
    head = f'{{"qubits":[{"".join(qubits)}],\n"componentGrid":[\n'
    return chain([head], _columns(drawing.grid), ["\n]}\n"])


class _Drawing:
    def __init__(self, entry: func.Function) -> None:
        allocations = [op.out for op in entry.start if isinstance(op, quantum.Allocate)]
        *starts, width = accumulate(map(quantum.size, allocations), initial=0)
        self.grid = Grid()
        self.counts = [0] * width
        """The measurements of each qubit so far."""
        self._total = 0
        self._first = dict(zip(allocations, starts, strict=True))
        self._values: dict[Value, Known] = {v: v.hint or "input" for v in entry.start.arguments}
        self._cells = ChainMap[tuple[Value, int] | None, Known]()
        self._grouped: set[_Register] = set()
        """The registers of the groups in `grid`."""

    def block(self, ops: Sequence[Operation]) -> None:
        for at, op in enumerate(ops, 1):
            self._follow(op)
            if op.regions and (ended := self._cells.get(_ENDED, False)) is not False:
                self._cells[_ENDED] = False
                self._branch([(ended, False, ops[at:])], op.location)
                self._cells[_ENDED] = _select(ended, True, self._cells[_ENDED])
                return

    def _follow(self, op: Operation) -> None:
        values = self._values
        match op:
            case quantum.Apply():
                self._leaf(op)
            case quantum.Extract():
                at = self._index(op.index, quantum.size(op.register), op)
                self._first[op.out] = self._first[op.register] + at
            case arith.Constant():
                values[op.out] = op.value
            case arith.Compute():
                operands = [values[operand] for operand in op.operands]
                try:
                    values[op.results[0]] = apply(op.evaluate, *operands)
                except (ArithmeticError, ValueError):
                    raise _misfit("arithmetic that has no result", op.location) from None
            case flow.Load() if op.index and not isinstance(values[op.index], int):
                values[op.out] = apply(_element, values[op.index], *self._all(op.variable))
            case flow.Load():
                at = self._index(op.index, flow.length(op.variable), op)
                values[op.out] = self._cell((op.variable, at))
            case flow.Store():
                at = self._index(op.index, flow.length(op.variable), op)
                self._cells[op.variable, at] = values[op.value]
            case flow.Pack():
                values[op.out] = apply(_word, *self._all(op.variable))
            case flow.Matches():
                values[op.out] = matches(self._all(op.variable), op.pattern)
            case flow.Unpack():
                for at in range(flow.length(op.variable)):
                    self._cells[op.variable, at] = apply(_bit, values[op.value], at)
            case flow.If():
                pairs = zip((True, False), op.regions, strict=True)
                sides = [(values[op.condition], on, list(side.block)) for on, side in pairs]
                self._branch(sides, op.location)
            case flow.Switch():
                labels = [*op.labels, tuple(chain.from_iterable(op.labels))]
                tests = [apply(label.__contains__, values[op.subject]) for label in labels]
                cases = enumerate(zip(tests, op.cases, strict=True), 1)
                self._branch(
                    [(t, n < len(tests), list(c.block)) for n, (t, c) in cases], op.location
                )
            case flow.Return():
                self._cells[_ENDED] = True
            case flow.Fail():
                raise _misfit("a failure at run time", op.location)
            case quantum.Allocate() | quantum.Slice() | flow.Variable():
                pass
            case _:
                raise _misfit(f"'{op.name}'", op.location)

    def _index(self, index: Value | None, size: int, op: Operation) -> int:
        at = 0 if index is None else self._values[index]
        if not isinstance(at, int):
            raise _misfit("an index that is known only at run time", op.location)
        if not 0 <= at < size:
            raise out_of_range(at, size, op.location)
        return at

    def _cell(self, key: tuple[Value, int] | None) -> Known:
        return self._cells.get(key, key is not None and arith.wrapped(0, flow.element_type(key[0])))

    def _all(self, variable: Value) -> list[Known]:
        return [self._cell((variable, at)) for at in range(flow.length(variable))]

    def _branch(self, sides: Sequence[_Side], location: Location) -> None:
        """At most one of the sides runs."""
        outer, changes = self._cells, []
        if len(outer.maps) > limits.MAX_NESTING:
            help = "choose an output that keeps control flow"
            raise limits.exceeded("nested groups", limits.MAX_NESTING, location, help)
        for condition, wanted, ops in sides:
            words = bool(ops) and describe(condition, wanted)
            self._cells = outer.new_child()
            if words is True:
                self.block(ops)
            elif words:
                self._group(f"if: {words[0]}", words[1], partial(self.block, ops))
            changes.append(self._cells.maps[0])
        self._cells = outer
        for (condition, wanted, _), changed in zip(sides, changes, strict=True):
            for key, new in changed.items():
                old = self._cell(key)
                outer[key] = _select(condition, *((new, old) if wanted else (old, new)))

    def _group(self, label: str, outcomes: list[Outcome], fill: Callable[[], None]) -> None:
        outer, grouped = self.grid, self._grouped
        self.grid, self._grouped = Grid(), set()
        fill()
        if registers := self._grouped | self.grid.registers():
            registers.update(outcome[:2] for outcome in outcomes)
            targets = [_register(q) if r < 0 else _register(q, r) for q, r in sorted(registers)]
            before, after = _group(label, outcomes, targets)
            text = "".join([before, *_columns(self.grid), after])
            outer.add_group(text, min(registers)[0], max(registers)[0])
            grouped |= registers
        self.grid, self._grouped = outer, grouped

    def _leaf(self, op: quantum.Apply) -> None:
        qubits = [self._first[value] + at for value, at in op.wire_places()]
        angles = [self._values[angle] for angle in op.angles]
        bits: list[tuple[int, int, int] | None] = [None] * op.circuit.bits

        def add(circuit: Circuit) -> None:
            nonlocal bits
            rows = circuit.rotations() if angles else ()
            texts = {row.key: _angle(row.angle, angles) for row in rows if row.angle.terms}
            state = bits, [self.counts[qubit] for qubit in qubits], self._total
            bits, counts, self._total = self.grid.add(circuit.gates, qubits, texts, state)
            for qubit, count in zip(qubits, counts, strict=True):
                self.counts[qubit] = count

        def split(circuit: Circuit) -> None:
            """Gives each gate whose angle depends on a measurement a group of its own."""
            rows = circuit.rotations() if angles else ()
            outcomes = sources(*(angles[index] for row in rows for index, _ in row.angle.terms))[0]
            if not outcomes:
                add(circuit)
            elif len(circuit) > 1:
                split(circuit.part(0, len(circuit) // 2))
                split(circuit.part(len(circuit) // 2, len(circuit)))
            else:
                label = "using: " + ", ".join(f"c_{outcome.number}" for outcome in outcomes)
                self._group(label, outcomes, partial(add, circuit))

        split(op.circuit)
        for place, bit in zip(op.bit_places(), bits, strict=False):
            if bit is not None:
                self._cells[place] = Outcome(*bit)


def _misfit(what: str, location: Location) -> CompileError:
    help = "write OpenQASM 3 instead, with `--emit qasm3`"
    return CompileError("Unsupported", f"a static circuit cannot show {what}", location, help)


def _select(condition: Known, chosen: Known, other: Known) -> Known:
    if isinstance(condition, int) or chosen is other:
        return chosen if condition else other
    return apply(lambda holds, a, b: a if holds else b, condition, chosen, other)


def _element(at: int, *elements: arith.Number) -> arith.Number:
    return elements[at] if 0 <= at < len(elements) else 0


def _word(*bits: bool) -> int:
    return arith.signed(sum(bit << at for at, bit in enumerate(bits)))


def _bit(word: int, at: int) -> bool:
    return bool(word >> at & 1)


def _angle(angle: Angle, parameters: Sequence[Known]) -> str:
    """As it stands between the quotes of a JSON string."""
    terms = [
        f"{factor!r} * " * (factor != 1) + names(parameters[index]) for index, factor in angle.terms
    ]
    return json.dumps(" + ".join(terms + [repr(angle.radians)] * bool(angle.radians)))[1:-1]


def _columns(grid: Grid) -> Iterator[str]:
    return iter(partial(grid.read, _patterns()), "")


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _register(qubit: object, result: object = None) -> dict[str, object]:
    return {"qubit": qubit} if result is None else {"qubit": qubit, "result": result}


def _group(label: str, outcomes: Iterable[Sequence[object]], targets: object) -> tuple[str, str]:
    """The text before its columns, and after them."""
    ids = [[_register(qubit, result), number] for qubit, result, number in outcomes]
    rest: dict[str, object] = {"targets": targets}
    if ids:
        rest["controls"] = [register for register, _ in ids]
        rest |= {"isConditional": True, "metadata": {"controlResultIds": ids}}
    return f'{{"kind":"unitary","gate":{_json(label)},"children":[', f"],{_json(rest)[1:]}"


def _component(gate: Gate) -> dict[str, Any]:
    wires = [_register(f"#{wire}") for wire in range(gate.arity)]
    if gate.name == "measure":
        results = [_register("#q", "#r")]
        return {"kind": "measurement", "gate": "M", "qubits": wires, "results": results}
    if gate.name == "reset":
        return {"kind": "ket", "gate": "0", "targets": wires}
    base, controls = (gate.base, gate.controls) if gate.base else (gate.name, 0)
    component: dict[str, Any] = {"kind": "unitary", "gate": base.removesuffix("dg").upper()}
    if gate.argument == "angle":
        component |= {"gate": base.capitalize(), "args": ["$a"]}
    component["targets"] = wires[controls:]
    if controls:
        component["controls"] = wires[:controls]
    if base.endswith("dg"):
        component["isAdjoint"] = True
    return component


@cache
def _patterns() -> list[str]:
    """Those that `Grid.read` takes. A hole for a number is made as a string, `"#0"`, at first."""
    gates = [GATES[name] for name in BASES["logical"]]
    patterns = [""] * (2 * max(gate.kind for gate in gates) + 2)
    for gate in gates:
        plain = _json(_component(gate))
        targets = [_register("#q", "#r"), *(_register(f"#{wire}") for wire in range(gate.arity))]
        before, after = _group(f"if: c_$n = |1{KET}", [("#q", "#r", "#n")], targets)
        for at, text in enumerate([plain, f'{before}{{"components":[{plain}]}}{after}']):
            patterns[2 * gate.kind + at] = re.sub(r'"#(\w)"', r"$\1", text)
    return patterns
