//! An XOR-AND graph with structural hashing.
//!
//! A literal is twice a node's number, plus 1 for its complement. Node 0 is false, the inputs come
//! next, and every gate comes after its operands. No two gates are the same, and an XOR's operands
//! are never complemented. Adding a gate takes constant time, and the rest is linear.

use crate::hash::Table;

pub type Literal = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Node {
    pub is_xor: bool,
    /// The lower first.
    pub operands: [Literal; 2],
}

#[derive(Clone)]
pub struct Network {
    pub inputs: u32,
    /// The constant and the inputs have entries too, which mean nothing.
    pub nodes: Vec<Node>,
    pub outputs: Vec<Literal>,
    known: Table<u64, Literal>,
}

impl Network {
    pub fn new(inputs: u32) -> Network {
        let nodes = vec![Node { is_xor: true, operands: [0, 0] }; inputs as usize + 1];
        Network { inputs, nodes, outputs: vec![], known: Table::default() }
    }

    /// The numbers of the nodes that are gates.
    pub fn gates(&self) -> std::ops::Range<usize> {
        self.inputs as usize + 1..self.nodes.len()
    }

    pub fn and(&mut self, a: Literal, b: Literal) -> Literal {
        match (a.min(b), a.max(b)) {
            (0, _) => 0,
            (low, high) if low == 1 || low == high => high,
            (low, high) if low ^ high == 1 => 0,
            (low, high) => self.gate(false, low, high),
        }
    }

    pub fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        let (low, high) = (a.min(b) & !1, a.max(b) & !1);
        let plain = if low == 0 || low == high { low ^ high } else { self.gate(true, low, high) };
        plain ^ ((a ^ b) & 1)
    }

    fn gate(&mut self, is_xor: bool, low: Literal, high: Literal) -> Literal {
        let (first, second) = if is_xor { (high, low) } else { (low, high) };
        *self.known.entry((first as u64) << 32 | second as u64).or_insert_with(|| {
            self.nodes.push(Node { is_xor, operands: [low, high] });
            2 * (self.nodes.len() as u32 - 1)
        })
    }

    /// For each node, whether an output depends on it.
    pub fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.nodes.len()];
        self.outputs.iter().for_each(|&output| live[output as usize / 2] = true);
        for node in self.gates().rev() {
            if live[node] {
                self.nodes[node].operands.iter().for_each(|&operand| live[operand as usize / 2] = true);
            }
        }
        live
    }

    /// Adds the live part of `other`, with `inputs` for its own, and returns its outputs.
    pub fn append(&mut self, other: &Network, inputs: &[Literal]) -> Vec<Literal> {
        let (mut images, live) = ([&[0], inputs].concat(), other.live());
        let image = |images: &[Literal], literal: Literal| images[literal as usize / 2] ^ (literal & 1);
        for node in other.gates() {
            let Node { is_xor, operands } = other.nodes[node];
            let [a, b] = operands.map(|operand| image(&images, operand));
            images.push(match (live[node], is_xor) {
                (false, _) => 0,
                (true, true) => self.xor(a, b),
                (true, false) => self.and(a, b),
            });
        }
        other.outputs.iter().map(|&output| image(&images, output)).collect()
    }

    /// The same function, without the gates that no output depends on.
    pub fn cleaned(&self) -> Network {
        let mut copy = Network::new(self.inputs);
        copy.outputs = copy.append(self, &(1..=self.inputs).map(|input| 2 * input).collect::<Vec<_>>());
        copy
    }

    /// The value of every node on 64 assignments at once, given a word for each input.
    pub fn simulate(&self, inputs: &[u64]) -> Vec<u64> {
        let mut words = [&[0], inputs].concat();
        for Node { is_xor, operands } in &self.nodes[self.gates()] {
            let [a, b] = operands.map(|operand| value(&words, operand));
            words.push(if *is_xor { a ^ b } else { a & b });
        }
        words
    }
}

pub fn value(words: &[u64], literal: Literal) -> u64 {
    words[literal as usize / 2] ^ (literal as u64 & 1).wrapping_neg()
}
