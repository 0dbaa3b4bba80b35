"""The bound that is found for a loop, against running the loop on a counter that wraps."""

import operator
from itertools import product

import pytest

import qpleat
from qpleat.analysis import induction
from qpleat.analysis.affine import Affine, affine, bounds
from qpleat.diagnostics import Location
from qpleat.dialects import arith, flow
from qpleat.ir import I1, I64, Block


def indices(relation, is_unsigned, first, limit, step, is_inverted, lag):
    """Those of the trips that a counter of four bits makes, or None if they never end."""
    holds, found, at = getattr(operator, relation), [], first
    read = arith.unsigned if is_unsigned else int
    while (is_inverted and not found) or holds(read(arith.signed(at - lag, 4)), read(limit)):
        if len(found) > 16:
            return None
        found.append(at)
        at = arith.signed(at + step, 4)
    return found


@pytest.mark.parametrize("relation", ["lt", "le", "gt", "ge", "ne", "eq"])
def test_a_bound_gives_the_same_trips(relation):
    counted, numbers = 0, range(-8, 8)
    forms = [(False, False), (True, False), (True, True)]
    for case in product((False, True), numbers, numbers, (-3, -1, 1, 2), forms):
        is_unsigned, first, limit, step, (is_inverted, is_late) = case
        test, lag = induction.Test(None, relation, None, is_unsigned), step * is_late
        ends = Affine(first, {}), Affine(limit, {})
        offset = induction.stop_offset(test, *ends, step, is_inverted, span=(-8, 7), lag=lag)
        if offset is not None:
            counted += 1
            wanted = indices(relation, is_unsigned, first, limit, step, is_inverted, lag)
            assert list(range(first, limit + offset + step // abs(step), step)) == wanted, case
    assert counted == 0 if relation == "eq" else counted > 500


def test_bounds_see_through_a_choice():
    where, block = Location("test"), Block([I1])
    low, high = (arith.Constant(where, [], [I64], {"value": n}).out for n in (-3, 5))
    chosen = arith.Select(where, [block.arguments[0], low, high], [I64]).out
    assert bounds(affine(chosen).plus(Affine(1, {}))) == (-2, 6)


@pytest.mark.parametrize(("index", "counts"), [("i % 4", True), ("2", True), ("x", False)])
def test_a_sum_of_elements_is_a_counter_unless_data_picks_them(index, counts):
    program = qpleat.loads(f"""OPENQASM 3.0; qubit q; output int sum; int x = 1;
        array[int, 4] table = {{3, 1, 4, 1}};
        for int i in [0:999] {{ sum += table[{index}]; x = (x * x + 1) % 4; reset q; }}""")
    (loop,) = (op for op in program.walk() if isinstance(op, flow.For))
    (total,) = (op for op in program.walk() if isinstance(op, flow.Variable) and op.label == "sum")
    assert induction.is_counter(total.out, loop) == counts
