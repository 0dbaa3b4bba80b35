//! Phase folding: rotations about Z on the same parity merge, wherever in the circuit they stand.
//!
//! Each wire carries a 128-bit hash of the parity of path variables that it holds, so a gate costs
//! constant time at any width. After Amy, Maslov and Mosca, "Polynomial-time T-depth optimization of
//! Clifford+T circuits via matroid partitioning" (2014), hashed as in Albarghouthi, "Linear-Time
//! T-Gate Optimization via Random Abstraction" (2026).

use crate::gate::*;
use crate::gates::Gates;
use crate::hash::{key, label, product, Key, Table};
use std::collections::hash_map::Entry;

/// A hash, which is 0 for a constant, and whether the wire holds the complement.
type Parity = (u128, bool);

struct Wires {
    held: Vec<Parity>,
    variables: u64,
    /// If Toffolis are followed too, a bound on the degree of each wire's polynomial.
    degrees: Vec<u32>,
}

/// Two polynomials of this degree have the same hash with a probability of at most 2^-112.
const MAX_DEGREE: u32 = 1 << 16;

impl Wires {
    fn new(width: u32) -> Wires {
        let held = (0..width as u64).map(|wire| (label(wire), false)).collect();
        Wires { held, variables: width as u64, degrees: vec![] }
    }

    /// Follows a Toffoli by multiplying hashes in GF(2^128), and says whether it did.
    fn multiply(&mut self, gate: &Gate) -> bool {
        let (a, b, degrees) = (gate.wire(0), gate.wire(1), &mut self.degrees);
        match gate.op {
            CCX if degrees[a] + degrees[b] <= MAX_DEGREE => {
                let (c, (x, not_x), (y, not_y)) = (gate.wire(2), self.held[a], self.held[b]);
                degrees[c] = degrees[c].max(degrees[a] + degrees[b]);
                self.held[c].0 ^= product(x, y) ^ (x * not_y as u128) ^ (y * not_x as u128);
                self.held[c].1 ^= not_x && not_y;
                return true;
            }
            CCX | H => degrees[gate.wire(gate.arity() - 1)] = 1,
            CX => degrees[b] = degrees[b].max(degrees[a]),
            SWAP => degrees.swap(a, b),
            _ => {}
        }
        false
    }

    fn apply(&mut self, gate: &Gate) {
        if !self.degrees.is_empty() && self.multiply(gate) {
            return;
        }
        let (a, b) = (gate.wire(0), gate.wire(1));
        match gate.op {
            CX => self.held[b] = (self.held[a].0 ^ self.held[b].0, self.held[a].1 ^ self.held[b].1),
            X | Y => self.held[a].1 ^= true,
            SWAP => self.held.swap(a, b),
            _ => (0..gate.arity()).filter(|&operand| gate.axis(operand) != ALONG_Z).for_each(|operand| {
                self.held[gate.wire(operand)] = (label(self.variables), false);
                self.variables += 1;
            }),
        }
    }
}

/// Merges rotations, and drops the gates that a constant wire makes idle. `zeros` lists the wires
/// that start as 0, and is `None` if a reset is to promise nothing, as when the gates are in reverse order.
///
/// With `park`, a rotation whose parity reaches a Hadamard or the end moves there. The parity has to
/// be computed there anyway, so the CNOTs that computed it for the rotation alone become idle.
/// Returns whether anything moved.
pub fn fold_parities(gates: &mut Gates, zeros: Option<&[u32]>, park: bool) -> bool {
    fold(gates, Wires::new(gates.width), zeros, park)
}

/// The same for wires that hold polynomials. A ccx may stand for one with any relative phases.
pub fn fold_products(gates: &mut Gates, zeros: Option<&[u32]>) -> bool {
    fold(gates, Wires { degrees: vec![1; gates.width as usize], ..Wires::new(gates.width) }, zeros, false)
}

/// Makes an AND of each ccx whose target is 0 before it, and the inverse of each whose target is 0
/// after it. Returns whether there was any, and whether each wire ends as 0.
///
/// With `ancillas_only`, a 0 serves only as a target. Until an AND takes it, it is a variable like any
/// input, which its own wire alone knows to be 0; and a wire that is read first holds data, and forgets.
pub fn find_ands(gates: &mut Gates, zeros: &[u32], ancillas_only: bool) -> (bool, Vec<bool>) {
    const ZERO: Parity = (0, false);
    let mut wires = Wires { degrees: vec![1; gates.width as usize], ..Wires::new(gates.width) };
    let mut own_zero = vec![ZERO; gates.width as usize];
    let clear = |wires: &mut Wires, own_zero: &mut [Parity], wire: usize| {
        own_zero[wire] = if ancillas_only { (label(wires.variables), false) } else { ZERO };
        (wires.held[wire], wires.degrees[wire]) = (own_zero[wire], 1);
        wires.variables += 1;
    };
    zeros.iter().for_each(|&wire| clear(&mut wires, &mut own_zero, wire as usize));
    let (mut products, mut found) = (Table::<(Key, Key), (u128, u32)>::default(), false);
    for gate in &mut gates.list {
        let (a, b, c) = (gate.wire(0), gate.wire(1), gate.wire(gate.arity() - 1));
        for wire in (0..gate.arity()).filter(|&at| gate.axis(at) == ALONG_Z).map(|at| gate.wire(at)) {
            if wires.held[wire].0 == own_zero[wire].0 {
                own_zero[wire] = ZERO;
            }
        }
        if gate.op == AND || gate.op == CCX && wires.held[c] == own_zero[c] {
            (wires.held[c], wires.degrees[c], own_zero[c]) = (ZERO, 1, ZERO);
        } else if gate.op != CCX {
            wires.apply(gate);
        }
        if gate.op == SWAP {
            own_zero.swap(a, b);
        }
        if matches!(gate.op, CCX | AND) {
            let (before, (x, not_x), (y, not_y)) = (wires.held[c], wires.held[a], wires.held[b]);
            // A product of too high a degree is a new variable, and the same one when it is undone.
            let (both, degree) = *products.entry((key(x.min(y)), key(x.max(y)))).or_insert_with(|| {
                let degree = wires.degrees[a] + wires.degrees[b];
                wires.variables += 1;
                if degree <= MAX_DEGREE {
                    (product(x, y), degree)
                } else {
                    (label(wires.variables - 1), 1)
                }
            });
            let sum = before.0 ^ both ^ (x * not_y as u128) ^ (y * not_x as u128);
            wires.held[c] = (sum, before.1 ^ (not_x && not_y));
            wires.degrees[c] = wires.degrees[c].max(degree);
            if gate.op == CCX && (before == ZERO || [ZERO, own_zero[c]].contains(&wires.held[c])) {
                (gate.op, found) = (if before == ZERO { AND } else { ANDDG }, true);
            }
        }
        if matches!(gate.op, RESET | ANDDG) {
            clear(&mut wires, &mut own_zero, c);
        }
    }
    (found, wires.held.iter().zip(own_zero).map(|(held, own)| [ZERO, own].contains(held)).collect())
}

fn fold(gates: &mut Gates, mut wires: Wires, zeros: Option<&[u32]>, park: bool) -> bool {
    zeros.unwrap_or(&[]).iter().for_each(|&wire| wires.held[wire as usize].0 = 0);
    let (mut sites, mut inserts) = (Table::<Key, (u32, bool)>::default(), vec![]);
    let mut park_at =
        |gates: &mut Gates, sites: &mut Table<_, _>, index: usize, wire: usize, held: Parity| {
            if let Some((site, complement)) = sites.remove(&key(held.0)) {
                let moved = gates.list[site as usize];
                let mut parked = moved;
                if complement != held.1 {
                    parked = gates.merged(moved.with(T_POWER, 0, 0), &moved, true);
                }
                parked.slots[0] = wire as u32;
                gates.list[site as usize].op = DEAD;
                inserts.push((index as u32, parked));
            }
        };
    for index in 0..gates.list.len() {
        let gate = gates.list[index];
        let (parity, complement) = wires.held[gate.wire(0)];
        if gate.is_phase() && parity == 0 {
            let phase = match gate.t_power() {
                Some(power) => crate::angle::Angle::exact(
                    crate::angle::EIGHTH_TURN * (power * complement as u32) as u128,
                ),
                None => gates.angle(&gate).times(if complement { 0.5 } else { -0.5 }),
            };
            gates.phase.add(&phase);
            gates.list[index].op = DEAD;
        } else if gate.is_phase() {
            match sites.entry(key(parity)) {
                Entry::Vacant(entry) => drop(entry.insert((index as u32, complement))),
                Entry::Occupied(entry) => {
                    let (site, sign) = *entry.get();
                    gates.list[site as usize] =
                        gates.merged(gates.list[site as usize], &gate, sign != complement);
                    gates.list[index].op = DEAD;
                }
            }
        } else if matches!(gate.op, CX | CZ) && (parity, complement) == (0, false) {
            gates.list[index].op = DEAD;
        } else {
            if park && gate.op == H {
                park_at(gates, &mut sites, index, gate.wire(0), (parity, complement));
            }
            wires.apply(&gate);
            if gate.op == RESET && zeros.is_some() {
                wires.held[gate.wire(0)].0 = 0;
            }
        }
    }
    if park {
        // A gate after a wire's last measurement would make that measurement a mid-circuit one.
        for gate in gates.list.iter().filter(|gate| gate.op == MEASURE) {
            sites.remove(&key(wires.held[gate.wire(0)].0));
        }
        let end = gates.list.len();
        wires.held.iter().enumerate().for_each(|(wire, &held)| park_at(gates, &mut sites, end, wire, held));
    }
    drop(sites);
    let changed = gates.list.iter().any(|gate| gate.op == DEAD);
    gates.settle(&inserts);
    changed
}

/// A ccz can be spelled with its T gates or with their inverses. Chooses for each the spelling whose
/// T gates cancel earlier ones on the same parity, where the other would leave an S behind.
pub fn orient_toffolis(gates: &mut Gates) {
    let (mut wires, mut powers) = (Wires::new(gates.width), Table::<Key, u8>::default());
    for gate in &mut gates.list {
        if let Some(power) = gate.t_power() {
            let (parity, complement) = wires.held[gate.wire(0)];
            let sum = powers.entry(key(parity)).or_default();
            *sum = (*sum + if complement { 8 - power } else { power } as u8) % 8;
        } else if matches!(gate.op, CCZ | CCZDG) {
            let terms: [(Key, u8, u32); 7] = std::array::from_fn(|subset| {
                let held = (0..3).filter(|i| (subset + 1) >> i & 1 == 1).map(|i| wires.held[gate.wire(i)]);
                let (parity, negative) = held.fold((0, true), |sum, held| (sum.0 ^ held.0, sum.1 == held.1));
                (
                    key(parity),
                    if negative { 7 } else { 1 },
                    if (subset + 1).is_power_of_two() { 1 } else { 3 },
                )
            });
            let mut costs = [0, 0];
            for (parity, power, weight) in terms {
                let sum = powers.get(&parity).copied().unwrap_or(0);
                for (cost, power) in costs.iter_mut().zip([power, 8 - power]) {
                    *cost += weight * [0, 2, 2, 2, 1, 2, 2, 2][(sum + power) as usize % 8];
                }
            }
            gate.op = if costs[1] < costs[0] { CCZDG } else { CCZ };
            for (parity, power, _) in terms {
                let sum = powers.entry(parity).or_default();
                *sum = (*sum + if gate.op == CCZ { power } else { 8 - power }) % 8;
            }
        }
        wires.apply(gate);
    }
}
