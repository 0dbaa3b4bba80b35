"""A function's variables: cells, or an array on the stack where an index is not constant."""

from __future__ import annotations

from qpleat.analysis.affine import known
from qpleat.backends.qir.arithmetic import bit_of
from qpleat.backends.qir.builder import Builder, type_name
from qpleat.backends.qir.ssa import Cell, Operand
from qpleat.dialects import flow
from qpleat.ir import Value

_CLEARED_AT_ONCE = 1024
"""LLVM expands a store of an array element by element, and fails on a very long one."""


class Storage:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._cells: dict[tuple[Value, Operand], Cell] = {}
        self._arrays: dict[Value, Operand] = {}

    def declare(self, variable: Value) -> None:
        accesses = (op for op in variable.users if isinstance(op, (flow.Load, flow.Store)))
        if not any(op.index and isinstance(known(op.index), Value) for op in accesses):
            return
        type, size = type_name(flow.element_type(variable)), flow.length(variable)
        self._arrays[variable] = self._builder.allocate(type, size)
        for start in range(0, size, _CLEARED_AT_ONCE):
            part = f"[{min(_CLEARED_AT_ONCE, size - start)} x {type}]"
            address = self._address(variable, start)
            self._builder.emit("", f"store {part} zeroinitializer, ptr {{}}", address)

    def cell(self, variable: Value, index: Operand) -> Cell | None:
        """None for an element of an array on the stack."""
        if variable in self._arrays:
            return None
        if (variable, index) not in self._cells:
            self._cells[variable, index] = Cell(type_name(flow.element_type(variable)))
        return self._cells[variable, index]

    def load(self, variable: Value, index: Operand) -> Operand:
        if cell := self.cell(variable, index):
            return self._builder.read(cell)
        type = type_name(flow.element_type(variable))
        return self._builder.emit(type, f"load {type}, ptr {{}}", self._address(variable, index))

    def store(
        self, variable: Value, index: Operand, value: Operand, *, is_measurement: bool = False
    ) -> None:
        if cell := self.cell(variable, index):
            cell.is_stored |= not is_measurement
            self._builder.write(cell, value)
        else:
            type, address = type_name(flow.element_type(variable)), self._address(variable, index)
            self._builder.emit("", f"store {type} {{}}, ptr {{}}", value, address)

    def pack(self, variable: Value) -> Operand:
        word: Operand = 0
        for at in range(flow.length(variable)):
            part = self._builder.emit("i64", "zext i1 {} to i64", self.load(variable, at))
            if at:
                part = self._builder.binary("shl", "i64", part, at)
            word = self._builder.binary("or", "i64", word, part) if at else part
        return word

    def unpack(self, variable: Value, word: Operand) -> None:
        for at in range(flow.length(variable)):
            self.store(variable, at, bit_of(self._builder, word, at))

    def matches(self, variable: Value, pattern: int) -> Operand:
        """Uses only logic on `i1`, which needs no optional capability."""
        size = flow.length(variable)
        equal: Operand = True
        for at, digit in enumerate(f"{pattern:0{size}b}"[::-1][:size]):
            bit = self.load(variable, at)
            if digit == "0":
                bit = self._builder.binary("xor", "i1", bit, True)
            equal = self._builder.binary("and", "i1", equal, bit) if at else bit
        return equal

    def _address(self, variable: Value, index: Operand) -> Operand:
        type = f"[{flow.length(variable)} x {type_name(flow.element_type(variable))}]"
        template = f"getelementptr inbounds {type}, ptr {{}}, i64 0, i64 {{}}"
        return self._builder.emit("ptr", template, self._arrays[variable], index)
