"""The standard pipelines. Each function returns new tasks, which are yours to edit."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from qpleat import limits
from qpleat._native import PAULI_WINDOW
from qpleat.backends.counts import count
from qpleat.circuit import BASES, Circuit
from qpleat.circuit.gates import Gate
from qpleat.dialects import func
from qpleat.dialects.quantum import Apply
from qpleat.ir import Program
from qpleat.passes.admit_program import AdmitProgram
from qpleat.passes.assume_zero import AssumeZero
from qpleat.passes.budget_angles import BudgetAngles
from qpleat.passes.cancel_inverses import CancelInverses
from qpleat.passes.cheapest import Cheapest
from qpleat.passes.check_qubits import CheckQubits
from qpleat.passes.embed_oracles import EmbedOracles
from qpleat.passes.find_ands import FindAnds
from qpleat.passes.fold_phases import FoldPhases
from qpleat.passes.fold_toffolis import FoldToffolis
from qpleat.passes.gadgetise_hadamards import GadgetiseHadamards
from qpleat.passes.hoist_conjunctions import HoistConjunctions, can_hoist
from qpleat.passes.limit_qubits import LimitQubits
from qpleat.passes.lower_gates import LowerGates
from qpleat.passes.merge_across_regions import MergeAcrossRegions
from qpleat.passes.merge_rotations import MergeRotations
from qpleat.passes.open_small import BUDGETS, OpenSmall, useful_budgets
from qpleat.passes.orient_toffolis import OrientToffolis
from qpleat.passes.push_hadamards import PushHadamards
from qpleat.passes.push_paulis import PushPaulis
from qpleat.passes.raise_regions import RaiseRegions
from qpleat.passes.record_basis import RecordBasis
from qpleat.passes.reduce_polynomials import ReducePolynomials
from qpleat.passes.resolve_functors import ResolveFunctors
from qpleat.passes.resynthesise_cnots import ResynthesiseCnots
from qpleat.passes.simplify import Simplify
from qpleat.passes.synthesise_rotations import SynthesiseRotations
from qpleat.passmanager import (
    Context,
    ForEachRegion,
    Group,
    Loop,
    PassManager,
    Stages,
    Switch,
    Task,
)
from qpleat.semantics.walkers import Leaves

__all__ = ["compiler", "normaliser"]

UNCOMPUTE = ("measure", "unitary")

_T_PER_ROTATION = 60


def compiler(
    basis: str = "clifford+t",
    level: int = 2,
    epsilon: float = 1e-6,
    *,
    uncompute: str = "measure",
    assume_zero: bool = False,
    gadgets: bool = False,
    embed: str | None = None,
    max_qubits: int | None = None,
    max_gates: int = limits.MAX_GATES,
    max_trips: int | None = None,
) -> PassManager:
    """The pipeline behind `qpleat.compile`. It changes the program that it is given."""
    _require("basis", basis, BASES)
    _require("level", level, range(4))
    _require("uncompute", uncompute, UNCOMPUTE)
    if not 0 < epsilon < math.inf:
        raise ValueError(f"epsilon must be a positive number, not {epsilon!r}")
    approximate = basis == "clifford+t"
    if max_qubits is not None and max_qubits < 0:
        raise ValueError(f"max_qubits must not be negative, as {max_qubits!r} is")
    if max_trips is not None and (not isinstance(max_trips, int) or max_trips < 1):
        raise ValueError(f"max_trips must be a positive integer, not {max_trips!r}")
    trips = min(max_trips or limits.MAX_TRIPS, limits.MAX_TRIPS)
    most = limits.MAX_QUBITS if max_qubits is None else min(max_qubits, limits.MAX_QUBITS)
    functors = ResolveFunctors(uncompute, keep_toffolis=basis == "logical", exact_t=approximate)
    stages: dict[str, Task] = {
        "resolve": Group(
            [
                AdmitProgram(),
                RaiseRegions(),
                EmbedOracles(level, embed, most, functors),
                functors,
                *([] if max_qubits is None else [LimitQubits(max_qubits)]),
                Simplify(known_angles=approximate, max_gates=max_gates),
                CheckQubits(),
                *([_hoisting(max_gates)] if level else []),
                *([BudgetAngles(epsilon, trips)] if level or basis != "logical" else []),
            ]
        ),
    }

    def later(level: int) -> dict[str, Task]:
        room = most if gadgets else None
        return _later_stages(basis, level, epsilon, uncompute, assume_zero, room, max_gates, trips)

    if level == 3:
        # Where approximations meet or qubits are 0, -O2 may happen to merge more.
        ways = {each: Stages(later(each)) for each in (3, 2)}
        stages["search"] = Cheapest(ways, lambda _: [3, 2], _cost(approximate), margin=1)
    else:
        stages |= later(level)
    return PassManager([Stages(stages), RecordBasis(basis)])


def _later_stages(
    basis: str,
    level: int,
    epsilon: float,
    uncompute: str,
    assume_zero: bool,
    room: int | None,
    max_gates: int,
    max_trips: int,
) -> dict[str, Task]:
    """`room` is the most qubits that gadgets may bring the program to, if they are allowed."""
    approximate = basis == "clifford+t"
    stages = {"lower": _on_leaves(_lowering(BASES[basis], level, uncompute, max_gates))}
    synthesis = SynthesiseRotations(epsilon, max_gates, max_trips)
    if level:
        # Only the promise lets zeros cheapen gates: inlining hides which are a subroutine's data.
        zeros = [AssumeZero()] if assume_zero else []
        across = _across_leaves(synthesis if approximate else None, assume_zero, max_gates)
        across = Switch(_has_structure, {True: across, False: []})
        stages["optimise"] = Group([*zeros, _on_leaves(_merging(assume_zero)), across])
    reduce = _on_leaves([ReducePolynomials(), *_merging(assume_zero)])
    if level == 3 and room is not None:
        # Only the end shows which way to lower suits gadgets.
        stages |= {"reduce": reduce, "gadgetise": GadgetiseHadamards(room)}
    if level == 3 and basis != "logical":
        plain = Stages(stages)
        folded = Group([_on_leaves([CancelInverses(), FoldToffolis(assume_zero)]), plain])
        ways = {"plain": plain, "folded": folded}
        stages = {"optimise": Cheapest(ways, _ways_to_lower, _cost(approximate), margin=1)}
    if level == 3 and room is None:
        stages["reduce"] = reduce
    if level and room is not None:
        stages = {"optimise": _with_ands(Stages(stages), assume_zero, approximate)}
    if level >= 2:
        stages["shorten"] = _on_leaves(_shortening(assume_zero))
    if approximate:
        seams = [MergeRotations(), CancelInverses(), PushPaulis()][: (0, 2, 3, 3)[level]]
        stages["synthesise"] = Group([synthesis])
        if seams:
            stages["tidy"] = Switch(_was_synthesised, {True: _on_leaves(seams), False: []})
    elif level:
        stages["round"] = Group([BudgetAngles(epsilon, max_trips, written=True)])
    return stages


def normaliser(max_gates: int = limits.MAX_GATES) -> PassManager:
    """The least that a program needs before it can be counted or written."""
    return compiler("logical", 0, max_gates=max_gates)


def _hoisting(max_gates: int) -> Task:
    body = [HoistConjunctions(), Simplify(max_gates=max_gates), _on_leaves([CancelInverses()])]
    return Loop(body, can_hoist, limits.MAX_NESTING)


def _lowering(basis: frozenset[str], level: int, uncompute: str, max_gates: int) -> list[Task]:
    lower = LowerGates(basis, uncompute, max_gates)
    if level == 0:
        return [lower]
    if "ccx" in basis:
        return [CancelInverses(), lower]
    # Whole Toffolis are cancelled and oriented first, while there are few gates to look at.
    to_ccz = LowerGates(basis | {"ccz", "cczdg", "and", "anddg"}, uncompute, max_gates)
    return [to_ccz, CancelInverses(), OrientToffolis(max_gates), lower]


def _with_ands(rest: Task, assume_zero: bool, approximate: bool) -> Task:
    """A measurement may keep T gates from merging, so ANDs are kept only if they are cheaper."""
    cancel, find = _on_leaves([CancelInverses()]), FindAnds(assume_zero)

    def choose(program: Program) -> list[str]:
        has_ands = find.rewrite(PassManager([cancel]).run(program.clone()))
        return ["toffolis", "ands"] if has_ands else ["toffolis"]

    ways = {"toffolis": rest, "ands": Group([cancel, find, rest])}
    return Cheapest(ways, choose, _cost(approximate), margin=1)


def _merging(zeros: bool) -> list[Task]:
    return [
        Switch(_needs_folding, {True: FoldPhases(zeros=zeros), False: []}),
        MergeRotations(),
        CancelInverses(),
    ]


def _across_leaves(synthesis: SynthesiseRotations | None, zeros: bool, max_gates: int) -> Task:
    """Small loops and functions are written out only if that saves non-Clifford gates."""

    def way(budget: int) -> Task:
        opening = [OpenSmall(budget), _on_leaves(_merging(zeros))] if budget else []
        joining = Switch(_can_join, {True: Simplify(max_gates=max_gates), False: []})
        return Group([*opening, MergeAcrossRegions(), joining, _on_leaves(_merging(zeros))])

    ways = {budget: way(budget) for budget in (0, *BUDGETS)}
    choose, cost = partial(useful_budgets, max_gates=max_gates), _cost(synthesis is not None)
    return Cheapest(ways, choose, cost, check=synthesis.check if synthesis else lambda _: None)


def _cost(approximate: bool) -> Callable[[Program], int]:
    def cost(program: Program) -> int:
        counts, weight = count(program), _T_PER_ROTATION if approximate else 1
        return counts.t + 7 * counts.toffolis + counts.rotations * weight

    return cost


def _gates_of(program: Program) -> Iterator[Gate]:
    leaves = (op.circuit for op in program.walk() if isinstance(op, Apply))
    return (row.gate for leaf in leaves for row in leaf.census())


def _ways_to_lower(program: Program) -> list[str]:
    has_toffolis = any(gate.name == "ccx" for gate in _gates_of(program))
    return ["plain", "folded"] if has_toffolis else ["plain"]


def _shortening(zeros: bool) -> list[Task]:
    tasks: list[Task] = []
    for backward in (False, True):
        tasks += [FoldPhases(backward, True, zeros), ResynthesiseCnots(backward), CancelInverses()]
    for backward in (False, True):
        tasks += [PushHadamards(backward), CancelInverses()]
    return [*tasks, PushPaulis()]


def _on_leaves(tasks: Sequence[Task]) -> Task:
    return ForEachRegion(Leaves(), tasks)


def _needs_folding(circuit: Circuit, context: Context) -> bool:
    """Merging about Pauli axes finds all that phase folding does, save in these two cases."""
    return circuit.wires > PAULI_WINDOW or any(r.gate.name == "reset" for r in circuit.census())


def _has_structure(program: Program, context: Context) -> bool:
    ops = list(func.entry(program).start)
    leaves = sum(isinstance(op, Apply) for op in ops)
    return leaves > 1 or any(op.regions or isinstance(op, func.Call) for op in ops)


def _can_join(program: Program, context: Context) -> bool:
    """Whether merging may have left leaves side by side, or functions small enough to inline."""
    return bool(context.get("rotated")) or any(
        isinstance(op, func.Call) or (isinstance(op, Apply) and not op.circuit)
        for op in program.walk()
    )


def _was_synthesised(program: Program, context: Context) -> bool:
    return bool(context.get("synthesised"))


def _require(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
