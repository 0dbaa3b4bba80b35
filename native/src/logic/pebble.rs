//! Trades ANDs for qubits, by checkpoints.
//!
//! The nodes, in order, are cut into a given number of pieces where few values cross. A run of pieces
//! is computed at once, or else split: its first part leaves what the second reads on ancillas, and
//! is run again to clear them. Every split is tried, keeping each run's best costs for each number
//! of ancillas, in time cubic in the pieces. After Bennett, "Time/space trade-offs for reversible
//! computation" (1989), and Knill, "An analysis of Bennett's pebble game" (1995).

use super::network::Network;
use super::parities::{Machine, ONE};
use std::collections::BTreeSet;

/// No plan computes more than this many times the network's ANDs.
const SLOWEST: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Way {
    pub ancillas: usize,
    pub ands: usize,
    /// The piece that starts the second part, or 0.
    split: usize,
}

/// The pieces from `low` to before `high`, with the ancillas that they may use.
struct Run {
    low: usize,
    high: usize,
    room: usize,
}

pub struct Plan<'a> {
    network: &'a Network,
    order: &'a [u32],
    /// For each node, the last place in `order` that reads it.
    last: Vec<usize>,
    cuts: Vec<usize>,
    /// For each run of pieces, by rising ancillas and falling ANDs.
    ways: Vec<Vec<Vec<Way>>>,
}

impl<'a> Plan<'a> {
    pub fn new(network: &'a Network, order: &'a [u32], pieces: usize) -> Self {
        let mut last = vec![0; network.nodes.len()];
        let (mut before, mut crossing) = (vec![0], vec![0isize; order.len() + 1]);
        for (at, &node) in order.iter().enumerate() {
            let gate = network.nodes[node as usize];
            [node, gate.operands[0] / 2, gate.operands[1] / 2].iter().for_each(|&n| last[n as usize] = at);
            before.push(before[at] + !gate.is_xor as usize);
        }
        for (at, &node) in order.iter().enumerate() {
            crossing[at + 1] += 1 + crossing[at];
            crossing[last[node as usize] + 1] -= 1;
        }
        let total = before[order.len()];
        let places: Vec<usize> = (0..order.len()).filter(|&at| (1..total).contains(&before[at])).collect();
        let window = |at: &usize| before[*at] * (pieces - 1) / total;
        let windows = places.chunk_by(|a, b| window(a) == window(b));
        let narrowest = windows.filter_map(|places| places.iter().copied().min_by_key(|&at| crossing[at]));
        let cuts: Vec<usize> = [0].into_iter().chain(narrowest).chain([order.len()]).collect();

        // sent[i][j] values are made before piece i, and last read before piece j.
        let (count, piece) = (cuts.len(), |at: usize| cuts.partition_point(|&cut| cut <= at));
        let mut sent = vec![vec![0; count]; count];
        order.iter().enumerate().for_each(|(at, &node)| sent[piece(at)][piece(last[node as usize])] += 1);
        for (i, j) in (1..count).flat_map(|i| (1..count).map(move |j| (i, j))) {
            sent[i][j] += sent[i - 1][j] + sent[i][j - 1] - sent[i - 1][j - 1];
        }
        let mut ways = vec![vec![Vec::<Way>::new(); count]; count];
        for (low, high) in (1..count).flat_map(|high| (0..high).rev().map(move |low| (low, high))) {
            let own = before[cuts[high]] - before[cuts[low]];
            ways[low][high] = frontier(&ways, &sent, low, high, own);
        }
        Plan { network, order, last, cuts, ways }
    }

    /// The cheapest way within that many ancillas, or else the narrowest.
    pub fn best(&self, ancillas: usize) -> Way {
        let ways = &self.ways[0][self.cuts.len() - 1];
        within(ways, ancillas).unwrap_or(ways[0])
    }

    pub fn play(&self, machine: &mut Machine, ancillas: usize, home: &mut [u32], sinks: &[Vec<u32>]) {
        let run = Run { low: 0, high: self.cuts.len() - 1, room: self.best(ancillas).ancillas };
        self.toggle(machine, run, home, &[], Some(sinks), false);
    }

    /// Computes or clears the checkpoints at `places`, and adds to any `sinks`. Every other value that
    /// is made in the run or before it, and read after it, is at its home.
    fn toggle(
        &self,
        machine: &mut Machine,
        Run { low, high, room }: Run,
        home: &mut [u32],
        places: &[usize],
        sinks: Option<&[Vec<u32>]>,
        clears: bool,
    ) {
        if places.is_empty() && sinks.is_none() {
            return;
        }
        let split = within(&self.ways[low][high], room).expect("the plan fits").split;
        let (start, middle, end) = (self.cuts[low], self.cuts[split], self.cuts[high]);
        if split == 0 {
            let toggled: BTreeSet<u32> = places.iter().map(|&at| self.order[at]).collect();
            let targets = |node: u32| {
                let own = toggled.contains(&node).then_some(home[node as usize]);
                sinks.map_or(&[][..], |sinks| &sinks[node as usize]).iter().copied().chain(own).collect()
            };
            let (mut read, mut nodes) = (BTreeSet::new(), vec![]);
            for &node in self.order[start..end].iter().rev() {
                let wanted: Vec<u32> = targets(node);
                if !wanted.is_empty() || (read.contains(&node) && home[node as usize] == ONE) {
                    read.extend(self.network.nodes[node as usize].operands.map(|operand| operand / 2));
                    nodes.push(node);
                }
            }
            nodes.reverse();
            return machine.run(&nodes, home, targets);
        }
        let crosses = |&at: &usize| (middle..end).contains(&self.last[self.order[at] as usize]);
        let kept: Vec<usize> = (start..middle).filter(crosses).collect();
        for &at in &kept {
            home[self.order[at] as usize] = machine.top;
            machine.top += 1;
        }
        machine.width = machine.width.max(machine.top);
        let (mut early, late): (Vec<usize>, Vec<usize>) = places.iter().partition(|&&at| at < middle);
        early.extend(&kept);
        let (opening, closing) = if clears { (&kept, &early) } else { (&early, &kept) };
        let room = room - kept.len();
        self.toggle(machine, Run { low, high: split, room }, home, opening, sinks, false);
        self.toggle(machine, Run { low: split, high, room }, home, &late, sinks, clears);
        self.toggle(machine, Run { low, high: split, room }, home, closing, None, true);
        kept.iter().for_each(|&at| home[self.order[at] as usize] = ONE);
        machine.top -= kept.len() as u32;
    }
}

/// The best ways to run the pieces from `low` to before `high`, which have `own` ANDs.
fn frontier(ways: &[Vec<Vec<Way>>], sent: &[Vec<usize>], low: usize, high: usize, own: usize) -> Vec<Way> {
    let mut all = vec![Way { ancillas: own, ands: own, split: 0 }];
    for split in low + 1..high {
        let kept = sent[split][high] + sent[low][split] - sent[split][split] - sent[low][high];
        let (first, second) = (&ways[low][split], &ways[split][high]);
        for room in first.iter().chain(second).map(|way| way.ancillas) {
            if let (Some(a), Some(b)) = (within(first, room), within(second, room)) {
                let ands = (a.ands << (kept > 0) as usize) + b.ands;
                all.push(Way { ancillas: kept + room, ands, split });
            }
        }
    }
    all.retain(|way| way.ands <= SLOWEST * own);
    all.sort_unstable();
    // Ways that save under a 64th are dropped, to keep the lists short.
    all.dedup_by(|next, kept| next.ands + kept.ands / 64 >= kept.ands);
    all
}

fn within(ways: &[Way], ancillas: usize) -> Option<Way> {
    ways[..ways.partition_point(|way| way.ancillas <= ancillas)].last().copied()
}
