use super::*;
use crate::frame::WINDOW;
use crate::testing::*;

#[test]
fn the_circuit_is_kept() {
    check_on_random(&[UNITARIES, MEASURING, &[H, S, T, TDG, CX, X]], merge_rotations);
}

#[test]
fn rotations_meet_through_any_cliffords() {
    for mut random in trials(50) {
        let between = random.circuit(3, 20, CLIFFORDS);
        let there_and_back = [between.list.clone(), undone(&between.list)].concat();
        let mut gates = circuit("t 2; t 2");
        gates.list.splice(1..1, there_and_back);
        assert_eq!(count(&rewritten(&gates, merge_rotations), &[T, TDG]), 0);
    }
    assert_eq!(after("rx 0 0.5; h 0; x 0; rz 0 0.125", merge_rotations), "rx 0 0.375; h 0; x 0");
}

#[test]
fn a_rotation_blocks_another_axis_until_it_cancels() {
    assert_eq!(after("t 0; rx 0 0.5; t 0", merge_rotations), "t 0; rx 0 0.5; t 0");
    assert_eq!(after("t 0; rx 0 0.5; rx 0 -0.5; t 0", merge_rotations), "s 0");
}

#[test]
fn a_circuit_wider_than_the_window_is_kept() {
    for mut random in trials(3) {
        let old = random.circuit(3, 120, &[H, S, T, CX, X]);
        // Gates on other wires fill the window halfway through.
        let filler = (3..3 + WINDOW).map(|wire| old.list[0].with(H, wire, 0));
        let mut wide = Gates { width: 3 + WINDOW as u32, ..old.clone() };
        wide.list.splice(60..60, filler);
        assert!(merge_rotations(&mut wide) > 0);
        wide.list.retain(|gate| gate.wire(0) < 3);
        wide.width = 3;
        assert_same(&old, &wide, &[]);
    }
}
