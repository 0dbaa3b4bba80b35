"""Stages blocks and control flow, forwards or inverted.

The inverse of a block runs its classical statements in order, and then the inverse of each of the
others, last first.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from qpleat.diagnostics import Stack
from qpleat.frontends.qsharp import syntax
from qpleat.frontends.qsharp.evaluation import arrays, loops, merging
from qpleat.frontends.qsharp.evaluation.assignments import Assignments, Binder
from qpleat.frontends.qsharp.evaluation.expressions import constant, fault_of
from qpleat.frontends.qsharp.evaluation.facts import binds
from qpleat.frontends.qsharp.evaluation.machine import Env, Machine, Staged
from qpleat.frontends.qsharp.evaluation.tails import without_tail_returns
from qpleat.frontends.qsharp.values import Fault, Owner, Span
from qpleat.staging.branches import within
from qpleat.staging.stage import Jump

_UNIT = constant(())
_ITEMS = (syntax.Callable, syntax.Struct, syntax.Import)


@dataclass(eq=False, slots=True)
class Code:
    """A staged body. Its locals are the machine, its captures, then the rest."""

    body: Staged
    bind: Binder
    blanks: list[None]
    controls: int
    """The slot of the controls, if it takes them itself; else 0."""
    is_library: bool
    name: str = ""
    is_worth_reusing: bool = False
    stack: Stack = ()
    """What running it adds to the stack of calls: itself, if it is an operation of the user's."""

    @property
    def takes_controls(self) -> bool:
        return self.controls > 0

    def run(self, m: Machine, captured: tuple[Any, ...], argument: Any) -> Any:
        env = [m, *captured, *self.blanks]
        self.bind(env, argument)
        if not (self.controls or self.stack):
            return self.body(env)
        controls, calls = m.controls, m.calls
        if self.controls:
            env[self.controls], m.controls = controls, None
        inner = calls.inner.get(self)
        m.calls = calls.enter(self, self.stack) if inner is None else inner
        try:
            return self.body(env)
        finally:
            m.controls, m.calls = controls, calls


class Stager(Assignments):
    def code(
        self,
        parameters: syntax.Pattern,
        body: syntax.Expression,
        inverted: bool = False,
        captures: Sequence[syntax.Bind] = (),
        controls: syntax.Bind | None = None,
    ) -> Code:
        for bind in (*captures, *binds(parameters)):
            self.slot(bind)
        self._loop = 0
        """The slot of the innermost loop's scopes."""
        self._endings: dict[int, list[syntax.Node]] = {}
        self._within = cache(self._flow)
        staged = self._flow(body if inverted else without_tail_returns(body), inverted)
        if "return" in self.slots:
            inner, slot = staged, self.slot("return")

            def staged(env: Env) -> Any:
                scope = env[slot] = env[0].frame.scope(env)
                return within(scope, inner)

        binder, own = self.binder(parameters), self.slot(controls) if controls else 0
        blanks = [None] * (len(self.slots) - 1 - len(captures))
        return Code(staged, binder, blanks, own, self.is_library)

    def _flow(self, node: syntax.Node, inverted: bool) -> Staged:
        kinds = (syntax.Block, syntax.If, syntax.For, syntax.Conjugate, syntax.Call)
        if inverted and isinstance(node, kinds):
            staged: Staged = getattr(self, f"_{type(node).__name__.lower()}")(node, True)
            return staged
        return self.stage(node)

    def _outer_slots(self, node: syntax.Node) -> list[int]:
        return [self.slot(bind) for bind in self.survey.of(node).writes]

    # Blocks

    def _block(self, node: syntax.Block, inverted: bool = False) -> Staged:
        parts: list[syntax.Node] = [
            each.value if isinstance(each, syntax.Evaluate) else each
            for each in node.statements
            if not isinstance(each, _ITEMS)
        ]
        last = _UNIT
        if inverted:
            parts += [node.value] if node.value else []
            acting = dict.fromkeys(filter(self._acts, parts))
            parts = [*(part for part in parts if part not in acting), *reversed(acting)]
            steps = [self._flow(part, part in acting) for part in parts]
        else:
            steps = [self.stage(part) for part in parts]
            last = self.stage(node.value) if node.value else last
        run = _sequence(steps, last)
        uses = [self.slot(part) for part in parts if isinstance(part, syntax.Use)]
        return self._releasing(run, uses) if uses else run

    def _acts(self, node: syntax.Node) -> bool:
        is_classical = isinstance(node, (syntax.Let, syntax.Use, syntax.Assign))
        facts = self.survey.of(node)
        return not is_classical and facts.calls > 0 and not facts.writes

    def _use(self, node: syntax.Use) -> Staged:
        slot, bind = self.slot(node), self.binder(node.pattern)

        def initialiser(part: syntax.Qubits | syntax.QubitTuple) -> Staged:
            if isinstance(part, syntax.QubitTuple):
                parts = [initialiser(element) for element in part.elements]
                return lambda env: tuple([each(env) for each in parts])
            size = self.stage(part.size) if part.size else constant(1)
            allocate = self.located(part, _allocate, size)

            def take(env: Env) -> Any:
                owner = allocate(env)
                env[slot].append(owner)
                return Span(owner, owner.wires) if part.size else owner[owner.wires.start]

            return take

        qubits = initialiser(node.qubits)

        def use(env: Env) -> Any:
            env[slot] = []
            bind(env, qubits(env))

        return use

    def _releasing(self, run: Staged, uses: list[int]) -> Staged:
        # The library returns its ancillas to 0, and its tests check that.
        is_clean = self.is_library

        def releasing(env: Env) -> Any:
            frame = env[0].frame
            top = frame.top
            try:
                return run(env)
            finally:
                for slot in uses:
                    for owner in env[slot] or ():
                        owner.release()
                    env[slot] = None
                used, frame.top = range(top, frame.top), top
                if not is_clean:
                    frame.soil(used)

        return releasing

    def _conjugate(self, node: syntax.Conjugate, inverted: bool = False) -> Staged:
        do, undo = self._within(node.within, False), self._within(node.within, True)
        apply = self._flow(node.apply, inverted)

        def conjugate(env: Env) -> Any:
            m = env[0]
            controls, m.controls = m.controls, None
            try:
                do(env)
                m.controls = controls
                value = apply(env)
                m.controls = None
                undo(env)
            finally:
                m.controls = controls
            return value

        return conjugate

    # Branches and jumps

    def _if(self, node: syntax.If, inverted: bool = False) -> Staged:
        otherwise = self._flow(node.otherwise, inverted) if node.otherwise else _UNIT
        return self._choice(node, node.condition, self._flow(node.then, inverted), otherwise)

    def _binary(self, node: syntax.Binary) -> Staged:
        if node.operator == "and":
            return self._choice(node, node.left, self.stage(node.right), constant(False))
        if node.operator == "or":
            return self._choice(node, node.left, constant(True), self.stage(node.right))
        return self.arithmetic(node, node.operator, self.stage(node.left), self.stage(node.right))

    def _choice(
        self, node: syntax.Node, test: syntax.Expression, then: Staged, otherwise: Staged
    ) -> Staged:
        condition, at = self.stage(test), self.at(test)

        def choose(env: Env) -> Any:
            holds = condition(env)
            if holds is True:
                return then(env)
            if holds is False:
                return otherwise(env)
            env[0].where = at or env[0].where
            try:
                return merging.branch(env, holds, (then, otherwise), self._outer_slots(node))
            except (Fault, AttributeError) as error:
                raise fault_of(error).at(at) from None

        return choose

    def _return(self, node: syntax.Return) -> Staged:
        return _jump(self.slot("return"), self.stage(node.value))

    def _jump(self, node: syntax.Jump) -> Staged:
        loop = self._loop
        if node.keyword == "break":
            return _jump(loop, _UNIT)
        ending = self._endings.pop(loop, [])
        steps = [self.stage(part) for part in ending]
        self._endings[loop] = ending
        return _sequence(steps, _jump(loop + 1, _UNIT))

    def _fail(self, node: syntax.Fail) -> Staged:
        def fail(m: Machine, message: str) -> Any:
            raise Fault("ProgramFailed", f"program failed: {message}")

        return self.located(node, fail, self.stage(node.message))

    # Loops

    def _new_loop(
        self, node: syntax.Node, body: syntax.Block, inverted: bool = False
    ) -> loops.Loop:
        outer, self._loop = self._loop, self.slot((node, inverted, "break"))
        self.slot((node, inverted, "continue"))
        staged, own, self._loop = self._block(body, inverted), self._loop, outer
        facts = self.survey.of(body)
        breaks, continues, returns = (w in facts.exits for w in ("break", "continue", "return"))
        slots = self._outer_slots(node)
        acts, at = (
            self.survey.of(node).calls > 0 if isinstance(node, syntax.While) else facts.calls > 0,
            self.at(node),
        )
        return loops.Loop(staged, slots, own, breaks, continues, returns, acts, at, inverted)

    def _for(self, node: syntax.For, inverted: bool = False) -> Staged:
        values, loop, at = (
            self.stage(node.values),
            self._new_loop(node, node.body, inverted),
            self.at(node),
        )
        if any(bind in self.survey.of(node.body).reads for bind in binds(node.pattern)):
            loop.bind = self.binder(node.pattern)

        def run(env: Env) -> Any:
            given = values(env)
            env[0].where = at or env[0].where
            try:
                return loops.run_for(loop, env, given)
            except Fault as fault:
                raise fault.at(at) from None

        return run

    def _while(self, node: syntax.While) -> Staged:
        leave = syntax.Jump(node.location, "break")
        test = syntax.If(node.location, node.condition, syntax.Tuple(node.location, []), leave)
        facts = self.survey.of(node.condition)
        if facts.writes or facts.exits:
            return self._running(self._forever(node, [test, node.body]))
        loop = self._forever(node, [node.body])
        outer, self._loop = self._loop, loop.scopes
        loop.test, loop.leave_unless_true = self.stage(node.condition), self.stage(test)
        loop.breaks, self._loop = True, outer
        return self._running(loop)

    def _repeat(self, node: syntax.Repeat) -> Staged:
        where = node.location
        test = syntax.If(where, node.until, syntax.Jump(where, "break"), None)
        ending = [test, *filter(None, [node.fixup])]
        body = [*node.body.statements, *filter(None, [node.body.value])]
        if "continue" in self.survey.of(node.body).exits:
            # A `continue` goes on to the test, which sees the same locals there as at the end.
            self._endings[self.slot((node, False, "break"))] = ending
        return self._running(self._forever(node, [*body, *ending]))

    def _forever(self, node: syntax.Node, parts: Sequence[syntax.Node]) -> loops.Loop:
        return self._new_loop(node, syntax.Block(node.location, list(map(_statement, parts)), None))

    def _running(self, loop: loops.Loop) -> Staged:
        at = loop.at

        def run(env: Env) -> Any:
            env[0].where = at or env[0].where
            try:
                return loops.run_while(loop, env)
            except Fault as fault:
                raise fault.at(at) from None

        return run


def _statement(node: Any) -> syntax.Statement:
    is_statement = isinstance(node, (syntax.Let, syntax.Use, syntax.Evaluate, *_ITEMS))
    return node if is_statement else syntax.Evaluate(node.location, node, True)


def _sequence(steps: list[Staged], last: Staged) -> Staged:
    if not steps:
        return last

    def run(env: Env) -> Any:
        for step in steps:
            step(env)
        return last(env)

    def run_unit(env: Env) -> Any:
        for step in steps:
            step(env)
        return ()

    return run_unit if last is _UNIT else run


def _jump(slot: int, value: Staged) -> Staged:
    def jump(env: Env) -> Any:
        raise Jump(env[slot], value(env))

    return jump


def _allocate(m: Machine, size: Any) -> Owner:
    is_valid = isinstance(size, int) and size >= 0
    return m.frame.allocate(size if is_valid else arrays.require_size(size))
