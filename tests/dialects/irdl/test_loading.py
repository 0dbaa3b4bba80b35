import gc
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
from mlir_verdicts import accepts

from qpleat import CompileError, ir
from qpleat.diagnostics import UNKNOWN, Source
from qpleat.dialects import irdl, standard_context
from qpleat.ir import Context, Trait
from qpleat.ir.printer import program_text

CMATH = (Path(__file__).parents[3] / "examples/cmath.irdl").read_text()
F32 = ir.Type("builtin.f32")
FAMILIES = "irdl.type pair { irdl.parameters(x: Any, y: Any) }"
NORM = """\
%x = "other.make"() : () -> f32
%c = "cmath.create"(%x, %x) : (f32, f32) -> !cmath.complex<f32>
%n = "cmath.norm"(%c) : (!cmath.complex<f32>) -> f32
"""


def loaded(text, context=None):
    context = context or Context(allow_unregistered=True)
    irdl.load(context, text)
    return context


def defining(body, context=None):
    return loaded(f"irdl.dialect d {{ irdl.operation o {{ {body} }} {FAMILIES} }}", context)


def giving(types, rest=""):
    return f'"d.o"() {rest} : () -> ({types})'


def failure(action, *arguments):
    with pytest.raises(CompileError) as caught:
        action(*arguments)
    return caught.value


def test_the_two_spellings_build_the_same_operations():
    compact = """irdl.dialect d { irdl.operation o {
        irdl.constraint_vars(T: AnyOf<f32, AllOf<AnyInteger, Any>>)
        irdl.operands(x: optional d.box<?T>)
        irdl.attributes(k: #d.tag)
        irdl.regions(body: Region(?T) with size 1)
    } }"""
    long = """irdl.dialect @d { irdl.operation @o {
        %0 = irdl.is f32
        %1 = irdl.base "!builtin.integer"
        %2 = irdl.any
        %3 = irdl.all_of(%1, %2)
        %T = irdl.any_of(%0, %3)
        %4 = irdl.parametric @d::@box<%T>
        irdl.operands(x: optional %4)
        %5 = irdl.base @d::@tag
        irdl.attributes {"k" = %5}
        %6 = irdl.region(%T) with size 1
        irdl.regions(body: %6)
    } }"""
    first, second = (standard_context().parse(text) for text in (compact, long))
    assert program_text(first, locations=False) == program_text(second, locations=False)


@pytest.mark.parametrize(
    ("body", "good", "bad"),
    [
        ("irdl.results(x: variadic AnyOf<i1, i8>)", "i1, i8, i1", "i1, i2"),
        ("irdl.constraint_vars(T) irdl.results(x: variadic ?T)", "i8, i8", "i1, i8"),
        (
            "irdl.constraint_vars(T) irdl.results(x: variadic d.pair<?T, Any>)",
            "!d.pair<i1, i1>, !d.pair<i1, i8>",
            "!d.pair<i1, i1>, !d.pair<i8, i1>",
        ),
        ("irdl.constraint_vars(T, U: ?T) irdl.results(x: ?T, y: ?U)", "i1, i1", "i1, i8"),
        (
            "irdl.constraint_vars(T) irdl.results(x: d.pair<d.pair<?T, 3>, ?T>)",
            "!d.pair<!d.pair<i1, 3>, i1>",
            "!d.pair<!d.pair<i1, 3>, i8>",
        ),
        (
            "irdl.constraint_vars(T)"
            " irdl.results(x: AnyOf<d.pair<?T, i1>, d.pair<Any, ?T>>, y: ?T)",
            "!d.pair<f32, f64>, f64",
            "!d.pair<f32, f64>, f32",
        ),
        (
            'irdl.constraint_vars(W) irdl.results(x: builtin.integer<?W, "signed">,'
            " y: builtin.integer<?W, Any>)",
            "si7, ui7",
            "si7, ui8",
        ),
        ("irdl.results(x: builtin.complex<AnyFloat>)", "complex<bf16>", "complex<i8>"),
        ("irdl.results(x: builtin.tensor<Any, index>)", 'tensor<?x2xindex, "e">', "tensor<2xi1>"),
    ],
)
def test_compact_constraints(body, good, bad):
    context = defining(body)
    assert (accepts(context, giving(good)), accepts(context, giving(bad))) == (True, False)


def test_optional_attributes_and_variadic_regions():
    context = defining(
        "irdl.attributes(k: optional #builtin.string) irdl.regions(cases: variadic Region)"
    )
    assert len(context.parse(giving("", "({}, {}, {})")).body.first.cases) == 3
    assert not accepts(context, giving("", "{k = 1}"))


def test_an_error_names_everything():
    text = NORM + '%m = "cmath.mul"(%c, %n) : (!cmath.complex<f32>, f32) -> f32\n'
    error = failure(loaded(CMATH).parse, Source("p.mlir", text))
    assert (error.code, str(error.location)) == ("InvalidIR", "p.mlir:4:1")
    assert error.message == (
        "'cmath.mul': operand 1 ('rhs') must be ?C: !cmath.complex"
        " (with ?C = !cmath.complex<f32>), found f32"
    )
    error = failure(loaded(CMATH).parse, '"other.make"() : () -> !cmath.complex<i8>')
    assert (
        error.message == "parameter 'element' of !cmath.complex must be AnyOf<f32, f64>, found i8"
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("irdl.results(x: ?T)", "no variable ?T"),
        ("irdl.constraint_vars(T: ?T)", "no variable ?T"),
        ("irdl.constraint_vars(T, T)", "already declared"),
        ("irdl.results(x: Even)", 'no constraint named "Even"'),
        ('%0 = irdl.c_pred "Even"', 'no constraint named "Even"'),
        ("irdl.results(x: d.pair<i1>)", "takes 2 parameter(s), found 1"),
        ("irdl.results(x: d.missing)", "@d::@missing is not a type"),
        ("irdl.results(x: AnyOf<>)", "at least one"),
        ("irdl.attributes(k: variadic Any)", "not variadic"),
        ('"irdl.constraint_vars"() : () -> !irdl.attribute', "no generic form"),
        ("%0 = unrealized_conversion_cast to !irdl.attribute irdl.results(x: %0)", "no constraint"),
        ("irdl.results(x: " + "AllOf<" * 300, "limit of 200"),
    ],
)
def test_a_malformed_dialect_registers_nothing(body, message):
    context = Context()
    text = f"{CMATH}\nirdl.dialect d {{ {FAMILIES} irdl.operation o {{ {body} }} }}"
    error = failure(irdl.load, context, text)
    assert message in error.message
    assert error.location.line == text.count("\n") + 1
    assert list(context.dialects) == ["builtin"]


def test_a_context_loads_what_it_parsed_and_keeps_it():
    context, other = standard_context(), standard_context()
    (dialect,) = irdl.load(context, context.parse(CMATH))
    assert context.dialects["cmath"] is dialect
    assert other.operation("cmath.mul") is None
    assert "already registered" in failure(irdl.load, context, CMATH).message
    loaded("irdl.dialect cmath { irdl.type complex { irdl.parameters(x: i8) } }", other)
    assert other.type("cmath.complex").mismatch([F32])
    assert not context.type("cmath.complex").mismatch([F32])


def test_loaded_classes_go_with_their_context():
    context = loaded(CMATH)
    context.parse(NORM)
    cls = weakref.ref(context.operation("cmath.norm"))
    del context
    gc.collect()
    assert cls() is None


def test_definitions_refer_to_registered_dialects():
    context = defining(
        "irdl.results(x: cmath.complex<f64>, y: quantum.qreg<2>, z: quantum.qubit)",
        loaded(CMATH, standard_context()),
    )
    assert accepts(context, giving("!cmath.complex<f64>, !quantum.qreg<2>, !quantum.qubit"))
    assert not accepts(context, giving("!cmath.complex<f64>, !quantum.qreg<3>, !quantum.qubit"))


def test_traits():
    context = loaded("""irdl.dialect d {
        irdl.operation end attributes {terminator}
        irdl.operation plain attributes {pure}
        irdl.operation scope { irdl.regions(body: Region) }
        irdl.operation open attributes {no_terminator} { irdl.regions(body: Region) }
    }""")
    assert context.operation("d.plain").traits == {Trait.PURE}
    assert not context.operation("d.scope").traits
    holding = '"d.{}"() ({{ "d.{}"() : () -> () }}) : () -> ()'.format
    assert accepts(context, holding("scope", "end"))
    assert accepts(context, holding("open", "plain"))
    assert "must end in a terminator" in failure(context.parse, holding("scope", "plain")).message


def test_fields_whose_names_are_taken():
    context = defining("""
        irdl.operands(name: Any, name_: Any, in: optional Any, successors: variadic Any)
        irdl.results(results: Any, elementType: Any)
        irdl.attributes("name": Any, "a.b": Any, "__slots__": Any, location: Any)
    """)
    a, b = ir.Block([ir.I1, F32]).arguments
    cls = context.operation("d.o")
    attributes = {"a.b": 1, "__slots__": 2, "location": 3, "name___": 4}
    op = cls.create(
        UNKNOWN, name=a, name_=b, successors_=[b], results=F32, elementType=F32, **attributes
    )
    assert (op.name, op["name"], op.name__, op.name_, op.in_) == ("d.o", a, a, b, None)
    assert (op.results_, op.elementType) == op.results
    assert (op["a.b"], op["__slots__"], op.location_, op.attributes["name"]) == (1, 2, 3, 4)
    op.in_ = a
    assert op.clone()["in"] is a
    assert list(op.attributes["operand_segment_sizes"]) == [1, 1, 1, 1]


def test_pickling_here_and_in_another_process():
    context = loaded(CMATH, Context(standard_context().dialects.values()))
    program = context.parse(
        NORM.replace('"other.make"() : () -> f32', "unrealized_conversion_cast to f32")
    )
    data = pickle.dumps(program)
    assert type(pickle.loads(data).body.last) is context.operation("cmath.norm")
    script = (
        "import pickle, sys; program = pickle.load(sys.stdin.buffer); program.verify();"
        "assert program.body.last.number; pickle.dump(program.clone(), sys.stdout.buffer)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], input=data, capture_output=True, check=True
    )
    returned = pickle.loads(run.stdout)
    assert str(returned) == str(program)
    assert type(returned.body.last) is context.operation("cmath.norm")


def test_a_users_constraint():
    context = Context()
    context.register_constraint("Even", lambda value: isinstance(value, int) and value % 2 == 0)
    defining(
        'irdl.results(x: builtin.integer<Even, Any>) irdl.attributes(k: Pred<"Even">)', context
    )
    assert accepts(context, giving("i8", "{k = 2}"))
    assert not accepts(context, giving("i7", "{k = 2}"))
    assert "'k' must be Even, found 3" in failure(context.parse, giving("i8", "{k = 3}")).message
    assert Context().constraint("Even") is None


class Bytes(ir.TypeWrapper):
    name = "memory.bytes"
    parameter_count = 1

    def matches(self, value):
        return isinstance(value, ir.IntegerType) and value.width % 8 == 0

    def parameters_of(self, value):
        return (value.width // 8,)

    def instantiate(self, parameters):
        return ir.IntegerType(8 * parameters[0])


def test_a_users_wrapper():
    context = Context()
    context.register_wrapper(Bytes())
    defining(
        "irdl.constraint_vars(N) irdl.results(x: memory.bytes<?N>, y: d.pair<?N, Any>)", context
    )
    assert accepts(context, giving("i16, !d.pair<2, i1>"))
    assert not accepts(context, giving("i16, !d.pair<16, i1>"))
    assert not accepts(context, giving("i17, !d.pair<2, i1>"))
    assert Context().wrapper("!memory.bytes") is None


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("!builtin.integer", "ui3"),
        ("!builtin.integer", "i64"),
        ("!builtin.f32", "f32"),
        ("!builtin.function", "(i1) -> f32"),
        ("!builtin.tuple", "tuple<i1, f32>"),
        ("!builtin.vector", "vector<[2]x3xf32>"),
        ("!builtin.unranked_tensor", "tensor<*xf32>"),
        ("!cmath.complex", "!cmath.complex<f32>"),
    ],
)
def test_wrappers_take_apart_and_put_together(label, text):
    context = loaded(CMATH)
    type = context.parse(f'"other.make"() : () -> ({text})').body.first.results[0].type
    wrapper = context.wrapper(label)
    parameters = wrapper.parameters_of(type)
    assert wrapper.matches(type) and not wrapper.matches(ir.Type("builtin.none"))
    assert len(parameters) == wrapper.parameter_count
    assert wrapper.instantiate(parameters) is type
    with pytest.raises(TypeError):
        wrapper.instantiate([*parameters, 1])


@pytest.mark.parametrize(
    "step",
    [
        "%c{n} = irdl.any_of(%c{m}, %c{m})",
        "%c{n} = irdl.all_of(%c{m}, %c{m}) {{fresh}}",
        "%l{n} = irdl.all_of(%c{m}, %no) %c{n} = irdl.any_of(%l{n}, %c{m})",
        "%v{n} = irdl.any %l{n} = irdl.all_of(%v{n}, %v{n}, %c{m}, %no)"
        " %c{n} = irdl.any_of(%l{n}, %c{m})",
    ],
)
def test_shared_constraints_are_not_unfolded(step):
    depth = 198 // (1 + ("%l" in step))
    chain = " ".join(step.format(n=n + 1, m=n) for n in range(depth))
    context = defining(f"%no = irdl.is i7 %c0 = irdl.is i1 {chain} irdl.results(x: %c{depth})")
    assert accepts(context, giving("i1"))
    message = failure(context.parse, giving("i2")).message
    assert message.endswith("found i2") and len(message) < 1000
    assert sum(1 for _ in irdl.export(context.dialects["d"]).walk()) < 10 * depth


def test_a_deep_definition_can_be_pickled():
    chain = " ".join(f"%c{n + 1} = irdl.all_of(%c{n}, %c{n})" for n in range(198))
    cls = defining(f"%c0 = irdl.is i1 {chain} irdl.results(x: %c198)").operation("d.o")
    assert pickle.loads(pickle.dumps(cls)) is cls


def test_a_search_that_cannot_be_shortened_is_refused():
    variables = " ".join(f"%v{n} = irdl.any" for n in range(30))
    everything = ", ".join(f"%v{n}" for n in range(30))
    chain = " ".join(
        f"%l{n} = irdl.all_of(%v{n}, %c{n}) %c{n + 1} = irdl.any_of(%l{n}, %c{n})"
        for n in range(30)
    )
    context = defining(
        f"{variables} %no = irdl.is i7 %c0 = irdl.all_of(%no, {everything}) {chain}"
        " irdl.results(x: %c30)"
    )
    assert "limit of 1,000,000 steps" in failure(context.parse, giving("i1")).message
