"""Builds the library on first use. A wheel cannot ship it: it names one interpreter by path."""

from __future__ import annotations

import hashlib
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from qpleat.capi.header import FUNCTIONS, HEADER, Parameter, prototype

_IS_MAC = sys.platform == "darwin"
_NAME = "libqpleat.dylib" if _IS_MAC else "libqpleat.so"

_BOOT = """\
import ctypes, sys
try:
    if {folder!a} not in sys.path:
        sys.path.insert(0, {folder!a})
    from qpleat.capi.entry import attach
    attach(*addresses)
except BaseException as error:
    fail = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_char_p)(addresses[1])
    fail(0, ascii(error).encode())
"""


class BuildError(RuntimeError):
    """The library cannot be built here."""


def compiler_flags() -> list[str]:
    plain = _is_one_word(HEADER.parent)
    return [f"-I{HEADER.parent if plain else library().parent}"]


def linker_flags() -> list[str]:
    if obstacle := _obstacle():
        raise BuildError(
            f"{sys.executable} cannot be embedded in a program: {obstacle}. Install your system's "
            "Python development package, or use a Python built with --enable-shared. "
            "A plugin of Python needs only --cflags"
        )
    folder = library().parent
    return [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lqpleat"]


def library() -> Path:
    """Its folder is named after all that goes into it, and appears whole or not at all."""
    if os.name != "posix":
        raise BuildError("the C interface needs a POSIX system")
    files = {
        "qpleat.h": HEADER.read_text("utf-8"),
        "runtime.c": Path(__file__).with_name("runtime.c").read_text("utf-8"),
        "environment.h": _environment(),
        "forwarders.h": _forwarders(),
    }
    digest = hashlib.sha256(repr((files, sys.version)).encode()).hexdigest()[:16]
    name = f"{sys.implementation.cache_tag}-{digest}"
    folders = [root / name for root in _install_roots()]
    for folder in folders:
        if (folder / _NAME).exists():
            return folder / _NAME
    for folder in folders:
        try:
            _build(files, folder)
            return folder / _NAME
        except OSError as error:
            failure = error
    raise BuildError(f"cannot write the library: {failure}; set XDG_CACHE_HOME to another folder")


def _install_roots() -> list[Path]:
    """A virtual environment is best: programs need the library for as long as they need that."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    own = [Path(sys.prefix, "lib")] if sys.prefix != sys.base_prefix else []
    roots = [root.absolute() / "qpleat-c" for root in (*own, Path(cache))]
    return sorted(roots, key=lambda root: not _is_one_word(root))


def _is_one_word(path: Path) -> bool:
    """Whether it survives `$(...)`, `-Wl,` and a list of run paths."""
    return not any(c.isspace() or c in ",:*?[$" for c in str(path))


def _build(files: dict[str, str], folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for name, text in files.items():
            (draft / name).write_text(text, "utf-8")
        _compile(draft)
        folder.mkdir(exist_ok=True)
        # The library comes last, as the sign that the folder is complete.
        for name in ("qpleat.h", _NAME):
            (draft / name).replace(folder / name)


def _compile(folder: Path) -> None:
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    includes = [f"-I{sysconfig.get_path(name)}" for name in ("include", "platinclude")]
    command = [*compiler, "-std=gnu11", "-O1", "-shared", "-fPIC", "-pthread", *includes]
    command += ["runtime.c", "-o", _NAME]
    if _IS_MAC:
        command += [f"-Wl,-install_name,@rpath/{_NAME}"]
    else:
        # Python holds pointers into the library, so it must never be unloaded.
        command += [f"-Wl,-soname,{_NAME},-z,nodelete", "-ldl"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as error:
        message = f"cannot run the C compiler '{compiler[0]}': {error.strerror}"
        raise BuildError(f"{message}; install one, or name it in CC") from None
    if done.returncode:
        raise BuildError(f"'{compiler[0]}' could not build the library:\n{done.stderr}".rstrip())


def _libpython() -> Path | None:
    """Debian's and conda's Pythons are static, yet have one; a moved Python's LIBDIR is stale."""
    setting = sysconfig.get_config_var
    stem = f"libpython{setting('LDVERSION')}"
    folders = [Path(sys.base_prefix, "lib"), Path(setting("LIBDIR") or sys.base_prefix)]
    found = (folder / (stem + end) for folder in folders for end in (".so.1.0", ".so", ".dylib"))
    return next((path for path in found if path.is_file()), None)


def _obstacle() -> str | None:
    if _libpython() is None:
        return "it has no shared libpython"
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        return "it has no Python.h"
    return None


def _environment() -> str:
    values = {"EXECUTABLE": sys.executable}
    if _obstacle() is None:
        boot = _BOOT.format(folder=str(Path(__file__).parents[2]))
        values |= {"LIBPYTHON": str(_libpython()), "BOOT": boot}
    return "".join(f"#define {name} {_literal(value)}\n" for name, value in values.items())


def _literal(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def _forwarders() -> str:
    table = "".join(f'    "{prototype(name)}",\n' for name in FUNCTIONS)
    bodies = (_forwarder(index, *function) for index, function in enumerate(FUNCTIONS.items()))
    return f"static const char *const prototypes[] = {{\n{table}}};\n" + "".join(bodies)


def _forwarder(index: int, name: str, parameters: list[Parameter]) -> str:
    """The status is passed by address, since an interrupted ctypes callback returns rubbish."""
    declared = ", ".join(f"{p.type} {p.name}{p.length}" for p in parameters)
    names = [p.name for p in parameters]
    lines = [f"if ({p.name}) *{p.name} = NULL;" for p in parameters if p.type.endswith("**")]
    lines += [
        "QpStatus status = QP_ERROR_INTERNAL;",
        f"Function function = find({index}, &status);",
        f"if (function) ((void (*)(QpStatus *, {declared}))function)(&status, {', '.join(names)});",
        *["else if (destroy) destroy(data);"] * ("destroy" in names),
        "return status;",
    ]
    return f"QpStatus {name}({declared}) {{\n    " + "\n    ".join(lines) + "\n}\n"
