//! Writes and reads the steps of a `.pauli` file, as docs/reference/pauli.md gives them. Linear time.

use super::*;
use crate::listing::{read_angle, write_angle};
use std::{fmt::Write, iter::Peekable, ops::Range, str::SplitWhitespace};

const CLIFFORDS: [(&str, u16); 9] =
    [("h", H), ("s", S), ("sdg", SDG), ("x", X), ("y", Y), ("z", Z), ("cx", CX), ("cz", CZ), ("swap", SWAP)];

pub fn write(form: &Products, range: Range<usize>) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    for index in range {
        let step = &form.steps[index];
        if index == 0 || form.steps[index - 1].layer != step.layer {
            text.push_str("layer\n");
        }
        if let Some(angle) = form.tail.angles.get(step.angle as usize) {
            text.push_str("rotate(");
            write_angle(&mut text, angle)?;
            text.push(')');
        } else {
            text.push_str(if step.negated { "measure -" } else { "measure +" });
        }
        form.factors(step).for_each(|Factor { wire, letter }| {
            text.extend([' ', ['I', 'X', 'Z', 'Y'][letter]]);
            let places = [10000, 1000, 100, 10].into_iter().filter(|&place| wire >= place).chain([1]);
            places.for_each(|place| text.push((b'0' + (wire / place % 10) as u8) as char));
        });
        if step.result != NONE {
            write!(text, " {} m{}", if step.angle == NONE { "to" } else { "if" }, step.result)?;
        }
        text.push('\n');
    }
    Ok(text)
}

#[derive(Debug, PartialEq)]
pub struct Fault {
    pub message: &'static str,
    pub line: u32,
    pub column: usize,
}

/// A fault in a part of one line.
struct Flaw<'a> {
    part: &'a str,
    message: &'static str,
}

fn flaw<'a>(part: &'a str, message: &'static str) -> Flaw<'a> {
    Flaw { part, message }
}

fn below(digits: &str, bound: u32) -> Option<u32> {
    digits.parse().ok().filter(|&number| number < bound)
}

fn no_more<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<(), Flaw<'a>> {
    words.next().map_or(Ok(()), |word| Err(flaw(word, "expected the end of the line")))
}

/// Adds a gate to the final Clifford.
fn clifford<'a>(form: &mut Products, name: &'a str, rest: &'a str, site: Site) -> Result<(), Flaw<'a>> {
    let known = CLIFFORDS.into_iter().find(|&(known, _)| known == name);
    let (_, op) = known.ok_or(flaw(name, "expected a Clifford gate or `end`"))?;
    let (mut gate, mut words) = (Gate::new(op, [0; 3], site), rest.split_whitespace());
    for operand in 0..gate.arity() {
        let word = words.next().unwrap_or(&rest[rest.len()..]);
        let wire = below(word, form.tail.width).filter(|wire| !gate.slots[..operand].contains(wire));
        gate.slots[operand] = wire.ok_or(flaw(word, "expected a declared qubit, and none twice"))?;
    }
    form.tail.list.push(gate);
    no_more(words)
}

/// Adds the factors that come next, and returns the words that hold them.
fn product<'a>(
    form: &mut Products,
    words: &mut Peekable<SplitWhitespace<'a>>,
) -> Result<Range<usize>, Flaw<'a>> {
    let (start, mut least) = (form.words.len(), 0);
    while let Some(word) = words.next_if(|word| word.starts_with(['X', 'Y', 'Z'])) {
        let wire = below(&word[1..], form.tail.width);
        let wire = wire.ok_or(flaw(word, "expected the number of a declared qubit"))? as usize;
        if wire < std::mem::replace(&mut least, wire + 1) {
            return Err(flaw(word, "the qubits of a product must be in rising order"));
        }
        if form.words[start..].last().is_none_or(|last| last.at != wire / 64) {
            form.words.push(Word { at: wire / 64, x: 0, z: 0 });
        }
        let last = form.words.last_mut().expect("just added");
        last.x |= (!word.starts_with('Z') as u64) << (wire % 64);
        last.z |= (!word.starts_with('X') as u64) << (wire % 64);
    }
    Ok(start..form.words.len())
}

/// Adds a rotation or a measurement.
fn step<'a>(form: &mut Products, name: &'a str, rest: &'a str, site: Site) -> Result<(), Flaw<'a>> {
    let (end, mut rest) = (&rest[rest.len()..], rest.trim_start());
    let mut step = Step { words: 0..0, angle: NONE, result: NONE, negated: false, layer: 0, site };
    if name == "rotate" {
        let bracketed = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let (inner, after) = bracketed.ok_or(flaw(rest, "expected an angle in brackets"))?;
        let angle = read_angle(inner).filter(|angle| angle.terms.is_empty() && angle.value().abs() <= 1e100);
        let angle = angle.ok_or(flaw(inner, "expected an angle, such as 0.3 or -3*pi/4"))?;
        (step.angle, rest) = (form.tail.intern(angle), after);
    } else if name == "measure" {
        (step.negated, rest) = (rest.starts_with('-'), rest.strip_prefix(['+', '-']).unwrap_or(rest));
    } else {
        return Err(flaw(name, "expected `rotate`, `measure`, `layer`, `clifford` or `end`"));
    }
    let mut words = rest.split_whitespace().peekable();
    step.words = product(form, &mut words)?;
    let (keyword, word) = (words.next().unwrap_or(end), words.next().unwrap_or(end));
    let result = word.strip_prefix('m').and_then(|digits| below(digits, NONE)).unwrap_or(NONE);
    match (form.tail.angles.get(step.angle as usize), keyword) {
        _ if step.words.is_empty() => return Err(flaw(keyword, "expected a factor, such as X0")),
        (None, "to") if result == form.tail.bits => form.tail.bits += 1,
        (None, "to") => return Err(flaw(word, "results must be named m0, m1 and so on, in order")),
        (None, _) => return Err(flaw(keyword, "expected a factor or `to`")),
        (Some(_), "if") if result >= form.tail.bits => return Err(flaw(word, "expected an earlier result")),
        (Some(angle), "if") if angle.eighths().is_none() => {
            return Err(flaw(keyword, "only a multiple of pi/4 can have a condition"))
        }
        (Some(_), "if" | "") => {}
        (Some(_), _) => return Err(flaw(keyword, "expected a factor, `if` or the end of the line")),
    }
    form.steps.push(Step { result, ..step });
    no_more(words)
}

/// Reads the lines after the first `skip`. Also gives each result's new number, as Python takes it.
pub fn read(text: &str, width: u32, skip: usize) -> Result<(Products, Vec<u32>), Fault> {
    let (mut form, mut in_tail, mut ended) = (Products::default(), false, false);
    form.tail.width = width;
    for (whole, line) in text.lines().zip(1..).skip(skip) {
        let locate = |Flaw { part, message }| {
            let before = &whole[..part.as_ptr() as usize - whole.as_ptr() as usize];
            Fault { message, line, column: before.chars().count() + 1 }
        };
        match whole.split_once("//").map_or(whole, |(code, _)| code).trim() {
            "" => {}
            _ if ended => return Err(Fault { message: "nothing may follow `end`", line, column: 1 }),
            "layer" if !in_tail => {}
            "clifford" if !in_tail => in_tail = true,
            "end" => ended = true,
            own => {
                let (name, rest) = own.split_at(own.find([' ', '\t', '(']).unwrap_or(own.len()));
                let statement = if in_tail { clifford } else { step };
                statement(&mut form, name, rest, Site { file: 0, line }).map_err(locate)?
            }
        }
    }
    if !ended {
        return Err(Fault {
            message: "the file stops before `end`",
            line: text.lines().count() as u32,
            column: 1,
        });
    }
    let renamed = form.arrange();
    Ok((form, renamed))
}
