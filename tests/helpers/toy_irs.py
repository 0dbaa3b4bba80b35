"""Toy IRs: a book of pages of words."""

from dataclasses import dataclass

from qpleat.passmanager import (
    Analysis,
    Context,
    Lowering,
    PassManager,
    Preserved,
    Transform,
    Walker,
)


@dataclass
class Page:
    words: list


class Cover(Page):
    pass


@dataclass
class Book:
    pages: list


class DropLast(Transform[Page]):
    def run(self, ir, context):
        if not ir.words:
            return Preserved.all()
        ir.words.pop()
        return Preserved.none()


class Join(Lowering[Page, str]):
    def run(self, ir, context):
        return " ".join(ir.words)


class Split(Lowering[str, Page]):
    def run(self, ir, context):
        return Page(ir.split())


class Do(Transform):
    """Calls a function. Its IR type is given at run time."""

    def __init__(self, action=None, preserved=None, ir_type=Page, name="do"):
        self.action, self.ir_type, self.name = action, ir_type, name
        self.preserved = preserved or Preserved.all()

    def run(self, ir, context):
        if self.action:
            self.action(ir, context)
        return self.preserved


class Length(Analysis[Page, int]):
    def run(self, ir, context):
        context["lengths"] = context.get("lengths", 0) + 1
        return len(ir.words)


class Pages(Walker[Book, Page]):
    def __init__(self, labels=None):
        self.labels = labels

    def regions(self, ir):
        return zip(self.labels or [f"p{i}" for i in range(len(ir.pages))], ir.pages, strict=True)


def run(tasks, ir, **options):
    context = Context()
    return PassManager(tasks).run(ir, context, **options), context
