//! Functions have six inputs here, so that a truth table is one word.

use super::editable::Editable;
use super::network::{Literal, Network};
use super::optimise::optimised;
use super::window::Window;
use crate::testing::{trials, Random};

/// The truth table of an input.
pub fn column(input: usize) -> u64 {
    (0..64).fold(0, |table, row| table | (row >> input & 1) << row)
}

/// The truth tables of the outputs.
pub fn tables(network: &Network) -> Vec<u64> {
    let mut tables = Vec::from_iter([0].into_iter().chain((0..network.inputs as usize).map(column)));
    let of = |tables: &[u64], literal: Literal| match tables[literal as usize / 2] {
        table if literal % 2 == 1 => !table,
        table => table,
    };
    for node in &network.nodes[network.gates()] {
        let [a, b] = node.operands.map(|operand| of(&tables, operand));
        tables.push(if node.is_xor { a ^ b } else { a & b });
    }
    network.outputs.iter().map(|&output| of(&tables, output)).collect()
}

/// A network, and the truth tables of its outputs as they were asked for.
pub fn random_network(random: &mut Random, gates: usize) -> (Network, Vec<u64>) {
    let mut network = Network::new(6);
    let mut made =
        Vec::from_iter([(0, 0)].into_iter().chain((0..6).map(|at| (2 * at as u32 + 2, column(at)))));
    for _ in 0..gates {
        let [(a, x), (b, y)] = [made.len(), made.len().min(6)].map(|recent| {
            let (literal, table) = random.pick(&made[made.len() - recent..]);
            random.pick(&[(literal, table), (literal ^ 1, !table)])
        });
        made.push(if random.below(2) == 0 { (network.and(a, b), x & y) } else { (network.xor(a, b), x ^ y) });
    }
    let (outputs, tables) =
        [made[made.len() - 1], made[made.len() - 2], random.pick(&made)].into_iter().unzip();
    network.outputs = outputs;
    (network, tables)
}

fn ands(network: &Network) -> usize {
    network.nodes[network.gates()].iter().filter(|node| !node.is_xor).count()
}

#[test]
fn hashing_and_cleaning_keep_the_function() {
    for mut random in trials(200) {
        let (mut network, expected) = random_network(&mut random, 40);
        let words = network.simulate(&Vec::from_iter((0..6).map(column)));
        assert_eq!(
            Vec::from_iter(network.outputs.iter().map(|&output| super::value(&words, output))),
            expected
        );
        assert_eq!(tables(&network.cleaned()), expected);
        let (size, copy) = (network.nodes.len(), network.clone());
        assert_eq!(network.append(&copy, &[2, 4, 6, 8, 10, 12]), copy.outputs);
        assert_eq!(network.nodes.len(), size);
    }
}

#[test]
fn optimising_keeps_the_function_and_adds_no_and() {
    let (mut before, mut after) = (0, 0);
    for (mut random, level) in trials(60).zip([1, 1, 2].into_iter().cycle()) {
        let (old, expected) = random_network(&mut random, 60);
        let new = optimised(&old, level);
        assert_eq!(tables(&new), expected);
        assert!(ands(&new) <= ands(&old.cleaned()));
        (before, after) = (before + ands(&old.cleaned()), after + ands(&new));
    }
    assert!(4 * after < 3 * before, "{before} became {after}");
}

#[test]
fn a_majority_takes_one_and() {
    let mut network = Network::new(3);
    let [a, b, c] = [(2, 4), (2, 6), (4, 6)].map(|(a, b)| network.and(a, b) ^ 1);
    let neither = network.and(a, b);
    network.outputs = vec![network.and(neither, c) ^ 1];
    let new = optimised(&network, 2);
    assert_eq!((ands(&new), tables(&new)), (1, tables(&network)));
}

#[test]
fn a_pair_of_steps_is_shared_between_chains() {
    let mut network = Network::new(6);
    for start in [2, 3, 4, 5] {
        let step = |x, (p, g)| {
            let product = network.and(x, p);
            network.xor(product, g)
        };
        let end = [(6, 8), (10, 12)].into_iter().fold(start, step);
        network.outputs.push(end);
    }
    let mut graph = Editable::new(&network);
    super::share::share(&mut graph, &mut Window::new());
    assert_eq!((ands(&network), graph.ands, tables(&graph.network())), (8, 6, tables(&network)));
}

#[test]
fn a_replacement_knows_what_it_saves_and_can_be_refused() {
    let mut network = Network::new(3);
    let inner = network.and(2, 4);
    network.outputs = vec![network.xor(inner, 6)];
    let (mut graph, root) = (Editable::new(&network), network.outputs[0] as usize / 2);
    assert!(!graph.replace(root, 3, |_, _| false));
    assert_eq!((graph.ands, graph.xors, tables(&graph.network())), (1, 1, tables(&network)));
    assert!(graph.replace(root, 3, |ands, xors| (ands, xors) == (-1, -1)));
    assert_eq!(tables(&graph.network()), [!column(0)]);
}
