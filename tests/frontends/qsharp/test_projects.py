import json
import os

import pytest

from qpleat import CompileError
from qpleat.diagnostics import Source
from qpleat.frontends.qsharp.package import load_package

MAIN = "function Main() : Int { 0 }"


def project(folder, files, **manifest):
    for name, text in {"qsharp.json": json.dumps(manifest), **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def error_of(path):
    with pytest.raises(CompileError) as caught:
        load_package(path).entry()
    return caught.value


@pytest.fixture
def app(tmp_path):
    project(tmp_path / "base", {"src/Main.qs": "function Deep() : Int { 1 } export Deep;"})
    files = {
        "src/Main.qs": "function Top() : Int { 2 } function Own() : Int { 3 } "
        "export Top, Tools.Saw as Cut, Base.Deep;",
        "src/Tools.qs": "function Saw() : Int { 4 } function Own() : Int { 5 } export Saw;",
    }
    project(tmp_path / "lib", files, dependencies={"Base": {"path": "../base"}})
    files = {
        "src/Main.qs": "import Lib.Top; function Main() : Int { Top() }",
        "src/Sub/my-file.qs": "function F() : Int { 6 }",
        "src/Named.qs": "namespace Other.Name { function F() : Int { 7 } }",
        "src/notes.txt": "not Q#",
    }
    return project(tmp_path / "app", files, dependencies={"Lib": {"path": "../lib"}})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Lib.Top", 2),
        ("Lib.Cut", 4),
        ("Lib.Deep", 1),
        ("Lib.Tools.Saw", 4),
        ("Sub.my_file.F", 6),
        ("Other.Name.F", 7),
        ("Lib.Own", None),
        ("Lib.Tools.Own", None),
        ("Lib.Main.Top", None),
        ("Base.Deep", None),
        ("Named.F", None),
    ],
)
def test_a_project_sees_what_it_does_in_qdk(app, name, value):
    qsharp = pytest.importorskip("qdk.qsharp")
    qsharp.init(project_root=str(app))
    package = load_package(app)
    if value:
        target = package.expression(Source("e", name)).target
        assert target.specialisations[0].block.value.value == qsharp.eval(f"{name}()") == value
    else:
        with pytest.raises(CompileError, match="Undefined"):
            package.expression(Source("e", name))
        with pytest.raises(qsharp.QSharpError):
            qsharp.eval(f"{name}()")


@pytest.mark.parametrize("path", [".", "qsharp.json", "src/Main.qs", "src/Sub/my-file.qs"])
def test_any_part_of_a_project_loads_it(app, path, monkeypatch):
    assert load_package(app / path).entry().location.file == str(app / "src/Main.qs")
    monkeypatch.chdir(app)
    assert load_package(path).entry().location.file == os.path.join("src", "Main.qs")


def test_a_file_outside_src_stands_alone(app):
    (app / "2 my.test.qs").write_bytes(b"\xef\xbb\xbf// caf\xe9\r\n" + MAIN.encode())
    package = load_package(app / "2 my.test.qs")
    assert len(package.namespaces) == 1
    assert package.expression(Source("e", "Main")).target is package.entry()


def test_listed_files_join_those_in_src(tmp_path):
    files = {"src/Main.qs": MAIN, "extra/More.qs": "", "src/._Main.qs": "\0"}
    folder = project(tmp_path, files)
    (folder / "qsharp.json").write_text('{"files": ["./src/Main.qs", "extra/More.qs"]}')
    assert [each.name for each in load_package(folder).namespaces] == ["Main", "More"]


def test_a_shared_dependency_is_loaded_once(app):
    dependencies = {"Lib": {"path": "../lib"}, "Too": {"path": "../lib/../base"}}
    package = load_package(project(app, {}, dependencies=dependencies))
    one, other = (package.expression(Source("e", name)) for name in ("Lib.Deep", "Too.Deep"))
    assert one.target is other.target
    assert len(package.namespaces) == 6


def test_a_cycle_is_an_error(app):
    project(app.parent / "base", {}, dependencies={"App": {"path": "../app"}})
    error = error_of(app)
    assert "depends on itself" in error.message
    assert error.location.file.endswith(os.path.join("base", "qsharp.json"))


@pytest.mark.parametrize(
    ("manifest", "code", "line"),
    [
        ('{\n"files": [],\n}', "InvalidProject", 3),
        ("[]", "InvalidProject", 1),
        ('{\n"files": "a"}', "InvalidProject", 2),
        ('{\n"files": [1]}', "InvalidProject", 2),
        ('{"files": [\n"gone.qs"]}', "Unreadable", 2),
        ('{"dependencies": {\n"A": 1}}', "InvalidProject", 2),
        ('{"dependencies": {\n"A": {"path": "gone"}}}', "Unreadable", 2),
        ('{"dependencies": {\n"A": {"github": {"owner": "o", "repo": "r"}}}}', "Unsupported", 2),
        pytest.param("[" * 10**5, "LimitExceeded", 1, id="deep"),
    ],
)
def test_bad_manifests(tmp_path, manifest, code, line):
    error = error_of(project(tmp_path, {"qsharp.json": manifest, "src/Main.qs": MAIN}))
    assert (error.code, error.location.line) == (code, line)
    assert error.location.file == str(tmp_path / "qsharp.json")


def test_missing_parts(tmp_path):
    assert error_of(tmp_path).code == error_of(tmp_path / "a.qs").code == "Unreadable"
    assert "no source files" in error_of(project(tmp_path, {})).message


def test_each_file_reports_its_syntax_error(tmp_path):
    error = error_of(project(tmp_path, {"src/A.qs": "let", "src/B.qs": "struct"}))
    assert [each.location.file[-4:] for each in (error, *error.others)] == ["A.qs", "B.qs"]


def test_the_entry_point(tmp_path):
    assert error_of(project(tmp_path, {"src/A.qs": ""})).code == "NoEntry"
    assert error_of(project(tmp_path, {"src/A.qs": MAIN, "src/B.qs": MAIN})).code == "Ambiguous"
    project(tmp_path, {"src/C.qs": "@EntryPoint() function Go() : Unit {}"})
    assert load_package(tmp_path).entry().name == "Go"
