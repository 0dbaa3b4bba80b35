//! Paulis on up to 128 wires, and Cliffords as the Paulis that they turn each X and Z into.
//!
//! A gate costs a few operations on 128 bits, and the image of a Pauli as many for each wire.

use crate::bits::ones;
use crate::gate::*;

/// i^power · X^x · Z^z.
#[derive(Clone, Copy, Default)]
pub struct Pauli {
    pub x: u128,
    pub z: u128,
    pub power: u32,
}

impl Pauli {
    pub fn times(self, other: Pauli) -> Pauli {
        let power = (self.power + other.power + 2 * (self.z & other.x).count_ones()) % 4;
        Pauli { x: self.x ^ other.x, z: self.z ^ other.z, power }
    }

    pub fn commutes(&self, other: &Pauli) -> bool {
        ((self.x & other.z) ^ (self.z & other.x)).count_ones().is_multiple_of(2)
    }
}

/// For each wire, its Z and its X as seen from before the gates.
#[derive(Clone)]
pub struct Tableau(pub Vec<[Pauli; 2]>);

impl Tableau {
    pub fn new(width: usize) -> Tableau {
        let wire =
            |at: usize| [Pauli { z: 1 << at, ..Pauli::default() }, Pauli { x: 1 << at, ..Pauli::default() }];
        Tableau((0..width).map(wire).collect())
    }

    /// Applies the gate if it is a Clifford with a name, and says whether it was.
    pub fn apply(&mut self, gate: &Gate) -> bool {
        let (rows, a, b) = (&mut self.0, gate.wire(0), gate.wire(1));
        let i = |power| Pauli { power, ..Pauli::default() };
        match gate.op {
            H => rows[a].swap(0, 1),
            X => rows[a][0] = rows[a][0].times(i(2)),
            Z => rows[a][1] = rows[a][1].times(i(2)),
            Y => rows[a] = rows[a].map(|row| row.times(i(2))),
            S | SDG => rows[a][1] = rows[a][1].times(rows[a][0]).times(i(if gate.op == S { 3 } else { 1 })),
            CX => (rows[b][0], rows[a][1]) = (rows[b][0].times(rows[a][0]), rows[a][1].times(rows[b][1])),
            CZ => (rows[a][1], rows[b][1]) = (rows[a][1].times(rows[b][0]), rows[b][1].times(rows[a][0])),
            SWAP => rows.swap(a, b),
            _ => return false,
        }
        true
    }

    /// What a Pauli from before the gates is after them.
    pub fn image(&self, pauli: &Pauli) -> Pauli {
        let part = |other: usize| {
            self.0.iter().rev().fold(0, |bits: u128, rows| bits << 1 | !pauli.commutes(&rows[other]) as u128)
        };
        let (x, z) = (part(0), part(1));
        let factors = ones(x).map(|wire| self.0[wire][1]).chain(ones(z).map(|wire| self.0[wire][0]));
        Pauli { x, z, power: (pauli.power + 4 - factors.fold(Pauli::default(), Pauli::times).power) % 4 }
    }

    /// Applies and appends gates after which a Pauli is made of Zs. So is, still, any that commutes
    /// with it and was. There is at most one H.
    pub fn diagonalise(&mut self, pauli: &Pauli, like: &Gate, gates: &mut Vec<Gate>) {
        let x = self.image(pauli).x;
        let Some(pivot) = ones(x).next() else { return };
        let mut add = |own: &mut Tableau, op, other| {
            gates.push(like.with(op, pivot, other));
            own.apply(&like.with(op, pivot, other));
        };
        ones(x).skip(1).for_each(|other| add(self, CX, other));
        if self.image(pauli).z >> pivot & 1 == 1 {
            add(self, S, 0);
        }
        ones(self.image(pauli).z).for_each(|other| add(self, CZ, other));
        add(self, H, 0);
    }
}
