"""Builds the circuit of a classical function, and of each that it calls."""

from __future__ import annotations

import inspect
import traceback
import typing
from collections.abc import Sequence
from contextvars import ContextVar
from types import FunctionType
from typing import Any

from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import ccirc, func
from qpleat.frontends.python import integers
from qpleat.frontends.python.bits import Bits, BitsType, Kind, fitted, lifted, truth
from qpleat.frontends.python.captures import Captures
from qpleat.frontends.python.frames import Frame, Session
from qpleat.frontends.python.signals import BUILDER, CircuitBuilder, Signal, join, part, refusal
from qpleat.frontends.python.source import Text, enclosing_names
from qpleat.frontends.python.statements import run
from qpleat.ir import Program
from qpleat.limits import MAX_QUBITS, deep_recursion, exceeded

_SIGNATURE_HELP = "write, for example, `def f(a: Bits[8], b: bool) -> tuple[Bits[8], Bits[1]]`"


class Declared:
    """A function, with its source and its annotations as they were when it was defined."""

    def __init__(self, function: FunctionType) -> None:
        self.function, self.text = function, Text(function)
        self.location = self.text.at(function.__code__.co_firstlineno)
        self.signature = inspect.signature(function, follow_wrapped=False)
        self.enclosing = enclosing_names(function.__code__)
        self.inputs = [self._parameter(each) for each in self.signature.parameters.values()]
        result = self._evaluated(self.signature.return_annotation)
        self.is_tuple = typing.get_origin(result) is tuple or type(result) is tuple
        results = (typing.get_args(result) or result) if self.is_tuple else [result]
        self.outputs = [self._kind(each, "the result") for each in results]
        if sum(widths(self.inputs + self.outputs)) > MAX_QUBITS:
            raise exceeded("inputs and outputs", MAX_QUBITS, self.location, "use narrower Bits")

    def _parameter(self, parameter: inspect.Parameter) -> Kind:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            message = "a classical function has a fixed number of parameters"
            raise CompileError("BadType", message, self.location, _SIGNATURE_HELP)
        return self._kind(parameter.annotation, f"`{parameter.name}`")

    def _evaluated(self, annotation: Any) -> Any:
        try:
            # Quotes under `from __future__ import annotations` make a string of a string.
            for _ in range(2):
                if isinstance(annotation, str):
                    annotation = eval(annotation, self.function.__globals__ | self.enclosing)
        except Exception as error:
            message = f"cannot evaluate `{annotation}`: {getattr(error, 'message', error)}"
            help = "a width must be a global, or a variable of a scope that is still running"
            raise CompileError("BadType", message, self.location, help) from error
        return annotation

    def _kind(self, annotation: Any, what: str) -> Kind:
        annotation = self._evaluated(annotation)
        if annotation is bool:
            return "bool"
        if not isinstance(annotation, BitsType):
            message = f"{what} must be annotated as Bits[n] or bool"
            raise CompileError("BadType", message, self.location, _SIGNATURE_HELP)
        return annotation.width

    def bind(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
        bound = self.signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        return list(bound.arguments.values())

    def results(self, bundle: Signal) -> Any:
        values = _split(bundle, self.outputs)
        return tuple(values) if self.is_tuple else values[0]

    def returned(self, value: Any) -> tuple[Bits, ...]:
        """A value that the function returns, cut or extended to its annotation."""
        if value is None:
            message = f"`{self.function.__name__}` can end here without a result"
            raise refusal(message, "return a value for every input", "MissingReturn")
        values = value if isinstance(value, (tuple, list)) else [value]
        if len(values) != len(self.outputs) or self.is_tuple != (values is value):
            wanted = f"a tuple of {len(self.outputs)}" if self.is_tuple else "one value"
            help = "match the annotation; Bits.concat(*bits) joins bits into one value"
            raise refusal(f"the function must return {wanted}", help, "BadType")
        pairs = zip(values, self.outputs, strict=True)
        return tuple(BitsType(k)(v) if isinstance(k, int) else truth(lifted(v)) for v, k in pairs)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """A call from the circuit that is being built."""
        pairs = zip(self.bind(arguments, keywords), widths(self.inputs), strict=True)
        given = join([fitted(lifted(value), width).at(width) for value, width in pairs])
        callee, builder = BUILD.get().circuit(self), BUILDER.get()
        size = sum(widths(self.outputs))
        out = builder.emit(ccirc.Call, [builder.bundle(given)], [ccirc.BUNDLE(size)], callee=callee)
        return self.results(Signal(out[0], size))


def widths(kinds: Sequence[Kind]) -> list[int]:
    return [kind if isinstance(kind, int) else 1 for kind in kinds]


def _split(bundle: Signal, kinds: Sequence[Kind]) -> list[Bits]:
    values, start = [], 0
    for kind, width in zip(kinds, widths(kinds), strict=True):
        values.append(Bits(integers.unsigned(part(bundle, start, width)), kind))
        start += width
    return values


class Build:
    """The program of one function."""

    def __init__(self, top: Declared) -> None:
        self.program, self.captures = Program(top.location), Captures()
        self._names: dict[Declared, str | None] = {}
        token = BUILD.set(self)
        try:
            with deep_recursion():
                self.program.attributes["circuit"] = self.circuit(top)
        finally:
            BUILD.reset(token)
        self.captures.settle()

    def circuit(self, declared: Declared) -> str:
        """The name of a function's circuit, which is built if it is new."""
        wanted = declared.function.__name__
        if declared in self._names:
            if (name := self._names[declared]) is None:
                message = f"`{wanted}` calls itself"
                raise refusal(message, "write a loop with a constant bound", "Recursion")
            return name
        name = func.unused_name(self.program, wanted)
        inputs, outputs = widths(declared.inputs), widths(declared.outputs)
        circuit = ccirc.Circuit.new(declared.location, name, inputs, outputs)
        circuit.sym_visibility = "private" if self._names else "public"
        self._names[declared] = None
        builder = CircuitBuilder(self.program.body.append(circuit).body.block, declared.location)
        token = BUILDER.set(builder)
        try:
            given = _split(Signal(builder.block.arguments[0], sum(inputs)), declared.inputs)
            builder.finish(join([value.signal for value in self._run(declared, given)]))
        except CompileError:
            raise
        except Exception as error:
            raise _located(error, builder.location) from error
        finally:
            BUILDER.reset(token)
        self._names[declared] = name
        return name

    def _run(self, declared: Declared, given: list[Bits]) -> Sequence[Bits]:
        variables = dict(zip(declared.signature.parameters, given, strict=True))
        if (tree := declared.text.tree()) is None:
            self.captures.watch(declared.function)
            return _traced(declared, variables)
        frame = Frame(Session(self.captures, _resolve), declared.function, declared.text)
        frame.variables, frame.enclosing = variables, declared.enclosing
        results: Sequence[Bits] = run(frame, tree, declared.returned)
        return results


BUILD: ContextVar[Build] = ContextVar("build")


def _resolve(value: Any) -> Any:
    declared = getattr(value, "_declared", None)
    return declared if isinstance(declared, Declared) else value


def _traced(declared: Declared, variables: dict[str, Bits]) -> Sequence[Bits]:
    """Without source, Python runs the function, which works unless it branches on its inputs."""
    function, builder = declared.function, BUILDER.get()
    bound = inspect.BoundArguments(declared.signature, variables)
    try:
        return declared.returned(function(*bound.args, **bound.kwargs))
    except Exception as error:
        if isinstance(error, CompileError) and error.location is not builder.location:
            raise
        location = builder.location
        for entry in traceback.extract_tb(error.__traceback__):
            if entry.filename == location.file and entry.lineno:
                location = Location(entry.filename, entry.lineno, (entry.colno or 0) + 1)
        if not isinstance(error, CompileError):
            raise _located(error, location) from error
        code, message, help = error.code, error.message, error.help
        if code == "NotConstant":
            message += f", and the source of `{function.__name__}` is not available"
            code, help = "NoSource", "define the function in a file or a notebook"
        raise CompileError(code, message, location, help) from None


def _located(error: Exception, location: Location) -> CompileError:
    help = "this is evaluated as the circuit is built, on every path that the inputs may take"
    return CompileError("PythonError", f"{type(error).__name__}: {error}", location, help)
