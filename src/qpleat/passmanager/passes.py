"""The leaves of a pipeline, and the only tasks that touch an IR."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from .context import Context
from .declared import ir_type_of
from .preserved import Preserved
from .signature import Signature
from .tasks import Task

IR = TypeVar("IR")
Input = TypeVar("Input")
Output = TypeVar("Output")


class Pass(Task, Generic[Input, Output]):
    """The base of every kind of pass. A kind adapts its own form of `run` to `apply`."""

    input_type: type
    output_type: type
    in_place: bool = False
    _type_variables: ClassVar[dict[str, object]] = {
        "input_type": Input,  # type: ignore[misc]
        "output_type": Output,  # type: ignore[misc]
    }

    @abstractmethod
    def apply(self, ir: Input, context: Context) -> tuple[Output, Preserved]:
        """The IR afterwards, which is `ir` itself if `in_place`, and what stayed valid."""

    @property
    def signature(self) -> Signature:
        takes = ir_type_of(self, "input_type")
        gives = takes if self.in_place else ir_type_of(self, "output_type")
        return Signature(takes, gives, self.in_place, f"'{self.name}'", f"'{self.name}'")


class Transform(Pass[IR, IR]):
    """Changes an IR in place."""

    ir_type: type
    in_place = True
    _type_variables: ClassVar[dict[str, object]] = {"ir_type": IR}  # type: ignore[misc]

    @abstractmethod
    def run(self, ir: IR, context: Context) -> Preserved:
        """Changes the IR in place, and says what that preserved."""

    def apply(self, ir: IR, context: Context) -> tuple[IR, Preserved]:
        return ir, self.run(ir, context)

    @property
    def input_type(self) -> type:  # type: ignore[override]
        """The IR that it works on."""
        return ir_type_of(self, "ir_type")

    @property
    def output_type(self) -> type:  # type: ignore[override]
        """The same as `input_type`."""
        return self.input_type


@dataclass(frozen=True, slots=True)
class Lowered(Generic[Output]):
    """The output of a lowering, with the analyses that still describe it."""

    ir: Output
    preserved: Preserved


class Lowering(Pass[Input, Output]):
    """Turns one IR into another. It preserves nothing unless it returns a `Lowered`."""

    @abstractmethod
    def run(self, ir: Input, context: Context) -> Output | Lowered[Output]:
        """Gives the new IR. To keep some analyses, give it in a `Lowered`."""

    def apply(self, ir: Input, context: Context) -> tuple[Output, Preserved]:
        result: Any = self.run(ir, context)
        if isinstance(result, Lowered):
            return result.ir, result.preserved
        return result, Preserved.none()
