"""What other packages add through entry points. None is imported until it is needed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol, TypeVar

from qpleat.diagnostics import CompileError, Location

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint, EntryPoints


def installed(group: str) -> EntryPoints:
    """This reads every package's metadata, so ask only for what qpleat itself lacks."""
    from importlib.metadata import entry_points

    return entry_points(group=group)


@contextmanager
def loading(what: str, point: EntryPoint) -> Iterator[None]:
    """Blames the package for whatever goes wrong."""
    try:
        yield
    except CompileError:
        raise
    except Exception as error:
        message = f"cannot load the {what} '{point.name}': {type(error).__name__}: {error}"
        help = "repair or uninstall the package that provides it"
        raise CompileError("BrokenPlugin", message, Location(point.value), help) from error


class _Format(Protocol):
    @property
    def suffixes(self) -> Sequence[str]: ...


Format = TypeVar("Format", bound=_Format)


class Formats(Mapping[str, Format]):
    """Readers or writers by name. A name or a suffix that qpleat has cannot be taken over."""

    def __init__(self, group: str, kind: type[Format], own: Mapping[str, Format]) -> None:
        self._group, self._kind, self._own = group, kind, own

    def __getitem__(self, name: str) -> Format:
        if name in self._own:
            return self._own[name]
        point = installed(self._group)[name]
        with loading(self._kind.__name__.lower(), point):
            if not isinstance(found := point.load(), self._kind):
                raise TypeError(f"it is not a {self._group}.{self._kind.__name__}")
        return found

    def __contains__(self, name: object) -> bool:
        return name in self._own or name in installed(self._group).names

    def __iter__(self) -> Iterator[str]:
        yield from self._own
        yield from sorted(installed(self._group).names.difference(self._own))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def named(self, name: str) -> Format:
        """The format that a caller asked for."""
        if name not in self:
            raise ValueError(f"format must be one of {', '.join(self)}, not {name!r}")
        return self[name]

    def claiming(self, suffix: str) -> str | None:
        """The first format with this suffix. If none has it, a broken one might, so that fails."""
        broken = None
        for name in self:
            try:
                if suffix.lower() in self[name].suffixes:
                    return name
            except CompileError as error:
                broken = error
        if broken:
            raise broken
        return None
