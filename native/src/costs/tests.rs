use super::*;
use crate::testing::circuit;

#[test]
fn non_cliffords_are_counted_by_line() {
    let text = "t 0; tdg? 0 0; s 0; rz 0 0.3; rx 0 1.5707963267948966; ccx 0 1 2; and 0 1 2; anddg 0 1 2";
    let all = Costs { t: 2, rotations: 1, toffolis: 2 };
    assert_eq!(costs(&circuit(text), false), BTreeMap::from([(Site::default(), all)]));
    assert_eq!(Vec::from_iter(costs(&circuit(text), true).keys().map(|site| site.line)), [1, 2, 4, 6, 7]);
}
