//! Rewrites the cubic part of a phase polynomial as fewer CCZs, a better start for `todd.rs`.
//!
//! Two products that share a factor can be flipped: a·b·c + a·d·e = a·(b + d)·c + a·d·(c + e). A
//! random walk of flips sometimes makes a factor 0. After Kauers and Moosbauer, "Flip graphs for
//! matrix multiplication" (2023). A flip costs time linear in the number of products.

use super::todd::Effort;
use crate::bits::{ones, union};

type Product = [u128; 3];

const PATIENCE: usize = 20_000;

/// A phase polynomial, up to a Clifford.
pub struct Split {
    /// Its CCZs.
    pub products: Vec<Product>,
    /// The parities of any T and CS gates.
    pub rest: Vec<u128>,
}

pub fn split(parities: &[u128]) -> Split {
    let (mut products, mut rest) = (vec![], vec![]);
    for i in ones(union(parities.iter().copied())) {
        let own: Vec<_> = parities.iter().copied().filter(|parity| parity >> i & 1 == 1).collect();
        rest.extend((own.len() % 2 == 1).then_some(1 << i));
        for j in ones(union(own.iter().copied())).filter(|&j| j > i) {
            let moments =
                own.iter().filter(|&parity| parity >> j & 1 == 1).fold(0, |sum, parity| sum ^ parity);
            if moments >> j & 1 == 1 {
                rest.extend([1 << i, 1 << j, 1 << i | 1 << j]);
            }
            let later = moments >> j >> 1 << j << 1;
            products.extend((later != 0).then_some([1 << i, 1 << j, later]));
        }
    }
    Split { products, rest }
}

pub fn parities_of(products: &[Product]) -> impl Iterator<Item = u128> + '_ {
    products.iter().flat_map(|&[a, b, c]| [a, b, c, a ^ b, a ^ c, b ^ c, a ^ b ^ c])
}

/// Two products, by their indices, that share the factor on one side.
#[derive(Clone, Copy)]
struct Pair {
    side: usize,
    i: usize,
    j: usize,
}

fn relink(products: &[Product], pairs: &mut Vec<Pair>, side: usize, at: usize) {
    pairs.retain(|pair| pair.side != side || (pair.i != at && pair.j != at));
    let shares = |&other: &usize| other != at && products[other][side] == products[at][side];
    pairs.extend((0..products.len()).filter(shares).map(|j| Pair { side, i: at, j }));
}

/// Adds the products a few at a time, so that each walk starts from a good answer to a smaller task.
/// After Arai, Ichikawa and Hukushima, "Adaptive flip graph algorithm for matrix multiplication" (2024).
pub fn search(products: &[Product], flips: usize, effort: &mut Effort) -> Vec<Product> {
    let used = [0, 1].map(|side| union(products.iter().map(|product| product[side])));
    let stage = |product: &Product| (0..2).map(|side| (used[side] & (product[side] - 1)).count_ones()).max();
    let mut products = products.to_vec();
    products.sort_by_key(stage);
    let extend = |mut best: Vec<Product>, more: &[Product]| {
        best.extend(more);
        walk(best, flips * more.len() / products.len(), effort)
    };
    products.chunk_by(|a, b| stage(a) == stage(b)).fold(vec![], extend)
}

fn walk(mut products: Vec<Product>, flips: usize, effort: &mut Effort) -> Vec<Product> {
    let (mut best, mut pairs, mut is_stale) = (products.clone(), vec![], true);
    for flip in 0..flips {
        if is_stale {
            products.retain(|product| !product.contains(&0));
            pairs.clear();
            (0..3 * products.len()).for_each(|at| relink(&products, &mut pairs, at % 3, at / 3));
            if products.len() <= best.len() {
                best.clone_from(&products);
            }
        }
        let (i, j) = (effort.below(products.len()), effort.below(products.len()));
        is_stale = pairs.is_empty() || (flip % PATIENCE == 0 && products.len() <= best.len() + 1);
        if products.len() < 2 || (pairs.is_empty() && products.len() > best.len() + 3) {
            break;
        } else if is_stale && i != j {
            // A way out of a dead end, at the price of one more product.
            let ([a, b, c], [d, e, f]) = (products[i], products[j]);
            (products[i], products[j]) = ([a, b ^ e, c], [a ^ d, e, f]);
            products.push([a, e, c ^ f]);
        } else if !is_stale {
            let choice = effort.below(4 * pairs.len());
            let Pair { side, i, j } = pairs[choice / 4];
            let (i, j) = if choice & 1 == 0 { (i, j) } else { (j, i) };
            let (one, other) = ((side + 1 + choice / 2 % 2) % 3, (side + 2 - choice / 2 % 2) % 3);
            products[i][one] ^= products[j][one];
            products[j][other] ^= products[i][other];
            is_stale = products[i][one] == 0 || products[j][other] == 0;
            relink(&products, &mut pairs, one, i);
            relink(&products, &mut pairs, other, j);
        }
    }
    best
}
