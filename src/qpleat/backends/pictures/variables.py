"""Which assignments and reads a picture needs, so that a variable's name is never misleading."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from qpleat.analysis.affine import known
from qpleat.dialects import arith, flow, quantum
from qpleat.ir import Operation, Trait, Value
from qpleat.ir.dominance import post_order


def mentioned(ops: list[Operation]) -> set[Value]:
    """The variables that a gate, a call, a branch or a loop depends on."""
    quiet = (*flow.READS, *flow.WRITES)
    users = (op for op in ops if Trait.PURE not in op.traits and not isinstance(op, quiet))
    roots = [
        value
        for op in users
        for value in ((*op.qubits, *op.angles) if isinstance(op, quantum.Apply) else op.operands)
    ]
    return set(filter(flow.is_variable, post_order(roots, _sources)))


def _sources(value: Value) -> Iterable[Value]:
    if flow.is_variable(value):
        return (v for op in value.users if isinstance(op, flow.WRITES) for v in op.operands)
    return value.owner.operands if isinstance(value.owner, Operation) else ()


def is_stale(read: Operation) -> bool:
    """Whether the variable may have been written again by the time that the value is used."""
    variable, last = read.operands[0], dict[Operation, bool]()
    at = known(read.index) if isinstance(read, flow.Load) and read.index else None
    for user in _users(read.results[0]):
        outer = next(op for op in (user, *user.ancestors()) if op.parent is read.parent)
        # A gate's angle, or a use within a region, may follow a write by the same operation.
        is_late = outer is not user or isinstance(user, quantum.Apply)
        last[outer] = last.get(outer, False) or is_late
    op = read.next
    while last and op is not None:
        is_late = last.pop(op, True)
        if (last or is_late) and any(_writes(inner, variable, at) for inner in op.walk()):
            return True
        op = op.next
    return False


def _users(value: Value) -> Iterator[Operation]:
    """Those that a formula of the value is shown at."""
    pending, seen = [value], set[Operation]()
    while pending:
        for op in pending.pop().users:
            if op not in seen and (Trait.PURE in op.traits or isinstance(op, arith.Compute)):
                pending += op.results
            elif op not in seen:
                # An index is shown wherever the element is.
                pending += op.results if isinstance(op, flow.Load) else ()
                yield op
            seen.add(op)


def _writes(op: Operation, variable: Value, at: object) -> bool:
    if variable not in op.operands or isinstance(op, flow.READS):
        return False
    if not isinstance(at, int):
        return True
    if isinstance(op, quantum.Apply):
        return (variable, at) in op.bit_places()
    index = known(op.index) if isinstance(op, flow.Store) and op.index else None
    return not isinstance(index, int) or index == at
