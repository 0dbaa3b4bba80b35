"""Passes that other processes can import."""

import os
import signal
from dataclasses import dataclass

from qpleat.dialects import flow, func
from qpleat.passmanager import Preserved, Transform, Walker


@dataclass
class Batch:
    items: list


class Items(Walker[Batch, list]):
    isolated = True

    def regions(self, ir):
        return [("item", item) for item in ir.items]


class Copies(Walker[Batch, list]):
    isolated = True

    def regions(self, ir):
        for at, item in enumerate(ir.items):
            copy = list(item)
            yield "item", copy
            ir.items[at] = copy


class Doubling(Transform[list]):
    def run(self, ir, context):
        if not ir:
            context.warn("Empty", "nothing to double")
            return Preserved.all()
        if ir[0] < 0:
            raise ValueError("negative")
        ir[:] = [number * context.parent["factor"] for number in ir]
        context["sum"] = sum(ir)
        return Preserved.none()


class Meddling(Transform[list]):
    def run(self, ir, context):
        context.parent["count"] = 1
        return Preserved.all()


class DyingOnce(Transform[list]):
    """Kills the worker that first meets the number 10."""

    def __init__(self, marker, client):
        self.marker, self.client = marker, client

    def run(self, ir, context):
        if ir == [10] and not self.marker.exists() and os.getpid() != self.client:
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return Preserved.all()


class RenameVariables(Transform[func.Function]):
    def run(self, ir, context):
        for op in ir.walk():
            if isinstance(op, flow.Variable):
                op.label = "renamed"
        return Preserved.none()
