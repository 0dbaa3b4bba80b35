//! Replaces blocks of CNOTs and Z rotations on three wires by ones with the fewest CNOTs.
//!
//! Such a block is fixed by its linear map and by the parities that carry a rotation. There are 168
//! maps and 128 sets of parities, so one breadth-first search tabulates the best circuit for all. As
//! each CNOT arrives, the block that ends in it is gathered backwards, past gates that commute with
//! it, over at most `REACH` gates: linear time. The problem is that of Amy, Azimzadeh and Mosca, "On
//! the CNOT-complexity of CNOT-phase circuits" (2018). A rewrite always saves a CNOT, and keeps the rotations.

use crate::gate::*;
use crate::gates::Gates;
use crate::links::{Links, NONE};
use std::sync::LazyLock;

const REACH: usize = 28;
const CHUNK: usize = 1 << 13;
const MOVES: [Cnot; 6] = [cnot(0, 1), cnot(1, 0), cnot(0, 2), cnot(2, 0), cnot(1, 2), cnot(2, 1)];

/// A CNOT between two of a block's wires.
#[derive(Clone, Copy)]
struct Cnot {
    control: usize,
    target: usize,
}

const fn cnot(control: usize, target: usize) -> Cnot {
    Cnot { control, target }
}

/// A state is a map, three bits for each wire's parity, with a bit above it for each parity visited.
const IDENTITY: usize = 0o421;

fn parity(state: usize, wire: usize) -> usize {
    state >> (3 * wire) & 7
}

fn visit(state: usize, wire: usize) -> usize {
    state | 256 << parity(state, wire)
}

fn step(state: usize, Cnot { control, target }: Cnot) -> usize {
    state ^ parity(state, control) << (3 * target)
}

/// For each state, the shortest path that reaches its map through at least its parities: a leading
/// 1, then three bits for each move, the last in the lowest bits.
static PATHS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let mut paths = vec![u32::MAX; 1 << 16];
    let start = (0..3).fold(IDENTITY, visit);
    let mut queue = std::collections::VecDeque::from([start]);
    paths[start] = 1;
    while let Some(state) = queue.pop_front() {
        for (number, &cnot) in MOVES.iter().enumerate() {
            let next = visit(step(state, cnot), cnot.target);
            if paths[next] == u32::MAX {
                paths[next] = paths[state] << 3 | number as u32;
                queue.push_back(next);
            }
        }
    }
    for (state, bit) in (9..16).flat_map(|bit| (0..1 << 16).map(move |state| (state, 1 << bit))) {
        paths[state] = paths[state].min(paths[state | bit]);
    }
    paths
});

struct Member {
    index: u32,
    /// That of a rotation, or 0 for a CNOT.
    parity: usize,
}

#[derive(Default)]
struct Block {
    /// Latest first.
    members: Vec<Member>,
    cnots: u32,
    state: usize,
    /// The other wires of CNOTs that reach out of the block.
    neighbours: Vec<u32>,
}

impl Block {
    /// Gathers the gates on `wires` that can move to the end of `list`.
    fn gather(&mut self, list: &[Gate], links: &Links, wires: [u32; 3]) {
        (self.cnots, self.state) = (0, IDENTITY);
        self.members.clear();
        self.neighbours.clear();
        let mut cursors = wires.map(|wire| links.last.get(wire as usize).map_or(-1, |&at| at as i32));
        // The axes along which a gate still commutes with all that was passed over on each wire.
        let mut open = wires.map(|wire| if wire == NONE { 0 } else { ALONG_Z | ALONG_X });
        for _ in 0..REACH {
            let index = cursors[0].max(cursors[1]).max(cursors[2]);
            if index < 0 || open.iter().filter(|&&axes| axes != 0).count() < 2 {
                break;
            }
            let gate = &list[index as usize];
            let joins = self.admit(gate, wires, open);
            self.members.extend(joins.map(|parity| Member { index: index as u32, parity }));
            for wire in 0..3 {
                if cursors[wire] != index {
                    continue;
                }
                let operand = gate.operand_on(wires[wire]);
                if joins.is_none() {
                    // Passing a measurement could turn a final one into a mid-circuit one.
                    open[wire] &= if gate.op == MEASURE { 0 } else { gate.commutes_along(operand) };
                    if gate.op == CX && open[wire] != 0 && !self.neighbours.contains(&gate.slots[1 - operand])
                    {
                        self.neighbours.push(gate.slots[1 - operand]);
                    }
                }
                cursors[wire] =
                    if open[wire] == 0 { -1 } else { links.before[index as usize][operand] as i32 };
            }
        }
    }

    /// Takes in a gate if it can move along the `open` axes, and returns its parity as a member.
    #[inline]
    fn admit(&mut self, gate: &Gate, wires: [u32; 3], open: [u16; 3]) -> Option<usize> {
        let place = |operand: usize| wires.iter().position(|&wire| wire == gate.slots[operand]);
        match (place(0), if gate.op == CX { place(1) } else { None }) {
            (Some(c), Some(t)) if open[c] & ALONG_Z != 0 && open[t] & ALONG_X != 0 => {
                (self.state, self.cnots) = (step(self.state, cnot(c, t)), self.cnots + 1);
                Some(0)
            }
            (Some(wire), _) if gate.is_phase() && open[wire] & ALONG_Z != 0 => {
                self.state = visit(self.state, wire);
                Some(parity(self.state, wire))
            }
            _ => None,
        }
    }

    fn saving(&self) -> u32 {
        self.cnots - PATHS[self.state].ilog2() / 3
    }

    fn rewrite(&mut self, list: &mut Vec<Gate>, links: &mut Links, wires: [u32; 3]) {
        let (origin, mut rotations) = (list[list.len() - 1], vec![]);
        for &Member { index, parity } in &self.members {
            links.remove(list, index);
            rotations.extend((parity != 0).then_some((parity, list[index as usize])));
            list[index as usize].op = DEAD;
        }
        let mut emit = |gate: Gate| {
            links.push(&gate);
            list.push(gate);
        };
        let (mut state, mut path) = (self.state, PATHS[self.state]);
        loop {
            rotations.retain_mut(|(wanted, gate)| {
                let holder = (0..3).find(|&wire| parity(state, wire) == *wanted);
                holder.map(|wire| emit(Gate { slots: [wires[wire], 0, gate.slots[2]], ..*gate })).is_none()
            });
            if path == 1 {
                return;
            }
            let cnot = MOVES[path as usize & 7];
            emit(origin.with(CX, wires[cnot.control] as usize, wires[cnot.target] as usize));
            (state, path) = (step(state, cnot), path >> 3);
        }
    }
}

/// Returns the number of CNOTs saved.
pub fn resynthesise(gates: &mut Gates) -> usize {
    let (count, mut written) = (gates.list.len(), 0);
    let (mut links, mut list) = (Links::new(gates.width, 0), vec![]);
    let (mut pair, mut block) = (Block::default(), Block::default());
    for start in (0..count).step_by(CHUNK) {
        for gate in &gates.list[start..count.min(start + CHUNK)] {
            links.push(gate);
            list.push(*gate);
            if gate.op != CX {
                continue;
            }
            let with = |third| [gate.slots[0], gate.slots[1], third];
            pair.gather(&list, &links, with(NONE));
            if pair.saving() > 0 {
                pair.rewrite(&mut list, &mut links, with(NONE));
                continue;
            }
            for &third in pair.neighbours.iter().filter(|third| !gate.wires().contains(third)).take(3) {
                block.gather(&list, &links, with(third));
                if block.saving() > 0 {
                    block.rewrite(&mut list, &mut links, with(third));
                    break;
                }
            }
        }
        links.before.clear();
        for gate in list.drain(..).filter(|gate| gate.op != DEAD) {
            gate.wires().iter().for_each(|&wire| links.last[wire as usize] = NONE);
            gates.list[written] = gate;
            written += 1;
        }
    }
    gates.list.truncate(written);
    count - written
}

#[cfg(test)]
mod tests;
