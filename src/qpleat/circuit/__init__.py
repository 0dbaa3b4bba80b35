"""The packed IR and the one table of gates."""

from qpleat.circuit.angles import Angle
from qpleat.circuit.circuit import Circuit, Instruction
from qpleat.circuit.gate import Gate
from qpleat.circuit.gates import BASES, GATES

__all__ = ["BASES", "GATES", "Angle", "Circuit", "Gate", "Instruction"]
