"""The operators and built-in functions of version 3.

As in C99, narrow integers and floats are promoted before arithmetic and cut when they are stored,
and arithmetic is unsigned if either operand is unsigned and 64 bits wide. Signed overflow, which C
leaves undefined, is a fault. Bitwise operators and the arithmetic of angles keep their operands'
width.
"""

from __future__ import annotations

import cmath
import operator
from collections.abc import Sequence

from qpleat.diagnostics import CompileError
from qpleat.dialects import arith, flow
from qpleat.dialects.kinds import ANGLE, BIT, BOOL, FLOAT, INT, UINT, WORD, Kind
from qpleat.frontends.openqasm.storage import Storage
from qpleat.frontends.openqasm.symbols import View, counted, error
from qpleat.frontends.openqasm.values import COMPLEX, Typed
from qpleat.ir import F64, I1

_ORDERS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_BITWISE = {"&": "andi", "|": "ori", "^": "xori"}
_REAL = {"+": "addf", "-": "subf", "*": "mulf", "/": "divf", "%": "remf", "**": "powf"}
_WHOLE = {"+": "addi", "-": "subi", "*": "muli", "/": "div?i", "%": "rem?i", "**": "ipowi"}
_COMPLEX = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_COMPLEX["**"] = operator.pow
_OF_REALS = {name: name for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "floor")}
_OF_REALS |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "ceiling": "ceil"}

FUNCTIONS = dict.fromkeys((*_OF_REALS, "popcount", "real", "imag"), 1)
FUNCTIONS |= dict.fromkeys(("mod", "pow", "rotl", "rotr"), 2)
"""How many arguments each takes."""


class Operators(Storage):
    def unary(self, symbol: str, value: Typed) -> Typed:
        kind, data = FLOAT if value.kind.is_float else value.kind, value.data
        if symbol == "!" or (symbol == "~" and kind.is_flag):
            flipped = self.do("xori", self.convert(value, BOOL).data, True)
            return Typed(BOOL if symbol == "!" else kind, flipped)
        if symbol == "~" and kind.is_scalar and kind.machine != F64:
            return self.fit(self.do("xori", data, -1), kind)
        if symbol == "-" and kind == COMPLEX:
            return Typed(kind, 0 - data)
        if symbol == "-" and kind in (FLOAT, ANGLE):
            return self.convert(Typed(FLOAT, self.do("negf", data)), kind)
        if symbol == "-" and kind.is_scalar:
            kind = kind if kind.name == "angle" else UINT if kind.is_long else INT
            return self.fit(self.do("subi", 0, self.word(value), checked=kind == INT), kind)
        raise self._mismatch(symbol, value)

    def binary(self, symbol: str, left: Typed, right: Typed) -> Typed:
        kinds = left.kind, right.kind
        if COMPLEX in kinds:
            return self._complex(symbol, left, right)
        if not (left.kind.is_scalar and right.kind.is_scalar):
            return self._long_registers(symbol, left, right)
        if symbol in ("<<", ">>"):
            return self._shift(symbol, left, right)
        if symbol in _BITWISE:
            return self._bitwise(symbol, left, right)
        if any(kind.name == "angle" for kind in kinds):
            return self._angles(symbol, left, right)
        if any(kind.is_float for kind in kinds) or (
            symbol == "**" and right.kind.name == "int" and _is_below_0(right)
        ):
            return self._reals(symbol, left, right)
        if symbol in ("==", "!="):
            for flag, other in ((left, right), (right, left)):
                if flag.kind.is_flag and other.is_known and other.data in (0, 1):
                    is_flipped = bool(other.data) != (symbol == "==")
                    return Typed(BOOL, self.do("xori", flag.data, is_flipped))
        return self._integers(symbol, left, right)

    def function(self, name: str, arguments: Sequence[Typed]) -> Typed:
        if len(arguments) != FUNCTIONS[name]:
            wanted = counted(FUNCTIONS[name], "argument")
            raise error("Arity", f"`{name}` takes {wanted}", self.node, f"give it {wanted}")
        first, last = arguments[0], arguments[-1]
        if name in ("mod", "pow"):
            return self.binary("%" if name == "mod" else "**", first, last)
        if name in ("real", "imag"):
            return Typed(FLOAT, getattr(self.convert(first, COMPLEX).data, name))
        if name in ("exp", "sqrt") and first.kind == COMPLEX:
            try:
                return Typed(COMPLEX, getattr(cmath, name)(first.data))
            except (ArithmeticError, ValueError):
                raise self._no_value("it is too large") from None
        if name in _OF_REALS:
            return Typed(FLOAT, self.do(_OF_REALS[name], self.convert(first, FLOAT).data))
        if not first.kind.is_scalar or first.kind.machine == F64:
            raise self._mismatch(name, *arguments)
        size = first.kind.bits
        word = self.fit(self.word(first), Kind("uint", size)).data
        if name == "popcount":
            return Typed(UINT, self.do("ctpop", word))
        turn = self.do("remui" if last.kind.is_long else "remsi", self.integer(last), size)
        turn = self.do("remsi", self.do("addi" if name == "rotl" else "subi", size, turn), size)
        back = self.do("remsi", self.do("subi", size, turn), size)
        word = self.do("ori", self.do("shli", word, turn), self.do("shrui", word, back))
        return first if size == 1 else self.fit(word, first.kind)

    def _reals(self, symbol: str, left: Typed, right: Typed) -> Typed:
        operands = self.convert(left, FLOAT).data, self.convert(right, FLOAT).data
        if symbol in _ORDERS:
            return Typed(
                BOOL, self.do("une" if symbol == "!=" else f"o{_ORDERS[symbol]}", *operands)
            )
        return Typed(FLOAT, self.do(_REAL[symbol], *operands))

    def _integers(self, symbol: str, left: Typed, right: Typed) -> Typed:
        a, b = self.word(left), self.word(right)
        is_unsigned = left.kind.is_long or (right.kind.is_long and symbol != "**")
        # Where the sign makes no difference, the signed form is the one that analyses know best.
        is_signed = not is_unsigned or all(self.is_negative(word) is False for word in (a, b))
        sign = "s" if is_signed else "u"
        if symbol in _ORDERS:
            return Typed(BOOL, self.do(sign * (symbol not in ("==", "!=")) + _ORDERS[symbol], a, b))
        word = self.do(_WHOLE[symbol].replace("?", sign), a, b, checked=not is_unsigned)
        return Typed(UINT if is_unsigned else INT, word)

    def _angles(self, symbol: str, left: Typed, right: Typed) -> Typed:
        kinds = left.kind, right.kind
        angles = [kind for kind in kinds if kind.name == "angle"]
        kind = ANGLE if ANGLE in angles else max(angles, key=lambda kind: kind.bits)
        is_ratio = symbol == "/" and len(angles) == 2
        if symbol in ("+", "-") or symbol in _ORDERS or is_ratio:
            left, right = self.convert(left, kind), self.convert(right, kind)
        elif any(kind.is_float for kind in kinds):
            return self._reals(symbol, left, right)
        elif len(angles) == 2 or not (symbol == "*" or (symbol == "/" and left.kind == kind)):
            raise self._mismatch(symbol, left, right)
        if kind == ANGLE:
            result = self._reals(symbol, left, right)
            return self.convert(result, BOOL if symbol in _ORDERS else UINT if is_ratio else kind)
        a, b = (Typed(UINT, self.word(value)) for value in (left, right))
        result = self._integers(symbol, a, b)
        kind = Kind.of("uint", kind.bits) if is_ratio else kind
        return result if symbol in _ORDERS else self.fit(result.data, kind)

    def _bitwise(self, symbol: str, left: Typed, right: Typed) -> Typed:
        a, b = left.kind, right.kind
        if a.is_flag and b.is_flag:
            return Typed(a if a == b else BIT, self.do(_BITWISE[symbol], left.data, right.data))
        if F64 in (a.machine, b.machine) or (a != b and a.name == b.name in ("bit", "angle")):
            raise self._mismatch(symbol, left, right)
        kind = a if a == b else UINT if a.is_long or b.is_long else INT
        return Typed(kind, self.do(_BITWISE[symbol], self.word(left), self.word(right)))

    def _shift(self, symbol: str, left: Typed, right: Typed) -> Typed:
        if left.kind.machine == F64:
            raise self._mismatch(symbol, left, right)
        kind, word, distance = (
            INT if left.kind.is_flag else left.kind,
            self.word(left),
            self.integer(right),
        )
        if kind.name == "int":
            return Typed(INT, self.do("shli" if symbol == "<<" else "shrsi", word, distance))
        # Bits are shifted off the end, however far; the machine's shift is by less than a word.
        is_far = self.do("uge" if right.kind.is_long else "sge", distance, WORD)
        distance = self.do("select", is_far, 0, distance)
        shifted = self.do("shli" if symbol == "<<" else "shrui", word, distance)
        return self.fit(self.do("select", is_far, 0, shifted), kind)

    def _complex(self, symbol: str, left: Typed, right: Typed) -> Typed:
        a, b = self.convert(left, COMPLEX).data, self.convert(right, COMPLEX).data
        if symbol in ("==", "!="):
            return Typed(BOOL, (a == b) == (symbol == "=="))
        if symbol not in _COMPLEX:
            raise self._mismatch(symbol, left, right)
        try:
            return Typed(COMPLEX, _COMPLEX[symbol](a, b))
        except (ArithmeticError, ValueError):
            raise self._no_value("it is infinite") from None

    def _long_registers(self, symbol: str, left: Typed, right: Typed) -> Typed:
        if left.kind.shape or right.kind.shape:
            raise self._mismatch(symbol, left, right)
        bits, constant = (right, left) if left.is_known else (left, right)
        is_number = constant.is_known and constant.kind.name in ("int", "uint", "bit")
        if symbol not in ("==", "!=") or not is_number or not bits.kind.is_register:
            what = f"`{symbol}` on these operands, one of which has more than {WORD} bits,"
            raise self.unsupported(what, "compare it with a constant, or work on slices")
        pattern = arith.unsigned(constant.data) if constant.kind.is_long else int(constant.data)
        if bits.is_known:
            same = bits.data == pattern
        elif isinstance(bits.data, View):
            root = self.whole(bits).spans[0].root
            test = (
                flow.Matches(self.location, [root], [I1], {"pattern": pattern})
                if not pattern >> bits.kind.bits
                else None
            )
            same = self.emitter.insert(test).out if test else False
        else:
            same = pattern < 1 << WORD and self.do("eq", bits.data, arith.signed(pattern))
        return Typed(BOOL, self.do("xori", same, symbol == "!="))

    def _no_value(self, reason: str) -> CompileError:
        help = "check its operands"
        return error("Arithmetic", f"this expression has no value: {reason}", self.node, help)

    def _mismatch(self, symbol: str, *operands: Typed) -> CompileError:
        message = f"`{symbol}` does not apply to {' and '.join(f'`{v.kind}`' for v in operands)}"
        return error("Type", message, self.node, "cast to a type that has it, such as `uint[8]`")


def _is_below_0(value: Typed) -> bool:
    return value.is_known and bool(value.data < 0)
