use super::*;
use crate::testing::*;

#[test]
fn two_rotations_become_one_with_the_same_global_phase() {
    for (mut random, opposite) in trials(600).zip([false, true].into_iter().cycle()) {
        let mut old = moved(&random.circuit(3, 2, &[T, TDG, S, SDG, Z, RZ, RZ, RZ]), &[0, 0, 0]);
        let ([first, second], mut new) = ([old.list[0], old.list[1]], old.clone());
        if opposite {
            old.list = vec![first, first.with(X, 0, 0), second, first.with(X, 0, 0)];
        }
        new.list = vec![new.merged(first, &second, opposite)];
        new.settle(&[]);
        assert_same(&old, &new, &[]);
    }
}

#[test]
fn a_sum_that_is_a_power_of_t_is_spelled_as_one() {
    let mut gates = circuit("rz 0 0.2617993877991494; rz 0 0.5235987755982988");
    let second = gates.list[1];
    assert_eq!(gates.merged(gates.list[0], &second, false).t_power(), Some(1));
}
