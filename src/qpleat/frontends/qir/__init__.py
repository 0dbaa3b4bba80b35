"""Reads QIR, as LLVM text or bitcode."""

from __future__ import annotations

from qpleat import limits
from qpleat.diagnostics import CompileError
from qpleat.frontends.qir import llvm
from qpleat.frontends.qir.frame import Translation
from qpleat.frontends.qir.functions import translate_entry
from qpleat.frontends.qir.module import Module, plain
from qpleat.frontends.qir.usage import ResourceUsage
from qpleat.frontends.sources import source_from_text
from qpleat.ir import Program

__all__ = ["read"]


@limits.deep_recursion()
def read(
    data: str | bytes, name: str, entry: str | None = None, max_gates: int = limits.MAX_GATES
) -> Program:
    """`entry` names the function to run, by default the one that is marked as the entry point."""
    bitcode = None
    if not isinstance(data, str):
        bitcode = bytes(data) if llvm.is_bitcode(bytes(data)) else None
        data = "" if bitcode else bytes(data).decode(errors="replace")
    module = Module(source_from_text(data, name), bitcode)
    usage = ResourceUsage(module, _entry(module, entry))
    program = Program(module.at(1))
    main = translate_entry(Translation(usage, program, [module.source], max_gates))
    program.attributes["entry"] = main.sym_name
    return program


def _entry(module: Module, wanted: str | None) -> str:
    if wanted is None:
        marks = {"entry_point", "EntryPoint"}
        found = [name for name in module.names if marks.intersection(module.attributes(name))]
        message = f"the module has {len(found) or 'no'} functions marked `entry_point`"
    else:
        found = [name for name in module.names if plain(name) == wanted]
        message = f"the module defines no function `{wanted}`"
    if len(found) != 1:
        names = ", ".join(map(plain, (found or module.names)[:5]))
        help = f"choose one with --entry: {names}" if names else "define one"
        raise CompileError("InvalidEntry", message, module.at(1), help)
    return found[0]
