use super::*;
use crate::testing::*;

#[test]
fn the_circuit_is_kept() {
    let others = [CX, CX, CX, CX, CX, CX, H, CZ, CCX, RX, MEASURE, X | CONDITIONED];
    check_on_random(&[&[CX, CX, CX, T, RZ, X, H], &others], resynthesise);
}

#[test]
fn any_linear_map_of_three_wires_takes_at_most_six_cnots() {
    for mut random in trials(100) {
        let mut gates = random.circuit(3, 60, &[CX]);
        let saved = resynthesise(&mut gates);
        assert!(gates.list.len() <= 6 && saved == 60 - gates.list.len(), "{}", shown(&gates));
    }
}

#[test]
fn a_circuit_of_several_chunks_is_kept() {
    for mut random in trials(1) {
        let old = random.circuit(4, 2 * CHUNK as u32 + 100, &[CX, CX, CX, T, H]);
        assert_same(&old, &rewritten(&old, resynthesise), &[]);
    }
}

#[test]
fn a_measurement_is_not_passed() {
    assert_eq!(after("cx 0 1; t 0; cx 0 1", resynthesise), "t 0");
    assert_eq!(after("cx 0 1; measure 0 0; cx 0 1", resynthesise), "cx 0 1; measure 0 0; cx 0 1");
}
