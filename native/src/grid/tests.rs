use super::*;
use crate::testing::*;

#[test]
fn each_cell_takes_the_first_free_column() {
    for mut random in trials(100) {
        let width = 3 + random.below(20) as u32;
        let gates = moved(&random.circuit(width, 40, &[H, H, H, CX, CCX]), &Vec::from_iter(5..5 + width));
        let (mut used, mut expected) = ([0; 32], vec![]);
        for wires in gates.list.iter().map(Gate::wires) {
            let covered =
                &mut used[*wires.iter().min().unwrap() as usize..=*wires.iter().max().unwrap() as usize];
            let column = *covered.iter().max().unwrap();
            covered.fill(column + 1);
            expected.push(column);
        }
        let mut cells: Vec<_> = gates.list.iter().map(|&gate| Cell::new(gate, NONE)).collect();
        lay_out(&mut cells);
        assert!(cells.is_sorted_by_key(|cell| (cell.column, cell.gate.line)));
        assert!(cells.iter().all(|cell| cell.column == expected[cell.gate.line as usize - 1]));
    }
}

#[test]
fn a_conditioned_cell_covers_and_names_its_measurement() {
    let outcome = Outcome { qubit: 5, of_qubit: 6, of_circuit: 7 };
    let cell = Cell { outcome, angle: 2.0, ..Cell::new(circuit("cz? 3 1 0").list[0], NONE) };
    let (mut text, mut patterns) = (String::new(), vec![String::new(); 64]);
    patterns[21] = "[$0,$1] $q $r $n $a".into();
    Grid::default().write(&mut text, &cell, &patterns).unwrap();
    assert_eq!((cell.span(), &text[..]), (1..6, "[3,1] 5 6 7 2.0"));
}
