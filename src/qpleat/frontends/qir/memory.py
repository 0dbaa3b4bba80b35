"""Stack variables and constant tables. Nested arrays are laid out flat."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

from qpleat.analysis.affine import Scalar
from qpleat.diagnostics import Location
from qpleat.dialects import arith, flow
from qpleat.dialects.func import Function
from qpleat.frontends.qir.arithmetic import Arithmetic
from qpleat.frontends.qir.syntax import FLOATS, Type, UnsupportedError, flat, width
from qpleat.ir import F64, I1, I64, Value
from qpleat.ir import Type as IrType
from qpleat.semantics.errors import out_of_range
from qpleat.staging.emitter import Emitter


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    numbers: tuple[arith.Number, ...]
    step: int | None
    """Set if they are evenly spaced integers, as the qubits of a register are."""
    arrays: dict[Function, Value] = field(default_factory=dict)
    """Its copy in each function that indexes it at run time."""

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


def allocate(emitter: Emitter, label: str, type: Type, location: Location) -> Address:
    count, element = flat(type)
    own = scalar_type(element)
    storage = flow.REF(own) if count == 1 else flow.ARRAY(own, count)
    return Address(emitter.variable(label, storage, location), element)


def offset(
    emitter: Emitter, base: Address, type: Type, indices: list[Scalar], at: Location
) -> Address:
    """As `getelementptr`, with indices that are already 64 bits wide."""
    compute, position = Arithmetic(emitter, at), base.at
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


def load(emitter: Emitter, storage: Value | Table, at: Scalar, location: Location) -> Scalar:
    if isinstance(storage, Table):
        if not isinstance(at, Value):
            if not 0 <= at < len(storage.numbers):
                raise out_of_range(int(at), len(storage.numbers), location)
            return storage.numbers[int(at)]
        if storage.step is not None:
            compute = Arithmetic(emitter, location)
            return compute("addi", compute("muli", at, storage.step), storage.numbers[0])
        storage = _filled(emitter, storage, location)
    return emitter.load(storage, _index(emitter, storage, at, location), location)


def store(
    emitter: Emitter, storage: Value | Table, at: Scalar, value: Scalar, location: Location
) -> None:
    if isinstance(storage, Table):
        raise UnsupportedError("a store to a global")
    emitter.store(storage, _index(emitter, storage, at, location), value, location)


def fill(emitter: Emitter, address: Address, count: int, value: Scalar, location: Location) -> None:
    with emitter.counting(0, count - 1, location) as index:
        at = emitter.compute("addi", address.at, index, location=location)
        store(emitter, address.storage, at, value, location)


def _index(emitter: Emitter, variable: Value, at: Scalar, location: Location) -> Scalar:
    if not isinstance(at, Value) and not 0 <= at < flow.length(variable):
        raise out_of_range(int(at), flow.length(variable), location)
    return emitter.value(at, location) if flow.ARRAY.matches(variable.type) else at


def _filled(emitter: Emitter, table: Table, location: Location) -> Value:
    if not table.numbers:
        raise UnsupportedError("a load from an empty table")
    if emitter.function not in table.arrays:
        type = flow.ARRAY(arith.type_of(table.numbers[0]), len(table.numbers))
        array = table.arrays[emitter.function] = emitter.variable("table", type, location)
        for at, number in enumerate(table.numbers):
            operands = [array, emitter.value(number, location), emitter.value(at, location)]
            emitter.function.start.append(flow.Store(location, operands))
    return table.arrays[emitter.function]


def _bytes(type: str) -> int:
    return max(1, (1 << (width(type) - 1).bit_length()) // 8)
