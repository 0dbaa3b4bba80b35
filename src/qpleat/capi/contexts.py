"""The header's functions on a context."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from qpleat.capi.calls import exported, exported_as
from qpleat.capi.handles import Pointer
from qpleat.capi.passes import CAnalysis
from qpleat.passmanager import Context, PipelineError

Value = TypeVar("Value")


@exported
def context_new() -> Context:
    return Context()


@exported_as("context_set_int", "context_set_double", "context_set_string", "context_set_pointer")
def context_set(context: Context, key: str, value: float | str | Pointer) -> None:
    context[key] = value


@exported
def context_get_int(context: Context, key: str) -> int:
    return _get(context, key, int)


@exported
def context_get_double(context: Context, key: str) -> float:
    return _get(context, key, float)


@exported
def context_get_string(context: Context, key: str) -> str:
    return _get(context, key, str)


@exported
def context_get_pointer(context: Context, key: str) -> int | None:
    return _get(context, key, Pointer).address


@exported
def context_remove(context: Context, key: str) -> None:
    _get(context, key, object)
    del context[key]


@exported
def context_analysis(context: Context, analysis: CAnalysis) -> int | None:
    return context.analysis(analysis).address


@exported
def context_warn(context: Context, code: str, message: str, help: str | None) -> None:
    context.warn(code, message, help=help)


@exported
def context_size(context: Context) -> tuple[int, int]:
    return len(context.diagnostics), len(context.scopes)


@exported
def context_diagnostic(context: Context, index: int) -> tuple[str, str, str]:
    diagnostic = _item("diagnostics", context.diagnostics, index)
    return diagnostic.code, diagnostic.message, str(diagnostic)


@exported
def context_scope(context: Context, index: int) -> Context:
    return _item("scopes", context.scopes, index)


@exported
def context_parent(context: Context) -> Context:
    if context.parent is None:
        raise KeyError("this is the outermost scope")
    return context.parent


@exported
def context_path(context: Context) -> str:
    return " > ".join(context.path)


def _get(context: Context, key: str, kind: type[Value]) -> Value:
    if key not in context:
        raise KeyError(f"this scope has no value '{key}'")
    if not isinstance(value := context[key], kind):
        raise PipelineError(f"'{key}' holds {type(value).__name__}, not {kind.__name__}")
    return value


def _item(what: str, items: Sequence[Value], index: int) -> Value:
    if index >= len(items):
        raise IndexError(f"the context has {len(items)} {what}, and none at index {index}")
    return items[index]
