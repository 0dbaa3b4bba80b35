"""Passes, analyses and walkers whose work is done by C functions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from qpleat.capi import handles
from qpleat.capi.calls import Callback, exported, exported_as
from qpleat.capi.errors import HandleError
from qpleat.capi.handles import Pointer
from qpleat.capi.irs import Declared, declared, require
from qpleat.circuit import Circuit
from qpleat.passmanager import (
    Analysis,
    Context,
    ForEachRegion,
    Lowering,
    PipelineError,
    Preserved,
    Step,
    Steps,
    Task,
    Transform,
    Walker,
)
from qpleat.semantics.walkers import Leaves


@dataclass
class _Account:
    changed: bool = True
    kept: list[type] = field(default_factory=list)


@exported_as("transform_new")
class CTransform(Transform[Any]):
    # C sees a Program only through functions that handle regions.
    supports_regions = True

    def __init__(self, name: str, ir_type: type, function: Callback, data: Pointer) -> None:
        self.name, self.ir_type, self._function, self._data = name, ir_type, function, data

    def run(self, ir: Any, context: Context) -> Preserved:
        account = _Account()
        is_leaf = isinstance(ir, Circuit) and context.parent is not None
        parameters = ir.parameters if is_leaf else 0
        self._function(f"pass '{self.name}'", self._data, ir, context, account)
        if is_leaf and ir.parameters > parameters:
            raise PipelineError(f"'{self.name}' brought in a symbolic angle of another circuit")
        return Preserved.only(*account.kept) if account.changed else Preserved.all()


@exported_as("lowering_new")
class CLowering(Lowering[Any, Any]):
    supports_regions = True

    def __init__(
        self, name: str, takes: type, gives: type, function: Callback, data: Pointer
    ) -> None:
        self.name, self.input_type, self.output_type = name, takes, gives
        self._function, self._data = function, data

    def run(self, ir: Any, context: Context) -> Any:
        output = self._function(f"pass '{self.name}'", self._data, ir, context, take=_take_ir)
        if output is None:
            raise HandleError(f"pass '{self.name}' must give a new handle to an IR")
        return output


def _take_ir(number: int | None) -> Any:
    try:
        handle = handles.find(number, "QpIr", "the output")
    except HandleError:
        return None
    if handle.is_lent:
        return None
    handle.end()
    return handle.value


class CAnalysis(Analysis[Any, Pointer]):
    """Each has a subclass of its own, since `Preserved` tells analyses apart by class."""

    def __init__(
        self, ir_type: type, function: Callback, destructor: int | None, data: Pointer
    ) -> None:
        self.ir_type, self._function = ir_type, function
        self._destructor, self._data = destructor, data

    def run(self, ir: Any, context: Context) -> Pointer:
        who = f"analysis '{self.name}'"
        result: Pointer = self._function(who, self._data, ir, context, take=self._take)
        return result

    def _take(self, address: int | None) -> Pointer:
        return Pointer(address, self._destructor if address else None)


class Regions(Walker[Any, Any]):
    """What one walk has found. They are worked on in place, even on threads, and never copied."""

    def __init__(self, walker: CWalker) -> None:
        self.name, self.isolated = walker.name, walker.isolated
        self.ir_type, self.region_type = walker.ir_type, walker.region_type
        self.found: list[tuple[str, Any]] = []
        self._seen: set[int | None] = set()

    @exported_as("regions_add")
    def add(self, label: str, region: Any) -> None:
        require(region, self.region_type)
        identity = region.pointer.address if isinstance(type(region), Declared) else id(region)
        if self.isolated and identity in self._seen:
            raise ValueError(f"'{label}' is listed twice, so the regions are not isolated")
        self._seen.add(identity)
        self.found.append((label, region))

    def regions(self, ir: Any) -> list[tuple[str, Any]]:
        return self.found

    def is_heavy(self, region: Any) -> bool:
        return not isinstance(region, Circuit) or Leaves().is_heavy(region)


@exported_as("walker_new")
@dataclass
class CWalker:
    name: str
    ir_type: type
    region_type: type
    isolated: bool
    walk: Callback
    write_back: Callback | None
    data: Pointer


class ForEachCRegion(ForEachRegion):
    """Walks and writes back itself, as the manager would run a generator twice, on copies."""

    name = ForEachRegion.name

    def __init__(self, walker: CWalker, body: Task, name: str | None) -> None:
        self._source = walker
        super().__init__(Regions(walker), body, name=name)

    def steps(self, context: Context) -> Steps:
        walker, regions = self._source, Regions(self._source)
        who = f"walker '{walker.name}'"
        walker.walk(who, walker.data, context.ir, regions)
        yield Step(self.body, walker.name, walker=regions)
        if walker.write_back:
            for index, (_, region) in enumerate(regions.found):
                walker.write_back(who, walker.data, context.ir, index, region)


@exported
def analysis_new(
    name: str, ir_type: type, function: Callback, destructor: int | None, data: Pointer
) -> object:
    return type(name, (CAnalysis,), {"name": name})(ir_type, function, destructor, data)


@exported
def preserve_all(account: _Account) -> None:
    account.changed = False


@exported
def preserve(account: _Account, analysis: CAnalysis) -> None:
    account.kept.append(type(analysis))


@exported
def walker_leaves() -> Leaves:
    return Leaves()


@exported
def regions_add_pointer(regions: Regions, label: str, address: int) -> None:
    regions.add(label, declared(regions.region_type).around(address, owned=False))
