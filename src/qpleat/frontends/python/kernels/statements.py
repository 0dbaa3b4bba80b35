"""Reads simple statements and branches."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from qpleat.dialects import flow
from qpleat.frontends.python.kernels import scalars, sequences
from qpleat.frontends.python.kernels.expressions import Expressions
from qpleat.frontends.python.kernels.merging import split
from qpleat.frontends.python.kernels.values import Array, Qubits, is_known
from qpleat.ir import Region, Value
from qpleat.staging.branches import Scope, branch
from qpleat.staging.stage import Gone


class Statements(Expressions):
    def run(self, nodes: Sequence[ast.stmt]) -> None:
        for node in nodes:
            self.at(node)
            if (rule := getattr(self, f"run_{type(node).__name__.lower()}", None)) is None:
                raise self.refusal(node)
            rule(node)

    def run_pass(self, node: ast.Pass) -> None:
        pass

    def run_expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def run_assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def run_annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def run_augassign(self, node: ast.AugAssign) -> None:
        b = self.b
        place = None if isinstance(node.target, ast.Name) else self.place(node.target)
        if place is None:
            old = self.evaluate(node.target)
        else:
            old = place if place.shape else sequences.read(b, place)
        if isinstance(old, (tuple, Qubits, Array)):
            help = "for a list write `a = a + b`; go through an array with a loop"
            raise b.unsupported("an operator that changes a whole list or array", help)
        new = self.binary(node.op, old, self.evaluate(node.value))
        if place is None:
            self.assign(node.target, new)
        else:
            sequences.write(b, place, new)

    def run_assert(self, node: ast.Assert) -> None:
        holds = self.test(node.test)
        message = self._text(node.msg) if node.msg else ast.unparse(node.test)
        fail = partial(self._fail, f"AssertionError: {message}")
        self._either(holds, lambda: None, fail, [])

    def run_raise(self, node: ast.Raise) -> None:
        if isinstance(node.exc, ast.Call) and node.exc.args:
            self._fail(f"{ast.unparse(node.exc.func)}: {self._text(node.exc.args[0])}")
        else:
            self._fail(ast.unparse(node.exc or node))

    def _text(self, node: ast.expr) -> str:
        return str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)

    def _fail(self, message: str) -> None:
        b = self.b
        if not self.linker.doubt and b.is_certain:
            raise b.error("ProgramFailed", message, "every run gets here; check the arguments")
        # The test of a `while` can hold a failure only in a branch.
        with b.stage.inside(b.new_if(True).then.block):
            b.emitter.insert(flow.Fail.create(b.where, message=message))
        raise Gone

    def run_if(self, node: ast.If) -> None:
        then, otherwise = partial(self.run, node.body), partial(self.run, node.orelse)
        self._either(self.test(node.test), then, otherwise, self.definition.handed_on[node])

    def _either(
        self, holds: Any, then: Callable[[], None], otherwise: Callable[[], None], names: list[str]
    ) -> None:
        if isinstance(holds, Value):
            self._branch(
                flow.If.create(self.b.where, condition=self.b.value(holds)),
                [then, otherwise],
                names,
            )
        else:
            (then if holds else otherwise)()

    def _branch(
        self, op: flow.If | flow.Switch, sides: Sequence[Callable[[], None]], names: list[str]
    ) -> None:
        b, cause = self.b, op.operands[0]

        def arm(side: Callable[[], None], names: Any) -> tuple[()]:
            side()
            b.where = op.location
            return ()

        arms = [partial(arm, side) for side in sides]
        branch(Scope(b.stage, self.names, names), op, arms, partial(split, b, cause))
        if b.is_inverted and any(isinstance(each, flow.Store) for each in op.walk()):
            b.require_invertible(op, cause)

    def run_match(self, node: ast.Match) -> None:
        b, subject = self.b, self.evaluate(node.subject)
        labels: list[tuple[Any, ...]] = []
        sides: list[Callable[[], None]] = []
        default: Callable[[], None] = partial(self.run, [])
        for case in node.cases:
            self.at(case.pattern)
            if case.guard:
                raise b.unsupported("a guard on a case", "use `if` and `elif`")
            if isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None:
                default = partial(self._capture, case.pattern.name, subject, case.body)
                continue
            seen = [label for each in labels for label in each]
            found = self._labels(case.pattern, is_known(subject))
            if own := [label for label in dict.fromkeys(found) if label not in seen]:
                labels.append(tuple(own))
                sides.append(partial(self.run, case.body))
        self.at(node)
        if is_known(subject):
            pairs = zip(labels, sides, strict=True)
            next((side for own, side in pairs if subject in own), default)()
            return
        op = flow.Switch.create(
            b.where,
            subject=b.value(scalars.integer(b, subject)),
            labels=tuple(labels),
            cases=[Region() for _ in range(len(labels) + 1)],
        )
        self._branch(op, [*sides, default], self.definition.handed_on[node])

    def _capture(self, name: str | None, subject: Any, body: list[ast.stmt]) -> None:
        if name:
            self.names[name] = subject
        self.run(body)

    def _labels(self, pattern: ast.pattern, is_any: bool) -> list[Any]:
        if isinstance(pattern, ast.MatchOr):
            return [label for each in pattern.patterns for label in self._labels(each, is_any)]
        if not isinstance(pattern, ast.MatchValue):
            raise self.b.unsupported("this pattern", "match integers, joined by `|`, or `_`")
        label = self.evaluate(pattern.value)
        return [label if is_any else self.b.fitting(self.b.size(label, "a case"))]
