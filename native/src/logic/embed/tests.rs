use super::*;
use crate::gate::*;
use crate::logic::tests::{column, random_network};
use crate::testing::trials;

/// Runs gates on truth tables, and returns that of the sign. Checks that the ancillas are clean.
fn run(gates: &Gates, wires: &mut Vec<u64>) -> u64 {
    let (width, mut sign) = (wires.len(), if gates.phase.turns == 0 { 0 } else { !0 });
    wires.resize(gates.width as usize, 0);
    for gate in &gates.list {
        let (&last, others) = gate.wires().split_last().unwrap();
        let controls = others.iter().fold(!0, |all, &wire| all & wires[wire as usize]);
        let target = &mut wires[last as usize];
        assert!(!others.contains(&last) && (gate.op != AND || *target == 0));
        match gate.op {
            X | CX | AND | ANDDG => *target ^= controls,
            Z | CZ => sign ^= controls & *target,
            _ => panic!("{gate:?} is not classical"),
        }
        assert!(gate.op != ANDDG || *target == 0);
    }
    assert!(wires.drain(width..).all(|ancilla| ancilla == 0));
    sign
}

#[test]
fn each_output_is_added_to_its_wire_or_to_the_sign() {
    let mut narrowed = 0;
    for mut random in trials(100) {
        let (network, tables) = random_network(&mut random, 80);
        let widths = [usize::MAX, 0].map(|ancillas| {
            let gates = embed(&network.cleaned(), &[7, ONE, 6], 8, ancillas, 8);
            let start = Vec::from_iter((0..6).map(column).chain([0x1234_5678, !0]));
            let mut wires = start.clone();
            assert_eq!(run(&gates, &mut wires), tables[1]);
            assert_eq!(wires, [&start[..6], &[start[6] ^ tables[2], start[7] ^ tables[0]]].concat());
            gates.width
        });
        assert!(widths[1] <= widths[0]);
        narrowed += (widths[1] < widths[0]) as usize;
    }
    assert!(narrowed > 20);
}

#[test]
fn a_sum_is_made_in_place() {
    // Adds the number on wires 0 to 2 to that on wires 3 to 5.
    let (mut network, mut carry) = (Network::new(6), 0);
    for (a, b) in [(2, 8), (4, 10), (6, 12)] {
        let (addend, other) = (network.xor(a, carry), network.xor(b, carry));
        network.outputs.push(addend);
        let both = network.and(addend, other);
        carry = network.xor(both, carry);
    }
    let mut wires = Vec::from_iter((0..6).map(column));
    assert_eq!(run(&embed_triangular(&network.cleaned(), &[3, 4, 5]), &mut wires), 0);
    for row in 0..64 {
        let end = wires.iter().rev().fold(0, |number, table| 2 * number + (table >> row & 1));
        assert_eq!((end % 8, end / 8), (row % 8, (row % 8 + row / 8) % 8));
    }
}
