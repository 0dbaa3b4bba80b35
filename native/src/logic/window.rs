//! Rewrites one gate, the root, from the truth tables of the gates round it.
//!
//! The window lies above a cut of a few leaves, grown where paths reconverge. Some of the gates that
//! only the root uses are given up, and their ANDs are the budget for a new form of the root. The rest,
//! with the gates beside them, are the divisors. If the root has one user, the window may reach above
//! it, and rows on which the root cannot be seen from there don't matter.
//!
//! No divisor depends on the root, and a new form is simulated on every assignment to the leaves
//! before it goes in. A window has a bounded size, so a visit takes constant time.

use super::decompose::{and, xor, Decomposer, Dice, Sum, Truth};
use super::editable::{Editable, Kind};
use super::network::Literal;
use crate::bits::ones;
use std::array::from_fn;

#[derive(Clone, Copy)]
pub struct Effort {
    pub leaves: usize,
    /// With the products of a decomposition, they must fit in a `Sum`.
    pub divisors: usize,
    /// Whether to vary the window and make changes that save nothing, in the hope of later gains.
    pub wander: bool,
    /// How many XORs such a change may add.
    pub slack: i64,
}

/// The most XORs that saving one AND may add.
const XORS_PER_AND: i64 = 8;
const MOST_PRODUCTS: usize = 6;

#[derive(Clone, Copy, Default)]
struct Mark {
    visit: u64,
    /// Its place in `truths`, or 0.
    slot: u16,
    /// How many of its uses are by gates that are given up.
    lost: u8,
    inner: bool,
    divisor: bool,
    barred: bool,
}

#[derive(Default)]
pub struct Window<const W: usize> {
    pub decomposer: Decomposer<W>,
    variables: Vec<Truth<W>>,
    visit: u64,
    marks: Vec<Mark>,
    truths: Vec<Truth<W>>,
    /// The root, and the only user of each in turn.
    chain: Vec<usize>,
    leaves: Vec<usize>,
    cone: Vec<usize>,
    queue: Vec<usize>,
    divisors: Vec<usize>,
}

impl<const W: usize> Window<W> {
    pub fn new() -> Self {
        let mut rows: Vec<_> = (0..64 * W).collect();
        Dice(0).shuffle(&mut rows);
        let word = |variable, rows: &[usize]| {
            rows.iter().fold(0, |word, row| word << 1 | (row >> variable & 1) as u64)
        };
        let variable = |variable| from_fn(|at| word(variable, &rows[64 * at..][..64]));
        Window { variables: (0..6 + W.ilog2()).map(variable).collect(), ..Window::default() }
    }

    pub fn rewrite(&mut self, graph: &mut Editable, root: usize, effort: Effort) {
        let size = graph.cells.len();
        self.begin(graph);
        self.cut(graph, root, effort);
        let (target, care) = (self.truth(graph, 2 * root as u32), self.care(graph));
        let freed = self.give_up(graph, root, effort);
        self.gather(graph, effort);
        let budget = if effort.wander { freed } else { freed.saturating_sub(1) };
        let Some(sum) = self.decomposer.decompose(&target, &care, budget.min(MOST_PRODUCTS)) else { return };
        let new = self.build(graph, sum);
        self.marks.resize(graph.cells.len(), Mark::default());
        let proved = and(&xor(&self.truth(graph, new), &target), &care) == [0; W];
        let accept = |ands, xors| match ands {
            0 => xors < 0 || effort.wander && xors <= effort.slack,
            _ => ands < 0 && xors + XORS_PER_AND * ands <= 0,
        };
        if !(proved && graph.replace(root, new, accept)) {
            graph.cells.truncate(size);
        }
    }

    /// Whether `root` and `new` are the same function of `leaves`, which must cut both off.
    pub fn agree(&mut self, graph: &Editable, leaves: [Literal; 5], root: usize, new: Literal) -> bool {
        self.begin(graph);
        for leaf in leaves.map(|leaf| leaf as usize / 2) {
            self.reach(leaf);
        }
        self.assign();
        self.truth(graph, 2 * root as u32) == self.truth(graph, new)
    }

    fn begin(&mut self, graph: &Editable) {
        self.visit += 1;
        self.marks.resize(graph.cells.len(), Mark::default());
        for list in [&mut self.chain, &mut self.leaves, &mut self.cone, &mut self.divisors] {
            list.clear();
        }
        self.truths.clear();
        self.truths.extend([[0; W]; 2]);
        self.mark(0).slot = 1;
    }

    fn mark(&mut self, node: usize) -> &mut Mark {
        if self.marks[node].visit != self.visit {
            self.marks[node] = Mark { visit: self.visit, ..Mark::default() };
        }
        &mut self.marks[node]
    }

    fn cut(&mut self, graph: &Editable, root: usize, effort: Effort) {
        self.chain.push(root);
        for _ in 0..if effort.wander { self.decomposer.dice.below(4) } else { 0 } {
            let top = self.chain[self.chain.len() - 1];
            let only = graph.users(top).next().filter(|_| graph.cells[top].uses == 1);
            self.chain.extend(only.filter(|&user| graph.cells[user].is_gate()));
        }
        for at in 0..self.chain.len() {
            self.mark(self.chain[at]).barred = true;
            self.expand(graph, self.chain[at]);
        }
        while self.cone.len() < effort.divisors {
            let Some(at) = self.next_leaf(graph, effort) else { break };
            let leaf = self.leaves.remove(at);
            self.expand(graph, leaf);
        }
        self.decomposer.work += self.cone.len() * (100 + 2 * W);
        self.assign();
    }

    /// The place of the leaf that adds the fewest new ones, and of those a near one that is used once.
    fn next_leaf(&mut self, graph: &Editable, effort: Effort) -> Option<usize> {
        let (mut least, mut best) = (usize::MAX, None);
        let cells = self.leaves.iter().map(|&leaf| &graph.cells[leaf]);
        for (at, cell) in cells.enumerate().filter(|(_, cell)| cell.is_gate()) {
            let new = cell.below().iter().filter(|&&node| self.marks[node].visit != self.visit).count();
            let noise = if effort.wander { self.decomposer.dice.below(8) } else { 0 };
            let cost = 16 * new + at + noise + 4 * (cell.uses > 1) as usize;
            if self.leaves.len() + new <= effort.leaves + 1 && cost < least {
                (least, best) = (cost, Some(at));
            }
        }
        best
    }

    /// Makes each leaf a variable.
    fn assign(&mut self) {
        for (&leaf, variable) in self.leaves.iter().zip(&self.variables) {
            self.marks[leaf].slot = self.truths.len() as u16;
            self.truths.push(*variable);
        }
    }

    fn expand(&mut self, graph: &Editable, node: usize) {
        self.mark(node).inner = true;
        graph.cells[node].below().into_iter().for_each(|below| self.reach(below));
    }

    fn reach(&mut self, node: usize) {
        if self.marks[node].visit != self.visit {
            self.mark(node);
            self.leaves.push(node);
            self.cone.push(node);
        }
    }

    fn truth(&mut self, graph: &Editable, literal: Literal) -> Truth<W> {
        let node = literal as usize / 2;
        if self.mark(node).slot == 0 {
            let cell = &graph.cells[node];
            assert!(cell.is_gate(), "a window reaches below its leaves");
            let [a, b] = cell.operands.map(|operand| self.truth(graph, operand));
            self.marks[node].slot = self.truths.len() as u16;
            self.truths.push(if cell.kind == Kind::Xor { xor(&a, &b) } else { and(&a, &b) });
        }
        xor(&self.truths[self.marks[node].slot as usize], &[(literal as u64 & 1).wrapping_neg(); W])
    }

    /// The rows on which a change of the root reaches the top of the chain.
    fn care(&mut self, graph: &Editable) -> Truth<W> {
        (1..self.chain.len()).fold([!0; W], |care, at| {
            let cell = &graph.cells[self.chain[at]];
            let other = cell.operands[(cell.below()[0] == self.chain[at - 1]) as usize];
            if cell.kind == Kind::And {
                and(&care, &self.truth(graph, other))
            } else {
                care
            }
        })
    }

    /// Bars gates that only the root uses, and counts their ANDs. Leaves their operands in `queue`.
    fn give_up(&mut self, graph: &Editable, root: usize, effort: Effort) -> usize {
        let dice = &mut self.decomposer.dice;
        let quota = if effort.wander && dice.below(3) != 0 { 2 + dice.below(3) } else { usize::MAX };
        let (mut freed, mut at) = (0, 0);
        self.queue.clear();
        self.queue.push(root);
        while at < self.queue.len() && freed < quota {
            let (node, cell) = (self.queue[at], &graph.cells[self.queue[at]]);
            let mark = &mut self.marks[node];
            if at == 0 || mark.inner && !mark.barred && mark.lost as u32 == cell.uses {
                mark.barred = true;
                freed += (cell.kind == Kind::And) as usize;
                let mut below = cell.below();
                if effort.wander {
                    dice.shuffle(&mut below);
                }
                below.iter().for_each(|&below| self.marks[below].lost += 1);
                self.queue.extend(below);
            }
            at += 1;
        }
        freed
    }

    /// Lists the divisors, the nearest first, and the sums of them to split on.
    fn gather(&mut self, graph: &Editable, effort: Effort) {
        self.decomposer.divisors.clear();
        self.decomposer.products.clear();
        self.admit(graph, 0);
        (0..self.queue.len()).for_each(|at| self.admit(graph, self.queue[at]));
        let nearest = self.divisors.len();
        (0..self.cone.len()).for_each(|at| self.admit(graph, self.cone[at]));
        let mut at = 1;
        while at < self.divisors.len() && self.divisors.len() < effort.divisors {
            for user in graph.users(self.divisors[at]) {
                let known = |&node: &usize| self.marks[node].visit == self.visit && self.marks[node].divisor;
                let cell = &graph.cells[user];
                if cell.is_gate() && cell.below().iter().all(known) && self.divisors.len() < effort.divisors {
                    self.admit(graph, user);
                }
                self.decomposer.work += 12;
            }
            at += 1;
        }
        let Decomposer { splits, dice, .. } = &mut self.decomposer;
        let count = self.divisors.len();
        splits.clear();
        splits.extend((1..count).map(|at| 1 << at));
        if effort.wander {
            dice.shuffle(&mut splits[nearest - 1..]);
        }
        splits.truncate(if effort.wander { nearest + 12 } else { nearest });
        let paired = nearest.clamp(4, 6).min(count);
        splits.extend((1..paired).flat_map(|a| (1..a).map(move |b| 1 << a | 1 << b)));
        if effort.wander {
            dice.shuffle(splits);
        }
    }

    fn admit(&mut self, graph: &Editable, node: usize) {
        let mark = self.mark(node);
        if !mark.barred && !std::mem::replace(&mut mark.divisor, true) {
            let truth = self.truth(graph, 2 * node as u32 + (node == 0) as u32);
            self.divisors.push(node);
            self.decomposer.divisors.push(truth);
        }
    }

    fn build(&self, graph: &mut Editable, sum: Sum) -> Literal {
        let root = self.chain[0];
        let mut literals: Vec<_> = self.divisors.iter().map(|&node| 2 * node as Literal).collect();
        let total = |graph: &mut Editable, literals: &[Literal], sum: Sum| {
            ones(sum & !1)
                .fold((sum & 1) as Literal, |total, at| graph.gate(Kind::Xor, total, literals[at], root))
        };
        for factors in &self.decomposer.products {
            let [a, b] = factors.map(|factor| total(graph, &literals, factor));
            literals.push(graph.gate(Kind::And, a, b, root));
        }
        total(graph, &literals, sum)
    }
}
