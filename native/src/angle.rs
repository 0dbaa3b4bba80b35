//! Angles as 128-bit fractions of 4π, so that sums never round and dyadic multiples of π are exact.
//!
//! An angle may also hold multiples of parameters, kept in order of their index. An operation takes
//! constant time, but for those terms.

use std::f64::consts::PI;

pub const HALF_TURN: u128 = 1 << 126;
pub const EIGHTH_TURN: u128 = HALF_TURN / 4;
/// One turn of `Angle::turns`, in radians.
pub const RADIAN: f64 = PI / HALF_TURN as f64;
/// A double within this relative distance of a simple multiple of π stands for that multiple.
const SNAP: f64 = 1.0 / (1u64 << 48) as f64;
/// 2^192 / 4π, lowest word first.
const PER_RADIAN: [u64; 3] = [0x1b6c_52b3_2788_7208, 0x3f84_eafa_3ea6_9bb8, 0x145f_306d_c9c8_82a5];

/// An angle as Python sees it: turns, the double that it was read as, and its terms.
pub type Parts = (u128, Option<f64>, Vec<(u32, f64)>);

/// A multiple of a parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub parameter: u32,
    pub factor: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Angle {
    pub turns: u128,
    /// The constant part as it was read, until something is added to it.
    pub read: Option<f64>,
    pub terms: Vec<Term>,
}

impl Angle {
    pub fn exact(turns: u128) -> Angle {
        Angle { turns, ..Angle::default() }
    }

    pub fn radians(value: f64) -> Angle {
        let turns = snapped(value.abs()).map_or_else(|| literal(value), |size| signed(size, value));
        Angle { turns, read: Some(value), terms: vec![] }
    }

    /// The double that was read, or else the nearest; for a short binary fraction of π, `k * pi / n`.
    pub fn value(&self) -> f64 {
        self.read.unwrap_or_else(|| {
            let rough = self.turns as i128 as f64 * RADIAN;
            let size = (self.turns as i128).unsigned_abs();
            if size.leading_zeros() + size.trailing_zeros() >= 128 - 24 {
                return rough;
            }
            rough + self.turns.wrapping_sub(literal(rough)) as i128 as f64 * RADIAN
        })
    }

    /// `k` if the angle is `k` times π/4.
    pub fn eighths(&self) -> Option<u32> {
        (self.terms.is_empty() && self.turns.is_multiple_of(EIGHTH_TURN))
            .then_some((self.turns / EIGHTH_TURN) as u32)
    }

    pub fn add(&mut self, other: &Angle) {
        if self.turns == 0 && self.read.is_none() {
            (self.turns, self.read) = (other.turns, other.read);
        } else if other.turns != 0 || other.read.is_some_and(|value| value != 0.0) {
            // Thirds and fifths of π are rounded in the last bit; let three thirds make a whole.
            let sum = self.turns.wrapping_add(other.turns);
            let nearest = sum.wrapping_add(EIGHTH_TURN / 2) & !(EIGHTH_TURN - 1);
            let close = (sum.wrapping_sub(nearest) as i128).abs() < 1 << 24;
            (self.turns, self.read) = (if close { nearest } else { sum }, None);
        }
        for &term in &other.terms {
            match self.terms.binary_search_by_key(&term.parameter, |own| own.parameter) {
                Ok(at) if self.terms[at].factor == -term.factor => drop(self.terms.remove(at)),
                Ok(at) => self.terms[at].factor += term.factor,
                Err(at) => self.terms.insert(at, term),
            }
        }
    }

    /// Unless the angle is as it was read, `factor` must be a whole number of 256ths.
    pub fn times(&self, factor: f64) -> Angle {
        let terms = self.terms.iter().map(|&term| Term { factor: term.factor * factor, ..term }).collect();
        let whole = |turns: u128, factor: f64| turns.wrapping_mul(factor as i128 as u128);
        let constant = match self.read {
            Some(value) if factor.abs() != 1.0 => Angle::radians(value * factor),
            read if factor.fract() == 0.0 => Angle {
                turns: whole(self.turns, factor),
                read: read.map(|value| value * factor),
                terms: vec![],
            },
            _ => Angle::exact(whole((self.turns as i128 >> 8) as u128, factor * 256.0)),
        };
        Angle { terms, ..constant }
    }

    /// The angle with `arguments` in place of its parameters.
    pub fn bound(&self, arguments: &[Angle]) -> Angle {
        let mut sum = Angle { terms: vec![], ..*self };
        for &Term { parameter, factor } in &self.terms {
            sum.add(&arguments[parameter as usize].times(factor));
        }
        sum
    }

    pub fn parts(&self) -> Parts {
        (self.turns, self.read, self.terms.iter().map(|term| (term.parameter, term.factor)).collect())
    }

    pub fn from_parts((turns, read, terms): Parts) -> Angle {
        let terms = terms.into_iter().map(|(parameter, factor)| Term { parameter, factor }).collect();
        Angle { turns, read, terms }
    }
}

/// A positive double as a mantissa of 53 bits and a power of two.
struct Binary {
    mantissa: u64,
    exponent: i32,
}

fn split(value: f64) -> Binary {
    let bits = value.to_bits();
    Binary { mantissa: bits & ((1 << 52) - 1) | 1 << 52, exponent: (bits >> 52) as i32 - 1075 }
}

fn signed(size: u128, sign: f64) -> u128 {
    if sign < 0.0 {
        size.wrapping_neg()
    } else {
        size
    }
}

/// The turns of a double, however near it is to a multiple of π.
pub fn literal(radians: f64) -> u128 {
    signed(fixed(radians.abs()), radians)
}

fn fixed(radians: f64) -> u128 {
    let Binary { mantissa, exponent } = split(radians);
    if exponent > 0 {
        let reduced = 2.0 * (radians / 2.0).sin().atan2((radians / 2.0).cos());
        return if radians.is_finite() { Angle::radians(reduced).turns } else { 0 };
    }
    let partial = |word: usize| {
        let product = mantissa as u128 * PER_RADIAN[word] as u128;
        let shift = exponent + 64 * (word as i32 - 1);
        if shift < 0 {
            product.checked_shr(-shift as u32).unwrap_or(0)
        } else {
            product << shift
        }
    };
    partial(0).wrapping_add(partial(1)).wrapping_add(partial(2))
}

/// The multiple of π that `radians` stands for: a power of two times either a number of 24 bits or
/// a fraction whose denominator is at most 4096, found among the continued fraction's convergents.
fn snapped(radians: f64) -> Option<u128> {
    if !(1e-30..1e4).contains(&radians) {
        return None;
    }
    let Binary { mantissa, exponent } = split(radians / PI);
    let scaled = mantissa as f64 / (1u64 << 52) as f64;
    let near = |p: f64, q: f64| (scaled * q - p).abs() <= SNAP * p;
    let (mut p, mut q) = ((scaled * 8388608.0 + 0.5) as u64 as f64, 8388608.0);
    if !near(p, q) {
        let (mut rest, mut before) = (scaled, (1.0, 0.0));
        (p, q) = (1.0, 1.0);
        while !near(p, q) {
            rest = 1.0 / (rest - rest as u64 as f64);
            let whole = rest as u64 as f64;
            (before, (p, q)) = ((p, q), (whole * p + before.0, whole * q + before.1));
            if q > 4096.0 {
                return None;
            }
        }
    }
    // p · 2^shift / q, by long division in two steps.
    let (p, q, shift) = (p as u128, q as u128, (exponent + 52 + 126) as u32);
    let (first, second) = (shift.min(96), shift.saturating_sub(96));
    Some((((p << first) / q) << second).wrapping_add((((p << first) % q) << second) / q))
}

#[cfg(test)]
mod tests;
