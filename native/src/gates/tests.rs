use super::*;
use crate::angle::Term;
use crate::testing::*;

#[test]
fn a_template_takes_its_wires_bits_angles_and_line() {
    let mut template = circuit("rz 0 0.5; cx 0 1; measure 1 0");
    template.angles[0].terms.push(Term { parameter: 0, factor: 2.0 });
    template.list[0].line = 0;
    template.turn_phase(3);
    let (mut gates, site) = (Gates::default(), Site { file: 1, line: 9 });
    gates
        .append(&template, &Binding { wires: &[4, 2], bits: &[3], arguments: &[Angle::radians(0.25)], site });
    assert_eq!(shown(&gates), "rz 4 1; cx 4 2; measure 2 3");
    assert_eq!((gates.width, gates.bits, gates.phase.turns), (5, 4, template.phase.turns));
    assert_eq!((gates.list[0].site(), gates.list[1].site()), (site, Site { file: 0, line: 2 }));
}

#[test]
fn substituting_equal_gates_keeps_the_circuit() {
    check_on_random(&[UNITARIES], spell_toffolis);
    let rule = circuit("and 0 1 3; cx 3 2; h 3; measure 3 0; cz? 0 1 0; reset 3");
    let old = circuit("h 0; ccx 2 0 1; t 1; ccx 0 1 2");
    let new = rewritten(&old, |gates| gates.substitute(|_, gate| (gate.op == CCX).then_some(&rule), &[3], 0));
    assert_eq!((new.width, count(&new, &[AND])), (4, 2));
    assert_same(&old, &new, &[]);
}

#[test]
fn settling_in_place_equals_building_a_second_list() {
    for mut random in trials(300) {
        let mut gates = random.circuit(3, 12, &[H, CX, T_POWER, T_POWER]);
        let (mut inserts, mut expected) = (vec![], vec![]);
        for index in 0..=gates.list.len() {
            while random.below(4) == 0 {
                let gate = random.circuit(3, 1, &[X]).list[0];
                inserts.push(Insert { before: index as u32, gate });
                expected.push(gate);
            }
            match gates.list.get_mut(index) {
                Some(gate) if random.below(3) == 0 => gate.op = DEAD,
                Some(gate) if gate.op == T_POWER => {
                    gate.slots[2] = random.below(8) as u32;
                    expected
                        .extend(POWERS_OF_T[gate.wire(2)].iter().map(|&op| gate.with(op, gate.wire(0), 0)));
                }
                other => expected.extend(other.copied()),
            }
        }
        gates.settle(&inserts);
        assert_eq!(gates.list, expected);
    }
}

#[test]
fn compacting_numbers_what_is_used_in_order() {
    let mut gates = circuit("cx 200 3; measure 64 70; x? 63 70; measure 3 5");
    assert_eq!((gates.compact(false), gates.compact(true)), (vec![3, 63, 64, 200], vec![5, 70]));
    assert_eq!(shown(&gates), "cx 3 0; measure 2 1; x? 1 1; measure 0 0");
}

#[test]
fn rotations_are_counted_by_angle() {
    let rows = circuit("rz 0 0.5; t 0; rx 1 0.25; ry 1 0.5").rotations();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| (row.first.line, row.count))), [(1, 2), (3, 1)]);
}

#[test]
fn only_final_measurements_are_deferred() {
    assert_eq!(after("reset 0; measure 0 0; h 1; reset 0", Gates::defer_measurements), "h 1; measure 0 0");
    for text in ["h 0; measure 0 0; h 0", "h 0; reset 0; h 0", "h 0; measure 0 0; x? 1 0"] {
        assert_eq!(circuit(text).defer_measurements(), Some(2));
    }
}
