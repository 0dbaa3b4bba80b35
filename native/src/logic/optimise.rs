//! Fewer ANDs in an XOR-AND graph, by passes that try to rewrite each gate in a window.
//!
//! The result never has more ANDs. A pass is linear in the size of the graph, and their number is
//! bounded by a count of work, so the result is the same on every machine. The cost model, and
//! resubstitution with don't-cares, follow Testa, Soeken, Riener, Amarù and De Micheli, "A logic
//! synthesis toolbox for reducing the multiplicative complexity in logic networks" (2020).

use super::editable::{Editable, Kind};
use super::network::Network;
use super::share::share;
use super::window::{Effort, Window};

pub fn optimised(network: &Network, level: u8) -> Network {
    if level == 0 {
        return network.cleaned();
    }
    let mut graph = Editable::new(network);
    pass(&mut graph, &mut Window::<1>::new(), Effort { leaves: 5, divisors: 16, wander: false, slack: 0 });
    let network = match level {
        1 => graph.network(),
        2 => search(graph.network(), 1600 << 20, 32),
        _ => search(graph.network(), 16 << 30, 320),
    };
    // Hashing can fold a gate away, and leave its operands unused.
    if network.live()[network.gates()].contains(&false) {
        network.cleaned()
    } else {
        network
    }
}

/// The best graph seen before the work is spent, or at most `patience` rounds in a row save no AND.
fn search(mut best: Network, budget: usize, patience: usize) -> Network {
    let mut graph = Editable::new(&best);
    let (mut small, mut medium) = (Window::<1>::new(), Window::<4>::new());
    let (mut large, mut huge) = (Window::<16>::new(), Window::<64>::new());
    let (mut least_ands, mut least_xors) = (graph.ands, graph.xors);
    let (mut round, mut work, mut stalled, mut gains) = (0, 0, 0, 0);
    // Patience is earned, so a graph that is good already is let go soon.
    while least_ands > 0 && work < budget && stalled < patience.min(patience / 8 * (1 + 2 * gains)) {
        loop {
            let before = graph.ands;
            share(&mut graph, &mut small);
            work += 100 * graph.cells.len();
            if 100 * (before - graph.ands) <= before {
                break;
            }
        }
        // Spare XORs crowd the windows, so they are allowed only to get out of a stall.
        let slack = (stalled % 8 == 4) as i64;
        let effort = |leaves, divisors| Effort { leaves, divisors, wander: true, slack };
        work += match round % 4 {
            0 => pass(&mut graph, &mut small, effort(6, 24)),
            1 => pass(&mut graph, &mut medium, effort(8, 36)),
            2 => pass(&mut graph, &mut large, effort(10, 48)),
            _ => pass(&mut graph, &mut huge, effort(12, 56)),
        };
        let network = graph.network();
        graph = Editable::new(&network);
        (stalled, gains) = if graph.ands < least_ands { (0, gains + 1) } else { (stalled + 1, gains) };
        if (graph.ands, graph.xors) < (least_ands, least_xors) {
            (best, least_ands, least_xors) = (network, graph.ands, graph.xors);
        }
        round += 1;
    }
    best
}

/// Returns the work done.
fn pass<const W: usize>(graph: &mut Editable, window: &mut Window<W>, effort: Effort) -> usize {
    for root in 0..graph.cells.len() {
        let cell = &graph.cells[root];
        let own_and = |&node: &usize| graph.cells[node].kind == Kind::And && graph.cells[node].uses == 1;
        let own = |&node: &usize| graph.cells[node].is_gate() && graph.cells[node].uses == 1;
        // Most XORs free nothing, and hash functions are mostly XORs.
        let promising = cell.kind == Kind::And
            || cell.below().iter().all(own_and)
            || effort.wander && (cell.below().iter().any(own) || window.decomposer.dice.below(8) == 0);
        if cell.is_gate() && cell.uses > 0 && promising {
            window.rewrite(graph, root, effort);
        }
    }
    std::mem::take(&mut window.decomposer.work)
}
