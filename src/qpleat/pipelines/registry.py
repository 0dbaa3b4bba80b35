"""The names that a pipeline can use. A pass is imported only when it is named."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from qpleat import presets
from qpleat.circuit import BASES, GATES
from qpleat.dialects.quantum import EMBEDDINGS
from qpleat.pipelines.options import Kind, one_of
from qpleat.pipelines.readiness import Stage

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

_PASSES = {
    "admit-program": None,
    "assume-zero": Stage.NORMAL,
    "budget-angles": Stage.NORMAL,
    "cancel-inverses": None,
    "canonicalize": None,
    "check-qubits": Stage.NORMAL,
    "circuit-to-pauli": None,
    "copy": None,
    "cse": None,
    "embed-oracles": Stage.CLOSED,
    "find-ands": Stage.NORMAL,
    "fold-constants": Stage.WHOLE,
    "fold-phases": None,
    "fold-toffolis": None,
    "gadgetise-hadamards": Stage.NORMAL,
    "hoist-conjunctions": Stage.NORMAL,
    "inline": Stage.WHOLE,
    "inline-regions": None,
    "limit-qubits": Stage.WHOLE,
    "lower-gates": None,
    "merge-across-regions": Stage.LOWERED,
    "merge-rotations": None,
    "open-small": Stage.NORMAL,
    "orient-toffolis": None,
    "pauli-to-circuit": None,
    "program-to-pauli": Stage.COMPILED,
    "push-hadamards": None,
    "push-paulis": None,
    "raise-regions": Stage.CLOSED,
    "record-basis": Stage.LOWERED,
    "reduce-polynomials": None,
    "remove-dead-code": Stage.WHOLE,
    "resolve-functors": Stage.STRUCTURED,
    "resynthesise-cnots": None,
    "simplify": Stage.WHOLE,
    "synthesise-rotations": Stage.LOWERED,
    "unroll": Stage.WHOLE,
    "write-pauli": None,
}
"""Each is the class of that name, in the module of that name, and needs the program so far on."""

_OTHERS = {
    "compile": ("qpleat.presets:compiler", Stage.CLOSED),
    "normalise": ("qpleat.presets:normaliser", Stage.CLOSED),
    "write-text": ("qpleat.presets:writer", Stage.COMPILED),
    "leaves": ("qpleat.pipelines.anchors:Leaves", None),
    "fixed-point": ("qpleat.pipelines.anchors:fixed_point", None),
}


def _between(description: str, read: Callable[[str], float], low: float, high: float) -> Kind:
    def checked(text: str) -> float:
        if not low <= (number := read(text)) <= high:
            raise ValueError(text)
        return number

    return Kind(description, checked)


def _gates(text: str) -> frozenset[str]:
    names = (name.strip() for name in text.split(","))
    return frozenset().union(*(BASES.get(name) or {GATES[name].name} for name in names))


_COUNT = _between("an integer from 1 to 2147483647", int, 1, 2**31 - 1)
_SIZE = _between("an integer from 0 to 2147483647", int, 0, 2**31 - 1)
_KINDS = {
    "basis": one_of(BASES),
    "embed": one_of(EMBEDDINGS),
    "epsilon": _between("a positive number", float, math.ulp(0), math.nextafter(math.inf, 0)),
    "format": one_of(presets.FORMATS),
    "keep": Kind("a list with commas, each a gate or a basis", _gates),
    "level": one_of(range(4)),
    "profile": one_of(presets.PROFILES),
    "uncompute": one_of(presets.UNCOMPUTE),
    **dict.fromkeys(("max-gates", "max-iterations"), _COUNT),
    **dict.fromkeys(
        ("budget", "inline-below", "unroll-below", "max-rewrites", "max-qubits"), _SIZE
    ),
}
"""An option of a built-in pass means the same wherever it appears."""


class Entry(NamedTuple):
    """`make` takes the options, and gives a task, several, a `PassManager` or a `Walker`."""

    make: Callable[..., Any]
    needs: Stage | None = None
    kinds: Mapping[str, Kind] = {}


def pass_names() -> list[str]:
    """Every name that a pipeline can use, apart from those of operations."""
    return sorted({*_PASSES, *_OTHERS, *_installed().names})


def lookup(name: str) -> Entry | None:
    if name in _PASSES:
        path = f"qpleat.passes.{name.replace('-', '_')}:{name.title().replace('-', '')}"
        return Entry(resolve_name(path), _PASSES[name], _KINDS)
    if name in _OTHERS:
        return Entry(resolve_name(_OTHERS[name][0]), _OTHERS[name][1], _KINDS)
    installed = _installed()
    return Entry(installed[name].load()) if name in installed.names else None


def _installed() -> EntryPoints:
    from importlib.metadata import entry_points

    return entry_points(group="qpleat.passes")
