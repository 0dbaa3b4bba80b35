"""The gates of `qelib1.inc` and `stdgates.inc`, as recipes with exact global phases.

The phases are those of Qiskit's gates, except where version 3 defines another: `U`, `u2` and `u3`.
"""

from __future__ import annotations

import math
from functools import cache

from qpleat.circuit import GATES, Circuit
from qpleat.circuit.recipes import recipe
from qpleat.frontends.openqasm.symbols import Gate

__all__ = ["BUILT_IN", "CONTROLLED", "LIBRARIES", "is_standard", "standard_gate"]


def _phase_on_ones(wires: int, below: int) -> str:
    """A phase of π/`below` on the state of all ones: a rotation for each parity, in Gray order."""
    steps, unit = [], below << wires - 1
    for target in range(wires):
        for count in range(1 << target):
            steps.append(f"rz({'-' * (count % 2)}pi/{unit}) {target}")
            if target:
                flipped = (count + 1 & ~count).bit_length() - 1
                steps.append(f"cx {min(flipped, target - 1)} {target}")
    return f"{'; '.join(steps)}; phase(pi/{2 * unit})"


_EULER = "rz(c) 0; ry(a) 0; rz(b) 0"
_U2 = "rz(b-pi) 0; h 0; rz(a) 0"
_CRZ = "rz(a/2) 1; cx 0 1; rz(-a/2) 1; cx 0 1"
_CU = "rz(c/2-b/2) 1; cx 0 1; rz(-b/2-c/2) 1; ry(-a/2) 1; cx 0 1; ry(a/2) 1; rz(b) 1"
_RC3X_END = "h 3; t 3; cx 2 3; tdg 3; h 3"

# The numbers of parameters and qubits, and a recipe.
_RECIPES: dict[str, tuple[int, int, str]] = {
    "id": (0, 1, ""),
    "u0": (1, 1, ""),
    "p": (1, 1, "rz(a) 0; phase(a/2)"),
    "u2": (2, 1, f"{_U2}; phase(a/2+b/2-pi/2)"),
    "u": (3, 1, f"{_EULER}; phase(b/2+c/2)"),
    "sx": (0, 1, "rx(pi/2) 0; phase(pi/4)"),
    "sxdg": (0, 1, "rx(-pi/2) 0; phase(-pi/4)"),
    "cy": (0, 2, "sdg 1; cx 0 1; s 1"),
    "ch": (0, 2, "s 1; h 1; t 1; cx 0 1; tdg 1; h 1; sdg 1"),
    "csx": (0, 2, "h 1; t 0; t 1; cx 0 1; tdg 1; cx 0 1; h 1"),
    "cp": (1, 2, f"rz(a/2) 0; {_CRZ}; phase(a/4)"),
    "crx": (1, 2, f"h 1; {_CRZ}; h 1"),
    "cry": (1, 2, "ry(a/2) 1; cx 0 1; ry(-a/2) 1; cx 0 1"),
    "crz": (1, 2, _CRZ),
    "cu3": (3, 2, f"rz(b/2+c/2) 0; {_CU}; phase(b/4+c/4)"),
    "cu": (4, 2, f"rz(b/2+c/2+d) 0; {_CU}; phase(b/4+c/4+d/2)"),
    "cswap": (0, 3, "cx 2 1; ccx 0 1 2; cx 2 1"),
    "rccx": (0, 3, "h 2; t 2; cx 1 2; tdg 2; cx 0 2; t 2; cx 1 2; tdg 2; h 2"),
    "rc3x": (
        0,
        4,
        f"{_RC3X_END}; cx 0 3; t 3; cx 1 3; tdg 3; cx 0 3; t 3; cx 1 3; tdg 3; {_RC3X_END}",
    ),
    "c3x": (0, 4, f"h 3; {_phase_on_ones(4, 1)}; h 3"),
    "c3sqrtx": (0, 4, f"h 3; {_phase_on_ones(4, 2)}; h 3"),
    "c4x": (0, 5, f"h 4; {_phase_on_ones(5, 1)}; h 4"),
    "gphase": (1, 0, "phase(a)"),
    # What `cu` controls. No program can name it.
    "phased u": (4, 1, f"{_EULER}; phase(b/2+c/2+d)"),
}
_VERSION_3 = {
    "U": (3, 1, f"{_EULER}; phase(a/2+b/2+c/2)"),
    "u2": (2, 1, f"{_U2}; phase(-pi/2)"),
    "u3": (3, 1, _EULER),
}
_SYNONYMS = {"U": "u", "u3": "u", "CX": "cx", "u1": "p", "phase": "p", "cu1": "cp", "cphase": "cp"}

_COMMON = "id x y z h s sdg t tdg sx rx ry rz p u1 u2 u3 cx cy cz ch cp crx cry crz cu swap ccx"
_EXTRA = "u u0 sxdg csx cu1 cu3 rxx rzz rccx rc3x c3x c3sqrtx c4x"
BUILT_IN = {2: ("U", "CX"), 3: ("U", "gphase")}
LIBRARIES = {
    "qelib1.inc": f"{_COMMON} cswap {_EXTRA}".split(),
    "stdgates.inc": f"{_COMMON} cswap CX phase cphase".split(),
}

CONTROLLED: dict[str, tuple[int, str]] = {
    **{f"c{n}": (1, n) for n in ("x", "y", "z", "h", "sx", "p", "rx", "ry", "rz", "swap")},
    "cu3": (1, "u"),
    "cu": (1, "phased u"),
    "ccx": (2, "x"),
    "c3x": (3, "x"),
    "c3sqrtx": (3, "sx"),
    "c4x": (4, "x"),
}
"""The gates that are another under some controls."""


@cache
def standard_gate(name: str, version: int) -> tuple[str, int, Circuit]:
    """The gate's main name, its number of parameters and its circuit, which must not be changed."""
    if version == 3 and name in _VERSION_3:
        parameters, wires, text = _VERSION_3[name]
    elif (name := _SYNONYMS.get(name, name)) in _RECIPES:
        parameters, wires, text = _RECIPES[name]
    else:
        parameters, wires = int(GATES[name].argument == "angle"), GATES[name].arity
        text = f"{name}{'(a)' * parameters} {' '.join(map(str, range(wires)))}"
    return name, parameters, recipe(text, wires)


def is_standard(gate: Gate) -> bool:
    """Whether a definition in version 2 is the built-in gate of its name, up to a global phase.

    The two are compared on one state and one set of angles, which have no symmetry.
    """
    _, parameters, own = standard_gate(gate.name, 2)
    if gate.template is None or (gate.parameters, gate.qubits) != (parameters, own.wires):
        return False
    first, second = _image(own), _image(gate.template)
    phase = second[0] / first[0]
    return all(abs(a * phase - b) < 1e-12 for a, b in zip(first, second, strict=True))


def _image(circuit: Circuit) -> list[complex]:
    state = [complex(math.sqrt(n + 2), math.sin(n * n + 1)) for n in range(1 << circuit.wires)]
    for name, wires, angle, _ in circuit:
        terms = (factor * math.log(index + 2.5) for index, factor in angle.terms) if angle else ()
        if matrix := GATES[name].matrix:
            rows = matrix(sum(terms, angle.radians if angle else 0.0))
            offsets = [
                sum((row >> at & 1) << wire for at, wire in enumerate(wires))
                for row in range(len(rows))
            ]
            for base in (base for base in range(len(state)) if not base & offsets[-1]):
                old = [state[base + offset] for offset in offsets]
                for offset, row in zip(offsets, rows, strict=True):
                    state[base + offset] = sum(a * b for a, b in zip(row, old, strict=True))
    return state
