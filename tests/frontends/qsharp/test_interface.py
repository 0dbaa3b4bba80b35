"""Values on their way between Python and Q#."""

import numpy as np
import pytest
from simulate import distribution

import qpleat
from qpleat.qsharp import Pauli, Result

LIBRARY = qpleat.qsharp.loads("""
    struct Point { X : Int, Y : Double }
    newtype Wrapped = Int;
    function Same<'T>(x : 'T) : 'T { x }
    function Shift(p : Point) : Point { new Point { ...p, X = p.X + 1 } }
    function Unwrap(w : Wrapped) : Int { w! }
    function Adder(n : Int) : Int -> Int { x -> x + n }
    function Total(xs : Double[]) : Double { Std.Arrays.Fold((a, b) -> a + b, 0.0, xs) }
    function Square(n : BigInt) : BigInt { n * n }
    function Listed(r : Range) : Int[] { mutable xs = []; for i in r { xs += [i]; } xs }
    function Twice<'T : Add>(x : 'T) : 'T { x + x }
    function Nothing() : Unit {}
    operation Flip(bits : Bool[], qs : Qubit[]) : Result[] {
        ApplyPauliFromBitString(PauliX, true, bits, qs);
        MeasureEachZ(qs)
    }
""")
value = LIBRARY.eval


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('(1, 2.5, true, "a", ())', (1, 2.5, True, "a", ())),
        ("[[One], [Zero]]", [[Result.One], [Result.Zero]]),
        ("PauliY", Pauli.PauliY),
        ("2L ^ 100", 2**100),
        ("5..-2..1", range(5, 0, -2)),
        ("Shift(Point(1, 0.5))", (2, 0.5)),
    ],
)
def test_values_come_out_and_go_back(text, expected):
    assert repr(value(text)) == repr(value("Same")(expected)) == repr(expected)


def test_arguments_follow_their_types():
    assert value("Shift")({"Y": 1, "X": 2}) == value("Shift")(2, 1.0) == (3, 1.0)
    assert value("Unwrap")(4) == value("Twice")(2) == 4
    assert value("Total")(np.arange(4)) == value("Total")([1, 5.0]) == 6.0
    assert value("Square")(2**70) == 2**140
    assert value("Listed")(range(7, 0, -3)) == [7, 4, 1]
    assert value("Std.Math.AbsComplex")(3 + 4j) == 5.0
    assert value("Nothing")() == ()


def test_callables_come_out_and_go_back():
    add = value("Adder")(2)
    assert add(3) == 5
    assert value("Std.Arrays.Mapped")(add, [1, 2]) == [3, 4]
    assert value("Same")(add)(4) == 6
    assert value("[Adder(1), Adder(5)]")[1](1) == 6
    assert qpleat.qsharp.loads("").eval("Std.Arrays.Mapped")(add, [0]) == [2]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Adder", (1.0,)),
        ("Adder", (True,)),
        ("Adder", (2**63,)),
        ("Adder", ()),
        ("Adder", (1, 2)),
        ("Total", ("12",)),
        ("Total", ([None],)),
        ("Total", ([10**400],)),
        ("Shift", ({"X": 1},)),
        ("Same", (object(),)),
        ("Same", ([1, "a"],)),
        ("Std.Math.Max", ([1.5],)),
        ("Std.Arrays.Mapped", (abs, [1])),
        ("Std.Arrays.Mapped", (value("Adder(1)"), ["a"])),
        ("Std.Arrays.Mapped", (value("H"), [1])),
    ],
)
def test_a_wrong_argument_is_refused(name, arguments):
    with pytest.raises(qpleat.CompileError) as caught:
        value(name)(*arguments)
    assert caught.value.code == "TypeMismatch"


@pytest.mark.parametrize("argument", [True, (1, 2), Result.One])
def test_a_type_parameter_keeps_its_bounds(argument):
    with pytest.raises(qpleat.CompileError) as caught:
        value("Twice")(argument)
    assert caught.value.code == "MissingClass"


def test_qubits_keep_their_order():
    first, second = qpleat.qubits(2), qpleat.qubits(1)
    program = value("Flip").program([True, False], [second[0], first[1]])
    assert distribution(program) == {"10": 1.0}
    assert "x qs_1[0];" in qpleat.dumps(program)
    assert qpleat.count(program).qubits == 3


@pytest.mark.parametrize("text", ["{ use q = Qubit(); H(q); }", "{ use q = Qubit(); M(q) }"])
def test_what_uses_qubits_has_no_value(text):
    with pytest.raises(qpleat.CompileError) as caught:
        value(text)
    assert caught.value.code == "NotClassical"
