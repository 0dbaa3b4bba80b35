"""Builds a program: one function for each kernel and set of known arguments."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable, Collection, Hashable, ItemsView, KeysView, ValuesView
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from qpleat import limits
from qpleat.analysis.summaries import Summaries
from qpleat.diagnostics import Location, Source
from qpleat.dialects import func, quantum
from qpleat.frontends.python.kernels import numbers
from qpleat.frontends.python.kernels.body import Body
from qpleat.frontends.python.kernels.definition import Definition
from qpleat.frontends.python.kernels.frames import Called, Inlined, NeedsCaller
from qpleat.frontends.python.kernels.primitives import RESET, Primitive, single_qubits
from qpleat.frontends.python.kernels.release import release, release_locals
from qpleat.frontends.python.kernels.values import (
    DTYPE_KINDS,
    PYTHON_TYPES,
    Array,
    Iteration,
    List,
    Qubits,
    Range,
    Retry,
    Storage,
    Typed,
    Types,
    identity,
    like,
    plain,
)
from qpleat.ir import Block, Operation, Program, Type, Value
from qpleat.oracles.values import Oracle
from qpleat.staging import calls, emitter, qubits
from qpleat.staging.stage import Engine


class _Specialisation(NamedTuple):
    function: func.Function
    needs: list[int]
    """The sizes of its last arguments, which are its local qubits."""
    result: Any
    is_dirty: bool = False
    types: Types | None = None


@dataclass(frozen=True)
class _Slot:
    """Stands for an argument of the function, in the pattern that a kernel is specialised for."""

    type: Type
    types: Types | None


class Build:
    def __init__(
        self, location: Location, written: Collection[Any], outgrown: Collection[ast.stmt]
    ) -> None:
        self.program = Program(location, {"entry": "main"})
        # The name is held until the entry is ready.
        self.program.body.append(func.Function.new(location, "main"))
        self.sources: list[Source] = []
        self.guard_depth = 0
        """Not 0 if a run may never get here."""
        self.loops: dict[Operation, ast.stmt] = {}
        self.outgrown = outgrown
        """The loops whose numbers are right only if they are written out."""
        self.written = written
        """The arrays that were passed in and that change."""
        self.engine = Engine(Summaries(self.program))
        self._depth = 0
        self._scopes: dict[Block, list[Value]] = {}
        self._kept: dict[Hashable, tuple[Any, Any]] = {}

    # Values from Python

    def adopt(self, b: Body, value: Any, is_argument: bool = False) -> Any:
        """Lists and NumPy's arrays become our own."""
        if isinstance(value, qubits.Qubit):
            raise b.unsupported("a qubit from outside", "pass it as an argument of `.program`")
        if isinstance(value, (list, ItemsView, KeysView, ValuesView)) or type(value) is tuple:
            return self._once(
                value, "", lambda: like(value, [self.adopt(b, each) for each in value])
            )
        numpy = sys.modules.get("numpy")
        if numpy is None or not isinstance(value, (numpy.ndarray, numpy.generic)):
            return _plain(value)
        if (element := DTYPE_KINDS.get(value.dtype.kind)) is None or value.dtype.itemsize > 8:
            raise b.unsupported(f"an array of {value.dtype}", "use bools, ints or floats")
        if not is_argument and any(numpy.shares_memory(value, each) for each in self.written):
            raise b.unsupported("an array from outside that it changes as an argument", "copy it")
        if not value.shape:
            return value[()]
        if value.size > limits.MAX_BITS:
            raise limits.exceeded("elements", limits.MAX_BITS, b.where, "use a smaller array")

        def array() -> Array:
            data = list(map(PYTHON_TYPES[element], value.ravel().tolist()))
            return Array.of(Storage(frozenset({value.dtype.type}), len(data), data), value.shape)

        return self._once(value, "", array)

    def attribute(self, owner: Any, name: str) -> Any:
        return self._once(owner, name, lambda: getattr(owner, name))

    def _once(self, owner: Any, name: str, make: Callable[[], Any]) -> Any:
        """The same object each time, so that it specialises a kernel once."""
        if (id(owner), name) not in self._kept:
            self._kept[id(owner), name] = owner, make()
        return self._kept[id(owner), name][1]

    # Calls

    def call(self, b: Body, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        where, controls = b.where, []
        for layer in range(callee.layers):
            if not arguments:
                raise b.error("Arity", "this call lacks its controls", "pass a list of them first")
            controls += single_qubits(b, arguments[0])
            arguments = arguments[1:]
            if len(arguments) == 1 and not keywords and _is_packed(callee, layer, arguments[0]):
                arguments = list(arguments[0])
        operands = [_operand(b, control) for control in controls]
        if isinstance(callee, Oracle):
            oracle = self._oracle(b, callee, (*arguments, *keywords.values()), operands)
            return self._emit(b, oracle, callee, len(controls), operands)
        definition, has_functor = callee.definition, callee.is_adjoint or bool(callee.layers)
        names = bind(b, definition, arguments, keywords, partial(self.adopt, b))
        if isinstance(definition, Primitive) and not has_functor:
            return definition.apply(b, list(names.values()))
        if self._depth >= limits.MAX_NESTING:
            help = "end the recursion on a known argument, or write a loop"
            raise limits.exceeded("nested calls of kernels", limits.MAX_NESTING, where, help)

        def require_plain(is_plain: bool) -> None:
            if has_functor and not is_plain:
                help = "a kernel with a functor takes only known arrays, and returns nothing"
                code = "NotInvertible" if callee.is_adjoint else "NotControllable"
                raise b.error(code, f"`{definition.name}` cannot take a functor here", help)

        def invoke(made: _Specialisation) -> Any:
            require_plain(not (made.result or made.function.function_type.results))
            return self._emit(b, made, callee, len(controls), operands)

        def inline() -> Any:
            require_plain(False)
            with b.emitter.inlining(definition.location):
                result = Inlined(self, b, definition, names).result()
            b.where = where
            return result

        def endless() -> Exception:
            message = f"`{definition.name}` calls itself with the same known arguments"
            return b.error("Recursion", message, "write it as a loop")

        kind, pattern = None, {}
        modes = b.is_unitary or has_functor, b.is_inverted or callee.is_adjoint
        if not _needs_caller(tuple(names.values())):
            pattern = {name: _abstract(b, value, operands) for name, value in names.items()}
            kind = identity(tuple(pattern.values())), modes
        evaluate = partial(self._specialise, b, definition, pattern, *modes)
        self._depth += 1
        try:
            return calls.call(self.engine, definition, kind, evaluate, invoke, inline, endless)
        finally:
            self._depth -= 1

    def _emit(
        self, b: Body, made: _Specialisation, callee: Any, controls: int, operands: list[Value]
    ) -> Any:
        total = sum(made.needs)
        if (used := total if b.is_in_loop else min(total, b.spared)) and not b.is_unitary:
            RESET.apply(b, [Qubits(b.slice(b.spare, 0, 1, used), 0, (used,), (1,))])
        b.spared = max(b.spared, total)
        for start, size in zip(accumulate([0, *made.needs]), made.needs, strict=False):
            operands.append(b.slice(b.spare, start, 1, size))
        op = func.Call.create(
            b.where,
            callee=made.function.sym_name,
            adjoint=callee.is_adjoint,
            controls=controls,
            arguments=operands,
            outs=made.function.function_type.results,
        )
        # Under a functor, what callees share is 0 between calls, in whichever order they run.
        is_dirty = made.is_dirty and b.is_unitary
        scratch = b.slice(b.spare, 0, 1, total) if is_dirty else None
        b.is_dirty |= is_dirty
        if scratch and b.is_inverted:
            b.emitter.insert(release(self.program, scratch, b.where, False))
        b.emitter.insert(op)
        if scratch:
            b.emitter.insert(release(self.program, scratch, b.where, False))
        return numbers.typed(b, op.outs[0], made.types) if made.types else made.result

    def _oracle(
        self, b: Body, oracle: Oracle, given: Any, operands: list[Value]
    ) -> _Specialisation:
        parts = [_operand(b, qubit) for qubit in single_qubits(b, given)]
        name, size = oracle.circuit.sym_name, sum(oracle.widths)
        if len(parts) != size:
            message = f"the oracle `{name}` takes {size} qubits, but is given {len(parts)}"
            raise b.error("SizeMismatch", message, f"its registers have the sizes {oracle.widths}")
        type, plain = quantum.QREG(size), replace(oracle, is_adjoint=False, layers=0)
        operands.append(b.emitter.insert(quantum.Concatenate(b.where, parts, [type])).out)
        make = partial(plain.function, self.program, f"{name}_oracle", [type])
        return _Specialisation(
            self._once(oracle.definition, f" {oracle.embedding}", make), [], None
        )

    def _specialise(
        self,
        caller: Body,
        definition: Definition | Primitive,
        pattern: dict[str, Any],
        is_unitary: bool,
        is_inverted: bool,
    ) -> calls.Version[_Specialisation]:
        notes: dict[Hashable, Any] = {}
        guard_depth = self.guard_depth
        while True:
            where = getattr(definition, "location", None) or caller.where.named("")
            function = func.Function.new(where, "")
            b = Body(
                function,
                self.engine,
                self.sources,
                notes,
                is_unitary=is_unitary,
                is_inverted=is_inverted,
            )
            names = {name: _concrete(function, name, each) for name, each in pattern.items()}
            self.guard_depth = guard_depth + (not caller.is_certain)
            try:
                return calls.Version(self._read(b, definition, names))
            except Retry:
                continue
            except NeedsCaller:
                return calls.Version(None)
            finally:
                self.guard_depth = guard_depth

    def _read(
        self, b: Body, definition: Definition | Primitive, names: dict[str, Any]
    ) -> _Specialisation:
        if isinstance(definition, Primitive):
            result, types = definition.apply(b, list(names.values())), None
        else:
            frame = Called(self, b, definition, names)
            frame.read()
            result, types = frame.result, frame.types
        b.finish()
        self._scopes |= b.scopes
        release_locals(self.program, b, self._scopes)
        b.function.sym_name = func.unused_name(self.program, definition.name)
        return _Specialisation(
            self.program.body.append(b.function), b.needs, result, b.is_dirty, types
        )


def bind(
    b: Body,
    definition: Definition | Primitive,
    arguments: list[Any],
    keywords: dict[str, Any],
    adopt: Callable[[Any], Any],
) -> dict[str, Any]:
    signature = definition.signature
    try:
        given = signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        help = f"it takes ({', '.join(signature.parameters)})"
        raise b.error("Arity", f"`{definition.name}`: {error}", help) from None
    names = {}
    for name, each in signature.parameters.items():
        if each.kind is each.VAR_KEYWORD:
            raise b.unsupported(f"`**{name}`", "name each parameter")
        default = () if each.kind is each.VAR_POSITIONAL else each.default
        names[name] = given[name] if name in given else adopt(default)
    return names


def _plain(value: Any) -> Any:
    """A member of an `IntEnum`, say, as its number."""
    own = next((each for each in (bool, int, float) if isinstance(value, each)), None)
    return own(value) if own else value


def _is_packed(callee: Any, layer: int, value: Any) -> bool:
    """Whether what follows the controls is, as in Q#, one tuple of all the other arguments."""
    if not isinstance(value, tuple):
        return False
    if layer + 1 < callee.layers or isinstance(callee, Oracle):
        return True
    parameters: list[inspect.Parameter] = list(callee.definition.signature.parameters.values())
    return sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters) > 1


def _needs_caller(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_needs_caller, value))
    is_variable = isinstance(value, Array) and value.root.variable is not None
    return is_variable or isinstance(value, (Iteration, Range, partial))


def _operand(b: Body, value: Qubits) -> Value:
    root = value.root
    if not value.shape:
        return b.emitter.qubit(emitter.Qubit(root, value.offset), b.where)
    if (value.offset, value.shape, value.strides) == (0, (quantum.size(root),), (1,)):
        return root
    return b.slice(root, value.offset, value.strides[0], value.shape[0])


def _abstract(b: Body, value: Any, operands: list[Value]) -> Any:
    """The value with a slot for each run-time part, which is added to `operands`."""
    if type(value) in (tuple, List):
        return like(value, [_abstract(b, each, operands) for each in value])
    if isinstance(value, Array):
        return replace(value, offset=_abstract(b, value.offset, operands))
    if not isinstance(value, (Qubits, Value)):
        return value
    operands.append(_operand(b, value) if isinstance(value, Qubits) else plain(value))
    return _Slot(operands[-1].type, value.types if isinstance(value, Typed) else None)


def _concrete(function: func.Function, name: str, pattern: Any) -> Any:
    if isinstance(pattern, _Slot):
        value = function.add_argument(pattern.type, name)
        if quantum.QREG.matches(value.type):
            return Qubits(value, 0, (quantum.size(value),), (1,))
        if pattern.types:
            return Typed(value, pattern.types)
        return Qubits(value, 0) if value.type is quantum.QUBIT else value
    if type(pattern) in (tuple, List):
        return like(pattern, [_concrete(function, name, each) for each in pattern])
    if isinstance(pattern, Array):
        return replace(pattern, offset=_concrete(function, name, pattern.offset))
    return pattern
