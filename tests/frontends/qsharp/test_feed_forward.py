"""Angles that earlier measurements add up to, in Clifford+T."""

import pytest

import qpleat

ESTIMATE = """
operation Estimate(bits : Int, phase : Int) : Int {
    mutable found = 0;
    use q = Qubit();
    for i in bits - 1..-1..0 {
        H(q);
        R1Frac(2 * phase, bits - i, q);
        R1Frac(-found, bits - 1 - i, q);
        H(q);
        if M(q) == One {
            X(q);
            found += 1 <<< (bits - 1 - i);
        }
    }
    found
}
operation UntilHeads() : Int {
    mutable found = 0;
    use coin = Qubit();
    repeat { found = Estimate(4, 11); H(coin); } until MResetZ(coin) == One;
    found
}
"""


@pytest.mark.parametrize(
    ("entry", "found"), [("Estimate(12, 2741)", "2741"), ("UntilHeads()", "11")]
)
def test_semiclassical_phase_estimation(entry, found):
    compiled = qpleat.compile(qpleat.loads(ESTIMATE, "qsharp", entry), epsilon=1e-3)
    assert qpleat.count(compiled).rotations == 0
    assert qpleat.run(compiled, 5, seed=1) == {found: 5}
