"""What the bits, variables and parameters of one circuit or block stand for."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from qpleat.diagnostics import CompileError, Location
from qpleat.ir import Value
from qpleat.staging.emitter import Qubit

Bit: TypeAlias = tuple[Value, int]


class Scope:
    def __init__(
        self,
        circuit: Any,
        qubits: Sequence[Qubit],
        bits: Sequence[Bit] = (),
        outer: Scope | None = None,
    ) -> None:
        self.qubits, self.bits = qubits, bits
        self.wire_of = {qubit: index for index, qubit in enumerate(circuit.qubits)}
        self.bit_of = {bit: index for index, bit in enumerate(circuit.clbits)}
        self.names: ChainMap[Any, Any] = outer.names.new_child() if outer else ChainMap()
        """The place of each clbit, the storage of each variable and the value of each parameter."""
        self.names.update(zip(circuit.clbits, bits, strict=True))

    def inner(self, block: Any, item: Any) -> Scope:
        """The scope of a block or a definition of an instruction, whose bits go by position."""
        bits = [self.bits[self.bit_of[bit]] for bit in item.clbits]
        qubits = [self.qubits[self.wire_of[qubit]] for qubit in item.qubits]
        return Scope(block, qubits, bits, self)

    def find(self, key: Any, location: Location) -> Any:
        if key not in self.names:
            name = getattr(key, "name", key)
            message = f"`{name}` is used here, but the circuit does not have it"
            raise CompileError("Undefined", message, location, "bind it, or add it to the circuit")
        return self.names[key]


def groups(bits: Sequence[Any], registers: Iterable[Any]) -> Iterator[Any]:
    """The bits in order: as registers where those are runs of them, and otherwise as lists."""
    starting = {register[0]: register for register in reversed(list(registers)) if register}
    loose: list[Any] = []
    at = 0
    while at < len(bits):
        register = starting.get(bits[at])
        if register is not None and list(register) == bits[at : at + len(register)]:
            yield from [loose, register] if loose else [register]
            loose, at = [], at + len(register)
        else:
            loose.append(bits[at])
            at += 1
    if loose:
        yield loose


def unsupported(what: str, location: Location, help: str) -> CompileError:
    return CompileError("Unsupported", f"{what} cannot be compiled", location, help)
