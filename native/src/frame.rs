//! A Clifford tableau that says what each wire's X and Z were at the start, with a hash of each.
//!
//! A gate multiplies or exchanges rows, as in Aaronson and Gottesman, "Improved simulation of stabilizer
//! circuits" (arXiv:quant-ph/0406196), at a word for each 64 wires. A row's hash is linear in its image,
//! so that two images are compared in constant time.

use crate::gate::*;
use crate::hash::label;

pub const WINDOW: usize = 2048;

/// Row `2c` is the image of Z on the wire in column `c`, and row `2c + 1` that of X. An image is
/// i^power · X^a · Z^b, with a word of `a` and a word of `b` side by side.
pub struct Frame {
    pub hashes: Vec<u128>,
    powers: Vec<u8>,
    words: Vec<[u64; 2]>,
    stride: usize,
    columns: Vec<u32>,
    wires: Vec<u32>,
}

/// One row of a frame.
pub struct Image<'a> {
    pub power: &'a mut u8,
    pub words: &'a mut [[u64; 2]],
}

/// The hash of a row before any gate.
fn initial(row: usize) -> u128 {
    label((1 << 40) + row as u64)
}

impl Frame {
    /// A frame with room for `width` wires at a time, which are numbered as `grow` allows.
    pub fn new(width: usize) -> Frame {
        let stride = WINDOW.min(width).div_ceil(64);
        Frame { hashes: vec![], powers: vec![], words: vec![], stride, columns: vec![], wires: vec![] }
    }

    /// A frame of any width, with wire `w` in column `w`. Pages of zeros cost nothing until used.
    pub fn whole(width: u32) -> Frame {
        let stride = (width as usize).div_ceil(64);
        let mut frame = Frame { stride, words: vec![[0; 2]; 2 * width as usize * stride], ..Frame::new(0) };
        frame.grow(width);
        (0..width).for_each(|wire| _ = frame.row(wire));
        frame
    }

    pub fn image(&self, row: usize) -> &[[u64; 2]] {
        &self.words[row * self.stride..][..self.stride]
    }

    /// Each row of a frame that has wires. Its hashes go out of date.
    pub fn images_mut(&mut self) -> impl Iterator<Item = Image<'_>> {
        self.powers
            .iter_mut()
            .zip(self.words.chunks_mut(self.stride))
            .map(|(power, words)| Image { power, words })
    }

    pub fn grow(&mut self, width: u32) {
        self.columns.resize(width as usize, u32::MAX);
    }

    pub fn holds(&self, wire: u32) -> bool {
        self.columns[wire as usize] != u32::MAX
    }

    /// Whether the next gate might need more columns than there are.
    pub fn is_full(&self) -> bool {
        self.wires.len() + 3 > WINDOW && self.columns.len() > WINDOW
    }

    pub fn power(&self, row: usize) -> u8 {
        self.powers[row]
    }

    /// The row of Z on `wire`, which is given a column if it has none.
    #[inline]
    pub fn row(&mut self, wire: u32) -> usize {
        if self.columns[wire as usize] == u32::MAX {
            let column = self.wires.len();
            self.columns[wire as usize] = column as u32;
            self.wires.push(wire);
            self.words.resize(self.words.len().max((2 * column + 2) * self.stride), [0, 0]);
            for part in 0..2 {
                self.hashes.push(initial(self.hashes.len()));
                self.powers.push(0);
                self.words[(2 * column + part) * self.stride + column / 64][1 - part] = 1 << (column % 64);
            }
        }
        2 * self.columns[wire as usize] as usize
    }

    pub fn clear(&mut self) {
        self.wires.drain(..).for_each(|wire| self.columns[wire as usize] = u32::MAX);
        self.hashes.clear();
        self.powers.clear();
        self.words.clear();
    }

    fn pair(&mut self, a: usize, b: usize) -> impl Iterator<Item = (&mut [u64; 2], &mut [u64; 2])> {
        let (used, a, b) = (self.wires.len().div_ceil(64), a * self.stride, b * self.stride);
        let [a, b] = self.words.get_disjoint_mut([a..a + used, b..b + used]).expect("distinct rows");
        a.iter_mut().zip(b)
    }

    fn multiply(&mut self, row: usize, by: usize) {
        let mut crossings = 0;
        for (own, other) in self.pair(row, by) {
            crossings ^= own[1] & other[0];
            *own = [own[0] ^ other[0], own[1] ^ other[1]];
        }
        self.powers[row] = (self.powers[row] + self.powers[by] + 2 * crossings.count_ones() as u8) % 4;
        self.hashes[row] ^= self.hashes[by];
    }

    fn h(&mut self, z: usize) {
        self.pair(z, z + 1).for_each(|(a, b)| std::mem::swap(a, b));
        self.hashes.swap(z, z + 1);
        self.powers.swap(z, z + 1);
    }

    /// S to the power `k`.
    pub fn s(&mut self, z: usize, k: u32) {
        if k % 2 == 1 {
            self.multiply(z + 1, z);
        }
        self.powers[z + 1] = (self.powers[z + 1] + 3 * (k % 4) as u8) % 4;
    }

    fn cx(&mut self, control: usize, target: usize) {
        self.multiply(target, control);
        self.multiply(control + 1, target + 1);
    }

    /// Applies the Clifford that turns a rotation's axis into Z on its first wire, or its inverse.
    pub fn align(&mut self, gate: &Gate, rows: [usize; 3], back: bool) {
        if gate.arity() == 2 && back {
            self.cx(rows[1], rows[0]);
        }
        for operand in (0..gate.arity()).filter(|&operand| gate.axis(operand) != ALONG_Z) {
            let along_y = gate.axis(operand) == ALONG_Y;
            self.s(rows[operand], 3 * (along_y && !back) as u32);
            self.h(rows[operand]);
            self.s(rows[operand], (along_y && back) as u32);
        }
        if gate.arity() == 2 && !back {
            self.cx(rows[1], rows[0]);
        }
    }

    /// Applies `gate` if it is a Clifford other than a rotation, and says whether it was.
    #[inline]
    pub fn apply(&mut self, gate: &Gate, a: usize, b: usize) -> bool {
        match gate.op {
            CX => self.cx(a, b),
            H => self.h(a),
            X => self.powers[a] ^= 2,
            Y => (a..a + 2).for_each(|row| self.powers[row] ^= 2),
            CZ => [(a, b), (b, a)].into_iter().for_each(|(a, b)| self.multiply(a + 1, b)),
            SWAP => [(a, b), (b, a), (a, b)].into_iter().for_each(|(a, b)| self.cx(a, b)),
            _ => return false,
        }
        true
    }

    /// Whether the gates so far amount to a global phase.
    pub fn is_identity(&self) -> bool {
        (0..self.hashes.len()).all(|row| self.hashes[row] == initial(row) && self.powers[row] == 0)
    }

    /// The lowest bit in which the images of a row differ, counting through their words in turn.
    fn first_difference(&self, other: &Frame, row: usize) -> Option<usize> {
        let words = self.image(row).as_flattened().iter().zip(other.image(row).as_flattened());
        words
            .enumerate()
            .find_map(|(at, (a, b))| (a != b).then(|| 64 * at + (a ^ b).trailing_zeros() as usize))
    }

    /// For each wire, labels of its Z and its X. Those of a Pauli's factors add up to 0 just if it
    /// commutes with the gates so far. The hashes say that up to sign. Signs are linear on the
    /// Paulis that are kept up to sign, and Gaussian elimination finds a basis of those.
    pub fn invariants(&mut self) -> Vec<[u128; 2]> {
        let mut labels: Vec<_> =
            self.hashes.iter().enumerate().map(|(row, hash)| hash ^ initial(row)).collect();
        let mut source = Frame::new(self.wires.len());
        source.grow(self.columns.len() as u32);
        self.wires.iter().for_each(|&wire| _ = source.row(wire));
        let mut pivots = vec![usize::MAX; 128 * self.wires.len().div_ceil(64)];
        for (row, sum) in labels.iter_mut().enumerate() {
            loop {
                let Some(bit) = self.first_difference(&source, row) else {
                    *sum ^= if self.powers[row] == source.powers[row] { 0 } else { label(1 << 42) };
                    break;
                };
                if pivots[bit] == usize::MAX {
                    pivots[bit] = row;
                    break;
                }
                self.multiply(row, pivots[bit]);
                source.multiply(row, pivots[bit]);
            }
        }
        let of = |&column: &u32| labels.get(2 * column as usize..).map_or([0, 0], |pair| [pair[0], pair[1]]);
        self.columns.iter().map(of).collect()
    }
}

#[cfg(test)]
mod tests;
