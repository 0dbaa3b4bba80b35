import subprocess
import sys

import pytest

from qpleat import CompileError
from qpleat.diagnostics import Source
from qpleat.frontends.qsharp import library, syntax
from qpleat.frontends.qsharp.package import package_of

OTHERS = """
namespace A { function F() : Int { 1 } }
namespace A.Sub { function F() : Int { 2 } }
namespace C { function F() : Int { 3 } internal function Hidden() : Int { 4 } }
namespace Re { export A.F, C.F as G, A.Sub as Space; }
namespace Again { open Re; export G; }
"""
OWN = "function F() : Int { 5 }"


def package(text):
    return package_of([Source("a.qs", text)])


def error_of(text):
    with pytest.raises(CompileError) as caught:
        package(text)
    return caught.value


def walk(node):
    yield node
    for child in node.children():
        yield from walk(child)


# Each case gives items of `B` and a body that calls something; what is called returns a literal.
@pytest.mark.parametrize(
    ("items", "body", "expected"),
    [
        ("", "A.F()", 1),
        ("", "F()", "Undefined"),
        ("", "C.Hidden()", 4),
        ("open A;", "F()", 1),
        ("open A;", "Sub.F()", 2),
        ("open A; open A;", "F()", 1),
        ("open A; open C;", "F()", "Ambiguous"),
        ("open A; open Re;", "F()", 1),
        ("open A as N;", "N.F()", 1),
        ("open A as N;", "F()", "Undefined"),
        ("open A as N; open C as N;", "N.Hidden()", 4),
        ("open A as N; open C as N;", "N.F()", "Ambiguous"),
        ("open Nowhere;", "A.F()", "Undefined"),
        (f"open A; {OWN}", "F()", 5),
        (f"import A.F; {OWN}", "F()", "Redefined"),
        (f"{OWN} {OWN}", "F()", "Redefined"),
        (f"{OWN} struct F {{}}", "A.F()", "Redefined"),
        (f"{OWN} export F;", "F()", 5),
        (f"{OWN} export F, F;", "F()", "Redefined"),
        (f"{OWN} export A.F;", "F()", "Redefined"),
        ("import A.F; open C;", "F()", 1),
        ("import A.F, C.F;", "F()", "Redefined"),
        ("import A.F as G, C.*;", "G()", 1),
        ("import A.Sub;", "Sub.F()", 2),
        ("import S.F; import A.Sub as S;", "F()", 2),
        ("import A.F;", "B.F()", "Undefined"),
        ("import A.F; export F;", "B.F()", 1),
        ("export G as K, K as G;", "A.F()", "Undefined"),
        ("", "Again.G()", 3),
        ("", "Re.Space.F()", 2),
        (OWN, "open A; F()", 1),
        (OWN, "let x = F(); import A.F; x", 1),
        (OWN, "{ open A; } F()", 5),
        (OWN, "let x = F(); function F() : Int { 6 } x", 6),
        (OWN, "let F = F(); F", 5),
        ("", "let F = 0; { open A; F() }", 1),
        ("", "export A.F; A.F()", "Syntax"),
        ("function H() : Int { 7 }", "H()", 7),
        ("", "let x = 1; function F() : Int { x } F()", "Undefined"),
        ("", "let (x, x) = (1, 2); A.F()", "Redefined"),
        ("", "for i in 0..1 {} i", "Undefined"),
        ("", "within { let x = 1; } apply { x }", "Undefined"),
        ("", "mutable a = [1]; a[i] = 2; A.F()", "Undefined"),
        ("function K(x : 'T) : Unit {}", "A.F()", "Undefined"),
        ("function K<'T>(x : 'T) : Unit { function L(y : 'T) : Unit {} }", "A.F()", "Undefined"),
        ("function K(x : A.F) : Unit {}", "A.F()", "Undefined"),
        (f"@Unimplemented() {OWN}", "F()", "Unimplemented"),
        (f"@Config(Base) {OWN} open A;", "F()", 1),
        (f"@Config(not Base) {OWN} open A;", "F()", 5),
        (f"@Config(not Adaptive) {OWN} open A;", "F()", 1),
        (f"@Config(Base) @Config(Unrestricted) {OWN} open A;", "F()", 5),
        (f"@Config(Fast) {OWN}", "F()", "InvalidAttribute"),
    ],
)
def test_names_mean_what_they_do_in_qdk(items, body, expected):
    text = f"{OTHERS} namespace B {{ {items} function Main() : Int {{ {body} }} }}"
    qsharp = pytest.importorskip("qdk.qsharp")
    qsharp.init()
    if isinstance(expected, str):
        assert error_of(text).code == expected
        with pytest.raises(qsharp.QSharpError):
            qsharp.eval(text)
    else:
        call = next(node for node in walk(package(text).entry()) if isinstance(node, syntax.Call))
        assert call.callee.target.specialisations[0].block.value.value == expected
        assert qsharp.eval(text + " B.Main()") == expected


def test_a_dotted_local_becomes_fields():
    value = package("").expression(Source("e", "Std -> Std.Math.PI"))
    assert (value.body.name, value.body.value.name) == ("PI", "Math")
    assert value.body.value.value.target is value.pattern


@pytest.mark.parametrize("text", ["(a, i) -> a w/ {} <- 1", "(a, i) -> {{ a w/= {} <- 1 }}"])
def test_an_update_names_a_field_unless_a_local_has_the_name(text):
    def index(name):
        tree = package("").expression(Source("e", text.format(name)))
        return next(n.index for n in walk(tree) if isinstance(n, syntax.Update | syntax.Index))

    assert index("X").target is None
    assert index("i").target.name == "i"


@pytest.mark.parametrize(("outer", "line"), [("let done = true;", 1), ("", 2)])
def test_until_sees_a_local_of_the_body_only_if_nothing_else_has_the_name(outer, line):
    text = f"{{ {outer}\n repeat {{ let done = false; }} until done }}"
    assert package("").expression(Source("e", text)).value.until.target.location.line == line


def test_all_errors_are_reported_in_order_with_advice():
    error = error_of(
        """function F(count : Itn, x : Qubit) : Unit {
            PI(); cuont; Std.Math.Sqr(1.); let q = Qubit();
        }
        import Std.Maths.*;"""
    )
    advice = ["`Int`", "import Std.Math.PI;", "`count`", "Std.Math.Sqrt", "use q", "`Std.Math`"]
    for each, wanted in zip((error, *error.others), advice, strict=True):
        assert wanted in each.help


def test_errors_are_capped():
    assert len(error_of("function F() : Unit {" + "nothing;" * 1000 + "}").others) == 19


@pytest.mark.parametrize(
    ("text", "entry", "full_name"),
    [
        (f"{OWN} {OTHERS}", "F", "a.F"),
        (OWN, "a.F", "a.F"),
        (OTHERS, "Hidden", "C.Hidden"),
        (OTHERS, "A.Sub.F", "A.Sub.F"),
        ("import Std.Math.*;", "PI", "Std.Math.PI"),
        ("namespace N { import Std.Math.PI as P; }", "P", "Std.Math.PI"),
        ("", "Microsoft.Quantum.Math.PI", "Std.Math.PI"),
        ("", "Microsoft.Quantum.Unstable.Arrays.Head", "Std.Arrays.Head"),
        ("open Microsoft.Quantum;", "Math.Complex", "Std.Core.Complex"),
        ("open QIR.Intrinsic;", "__quantum__qis__h__body", "QIR.Intrinsic.__quantum__qis__h__body"),
        ("", "MResetZ", "Std.Measurement.MResetZ"),
        (f"namespace Microsoft.Quantum.Samples {{ {OWN} }}", "F", "Microsoft.Quantum.Samples.F"),
    ],
)
def test_entry_expressions(text, entry, full_name):
    target = package(text).expression(Source("e", entry)).target
    assert f"{target.namespace}.{target.name}" == full_name


def test_an_entry_expression_may_not_guess():
    with pytest.raises(CompileError, match="Ambiguous"):
        package(OTHERS).expression(Source("e", "F()"))


def test_a_program_cannot_change_the_library():
    assert error_of("namespace Std.Math { function PI() : Int { 3 } }").code == "Redefined"
    (mine,) = package(f"namespace Std.Math {{ {OWN} }}").namespaces[0].items
    assert not library.is_library(mine)
    assert error_of("import Std.Math.F;").code == "Undefined"


def test_the_whole_library_resolves_and_hides_its_internal_items():
    items = [item for namespace in library.namespaces() for item in namespace.items]
    assert len(items) > 250
    for item in items:
        assert library.is_library(item)
        assert item.location.source.line(item.location.line).count(item.name)
        assert item.location.file == item.namespace.replace(".", "/") + ".qs"
    internal = next(item for item in items if item.is_internal)
    assert error_of(f"import {internal.namespace}.{internal.name};").code == "Undefined"


def test_only_the_items_in_use_are_parsed():
    script = """
import gc
from qpleat.diagnostics import Source
from qpleat.frontends.qsharp import package, syntax
kept = package.package_of([Source("a", "open Std.Math; operation F(q : Qubit) : Unit { H(q) }")])
print(*sorted(each.name for each in gc.get_objects() if isinstance(each, syntax.Callable)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "F H\n"
