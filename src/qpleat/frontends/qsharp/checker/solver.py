"""Unification, and constraints that wait until a type is known.

Constraints are solved in the order of the text. The first type that a variable meets fixes it, so
`[X, op]` needs `op` to have every functor of `X`. An operation may have functors to spare.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from qpleat.frontends.qsharp.checker.report import Report
from qpleat.frontends.qsharp.checker.types import (
    BIG_INT,
    DOUBLE,
    FAULTY,
    FUNCTORS,
    INT,
    RANGE,
    RANGES,
    UNIT,
    ArrayOf,
    Arrow,
    Declared,
    OpenFunctors,
    Parameter,
    TupleOf,
    Type,
    Variable,
    is_unit,
)
from qpleat.frontends.qsharp.syntax import Node

_MISMATCH = "TypeMismatch"
_FUNCTOR = "MissingFunctor"
_INFINITE = "InfiniteType"
_CONVERSIONS = {
    (DOUBLE, INT): "write a literal as `1.0`, or convert with Std.Convert.IntAsDouble",
    (INT, DOUBLE): "convert with Std.Math.Round, Floor, Ceiling or Truncate",
    (BIG_INT, INT): "write a literal as `1L`, or convert with Std.Convert.IntAsBigInt",
    (INT, BIG_INT): "convert with Std.Convert.BigIntAsInt",
}


class Solver:
    """Solves the constraints of one callable or expression."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._errors_before = report.count
        self._required: list[tuple[Variable, Node]] = []
        self._optional: list[Variable] = []
        self._ready: deque[Variable] = deque()
        self._is_waking = False

    def fresh(self, node: Node) -> Type:
        """A type that the program must determine."""
        self._required.append((variable := Variable(), node))
        return variable

    def anything(self) -> Type:
        """The type of what never gives a value. It is Unit unless something asks for another."""
        self._optional.append(variable := Variable())
        return variable

    def when(self, type_: Type, action: Callable[[Type], None]) -> None:
        """Runs the action as soon as the outermost layer of the type is known."""
        type_ = type_.solved()
        if isinstance(type_, Variable):
            type_.waiting.append(action)
        else:
            action(type_)

    def derive(self, type_: Type, node: Node, rule: Callable[[Type], Type]) -> Type:
        """The type that the rule gives for another, which may be known only later."""
        type_ = type_.solved()
        if not isinstance(type_, Variable):
            return FAULTY if type_ is FAULTY else rule(type_)
        result = Variable()

        def settle(known: Type) -> None:
            self.unify(result, FAULTY if known is FAULTY else rule(known), node)

        type_.waiting.append(settle)
        return result

    def unify(self, expected: Type, found: Type, node: Node, help: str | None = None) -> bool:
        """Whether a value of the type found may stand where the other is expected; else reports."""
        if expected is found:
            return True
        fault = self._match(expected, found)
        if fault == _INFINITE:
            self.report.add(fault, "the type of this would have to contain itself", node)
        elif fault:
            help = _advice(fault, expected.solved(), found.solved()) or help
            self.report.add(fault, f"expected {expected}, found {found}", node, help)
        self._wake()
        return fault is None

    def finish(self) -> None:
        """Reports a type that nothing has determined, unless another fault may be the cause."""
        for variable in self._optional:
            if isinstance(root := variable.solved(), Variable):
                self._bind(root, FAULTY if root.waiting else UNIT)
                self._wake()
        for variable, node in self._required:
            has_failed = self.report.count > self._errors_before
            if not has_failed and isinstance(variable.solved(), Variable):
                help = "annotate a binding with its type, as in `let values : Int[] = [];`"
                self.report.add("AmbiguousType", "the type of this cannot be inferred", node, help)

    def _match(self, expected: Type, found: Type) -> str | None:
        fault = None
        pairs = [(expected, found, False)]
        seen = set()
        while pairs:
            expected, found, is_input = pairs.pop()
            expected, found = expected.solved(), found.solved()
            if expected is found or (expected, found) in seen:
                continue
            seen.add((expected, found))
            if isinstance(found, Variable):
                fault = self._bind(found, expected) or fault
            elif isinstance(expected, Variable):
                fault = self._bind(expected, found) or fault
            elif expected is FAULTY or found is FAULTY:
                pairs += [(part, FAULTY, is_input) for part in (*expected.parts(), *found.parts())]
            elif not same_shape(expected, found):
                fault = _MISMATCH
            elif isinstance(expected, Arrow) and isinstance(found, Arrow):
                # The QDK compares the written functors of inputs in the direction of outputs.
                is_tolerated = is_input and _is_written_subset(found, expected)
                if not (is_tolerated or _offers(found.support, expected.support)):
                    fault = fault or _FUNCTOR
                pairs.append((expected.output, found.output, is_input))
                pairs.append((found.input, expected.input, not is_input))
            else:
                parts = zip(expected.parts(), found.parts(), strict=True)
                pairs += reversed([(left, right, is_input) for left, right in parts])
        return fault

    def _bind(self, variable: Variable, value: Type) -> str | None:
        if isinstance(value, Variable):
            if len(variable.waiting) > len(value.waiting):
                variable, value = value, variable
            variable.value = value
            value.waiting += variable.waiting
            return None
        is_infinite = occurs(variable, value)
        variable.value = FAULTY if is_infinite else value
        if variable.waiting:
            self._ready.append(variable)
        return _INFINITE if is_infinite else None

    def _wake(self) -> None:
        if self._is_waking:
            return
        self._is_waking = True
        while self._ready:
            variable = self._ready.popleft()
            for action in variable.waiting:
                action(variable.solved())
        self._is_waking = False


def supports(arrow: Arrow, functor: str) -> bool:
    """Whether it has the functor. If its functors are being inferred, it now needs this one."""
    return _offers(arrow.support, frozenset({functor}))


def _offers(found: frozenset[str] | OpenFunctors, wanted: frozenset[str] | OpenFunctors) -> bool:
    roots = [side.root() for side in (found, wanted) if isinstance(side, OpenFunctors)]
    needed = frozenset() if isinstance(wanted, OpenFunctors) else wanted
    allowed = FUNCTORS if isinstance(found, OpenFunctors) else found
    for root in roots:
        needed, allowed = needed | root.needed, allowed & root.allowed
    if not needed <= allowed:
        return False
    if roots:
        roots[0].needed, roots[0].allowed = needed, allowed
        if roots[-1] is not roots[0]:
            roots[-1].merged = roots[0]
    return True


def _is_written_subset(low: Arrow, high: Arrow) -> bool:
    few, many = low.support, high.support
    return isinstance(few, frozenset) and isinstance(many, frozenset) and few <= many


def same_shape(expected: Type, found: Type) -> bool:
    if isinstance(expected, TupleOf):
        return isinstance(found, TupleOf) and len(expected.elements) == len(found.elements)
    if isinstance(expected, Arrow):
        return isinstance(found, Arrow) and expected.is_operation == found.is_operation
    if isinstance(expected, Declared):
        return isinstance(found, Declared) and expected.item is found.item
    if isinstance(expected, Parameter):
        return isinstance(found, Parameter) and expected.name == found.name
    return isinstance(expected, ArrayOf) and isinstance(found, ArrayOf)


def occurs(variable: Variable, type_: Type) -> bool:
    stack, seen = [type_], set()
    while stack:
        part = stack.pop().solved()
        if part is variable:
            return True
        if part.is_open and part not in seen:
            seen.add(part)
            stack += part.parts()
    return False


def _advice(fault: str, expected: Type, found: Type) -> str | None:
    if fault == _FUNCTOR:
        return "an operation has only the functors that follow `is` in its declaration or type"
    if expected is RANGE and found in RANGES.values():
        return "a range with an open end can only index an array"
    if isinstance(expected, Arrow) and isinstance(found, Arrow):
        if expected.is_operation != found.is_operation:
            return "`->` makes a function and `=>` an operation; neither stands for the other"
    elif is_unit(expected):
        return "if the value is not wanted, end the statement with `;`"
    return _CONVERSIONS.get((expected, found))
