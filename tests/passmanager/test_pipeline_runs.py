import subprocess
import sys
from abc import abstractmethod
from typing import TypeVar

import pytest
from toy_irs import Book, Do, DropLast, Join, Page, Pages, Split, run

from qpleat.diagnostics import CompileError, CompileWarning, Diagnostic, Location
from qpleat.passmanager import (
    Callbacks,
    Flow,
    ForEachRegion,
    Loop,
    Lowering,
    Pass,
    PassManager,
    PipelineError,
    Preserved,
    Stages,
    Step,
    Switch,
    Transform,
    Walker,
)

WARN = Do(lambda ir, context: context.warn("Odd", "an odd page"))


class Books(Walker[list, Book]):
    def regions(self, ir):
        return [("book", book) for book in ir]


def raising(error):
    def action(ir, context):
        raise error

    return Do(action, name="fail")


def codes(context):
    return [diagnostic.code for diagnostic in context.diagnostics]


def test_a_switch_runs_one_case():
    switch = Switch(lambda ir, context: len(ir.words), {1: [], 2: DropLast()})
    manager = PassManager([Split(), switch, Join()])
    assert (manager.run("a"), manager.run("b c")) == ("a", "b")
    with pytest.raises(PipelineError, match="no case 3"):
        manager.run("a b c")


@pytest.mark.parametrize(("cap", "left", "warned"), [(2, 1, True), (3, 0, True), (4, 0, False)])
def test_a_loop_seeks_a_fixed_point(cap, left, warned):
    page, context = run([Loop([DropLast(), Do()], max_iterations=cap)], Page(list("abc")))
    assert (len(page.words), codes(context)) == (left, ["LoopCapReached"] * warned)


@pytest.mark.parametrize(("size", "left", "warned"), [(1, 1, False), (3, 1, False), (4, 2, True)])
def test_a_loop_tests_its_condition_first(size, left, warned):
    loop = Loop([Split(), DropLast(), Join()], lambda ir, context: " " in ir, max_iterations=2)
    text, context = run([loop], " ".join("a" * size))
    assert (len(text.split()), codes(context)) == (left, ["LoopCapReached"] * warned)


def test_a_loop_sees_changes_in_any_region():
    book, _ = run([Loop(ForEachRegion(Pages(), DropLast()))], Book([Page(list("abc")), Page([])]))
    assert book == Book([Page([]), Page([])])


def test_regions_have_their_own_scopes_and_paths():
    store = Do(lambda ir, context: context.__setitem__("words", ir.words))
    pages = ForEachRegion(Pages(["p", "p#2", "p", "p#2"]), [store, WARN])
    _, context = run([ForEachRegion(Books(), pages)], [Book([Page([w]) for w in "abcd"])])
    (book,) = context.scopes
    assert [scope["words"] for scope in book.scopes] == [["a"], ["b"], ["c"], ["d"]]
    assert "words" not in book and book.parent is context
    assert [d.path for d in context.diagnostics] == [
        ("book", label) for label in ("p", "p#2", "p#3", "p#2#2")
    ]
    assert book.scopes[1].diagnostics == context.diagnostics[1:2]


@pytest.mark.filterwarnings("error")
def test_diagnostics_become_warnings_only_without_a_context():
    tasks, book = [ForEachRegion(Pages(), WARN)], Book([Page([])])
    _, context = run(tasks, book)
    with pytest.warns(CompileWarning, match="in: p0") as caught:
        PassManager(tasks).run(book)
    assert [w.message.diagnostic for w in caught] == context.diagnostics
    assert caught[0].filename == __file__


def test_warnings_outlive_a_failure():
    with pytest.warns(CompileWarning), pytest.raises(KeyError):
        PassManager([WARN, raising(KeyError())]).run(Page([]))


def test_a_compile_error_gains_only_its_path():
    error = CompileError("Bad", "a bad page", Location("f", 2, 3))
    with pytest.raises(CompileError) as caught:
        run([ForEachRegion(Books(), ForEachRegion(Pages(), raising(error)))], [Book([Page([])])])
    assert caught.value is error
    assert error.path == ("book", "p0") and not hasattr(error, "__notes__")


@pytest.mark.parametrize("kind", [ValueError, StopIteration])
def test_another_exception_gains_one_note(kind):
    stages = Stages({"tidy": ForEachRegion(Pages(), [Do(), raising(kind())])})
    with pytest.raises(kind) as caught:
        run([stages], Book([Page([])]))
    assert caught.value.__notes__ == [
        "in pass 'fail', at pipeline[0] > stages[tidy] > for-each-region[pages] > group[1] > fail"
        ", in region p0"
    ]


def test_a_walker_cleans_up_after_a_failure():
    class Borrow(Walker[Book, Page]):
        def regions(self, ir):
            page = ir.pages.pop()
            try:
                yield "last", page
            finally:
                ir.pages.append(page)

    book = Book([Page([])])
    with pytest.raises(KeyError) as caught:
        run([ForEachRegion(Borrow(), raising(KeyError()))], book)
    assert caught.traceback and book == Book([Page([])])


def test_broken_promises_are_caught():
    class Forgetful(Transform[Page]):
        def run(self, ir, context):
            ir.words.clear()

    class Liar(Lowering[Page, str]):
        def run(self, ir, context):
            return 1

    with pytest.raises(PipelineError, match="'forgetful' must say what it preserved"):
        run([Forgetful()], Page([]))
    with pytest.raises(PipelineError, match="'liar' must give str, not int"):
        run([Liar()], Page([]))
    with pytest.raises(PipelineError, match="'pages' must give Page, not str"):
        run([ForEachRegion(Pages(), [])], Book(["text"]))
    with pytest.raises(PipelineError, match="belongs to another run"):
        run([Do(lambda ir, context: PassManager().run(ir, context))], Page([]))


def test_callbacks_fire_after_passes_tasks_and_stages():
    log, events = [], []
    callbacks = Callbacks(
        after_pass=lambda event: log.append(f"pass {event.name}"),
        after_task=lambda event: log.append(f"task {event.name}"),
        after_stage=lambda event: log.append(f"stage {event.name}"),
    )
    stages = Stages({"tidy": [Do()], "write": Join()})
    run([stages], Page(["a"]), callbacks=[callbacks, Callbacks(after_pass=events.append)])
    assert ", ".join(log) == (
        "pass do, task do, task group, stage tidy, pass join, task join, stage write, task stages"
    )
    assert [(event.ir, event.changed) for event in events] == [(Page(["a"]), False), ("a", True)]
    assert events[1].place == ("pipeline[0]", "stages[write]", "join")


class Locked(Page):
    def admit(self, task):
        if task.name != "drop-last":
            return Diagnostic("error", "Locked", f"no {task.name}", help="unlock it")
        return None


def test_a_refused_transform_is_skipped_with_one_warning():
    ran = []
    book, context = run(
        [ForEachRegion(Pages(), Loop([raising(KeyError()), DropLast()]))],
        Book([Locked(["a", "b"])]),
        callbacks=Callbacks(after_pass=lambda event: ran.append(event.name)),
    )
    assert book.pages[0].words == [] and ran == ["drop-last"] * 3
    assert context.diagnostics == [
        Diagnostic("warning", "Locked", "no fail", None, "unlock it", ("p0",))
    ]


def test_a_refused_lowering_is_an_error():
    with pytest.raises(CompileError, match="no join") as caught:
        run([Join()], Locked([]))
    assert (caught.value.code, caught.value.help) == ("Locked", "unlock it")


def test_a_new_kind_of_task():
    class FirstThatChanges(Flow):
        def steps(self, context):
            for task in self.tasks:
                if (yield Step(task)):
                    return

    ran = []
    flow = FirstThatChanges([Do(), DropLast(), raising(KeyError())])
    page, _ = run([flow], Page(["a", "b"]), callbacks=Callbacks(lambda e: ran.append(e.name)))
    assert (page.words, ran) == (["a"], ["do", "drop-last"])
    with pytest.raises(PipelineError, match="'join' gives str"):
        FirstThatChanges([DropLast(), Join()])


def test_a_new_kind_of_pass():
    IR = TypeVar("IR")

    class Rewrite(Pass[IR, IR]):
        @abstractmethod
        def rewrite(self, ir): ...

        def apply(self, ir, context):
            result = self.rewrite(ir)
            return result, Preserved.all() if result == ir else Preserved.none()

    class Squeeze(Rewrite[str]):
        def rewrite(self, ir):
            return ir.replace("aa", "a")

    assert PassManager([Join(), Loop(Squeeze())]).run(Page(["a" * 9, "b"])) == "a b"
    with pytest.raises(PipelineError, match="'squeeze' gives str, but 'join' takes Page"):
        PassManager([Squeeze(), Join()])


def test_no_ir_is_imported():
    script = (
        "import sys, qpleat; before = set(sys.modules); import qpleat.passmanager;"
        "print(*(m for m in set(sys.modules) - before if m.startswith('qpleat.')))"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {module.split(".")[1] for module in modules} <= {"passmanager", "diagnostics", "limits"}
