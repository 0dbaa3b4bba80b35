//! Lays gates out in columns, and writes the columns as JSON.
//!
//! A cell covers every qubit from its lowest to its highest, and goes in the first column after all
//! the earlier cells on those. A segment tree finds that column in time logarithmic in the width.

use crate::bindings::GateArray;
use crate::gate::*;
use pyo3::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::ops::Range;

#[derive(Clone, Copy, Default)]
struct Outcome {
    qubit: u32,
    /// How many measurements the qubit had before.
    of_qubit: u32,
    /// How many the whole circuit had.
    of_circuit: u32,
}

/// As Python holds them: each bit's outcome, and the measurements of each wire so far, and of all.
type Measurements = (Vec<Option<(u32, u32, u32)>>, Vec<u32>, u32);

const NONE: u32 = u32::MAX;

struct Cell {
    /// `DEAD` for a group, whose first two slots are its lowest and highest qubit.
    gate: Gate,
    outcome: Outcome,
    angle: f64,
    /// The index of the group's text, or of that of a symbolic angle.
    text: u32,
    column: u32,
}

impl Cell {
    fn new(gate: Gate, text: u32) -> Cell {
        Cell { gate, outcome: Outcome::default(), angle: 0.0, text, column: 0 }
    }

    /// The qubits that it covers.
    fn span(&self) -> Range<usize> {
        let wires = if self.gate.op == DEAD { &self.gate.slots[..2] } else { self.gate.wires() };
        let all = wires.iter().chain((self.gate.argument() == READS_BIT).then_some(&self.outcome.qubit));
        all.map(|&at| at as usize..at as usize + 1).reduce(hull).expect("a cell has a qubit")
    }
}

fn hull(a: Range<usize>, b: Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

fn lay_out(cells: &mut [Cell]) {
    let Some(qubits) = cells.iter().map(Cell::span).reduce(hull) else { return };
    let size = qubits.len().next_power_of_two();
    let leaf = |qubit: usize| qubit - qubits.start + size;
    // The columns in use on any qubit below a node, and by a cell that covers them all.
    let (mut any, mut all, mut cover) = (vec![0; 2 * size], vec![0; 2 * size], vec![]);
    for cell in cells.iter_mut() {
        let span = cell.span();
        let (first, last) = (leaf(span.start), leaf(span.end - 1));
        let (mut left, mut right) = (first, last + 1);
        cover.clear();
        while left < right {
            cover.extend((left % 2 == 1).then_some(left));
            cover.extend((right % 2 == 1).then_some(right - 1));
            (left, right) = (left.div_ceil(2), right / 2);
        }
        let above = || (0..=size.ilog2()).flat_map(|level| [first >> level, last >> level]);
        cell.column =
            above().map(|node| all[node]).chain(cover.iter().map(|&node| any[node])).fold(0, u32::max);
        let used = cell.column + 1;
        cover.iter().for_each(|&node| (any[node], all[node]) = (used, used));
        above().for_each(|node| any[node] = any[node].max(used));
    }
    cells.sort_by_key(|cell| cell.column);
}

#[pyclass]
#[derive(Default)]
pub struct Grid {
    cells: Vec<Cell>,
    texts: Vec<String>,
    next: usize,
}

impl Grid {
    fn keep(&mut self, text: String) -> u32 {
        self.texts.push(text);
        self.texts.len() as u32 - 1
    }

    fn write(&self, text: &mut String, cell: &Cell, patterns: &[String]) -> std::fmt::Result {
        if cell.gate.op == DEAD {
            return text.write_str(&self.texts[cell.text as usize]);
        }
        let pattern = &patterns[variant(cell.gate.op)];
        let mut pieces = pattern.split('$');
        text.extend(pieces.next());
        for piece in pieces {
            match piece.as_bytes()[0] {
                b'q' => write!(text, "{}", cell.outcome.qubit),
                b'r' => write!(text, "{}", cell.outcome.of_qubit),
                b'n' => write!(text, "{}", cell.outcome.of_circuit),
                b'a' if cell.text != NONE => text.write_str(&self.texts[cell.text as usize]),
                // No exponent: the QDK cannot turn an angle that has one into Q#.
                b'a' => write!(text, "{}{}", cell.angle, if cell.angle.fract() == 0.0 { ".0" } else { "" }),
                digit => write!(text, "{}", cell.gate.slots[(digit - b'0') as usize]),
            }?;
            text.push_str(&piece[1..]);
        }
        Ok(())
    }
}

#[pymethods]
impl Grid {
    #[new]
    fn new() -> Self {
        Grid::default()
    }

    fn add(
        &mut self,
        py: Python<'_>,
        leaf: &GateArray,
        qubits: Vec<u32>,
        symbolic: HashMap<u32, String>,
        state: Measurements,
    ) -> Measurements {
        let (gates, (mut bits, mut counts, mut total)) = (&leaf.0, state);
        py.detach(|| {
            for old in gates.list.iter().filter(|gate| !gate.is_barrier()) {
                let mut cell = Cell::new(*old, NONE);
                (0..old.arity()).for_each(|operand| cell.gate.slots[operand] = qubits[old.wire(operand)]);
                match old.argument() {
                    TAKES_ANGLE => match symbolic.get(&old.slots[2]) {
                        Some(text) => cell.text = self.keep(text.clone()),
                        None => cell.angle = gates.angle(old).value(),
                    },
                    WRITES_BIT => {
                        let (qubit, of_qubit) = (cell.gate.slots[0], counts[old.wire(0)]);
                        cell.outcome = Outcome { qubit, of_qubit, of_circuit: total };
                        bits[old.wire(2)] = Some((qubit, of_qubit, total));
                        counts[old.wire(0)] += 1;
                        total += 1;
                    }
                    READS_BIT => match bits[old.wire(2)] {
                        Some((qubit, of_qubit, of_circuit)) => {
                            cell.outcome = Outcome { qubit, of_qubit, of_circuit }
                        }
                        None => continue,
                    },
                    _ => {}
                }
                self.cells.push(cell);
            }
        });
        (bits, counts, total)
    }

    fn add_group(&mut self, text: String, low: u32, high: u32) {
        let text = self.keep(text);
        self.cells.push(Cell::new(Gate::new(DEAD, [low, high, 0], Site::default()), text));
    }

    fn registers(&self) -> BTreeSet<(u32, i64)> {
        let mut found = BTreeSet::new();
        for cell in &self.cells {
            found.extend(cell.gate.wires().iter().map(|&qubit| (qubit, -1)));
            if matches!(cell.gate.argument(), READS_BIT | WRITES_BIT) {
                found.insert((cell.outcome.qubit, cell.outcome.of_qubit as i64));
            }
        }
        found
    }

    fn read(&mut self, py: Python<'_>, patterns: Vec<String>) -> String {
        py.detach(|| {
            if self.next == 0 {
                lay_out(&mut self.cells);
            }
            let mut text = String::new();
            while let Some(cell) = self.cells.get(self.next).filter(|_| text.len() < 1 << 18) {
                text.push_str(match self.cells[..self.next].last() {
                    None => "{\"components\":[",
                    Some(before) if before.column < cell.column => "]},\n{\"components\":[",
                    Some(_) => ",",
                });
                self.write(&mut text, cell, &patterns).expect("strings grow");
                self.next += 1;
                text.extend((self.next == self.cells.len()).then_some("]}"));
            }
            text
        })
    }
}

#[cfg(test)]
mod tests;
