"""Canonical forms of `ccirc`: constants fold, and what only moves wires about is shortened."""

from __future__ import annotations

from collections.abc import Sequence

from qpleat.dialects import ccirc
from qpleat.dialects.ccirc import BUNDLE, width
from qpleat.ir import Operation, Pattern, Rewriter, Value, region_compatible


def _known(value: Value) -> int | None:
    return value.owner.value if isinstance(value.owner, ccirc.Constant) else None


def _constants(op: Operation, numbers: Sequence[int], rewriter: Rewriter) -> list[Value]:
    return [
        rewriter.insert(ccirc.Constant.create(op.location, value=number, out=value.type)).out
        for number, value in zip(numbers, op.results, strict=True)
    ]


def _slice(op: Operation, value: Value, start: int, size: int, rewriter: Rewriter) -> Value:
    made = ccirc.Slice.create(op.location, start=start, value=value, out=BUNDLE(size))
    return rewriter.insert(made).out


@region_compatible
class _Fold(Pattern):
    root = ccirc.Compute
    benefit = 2

    def rewrite(self, op: ccirc.Compute, rewriter: Rewriter) -> None:
        numbers = [number for number in map(_known, op.operands) if number is not None]
        if len(numbers) == len(op.operands) and not isinstance(op, ccirc.Constant):
            rewriter.replace(op, _constants(op, op.evaluate(*numbers), rewriter))


@region_compatible
class _Identities(Pattern):
    """Also puts a constant operand last, where the order is free."""

    root = ccirc.Compute

    def rewrite(self, op: ccirc.Compute, rewriter: Rewriter) -> None:
        if not isinstance(op, (ccirc.Gate, ccirc.Bitwise, ccirc.Arithmetic)):
            return
        kind = op.kind if isinstance(op, ccirc.Bitwise) else op.name.removeprefix("ccirc.")
        left, right = op.operands
        known, ones = _known(right), (1 << width(right)) - 1
        neutral = {"and": ones, "mul": 1}.get(kind, 0)
        if known is None and _known(left) is not None and kind != "sub":
            rewriter.set_operand(op, 0, right)
            rewriter.set_operand(op, 1, left)
        elif known == neutral or (left is right and kind in ("and", "or")):
            rewriter.replace(op, [left])
        elif (kind, known) in (("and", 0), ("mul", 0), ("or", ones)):
            rewriter.replace(op, [right])
        elif left is right and kind in ("xor", "sub"):
            rewriter.replace(op, _constants(op, [0], rewriter))
        elif isinstance(op, ccirc.Gate) and (_negates(left, right) or _negates(right, left)):
            rewriter.replace(op, _constants(op, [int(kind != "and")], rewriter))
        elif isinstance(op, ccirc.Xor) and known == 1:
            rewriter.replace(op, ccirc.Not.create(op.location, value=left))


def _negates(a: Value, b: Value) -> bool:
    return isinstance(a.owner, ccirc.Not) and a.owner.value is b


@region_compatible
class _Shorten(Pattern):
    root = ccirc.Compute

    def rewrite(self, op: ccirc.Compute, rewriter: Rewriter) -> None:
        if (values := self._instead(op, rewriter)) is not None:
            rewriter.replace(op, values)

    def _instead(self, op: ccirc.Compute, rewriter: Rewriter) -> Sequence[Value] | None:
        source = op.operands[0].owner if op.operands else None
        match op, source:
            case (ccirc.Not(), ccirc.Not() as first) | (ccirc.Unpack(), ccirc.Pack() as first):
                return first.operands
            case ccirc.Pack(), ccirc.Unpack() as first if op.operands == first.results:
                return first.operands
            case (ccirc.Concatenate() | ccirc.Slice(), _) if (
                len(op.operands) == 1 and op.operands[0].type is op.results[0].type
            ):
                return op.operands
            case ccirc.Slice() as inner, ccirc.Slice() as outer:
                start = outer.start + inner.start
                return [_slice(op, outer.value, start, width(inner.out), rewriter)]
            case ccirc.Slice() as inner, ccirc.Concatenate() as whole:
                start = inner.start
                for part in whole.parts:
                    if 0 <= start <= width(part) - width(inner.out):
                        return [_slice(op, part, start, width(inner.out), rewriter)]
                    start -= width(part)
            case ccirc.Select() as select, _:
                known = _known(select.condition)
                if known is not None or select.chosen is select.other:
                    return [select.chosen if known else select.other]
            case ccirc.Compare() as compare, _ if compare.left is compare.right:
                return _constants(op, compare.evaluate(0, 0), rewriter)
            case ccirc.Rotate() as rotate, _ if (amount := _known(rotate.amount)) is not None:
                size = width(rotate.value)
                cut = -rotate.direction * amount % max(size, 1)
                if cut == 0:
                    return [rotate.value]
                spans = (cut, size - cut), (0, cut)
                parts = [_slice(op, rotate.value, *span, rewriter) for span in spans]
                made = ccirc.Concatenate.create(op.location, parts=parts, out=BUNDLE(size))
                return rewriter.insert(made).results
        return None


PATTERNS = (_Fold(), _Identities(), _Shorten())
