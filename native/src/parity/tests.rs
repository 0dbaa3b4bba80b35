use super::*;
use crate::testing::*;

const REVERSIBLE: &[u16] = &[X, CX, CCX, CCX, SWAP, T, RZ];

#[test]
fn folding_keeps_the_circuit() {
    for park in [false, true] {
        check_on_random(&[UNITARIES, MEASURING, &[CX, X, T, RZ]], |gates| {
            fold_parities(gates, Some(&[]), park)
        });
    }
    check_on_random(&[UNITARIES, MEASURING, REVERSIBLE], |gates| fold_products(gates, Some(&[])));
}

#[test]
fn folding_keeps_what_the_circuit_does_to_zeros() {
    for (mut random, ops) in trials(300).zip([UNITARIES, MEASURING, REVERSIBLE].into_iter().cycle()) {
        let (old, zeros) = (random.circuit(4, 20, ops), &[1, 3]);
        assert_same(&old, &rewritten(&old, |gates| fold_parities(gates, Some(zeros), true)), zeros);
        assert_same(&old, &rewritten(&old, |gates| fold_products(gates, Some(zeros))), zeros);
    }
}

#[test]
fn each_parity_keeps_at_most_one_rotation() {
    for mut random in trials(30) {
        let mut gates = random.circuit(3, 200, &[CX, X, SWAP, RZ]);
        fold_parities(&mut gates, None, false);
        assert!(count(&gates, &[RZ, T, TDG]) <= 7);
    }
}

#[test]
fn a_reset_promises_zero_only_when_asked() {
    assert_eq!(after("reset 0; t 0; cx 0 1", |gates| fold_parities(gates, Some(&[]), false)), "reset 0");
    assert_eq!(after("reset 0; t 0", |gates| fold_parities(gates, None, false)), "reset 0; t 0");
}

#[test]
fn parking_moves_a_rotation_to_where_its_parity_ends() {
    let park = |gates: &mut Gates| fold_parities(gates, None, true);
    assert_eq!(after("t 0; swap 0 1; h 1", park), "swap 0 1; t 1; h 1");
    assert_eq!(after("t 0; measure 0 0", park), "t 0; measure 0 0");
}

#[test]
fn rotations_on_one_product_merge() {
    let text = "t 2; ccx 0 1 2; x 0; ccx 0 1 2; cx 1 2; t 2";
    assert_eq!(after(text, |gates| fold_products(gates, None)), "s 2; ccx 0 1 2; x 0; ccx 0 1 2; cx 1 2");
}

/// The simulator checks the promise of each AND and of each inverse.
#[test]
fn ands_and_final_zeros_are_claimed_only_where_they_hold() {
    let mut found = 0;
    for (mut random, ancillas_only) in trials(600).zip([false, true].into_iter().cycle()) {
        let mut old = random.circuit(4, 6, &[X, CX, CCX, CCX, CCX, CCX, SWAP, H, RESET]);
        // Most of it is undone again.
        old.list.extend(old.list.clone().into_iter().rev().filter(|_| random.below(8) > 0));
        let mut new = old.clone();
        let ands = find_ands(&mut new, &[2, 3], ancillas_only);
        assert_eq!(ands.found, count(&new, &[AND, ANDDG]) > 0);
        found += count(&new, &[ANDDG]);
        for wire in (0..4).filter(|&wire| ands.zeros[wire]) {
            new.list.push(old.list[0].with(RESET, wire, 0));
        }
        assert_same(&old, &new, &[2, 3]);
    }
    assert!(found > 100);
}

#[test]
fn a_toffoli_on_an_ancilla_and_its_undoing_are_found() {
    let text = "ccx 0 1 2; cx 2 3; ccx 1 0 2";
    assert_eq!(after(text, |gates| find_ands(gates, &[2], true)), "and 0 1 2; cx 2 3; anddg 1 0 2");
    assert_eq!(after(text, |gates| find_ands(gates, &[], true)), text);
}

#[test]
fn toffolis_are_oriented_so_that_their_t_gates_cancel() {
    assert_eq!(after("ccz 0 1 2; ccz 0 1 3", orient_toffolis), "ccz 0 1 2; cczdg 0 1 3");
    assert_eq!(after("t 0; x 0; cczdg 0 1 2", orient_toffolis), "t 0; x 0; ccz 0 1 2");
}
