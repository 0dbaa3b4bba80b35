use super::*;
use crate::testing::*;

fn read(text: &str) -> Result<Gates, &'static str> {
    let mut gates = Gates { width: 4, bits: 2, ..Gates::default() };
    let table = NAMES.map(|(name, op)| (name.into(), Spelling { op, may_be_conditioned: op == X })).into();
    let (place, measured) = (Site::default(), HashSet::new());
    let mut reader = Reader { gates: &mut gates, table, files: 2, outputs: 1, place, measured };
    text.split(';').filter(|own| !own.is_empty()).try_for_each(|own| reader.statement(own))?;
    Ok(gates)
}

#[test]
fn what_is_written_is_read_back_whole() {
    let names = NAMES.map(|(name, op)| (op as usize & 255, name.to_string())).into();
    for mut random in trials(100) {
        let mut old = random.circuit(4, 30, UNITARIES);
        old.list.extend(circuit("measure 3 1; x? 0 1").list);
        old.list.iter_mut().for_each(|gate| gate.file = random.below(2) as u16);
        old.angles.iter_mut().step_by(3).for_each(|angle| angle.add(&random.angle()));
        old.turn_phase(random.below(16) as i32);
        let new = read(&write(&old, &names, ";", true).unwrap()).unwrap();
        assert_eq!((shown(&new), &new.phase), (shown(&old), &old.phase));
        for (a, b) in old.list.iter().zip(&new.list) {
            assert_eq!(a.site(), b.site());
            assert!(a.argument() != TAKES_ANGLE || old.angle(a) == new.angle(b));
        }
    }
}

#[test]
fn what_another_kernel_could_not_trust_is_refused() {
    #[rustfmt::skip]
    let faults = [
        ("u 0", "no such gate"), ("h 4", "out of range"), ("cx 1 1", "repeated"), ("h 0 1", "not those"),
        ("rz 0", "not those"), ("rz(inf) 0", "malformed"), ("rz(pi as 3.0) 0", "malformed"),
        ("rz(0 + 1.0*p1 + 1.0*p0) 0", "malformed"), ("measure 0 to 2", "out of range"), ("x 0 if 1", "scratch"),
        ("measure 0 to 0;x 0 if 0", "scratch"), ("measure 0 to 1;h 0 if 1", "not those"), ("h 0 @2:1", "place"),
    ];
    for (text, fault) in faults {
        assert!(read(text).is_err_and(|message| message.contains(fault)), "{text}");
    }
}
