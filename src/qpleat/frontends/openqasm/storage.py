"""Reads, writes and takes parts of the variables and registers of version 3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from qpleat.analysis.affine import Scalar, affine, bounds
from qpleat.dialects import flow
from qpleat.dialects.kinds import BIT, WORD, Kind
from qpleat.frontends.openqasm import broadcast
from qpleat.frontends.openqasm.reader import Reader
from qpleat.frontends.openqasm.symbols import Span, View
from qpleat.frontends.openqasm.syntax import Node
from qpleat.frontends.openqasm.values import ZEROS, Conversions, Typed
from qpleat.ir import I1, I64, Value
from qpleat.semantics.errors import out_of_range


class Place(NamedTuple):
    """A variable, or a part of one. An array's elements are in row-major order."""

    kind: Kind
    view: View
    is_mutable: bool = True
    number: Place | None = None
    """The integer or angle whose bits these are, if `view` counts bits within one."""


class Pick(NamedTuple):
    """Evenly spaced indices, in range."""

    start: int | Value
    step: int
    size: int


class Storage(Conversions):
    def __init__(self, reader: Reader, node: Node) -> None:
        super().__init__(reader.emitter, node)
        self.reader = reader

    def allocate(self, label: str, kind: Kind) -> Place:
        return Place(kind, View.of(self.reader.variable(label, kind, self.node).out))

    # Parts

    def index(self, value: Typed, size: int) -> int | Value:
        """An index that may count from the end, as one from the start."""
        index = self.integer(value)
        low, high = bounds(affine(index))
        if low == high and not -size <= (at := int(value.kind.meaning(low))) < size:
            raise out_of_range(at, size, self.location)
        if low >= 0 or value.kind.is_long:
            return index
        back: int | Value = self.do("addi", index, size)
        return back if high < 0 else self.do("select", self.do("slt", index, 0), back, index)

    def part(self, view: View, picks: Sequence[Pick], is_register: bool, stride: int = 1) -> View:
        """The picked rows of a view, which each have `stride` elements."""
        spans: list[Span] = []
        for start, step, size in picks:
            start = self._guarded(view, start, (size - 1) * step, view.size // stride, stride)
            if stride == 1 or step == 1:
                spans += self._spans(
                    view, Pick(self.do("muli", start, stride), step, size * stride)
                )
                continue
            for row in range(size):
                first = self.do("muli", self.do("addi", start, row * step), stride)
                spans += self._spans(view, Pick(first, 1, stride))
        return View(tuple(spans), is_register)

    def _guarded(self, view: View, start: Any, reach: int, rows: int, stride: int) -> Any:
        """Moves an index that overruns a part of a root beyond the root, where it is caught."""
        low, high = bounds(affine(start))
        least, most = max(0, -reach), rows - 1 - max(0, reach)
        if low == high:
            if not least <= low <= most:
                raise out_of_range(low if not 0 <= low < rows else low + reach, rows, self.location)
            return low
        if view == View.of(view.spans[0].root) and stride == 1:
            return start
        return self.emitter.confine(start, least, most, self.location)

    def _spans(self, view: View, pick: Pick) -> Iterator[Span]:
        start, step, size = pick
        if len(view.spans) > 1 and isinstance(start, Value):
            if not view.is_quantum:
                what = "a variable index into scattered elements of a classical value"
                raise self.unsupported(what, "copy them to a variable first")
            view = View.of(broadcast.register_value(self.emitter, view, self.location))
        if len(view.spans) == 1:
            span = view.spans[0]
            first = broadcast.position(self.emitter, span, start, self.location)
            yield Span(span.root, first, span.step * step if size > 1 else 1, size)
            return
        assert isinstance(start, int)
        offset = 0 if step > 0 else view.size
        for span in view.spans if step > 0 else reversed(view.spans):
            offset -= span.size * (step < 0)
            if size and offset <= start < offset + span.size:
                count = min(size, len(range(start - offset, span.size if step > 0 else -1, step)))
                yield from self._spans(View((span,), True), Pick(start - offset, step, count))
                start, size = start + count * step, size - count
            offset += span.size * (step > 0)

    # Elements

    def load_at(self, view: View, index: int | Value = 0) -> Value:
        root, at = self._address(view, index)
        op = flow.Load.create(self.location, variable=root, index=at, out=flow.element_type(root))
        return self.emitter.insert(op).out

    def store_at(self, view: View, index: int | Value, data: Scalar) -> None:
        root, at = self._address(view, index)
        op = flow.Store.create(self.location, variable=root, value=self.value(data), index=at)
        self.emitter.insert(op)

    def _address(self, view: View, index: int | Value) -> tuple[Value, Value | None]:
        assert len(view.spans) == 1 or isinstance(index, int)
        root, at = broadcast.element(self.emitter, view, index, self.location)
        return root, None if flow.REF.matches(root.type) else self.value(at)

    def _indices(self, *views: View) -> Iterator[int | Value]:
        if any(len(view.spans) > 1 for view in views):
            return iter(range(views[0].size))
        return broadcast.each_index(self.emitter, views[0].size, self.location)

    # Whole values

    def load(self, place: Place) -> Typed:
        kind, view = place.kind, place.view
        if place.number:
            return self.bits_of(self.load(place.number), view)
        if not kind.is_scalar:
            return Typed(kind, view)
        if not self.is_spread(place):
            return Typed(kind, self.load_at(view))
        root = view.spans[0].root
        if view == View.of(root):
            return Typed(kind, self.emitter.insert(flow.Pack(self.location, [root], [I64])).out)
        return Typed(kind, self._join([self.load_at(view, i) for i in range(view.size)]))

    def store(self, place: Place, value: Typed) -> None:
        kind, view = place.kind, place.view
        if kind.shape and kind.shape == value.kind.shape:
            self._copy(place, value)
            return
        data = self.convert(value, kind).data
        if place.number:
            word = self.load(place.number).data
            for index in range(view.size):
                at = broadcast.element(self.emitter, view, index, self.location).at
                bit = self.do("extui", data if kind == BIT else self._bit(data, index))
                word = self.do("andi", word, self.do("xori", self.do("shli", 1, at), -1))
                word = self.do("ori", word, self.do("shli", bit, at))
            self.store(place.number, self.fit(word, place.number.kind))
        elif isinstance(data, View):
            self._copy(place, Typed(kind, data))
        elif not kind.is_scalar:
            self.clear(place)
            for index, digit in enumerate(reversed(f"{data:b}")):
                if digit == "1":
                    self.store_at(view, index, True)
        elif not self.is_spread(place):
            self.store_at(view, 0, data)
        elif view == View.of(root := view.spans[0].root):
            self.emitter.insert(flow.Unpack(self.location, [root, self.value(data)]))
        else:
            for index in range(view.size):
                self.store_at(view, index, self._bit(data, index))

    def clear(self, place: Place) -> None:
        zero = ZEROS[flow.element_type(place.view.spans[0].root)]
        if place.kind.is_scalar:
            self.store(place, Typed(place.kind, ZEROS[place.kind.machine]))
            return
        for index in self._indices(place.view):
            self.store_at(place.view, index, zero)

    def spill(self, value: Typed, label: str = "copy") -> Place:
        """A new variable with this value."""
        place = self.allocate(label, value.kind)
        self.store(place, value)
        return place

    def whole(self, value: Typed) -> View:
        """A long register or an array as all of some variable."""
        view: View = value.data
        is_whole = isinstance(view, View) and view == View.of(view.spans[0].root)
        return view if is_whole else self.spill(value).view

    def bits_of(self, number: Typed, view: View) -> Typed:
        """The bits of a number at the positions of a view."""
        if not view.is_register:
            return Typed(BIT, self._bit(number.data, view.spans[0].start))
        kind = Kind("bit", view.size)
        if view.size > WORD:
            raise self.unsupported(f"a number of more than {WORD} bits", "pick fewer bits")
        if len(view.spans) == 1 and view.spans[0].step == 1:
            return self.fit(self.do("shrui", number.data, view.spans[0].start), kind)
        places = [broadcast.element(self.emitter, view, i, self.location) for i in range(view.size)]
        return Typed(kind, self._join([self._bit(number.data, place.at) for place in places]))

    def bit_positions(self, kind: Kind) -> View:
        """A view for `bits_of` and `Place.number`. Its root only gives it a size."""
        root = Value(flow.ARRAY(I1, kind.bits), self.emitter.block)
        return View((Span(root, 0, 1, kind.bits),), True)

    def _copy(self, place: Place, value: Typed) -> None:
        source: View = value.data
        if not {span.root for span in source.spans}.isdisjoint(s.root for s in place.view.spans):
            source = self.spill(value).view
        have, want = (k.element if k.shape else BIT for k in (value.kind, place.kind))
        for index in self._indices(place.view, source):
            item = self.convert(Typed(have, self.load_at(source, index)), want)
            self.store_at(place.view, index, item.data)

    def is_spread(self, place: Place) -> bool:
        """Whether it is a register with an element for each bit, as it is outside an array."""
        return place.kind.is_register and flow.element_type(place.view.spans[0].root) == I1

    def _bit(self, word: Scalar, at: Scalar) -> Any:
        return self.do("ne", self.do("andi", self.do("shrui", word, at), 1), 0)

    def _join(self, bits: Sequence[Scalar]) -> Any:
        word: Scalar = 0
        for at, bit in enumerate(bits):
            word = self.do("ori", word, self.do("shli", self.do("extui", bit), at))
        return word
