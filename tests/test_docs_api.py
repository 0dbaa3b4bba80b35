"""The API pages hold every public name, each with a docstring."""

import ast
import re
import runpy
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

import griffe
import pytest
import yaml

ROOT = Path(__file__).parents[1]
NOT_PYTHON = {"qpleat.h", "qpleat.basis", "qpleat.entry", "qpleat.format"}
"""A header, and attributes of IR text."""


@pytest.fixture(scope="module")
def find():
    """From a dotted name to its definition in the source, as mkdocstrings reads that."""
    modules = griffe.load("qpleat", search_paths=[ROOT / "src"]).modules_collection
    return lambda name: found.final_target if (found := modules[name]).is_alias else found


@pytest.fixture(scope="module")
def listed(find):
    """The names on the API pages, and apart from them the gates, which have a table."""
    expand = runpy.run_path(str(ROOT / "docs/site/hooks.py"))["expand"]
    text = expand("\n".join(p.read_text("utf-8") for p in ROOT.glob("docs/reference/api*.md")))
    gates = {f"qpleat.gates.{name}" for name in re.findall(r"^\| `(\w+)\(", text, re.M)}
    names = set()
    for path, options in re.findall(r"^::: (\S+)\n(?: +options: (.*))?", text, re.M):
        names.add(path)
        if find(path).is_module:
            members = yaml.safe_load(options or "{}").get("members")
            exported = import_module(path).__all__ if members is None else members or []
            names.update(f"{path}.{name}" for name in exported)
    return names - gates, gates


def lacks_docstring(member, owner):
    if member.name.startswith("_") or not (member.is_function or "property" in member.labels):
        return False
    definitions = (cls.members.get(member.name) for cls in (owner, *owner.mro()))
    return not any(found is not None and found.docstring for found in definitions)


def test_every_listed_name_has_a_docstring(find, listed):
    bare = set()
    for found in map(find, listed[0]):
        if not found.docstring:
            bare.add(found.path)
        if found.is_class:
            bare.update(m.path for m in found.members.values() if lacks_docstring(m, found))
    assert not bare, "\n".join(sorted(bare))


@pytest.mark.parametrize("module", ["qpleat", "qpleat.gates"])
def test_every_export_is_listed(module, listed):
    """Other modules are listed by their `__all__`."""
    exported = {f"{module}.{name}" for name in import_module(module).__all__}
    assert not {name for name in exported if top_level(name)}.difference(*listed)


def names_used(page):
    text = page.read_text("utf-8")
    yield from re.findall(r"(?<![\w./])qpleat(?:\.[A-Za-z_]\w*)+", text)
    code = "\n".join(re.findall(r"^```py(?:thon)?\n(.*?)^```", text, re.S | re.M))
    nodes, imported = list(ast.walk(ast.parse(code))), {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("qpleat"):
            imported |= {alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    yield from imported.values()
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in imported:
            yield f"{imported[node.value.id]}.{node.attr}"


def top_level(name):
    """The name as far as the first part that is no module, or None if there is none."""
    parts = name.split(".")
    prefixes = (".".join(parts[:end]) for end in range(2, len(parts) + 1))
    return next((p for p in prefixes if not isinstance(resolve_name(p), ModuleType)), None)


def test_every_name_that_the_manual_uses_is_listed(find, listed):
    names, gates = listed
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    used = {name for page in pages for name in names_used(page)} - NOT_PYTHON
    shown = {find(name).path for name in names}
    missing = {
        n for n in map(top_level, used) if n and n not in gates and find(n).path not in shown
    }
    assert not missing
