"""Functors on callable values that are held in Python, seen in QIR and in the static circuit."""

import itertools
import json
import math
import re

import pyqir
import pytest
from qdk_oracle import qdk

import qpleat

TEXT = """
function Half(x : Double) : Double { x / 2.0 }
operation Turn(angle : Double, q : Qubit) : Unit is Adj + Ctl { Rx(angle, q); }
operation TurnBy(f : Double -> Double, angle : Double, q : Qubit) : Unit is Adj { Rx(f(angle), q); }
operation Run(op : (Double, Qubit) => Unit is Adj, angle : Double, q : Qubit) : Unit is Adj {
    op(angle, q);
}
operation Marked<'T>(extra : 'T, q : Qubit) : Unit is Adj + Ctl {
    body (...) { Rx(0.5, q); }
    adjoint (...) { Rx(1.5, q); }
    controlled (cs, ...) { for c in cs { CNOT(c, q); } Rx(2.5, q); }
    controlled adjoint (cs, ...) { H(q); Rx(3.5, q); for c in cs { CNOT(c, q); } }
}
operation Counting<'T>(extra : 'T) : Unit is Ctl {
    body (...) {}
    controlled (cs, ...) { Rx(Std.Convert.IntAsDouble(Length(cs)), cs[0]); }
}
operation Failing<'T>(which : Int, extra : 'T) : Unit is Adj + Ctl {
    body (...) { if which != 0 { fail "body"; } }
    adjoint (...) { if which != 1 { fail "adjoint"; } }
    controlled (cs, ...) { if which != 2 { fail "controlled"; } }
    controlled adjoint (cs, ...) { if which != 3 { fail "both"; } }
}
operation Idle<'T>(extra : 'T, q : Qubit) : Unit is Ctl { body (...) {} controlled (cs, ...) {} }
operation Neither<'T>(extra : 'T) : Unit {}
operation OnlyAdj<'T>(extra : 'T) : Unit is Adj {}
operation OnlyCtl<'T>(extra : 'T) : Unit is Ctl {}
function Closing(angle : Double) : Qubit => Unit is Adj + Ctl { q => Marked(angle, q) }
"""
LIBRARY = qpleat.qsharp.loads(TEXT)
value = LIBRARY.eval


def line_of(words):
    return TEXT[: TEXT.index(words)].count("\n") + 1


def in_qir(text):
    module = pyqir.Module.from_ir(pyqir.Context(), text)
    main = next(filter(pyqir.is_entry_point, module.functions))
    for call in (each for block in main.basic_blocks for each in block.instructions):
        if isinstance(call, pyqir.Call) and (gate := re.search("qis__(.+)__", call.callee.name)):
            is_angle = [isinstance(each, pyqir.FloatConstant) for each in call.args]
            pairs = zip(call.args, is_angle, strict=True)
            yield gate[1], *[each.value if angle else pyqir.ptr_id(each) for each, angle in pairs]


def in_circuit(text):
    for column in json.loads(text)["componentGrid"]:
        for part in column["components"]:
            controls = [each["qubit"] for each in part.get("controls", [])]
            targets = [each["qubit"] for each in part["targets"]]
            name = "c" * len(controls) + part["gate"].lower()
            yield name, *map(float, part.get("args", [])), *controls, *targets


@pytest.fixture(params=[("qir", in_qir), ("circuit", in_circuit)], ids=["qir", "circuit"])
def gates(request):
    format, read = request.param

    def gates(callable, *arguments):
        program = qpleat.compile(callable.program(*arguments), "logical", 0)
        return list(read(qpleat.dumps(program, format)))

    return gates


@pytest.fixture(params=["7", "Half", "Adjoint Turn", "Closing(0.5)"])
def extra(request):
    """An argument that is plain, or is a callable."""
    return value(request.param)


@pytest.fixture
def qs():
    return qpleat.qubits(4)


def error_of(action, *arguments):
    with pytest.raises(qpleat.CompileError) as caught:
        action(*arguments)
    return caught.value


def test_an_adjoint_does_not_run_the_body(gates, extra):
    assert gates(value("Failing"), 0, extra) == []
    assert "adjoint" in error_of(gates, value("Failing").adjoint, 0, extra).message


def test_an_adjoint_with_plain_arguments(gates, qs):
    assert gates(value("Turn").adjoint, 0.25, qs[1]) == [("rx", -0.25, 1)]
    assert gates(value("Adjoint Turn"), 0.25, qs[1]) == [("rx", -0.25, 1)]
    assert gates(value("Adjoint Turn").adjoint, 0.25, qs[1]) == [("rx", 0.25, 1)]


def test_an_adjoint_with_a_callable_argument(gates, qs):
    assert gates(value("TurnBy").adjoint, value("Half"), 0.25, qs[0]) == [("rx", -0.125, 0)]


def test_explicit_specialisations_are_selected(gates, extra, qs):
    marked, input = value("Marked"), (extra, qs[0])
    assert gates(marked, *input) == [("rx", 0.5, 0)]
    assert gates(marked.adjoint, *input) == [("rx", 1.5, 0)]
    assert gates(marked.controlled, [qs[1]], input) == [("cx", 1, 0), ("rx", 2.5, 0)]
    assert gates(marked.controlled, [], input) == [("rx", 2.5, 0)]
    both = [("h", 0), ("rx", 3.5, 0), ("cx", 1, 0)]
    assert gates(marked.controlled.adjoint, [qs[1]], input) == both


def test_each_layer_peels_one_tuple(gates, extra, qs):
    twice = value("Counting").controlled.controlled
    assert gates(twice, [qs[2]], (qs[:2], extra)) == [("rx", 3.0, 2)]
    assert gates(twice.controlled, [], ([qs[3]], ([], extra))) == [("rx", 1.0, 3)]
    assert error_of(gates, twice, [qs[2]], extra).code == "TypeMismatch"


@pytest.mark.parametrize("order", sorted(set(itertools.permutations("acc"))), ids="".join)
def test_functors_stack_in_any_order_and_keep_the_order_of_gates(gates, extra, qs, order):
    targets = [
        (value("Marked"), (extra, qs[0])),
        (value("Marked(Half, _)"), qs[0]),
        (value("q => Marked(1, q)"), qs[0]),
        (value("Closing")(0.5), qs[0]),
    ]
    expected = [("h", 0), ("rx", 3.5, 0), ("cx", 3, 0), ("cx", 1, 0), ("cx", 2, 0)]
    for target, input in targets:
        for letter in order:
            target = target.adjoint if letter == "a" else target.controlled
        assert gates(target, [qs[3]], (qs[1:3], input)) == expected


def test_functors_stack_on_those_inside_a_partial_application(gates, qs):
    partial = value("Controlled Adjoint Marked(_, (1, _))")
    expected = [("cx", 2, 0), ("cx", 1, 0), ("rx", 2.5, 0)]
    assert gates(partial.adjoint.controlled, [qs[2]], ([qs[1]], qs[0])) == expected


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product((1, -1), repeat=2)))
def test_functors_of_target_and_argument_stay_apart(gates, qs, outer, inner):
    run, turn = value("Run"), value("Turn")
    found = gates(
        run if outer > 0 else run.adjoint, turn if inner > 0 else turn.adjoint, 0.25, qs[0]
    )
    assert found == [("rx", 0.25 * outer * inner, 0)]


def test_other_specialisations_are_not_evaluated(gates, extra):
    failing = value("Failing")
    assert gates(failing.adjoint, 1, extra) == []
    assert gates(failing.controlled, [], (2, extra)) == []
    assert gates(failing.adjoint.controlled, [], (3, extra)) == []


@pytest.mark.parametrize(
    ("name", "functors"),
    [
        ("Neither", "adjoint"),
        ("Neither", "controlled"),
        ("OnlyAdj", "controlled"),
        ("OnlyAdj", "adjoint controlled"),
        ("OnlyCtl", "controlled adjoint"),
    ],
)
def test_an_unsupported_functor_is_refused(gates, extra, name, functors):
    target, argument = value(name), extra
    for functor in functors.split():
        target = getattr(target, functor)
        argument = ([], argument) if functor == "controlled" else argument
    error = error_of(gates, target, argument)
    assert error.code == "InvalidRuntimeCallableFunctor"
    assert error.location.line == line_of(f"operation {name}")


@pytest.mark.parametrize(
    "text",
    ["Half", "x -> x + 1.0", "x => Neither(x + 1.0)", "{ let f : Double => Unit = OnlyCtl(_); f }"],
)
def test_functions_and_closures_may_lack_a_functor(gates, text):
    assert error_of(gates, value(text).adjoint, 1.0).code == "InvalidRuntimeCallableFunctor"


@pytest.mark.parametrize(
    "body", ["Reset(q)", "{ let r = M(q); }", "if M(q) == One { X(q); }", "ResetAll([q])"]
)
def test_a_closure_that_measures_has_no_functor(gates, qs, body):
    closure = value(f"q => {body}")
    assert error_of(gates, closure.adjoint, qs[0]).code == "InvalidRuntimeCallableFunctor"
    assert error_of(gates, closure.controlled, [], qs[0]).code == "InvalidRuntimeCallableFunctor"


def test_an_argument_may_lack_a_functor(gates, qs):
    for argument in (value("(x, q) => { Rx(x, q); Reset(q); }"), value("Half").adjoint):
        error = error_of(gates, value("Run"), argument, 0.25, qs[0])
        assert error.code == "InvalidRuntimeCallableFunctor"


@pytest.mark.parametrize("indices", [(0, 0, 2), (0, 1, 0), (0, 1, 1)])
def test_a_repeated_qubit_is_located_at_the_callable(gates, extra, qs, indices):
    outer, inner, target = (qs[index] for index in indices)
    twice = value("Idle").controlled.controlled
    error = error_of(gates, twice, [outer], ([inner], (extra, target)))
    assert "qubits in invocation are not unique" in error.message
    assert error.location.line == line_of("operation Idle")


def test_a_failure_is_at_its_own_line(gates, extra):
    failing, input = value("Failing"), (4, extra)
    for target, argument, word in [
        (failing, input, "body"),
        (failing.adjoint, input, "adjoint"),
        (failing.controlled, ([], input), "controlled"),
        (failing.controlled.adjoint, ([], input), "both"),
    ]:
        error, line = error_of(gates, target, argument), line_of(f'fail "{word}"')
        column = TEXT.splitlines()[line - 1].index("fail") + 1
        assert error.code == "ProgramFailed"
        assert (error.location.line, error.location.column) == (line, column)


@pytest.mark.parametrize("adjoint", ["", "adjoint self;", "adjoint (...) { Rx(0.7, q); }"])
@pytest.mark.parametrize("controlled", ["", "controlled (cs, ...) { Rx(1.3, q); }"])
@pytest.mark.parametrize("both", ["", "auto", "self", "invert", "distribute"])
def test_a_generated_specialisation_comes_from_where_the_qdk_takes_it(adjoint, controlled, both):
    both = both and f"controlled adjoint {both};"
    text = f"""
        operation F(q : Qubit) : Unit is Adj + Ctl {{
            body (...) {{ Rx(0.2, q); }} {adjoint} {controlled} {both}
        }}"""
    qdk.init()
    qdk.eval(text + "use q = Qubit(); Controlled Adjoint F([], q);")
    zero, one = qdk.dump_machine().as_dense_state()
    program = qpleat.qsharp.loads(text).eval("F").controlled.adjoint.program([], *qpleat.qubits(1))
    ((_, angle, _),) = in_circuit(qpleat.dumps(program, "circuit"))
    assert angle == pytest.approx(-2 * math.atan((one / zero).imag))
