"""Runs the classical operations of a program, nested or as a state machine."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from qpleat import limits
from qpleat.circuit import Circuit
from qpleat.diagnostics import CompileError
from qpleat.dialects import arith, flow, func, quantum
from qpleat.dialects.arith import Number
from qpleat.ir import Block, Operation, Program, Region, Value
from qpleat.semantics.errors import evaluate, out_of_range, program_failed, repeated_qubit

__all__ = ["Interpreter", "Leaf", "interpret"]

Leaf: TypeAlias = Callable[[Circuit, list[int], list[float]], Sequence[int]]
"""Runs a circuit on these qubits with these parameters, and gives the final value of its bits."""

Values: TypeAlias = dict[Value, Any]
"""A number, a sequence of qubit numbers, or for a variable a dict from index to number."""


def interpret(
    program: Program,
    inputs: Sequence[Number] = (),
    leaf: Leaf | None = None,
    max_steps: int = limits.MAX_GATES,
) -> list[list[Number]]:
    """The elements of each output variable, and then the entry's result if it has one.

    Qubits are numbered in order of allocation. Without `leaf`, every measurement gives 0.
    """
    entry = func.entry(program)
    values: Values = dict(zip(entry.start.arguments, inputs, strict=True))
    with limits.deep_recursion():
        result = Interpreter(program, leaf, max_steps).call(entry, values)
    found = [
        list(map(op.kind.meaning, map(values[op.out].__getitem__, range(flow.length(op.out)))))
        for op in entry.start
        if isinstance(op, flow.Variable) and op.is_output
    ]
    return found if result is None else [*found, [result]]


class Interpreter:
    """The state of one run of `interpret`."""

    def __init__(self, program: Program, leaf: Leaf | None, max_steps: int) -> None:
        self.program = program
        self.leaf = leaf
        self.max_steps = max_steps
        self.steps = 0
        self.qubits = 0

    def call(self, function: func.Function, values: Values) -> Number | None:
        """Runs a function whose arguments are in `values`."""
        for op in function.start:
            if isinstance(op, flow.Variable):
                zero = arith.wrapped(0, flow.element_type(op.out))
                values[op.out] = defaultdict(type(zero))
            elif isinstance(op, quantum.Allocate):
                values[op.out] = range(self.qubits, self.qubits + quantum.size(op.out))
                self.qubits += quantum.size(op.out)
        end = self._graph(function.body, values)
        return values[end.operands[0]] if end is not None and end.operands else None

    def run(self, op: Operation, values: Values) -> Operation | None:
        """Runs one operation. The result is the terminator by which control leaves it, if any."""
        self._step(op)
        if isinstance(op, arith.Constant):
            values[op.results[0]] = op.value
        elif isinstance(op, arith.Compute):
            values[op.results[0]] = evaluate(op, [values[value] for value in op.operands])
        elif isinstance(op, flow.Load):
            values[op.results[0]] = values[op.operands[0]][_index(op, op.index, values)]
        elif isinstance(op, flow.Store):
            values[op.operands[0]][_index(op, op.index, values)] = values[op.operands[1]]
        elif isinstance(op, (flow.Pack, flow.Matches)):
            bits = values[op.variable]
            word = sum(1 << at for at in range(flow.length(op.variable)) if bits[at])
            values[op.out] = arith.signed(word) if isinstance(op, flow.Pack) else word == op.pattern
        elif isinstance(op, flow.Unpack):
            for at in range(flow.length(op.variable)):
                values[op.variable][at] = bool(values[op.value] >> at & 1)
        elif isinstance(op, (flow.LoopJump, flow.Return, flow.Yield, flow.Branch, flow.Exit)):
            return op
        elif isinstance(op, func.Call):
            self._call(op, values)
        elif isinstance(op, flow.Fail):
            raise program_failed(op)
        elif not isinstance(op, (flow.Variable, quantum.Allocate)):
            return self._control(op, values) if op.regions else self._quantum(op, values)
        return None

    def _step(self, op: Operation) -> None:
        self.steps += 1
        if self.steps > self.max_steps:
            help = "check that every loop ends"
            raise limits.exceeded("steps of evaluation", self.max_steps, op.location, help)

    def _block(self, block: Block, values: Values) -> Operation | None:
        op = block.first
        while op is not None:
            if (end := self.run(op, values)) is not None:
                return end
            op = op.next
        return None

    def _graph(self, region: Region, values: Values) -> Operation | None:
        end = self._block(region.blocks[0], values)
        while isinstance(end, flow.Branch):
            edge = [*(values[condition] for condition in end.conditions), True].index(True)
            for variable, value in end.assignments(edge):
                values[variable][0] = values[value]
            end = self._block(end.successors[edge], values)
        return None if isinstance(end, flow.Exit) else end

    def _control(self, op: Operation, values: Values) -> Operation | None:
        if isinstance(op, flow.If):
            return self._block(op.regions[not values[op.condition]].block, values)
        if isinstance(op, flow.Switch):
            return self._block(op.cases[case_of(op, values[op.subject])].block, values)
        if isinstance(op, flow.Graph):
            return self._graph(op.body, values)
        end = None
        if isinstance(op, flow.For):
            start = values[op.start]
            for trip in range(flow.trip_count(start, values[op.stop], op.step)):
                self._step(op)
                values[op.index] = start + trip * op.step
                end = self._block(op.body.block, values)
                if isinstance(end, (flow.Break, flow.Return)):
                    break
        elif isinstance(op, flow.Loop):
            self._block(op.initialiser.block, values)
            again = op.inverted or self._holds(op, values)
            while again:
                end = self._block(op.body.block, values)
                if isinstance(end, (flow.Break, flow.Return)):
                    break
                self._block(op.update.block, values)
                again = self._holds(op, values)
        else:
            raise _unsupported(op, f"'{op.name}' has no known meaning")
        return end if isinstance(end, flow.Return) else None

    def _holds(self, loop: flow.Loop, values: Values) -> bool:
        end = self._block(loop.condition.block, values)
        assert isinstance(end, flow.Yield)
        return bool(values[end.value])

    def _call(self, op: func.Call, values: Values) -> None:
        if op.adjoint or op.controls:
            raise _unsupported(op, "this call still has a functor")
        callee = func.function(self.program, op.callee)
        given = [values[value] for value in op.operands]
        _distinct(op, [q for v in op.operands if quantum.is_quantum(v) for q in values[v]])
        result = self.call(callee, dict(zip(callee.start.arguments, given, strict=True)))
        for out in op.results:
            values[out] = arith.wrapped(0, out.type) if result is None else result

    def _quantum(self, op: Operation, values: Values) -> Operation | None:
        if isinstance(op, (quantum.Extract, quantum.Slice)):
            register, start = (values[value] for value in op.operands)
            step = op.step if isinstance(op, quantum.Slice) else 1
            positions = range(start, start + step * quantum.size(op.out), step)
            for at in (*positions[:1], *positions[-1:]):
                if not 0 <= at < len(register):
                    raise out_of_range(at, len(register), op.location)
            values[op.out] = register[start::step][: len(positions)]
        elif isinstance(op, quantum.Concatenate):
            values[op.out] = [qubit for part in op.parts for qubit in values[part]]
        elif isinstance(op, quantum.Apply):
            qubits = [values[value][at] for value, at in op.wire_places()]
            _distinct(op, qubits)
            angles = [values[angle] for angle in op.angles]
            bits = self.leaf(op.circuit, qubits, angles) if self.leaf else [0] * len(op.bits)
            for (variable, at), bit in zip(op.bit_places(), bits, strict=False):
                values[variable][at] = bool(bit)
        else:
            raise _unsupported(op, f"'{op.name}' has no known meaning")
        return None


def case_of(switch: flow.Switch, subject: int) -> int:
    return next((i for i, label in enumerate(switch.labels) if subject in label), -1)


def _distinct(op: Operation, qubits: list[int]) -> None:
    if len(set(qubits)) < len(qubits):
        raise repeated_qubit(op)


def _index(op: Operation, index: Value | None, values: Values) -> int:
    at: int = 0 if index is None else values[index]
    if at and not 0 <= at < flow.length(op.operands[0]):
        raise out_of_range(at, flow.length(op.operands[0]), op.location)
    return at


def _unsupported(op: Operation, message: str) -> CompileError:
    return CompileError("CannotInterpret", message, op.location, "compile the program first")
