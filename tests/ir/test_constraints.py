import pytest
from toy_dialect import REF, VECTOR, T

from qpleat import ir

PAIR = ir.Dialect("test").type("pair", first=ir.Type, second=ir.Type)


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        (ir.AnyType(), ir.F64, 1),
        (ir.Is(1), 1, True),
        (ir.Is(0.0), 0.0, -0.0),
        (ir.InstanceOf(int), 1, True),
        (ir.AnyInteger(), ir.IntegerType(129), ir.F64),
        (ir.Base(VECTOR), VECTOR(2), ir.I1),
        (REF.of(VECTOR.of(2)), REF(VECTOR(2)), REF(VECTOR(3))),
        (ir.AnyOf(ir.I1, VECTOR), VECTOR(1), ir.I64),
        (ir.AllOf(ir.AnyInteger(), ir.AnyOf(ir.I1, ir.F64)), ir.I1, ir.F64),
        (ir.TupleOf(int | str), (1, "a"), (1, 1.0)),
        (ir.attribute(tuple[int, ...]).constraint, (), ("a",)),
        (PAIR.of(T, REF.of(T)), PAIR(ir.I1, REF(ir.I1)), PAIR(ir.I1, REF(ir.F64))),
        (ir.Var("N", ir.AnyInteger()), ir.I1, ir.F64),
    ],
    ids=str,
)
def test_accepts_and_rejects(constraint, good, bad):
    assert constraint.accepts(good, {})
    assert not constraint.accepts(bad, {})


def test_a_failed_alternative_leaves_no_binding():
    earlier = ir.Var("U")
    bindings = {earlier: ir.I64}
    either = ir.AnyOf(PAIR.of(T, ir.I64), PAIR.of(ir.Any(), T))
    assert either.accepts(PAIR(ir.I1, ir.F64), bindings)
    assert bindings == {earlier: ir.I64, T: ir.F64}


def test_a_constraint_class_is_not_mistaken_for_an_attribute_class():
    with pytest.raises(TypeError, match="not a constraint"):
        ir.operand(ir.AnyType)
