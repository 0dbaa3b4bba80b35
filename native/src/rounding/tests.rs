use super::*;
use crate::testing::*;
use std::f64::consts::FRAC_PI_4;

#[test]
fn snapping_is_an_error_only_where_the_double_did_not_mean_the_multiple() {
    assert_eq!(circuit(&format!("rz 0 {FRAC_PI_4}; rz 0 0.3")).snapping_error(), 0.0);
    let mut near = circuit(&format!("rz 0 {0}; rz 1 {0}", FRAC_PI_4 + 2e-15));
    assert!((near.snapping_error() * RADIAN / 4e-15 - 1.0).abs() < 0.1);
    assert_eq!((near.angles[0].eighths(), near.truncation_error()), (Some(1), 0.0));
    near.unsnap();
    assert_eq!((near.angles[0].eighths(), near.snapping_error()), (None, 0.0));
}

#[test]
fn a_second_rotation_makes_good_what_a_double_loses() {
    let mut gates = circuit("rz 0 1; h 0");
    gates.angles[0].add(&Angle::radians(1e-20));
    let turns = gates.angles[0].turns;
    assert!((gates.writing_error(f64::INFINITY) * RADIAN / 1e-20 - 1.0).abs() < 1e-9);
    assert_eq!(gates.writing_error(1.0), 1.0);
    assert!(!gates.split_angles(2e-20 / RADIAN) && gates.split_angles(0.5e-20 / RADIAN));
    let [first, second] = [0, 1].map(|at| gates.angle(&gates.list[at]));
    assert_eq!((first.value(), second.value() as f32, first.turns + second.turns), (1.0, 1e-20, turns));
    assert_eq!(gates.list[2].op, H);
}
