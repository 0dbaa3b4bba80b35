//! The steps of a `.pauli` file, as docs/reference/pauli.md gives them. Linear time.

use super::*;
use crate::listing::{read_angle, write_angle};
use std::fmt::Write;

const CLIFFORDS: [(&str, u16); 9] =
    [("h", H), ("s", S), ("sdg", SDG), ("x", X), ("y", Y), ("z", Z), ("cx", CX), ("cz", CZ), ("swap", SWAP)];

pub fn write(form: &Products, range: std::ops::Range<usize>) -> Result<String, std::fmt::Error> {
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
        form.factors(step).for_each(|(wire, letter)| {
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

/// Adds what a line says. A fault is a part of the line and a message.
fn statement<'a>(
    form: &mut Products,
    text: &'a str,
    line: u32,
    in_tail: bool,
) -> Result<(), (&'a str, &'static str)> {
    let (name, mut rest) = text.split_at(text.find([' ', '\t', '(']).unwrap_or(text.len()));
    let (width, start, end) = (form.tail.width, form.words.len(), &text[text.len()..]);
    let below = |digits: &str, bound: u32| digits.parse::<u32>().ok().filter(|&number| number < bound);
    if in_tail {
        let op =
            CLIFFORDS.iter().find(|row| row.0 == name).ok_or((name, "expected a Clifford gate or `end`"))?.1;
        let (mut gate, mut words) = (Gate { op, file: 0, slots: [0; 3], line }, rest.split_whitespace());
        for operand in 0..gate.arity() {
            let word = words.next().unwrap_or(end);
            let wire = below(word, width).filter(|wire| !gate.slots[..operand].contains(wire));
            gate.slots[operand] = wire.ok_or((word, "expected a declared qubit, and none twice"))?;
        }
        form.tail.list.push(gate);
        return words.next().map_or(Ok(()), |word| Err((word, "expected the end of the line")));
    }
    let mut step = Step { words: 0..0, angle: NONE, result: NONE, negated: false, layer: 0, site: (0, line) };
    rest = rest.trim_start();
    if name == "rotate" {
        let (inner, after) = rest
            .strip_prefix('(')
            .and_then(|r| r.split_once(')'))
            .ok_or((rest, "expected an angle in brackets"))?;
        let angle = read_angle(inner).filter(|angle| angle.terms.is_empty() && angle.value().abs() <= 1e100);
        (step.angle, rest) =
            (form.tail.intern(angle.ok_or((inner, "expected an angle, such as 0.3 or -3*pi/4"))?), after);
    } else if name == "measure" {
        (step.negated, rest) = (rest.starts_with('-'), rest.strip_prefix(['+', '-']).unwrap_or(rest));
    } else {
        return Err((name, "expected `rotate`, `measure`, `layer`, `clifford` or `end`"));
    }
    let (mut words, mut least) = (rest.split_whitespace().peekable(), 0);
    while let Some(word) = words.next_if(|word| word.starts_with(['X', 'Y', 'Z'])) {
        let wire =
            below(&word[1..], width).ok_or((word, "expected the number of a declared qubit"))? as usize;
        if wire < std::mem::replace(&mut least, wire + 1) {
            return Err((word, "the qubits of a product must be in rising order"));
        }
        if form.words[start..].last().is_none_or(|last| last.at != wire / 64) {
            form.words.push(Word { at: wire / 64, x: 0, z: 0 });
        }
        let last = form.words.last_mut().expect("just added");
        last.x |= (!word.starts_with('Z') as u64) << (wire % 64);
        last.z |= (!word.starts_with('X') as u64) << (wire % 64);
    }
    let (keyword, word) = (words.next().unwrap_or(end), words.next().unwrap_or(end));
    let result = word.strip_prefix('m').and_then(|digits| below(digits, NONE)).unwrap_or(NONE);
    match (form.tail.angles.get(step.angle as usize), keyword) {
        _ if least == 0 => return Err((keyword, "expected a factor, such as X0")),
        (None, "to") if result == form.tail.bits => form.tail.bits += 1,
        (None, "to") => return Err((word, "results must be named m0, m1 and so on, in order")),
        (None, _) => return Err((keyword, "expected a factor or `to`")),
        (Some(_), "if") if result >= form.tail.bits => return Err((word, "expected an earlier result")),
        (Some(angle), "if") if angle.eighths().is_none() => {
            return Err((keyword, "only a multiple of pi/4 can have a condition"))
        }
        (Some(_), "if" | "") => {}
        (Some(_), _) => return Err((keyword, "expected a factor, `if` or the end of the line")),
    }
    form.steps.push(Step { words: start..form.words.len(), result, ..step });
    words.next().map_or(Ok(()), |word| Err((word, "expected the end of the line")))
}

/// Reads the lines after the first `skip`. A fault is a message, a line and a column.
pub fn read(text: &str, width: u32, skip: usize) -> Result<(Products, Vec<u32>), (&'static str, u32, usize)> {
    let (mut form, mut in_tail, mut ended) = (Products::default(), false, false);
    form.tail.width = width;
    for (whole, line) in text.lines().zip(1..).skip(skip) {
        match whole.split_once("//").map_or(whole, |parts| parts.0).trim() {
            "" => {}
            _ if ended => return Err(("nothing may follow `end`", line, 1)),
            "layer" if !in_tail => {}
            "clifford" if !in_tail => in_tail = true,
            "end" => ended = true,
            own => statement(&mut form, own, line, in_tail).map_err(|(part, fault)| {
                (fault, line, whole[..part.as_ptr() as usize - whole.as_ptr() as usize].chars().count() + 1)
            })?,
        }
    }
    let renamed = form.arrange();
    ended.then_some((form, renamed)).ok_or(("the file stops before `end`", text.lines().count() as u32, 1))
}
