//! Computes nodes of a network on qubits, and uncomputes them, with no qubit for an XOR.
//!
//! Each value that is still to be read is known as a parity of wires. A CNOT rewrites the parities
//! that hold its target, so a parity that is gathered on one wire can stay there, and long ones are
//! never written out again. ANDs go onto a stack of clean ancillas; the top one is uncomputed, with
//! the CNOTs made since, as soon as no awaited value depends on it. The cost is near the number of
//! nodes. After Meuli, Soeken and De Micheli, "Xor-And-Inverter Graphs for quantum compilation" (2022).

use super::network::{Literal, Network, Node};
use crate::gate::*;
use std::collections::BTreeSet;

/// In a parity, the constant 1. As a target, the sign of the state.
pub const ONE: u32 = u32::MAX;
/// A longer parity is gathered on a wire even if that lengthens others.
const LONG: usize = 12;

/// The elements of just one of two sorted lists.
pub fn differ(a: &[u32], b: &[u32]) -> Vec<u32> {
    let (mut sum, mut i, mut j) = (Vec::with_capacity(a.len() + b.len()), 0, 0);
    while i < a.len() && j < b.len() {
        let (x, y) = (a[i], b[j]);
        sum.extend((x != y).then_some(x.min(y)));
        (i, j) = (i + (x <= y) as usize, j + (y <= x) as usize);
    }
    sum.extend(a[i..].iter().chain(&b[j..]));
    sum
}

fn gate(op: u16, slots: [u32; 3]) -> Gate {
    Gate::new(op, slots, Site::default())
}

/// Adds `source`, which may be `ONE`, to `target`, which may be the sign.
pub fn addition(source: u32, target: u32) -> Gate {
    match (source, target) {
        (ONE, _) => gate(X, [target, 0, 0]),
        (_, ONE) => gate(Z, [source, 0, 0]),
        _ => gate(CX, [source, target, 0]),
    }
}

#[derive(Clone, Default)]
struct Value {
    parity: Vec<u32>,
    /// The height of the stack that it needs.
    level: usize,
}

/// The base of the stack, or an ancilla on it.
struct Level {
    /// Where it starts in `undo`.
    start: usize,
    /// How many values need it.
    needed: u32,
}

/// A wire to gather a parity on, and by how much that lengthens the other parities.
struct Pivot {
    wire: u32,
    growth: isize,
}

pub struct Machine<'a> {
    network: &'a Network,
    pub gates: Vec<Gate>,
    pub is_negated: bool,
    /// Whether targets are changed on the way back, and so may be inputs that later nodes read.
    pub is_late: bool,
    /// The first clean wire, and the first that has never been used.
    pub top: u32,
    pub width: u32,
    values: Vec<Value>,
    /// For each node, how many reads of it are to come.
    reads: Vec<u32>,
    /// For each wire, the awaited nodes whose parities hold it.
    holders: Vec<BTreeSet<u32>>,
    undo: Vec<Gate>,
    stack: Vec<Level>,
}

impl<'a> Machine<'a> {
    pub fn new(network: &'a Network, width: u32) -> Self {
        let (values, reads) = (vec![Value::default(); network.nodes.len()], vec![0; network.nodes.len()]);
        let (gates, is_negated, is_late, holders, undo, stack) = Default::default();
        Machine {
            network,
            gates,
            is_negated,
            is_late,
            top: width,
            width,
            values,
            reads,
            holders,
            undo,
            stack,
        }
    }

    /// Adds each of `nodes` to its `targets`. Any other node that they read is on its `home` wire.
    pub fn run(&mut self, nodes: &[u32], home: &[u32], targets: impl Fn(u32) -> Vec<u32>) {
        let network = self.network;
        let operands = |node: u32| network.nodes[node as usize].operands;
        self.holders.resize(self.holders.len().max(self.top as usize + nodes.len()), BTreeSet::new());
        self.stack = vec![Level { start: 0, needed: 1 }];
        let (gates, inputs): (Vec<u32>, Vec<u32>) = nodes.iter().partition(|&&node| node > network.inputs);
        gates.iter().for_each(|&node| self.reads[node as usize] = 1);
        for source in gates.into_iter().flat_map(operands).map(|operand| operand / 2).chain(inputs) {
            if self.reads[source as usize] == 0 {
                self.hold(source, Value { parity: vec![home[source as usize]], level: 0 });
            }
            self.reads[source as usize] += 1;
        }
        for &node in nodes {
            let targets = targets(node);
            if node > network.inputs {
                self.compute(node, targets == [ONE] && self.reads[node as usize] == 1);
            }
            let (length, reads) = (self.values[node as usize].parity.len(), self.reads[node as usize]);
            if let Some(Pivot { wire, growth }) = self.pivot(2 * node, ONE) {
                if targets.len() > 1 || (reads > 1 && (growth <= 0 || length > LONG)) {
                    self.gather(2 * node, wire);
                }
            }
            targets.into_iter().for_each(|target| self.copy(node, target));
            self.release(node);
            while self.stack[self.stack.len() - 1].needed == 0 {
                self.pop();
            }
        }
        while !self.stack.is_empty() {
            self.pop();
        }
    }

    fn compute(&mut self, node: u32, is_last: bool) {
        let Node { is_xor, operands: [a, b] } = self.network.nodes[node as usize];
        let value = if is_xor {
            let level = self.values[a as usize / 2].level.max(self.values[b as usize / 2].level);
            Value { parity: differ(&self.parity(a), &self.parity(b)), level }
        } else {
            self.conjoin(a, b, is_last)
        };
        self.hold(node, value);
        [a, b].into_iter().for_each(|operand| self.release(operand / 2));
    }

    fn copy(&mut self, node: u32, target: u32) {
        for &source in &self.values[node as usize].parity {
            match (source, target) {
                (ONE, ONE) => self.is_negated ^= true,
                _ if self.is_late => self.undo.push(addition(source, target)),
                _ => self.gates.push(addition(source, target)),
            }
        }
        if let Some(top) = self.stack.last_mut() {
            top.needed += self.is_late as u32;
        }
    }

    /// The last AND of a sign is only a CZ.
    fn conjoin(&mut self, a: Literal, b: Literal, is_last: bool) -> Value {
        let (left, right, level) = (self.parity(a), self.parity(b), self.stack.len() - 1);
        match (&left[..], &right[..], &differ(&left, &right)[..]) {
            ([], _, _) | (_, [], _) | (_, _, [ONE]) => return Value::default(),
            ([ONE], _, _) | (_, _, []) => return Value { parity: right, level },
            (_, [ONE], _) => return Value { parity: left, level },
            _ => {}
        }
        let (start, mut wires) = (self.undo.len(), [ONE, ONE, self.top]);
        for (at, operand) in [a, b].into_iter().enumerate() {
            wires[at] = self.pivot(operand, wires[0]).expect("the operands are independent").wire;
            self.gather(operand, wires[at]);
        }
        if is_last {
            self.gates.push(gate(CZ, [wires[0], wires[1], 0]));
            return Value::default();
        }
        self.gates.push(gate(AND, wires));
        self.undo.push(gate(ANDDG, wires));
        self.stack.push(Level { start, needed: 0 });
        self.top += 1;
        self.width = self.width.max(self.top);
        Value { parity: vec![wires[2]], level: level + 1 }
    }

    fn parity(&self, literal: Literal) -> Vec<u32> {
        differ(&self.values[literal as usize / 2].parity, &[ONE][..literal as usize & 1])
    }

    /// The wire on which gathering the parity lengthens the others least.
    fn pivot(&self, literal: Literal, except: u32) -> Option<Pivot> {
        let parity = &self.values[literal as usize / 2].parity;
        let wires = &parity[..parity.partition_point(|&wire| wire != ONE)];
        let growth = |wire: u32| {
            let holders = &self.holders[wire as usize];
            let others = holders.iter().filter(|&&other| other != literal / 2).take(8);
            let change = |&other: &u32| {
                let own = &self.values[other as usize].parity;
                let shared = own.iter().filter(|wire| wires.binary_search(wire).is_ok()).count();
                (wires.len() + 1) as isize - 2 * shared as isize
            };
            others.map(change).sum::<isize>() + holders.len().saturating_sub(9) as isize
        };
        let choices = wires.iter().rev().filter(|&&wire| wire != except);
        choices.map(|&wire| Pivot { wire, growth: growth(wire) }).min_by_key(|pivot| pivot.growth)
    }

    fn gather(&mut self, literal: Literal, wire: u32) {
        for source in self.parity(literal).into_iter().filter(|&source| source != wire) {
            self.undo.push(addition(source, wire));
            self.apply(addition(source, wire));
        }
    }

    fn apply(&mut self, gate: Gate) {
        self.gates.push(gate);
        let (source, target) = if gate.op == X { (ONE, gate.wire(0)) } else { (gate.slots[0], gate.wire(1)) };
        if gate.op == ANDDG {
            self.top -= 1;
            return;
        }
        let holders = std::mem::take(&mut self.holders[target]);
        for &node in &holders {
            let parity = &mut self.values[node as usize].parity;
            match parity.binary_search(&source) {
                Ok(at) => _ = parity.remove(at),
                Err(at) => parity.insert(at, source),
            }
            if source != ONE && !self.holders[source as usize].remove(&node) {
                self.holders[source as usize].insert(node);
            }
        }
        self.holders[target] = holders;
    }

    fn pop(&mut self) {
        let start = self.stack.pop().map_or(0, |level| level.start);
        self.undo.split_off(start).into_iter().rev().for_each(|gate| self.apply(gate));
    }

    fn hold(&mut self, node: u32, value: Value) {
        for &wire in value.parity.iter().filter(|&&wire| wire != ONE) {
            self.holders[wire as usize].insert(node);
        }
        self.stack[value.level].needed += 1;
        self.values[node as usize] = value;
    }

    fn release(&mut self, node: u32) {
        self.reads[node as usize] -= 1;
        if self.reads[node as usize] == 0 {
            let value = &mut self.values[node as usize];
            self.stack[value.level].needed -= 1;
            for wire in std::mem::take(&mut value.parity).into_iter().filter(|&wire| wire != ONE) {
                self.holders[wire as usize].remove(&node);
            }
        }
    }
}
