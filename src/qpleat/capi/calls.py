"""Converts the arguments of calls from C and to C, by their types in the header.

An implementation takes a function's inputs and returns its outputs. It gets the object behind a
handle, a `Pointer` for `data, destroy`, and a `Callback` for a function pointer.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from qpleat.capi import handles
from qpleat.capi.errors import CallbackError, HandleError, Status, report
from qpleat.capi.handles import Claims, Handle, Pointer
from qpleat.capi.header import CALLBACKS, FUNCTIONS, Parameter

Function = TypeVar("Function", bound=Callable[..., Any])

IMPLEMENTATIONS: dict[str, Callable[..., Any]] = {}

_SCALARS: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "double": ctypes.c_double,
    "int": ctypes.c_int,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "uint64_t": ctypes.c_uint64,
}
_INPUTS = _SCALARS | {
    "const char *": ctypes.c_char_p,
    "const size_t *": ctypes.POINTER(ctypes.c_size_t),
    "QpTask *const *": ctypes.POINTER(ctypes.c_void_p),
}
_CLAIMED = ("QpIr", "QpContext")


class Messages:
    """The library's message for each thread. `entry.attach` fills these in."""

    set: Callable[[int, bytes | None], int]
    get: Callable[[], bytes]


def exported_as(*names: str) -> Callable[[Function], Function]:
    """Implements the functions of the header that have these names after `qp_`."""

    def register(function: Function) -> Function:
        IMPLEMENTATIONS.update({f"qp_{name}": function for name in names})
        return function

    return register


def exported(function: Function) -> Function:
    return exported_as(function.__name__)(function)


def c_function(name: str) -> Any:
    """What the library forwards a function to. No exception leaves it."""
    parameters = FUNCTIONS[name]
    call = _Call(IMPLEMENTATIONS[name], parameters)

    def forward(status: Any, *arguments: Any) -> None:
        try:
            call(arguments)
            status[0] = Status.OK
            return
        except BaseException as error:
            status[0], message = report(name, error)
        # A failed run leaves cycles through its traceback. The message is set after that, since
        # destructors may make calls of their own.
        if name == "qp_pipeline_run" and status[0] != Status.BUSY:
            handles.collect()
        Messages.set(0, _encode(message))

    types = [ctypes.POINTER(ctypes.c_int), *map(_c_type, parameters)]
    return ctypes.CFUNCTYPE(None, *types)(forward)


class _Call:
    def __init__(self, implementation: Callable[..., Any], parameters: list[Parameter]) -> None:
        self.implementation = implementation
        names = [p.name for p in parameters]
        self.data = names.index("data") if "data" in names else None
        self.inputs = [
            (at, _reader(p), p.is_optional)
            for at, p in enumerate(parameters)
            if not p.is_output and p.name != "destroy"
        ]
        self.outputs = [(at, p, p.kind) for at, p in enumerate(parameters) if p.is_output]
        self.lends = any(p.is_const for _, p, _ in self.outputs)

    def __call__(self, arguments: tuple[Any, ...]) -> None:
        # Taken before anything can fail, so that it is destroyed whatever happens.
        data = None if self.data is None else Pointer(*arguments[self.data : self.data + 2])
        with Claims() as claims:
            values = []
            for at, read, is_optional in self.inputs:
                if at == self.data:
                    values.append(data)
                elif is_optional and arguments[at] is None:
                    values.append(None)
                else:
                    values.append(read(arguments[at], claims))
            for at, parameter, _ in self.outputs:
                if not arguments[at] and not parameter.is_optional:
                    raise ValueError(f"'{parameter.name}' is null")
            lender: Any = handles.find(arguments[0], None, "the handle") if self.lends else None
            result = self.implementation(*values)
            results = result if len(self.outputs) > 1 else [result]
            for (at, parameter, kind), value in zip(self.outputs, results, strict=False):
                if arguments[at]:
                    _write(parameter, kind, arguments[at], value, lender)


def _reader(parameter: Parameter) -> Callable[[Any, Claims], Any]:
    type, kind, what = parameter.type, parameter.kind, f"'{parameter.name}'"
    writes = not parameter.is_const

    def handle(number: int | None, claims: Claims) -> Any:
        found = handles.find(number, kind, what)
        if kind is None:
            return found
        if writes and found.is_read_only:
            raise HandleError(f"{what} is lent only for reading")
        if kind in _CLAIMED and not found.is_lent:
            claims.add(found.value, writes, what)
        return found.value

    def other(value: Any, claims: Claims) -> Any:
        if type in _SCALARS:
            return value
        if not value and not isinstance(value, bytes):
            raise ValueError(f"{what} is null")
        if isinstance(value, bytes):
            try:
                return value.decode(errors="surrogateescape" if what == "'path'" else "strict")
            except UnicodeDecodeError as error:
                raise ValueError(f"{what} is not UTF-8, at byte {error.start}") from None
        return Callback(type, value) if type in CALLBACKS else value

    return handle if kind or type == "const void *" else other


def _write(parameter: Parameter, kind: str | None, target: Any, value: Any, lender: Handle) -> None:
    if kind:
        target[0] = (
            lender.borrow(kind, value) if parameter.is_const else Handle(kind, value)
        ).number
    elif parameter.length:
        for index, item in enumerate(value):
            target[index] = item
    elif isinstance(value, str):
        text = _encode(value)
        target[0] = ctypes.cast(lender.strings.setdefault(text, text), ctypes.c_void_p).value  # type: ignore[arg-type]
    elif isinstance(value, int) and target._type_(value).value not in (value, None):
        raise OverflowError(f"{value} does not fit in a {parameter.type.rstrip(' *')}")
    else:
        target[0] = value


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _c_type(parameter: Parameter) -> Any:
    if parameter.is_output:
        return ctypes.POINTER(_SCALARS.get(parameter.type.removesuffix(" *"), ctypes.c_void_p))
    return _INPUTS.get(parameter.type, ctypes.c_void_p)


@cache
def _shape(type: str) -> tuple[Any, list[tuple[str | None, bool]], Any]:
    """A callback's C type, the kind and constness of each input, and the type of its output."""
    parameters = CALLBACKS[type]
    inputs = [(p.kind, p.is_const) for p in parameters[1:] if not p.is_output]
    output = _c_type(parameters[-1])._type_ if parameters[-1].is_output else None
    return ctypes.CFUNCTYPE(ctypes.c_int, *map(_c_type, parameters)), inputs, output


class Callback:
    """A C function. It runs without the GIL, on handles that are lent until it returns."""

    def __init__(self, type: str, address: int) -> None:
        c_type, self._inputs, self._output = _shape(type)
        self._function = c_type(address)

    def __call__(
        self, who: str, data: Pointer, *values: Any, take: Callable[[Any], Any] = lambda x: x
    ) -> Any:
        """`take` assumes ownership of the output, which it must even if the function fails."""
        lent, arguments = [], []
        for (kind, is_const), value in zip(self._inputs, values, strict=True):
            if kind:
                lent.append(Handle(kind, value, lent=True, read_only=is_const))
            arguments.append(lent[-1].number if kind else value)
        outputs = [self._output()] if self._output else []
        try:
            Messages.set(0, None)
            status = self._function(data.address, *arguments, *outputs)
            error = failure(who, status) if status else None
            result = take(outputs[0].value) if outputs else None
        finally:
            for handle in lent:
                handle.end()
        if error:
            raise error
        return result

    def __reduce__(self) -> Any:
        raise TypeError("a function written in C cannot be sent to another process")


def failure(who: str, status: int) -> CallbackError:
    message = Messages.get().decode(errors="replace") or f"it returned status {status}"
    error = CallbackError(f"{who} failed: {message}")
    error.status = status
    return error
