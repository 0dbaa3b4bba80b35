//! Turns a network into gates that add each output to a wire, or to the sign of the state.
//!
//! The XORs that lead only to outputs are not computed: their operands are added to those outputs as
//! they appear, and so can be uncomputed early. A few orders of the other nodes are tried, each in
//! time near the network's size, and the one with the fewest ancillas is kept. Ancillas end as 0.

use super::network::{value, Network};
use super::parities::{addition, differ, Machine, ONE};
use super::pebble::Plan;
use super::Graph;
use crate::bindings::GateArray;
use crate::gate::AND;
use crate::gates::Gates;
use pyo3::prelude::*;

/// Inputs are on the first of `width` wires, and no target is read. The result has at most
/// `ancillas` more wires if it can, and otherwise as few as it can.
fn embed(network: &Network, targets: &[u32], width: u32, ancillas: usize, pieces: usize) -> Gates {
    let spread = |most| sinks(network, targets, most);
    let sinks = spread(usize::MAX).or_else(|| spread(2)).expect("a narrow spread is never refused");
    let (orders, mut home) = (orders(network, &sinks), homes(network));
    let start = || {
        let mut machine = Machine::new(network, width);
        for (&source, targets) in home.iter().zip(&sinks[..network.gates().start]) {
            for &target in targets {
                match (source, target) {
                    (ONE, ONE) => machine.is_negated ^= true,
                    _ => machine.gates.push(addition(source, target)),
                }
            }
        }
        machine
    };
    let direct = orders.iter().map(|order| {
        let mut machine = start();
        machine.run(order, &home, |node| sinks[node as usize].clone());
        machine
    });
    let mut best = direct.min_by_key(|machine| (machine.width, machine.gates.len())).expect("some order");
    if (best.width - width) as usize > ancillas {
        let plans = orders.iter().map(|order| Plan::new(network, order, pieces));
        let merit = |plan: &Plan| (plan.best(ancillas).ancillas.max(ancillas), plan.best(ancillas).ands);
        let plan = plans.min_by_key(merit).expect("some order");
        // A plan may take fewer ancillas than it reckons on, so the narrowest stands for all below.
        let mut machine = start();
        plan.play(&mut machine, ancillas, &mut home, &sinks);
        let ands = |machine: &Machine| machine.gates.iter().filter(|gate| gate.op == AND).count();
        best = std::cmp::min_by_key(best, machine, |machine| (machine.width, ands(machine)));
    }
    finish(best)
}

/// Adds each output to an input that neither it nor an earlier one reads, while uncomputing.
/// After Gidney, "Halving the cost of quantum addition" (2018).
fn embed_triangular(network: &Network, targets: &[u32]) -> Gates {
    let (mut sinks, mut machine) = (vec![vec![]; network.nodes.len()], Machine::new(network, network.inputs));
    let pairs = || network.outputs.iter().zip(targets);
    pairs().for_each(|(&output, &target)| sinks[output as usize / 2].push(target));
    let order = cones(network, network.outputs.iter().map(|output| output / 2).filter(|&node| node > 0));
    machine.is_late = true;
    machine.run(&order, &homes(network), |node| sinks[node as usize].clone());
    let negated = pairs().filter(|(&output, _)| output & 1 == 1);
    machine.gates.extend(negated.map(|(_, &target)| addition(ONE, target)));
    finish(machine)
}

fn finish(machine: Machine) -> Gates {
    let mut gates = Gates { list: machine.gates, width: machine.width, ..Gates::default() };
    if machine.is_negated {
        gates.turn_phase(8);
    }
    gates
}

fn homes(network: &Network) -> Vec<u32> {
    let home = |node| if (1..=network.inputs).contains(&node) { node - 1 } else { ONE };
    (0..network.nodes.len() as u32).map(home).collect()
}

/// The targets that each node is added to; for node 0, those that are flipped. An XOR passes on at
/// most `most`. None if passing on more than two would take far more gates than the network has.
fn sinks(network: &Network, targets: &[u32], most: usize) -> Option<Vec<Vec<u32>>> {
    let mut sinks = vec![vec![]; network.nodes.len()];
    for (&output, &target) in network.outputs.iter().zip(targets) {
        sinks[output as usize / 2].extend((output > 1).then_some(target));
        sinks[0].extend((output & 1 == 1).then_some(target));
    }
    let (mut is_read, mut work) = (vec![false; sinks.len()], 0);
    for node in network.gates().rev() {
        let gate = network.nodes[node];
        let operands = gate.operands.map(|operand| operand as usize / 2);
        if gate.is_xor && !is_read[node] && sinks[node].len() <= most {
            let own = std::mem::take(&mut sinks[node]);
            operands.iter().for_each(|&operand| sinks[operand] = differ(&sinks[operand], &own));
            work += own.len();
        } else if is_read[node] || !sinks[node].is_empty() {
            operands.iter().for_each(|&operand| is_read[operand] = true);
        }
        if most > 2 && work > 4 * sinks.len() {
            return None;
        }
    }
    Some(sinks)
}

/// The gates that are needed: as given, output by output, and each as soon as it can be.
fn orders(network: &Network, sinks: &[Vec<u32>]) -> Vec<Vec<u32>> {
    let is_sink = |node: &u32| !sinks[*node as usize].is_empty();
    let by_output = cones(network, network.gates().map(|node| node as u32).filter(is_sink));
    let mut given = by_output.clone();
    given.sort_unstable();
    // Parities of the inputs are at hand throughout, so nothing waits for them.
    let (mut waits, mut readers) = (vec![0; sinks.len()], vec![vec![]; sinks.len()]);
    let is_and = |node: u32| node > network.inputs && !network.nodes[node as usize].is_xor;
    for &node in &given {
        for source in network.nodes[node as usize].operands.map(|operand| operand / 2) {
            if is_and(source) || waits[source as usize] > 0 {
                waits[node as usize] += 1;
                readers[source as usize].push(node);
            }
        }
    }
    let is_root = |node: &u32| is_and(*node) || is_sink(node);
    let mut ready: Vec<u32> = given.iter().rev().copied().filter(|&n| waits[n as usize] == 0).collect();
    let mut eager = vec![];
    while let Some(node) = ready.pop() {
        eager.push(node);
        for &reader in readers[node as usize].iter().rev() {
            waits[reader as usize] -= 1;
            ready.extend((waits[reader as usize] == 0).then_some(reader));
        }
    }
    let [given, eager] = [given, eager].map(|order| cones(network, order.into_iter().filter(is_root)));
    let mut orders = vec![by_output, given, eager];
    orders.dedup();
    orders
}

/// Each root, after the gates that it needs and that have not come yet.
fn cones(network: &Network, roots: impl Iterator<Item = u32>) -> Vec<u32> {
    let (mut is_done, mut order, mut path) = (vec![false; network.nodes.len()], vec![], vec![]);
    for root in roots {
        path.push(root);
        while let Some(&node) = path.last() {
            let operands = network.nodes[node as usize].operands.map(|operand| operand / 2);
            if let Some(&next) = operands.iter().rev().find(|&&n| n > network.inputs && !is_done[n as usize])
            {
                path.push(next);
            } else if path.pop().is_some() && !std::mem::replace(&mut is_done[node as usize], true) {
                order.push(node);
            }
        }
    }
    order
}

#[pyclass(module = "qpleat._native")]
pub struct Embedder(Network);

#[pymethods]
impl Embedder {
    #[new]
    fn new(graph: PyRef<'_, Graph>) -> Self {
        Embedder(graph.0.cleaned())
    }

    fn add_to(&self, py: Python<'_>, targets: Vec<u32>, width: u32, room: usize, pieces: usize) -> GateArray {
        py.detach(|| GateArray(embed(&self.0, &targets, width, room, pieces)))
    }

    fn add_in_turn(&self, py: Python<'_>, targets: Vec<u32>) -> GateArray {
        py.detach(|| GateArray(embed_triangular(&self.0, &targets)))
    }

    fn nodes(&self) -> (Vec<(bool, u32, u32)>, Vec<u32>) {
        let gates = self.0.nodes[self.0.gates()].iter();
        (gates.map(|n| (n.is_xor, n.operands[0], n.operands[1])).collect(), self.0.outputs.clone())
    }

    fn table(&self, py: Python<'_>) -> Vec<u32> {
        let block = |first: u32| {
            let word = |bit| (0..64).fold(0, |word, at| word | ((first + at) as u64 >> bit & 1) << at);
            let words = self.0.simulate(&(0..self.0.inputs).map(word).collect::<Vec<u64>>());
            let columns: Vec<u64> =
                self.0.outputs.iter().rev().map(|&output| value(&words, output)).collect();
            (0..64).map(move |at| columns.iter().fold(0, |row, column| 2 * row + (column >> at & 1) as u32))
        };
        py.detach(|| (0..1 << self.0.inputs).step_by(64).flat_map(block).take(1 << self.0.inputs).collect())
    }
}

#[cfg(test)]
mod tests;
