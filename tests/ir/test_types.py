import copy
import math
import pickle
import struct
from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_dialect import REF, VECTOR

from qpleat import ir


def test_equal_types_are_one_object_however_they_are_made():
    for type in ir.I64, ir.F64, REF(VECTOR(5)), ir.FunctionType([ir.I1], []):
        assert ir.Type(type.name, type.parameters) is type
        assert pickle.loads(pickle.dumps(type)) is type
        assert copy.deepcopy(type) is type
    assert ir.Type("builtin.integer", [77]).width == 77
    assert VECTOR.matches(VECTOR(5)) and not VECTOR.matches(ir.I64)


def test_parameters_that_python_calls_equal_make_different_types():
    assert len({ir.Type("toy.p", [p]) for p in (1, 1.0, True, 0.0, -0.0, (1,), (True,))}) == 7


def test_types_are_immutable_and_checked():
    with pytest.raises(AttributeError):
        ir.I1.parameters = (2,)
    with pytest.raises(TypeError, match=r"'size' of !toy\.vector must be int, found true"):
        VECTOR(True)
    with pytest.raises(TypeError, match="takes 1 parameter"):
        VECTOR()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (True, "true"),
        (-(2**63), "-9223372036854775808 : i64"),
        (2**63, "9223372036854775808 : i65"),
        (1e-7, "1.0e-07 : f64"),
        (-math.inf, "0xFFF0000000000000 : f64"),
        (math.nan, "0x7FF8000000000000 : f64"),
        ('a"\\\nπ', r'"a\22\\\0A\CF\80"'),
        ((1, ("a",), ()), '[1 : i64, ["a"], []]'),
        (array("I", [1, 2]), "array<i32: 1, 2>"),
        (array("I"), "array<i32>"),
        (REF(VECTOR(5)), "!toy.ref<!toy.vector<5>>"),
        (ir.FunctionType([], [ir.FunctionType([ir.F64], [ir.I1])]), "() -> ((f64) -> i1)"),
    ],
)
def test_attribute_text(value, text):
    assert ir.attribute_text(value) == text


def test_an_integer_too_long_for_decimal_prints():
    assert int(ir.attribute_text(7**20_000).split()[0], 0) == 7**20_000


@settings(derandomize=True, deadline=None, database=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_floats_round_trip(value):
    digits = ir.attribute_text(value).removesuffix(" : f64")
    assert "." in digits
    assert struct.pack("d", float(digits)) == struct.pack("d", value)
