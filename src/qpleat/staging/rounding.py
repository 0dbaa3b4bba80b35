"""IEEE 754's narrow floats, each held as the double that equals it."""

from __future__ import annotations

from collections.abc import Callable

from qpleat.analysis.affine import Scalar

FORMATS = {"half": (11, 15), "bfloat": (8, 127), "float": (24, 127)}
"""The bits of precision and the greatest exponent."""


def magnitude(do: Callable[..., Scalar], value: Scalar) -> Scalar:
    return do("select", do("ole", value, 0.0), do("subf", 0.0, value), value)


def rounded(do: Callable[..., Scalar], value: Scalar, format: tuple[int, int]) -> Scalar:
    """To the nearest, ties to even, by adding a large number and taking it away.

    That is a multiple of the value's leading bit, found as in Rump, "Ultimately fast accurate
    summation" (2009). `do` applies an operation of the IR, by its mnemonic.
    """
    precision, top = format
    size, least = magnitude(do, value), 2.0 ** (1 - top)
    scaled = do("mulf", do("select", do("ogt", size, least), size, least), 2.0**52 + 1)
    leading = do("subf", scaled, do("mulf", scaled, 1 - 2.0**-53))
    large = do("mulf", leading, 1.5 * 2.0 ** (53 - precision))
    near = do("subf", do("addf", value, large), large)
    near = do("select", do("oeq", near, 0.0), do("mulf", value, 0.0), near)
    fits = do("olt", size, (2 - 2.0**-precision) * 2.0**top)
    # It overflows to an infinity, for which not every format has a literal.
    return do("select", fits, near, do("mulf", value, 2.0**1023))
