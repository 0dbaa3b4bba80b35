"""Reads MLIR text."""

from qpleat.ir.parser.module import parse
from qpleat.ir.parser.operations import Parser

__all__ = ["Parser", "parse"]
