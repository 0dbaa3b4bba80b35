use super::*;
use crate::logic::tests::{column, random_network, tables};
use crate::testing::trials;

fn cursor(data: &[u8]) -> Cursor<'_> {
    Cursor { data, at: 0, start: 0 }
}

#[track_caller]
fn assert_fault(read: Read<Network>, message: &str, at: usize) {
    let fault = read.err().unwrap();
    assert!(fault.message.contains(message) && fault.at == at, "{fault:?}");
}

#[test]
fn aiger_is_read_as_text_in_any_order_and_as_binary() {
    let text = aiger(&mut cursor(b"2\n4\n11\n10 7 9\n6 2 5\n8 3 4\n"), [5, 2, 1, 3], false);
    let binary = aiger(&mut cursor(b"11\n\x01\x03\x04\x01\x01\x02"), [5, 2, 1, 3], true);
    assert_eq!([text, binary].map(|read| tables(&read.unwrap())[0]), [column(0) ^ column(1); 2]);
}

#[test]
fn bristol_fashion_is_read() {
    let text = b"4 2 0 1 1 2 3 4 MAND\n1 1 1 5 EQ\n2 1 3 5 6 XOR\n\n1 1 4 7 INV\n";
    let [a, b, c] = [0, 1, 2].map(column);
    assert_eq!(tables(&bristol(&mut cursor(text), [4, 8, 3, 2]).unwrap()), [!(a & b), !(b & c)]);
}

#[test]
fn dimacs_is_read() {
    let [a, b, c] = [0, 1, 2].map(column);
    assert_eq!(tables(&dimacs(&mut cursor(b"1 -2 0\nc 3 0\n-1\n3"), 3, 2).unwrap()), [(a | !b) & (!a | c)]);
}

#[test]
fn ir_text_is_read_back_as_the_same_function() {
    for mut random in trials(30) {
        let (network, expected) = random_network(&mut random, 30);
        let outputs: String = network.outputs.iter().map(|output| format!("{output} ")).collect();
        let text = write_gates(&Graph(network));
        assert_eq!(tables(&ir_gates(&mut cursor(text.as_bytes()), 6, outputs.as_bytes()).unwrap()), expected);
    }
}

#[test]
fn faults_are_located() {
    assert_fault(aiger(&mut cursor(b"2\n4\n4 6 2\n6 4 2\n"), [3, 1, 1, 2], false), "4 depends on itself", 4);
    assert_fault(aiger(&mut cursor(b"2\n4\n4 6 2\n"), [3, 1, 1, 1], false), "6 is never defined", 4);
    assert_fault(aiger(&mut cursor(b"4\n\x03\x02"), [2, 1, 1, 1], true), "is negative", 3);
    assert_fault(bristol(&mut cursor(b"2 1 0 1 2 AND"), [1, 3, 1, 1]), "1 is read before it is set", 6);
    assert_fault(dimacs(&mut cursor(b"1 -3 0"), 2, 1), "at most 2", 3);
    assert_fault(ir_gates(&mut cursor(b"2&4 2|6"), 2, b""), "expected & or ^", 5);
}
