//! The global phase of a Clifford circuit that is otherwise the identity, which a tableau loses.
//!
//! The circuit is run on |0⟩ in the CH form of Bravyi, Browne, Calpin, Campbell, Gosset and Howard,
//! "Simulation of quantum circuits by low-rank stabilizer decompositions" (2019). The state is
//! always C·H·|s⟩ times a phase, where H is a layer of Hadamards and the Clifford C keeps |0⟩, so
//! that its tableau says all of it. On n wires, an H costs up to n²/64 steps, and an S or a CX n/64.

use crate::frame::{Frame, Image};
use crate::gate::*;
use crate::gates::Gates;

/// A basis state times e^(iπ/4) to the power `phase`, modulo 8.
#[derive(Clone)]
struct Ket {
    bits: Vec<u64>,
    phase: u32,
}

struct State {
    frame: Frame,
    hadamards: Vec<u64>,
    ket: Ket,
}

/// The wires of one word on which two kets differ: those that have no Hadamard, then those that have.
struct Difference {
    word: usize,
    masks: [u64; 2],
}

/// The wire that such differences are gathered on.
#[derive(Clone, Copy)]
struct Pivot {
    word: usize,
    bit: u64,
    /// 1 if it has a Hadamard.
    side: usize,
}

/// `k` if the gates multiply |0⟩ by e^(ikπ/8). They must be Cliffords that keep it.
pub fn phase_on_zero(gates: &Gates) -> i32 {
    let zeros = vec![0; (gates.width as usize).div_ceil(64)];
    let ket = Ket { bits: zeros.clone(), phase: 0 };
    let mut state = State { frame: Frame::whole(gates.width), hadamards: zeros, ket };
    for gate in gates.list.iter().filter(|gate| gate.op != DEAD) {
        let (z, other) = (2 * gate.wire(0), 2 * gate.wire(1));
        if let Some(power) = gate.t_power() {
            state.frame.s(z, power / 2);
        } else if gate.argument() == TAKES_ANGLE {
            // A quarter turn about P is (1 - iP)/√2.
            for _ in 0..gates.eighths(gate).expect("a Clifford") / 2 {
                let mut turned = state.along(gate);
                turned.phase += 6;
                state.superpose(state.ket.clone(), turned);
            }
        } else if gate.op == H {
            state.superpose(state.pauli(z, state.ket.clone()), state.pauli(z + 1, state.ket.clone()));
        } else if matches!(gate.op, X | Y) {
            state.ket = state.along(gate);
        } else {
            assert!(state.frame.apply(gate, z, other), "a Clifford");
        }
    }
    2 * (state.ket.phase % 8) as i32
}

impl State {
    /// What `ket` becomes when the Pauli of that row of the frame acts on the state.
    fn pauli(&self, row: usize, mut ket: Ket) -> Ket {
        let mut signs = 0;
        for ((bits, h), [x, z]) in ket.bits.iter_mut().zip(&self.hadamards).zip(self.frame.image(row)) {
            signs ^= (!h & z & *bits) | (h & x & (*bits ^ z));
            *bits ^= (!h & x) | (h & z);
        }
        ket.phase = (ket.phase + 2 * self.frame.power(row) as u32 + 4 * signs.count_ones()) % 8;
        ket
    }

    /// The same for the product of the gate's axes. Y is iXZ.
    fn along(&self, gate: &Gate) -> Ket {
        let mut ket = self.ket.clone();
        for operand in 0..gate.arity() {
            let (axis, z) = (gate.axis(operand), 2 * gate.wire(operand));
            ket = if axis == ALONG_X { ket } else { self.pauli(z, ket) };
            ket = if axis == ALONG_Z { ket } else { self.pauli(z + 1, ket) };
            ket.phase += 2 * (axis == ALONG_Y) as u32;
        }
        ket
    }

    /// Puts the sum of two kets, over √2, in the place of the one.
    fn superpose(&mut self, mut low: Ket, mut high: Ket) {
        let mut apart: Vec<_> = (low.bits.iter().zip(&high.bits).zip(&self.hadamards).enumerate())
            .filter(|(_, ((a, b), _))| a != b)
            .map(|(word, ((a, b), h))| Difference { word, masks: [(a ^ b) & !h, (a ^ b) & h] })
            .collect();
        let first = |side: usize| {
            let Difference { word, masks } = apart.iter().find(|found| found.masks[side] != 0)?;
            Some(Pivot { word: *word, bit: 1 << masks[side].trailing_zeros(), side })
        };
        let Some(pivot @ Pivot { word, bit, side }) = first(0).or(first(1)) else {
            low.phase += if (8 + high.phase - low.phase % 8) % 8 == 2 { 1 } else { 7 };
            self.ket = low;
            return;
        };
        if low.bits[word] & bit != 0 {
            std::mem::swap(&mut low, &mut high);
        }
        // The pivot holds |0⟩ + i^turns·|1⟩. That is S^turns·H|0⟩, or under an H, another such state.
        let mut turns = (8 + high.phase - low.phase % 8) % 8 / 2;
        self.hadamards[word] |= bit;
        if side == 1 && turns.is_multiple_of(2) {
            self.hadamards[word] ^= bit;
            low.bits[word] |= bit * (turns / 2) as u64;
            turns = 0;
        } else if side == 1 {
            low.phase += if turns == 1 { 1 } else { 7 };
            turns = 4 - turns;
        }
        self.ket = low;
        apart.iter_mut().filter(|other| other.word == word).for_each(|other| other.masks[side] &= !bit);
        self.frame.images_mut().for_each(|image| prepend(image, pivot, &apart, turns));
    }
}

/// Changes an image for gates put before C: S^turns on the pivot, and then those that act, behind
/// the Hadamards, as a CX from the pivot to each of the others.
fn prepend(
    Image { power, words }: Image,
    Pivot { word, bit, side }: Pivot,
    others: &[Difference],
    turns: u32,
) {
    let parity = |part: usize, mask: usize| {
        others.iter().fold(0, |sum, other| sum ^ (words[other.word][part] & other.masks[mask])).count_ones()
            % 2
    };
    let (x_crossed, z_crossed) = (parity(0, 1), parity(1, 0));
    if words[word][side] & bit != 0 {
        for &Difference { word: at, masks: [x, z] } in others {
            words[at] = [words[at][0] ^ x, words[at][1] ^ z];
        }
        *power += 2 * (side == 0 && x_crossed == 1) as u8;
    }
    words[word][1 - side] ^= bit * (x_crossed ^ z_crossed) as u64;
    if words[word][0] & bit != 0 {
        words[word][1] ^= bit * (turns % 2) as u64;
        *power += 3 * turns as u8;
    }
    *power %= 4;
}

#[cfg(test)]
mod tests;
