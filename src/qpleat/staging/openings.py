"""Chooses the loops and functions that are small enough to write out for the optimiser's sake."""

from __future__ import annotations

from qpleat.analysis.affine import affine, bounds
from qpleat.dialects import flow, func, quantum
from qpleat.ir import Block, Operation, Program
from qpleat.staging.policy import LEAF_WEIGHT, LONG_LOOP, SMALL_LOOP, TRIAL_SIZES


class Openings:
    """What stays under `budget` gates when written out. A loop that is kept counts once."""

    def __init__(self, program: Program, budget: int) -> None:
        self.loops: dict[Operation, int] = {}
        """Each loop to unroll, provided that it makes no more than that many trips."""
        self.functions: set[Operation] = set()
        self._walks, budget = (
            budget,
            min(budget, TRIAL_SIZES[-2]) if budget in TRIAL_SIZES else budget,
        )
        self._budget = budget
        self._sizes: dict[str, int] = {}
        *callees, entry = func.callees_first(program)
        allocations = (op for op in entry.start if isinstance(op, quantum.Allocate))
        self._qubits = sum(quantum.size(op.out) for op in allocations)
        self.size = 0
        """That of the whole program afterwards."""
        for function in (*callees, entry):
            size = self._of(function)
            if size < budget and function is not entry and not function.is_sealed:
                self.functions.add(function)
                self._sizes[function.sym_name] = size
            else:
                self.size += size

    def __len__(self) -> int:
        return len(self.loops) + len(self.functions)

    def _of(self, op: Operation) -> int:
        if isinstance(op, quantum.Apply):
            return len(op.circuit) + LEAF_WEIGHT
        if isinstance(op, func.Call):
            return self._sizes.get(op.callee, LEAF_WEIGHT)
        size = sum(self._within(block) for region in op.regions for block in region.blocks)
        if not isinstance(op, flow.For):
            return size
        span = affine(op.stop).plus(affine(op.start), -1)
        trips = flow.trip_count(0, bounds(span)[op.step > 0], op.step)
        if span.terms:
            # Such a loop is worth unrolling if it walks along a register.
            trips = min(trips, self._qubits) if op.index.is_used else self._budget
        # The trips of a triangular nest are half the most, in the mean.
        is_walk = op.index.is_used and trips < LONG_LOOP
        mean = (trips + 1) // 2 if is_walk and span.terms else trips
        # Copies of a region cost the optimiser more than their gates do.
        inner = (each for each in op.body.walk() if isinstance(each, flow.For))
        regions = 0 if op.index.is_used else sum(each not in self.loops for each in inner)
        if max(size + regions * SMALL_LOOP, 1) * mean >= (self._walks if is_walk else self._budget):
            return size
        self.loops[op] = trips
        return size * mean

    def _within(self, block: Block) -> int:
        return sum(map(self._of, block))
