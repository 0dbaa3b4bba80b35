//! Expresses a function, where it matters, by given ones (the divisors) and few ANDs.
//!
//! XORs are free, so this is linear algebra over GF(2). A function in the span of the divisors costs
//! no AND. Any other is `low ^ (a & high)` for a chosen `a` in the span, where `low` matters only
//! where `a` is 0 and `high` only where it is 1. If both are in the span, that is one AND, as for a
//! majority or a multiplexer; otherwise they are decomposed in turn.
//!
//! A choice of `a` is screened by elimination on tables folded to one word, in time quadratic in the
//! number of divisors. Folding is linear, so it loses no solution; whole tables then give the answer.

use crate::bits::ones;
use crate::hash::label;
use std::array::from_fn;

/// A truth table, with its rows in a scrambled order so that folding it loses little.
pub type Truth<const W: usize> = [u64; W];

/// The XOR of a set of divisors. Divisor 0 is true.
pub type Sum = u128;

pub fn xor<const W: usize>(a: &Truth<W>, b: &Truth<W>) -> Truth<W> {
    from_fn(|word| a[word] ^ b[word])
}

pub fn and<const W: usize>(a: &Truth<W>, b: &Truth<W>) -> Truth<W> {
    from_fn(|word| a[word] & b[word])
}

fn fold<const W: usize>(a: &Truth<W>, care: &Truth<W>) -> u64 {
    (0..W).fold(0, |sum, word| sum ^ (a[word] & care[word]))
}

/// A fixed sequence of choices.
#[derive(Default)]
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 += 1;
        ((label(self.0) as u32 as u64 * bound as u64) >> 32) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.below(at + 1)));
    }
}

/// A sum of divisors in echelon form, with the word and the bit of its pivot.
struct Row<const W: usize> {
    word: usize,
    bit: u64,
    truth: Truth<W>,
    sum: Sum,
}

/// A choice of `a`.
#[derive(Clone, Copy)]
struct Split {
    sum: Sum,
    /// The rows that `low` settles without an AND, or `BOTH_FREE` if `high` needs none either.
    score: u32,
}

const BOTH_FREE: u32 = u32::MAX;

#[derive(Default)]
pub struct Decomposer<const W: usize> {
    /// The given divisors, then one for each of `products`.
    pub divisors: Vec<Truth<W>>,
    pub products: Vec<[Sum; 2]>,
    /// What to try for `a`.
    pub splits: Vec<Sum>,
    pub dice: Dice,
    /// Roughly, the operations on words so far.
    pub work: usize,
    words: Vec<u64>,
    rows: Vec<Row<W>>,
    zeros: Vec<Sum>,
}

impl<const W: usize> Decomposer<W> {
    /// A sum that equals `target` on `care`, and needs at most `budget` new products.
    pub fn decompose(&mut self, target: &Truth<W>, care: &Truth<W>, budget: usize) -> Option<Sum> {
        let all = Sum::MAX >> (128 - self.divisors.len());
        if self.may_span(all, target, care) {
            if let Some(sum) = self.solve(target, care) {
                return Some(sum);
            }
        }
        if budget == 0 {
            return None;
        }
        let best = self.choose_split(target, care, budget);
        let Split { sum: split, score } = best.filter(|best| budget > 1 || best.score == BOTH_FREE)?;
        let (upper, before) = (and(&self.truth(split), care), self.products.len());
        let low = self.decompose(target, &xor(&upper, care), if score > 0 { 0 } else { budget - 1 })?;
        let left = budget - 1 - (self.products.len() - before);
        let rest = xor(target, &self.truth(low));
        let high = self.decompose(&rest, &upper, if score == BOTH_FREE { 0 } else { left })?;
        self.products.push([split, high]);
        self.divisors.push(and(&self.truth(split), &self.truth(high)));
        Some(low | 1 << (self.divisors.len() - 1))
    }

    /// The one with the highest score. `may_span` must just have run on all the divisors.
    fn choose_split(&mut self, target: &Truth<W>, care: &Truth<W>, budget: usize) -> Option<Split> {
        let basis =
            (0..self.divisors.len()).filter(|&at| self.words[at] != 0).fold(0, |set, at| set | 1 << at);
        let mut best: Option<Split> = None;
        for at in 0..self.splits.len() {
            let split = self.splits[at];
            let upper = and(&self.truth(split), care);
            let halves = [xor(&upper, care), upper];
            if halves.contains(&[0; W]) {
                continue;
            }
            let low = self.may_span(basis, target, &halves[0]);
            let high = (low || budget > 1) && self.may_span(basis, target, &halves[1]);
            // The more rows a free half settles, the less is left to pay for.
            let rows = |half: &Truth<W>| half.iter().map(|word| word.count_ones()).sum::<u32>();
            let (score, side) = match (low, high) {
                (true, true) => (BOTH_FREE, self.dice.below(2)),
                (false, false) => (0, self.dice.below(2)),
                _ => (rows(&halves[high as usize]), high as usize),
            };
            if best.is_none_or(|best| score > best.score) {
                best = Some(Split { sum: split ^ side as Sum, score });
            }
            if low && high {
                break;
            }
        }
        best
    }

    fn truth(&self, sum: Sum) -> Truth<W> {
        ones(sum).fold([0; W], |truth, at| xor(&truth, &self.divisors[at]))
    }

    /// False only if no sum from `set` fits. Leaves a zero in `words` for each redundant divisor.
    fn may_span(&mut self, set: Sum, target: &Truth<W>, care: &Truth<W>) -> bool {
        self.words.clear();
        self.words.extend(ones(set).map(|at| fold(&self.divisors[at], care)));
        self.words.push(fold(target, care));
        self.work += self.words.len() * (W + 8 + self.words.len() / 2);
        let mut rest = &mut self.words[..];
        while let [pivot, later @ ..] = rest {
            if later.is_empty() {
                return *pivot == 0;
            }
            if *pivot != 0 {
                let (pivot, bit) = (*pivot, pivot.trailing_zeros());
                later.iter_mut().for_each(|word| *word ^= pivot & (*word >> bit & 1).wrapping_neg());
            }
            rest = later;
        }
        false
    }

    /// Gaussian elimination, then a greedy descent by the sums that are 0, for fewer XORs.
    fn solve(&mut self, target: &Truth<W>, care: &Truth<W>) -> Option<Sum> {
        let reduce = |rows: &[Row<W>], truth, mut sum: Sum| {
            let mut truth = and(truth, care);
            for row in rows {
                if truth[row.word] & row.bit != 0 {
                    (truth, sum) = (xor(&truth, &row.truth), sum ^ row.sum);
                }
            }
            (truth, sum)
        };
        self.rows.clear();
        self.zeros.clear();
        for (at, divisor) in self.divisors.iter().enumerate() {
            let (truth, sum) = reduce(&self.rows, divisor, 1 << at);
            match truth.iter().position(|&word| word != 0) {
                Some(word) => {
                    self.rows.push(Row { word, bit: 1 << truth[word].trailing_zeros(), truth, sum })
                }
                None => self.zeros.push(sum),
            }
        }
        self.work += self.divisors.len() * (self.rows.len() * (W / 4 + 4) + 2 * W);
        let (rest, mut sum) = reduce(&self.rows, target, 0);
        if rest != [0; W] {
            return None;
        }
        let size = |sum: Sum| (sum >> 1).count_ones();
        self.dice.shuffle(&mut self.zeros);
        loop {
            match self.zeros.iter().map(|zero| sum ^ zero).min_by_key(|&other| size(other)) {
                Some(other) if size(other) < size(sum) => sum = other,
                Some(other) if size(other) == size(sum) && self.dice.below(2) == 0 => return Some(other),
                _ => return Some(sum),
            }
        }
    }
}
