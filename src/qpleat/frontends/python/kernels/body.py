"""One function of the program, as it is being written."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from qpleat import limits
from qpleat.diagnostics import CompileError, Location, Source
from qpleat.dialects import arith, flow, func, quantum
from qpleat.frontends.python.kernels.values import (
    Qubits,
    Storage,
    described,
    held_as,
    not_known,
    plain,
    with_lists,
)
from qpleat.ir import I64, Block, Operation, Region, Type, Value
from qpleat.staging.emitter import Emitter

MAX_WRITTEN_OUT = 10**5
"""The most items of a loop or a list that are read one by one."""
_WRITTEN_OUT_HELP = "loop over a range, and keep sizes the same from trip to trip"


class Body:
    """Local qubits are 0 when the function starts. Outside the entry they are further arguments.

    `notes` holds what earlier attempts at this function found out.
    """

    def __init__(
        self,
        function: func.Function,
        sources: list[Source],
        notes: dict[Hashable, Any],
        *,
        is_entry: bool = False,
        is_unitary: bool = False,
        is_inverted: bool = False,
    ) -> None:
        self.function, self.notes = function, notes
        self.emitter = Emitter(function, sources)
        self.is_entry, self.is_unitary, self.is_inverted = is_entry, is_unitary, is_inverted
        self.where = function.location
        self.depth = self.loops = 0
        """How many regions, and how many loops, are open."""
        self.needs: list[int] = []
        """The sizes of its local registers."""
        self.spare = Block([quantum.QREG(0)]).arguments[0]
        """Stands for the register that its callees take their local qubits from."""
        self.spared = 0
        self.allocated: dict[Value, Location] = {}
        self.scopes: dict[Block, list[Value]] = {}
        """Under a functor, the local registers that each block allocates."""
        self.is_dirty = False
        """Whether, under a functor, it or a callee has local qubits that may not end as 0."""
        self.replaced: set[Operation] = set()
        """Powers that have been computed again as floats."""
        self._tables: dict[Storage, Value] = {}
        self._items = 0

    def error(self, code: str, message: str, help: str) -> CompileError:
        return CompileError(code, message, self.where, help)

    def unsupported(self, what: str, help: str) -> CompileError:
        return self.error("Unsupported", f"a kernel cannot have {what}", help)

    def mismatch(self, wanted: str, value: Any, help: str = "check its type") -> CompileError:
        return self.error(
            "TypeMismatch", f"expected {wanted}, but this is {described(value)}", help
        )

    def size(self, value: Any, what: str) -> int:
        """An integer that must be known."""
        if isinstance(value, Value):
            help = "compute it from the kernel's known arguments"
            raise not_known(f"{what} must be known when compiling", value, self.where, help)
        if not isinstance(plain(value), int):
            raise self.mismatch(f"an int for {what}", value)
        return int(value)

    def python(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        numpy = sys.modules.get("numpy")
        try:
            with numpy.errstate(all="raise", under="ignore") if numpy else nullcontext():
                return function(*with_lists(arguments), **keywords)
        except CompileError:
            raise
        except Exception as error:
            help = "this is evaluated when compiling, on every path that a run may take"
            raise self.error("PythonError", f"{type(error).__name__}: {error}", help) from error

    def write_out(self, count: int) -> range:
        """The positions of items that are read one by one."""
        self._items += max(count, 0)
        for number, most in (count, MAX_WRITTEN_OUT), (self._items, 10 * MAX_WRITTEN_OUT):
            if number > most:
                raise limits.exceeded("items written out", most, self.where, _WRITTEN_OUT_HELP)
        return range(count)

    # Values and variables

    def do(self, mnemonic: str, *operands: Any, checked: bool = False) -> Any:
        given = [self.fitting(each, operands) for each in operands]
        return self.emitter.compute(mnemonic, *given, location=self.where, checked=checked)

    def checked(self, mnemonic: str, *operands: Any) -> Any:
        return self.do(mnemonic, *operands, checked=True)

    def fail_if(self, condition: Any, message: str) -> None:
        if condition is not False:
            with self.within(self.new_if(condition).then.block):
                self.emitter.insert(
                    flow.Fail.create(self.where, message=message, code="Arithmetic")
                )

    def value(self, scalar: Any) -> Value:
        return self.emitter.value(self.fitting(scalar), self.where)

    def fitting(self, scalar: Any, cause: Any = None) -> Any:
        """A number as an operand. If `cause` were known, it would not have to be one."""
        if isinstance(scalar := plain(scalar), int) and arith.signed(scalar) != scalar:
            help = "run-time integers have 64 bits; use a float"
            error = not_known("this integer does not fit in 64 bits", cause, self.where, help)
            error.code = "Arithmetic"
            raise error
        return scalar

    def variable(self, label: str, element: Type, size: int | None = None, **flags: bool) -> Value:
        if size is not None and size > limits.MAX_BITS:
            raise limits.exceeded("elements", limits.MAX_BITS, self.where, "use a smaller array")
        out = flow.REF(element) if size is None else flow.ARRAY(element, size)
        fields: dict[str, Any] = {"label": label, "out": out, **flags}
        return self.emitter.declare(flow.Variable.create(self.where, **fields)).out

    def declare_again(self, op: flow.Variable) -> None:
        """Moves a variable after the others, since outputs are in the order of declaration."""
        if isinstance(op.next, (flow.Variable, quantum.Allocate)):
            self.emitter.declare(op.detach())

    def load(self, variable: Value, at: Any = None) -> Value:
        index, out = None if at is None else self.value(at), flow.element_type(variable)
        op = flow.Load.create(self.where, variable=variable, index=index, out=out)
        return self.emitter.insert(op).out

    def store(self, variable: Value, scalar: Any, at: Any = None) -> None:
        index, value = None if at is None else self.value(at), self.value(scalar)
        self.emitter.insert(
            flow.Store.create(self.where, variable=variable, value=value, index=index)
        )

    def table(self, storage: Storage, cause: Any = None) -> Value:
        """A variable that holds known elements from the start of the function."""
        if storage not in self._tables:
            for number in storage.data:
                self.fitting(number, cause)
            element = held_as(storage.types)
            self._tables[storage] = self.variable("table", element, max(storage.size, 1))
        return self._tables[storage]

    # Regions

    @contextmanager
    def within(self, block: Block, is_loop: bool = False) -> Iterator[None]:
        if self.depth >= limits.MAX_NESTING:
            raise limits.exceeded("nested blocks", limits.MAX_NESTING, self.where, "nest less")
        self.depth, self.loops = self.depth + 1, self.loops + is_loop
        with self.emitter.within(block):
            yield
        self.depth, self.loops = self.depth - 1, self.loops - is_loop

    def require_invertible(self, op: Operation, cause: Any) -> None:
        """Refuses state among gates under `adjoint`. Writing out a loop may get rid of it."""
        if self.is_inverted and any(isinstance(o, (quantum.Apply, func.Call)) for o in op.walk()):
            message = "code that assigns or jumps among gates at run time cannot be inverted"
            error = not_known(message, cause, op.location, "compute from loop indices alone")
            error.code = "NotInvertible"
            raise error

    def new_if(self, condition: Any) -> flow.If:
        regions = Region(), Region()
        return self.emitter.insert(flow.If(self.where, [self.value(condition)], regions=regions))

    def new_for(self, first: Any, last: Any, step: int = 1) -> flow.For:
        start, stop, body = self.value(first), self.value(last), Region(Block([I64]))
        return self.emitter.insert(
            flow.For.create(self.where, start=start, stop=stop, step=self.fitting(step), body=body)
        )

    def each(self, count: int, most: int = 64) -> Iterator[Any]:
        """Every position below `count`, or past `most` of them the index of a loop."""
        if count <= most:
            yield from range(count)
            return
        loop = self.new_for(0, count - 1)
        with self.within(loop.body.block, True):
            yield loop.index

    # Qubits

    def allocate(self, label: str, size: int) -> Qubits:
        if sum(self.needs) + size > limits.MAX_QUBITS:
            raise limits.exceeded("qubits", limits.MAX_QUBITS, self.where, "use fewer")
        self.needs.append(size)
        type = quantum.QREG(size)
        if self.is_entry:
            op = quantum.Allocate.create(self.where, label=label, is_zero=True, out=type)
            return Qubits(self.emitter.declare(op).out, 0, (size,), (1,))
        return Qubits(self.function.add_argument(type, label), 0, (size,), (1,))

    def slice(self, root: Value, start: Any, step: int, size: int) -> Value:
        first, out = self.value(start), quantum.QREG(size)
        op = quantum.Slice.create(self.where, register=root, start=first, step=step, out=out)
        return self.emitter.insert(op).out

    def finish(self) -> None:
        self.emitter.flush()
        if self.spared:
            self.spare.replace_with(self.allocate("scratch", self.spared).root)
        for storage, variable in self._tables.items():
            self._fill(storage, variable)
        # A power that only became a float may be undefined as an integer.
        for op in reversed(list(self.function.walk())):
            if (op in self.replaced or isinstance(op, arith.Constant)) and not op.results[
                0
            ].is_used:
                op.erase()

    def _fill(self, storage: Storage, variable: Value) -> None:
        filler, where, start = Emitter(self.function, []), self.where, self.function.start
        filler.block = Block()
        for at, number in enumerate(storage.data):
            value, index = filler.value(number, where), filler.value(at, where)
            filler.insert(flow.Store.create(where, variable=variable, value=value, index=index))
        anchor = [op for op in start if isinstance(op, (flow.Variable, quantum.Allocate))][-1]
        for op in reversed(filler.block):
            start.insert_after(anchor, op.detach())


def origins(value: Any) -> set[Value]:
    """What a value, or a tuple of them, may depend on, through variables and their branches."""
    found: set[Value] = set()
    causes = value if isinstance(value, tuple) else (value,)
    pending = [plain(each) for each in causes if isinstance(each, Value)]
    while pending:
        if (value := pending.pop()) in found:
            continue
        found.add(value)
        if isinstance(value.owner, flow.Variable):
            for store in (op for op in value.users if isinstance(op, flow.Store)):
                pending += [each for op in (store, *store.ancestors()) for each in op.operands]
        elif isinstance(value.owner, Operation):
            pending += value.owner.operands
    return found
