"""Random quantum programs against the QDK, however much of their structure is kept."""

import numpy as np
import pytest
from qdk_oracle import assert_plausible, failures_joined, qdk, shots
from quantum_qsharp import measuring_program, unitary_program
from simulate import distance, distribution, states

import qpleat
from qpleat.staging import policy

# With these, small programs take the paths of large ones.
THRESHOLDS = [
    {},
    {"LONG_LOOP": 2, "SMALL_LOOP": 0, "AFFORDABLE": 0, "SMALL_CALL": 0},
    {"LONG_LOOP": 3, "OFTEN": 2, "HEAVY": 1, "TRIED_TRIPS": 2, "SMALL_CALL": 6},
]


def programs(text, entry=None):
    for thresholds in THRESHOLDS:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in thresholds.items():
                patch.setattr(policy, name, value)
            program = qpleat.loads(text, "qsharp", entry=entry)
        program.verify()
        yield program


def compiled(program, turn):
    basis, level = [("logical", 0), ("clifford+rz", 2), ("logical", 1), ("clifford+rz", 3)][
        turn % 4
    ]
    result = qpleat.compile(program, basis, level)
    result.verify()
    return result


@pytest.mark.parametrize("seed", range(12))
def test_unitary_programs_reach_the_same_state(seed):
    text = unitary_program(seed)
    qdk.init()
    qdk.eval(text + " use q = Qubit[6]; Act(q);")
    expected = np.array(qdk.dump_machine().as_dense_state()).reshape(64, -1)[:, 0]
    for turn, program in enumerate(programs(text, "{ use q = Qubit[6]; Act(q); }"), seed):
        for state in states(compiled(program, turn)):
            # An ancilla is left in a basis state.
            overlaps = expected.conj() @ state.reshape(64, -1)
            assert np.abs(overlaps).max() == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize("seed", range(2, 16))
def test_measuring_programs_have_the_same_distribution(seed):
    text, expected = measuring_program(seed), None
    for turn, program in enumerate(programs(text), seed):
        result = compiled(program, turn)
        found = failures_joined(distribution(result))
        if expected is None:
            # The QDK refuses to release a qubit that is not 0, where qpleat resets it.
            resetting = text.replace("{ M(q) }", "{ MResetZ(q) }")
            assert_plausible(shots(resetting), expected := found)
        assert distance(found, expected) < 1e-7
        if "failed" not in expected and turn % 3 == 0:
            again = qpleat.compile(qpleat.loads(qpleat.dumps(result, "qasm3")), "logical", 0)
            assert distance(distribution(again), expected) < 1e-7
        elif "failed" not in expected and turn % 3 == 1:
            assert_plausible(_keyed(qpleat.run(result, 100, seed)), expected)


def _keyed(counts):
    return {f"[{k.split()[0]}]{k.split()[1]}": count for k, count in counts.items()}
