"""Writes a table of bits as an XOR of products of its address bits."""

from __future__ import annotations

from qpleat.frontends.qsharp.natives.registry import native


def product_terms(table: list[bool]) -> list[int]:
    """The masks of the algebraic normal form of a table whose length is a power of two."""
    for _ in range(len(table).bit_length() - 1):
        even, odd = table[::2], table[1::2]
        table = even + [a != b for a, b in zip(even, odd, strict=True)]
    return [mask for mask, is_present in enumerate(table) if is_present]


@native("ColumnTerms")
def _column_terms(data: list[list[bool]], column: int) -> list[int]:
    return product_terms(_filled([entry[column] for entry in data], (len(data) - 1).bit_length()))


def _filled(table: list[bool], width: int) -> list[bool]:
    """What `Select` reads at every address: it ignores a bit that would lead past the end."""
    if len(table) == 1 << width:
        return table
    half = 1 << (width - 1)
    if len(table) <= half:
        return _filled(table, width - 1) * 2
    return table[:half] + _filled(table[half:], width - 1)
