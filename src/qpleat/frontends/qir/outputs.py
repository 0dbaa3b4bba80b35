"""The entry's records, as output variables and a shape.

A program has one shape, so every run that succeeds must make the same kinds of record in turn.
"""

from __future__ import annotations

from typing import TypeAlias

from qpleat import limits
from qpleat.dialects import flow
from qpleat.dialects.kinds import UINT
from qpleat.frontends.qir.gates import RT
from qpleat.frontends.qir.graph import predecessors, successors
from qpleat.frontends.qir.module import Definition, Module
from qpleat.frontends.qir.syntax import Instruction, UnsupportedError
from qpleat.ir import F64, I1, I64, Value
from qpleat.ir.dominance import post_order
from qpleat.staging.emitter import Emitter

SCALAR_RECORDS = {
    f"{RT}{kind}_record_output": kind[0] for kind in ("result", "bool", "int", "double")
}
_CONTAINERS = {f"{RT}tuple_record_output": "(", f"{RT}array_record_output": "["}
_BRACKETS = {
    f"{RT}{kind}_{end}_record_output": bracket
    for kind, pair in (("tuple", "()"), ("array", "[]"))
    for end, bracket in zip(("start", "end"), pair, strict=True)
}
_TYPES = {"r": I1, "b": I1, "i": I64, "u": I64, "d": F64}
_LABELLED = {("b", b"bit"): "r", ("i", b"uint"): "u", ("i", b"bit[64]"): "u"}
"""The types that end qpleat's own labels, where they change what a record means."""
_CLOSING = {"(": ")", "[": "]"}
_VARYING = "output whose form depends on the path taken, as when it is recorded in a loop,"

_Record: TypeAlias = tuple[str, int | None]
"""A letter or a bracket, with the length of a container if that is stated."""


def is_record(call: Instruction) -> bool:
    return call.callee in SCALAR_RECORDS or call.callee in _CONTAINERS or call.callee in _BRACKETS


class Outputs:
    def __init__(self, module: Module, entry: Definition, emitter: Emitter) -> None:
        self.places: list[tuple[Value, int]] = []
        """Where each scalar goes."""
        self.before: dict[str, int] = {}
        """How many scalars are recorded before each block; absent if no run succeeds from it."""
        records = self._follow(module, entry)
        with module.reading(entry.name, self._line):
            shape, groups = _nested(records)
        self.shape = shape.replace("u", "i")
        location = module.at(self._line)
        for number, (letter, length) in enumerate(groups):
            element = _TYPES[letter]
            type = flow.REF(element) if length is None else flow.ARRAY(element, length)
            label = "out" if len(groups) == 1 else f"out_{number}"
            flags: dict[str, object] = {"is_output": True, "is_bit": letter == "r"}
            if letter == "u":
                flags["declared"] = str(UINT._replace(shape=(length,) if length else ()))
            variable = emitter.variable(label, type, location, **flags)
            self.places += [(variable, at) for at in range(length or 1)]

    def _follow(self, module: Module, entry: Definition) -> list[_Record]:
        ends = {label: code[-1][0] for label, code in entry.blocks.items()}
        successes = [label for label, end in ends.items() if _may_succeed(end)]
        useful = set(post_order(successes, predecessors(entry.blocks).__getitem__))
        is_ours = module.attributes(entry.name).get("output_labeling_schema") == "qpleat"
        records: list[_Record] = []
        scalars, self._line = [0], entry.line
        starts = {next(iter(entry.blocks)): 0}
        for label, code in (block for block in entry.blocks.items() if block[0] in useful):
            position = starts[label]
            self.before[label] = scalars[position]
            for op, self._line in (row for row in code if row[0].callee.endswith("record_output")):
                if not is_record(op):
                    continue
                with module.reading(entry.name, self._line):
                    record = _record(op)
                    if is_ours and record[0] in "bi":
                        record = _LABELLED.get((record[0], _type_of(op, module)), record[0]), None
                    if position == len(records):
                        records.append(record)
                        scalars.append(scalars[-1] + (record[0] in _TYPES))
                    elif records[position] != record:
                        raise UnsupportedError(_VARYING)
                position += 1
            for successor in successors(code) or [""]:
                is_counted = not successor or successor in useful
                if is_counted and starts.setdefault(successor, position) != position:
                    raise module.unsupported(_VARYING, entry.name, self._line)
        return records


def _may_succeed(end: Instruction) -> bool:
    return end.opcode == "ret" and not any(isinstance(x, int) and x for x in end.operands)


def _record(call: Instruction) -> _Record:
    if call.callee not in _CONTAINERS:
        return SCALAR_RECORDS.get(call.callee) or _BRACKETS[call.callee], None
    length = call.operands[0] if call.operands else None
    if type(length) is not int or length < 0:
        raise UnsupportedError("a tuple or an array whose length is not a constant count")
    return _CONTAINERS[call.callee], length


def _type_of(call: Instruction, module: Module) -> bytes:
    """What follows the colon in a record's label."""
    name = call.operands[-1] if call.operands else None
    text = module.constant(name)[0] if isinstance(name, str) and name[0] == "@" else ()
    codes = text if isinstance(text, tuple) else ()
    return bytes(code & 255 for code in codes if isinstance(code, int)).partition(b":")[2][:-1]


def _nested(records: list[_Record]) -> tuple[str, list[_Record]]:
    """The shape, and the variables: a letter each, with a length for an array of such scalars."""
    groups: list[_Record] = []
    opened: list[tuple[_Record, list[str]]] = [(("", None), [])]

    def close() -> None:
        (bracket, _), items = opened.pop()
        if bracket == "[" and len(set(items)) == 1 and items[0] in _TYPES:
            groups[-len(items) :] = [(items[0], len(items))]
        opened[-1][1].append(f"{bracket}{','.join(items)}{_CLOSING[bracket]}")

    for record in records:
        if record[0] in _TYPES:
            groups.append(record)
            opened[-1][1].append(record[0])
        elif record[0] in _CLOSING:
            opened.append((record, []))
        elif _CLOSING.get(opened[-1][0][0]) == record[0]:
            close()
        else:
            raise UnsupportedError("the end of a tuple or an array that was not started")
        if len(opened) > limits.MAX_NESTING:
            raise UnsupportedError(f"output that nests over {limits.MAX_NESTING} deep")
        while opened[-1][0][1] == len(opened[-1][1]):
            close()
    if len(opened) > 1:
        raise UnsupportedError("a tuple or an array with fewer records than its length")
    top = opened[0][1]
    return top[0] if len(top) == 1 else f"({','.join(top)})", groups
