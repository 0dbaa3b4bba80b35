use super::*;
use crate::testing::*;

fn add(timeline: &mut Timeline, leaf: &Gates) -> usize {
    let start = timeline.lay(leaf, &Vec::from_iter(0..leaf.width), &[0, 2]);
    timeline.merge_from(start);
    start
}

#[test]
fn the_pieces_equal_the_leaves_round_a_region_that_a_fence_stands_for() {
    let mut merges_across = 0;
    for mut random in trials(400) {
        let leaves = [(); 2].map(|_| random.circuit(3, 8, &[H, X, T, T, RZ, CX]));
        let region = random.circuit(3, 3, &[H, X, S, T, CX, CZ]);
        let mut summary = Timeline::new(0, None);
        add(&mut summary, &region);
        let mut timeline = Timeline::new(0, None);
        add(&mut timeline, &leaves[0]);
        timeline.fence(vec![0, 1, 2], summary.merger.frame.invariants(), true);
        let before = timeline.cost(0, 8);
        let starts = [0, add(&mut timeline, &leaves[1])];
        merges_across += (timeline.cost(0, 8) < before) as usize;

        let [mut old, mut new] = [(); 2].map(|_| Gates { width: 3, ..Gates::default() });
        let append = |whole: &mut Gates, part: &Gates, ids: &[u32]| {
            let arguments = &parameters(ids);
            whole.append(part, &Binding { wires: &[0, 1, 2], bits: &[], arguments, site: Site::default() })
        };
        for (leaf, start) in leaves.iter().zip(starts) {
            let (piece, ids) = timeline.piece(&GateArray(leaf.clone()), start, vec![0, 2]);
            append(&mut old, leaf, &[0, 2]);
            append(&mut new, &piece.0, &ids);
            [&mut old, &mut new].into_iter().for_each(|whole| append(whole, &region, &[]));
        }
        new.phase.add(&Angle::exact(timeline.phase()));
        assert_same(&old, &new, &[]);
    }
    assert!(merges_across > 20);
}

#[test]
fn a_rotation_that_meets_itself_is_noted_with_its_period() {
    for (body, copies) in [("t 0; cx 0 1", 1), ("t 0; x 0", 2), ("t 1; cx 0 1", 2)] {
        let mut timeline = Timeline::new(2, None);
        (0..5).for_each(|_| _ = add(&mut timeline, &circuit(body)));
        assert!(timeline.repeats().contains(&(0, copies, 8)), "{body}");
    }
}

#[test]
fn a_parameter_with_an_odd_id_pins_its_rotation() {
    let mut leaf = circuit("rz 0 0; t 0");
    leaf.angles[0] = parameter(0);
    for (id, merges) in [(2, 1), (3, 0)] {
        let mut timeline = Timeline::new(0, None);
        let start = timeline.lay(&leaf, &[0], &[id]);
        timeline.merge_from(start);
        assert_eq!(timeline.merges(), merges);
    }
}
