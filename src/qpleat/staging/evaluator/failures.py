"""Evaluates `flow.fail`, and finds one that no run can get past."""

from __future__ import annotations

from qpleat.analysis.affine import known, known_trips
from qpleat.analysis.summaries import Summaries
from qpleat.diagnostics import CompileError
from qpleat.dialects import flow, func
from qpleat.ir import Block, Operation, Program
from qpleat.staging.evaluator.state import UNREACHABLE, Outcome, State


def fail(state: State, op: flow.Fail) -> Outcome:
    state.memory.commit()
    state.emitter.insert(op.clone())
    return UNREACHABLE


def defer(state: State, error: CompileError) -> Outcome:
    """Writes an error that a run may never reach. If every run does, it is reported at the end."""
    state.session.may_fail = True
    return fail(state, flow.Fail.create(error.location, message=error.message, code=error.code))


def runs_on(state: State, op: Operation) -> bool:
    """Whether to go on after an operation that no path leaves, as only a loop's header must.

    A header holds no jump, so the operation has failed. That is put in a branch that is always
    taken, so that the header can still end in its test.
    """
    loop = op.parent_op
    if not isinstance(loop, flow.Loop) or op.parent is loop.body.block:
        return False
    if isinstance(last := state.emitter.block.last, flow.Fail):
        last.detach()
        state.emitter.insert(state.emitter.new_if(True, last.location)).then.block.append(last)
    return True


def inevitable(program: Program) -> flow.Fail | None:
    """A failure, if every run that gets that far ends in one."""
    summaries = Summaries(program)
    functions: dict[str, flow.Fail | None] = {}

    def in_block(block: Block) -> flow.Fail | None:
        for op in block:
            if isinstance(op, flow.Fail):
                return op
            if isinstance(op, func.Call) and (found := functions[op.callee]):
                return found
            if op.regions and (found := in_regions(op)):
                return found
            if op.regions and summaries.of(op).jumps:
                break
        return None

    def in_regions(op: Operation) -> flow.Fail | None:
        if isinstance(op, flow.If) and known(op.condition) is True:
            return in_block(op.then.block)
        if isinstance(op, (flow.If, flow.Switch)):
            sides = [in_block(region.block) for region in op.regions]
            return sides[0] if all(sides) else None
        if isinstance(op, flow.Loop):
            return in_block((op.body if op.inverted else op.condition).block)
        if isinstance(op, flow.For) and known_trips(op):
            return in_block(op.body.block)
        return None

    for function in func.callees_first(program):
        functions[function.sym_name] = in_block(function.start)
    return functions[func.entry(program).sym_name]
