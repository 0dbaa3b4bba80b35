//! Shares work between chains of gates that take the same steps from different starts.
//!
//! A step takes `x` to `(x & p) ^ g`, which covers an AND and an OR too. Two steps in a row are one
//! step whose `p` and `g` cost two ANDs at most and don't depend on `x`, so a pair that occurs three
//! times is worth merging. No window sees that, as the first merge alone is a loss. The commonest
//! pairs go first, each merge is checked on its truth table, and a pass costs one sort.

use super::editable::{Editable, Kind};
use super::network::Literal;
use super::window::Window;

/// `(x & p) ^ g`.
struct Step {
    x: Literal,
    p: Literal,
    g: Literal,
}

/// Two steps in a row, whatever they start from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pair {
    p1: Literal,
    g1: Literal,
    p2: Literal,
    g2: Literal,
}

/// A pair that leads from `x` to `root`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    pair: Pair,
    root: usize,
    x: Literal,
}

/// Each way in which this node is a step, with an AND that serves nothing else.
fn steps(graph: &Editable, node: usize) -> Vec<Step> {
    let (cell, mut found) = (&graph.cells[node], vec![]);
    let mut both_ways = |[x, p]: [Literal; 2], g| found.extend([Step { x, p, g }, Step { x: p, p: x, g }]);
    let [a, b] = cell.operands;
    match cell.kind {
        Kind::And => both_ways([a, b], 0),
        Kind::Xor => {
            for (product, g) in [(a, b), (b, a)] {
                let below = &graph.cells[product as usize / 2];
                if below.kind == Kind::And && below.uses == 1 {
                    both_ways(below.operands, g ^ (product & 1));
                }
            }
        }
        _ => {}
    }
    found
}

/// Each pair of steps that ends at this node and may recur.
fn pairs(graph: &Editable, root: usize) -> Vec<Occurrence> {
    let (cell, mut found) = (&graph.cells[root], vec![]);
    let uses = |literal: Literal| graph.cells[literal as usize / 2].uses;
    let under_xor = cell.uses == 1 && graph.users(root).all(|user| graph.cells[user].kind == Kind::Xor);
    if cell.uses == 0 || cell.kind == Kind::And && under_xor {
        return found;
    }
    for second in steps(graph, root).into_iter().filter(|step| uses(step.x) == 1 && uses(step.p) > 1) {
        for first in steps(graph, second.x as usize / 2) {
            let mut pair = Pair { p1: first.p, g1: first.g ^ (second.x & 1), p2: second.p, g2: second.g };
            // Two plain ANDs commute.
            if pair.g1 == 0 && pair.p1 > pair.p2 {
                std::mem::swap(&mut pair.p1, &mut pair.p2);
            }
            found.push(Occurrence { pair, root, x: first.x });
        }
    }
    found
}

pub fn share(graph: &mut Editable, window: &mut Window<1>) {
    let mut sites: Vec<_> = (0..graph.cells.len()).flat_map(|node| pairs(graph, node)).collect();
    sites.sort_unstable();
    sites.dedup_by_key(|site| (site.pair, site.root));
    let mut groups: Vec<_> = sites.chunk_by(|a, b| a.pair == b.pair).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    for group in groups {
        let pair @ Pair { p1, g1, p2, g2 } = group[0].pair;
        // Earlier merges may have taken some of the sites.
        let start = |graph: &Editable, root| pairs(graph, root).into_iter().find(|found| found.pair == pair);
        let least = if g1 < 2 { 2 } else { 3 }.max(group.len() / 2);
        if group.len() < least || group.iter().filter_map(|site| start(graph, site.root)).count() < least {
            continue;
        }
        for site in group {
            let Some(Occurrence { root, x, .. }) = start(graph, site.root) else { continue };
            let mut gate = |kind, a, b| graph.gate(kind, a, b, root);
            let (p, passed) = (gate(Kind::And, p1, p2), gate(Kind::And, g1, p2));
            let (product, g) = (gate(Kind::And, x, p), gate(Kind::Xor, passed, g2));
            let new = gate(Kind::Xor, product, g);
            if window.agree(graph, [x, p1, g1, p2, g2], root, new) {
                graph.replace(root, new, |_, _| true);
            }
        }
    }
}
