"""Parses expressions, literals, types and operands, by precedence climbing.

Each function starts at the first token of its construct and stops at the token after it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import TypeVar

from qpleat import limits
from qpleat.frontends.openqasm import syntax
from qpleat.frontends.openqasm.lexer import HARDWARE, NAME, NUMBER, STRING, Lexer
from qpleat.frontends.openqasm.syntax import Expression

_T = TypeVar("_T")

SCALAR_TYPES = frozenset(("bit", "int", "uint", "float", "angle", "bool", "complex"))

_LOOSEST_FIRST = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_LEVELS_3 = {op: level for level, ops in enumerate(_LOOSEST_FIRST, 1) for op in ops.split()}
_LEVELS = {2: {op: _LEVELS_3[op] for op in "+-*/"}, 3: _LEVELS_3}
_PREFIXES = {2: ("-", "+"), 3: ("-", "!", "~")}
_FUNCTIONS_2 = ("sin", "cos", "tan", "exp", "ln", "sqrt", "asin", "acos", "atan")

_BASES = {"0b": 2, "0B": 2, "0o": 8, "0x": 16, "0X": 16}
_TIME_UNITS = ("dt", "ns", "us", "µs", "μs", "ms", "s")
_MAX_DIGITS = math.ceil(limits.MAX_BITS * math.log10(2))
# The least that `sys.set_int_max_str_digits` can allow.
_SAFE_DIGITS = 640
_LITERAL_INDEX = re.compile(r"\[([0-9]{1,18})\]")


def _decimal(digits: str) -> int:
    """Converts by halves, because `int` refuses long strings."""
    if len(digits) <= _SAFE_DIGITS:
        return int(digits)
    low = len(digits) // 2
    scale: int = 10**low
    return _decimal(digits[:-low]) * scale + _decimal(digits[-low:])


def _is_grouped(text: str, digits: str) -> bool:
    """Whether `text` is some of `digits`, with single underscores between them."""
    return all(group and not group.strip(digits) for group in text.split("_"))


def parse_expression(lexer: Lexer, above: int = 0) -> Expression:
    """An expression whose binary operators all bind tighter than the level `above`."""
    levels = _LEVELS[lexer.version]
    place = lexer.place()
    left = _unary(lexer, place)
    while (level := levels.get(lexer.kind, 0)) > above:
        rest = []
        while levels.get(operator := lexer.kind) == level:
            lexer.advance()
            rest.append((operator, parse_expression(lexer, level)))
        left = syntax.Chain(left, tuple(rest), place=place)
    return left


def parse_arguments(lexer: Lexer) -> tuple[Expression, ...]:
    """A list in parentheses, which may be empty."""
    lexer.advance()
    arguments = () if lexer.kind == ")" else lexer.separated(parse_expression, ")")
    lexer.expect(")", "separate arguments with `,` and close the list with `)`")
    return arguments


def parse_name(lexer: Lexer) -> syntax.Name:
    if lexer.kind != NAME:
        raise lexer.unexpected("a name", "a name starts with a letter or `_` and is no keyword")
    name = syntax.Name(lexer.token, place=lexer.place())
    lexer.advance()
    return name


def parse_integer(lexer: Lexer, what: str) -> syntax.Integer:
    """The literal that version 2 requires where version 3 takes any expression."""
    if lexer.kind in (NAME, "(", "-", "{"):
        raise lexer.needs_version_3(f"{what} that is not an integer literal")
    if lexer.kind != NUMBER or not (lexer.token.isdecimal() and lexer.token.isascii()):
        raise lexer.unexpected("an integer", f"write {what} as a whole number in decimal")
    literal = syntax.Integer(_digits(lexer, lexer.token), place=lexer.place())
    lexer.advance()
    if lexer.kind in _LEVELS[lexer.version]:
        raise lexer.needs_version_3(f"arithmetic in {what}")
    return literal


def parse_operand(lexer: Lexer) -> syntax.Operand:
    if lexer.kind == NAME:
        return parse_indexed_name(lexer)
    if lexer.kind == HARDWARE and lexer.version == 3:
        return _hardware_qubit(lexer)
    raise lexer.unexpected("a qubit", "name a qubit or a register, as in `q[0]` or `q`")


def parse_indexed_name(lexer: Lexer) -> syntax.Name | syntax.Index:
    subscripts: tuple[syntax.Subscript, ...] = ()
    # Most operands look like `q[12]`, and one match is much quicker than three tokens.
    if lexer.kind == NAME and (match := _LITERAL_INDEX.match(lexer.text, lexer.end)):
        place = lexer.source, lexer.line, lexer.end - lexer.line_start + 2
        subscripts = ((syntax.Integer(int(match[1]), place=place),),)
        lexer.end = match.end()
    name = parse_name(lexer)
    if lexer.kind == "[":
        subscripts += parse_subscripts(lexer)
        if lexer.version == 2 and len(subscripts) > 1:
            raise lexer.needs_version_3("a second index", name.place)
    return syntax.Index(name, subscripts, place=name.place) if subscripts else name


def parse_subscripts(lexer: Lexer) -> tuple[syntax.Subscript, ...]:
    subscripts: list[syntax.Subscript] = []
    while lexer.kind == "[":
        subscripts.append(_bracketed(lexer, _subscript, "]"))
    return tuple(subscripts)


def _subscript(lexer: Lexer) -> syntax.Subscript:
    if lexer.version == 2:
        return (parse_integer(lexer, "an index"),)
    if lexer.kind == "{":
        return parse_index_set(lexer)
    return lexer.separated(parse_range_or_expression, "]")


def parse_range_or_expression(lexer: Lexer) -> Expression | syntax.Range:
    place = lexer.place()
    start = None
    if lexer.kind != ":":
        start = parse_expression(lexer)
        if lexer.kind != ":":
            return start
    lexer.advance()
    second = None if lexer.kind in (":", ",", "]") else parse_expression(lexer)
    if lexer.accept(":"):
        return syntax.Range(start, second, parse_expression(lexer), place=place)
    return syntax.Range(start, None, second, place=place)


def parse_index_set(lexer: Lexer) -> syntax.Set:
    place = lexer.place()
    lexer.advance()
    items = lexer.separated(parse_expression, "}")
    lexer.expect("}", "write a set as `{1, 2, 3}`")
    return syntax.Set(items, place=place)


def parse_array_item(lexer: Lexer) -> Expression | syntax.ArrayLiteral:
    if lexer.kind != "{":
        return parse_expression(lexer)
    place = lexer.place()
    _descend(lexer)
    lexer.advance()
    items = () if lexer.kind == "}" else lexer.separated(parse_array_item, "}")
    _ascend(lexer, "}")
    return syntax.ArrayLiteral(items, place=place)


def parse_size(lexer: Lexer) -> Expression | None:
    """The `[size]` of a type or register, which only version 3 may leave out."""
    if lexer.kind != "[":
        if lexer.version == 2:
            raise lexer.unexpected("`[`", "give the register a size, as in `qreg q[1];`")
        return None
    if lexer.version == 2:
        return _bracketed(lexer, lambda _: parse_integer(lexer, "a size"), "]")
    return _bracketed(lexer, parse_expression, "]")


def parse_scalar_type(lexer: Lexer) -> syntax.ScalarType:
    name, place = lexer.kind, lexer.place()
    if name not in SCALAR_TYPES:
        lexer.refuse_unsupported()
        raise lexer.unexpected("a type", "write a type such as `int`, `float[64]` or `bit[2]`")
    lexer.advance()
    size = None
    if name == "complex":
        if lexer.accept("["):
            help = "write the type as `complex[float[64]]`"
            lexer.expect("float", help)
            size = parse_size(lexer)
            lexer.expect("]", help)
    elif name != "bool":
        size = parse_size(lexer)
    return syntax.ScalarType(name, size, place=place)


def parse_classical_type(lexer: Lexer) -> syntax.ScalarType | syntax.ArrayType:
    if lexer.kind != "array":
        return parse_scalar_type(lexer)
    place = lexer.place()
    element = _array_element(lexer)
    dimensions = lexer.separated(parse_expression, "]")
    _ascend(lexer, "]")
    return syntax.ArrayType(element, dimensions, place=place)


def parse_array_reference_type(lexer: Lexer) -> syntax.ArrayReferenceType:
    mutable, place = lexer.kind == "mutable", lexer.place()
    lexer.advance()
    element = _array_element(lexer)
    dimensions: tuple[Expression, ...] = ()
    rank = None
    if lexer.accept("#dim"):
        lexer.expect("=", "write the number of dimensions as `#dim = 2`")
        rank = parse_expression(lexer)
    else:
        dimensions = lexer.separated(parse_expression, "]")
    _ascend(lexer, "]")
    return syntax.ArrayReferenceType(element, dimensions, rank, mutable, place=place)


def _array_element(lexer: Lexer) -> syntax.ScalarType:
    """Reads `array[element,` and leaves the bracket open."""
    help = "write an array type as `array[int[8], 3]`"
    lexer.expect("array", help)
    _descend(lexer)
    lexer.expect("[", help)
    element = parse_scalar_type(lexer)
    lexer.expect(",", help)
    return element


def _descend(lexer: Lexer) -> None:
    lexer.expression_depth += 1
    if lexer.expression_depth > limits.MAX_NESTING:
        what = "levels of nesting in an expression"
        help = "simplify the expression, or give its inner parts names"
        raise limits.exceeded(what, limits.MAX_NESTING, lexer.location(), help)


def _ascend(lexer: Lexer, closer: str) -> None:
    lexer.expression_depth -= 1
    lexer.expect(closer, f"close the bracket with `{closer}`")


def _bracketed(lexer: Lexer, parse: Callable[[Lexer], _T], closer: str) -> _T:
    _descend(lexer)
    lexer.advance()
    inner = parse(lexer)
    _ascend(lexer, closer)
    return inner


def _unary(lexer: Lexer, place: syntax.Place) -> Expression:
    operator = lexer.kind
    if operator in _PREFIXES[lexer.version]:
        operand = _after_operator(lexer)
        return operand if operator == "+" else syntax.Unary(operator, operand, place=place)
    base = _primary(lexer, place)
    if lexer.kind == "[":
        if lexer.version == 2:
            raise lexer.needs_version_3("an index in an expression")
        base = syntax.Index(base, parse_subscripts(lexer), place=place)
    return syntax.Power(base, _after_operator(lexer), place=place) if lexer.kind == "**" else base


def _after_operator(lexer: Lexer) -> Expression:
    """The operand of a prefix operator or of `**`, which each nest to the right."""
    _descend(lexer)
    lexer.advance()
    operand = _unary(lexer, lexer.place())
    lexer.expression_depth -= 1
    return operand


def _primary(lexer: Lexer, place: syntax.Place) -> Expression:
    kind, token = lexer.kind, lexer.token
    if kind == NUMBER:
        number = _number(lexer, place)
        lexer.advance()
        return number
    if kind == NAME or kind == "pow":
        lexer.advance()
        if lexer.kind == "(":
            return _call(lexer, token, place)
        if kind == "pow":
            raise lexer.error("`pow` is a reserved word", "call it, as in `pow(x, 2)`", place)
        return syntax.Name(token, place=place)
    if kind == "(":
        return _bracketed(lexer, parse_expression, ")")
    if lexer.version == 3:
        if kind in SCALAR_TYPES or kind == "array":
            target = parse_classical_type(lexer)
            if lexer.kind != "(":
                raise lexer.unexpected("`(`", "write a cast as `int[8](x)`")
            return syntax.Cast(target, _bracketed(lexer, parse_expression, ")"), place=place)
        if kind in ("true", "false"):
            lexer.advance()
            return syntax.Boolean(kind == "true", place=place)
        if kind == STRING:
            if token[0] != '"' or not _is_grouped(token[1:-1], "01"):
                raise lexer.unexpected("a bit string", 'write a bit string as `"0110"`')
            lexer.advance()
            return syntax.BitString(token[1:-1].replace("_", ""), place=place)
        if kind == HARDWARE:
            return _hardware_qubit(lexer)
        if kind == "measure":
            help = "measure into a variable first, as in `bit b = measure q;`"
            raise lexer.error("a measurement cannot be part of an expression", help)
        lexer.refuse_unsupported()
    raise lexer.unexpected("an expression", "write a number, a name or a `(` here")


def _call(lexer: Lexer, name: str, place: syntax.Place) -> syntax.Call:
    _descend(lexer)
    arguments = parse_arguments(lexer)
    lexer.expression_depth -= 1
    if lexer.version == 2 and (name not in _FUNCTIONS_2 or len(arguments) != 1):
        help = f"use one of {', '.join(_FUNCTIONS_2)} on one argument, or use OpenQASM 3"
        raise lexer.error("OpenQASM 2 has no such function", help, place)
    return syntax.Call(name, arguments, place=place)


def _hardware_qubit(lexer: Lexer) -> syntax.HardwareQubit:
    qubit = syntax.HardwareQubit(_digits(lexer, lexer.token[1:]), place=lexer.place())
    lexer.advance()
    return qubit


def _digits(lexer: Lexer, digits: str) -> int:
    if len(digits) > _MAX_DIGITS:
        help = "no register is that wide; write a smaller number"
        raise limits.exceeded("digits in a number", _MAX_DIGITS, lexer.location(), help)
    return _decimal(digits)


def _number(lexer: Lexer, place: syntax.Place) -> Expression:
    token = lexer.token
    if token.isdecimal() and token.isascii():
        return syntax.Integer(_digits(lexer, token), place=place)
    if token[-1] in "0123456789." and "_" not in token and token[:2] not in _BASES:
        return _real(lexer, token, place)
    number = _newer_number(lexer, token, place)
    if lexer.version == 2:
        raise lexer.needs_version_3(f"the literal {lexer.quoted()}")
    return number


def _newer_number(lexer: Lexer, token: str, place: syntax.Place) -> Expression:
    """A literal with a base, an underscore or a suffix."""
    base = _BASES.get(token[:2])
    if base:
        digits = "0123456789abcdef"[:base]
        if _is_grouped(token[2:], digits + digits.upper()):
            return syntax.Integer(int(token[2:], base), place=place)
    elif _is_grouped(token, "0123456789"):
        return syntax.Integer(_digits(lexer, token.replace("_", "")), place=place)
    elif token.endswith("im"):
        return syntax.Imaginary(_real(lexer, token[:-2], place).value, place=place)
    elif token.lstrip("0123456789._eE+- \t") in _TIME_UNITS:
        raise lexer.unsupported_timing(f"the duration {lexer.quoted()}")
    return _real(lexer, token, place)


def _real(lexer: Lexer, text: str, place: syntax.Place) -> syntax.Real:
    try:
        # As bytes, so that the digits of other scripts are refused.
        value = float(text.encode())
    except ValueError:
        help = "write a number such as `12`, `0.5` or `1e-3`, and a product as `2*pi`"
        raise lexer.error(f"malformed number {lexer.quoted()}", help) from None
    if math.isinf(value):
        message = f"the number {lexer.quoted()} is too large for a real"
        raise lexer.error(message, "a real can be at most about 1.8e308")
    return syntax.Real(value, place=place)
