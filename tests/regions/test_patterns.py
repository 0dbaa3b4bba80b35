"""Rewrite patterns, and the marks that keep passes and patterns from nested regions."""

import pytest
from flow_programs import Sketch, census, flattened, nested_program, trace

from qpleat.analysis.affine import known
from qpleat.diagnostics import CompileError, CompileWarning
from qpleat.dialects import arith, flow
from qpleat.ir import (
    Pattern,
    Program,
    Region,
    Trait,
    Value,
    region_compatible,
    rewrite,
    single_level_only,
)
from qpleat.passes.apply_patterns import ApplyPatterns
from qpleat.passes.inline_regions import InlineRegions
from qpleat.passmanager import Context, Lowering, PassManager, Preserved, Transform
from qpleat.regions.edits import constant


@region_compatible
class Fold(Pattern):
    root = arith.Compute

    def rewrite(self, op, rewriter):
        numbers = [known(value) for value in op.operands]
        if not any(isinstance(number, Value) for number in numbers):
            rewriter.replace(op, constant(op.evaluate(*numbers), op.location))


class Prune(Pattern):
    tries = 0

    def rewrite(self, op, rewriter):
        self.tries += 1
        if Trait.PURE in op.traits and not op.results[0].is_used:
            rewriter.erase(op)


class Commute(Pattern):
    root = "arith.addi"

    def rewrite(self, op, rewriter):
        op.set_operands(op.operands[::-1])
        rewriter.modified(op)


def sums(count, used=True):
    s = Sketch()
    total = one = s.value(1)
    for _ in range(count):
        total = s.compute("addi", total, one)
    s.mark(total if used else 0)
    return s.program


def run(tasks, program):
    context = Context()
    PassManager(tasks).run(program, context)
    return [diagnostic.code for diagnostic in context.diagnostics]


@pytest.mark.parametrize("used", [True, False])
def test_work_is_linear(used):
    program, prune = sums(20_000, used), Prune()
    outcome = rewrite(program, [Fold(), prune] if used else [prune])
    program.verify()
    assert outcome.converged and not outcome.warnings
    assert trace(program) == [20_001 * used]
    assert census(program) == {"func.func": 1, "arith.constant": 1, "func.call": 1}
    assert prune.tries < 4 * 20_000


def test_the_higher_benefit_goes_first():
    eager = Commute()
    eager.benefit = 2
    assert not rewrite(sums(1), [Fold(), eager]).converged
    eager.benefit = 0
    assert rewrite(sums(1), [eager, Fold()]) == (1, True, ())


def test_the_cap_is_reported():
    assert rewrite(sums(1), [Commute()], max_rewrites=7)[:2] == (7, False)
    assert run([ApplyPatterns([Commute()])], sums(1)) == ["NoFixedPoint"]


def test_a_used_result_cannot_be_erased():
    class Erase(Pattern):
        root = arith.Constant

        def rewrite(self, op, rewriter):
            rewriter.erase(op)

    with pytest.raises(ValueError, match="results are used"):
        rewrite(sums(1), [Erase()])


def test_what_an_erased_operation_held_is_not_visited():
    seen = []

    @region_compatible
    class Drop(Pattern):
        def rewrite(self, op, rewriter):
            seen.append(op.name)
            if isinstance(op, flow.If):
                rewriter.erase(op)

    s = Sketch()
    with s.within(s.if_().then):
        s.mark(s.compute("addi", 1, 2))
    assert rewrite(s.program, [Drop()]).rewrites == 1
    assert "arith.addi" not in seen


@pytest.mark.parametrize("seed", range(5))
def test_unmarked_patterns_wait_for_the_flat_form(seed):
    program, prune = nested_program(seed + 1), Prune()
    expected = trace(program)
    assert run([ApplyPatterns([Fold(), prune])], program) == ["NestedRegions"]
    assert prune.tries == 0
    assert run([InlineRegions(), ApplyPatterns([Fold(), prune])], program) == []
    assert prune.tries > 0 and trace(program) == expected


def test_a_region_that_a_rewrite_adds_stops_unmarked_patterns():
    @region_compatible
    class Nest(Pattern):
        root = "arith.addi"

        def rewrite(self, op, rewriter):
            truth = rewriter.insert(constant(True, op.location)).out
            rewriter.insert(flow.If(op.location, [truth], regions=[Region(), Region()]))
            rewriter.replace(op, [op.operands[0]])

    assert run([ApplyPatterns([Nest(), Prune()])], sums(1)) == ["NestedRegions"]


class Note(Transform[Program]):
    def run(self, ir, context):
        ir.attributes["noted"] = True
        return Preserved.none()


class Length(Lowering[Program, int]):
    def run(self, ir, context):
        return len(str(ir))


def test_an_unmarked_pass_is_skipped_and_a_lowering_is_refused():
    program = nested_program(1)
    assert run([Note()], program) == ["NestedRegions"] and "noted" not in program.attributes
    with pytest.raises(CompileError, match="NestedRegions"):
        run([Length()], program)
    marked = region_compatible(type("Marked", (Note,), {}))
    assert run([marked()], program) == [] and program.attributes["noted"]


def test_single_level_only_guards_direct_calls():
    @single_level_only
    class Guarded(Note):
        @staticmethod
        def size(op):
            return len(op.operands)

    program = nested_program(1)
    with pytest.warns(CompileWarning, match="Guarded.run"):
        assert Guarded().run(ir=program, context=Context()) is None
    with pytest.warns(CompileWarning, match="Guarded.size"):
        assert Guarded.size(program.body.first) is None
    assert run([Guarded()], program) == ["NestedRegions"] and "noted" not in program.attributes
    flat = flattened(program)
    assert run([Guarded()], flat) == [] and flat.attributes["noted"]
    assert Guarded.size(flat.body.first) == 0
    with pytest.raises(TypeError, match="single-level"):
        region_compatible(Guarded)
    with pytest.raises(CompileError, match="NestedRegions"):
        single_level_only(type("Strict", (Length,), {}))().run(program, Context())


def test_a_single_level_pattern_runs_in_the_driver():
    guarded = single_level_only(type("Guarded", (Prune,), {}))
    assert rewrite(sums(3, used=False), [guarded()]).rewrites == 4
