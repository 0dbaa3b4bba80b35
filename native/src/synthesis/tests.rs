use super::*;
use crate::testing::{circuit, cis, real, Complex, State};
use std::f64::consts::{FRAC_PI_4, SQRT_2};

fn element([a, b, c, d]: [i32; 4]) -> ZOmega {
    ZOmega::new(d.into(), c.into(), b.into(), a.into())
}

fn value(coefficients: [i32; 4]) -> Complex {
    (0..4).fold(real(0.0), |sum, k| sum + real(coefficients[k] as f64) * cis(k as f64 * FRAC_PI_4))
}

#[test]
fn the_word_has_the_entry_that_was_asked_for() {
    let small: Vec<[i32; 4]> = (0..625).map(|n| [1, 5, 25, 125].map(|place| n / place % 5 - 2)).collect();
    for level in 4..8 {
        let norm = (1 << (level / 2)) as f64 * if level % 2 == 1 { 2.0 + SQRT_2 } else { 1.0 };
        let partner = |v: [i32; 4]| {
            let rest = norm - value(v).squared_modulus();
            small.iter().find(|&&w| rest > 1e-9 && (value(w).squared_modulus() - rest).abs() < 1e-9)
        };
        let pairs: Vec<_> = small.iter().step_by(7).filter_map(|&v| Some((v, *partner(v)?))).collect();
        assert!(pairs.len() > 4);
        for (v, w) in pairs {
            let word =
                complete(&element(v), level, vec![Ideal { prime: element(w), root: element(w) }]).unwrap();
            let letters = word.chars().rev().filter(|letter| !"IW".contains(*letter));
            let gates =
                circuit(&letters.map(|letter| format!("{} 0;", letter.to_lowercase())).collect::<String>());
            // This product of the diagonal does not depend on the global phase.
            let [top, bottom] = [0, 1].map(|index| State::basis(1, index).after(&gates).0[index]);
            assert!((top * bottom.conjugate() * real(norm)).is_near(value(v) * value(v)), "{v:?}: {word}");
        }
    }
}

#[test]
fn ideals_that_give_no_solution_give_no_word() {
    // 8 - 1 is 7, which is the norm of nothing.
    let seven = || element([7, 0, 0, 0]);
    assert_eq!(
        complete(&element([1, 0, 0, 0]), 6, vec![Ideal { prime: seven(), root: element([1, 0, 0, 0]) }]),
        None
    );
}
