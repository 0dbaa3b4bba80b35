"""How far on a program is. A pass that assumes a stage names it, as its attribute `needs`.

The presets keep to these by their order. A pipeline that is given as text is checked as it runs.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum

from qpleat.circuit import BASES
from qpleat.diagnostics import CompileError, Location
from qpleat.dialects import flow, func, quantum
from qpleat.ir import Block, Operation, Program

_DIALECTS = frozenset({"arith", "math", "flow", "func", "quantum", "ccirc"})

# A location, what is there, and the way out.
_Faults = Iterator[tuple[Location, str, str]]


class Stage(IntEnum):
    """Each includes those before it."""

    KNOWN = 1
    """It is functions made of the built-in dialects."""
    CLOSED = 2
    """It has an entry, or classical circuits to make one of, and no recursion."""
    WHOLE = 3
    """Its classical circuits have been embedded."""
    STRUCTURED = 4
    """It has no state machine."""
    NORMAL = 5
    """It has the form that `simplify` gives once functors are resolved."""
    LOWERED = 6
    """Its gates are those of the logical basis."""
    COMPILED = 7
    """Its basis is recorded."""


def require(program: Program, stage: Stage, subject: str) -> None:
    """Raises NotReady, at the first thing that keeps `subject` from running."""
    for check in (_known, _closed, _whole, _structured, _normal, _lowered, _compiled)[:stage]:
        for location, what, help in check(program):
            raise CompileError("NotReady", f"{subject} cannot run, since {what}", location, help)


def _known(program: Program) -> _Faults:
    for op in program.walk():
        if op.name.partition(".")[0] not in _DIALECTS:
            help = "lower it to the built-in dialects first"
            yield op.location, f"it does not know what '{op.name}' does", help
        elif (op.name in ("func.func", "ccirc.circuit")) != (op.parent is program.body):
            help = "keep functions at the top level, and all else inside them"
            yield op.location, f"'{op.name}' is out of place", help


def _closed(program: Program) -> _Faults:
    name = program.attributes.get("entry")
    if name is None and any(op.name == "ccirc.circuit" for op in program.body):
        return
    if not isinstance(name, str) or not isinstance(program.lookup(name), func.Function):
        help = "name a function by --entry, or in the module's attribute qpleat.entry"
        yield program.location, "the program has no entry function", help
    for call in func.recursive_calls(program):
        yield call.location, f"'{call.callee}' calls itself", "use a loop"


def _whole(program: Program) -> _Faults:
    for op in program.body:
        if not isinstance(op, func.Function):
            yield op.location, "this classical circuit is not embedded", "run embed-oracles first"


def _structured(program: Program) -> _Faults:
    for op in program.walk():
        is_machine = isinstance(op, func.Function) and flow.is_state_machine(op.body)
        if is_machine or isinstance(op, flow.Graph):
            yield op.location, f"this '{op.name}' is a state machine", "run raise-regions first"


def _normal(program: Program) -> _Faults:
    reached, help = set(func.callees_first(program)), "run resolve-functors,simplify first"
    for op in program.walk():
        if isinstance(op, func.Call) and (op.adjoint or op.controls):
            yield op.location, "this call has a functor", help
        elif not _is_normal(op) or (isinstance(op, func.Function) and op not in reached):
            yield op.location, f"this '{op.name}' is not in normal form", help


def _is_normal(op: Operation) -> bool:
    if isinstance(op, func.Function):
        return not any(map(flow.is_variable, op.start.arguments))
    if isinstance(op, (quantum.Extract, quantum.Slice)):
        root = op.register.owner
        return isinstance(root, (Block, quantum.Allocate))
    return not isinstance(op, quantum.Concatenate)


def _lowered(program: Program) -> _Faults:
    for op in program.walk():
        for row in op.circuit.census() if isinstance(op, quantum.Apply) else ():
            if row.gate.name not in BASES["logical"]:
                help = "run leaves(lower-gates{keep=clifford+rz}) first"
                yield op.location, f"the gate {row.gate.name} is not lowered", help


def _compiled(program: Program) -> _Faults:
    if "basis" not in program.attributes:
        yield program.location, "the program is not compiled", "run compile or normalise first"
