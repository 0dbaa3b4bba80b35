"""What a task takes and gives, and the rules by which tasks fit together."""

from __future__ import annotations

from typing import NamedTuple


class PipelineError(TypeError):
    """A fault in a pipeline or in one of its passes, rather than in the program compiled."""


class Signature(NamedTuple):
    """The IR types of a task, with the names of the passes that decide them, for errors.

    A task that is `in_place` gives back the object that it took, so a subclass that goes in is
    still known to come out. The default signature is that of doing nothing.
    """

    input: type = object
    output: type = object
    in_place: bool = True
    consumer: str = "an empty task"
    producer: str = "an empty task"

    def then(self, after: Signature) -> Signature:
        """This task followed by another."""
        first = self
        if self.in_place and issubclass(after.input, self.input):
            # Nothing has replaced the input yet, so the stricter demand falls on the caller.
            consumer = self.consumer if after.input is self.input is not object else after.consumer
            producer = self.producer if after.input is object else after.consumer
            first = Signature(after.input, after.input, True, consumer, producer)
        elif not issubclass(self.output, after.input):
            raise PipelineError(f"{self._gives()}, but {after._takes()}")
        if not after.in_place:
            return first._replace(output=after.output, in_place=False, producer=after.producer)
        if after.output is first.output is not object:
            return first._replace(producer=after.producer)
        return first

    def either(self, other: Signature) -> Signature:
        """This task or another, chosen at run time."""
        if issubclass(self.input, other.input):
            strict = self
        elif issubclass(other.input, self.input):
            strict = other
        else:
            raise PipelineError(f"alternatives differ: {self._takes()}, but {other._takes()}")
        if self.in_place and other.in_place:
            return strict
        left, right = (
            side._replace(output=strict.input) if side.in_place else side for side in (self, other)
        )
        output = _common_base(left.output, right.output)
        if output is None:
            raise PipelineError(f"alternatives differ: {left._gives()}, but {right._gives()}")
        producer = right.producer if left.in_place else left.producer
        return Signature(strict.input, output, False, strict.consumer, producer)

    def repeated(self) -> Signature:
        """This task any number of times, none included."""
        if not issubclass(self.output, self.input):
            raise PipelineError(f"cannot repeat: {self._gives()}, but {self._takes()}")
        return self._replace(output=self.input)

    def _takes(self) -> str:
        return f"{self.consumer} takes {self.input.__name__}"

    def _gives(self) -> str:
        return f"{self.producer} gives {self.output.__name__}"


def _common_base(left: type, right: type) -> type | None:
    if issubclass(left, right):
        return right
    if issubclass(right, left):
        return left
    # Unrelated IRs still share `object`, and often `Generic` or `ABC`.
    bases = (base for base in left.__mro__[:-1] if base.__module__ not in ("typing", "abc"))
    return next((base for base in bases if issubclass(right, base)), None)
