"""Classical programs mean what they mean to the QDK."""

import pytest
from classical_qsharp import PRELUDE, random_function
from qdk import qsharp

import qpleat.qsharp
from qpleat.diagnostics import CompileError

FAILS = "fails"


def compare(functions):
    """Each is named F and its position. Gives how many ran to their end."""
    text = PRELUDE + "".join(functions)
    qsharp.init()
    qsharp.eval(text)
    library = qpleat.qsharp.loads(text)
    finished = 0
    for position, function in enumerate(functions):
        try:
            expected = qsharp.eval(f"F{position}()")
            finished += 1
        except qsharp.QSharpError:
            expected = FAILS
        try:
            actual = library.eval(f"F{position}()")
        except CompileError:
            actual = FAILS
        assert actual == expected, function
    return finished


@pytest.mark.parametrize("batch", range(4))
def test_random_programs(batch):
    assert compare([random_function(f"F{i}", 25 * batch + i) for i in range(25)]) > 5


def test_corners_of_complex_numbers_and_of_text():
    values = [
        *("(1.0 - 0.0i)!", "(-0.0 + 0.0i)!", "((1.0 + 2.0i) / 0.0i)!", "(0.0i ^ 0.0i)!"),
        *("((1.0 + 2.0i) ^ (2.0 + 0.0i))!", "((1.0 + 2.0i) ^ (0.5 - 3.0i))!"),
        *("...", "1...", "...1", "...2...", "1..2...", "...2..5", "[(1,)]"),
    ]
    template = 'function F{}() : String {{ $"{{{}}}" }}\n'
    assert compare([template.format(*case) for case in enumerate(values)]) == len(values) - 1


def test_corners_of_indexing_and_of_the_order_of_operands():
    bodies = [
        "x[-3]",
        "x[-4]",
        "x[-2..1]",
        "x[-4..1]",
        "x[...-1..-2]",
        "x[0..0..1]",
        "x w/ -1 <- 5",
        "x w/ -1..0 <- [5, 6]",
        "for i in 0..0..2 { x += [i]; } x",
        "x += { x = [5]; [6] }; x",
        "x = x + { x = [5]; [6] }; x",
        "mutable n = 1; n += { n = 5; 1 }; n",
        "x w/ 0 <- { x = [5, 6]; 7 }",
        "x w/ { x = [5, 6]; 0 } <- 7",
        "x[{ x = [5, 6]; 0 }]",
    ]
    template = 'function F{}() : String {{ mutable x = [1, 2, 3]; let y = {{ {} }}; $"{{y}}" }}\n'
    assert compare([template.format(*case) for case in enumerate(bodies)]) == 11
