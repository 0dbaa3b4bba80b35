"""The syntax tree of OpenQASM 2 and 3.

A node is located at its first token, and parentheses leave no node. Whatever can be long without
being nested (operators of one precedence, subscripts, `else if`) is flat, so the depth of a tree
is within a constant factor of the nesting limit. Fields match by position, in the order written.
Nodes are not frozen and compare by identity, because generating those methods slows the import.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from qpleat.diagnostics import Location, Source

Place: TypeAlias = tuple[Source, int, int]
"""A source, line and column: several times cheaper to make than a `Location`."""


class Node:
    """Anything in the tree."""

    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]]
    place: Place

    @property
    def location(self) -> Location:
        source, line, column = self.place
        return source.at(line, column)

    def __repr__(self) -> str:
        shown = (repr(getattr(self, name)) for name in self.__match_args__[:-1])
        return f"{type(self).__name__}({', '.join(shown)})"


# Expressions


@dataclass(slots=True, eq=False, repr=False)
class Integer(Node):
    """An integer literal in any base; never negative, and of any size."""

    value: int
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Real(Node):
    """A finite real literal."""

    value: float
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Imaginary(Node):
    """`2.5im`; `value` is the coefficient."""

    value: float
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Boolean(Node):
    """`true` or `false`."""

    value: bool
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class BitString(Node):
    """`"0110"`: the digits as written, most significant first, without underscores."""

    bits: str
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Name(Node):
    """An identifier. Constants such as `pi` are names too."""

    name: str
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class HardwareQubit(Node):
    """`$3`."""

    index: int
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Unary(Node):
    """`-`, `!` or `~`. A unary plus leaves no node."""

    operator: str
    operand: Expression
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Chain(Node):
    """Binary operators of one precedence, applied from the left; `rest` is not empty."""

    first: Expression
    rest: tuple[tuple[str, Expression], ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Power(Node):
    """`base ** exponent`, or `base ^ exponent` in version 2."""

    base: Expression
    exponent: Expression
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Call(Node):
    """A call of a subroutine or of a built-in function, `sizeof` and `pow` included."""

    name: str
    arguments: tuple[Expression, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Cast(Node):
    """`int[8](operand)`."""

    type: ScalarType | ArrayType
    operand: Expression
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Index(Node):
    """`base[a, b][c]`, with one subscript for each pair of brackets."""

    base: Expression
    subscripts: tuple[Subscript, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Concatenation(Node):
    """`a ++ b`, as the whole value of a declaration, an assignment or a `return`."""

    parts: tuple[Expression, ...]
    place: Place


# Values that stand only in certain places


@dataclass(slots=True, eq=False, repr=False)
class Range(Node):
    """`start:step:stop`, in a subscript or a `for`; it includes `stop`."""

    start: Expression | None
    step: Expression | None
    stop: Expression | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Set(Node):
    """`{a, b}`, as a subscript or in a `for`; not empty."""

    items: tuple[Expression, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class ArrayLiteral(Node):
    """`{a, b}`, as the value of a declaration."""

    items: tuple[Expression | ArrayLiteral, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Measure(Node):
    """`measure operand`, as the value of a declaration, an assignment or a `return`."""

    operand: Operand
    place: Place


# Types


@dataclass(slots=True, eq=False, repr=False)
class ScalarType(Node):
    """`bit`, `int`, `uint`, `float`, `angle`, `bool` or `complex`; `creg` is read as `bit`.

    The size of `complex[float[64]]` is 64, and that of `creg c;` is None.
    """

    name: str
    size: Expression | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class QubitType(Node):
    """`qubit`, `qubit[size]` or a `qreg`."""

    size: Expression | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class ArrayType(Node):
    """`array[element, 2, 3]`."""

    element: ScalarType
    dimensions: tuple[Expression, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class ArrayReferenceType(Node):
    """A `readonly` or `mutable` array parameter; with `#dim = rank`, `dimensions` is empty."""

    element: ScalarType
    dimensions: tuple[Expression, ...]
    rank: Expression | None
    mutable: bool
    place: Place


# Parts of statements


@dataclass(slots=True, eq=False, repr=False)
class Modifier(Node):
    """`ctrl`, `negctrl`, `inv` or `pow`; `pow` always has an argument and `inv` never."""

    name: str
    argument: Expression | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Parameter(Node):
    """A parameter of a subroutine."""

    type: ScalarType | QubitType | ArrayReferenceType
    name: Name
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Case(Node):
    """A `case` of a switch."""

    values: tuple[Expression, ...]
    body: Body
    place: Place


# Statements


@dataclass(slots=True, eq=False, repr=False)
class Include(Node):
    """`include "path";`."""

    path: str
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Unitary(Node):
    """Amazon Braket's `#pragma braket unitary([[a, b], [c, d]]) operands`."""

    rows: tuple[tuple[Expression, ...], ...]
    operands: tuple[Operand, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class QubitDeclaration(Node):
    """`qubit[size] name;` or `qreg name[size];`."""

    name: Name
    size: Expression | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Declaration(Node):
    """A classical variable or a `creg`. `qualifier` is `const`, `input`, `output` or None."""

    qualifier: str | None
    type: ScalarType | ArrayType
    name: Name
    value: Expression | ArrayLiteral | Measure | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Alias(Node):
    """`let name = a ++ b;`, with one part or more."""

    name: Name
    parts: tuple[Expression, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class GateDefinition(Node):
    """A `gate`; the body of an `opaque` gate is None. The body may hold any statement."""

    name: Name
    parameters: tuple[Name, ...]
    qubits: tuple[Name, ...]
    body: Body | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Subroutine(Node):
    """A `def`."""

    name: Name
    parameters: tuple[Parameter, ...]
    result: ScalarType | None
    body: Body
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class GateCall(Node):
    """A gate or `gphase` applied to operands; modifiers are in the order written.

    Only `gphase` can lack operands: `f(x);` is an `ExpressionStatement` in version 3.
    """

    modifiers: tuple[Modifier, ...]
    name: str
    arguments: tuple[Expression, ...]
    operands: tuple[Operand, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class GateRun(Node):
    """Plain gate statements that the parser's `scan` hook skipped: `source.text[start:end]`."""

    source: Source
    start: int
    end: int
    line: int
    names: Sequence[str]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Measurement(Node):
    """`measure operand;`, `measure operand -> target;` or `target = measure operand;`."""

    operand: Operand
    target: Name | Index | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Reset(Node):
    """`reset operand;`."""

    operand: Operand
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Barrier(Node):
    """`barrier a, b;`; without operands it covers every qubit."""

    operands: tuple[Operand, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Nop(Node):
    """`nop a, b;`, which uses qubits and does nothing."""

    operands: tuple[Operand, ...]
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Assignment(Node):
    """`target = value;`. `operator` is None, or `+` for `+=` and so on.

    The value is a `Measure` only with an operator: without one that is a `Measurement`.
    """

    target: Name | Index
    operator: str | None
    value: Expression | Measure
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class ExpressionStatement(Node):
    """An expression whose value is dropped, such as a call."""

    expression: Expression
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Block(Node):
    """A bare `{ }` scope."""

    body: Body
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class If(Node):
    """`if` and every `else if` after it, as (condition, body); `otherwise` may be empty."""

    branches: tuple[tuple[Expression, Body], ...]
    otherwise: Body
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Switch(Node):
    """A `switch`; `default` is None when it is not written."""

    subject: Expression
    cases: tuple[Case, ...]
    default: Body | None
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class For(Node):
    """`for type variable in values`. A range here has both its ends."""

    type: ScalarType
    variable: Name
    values: Range | Set | Expression
    body: Body
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class While(Node):
    """`while (condition)`."""

    condition: Expression
    body: Body
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Break(Node):
    """`break;`."""

    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Continue(Node):
    """`continue;`."""

    place: Place


@dataclass(slots=True, eq=False, repr=False)
class End(Node):
    """`end;`."""

    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Fail(Node):
    """An `end` that qpleat wrote for a failure."""

    message: str
    place: Place


@dataclass(slots=True, eq=False, repr=False)
class Return(Node):
    """`return;` or `return value;`."""

    value: Expression | Measure | None
    place: Place


Expression: TypeAlias = (
    Integer
    | Real
    | Imaginary
    | Boolean
    | BitString
    | Name
    | HardwareQubit
    | Unary
    | Chain
    | Power
    | Call
    | Cast
    | Index
    | Concatenation
)

Statement: TypeAlias = (
    Include
    | QubitDeclaration
    | Unitary
    | Declaration
    | Alias
    | GateDefinition
    | Subroutine
    | GateCall
    | GateRun
    | Measurement
    | Reset
    | Barrier
    | Nop
    | Assignment
    | ExpressionStatement
    | Block
    | If
    | Switch
    | For
    | While
    | Break
    | Continue
    | End
    | Fail
    | Return
)

Operand: TypeAlias = Name | Index | HardwareQubit
"""The base of an `Index` that is an operand or a target is a `Name`."""
Subscript: TypeAlias = tuple[Expression | Range, ...] | Set
Body: TypeAlias = tuple[Statement, ...]
