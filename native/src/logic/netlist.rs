//! Reads the gates of netlists: AIGER (Biere, 2007), Bristol Fashion, DIMACS CNF, and IR text.
//!
//! Python reads each header, and checks that the file is long enough for what it promises. Time and
//! memory are linear in the file. A fault is a `ValueError` with a message and a byte offset.

use super::network::{Literal, Network};
use super::Graph;
use crate::hash::Table;
use pyo3::{exceptions::PyValueError, prelude::*};

#[derive(Debug)]
struct Fault {
    message: String,
    at: usize,
}

type Read<T> = Result<T, Fault>;

/// A number, and where it is in the file.
#[derive(Clone, Copy)]
struct Token {
    number: u32,
    at: usize,
}

struct Cursor<'a> {
    data: &'a [u8],
    at: usize,
    /// Where the last token began.
    start: usize,
}

impl<'a> Cursor<'a> {
    fn fail<T>(&self, message: impl Into<String>) -> Read<T> {
        Err(Fault { message: message.into(), at: self.start })
    }

    /// Passes blanks, and line ends too if `lines`, and returns the next byte.
    fn skip(&mut self, lines: bool) -> Option<u8> {
        let is_blank = |&byte: &u8| byte.is_ascii_whitespace() && (lines || byte != b'\n');
        self.at += self.data[self.at..].iter().take_while(|byte| is_blank(byte)).count();
        self.start = self.at;
        self.data.get(self.at).copied()
    }

    fn take(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        self.skip(false);
        self.at += self.data[self.at..].iter().take_while(|byte| wanted(byte)).count();
        &self.data[self.start..self.at]
    }

    fn number(&mut self, what: &str, most: u32) -> Read<u32> {
        let digits = self.take(u8::is_ascii_digit);
        let number = digits.iter().fold(0u64, |sum, digit| (10 * sum + (digit - b'0') as u64).min(1 << 32));
        match (digits.is_empty(), number <= most as u64) {
            (true, _) if self.at == self.data.len() => self.fail(format!("the file ends before {what}")),
            (true, _) => self.fail(format!("expected {what}")),
            (_, false) => self.fail(format!("{what} must be at most {most} here")),
            _ => Ok(number as u32),
        }
    }

    fn token(&mut self, what: &str, most: u32) -> Read<Token> {
        Ok(Token { number: self.number(what, most)?, at: self.start })
    }

    fn end_line(&mut self) -> Read<()> {
        match self.skip(false) {
            Some(b'\n') => self.at += 1,
            Some(_) => return self.fail("expected the end of the line"),
            None => {}
        }
        Ok(())
    }

    /// A number in AIGER's binary code: seven bits a byte, the lowest first.
    fn delta(&mut self) -> Read<u64> {
        self.start = self.at;
        let Some(last) = self.data[self.at..].iter().take(5).position(|&byte| byte < 128) else {
            return self.fail("an AND gate is cut short or too long");
        };
        self.at += last + 1;
        Ok(self.data[self.start..self.at].iter().rev().fold(0, |sum, &byte| sum << 7 | (byte & 127) as u64))
    }
}

/// An AND of AIGER, and where it is in the file.
#[derive(Clone, Copy)]
struct And {
    operands: [u32; 2],
    at: usize,
}

#[derive(Clone, Copy)]
enum Variable {
    Gate(And),
    /// Waiting for its operands.
    Open(And),
    Done(Literal),
}

fn aiger(text: &mut Cursor, [variables, inputs, outputs, ands]: [u32; 4], binary: bool) -> Read<Network> {
    let (most, mut network) = (2 * variables + 1, Network::new(inputs));
    let mut known = Table::<u64, Variable>::from_iter([(0, Variable::Done(0))]);
    let mut define = |text: &Cursor, literal: u32, variable| {
        if literal % 2 == 1 || known.insert(literal as u64 / 2, variable).is_some() {
            return text.fail(format!("literal {literal} is odd, constant or already defined"));
        }
        Ok(())
    };
    for input in 1..=inputs {
        let literal = if binary { 2 * input } else { text.number("an input", most)? };
        define(text, literal, Variable::Done(2 * input))?;
        (!binary).then(|| text.end_line()).transpose()?;
    }
    let mut roots = vec![];
    for _ in 0..outputs {
        roots.push(text.token("an output", most)?);
        text.end_line()?;
    }
    for gate in inputs + 1..=inputs + ands {
        let (at, mut literal, mut operands) = (text.at, 2 * gate, [0; 2]);
        if binary {
            let (first, second) = (text.delta()?, text.delta()?);
            if first + second > literal as u64 {
                return text.fail(format!("an operand of AND gate {literal} is negative"));
            }
            operands = [literal - first as u32, literal - (first + second) as u32];
        } else {
            literal = text.number("an AND gate", most)?;
            for operand in &mut operands {
                *operand = text.number("an operand", most)?;
            }
            text.end_line()?;
        }
        text.start = at;
        define(text, literal, Variable::Gate(And { operands, at }))?;
        roots.push(Token { number: literal, at });
    }
    let (results, gates) = roots.split_at(outputs as usize);
    build(&mut network, &mut known, gates.iter().chain(results).rev().copied().collect())?;
    network.outputs = results.iter().filter_map(|root| image(&known, root.number)).collect();
    Ok(network)
}

fn image(known: &Table<u64, Variable>, literal: u32) -> Option<Literal> {
    match known.get(&(literal as u64 / 2)) {
        Some(Variable::Done(done)) => Some(done ^ (literal & 1)),
        _ => None,
    }
}

/// Adds the literals on the stack, each after its operands: a text file may give them in any order.
fn build(network: &mut Network, known: &mut Table<u64, Variable>, mut stack: Vec<Token>) -> Read<()> {
    /// The place of a gate that is come back to, which is no use of it.
    const AGAIN: usize = usize::MAX;
    while let Some(Token { number: literal, at }) = stack.pop() {
        let key = literal as u64 / 2;
        let gate = match known.get(&key) {
            Some(Variable::Done(_)) => continue,
            Some(&Variable::Open(And { at: own, .. })) if at != AGAIN => {
                return Err(Fault {
                    message: format!("AND gate {} depends on itself", literal & !1),
                    at: own,
                })
            }
            Some(&(Variable::Gate(gate) | Variable::Open(gate))) => gate,
            None => return Err(Fault { message: format!("literal {literal} is never defined"), at }),
        };
        if let [Some(a), Some(b)] = gate.operands.map(|operand| image(known, operand)) {
            known.insert(key, Variable::Done(network.and(a, b)));
        } else {
            known.insert(key, Variable::Open(gate));
            let [first, second] = gate.operands.map(|number| Token { number, at: gate.at });
            stack.extend([Token { number: literal, at: AGAIN }, second, first]);
        }
    }
    Ok(())
}

fn bristol(text: &mut Cursor, [gates, wires, inputs, outputs]: [u32; 4]) -> Read<Network> {
    const UNSET: Literal = Literal::MAX;
    let (mut network, mut listed, mut made) = (Network::new(inputs), vec![], vec![]);
    let mut values: Vec<_> =
        (0..wires).map(|wire| if wire < inputs { 2 * wire + 2 } else { UNSET }).collect();
    for _ in 0..gates {
        text.skip(true);
        let taken = text.number("a gate's count of inputs", u32::MAX)? as usize;
        let given = text.number("a gate's count of outputs", u32::MAX)? as usize;
        listed.clear();
        for place in 0..taken + given {
            // EQ's operand is a constant, which need not be a wire's number.
            let most = wires.saturating_sub(1).max((place < taken) as u32);
            listed.push(text.token("a wire", most)?);
        }
        let operand = |place: usize| {
            let Token { number: wire, at } = listed[place];
            let value = values.get(wire as usize).copied().filter(|&literal| literal != UNSET);
            value.ok_or_else(|| Fault { message: format!("wire {wire} is read before it is set"), at })
        };
        match (text.take(u8::is_ascii_alphabetic), taken, given) {
            (b"XOR", 2, 1) => made.push(network.xor(operand(0)?, operand(1)?)),
            (b"AND", 2, 1) | (b"MAND", _, 1..) if taken == 2 * given => {
                for place in 0..given {
                    made.push(network.and(operand(place)?, operand(given + place)?));
                }
            }
            (b"INV" | b"NOT", 1, 1) => made.push(operand(0)? ^ 1),
            (b"EQW", 1, 1) => made.push(operand(0)?),
            (b"EQ", 1, 1) if listed[0].number < 2 => made.push(listed[0].number),
            _ => return text.fail("expected XOR, AND, INV, EQ, EQW or MAND, to suit these operands"),
        }
        for (wire, literal) in listed[taken..].iter().zip(made.drain(..)) {
            values[wire.number as usize] = literal;
        }
        text.end_line()?;
    }
    if text.skip(true).is_some() {
        return text.fail(format!("there is more than the {gates} gate(s) that the header promises"));
    }
    network.outputs = values.split_off((wires - outputs) as usize);
    match network.outputs.iter().position(|&literal| literal == UNSET) {
        Some(place) => {
            Err(Fault { message: format!("output wire {} is never set", values.len() + place), at: 0 })
        }
        None => Ok(network),
    }
}

fn dimacs(text: &mut Cursor, variables: u32, clauses: usize) -> Read<Network> {
    let (mut network, mut all, mut fails, mut count) = (Network::new(variables), 1, None, 0);
    loop {
        let next = text.skip(true).filter(|&byte| byte != b'%');
        let (is_negative, mut variable) = (next == Some(b'-'), 0);
        match next {
            Some(b'c') => {
                text.take(|&byte| byte != b'\n');
                continue;
            }
            None if fails.is_none() && count == clauses => break,
            // The last clause may go without its 0.
            None if fails.is_some() => {}
            None => return text.fail(format!("the file ends after {count} of {clauses} clause(s)")),
            _ if count == clauses => {
                return text.fail(format!("the header promises only {clauses} clause(s)"))
            }
            _ => {
                text.at += is_negative as usize;
                variable = text.number("a variable", variables)?;
                if text.data.get(text.at).is_some_and(|byte| !byte.is_ascii_whitespace()) {
                    return text.fail("expected a space after this variable");
                }
            }
        }
        let others = fails.take().unwrap_or(1);
        if variable == 0 {
            (all, count) = (network.and(all, others ^ 1), count + 1);
        } else {
            fails = Some(network.and(others, 2 * variable + !is_negative as u32));
        }
    }
    network.outputs = vec![all];
    Ok(network)
}

fn ir_gates(text: &mut Cursor, inputs: u32, outputs: &[u8]) -> Read<Network> {
    let (mut network, mut images) = (Network::new(inputs), Vec::from_iter((0..=inputs).map(|n| 2 * n)));
    let literal = |text: &mut Cursor, images: &[Literal]| -> Read<Literal> {
        let literal = text.number("a literal", 2 * images.len() as u32 - 1)?;
        Ok(images[literal as usize / 2] ^ (literal & 1))
    };
    while text.skip(true).is_some() {
        let a = literal(text, &images)?;
        images.push(match text.take(u8::is_ascii_punctuation) {
            b"&" => network.and(a, literal(text, &images)?),
            b"^" => network.xor(a, literal(text, &images)?),
            _ => return text.fail("expected & or ^"),
        });
    }
    let text = &mut Cursor { data: outputs, at: 0, start: 0 };
    while text.skip(true).is_some() {
        network.outputs.push(literal(text, &images)?);
    }
    Ok(network)
}

fn run<T: Send>(
    py: Python<'_>,
    (data, at): (&[u8], usize),
    read: impl Send + FnOnce(&mut Cursor) -> Read<T>,
) -> PyResult<T> {
    let found = py.detach(|| read(&mut Cursor { data, at, start: at }));
    found.map_err(|fault| PyValueError::new_err((fault.message, fault.at)))
}

/// Also returns the offset of what follows the gates.
#[pyfunction]
fn read_aiger(
    py: Python<'_>,
    body: (&[u8], usize),
    header: [u32; 4],
    binary: bool,
) -> PyResult<(Graph, usize)> {
    run(py, body, |text| Ok((Graph(aiger(text, header, binary)?), text.at)))
}

#[pyfunction]
fn read_bristol(py: Python<'_>, body: (&[u8], usize), header: [u32; 4]) -> PyResult<Graph> {
    run(py, body, |text| bristol(text, header)).map(Graph)
}

#[pyfunction]
fn read_dimacs(py: Python<'_>, body: (&[u8], usize), variables: u32, clauses: usize) -> PyResult<Graph> {
    run(py, body, |text| dimacs(text, variables, clauses)).map(Graph)
}

#[pyfunction]
fn read_gates(py: Python<'_>, inputs: u32, gates: &[u8], outputs: &[u8]) -> PyResult<Graph> {
    run(py, (gates, 0), |text| ir_gates(text, inputs, outputs)).map(Graph)
}

#[pyfunction]
fn write_gates(graph: &Graph) -> String {
    let gates = graph.0.nodes[graph.0.gates()].iter();
    let texts =
        gates.map(|n| format!("{}{}{}", n.operands[0], if n.is_xor { '^' } else { '&' }, n.operands[1]));
    texts.collect::<Vec<_>>().join(" ")
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_aiger, module)?)?;
    module.add_function(wrap_pyfunction!(read_bristol, module)?)?;
    module.add_function(wrap_pyfunction!(read_dimacs, module)?)?;
    module.add_function(wrap_pyfunction!(read_gates, module)?)?;
    module.add_function(wrap_pyfunction!(write_gates, module)?)
}

#[cfg(test)]
mod tests;
