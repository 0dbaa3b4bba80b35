"""Stack variables and constant tables. Nested arrays are laid out flat."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from qpleat.analysis.affine import Scalar
from qpleat.diagnostics import Location, Source
from qpleat.dialects import arith, flow
from qpleat.dialects.func import Function
from qpleat.frontends.qir.arithmetic import Arithmetic
from qpleat.frontends.qir.syntax import FLOATS, Type, UnsupportedError, flat, width
from qpleat.ir import F64, I1, I64, Block, Region, Value, attribute_key
from qpleat.ir import Type as IrType
from qpleat.semantics.errors import out_of_range
from qpleat.staging.emitter import Emitter

__all__ = ["Address", "Memory", "Table", "scalar_type"]


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    numbers: tuple[arith.Number, ...]
    step: int | None
    """Set if they are evenly spaced integers, as the qubits of a register are."""

    @staticmethod
    def of(numbers: tuple[arith.Number, ...]) -> Table:
        steps = {b - a for a, b in pairwise(numbers)} or {0}
        is_even = len(steps) == 1 and all(type(number) is int for number in numbers)
        return Table(numbers, arith.signed(int(steps.pop())) if is_even and numbers else None)


@dataclass(frozen=True, slots=True)
class Address:
    """An element of a variable or a table, whose scalars have the type `element`."""

    storage: Value | Table
    element: str
    at: Scalar = 0

    @property
    def length(self) -> int:
        storage = self.storage
        return len(storage.numbers) if isinstance(storage, Table) else flow.length(storage)


def scalar_type(type: Type) -> IrType:
    if not isinstance(type, str):
        raise UnsupportedError("an array that is passed or chosen by value")
    return I1 if type == "i1" else F64 if type in FLOATS else I64


class Memory(Emitter):
    """Keeps constants and tables in the function's first block, where every other can use them."""

    def __init__(self, function: Function, sources: list[Source], max_gates: int) -> None:
        super().__init__(function, sources, max_gates)
        self._constants: dict[object, Value] = {}
        self._tables: dict[Table, Value] = {}

    def value(self, scalar: Scalar, location: Location) -> Value:
        if isinstance(scalar, Value):
            return scalar
        key = attribute_key(scalar)
        if key not in self._constants:
            op = arith.Constant(location, (), [arith.type_of(scalar)], {"value": scalar})
            self._constants[key] = self.function.start.append(op).out
        return self._constants[key]

    def variable(self, label: str, type: IrType, location: Location, **flags: Any) -> Value:
        return self.declare(flow.Variable.create(location, label=label, out=type, **flags)).out

    def allocate(self, label: str, type: Type, location: Location) -> Address:
        count, element = flat(type)
        own = scalar_type(element)
        storage = flow.REF(own) if count == 1 else flow.ARRAY(own, count)
        return Address(self.variable(label, storage, location), element)

    def offset(self, base: Address, type: Type, indices: list[Scalar], at: Location) -> Address:
        """As `getelementptr`, with indices that are already 64 bits wide."""
        compute, position = Arithmetic(self, at), base.at
        for index in indices:
            count, element = flat(type)
            stride, unit = count * _bytes(element), _bytes(base.element)
            if isinstance(index, int):
                index, stride = 1, arith.signed(stride * index)
            if stride % unit:
                raise UnsupportedError("an address within an element")
            position = compute("addi", position, compute("muli", index, stride // unit))
            type = type if isinstance(type, str) else type[1]
        return Address(base.storage, base.element, position)

    def load(self, storage: Value | Table, at: Scalar, location: Location) -> Scalar:
        if isinstance(storage, Table):
            if not isinstance(at, Value):
                if not 0 <= at < len(storage.numbers):
                    raise out_of_range(int(at), len(storage.numbers), location)
                return storage.numbers[int(at)]
            if storage.step is not None:
                compute = Arithmetic(self, location)
                return compute("addi", compute("muli", at, storage.step), storage.numbers[0])
            storage = self._filled(storage, location)
        operands = [storage, *self._index(storage, at, location)]
        return self.insert(flow.Load(location, operands, [flow.element_type(storage)])).out

    def store(self, storage: Value | Table, at: Scalar, value: Scalar, location: Location) -> None:
        if isinstance(storage, Table):
            raise UnsupportedError("a store to a global")
        index = self._index(storage, at, location)
        self.insert(flow.Store(location, [storage, self.value(value, location), *index]))

    def fill(self, address: Address, count: int, value: Scalar, location: Location) -> None:
        start, stop = self.value(0, location), self.value(count - 1, location)
        body = Region(Block([I64]))
        loop = self.insert(flow.For.create(location, start=start, stop=stop, body=body))
        with self.within(body.block):
            at = self.compute("addi", address.at, loop.index, location=location)
            self.store(address.storage, at, value, location)

    def _index(self, variable: Value, at: Scalar, location: Location) -> list[Value]:
        if not isinstance(at, Value) and not 0 <= at < flow.length(variable):
            raise out_of_range(int(at), flow.length(variable), location)
        return [self.value(at, location)] if flow.ARRAY.matches(variable.type) else []

    def _filled(self, table: Table, location: Location) -> Value:
        if not table.numbers:
            raise UnsupportedError("a load from an empty table")
        if table not in self._tables:
            type = flow.ARRAY(arith.type_of(table.numbers[0]), len(table.numbers))
            variable = self._tables[table] = self.variable("table", type, location)
            start = self.function.start
            for at, number in enumerate(table.numbers):
                operands = [variable, self.value(number, location), self.value(at, location)]
                start.append(flow.Store(location, operands))
        return self._tables[table]


def _bytes(type: str) -> int:
    return max(1, (1 << (width(type) - 1).bit_length()) // 8)
