//! Finds fewer parities whose T gates equal those of the given ones, up to a Clifford.
//!
//! Adding z to each of an even set Y of parities changes only a Clifford if, modulo z, their first
//! and second moments vanish. Two parities that become equal then cancel. TOHPE takes a Y that
//! suits every z; TODD looks at each z that is the sum of two. After Heyfron and Campbell, "An
//! efficient quantum compiler that reduces T count" (2018), and Vandaele, "Lower T-count with faster
//! algorithms" (2024). A step on m parities of n bits costs about m²n²/4 operations on 128 bits.
//! Hashes only suggest a Y: it is then solved for exactly.

use crate::bits::ones;
use crate::hash::{key, label, Key, Table};

const OVERDRAFT: i64 = 100_000_000;

/// A source of random numbers, and the work that is left.
pub struct Effort {
    pub seed: u64,
    pub left: i64,
}

impl Effort {
    pub fn below(&mut self, bound: usize) -> usize {
        self.seed += 1;
        ((label(self.seed) as u64 as u128 * bound as u128) >> 64) as usize
    }
}

/// Sorted, without 0, and without both of any two that are equal.
pub fn proper(mut parities: Vec<u128>) -> Vec<u128> {
    parities.sort_unstable();
    let odd = parities.chunk_by(|a, b| a == b).filter(|run| run.len() % 2 == 1 && run[0] != 0);
    odd.map(|run| run[0]).collect()
}

fn add(sum: &mut [u128], other: &[u128]) {
    sum.iter_mut().zip(other).for_each(|(own, other)| *own ^= other);
}

fn has(set: &[u128], member: usize) -> bool {
    set[member / 128] >> (member % 128) & 1 == 1
}

/// The parities' moments in echelon form. A row is a lower triangle of `n` words, a word for the
/// number of parities, and then the set of those that it is the sum of.
struct Moments {
    n: usize,
    rows: Vec<Row>,
    /// A basis of the sets whose moments all vanish.
    null: Vec<Vec<u128>>,
}

struct Row {
    pivot: usize,
    words: Vec<u128>,
}

impl Moments {
    fn new(parities: &[u128], n: usize) -> Moments {
        let mut moments = Moments { n, rows: vec![], null: vec![] };
        for (at, &parity) in parities.iter().enumerate() {
            let mut row = vec![0; n + 1 + parities.len().div_ceil(128)];
            ones(parity).for_each(|bit| row[bit] = parity & (u128::MAX >> (127 - bit)));
            (row[n], row[n + 1 + at / 128]) = (1, 1 << (at % 128));
            match moments.reduce(&mut row) {
                Some(pivot) => moments.rows.push(Row { pivot, words: row }),
                None => moments.null.push(row.split_off(n + 1)),
            }
        }
        moments
    }

    /// Returns a moment that is left, if any is.
    fn reduce(&self, row: &mut [u128]) -> Option<usize> {
        for Row { pivot, words: other } in &self.rows {
            if has(row, *pivot) {
                add(row, other);
            }
        }
        let word = row[..=self.n].iter().position(|&word| word != 0)?;
        Some(128 * word + row[word].trailing_zeros() as usize)
    }

    /// The set whose second moments are z⊗w + w⊗z.
    fn solve(&self, z: u128, w: u128) -> Option<Vec<u128>> {
        let mut row = vec![0; self.rows[0].words.len()];
        for (a, b) in [(z, w), (w, z)] {
            ones(a).for_each(|bit| row[bit] ^= b & ((1 << bit) - 1));
        }
        self.reduce(&mut row).is_none().then(|| row.split_off(self.n + 1))
    }

    /// A hash of each moment, such that those of every parity add up to 0.
    fn labels(&self) -> Vec<u128> {
        let mut labels: Vec<_> = (0..128 * (self.n as u64 + 1)).map(label).collect();
        for Row { pivot, words: row } in self.rows.iter().rev() {
            let moments = (0..=self.n).flat_map(|word| ones(row[word]).map(move |bit| 128 * word + bit));
            labels[*pivot] ^= moments.fold(0, |sum, moment| sum ^ labels[moment]);
        }
        labels
    }
}

/// Adds `z` to each parity in `set`. The greatest is the best.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Move {
    saved: i64,
    tie_break: usize,
    z: u128,
    set: Vec<u128>,
}

/// Two parities, by their indices, which cancel if `sum` is added to one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pair {
    sum: u128,
    i: usize,
    j: usize,
}

/// A `w`, with the hash of what is left of z⊗w + w⊗z beyond the parities' moments.
#[derive(Clone, Copy, Default)]
struct Candidate {
    hash: u128,
    w: u128,
}

/// Gaussian elimination on the hashes, which leaves a basis of the `w`s whose hash is 0.
fn eliminate(rows: &mut [Candidate]) {
    for k in 0..rows.len() {
        let Candidate { hash, w } = rows[k];
        let pivot = hash & hash.wrapping_neg();
        for row in &mut rows[k + 1..] {
            let mask = ((row.hash & pivot != 0) as u128).wrapping_neg();
            *row = Candidate { hash: row.hash ^ (hash & mask), w: row.w ^ (w & mask) };
        }
    }
}

fn mixture(basis: &[&Vec<u128>], effort: &mut Effort) -> Vec<u128> {
    let (mut set, odds) = (basis[effort.below(basis.len())].clone(), 2 + effort.below(basis.len()));
    basis.iter().filter(|_| effort.below(odds) == 0).for_each(|other| add(&mut set, other));
    set
}

/// Parity 0 is the empty one, which costs nothing until it is moved.
fn saving(set: &[u128], pairs: &[Pair]) -> i64 {
    let each = |&Pair { i, j, .. }| match (i == 0, has(set, i), has(set, j)) {
        (true, own, other) => (own != other) as i64 + own as i64,
        (false, own, other) => 2 * (own != other) as i64,
    };
    pairs.iter().map(each).sum::<i64>() - has(set, 0) as i64
}

fn tohpe(parities: &[u128], moments: &Moments, effort: &mut Effort) -> Option<Move> {
    let basis: Vec<_> = moments.null.iter().collect();
    let mut savings = Table::<Key, i64>::default();
    let candidates = (0..basis.len().min(4)).flat_map(|_| {
        let set = mixture(&basis, effort);
        let (moved, kept): (Vec<_>, Vec<_>) = (0..parities.len()).partition(|&at| has(&set, at));
        savings.clear();
        for (&i, &j) in moved.iter().flat_map(|i| kept.iter().map(move |j| (i, j))) {
            *savings.entry(key(parities[i] ^ parities[j])).or_default() += 2 - (j == 0) as i64;
        }
        effort.left -= 20 * (moved.len() * kept.len()) as i64;
        let salt = effort.below(usize::MAX) as u64;
        let order = |z: &Key| (z.low ^ z.high ^ salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (z, saved) = savings.iter().max_by_key(|&(z, saved)| (saved, order(z), z))?;
        let z = (z.high as u128) << 64 | z.low as u128;
        Some(Move { saved: saved - has(&set, 0) as i64, tie_break: 0, z, set })
    });
    candidates.max()
}

fn todd(parities: &[u128], moments: &Moments, effort: &mut Effort) -> Option<Move> {
    let (n, labels) = (moments.n, moments.labels());
    let wedge = |parity: u128, k: usize| {
        ones(parity & !(1 << k)).fold(0, |sum, bit| sum ^ labels[128 * bit.max(k) + bit.min(k)])
    };
    let wedges: Vec<Vec<_>> =
        parities.iter().map(|&parity| (0..n).map(|k| wedge(parity, k)).collect()).collect();
    let sums = |j: usize| (0..j).map(move |i| Pair { sum: parities[i] ^ parities[j], i, j });
    let mut pairs: Vec<_> = (0..parities.len()).flat_map(sums).collect();
    pairs.sort_unstable();
    effort.left -= (pairs.len() * (n * n / 2 + 60)) as i64;
    let (mut best, mut rows) = (None::<Move>, vec![Candidate::default(); n]);
    for group in pairs.chunk_by(|a, b| a.sum == b.sum) {
        if effort.left < 0 && best.as_ref().is_some_and(|best| best.saved > 0) || effort.left < -OVERDRAFT {
            break;
        }
        let Pair { sum: z, i, j } = group[0];
        for (k, row) in rows.iter_mut().enumerate() {
            *row = Candidate { hash: wedges[i][k] ^ wedges[j][k], w: 1 << k };
        }
        eliminate(&mut rows);
        // Each pair gives one solution that only swaps parities.
        let solutions = rows.iter().filter(|row| row.hash == 0);
        if solutions.clone().count() <= group.len() {
            continue;
        }
        let own: Vec<_> = solutions.filter_map(|row| moments.solve(z, row.w)).collect();
        effort.left -= (own.len() * moments.rows.len() * n) as i64;
        let basis: Vec<_> = own.iter().chain(&moments.null).collect();
        for _ in 0..2 * basis.len().min(8) {
            let set = mixture(&basis, effort);
            let saved = saving(&set, group);
            best = best.max(Some(Move { saved, tie_break: effort.below(usize::MAX), z, set }));
        }
    }
    best
}

pub fn reduce(parities: Vec<u128>, effort: &mut Effort) -> Vec<u128> {
    let mut parities = proper(parities);
    let n = 128 - parities.last().map_or(128, |last| last.leading_zeros() as usize);
    while effort.left > 0 && parities.len() > 1 {
        parities.insert(0, 0);
        let moments = Moments::new(&parities, n);
        effort.left -= (parities.len() * moments.rows.len() * n / 4) as i64;
        let found = tohpe(&parities, &moments, effort).filter(|found| found.saved > 0);
        let found = found.or_else(|| todd(&parities, &moments, effort).filter(|found| found.saved > 0));
        if let Some(Move { z, set, .. }) = &found {
            (0..parities.len()).filter(|&at| has(set, at)).for_each(|at| parities[at] ^= z);
        }
        parities = proper(parities);
        if found.is_none() {
            break;
        }
    }
    parities
}
