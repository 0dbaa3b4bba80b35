import pytest
from toy_irs import Book, Do, DropLast, Length, Page, Pages, run

from qpleat.passmanager import (
    Analysis,
    ForEachRegion,
    Lowered,
    Lowering,
    PassManager,
    PipelineError,
    Preserved,
    Walker,
)


class Double(Analysis[Page, int]):
    def run(self, ir, context):
        context["doubles"] = context.get("doubles", 0) + 1
        return 2 * context.analysis(Length)


class Total(Analysis[Book, int]):
    def run(self, ir, context):
        context["totals"] = context.get("totals", 0) + 1
        return sum(len(page.words) for page in ir.pages)


def ask(analysis, ir_type=Page):
    return Do(lambda ir, context: context.analysis(analysis), ir_type=ir_type)


@pytest.mark.parametrize(
    ("preserved", "lengths", "doubles"),
    [
        (Preserved.all(), 1, 1),
        (Preserved.none(), 2, 2),
        (Preserved.only(Length), 1, 2),
        (Preserved.only(Length, Double), 1, 1),
        (Preserved.only(Double), 2, 2),
        (Preserved.all_but(Double), 1, 2),
        (Preserved.all_but(Length), 2, 2),
    ],
    ids=repr,
)
@pytest.mark.parametrize("earlier", [[], [ask(Length)]])
def test_results_last_while_they_and_their_inputs_do(earlier, preserved, lengths, doubles):
    _, context = run([earlier, ask(Double), Do(preserved=preserved), ask(Double)], Page([]))
    assert (context["lengths"], context["doubles"]) == (lengths, doubles)


def test_equal_options_share_a_result():
    runs = []

    class Count(Analysis[Page, int]):
        def __init__(self, word):
            self.word = word

        def run(self, ir, context):
            runs.append(self.word)
            return ir.words.count(self.word)

    _, context = run([], Page(["a", "a", "b"]))
    reused = Count("a")
    assert context.analysis(reused) == context.analysis(Count("a")) == 2
    reused.word = "b"
    assert context.analysis(reused) == 1
    assert runs == ["a", "b"]


def test_a_lowering_preserves_only_what_it_says():
    class Write(Lowering[Page, str]):
        def __init__(self, result):
            self.result = result

        def run(self, ir, context):
            return self.result

    _, context = run([ask(Length), Write(Lowered("a", Preserved.only(Length)))], Page(["a"]))
    assert (context.ir, context.analysis(Length)) == ("a", 1)
    _, context = run([ask(Length), Write("a")], Page(["a"]))
    with pytest.raises(PipelineError, match="'length' takes Page, but the IR of this scope is str"):
        context.analysis(Length)


def test_a_cycle_is_an_error():
    class Circular(Analysis[Page, int]):
        def run(self, ir, context):
            return context.analysis(Circular)

    with pytest.raises(PipelineError, match="circular > circular"):
        run([ask(Circular)], Page([]))


def test_a_reused_context_forgets_its_analyses():
    _, context = run([ask(Length)], Page(["a"]))
    PassManager().run(Page([]), context)
    assert context.analysis(Length) == 0


@pytest.mark.parametrize(("body", "total", "totals"), [(Do(), 2, 1), (DropLast(), 1, 2)])
def test_only_a_change_in_a_region_invalidates_the_outside(body, total, totals):
    _, context = run([ask(Total, Book), ForEachRegion(Pages(), body)], Book([Page(["a", "b"])]))
    assert (context.analysis(Total), context["totals"]) == (total, totals)


def test_a_region_analysis_falls_with_the_outer_one_that_it_read():
    class Share(Analysis[Page, int]):
        def run(self, ir, context):
            return context.parent.analysis(Total)

    seen = []
    look = Do(lambda ir, context: seen.append(context.analysis(Share)))
    shrink = Do(lambda ir, context: ir.words.pop(), Preserved.only(Share))
    run([ForEachRegion(Pages(), [look, shrink, look])], Book([Page(["a", "b"])]))
    assert seen == [2, 1]


def test_writing_back_invalidates_the_outside():
    class Copies(Walker[Book, Page]):
        def regions(self, ir):
            for index, page in enumerate(ir.pages):
                duplicate = Page(list(page.words))
                yield "copy", duplicate
                ir.pages[index] = duplicate

    seen = []
    look = Do(lambda ir, context: seen.append(context.parent.analysis(Total)))
    book = Book([Page(["a"]), Page(["b"])])
    _, context = run([ForEachRegion(Copies(), [look, DropLast(), look])], book)
    assert (seen, context.analysis(Total)) == ([2, 2, 1, 1], 0)
