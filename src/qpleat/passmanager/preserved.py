"""A pass's account of which analyses are still valid after its run."""

from __future__ import annotations

from dataclasses import dataclass

from .signature import PipelineError


@dataclass(frozen=True, slots=True, repr=False)
class Preserved:
    """Made by `all`, `none`, `only` or `all_but`. Any but `all()` says that the IR changed."""

    _listed: tuple[type, ...]
    _keeps_listed: bool
    changed: bool

    @staticmethod
    def all() -> Preserved:
        """The pass left the IR as it was."""
        return _ALL

    @staticmethod
    def none() -> Preserved:
        """The IR changed, and no analysis is valid."""
        return _NONE

    @staticmethod
    def only(*analyses: type) -> Preserved:
        """The IR changed. These analyses are valid, though not their subclasses."""
        return Preserved(_classes(analyses), True, True)

    @staticmethod
    def all_but(*analyses: type) -> Preserved:
        """The IR changed. All analyses are valid but these and their subclasses."""
        return Preserved(_classes(analyses), False, True)

    def keeps(self, analysis: type) -> bool:
        """Whether that analysis is still valid."""
        # A subclass may compute something else, so it falls with its base but is not kept with it.
        if self._keeps_listed:
            return analysis in self._listed
        return not issubclass(analysis, self._listed)

    def __repr__(self) -> str:
        if self in (_ALL, _NONE):
            return "Preserved.none()" if self.changed else "Preserved.all()"
        names = ", ".join(analysis.__name__ for analysis in self._listed)
        return f"Preserved.{'only' if self._keeps_listed else 'all_but'}({names})"


def _classes(analyses: tuple[type, ...]) -> tuple[type, ...]:
    for analysis in analyses:
        if not isinstance(analysis, type):
            raise PipelineError(f"Preserved takes classes of analyses, not {analysis!r}")
    return analyses


_ALL = Preserved((), False, False)
_NONE = Preserved((), True, True)
