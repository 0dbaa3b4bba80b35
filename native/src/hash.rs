//! Random labels for parities and Pauli axes, and a table to look them up in.
//!
//! The labels are a fixed sequence, so that a compilation gives the same bytes every time.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

/// The `n`th of a fixed sequence of 128-bit labels. The mixing is that of SplitMix64 (Steele, Lea
/// and Flood, 2014); its multiplications keep the labels free of linear relations over GF(2).
pub fn label(n: u64) -> u128 {
    let mix = |seed: u64| {
        let z = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (z ^ z >> 31) as u128
    };
    mix(2 * n + 1) << 64 | mix(2 * n + 2)
}

/// The product in GF(2^128).
pub fn product(mut a: u128, mut b: u128) -> u128 {
    let mut sum = 0;
    while b != 0 {
        sum ^= a * (b & 1);
        (a, b) = ((a << 1) ^ ((a >> 127) * 0x87), b >> 1);
    }
    sum
}

/// A label split in two, which spares table entries the alignment of `u128`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub low: u64,
    pub high: u64,
}

pub fn key(label: u128) -> Key {
    Key { low: label as u64, high: (label >> 64) as u64 }
}

pub type Set<K> = HashSet<K, BuildHasherDefault<Mixer>>;
pub type Table<K, V> = HashMap<K, V, BuildHasherDefault<Mixer>>;

#[derive(Default)]
pub struct Mixer(u64);

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(bytes.iter().fold(0, |sum: u64, &b| sum.wrapping_mul(131) ^ b as u64));
    }

    fn write_u64(&mut self, word: u64) {
        let product = (self.0 ^ word) as u128 * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests;
