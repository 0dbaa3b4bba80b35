//! From the top left entry of a one-qubit unitary to a Clifford+T word.
//!
//! Idea: Ross and Selinger, "Optimal ancilla-free Clifford+T approximation of z-rotations"
//! (arXiv:1403.2975). An entry v over Z[ω] extends to a unitary when w†w = N - v†v has a solution,
//! which is a product of greatest common divisors, one for each prime (their appendix C). The
//! unitary then has a word with the fewest T gates (Kliuchnikov, Maslov and Mosca, arXiv:1206.5236).
//!
//! Invariant: the result depends on the arguments alone. Of rsgridsynth we call only the rings and
//! exact synthesis, which use no cache, generator or clock, and we never set its global precision.
//!
//! Cost: O(level) operations on integers of O(level) bits for each prime, and as many for the word.

use dashu_int::IBig;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rsgridsynth::ring::{DOmega, ZOmega, ZRootTwo};
use rsgridsynth::synthesis_of_clifford_t::decompose_domega_unitary;
use rsgridsynth::unitary::DOmegaUnitary;

/// The coefficients of 1, ω, ω² and ω³. They outgrow every machine integer.
struct Element(ZOmega);

impl FromPyObject<'_, '_> for Element {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let [a, b, c, d] = object.extract::<[Bound<'_, PyAny>; 4]>()?.map(|coefficient| {
            coefficient.str()?.to_str()?.parse::<IBig>().map_err(|e| PyValueError::new_err(e.to_string()))
        });
        Ok(Self(ZOmega::new(d?, c?, b?, a?)))
    }
}

/// The generators of an ideal that holds one half of a prime factor of ξ.
struct Ideal {
    prime: ZOmega,
    root: ZOmega,
}

fn squared_modulus(x: &ZOmega) -> ZRootTwo {
    ZRootTwo::from_zomega(x.conj() * x)
}

/// Solves w†w = ξ.
fn solve_norm(xi: &ZRootTwo, ideals: Vec<Ideal>) -> Option<ZOmega> {
    let mut w = ZOmega::from_int(IBig::ONE);
    let mut rest = xi.clone();
    for Ideal { prime, root } in ideals {
        let half = ZOmega::gcd(ZOmega::from_zroottwo(&rest), ZOmega::gcd(prime, root));
        rest = &rest / &squared_modulus(&half);
        w = &w * &half;
    }
    // Only a unit should be left. The last test also catches a composite that passed for a prime.
    let w = &w * &ZOmega::from_zroottwo(&rest.sqrt()?);
    (squared_modulus(&w) == *xi).then_some(w)
}

/// A word over I, H, S, T, X and the scalar W, in matrix order, for [[v, -w†], [w, v†]] / √N up to
/// phase, or None if the ideals give no w. N is 2^(level / 2), times 2 + √2 if the level is odd.
fn complete(v: &ZOmega, level: u16, ideals: Vec<Ideal>) -> Option<String> {
    let (scale, turn, determinant) = if level.is_multiple_of(2) {
        (ZRootTwo::from_int(IBig::ONE), ZOmega::from_int(IBig::ONE), 0)
    } else {
        // ω - ω² = √(2 - √2)·e^(-iπ/8) makes the denominator a power of √2.
        let turn = ZOmega::new(IBig::ZERO, IBig::NEG_ONE, IBig::ONE, IBig::ZERO);
        (ZRootTwo::new(IBig::from(2), IBig::ONE), turn, 7)
    };
    let norm = scale * ZRootTwo::from_int(IBig::ONE << usize::from(level / 2));
    let w = solve_norm(&(&norm - squared_modulus(v)), ideals)?;
    let entry = |x: &ZOmega| DOmega::new(x * &turn, level.div_ceil(2).into()).reduce_denomexp();
    Some(decompose_domega_unitary(DOmegaUnitary::new(entry(v), entry(&w), determinant, None)))
}

#[pyfunction]
fn complete_unitary(
    py: Python<'_>,
    v: Element,
    level: u16,
    ideals: Vec<(Element, Element)>,
) -> Option<String> {
    let ideals = ideals.into_iter().map(|(Element(prime), Element(root))| Ideal { prime, root }).collect();
    py.detach(move || complete(&v.0, level, ideals))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(complete_unitary, module)?)
}

#[cfg(test)]
mod tests;
