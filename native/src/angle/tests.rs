use super::*;
use crate::testing::{cis, radians, trials};

#[test]
fn doubles_convert_to_within_the_last_bits() {
    // The integer part of 2^128 times the double over 4π, by mpmath at 400 bits.
    for (value, turns) in [
        (1.0, 0x145f_306d_c9c8_82a5_3f84_eafa_3ea6_9bb8),
        (0.1, 0x209_84d7_c760_d9e5_793a_4369_bcde_84df),
        (1e-9, 0x577f_1123_a418_9f47_49c5_1b23),
        (12345.678, 0x7016_443b_f1c1_79b8_8744_33c1_48b0_f32b),
    ] {
        assert!((Angle::radians(value).turns.wrapping_sub(turns) as i128).abs() <= 3, "{value}");
        assert_eq!(literal(-value), literal(value).wrapping_neg());
    }
}

#[test]
fn binary_fractions_of_pi_are_exact() {
    for (k, shift) in (-9..9).flat_map(|k| (0..60).map(move |shift| (k, shift))) {
        let value = k as f64 * PI / (1u64 << shift) as f64;
        assert_eq!(Angle::radians(value).turns, (HALF_TURN >> shift).wrapping_mul(k as u128), "{value}");
    }
}

#[test]
fn fractions_of_pi_add_up_to_it() {
    for parts in [3, 5, 7, 12, 1001] {
        let mut sum = Angle::default();
        (0..parts).for_each(|_| sum.add(&Angle::radians(PI / parts as f64)));
        assert_eq!(sum.eighths(), Some(4));
    }
    assert_eq!(Angle::radians(PI / 4.0 + 1e-13).eighths(), None);
}

#[test]
fn turns_convert_back_to_the_same_double() {
    for mut random in trials(1000) {
        let value = 6.2 * random.real().powi(5);
        assert_eq!(Angle::exact(literal(value)).value(), value);
    }
}

#[test]
fn arithmetic_agrees_with_doubles() {
    let agree = |angle: &Angle, value: f64| cis(radians(angle) / 2.0).is_near(cis(value / 2.0));
    for mut random in trials(500) {
        let (a, b, factor) = (random.angle(), random.angle(), random.pick(&[-1.0, 2.0, -3.0]));
        let mut sum = a.times(factor);
        sum.add(&b);
        assert!(agree(&sum, factor * radians(&a) + radians(&b)), "{a:?} {b:?}");
    }
}

#[test]
fn parameters_bind_and_cancel() {
    let angle = Angle::from_parts((0, None, vec![(0, 2.0), (1, -0.5)]));
    assert!((angle.bound(&[Angle::radians(0.1), Angle::radians(3.0)]).value() + 1.3).abs() < 1e-15);
    let mut sum = angle.times(-1.0);
    sum.add(&angle);
    assert_eq!(sum.eighths(), Some(0));
}
