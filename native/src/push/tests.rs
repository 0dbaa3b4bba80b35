use super::*;
use crate::testing::*;

#[test]
fn pushing_hadamards_keeps_the_circuit() {
    check_on_random(&[&[H, H, H, X, Z, T, CX, CZ, CCX], MEASURING], push_hadamards);
}

#[test]
fn pushing_paulis_keeps_the_circuit() {
    for spread in [false, true] {
        check_on_random(&[UNITARIES, CLIFFORDS, MEASURING], |gates| push_paulis(gates, spread));
    }
}

#[test]
fn hadamards_turn_cnots_round() {
    assert_eq!(after("h 0; h 1; cx 0 1; h 0; h 1", push_hadamards), "cx 1 0");
    assert_eq!(after("h 1; cx 0 1; h 1", push_hadamards), "cz 0 1");
}

#[test]
fn paulis_negate_the_rotations_that_they_pass() {
    assert_eq!(after("x 0; rz 0 0.5; h 0; z 0", |gates| push_paulis(gates, false)), "rz 0 -0.5; h 0");
}

#[test]
fn no_gate_lands_inside_a_barrier() {
    let text = "h 0; h 0; h 1; barrier 0; barrier_more 1";
    assert_eq!(after(text, push_hadamards), "h 1; barrier 0; barrier_more 1");
}
