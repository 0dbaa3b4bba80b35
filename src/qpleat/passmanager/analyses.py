"""Facts about an IR, and the cache that keeps each while it and all that it read stay valid."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from .declared import Declared, ir_type_of
from .preserved import Preserved
from .signature import PipelineError

if TYPE_CHECKING:
    from .context import Context

IR = TypeVar("IR")
Result = TypeVar("Result")


class Analysis(Declared, ABC, Generic[IR, Result]):
    """Computes a fact without changing the IR. Instances with equal options share a result."""

    ir_type: type
    _type_variables: ClassVar[dict[str, object]] = {"ir_type": IR}  # type: ignore[misc]

    @abstractmethod
    def run(self, ir: IR, context: Context) -> Result:
        """Computes the result, without changing the IR."""

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(type(self))


class _Entry:
    __slots__ = ("analysis", "cache", "inputs", "kept", "result")
    result: Any

    def __init__(self, analysis: Analysis[Any, Any], cache: AnalysisCache) -> None:
        # A copy, so that changing an option later cannot relabel this result.
        self.analysis = copy.copy(analysis)
        self.cache = cache
        self.inputs: list[_Entry] = []
        self.kept = True


class AnalysisCache:
    """The results for one scope. An analysis may read those of the scopes around it."""

    __slots__ = ("_computing", "_entries", "_outer")

    def __init__(self, outer: AnalysisCache | None) -> None:
        self._outer = outer
        # In order of completion, so that an entry comes after its inputs.
        self._entries: list[_Entry] = []
        self._computing: list[_Entry] = outer._computing if outer else []

    def get(self, analysis: Analysis[Any, Any], context: Context) -> Any:
        for entry in self._entries:
            if entry.analysis == analysis:
                break
        else:
            entry = self._compute(analysis, context)
        if self._computing:
            self._computing[-1].inputs.append(entry)
        return entry.result

    def _compute(self, analysis: Analysis[Any, Any], context: Context) -> _Entry:
        ir, wanted = context.ir, ir_type_of(analysis, "ir_type")
        if not isinstance(ir, wanted):
            raise PipelineError(
                f"analysis '{analysis.name}' takes {wanted.__name__}, "
                f"but the IR of this scope is {type(ir).__name__}"
            )
        if any(entry.cache is self and entry.analysis == analysis for entry in self._computing):
            chain = " > ".join(entry.analysis.name for entry in self._computing)
            raise PipelineError(f"an analysis depends on itself: {chain} > {analysis.name}")
        entry = _Entry(analysis, self)
        self._computing.append(entry)
        try:
            entry.result = analysis.run(ir, context)
        finally:
            self._computing.pop()
        self._entries.append(entry)
        return entry

    def invalidate(self, preserved: Preserved) -> None:
        """Notes a change to this scope's IR, which is a change to every IR around it too."""
        outer = self._outer
        while outer is not None:
            outer.clear()
            outer = outer._outer
        if self._entries:
            for entry in self._entries:
                entry.kept = preserved.keeps(type(entry.analysis)) and all(
                    source.kept for source in entry.inputs
                )
            self._entries = [entry for entry in self._entries if entry.kept]

    def clear(self) -> None:
        while self._entries:
            self._entries.pop().kept = False
