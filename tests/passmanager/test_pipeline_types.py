import copy
import pickle
from dataclasses import dataclass
from typing import Any, TypeVar

import pytest
from toy_irs import Book, Cover, Do, DropLast, Join, Page, Pages, Split

from qpleat.passmanager import (
    ForEachRegion,
    Group,
    Loop,
    Lowering,
    PassManager,
    PipelineError,
    Preserved,
    Stages,
    Switch,
    Transform,
)


class MakeCover(Lowering[str, Cover]):
    def run(self, ir, context):
        return Cover([ir])


def first(ir, context):
    return 0


def test_names_and_types_come_from_the_class_header():
    T = TypeVar("T")

    class Base(Transform[T]):
        def run(self, ir, context):
            return Preserved.all()

    @dataclass(frozen=True, slots=True)
    class MergeCXGates(Base[list[int]]):
        depth: int

    class Named(Base[Any]):
        name = "other"

    assert (MergeCXGates(1).name, MergeCXGates(1).signature.input) == ("merge-cx-gates", list)
    assert (Named().name, Named().signature.input) == ("other", object)
    assert PassManager([MergeCXGates(1), Named()]).run([1]) == [1]
    with pytest.raises(PipelineError, match="'base' does not declare"):
        Group([Base()])


def test_ir_types_made_at_run_time():
    left, right = type("Left", (), {}), type("Right", (), {})
    with pytest.raises(PipelineError, match="'a' gives Left, but 'b' takes Right"):
        Group([Do(ir_type=left, name="a"), Do(ir_type=right, name="b")])


@pytest.mark.parametrize(
    "build",
    [
        lambda: PassManager([Join(), DropLast()]),
        lambda: Group([[Do(), Join()], [], [[DropLast(), Do()]]]),
        lambda: Group([Join(), Do(ir_type=object), DropLast()]),
        lambda: Stages({"a": Join(), "b": Loop(DropLast())}),
        lambda: Loop([DropLast(), Join()]),
    ],
)
def test_a_mismatch_names_both_passes_and_both_types(build):
    with pytest.raises(PipelineError, match="'join' gives str, but 'drop-last' takes Page"):
        build()


def test_subclasses_are_accepted_and_survive_transforms():
    manager = PassManager([MakeCover(), Loop(DropLast()), Do(ir_type=Cover), Join()])
    assert manager.run("a") == ""
    with pytest.raises(PipelineError, match="'split' gives Page, but 'do' takes Cover"):
        Group([Split(), [DropLast(), Do(ir_type=Cover)]])


def test_a_wrong_input_is_refused_before_any_pass_runs():
    page = Page(["a"])
    with pytest.raises(PipelineError, match="'do' takes Cover, but the pipeline was given Page"):
        PassManager([DropLast(), Do(ir_type=Cover)]).run(page)
    assert page.words == ["a"]


def test_cases_must_agree():
    assert Switch(first, [MakeCover(), Split()]).signature.output is Page
    assert Switch(first, [[], DropLast()]).signature[:3] == (Page, Page, True)
    with pytest.raises(PipelineError, match="'join' takes Page, but 'split' takes str"):
        Switch(first, [Join(), Split()])
    with pytest.raises(PipelineError, match="'join' gives str, but 'drop-last' gives Page"):
        Switch(first, [Join(), DropLast()])


def test_a_region_body_is_in_place_on_the_region_type():
    with pytest.raises(PipelineError, match="'pages' gives Page, but 'do' takes Book"):
        ForEachRegion(Pages(), Do(ir_type=Book))
    with pytest.raises(PipelineError, match="in place on Page"):
        ForEachRegion(Pages(), [Join(), Split()])


@pytest.mark.parametrize("kind", [PassManager, Group])
def test_edits_by_index_and_name(kind):
    tasks = kind([Split()])
    tasks.append(Join())
    tasks.insert("join", DropLast())
    tasks.insert(-1, Do())
    tasks.replace("split", MakeCover())
    tasks.remove(1)
    assert tasks.names == ("make-cover", "do", "join")


@pytest.mark.parametrize("kind", [PassManager, Group])
@pytest.mark.parametrize(
    ("edit", "error"),
    [
        (lambda tasks: tasks.append(DropLast()), PipelineError),
        (lambda tasks: tasks.append(DropLast), PipelineError),
        (lambda tasks: tasks.append(PassManager()), PipelineError),
        (lambda tasks: tasks.insert("split", DropLast()), PipelineError),
        (lambda tasks: tasks.replace(1, DropLast()), PipelineError),
        (lambda tasks: tasks.remove("split"), PipelineError),
        (lambda tasks: tasks.remove("absent"), KeyError),
        (lambda tasks: tasks.remove("join"), KeyError),
        (lambda tasks: tasks.insert(4, Split()), IndexError),
    ],
)
def test_a_failed_edit_changes_nothing(kind, edit, error):
    tasks = kind([Join(), Split(), Join()])
    before = tasks.tasks, tasks.names, tasks.signature
    with pytest.raises(error):
        edit(tasks)
    assert (tasks.tasks, tasks.names, tasks.signature) == before


def test_stages_are_edited_by_their_names():
    stages = Stages({"read": Split(), "tidy": []})
    stages.append("write", Join())
    stages.insert("tidy", "trim", Do())
    stages.replace("trim", DropLast())
    stages.remove("tidy")
    with pytest.raises(ValueError, match="already has"):
        stages.append("read", Split())
    with pytest.raises(PipelineError):
        stages.insert(0, "early", DropLast())
    assert stages.names == ("read", "trim", "write")
    assert PassManager([stages]).run("a b") == "a"


@pytest.mark.parametrize(
    "clone", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_nested_edit_is_checked_against_its_holders(clone):
    manager = clone(PassManager([Stages({"tidy": [Do()]}), Join()]))
    with pytest.raises(PipelineError, match="'join' gives str, but 'join' takes Page"):
        manager["stages"]["tidy"].append(Join())
    manager["stages"]["tidy"].append(DropLast())
    assert manager.run(Page(["a", "b"])) == "a"


def test_every_holder_counts_until_it_lets_go():
    shared = Group([DropLast()])
    lenient, strict = PassManager([shared]), Group([shared, shared])
    with pytest.raises(PipelineError):
        shared.append(Join())
    assert lenient.signature.output is Page
    strict.remove(0)
    with pytest.raises(PipelineError, match="cannot contain itself"):
        shared.append(strict)
    strict.replace(0, Do())
    strict.append(Do())
    shared.append(Join())
    assert lenient.signature.output is str
