import Std.Arrays.*;
import Std.Convert.*;
import Std.Math.*;

operation Eigen(power : Int, qs : Qubit[]) : Unit is Adj + Ctl {
    for _ in 1..power {
        R1(2.0 * PI() * 0.3, qs[0]);
    }
}

operation PhaseEstimation() : Int {
    use (phase, state) = (Qubit[4], Qubit());
    X(state);
    ApplyQPE(Eigen, [state], phase);
    Reset(state);
    MeasureInteger(phase)
}

operation IterativePhaseEstimation() : Int {
    use (control, state) = (Qubit(), Qubit());
    X(state);
    mutable estimate = 0;
    for round in 0..3 {
        within {
            H(control);
        } apply {
            Controlled Eigen([control], (2^(3 - round), [state]));
            R1Frac(-estimate, round, control);
        }
        if MResetZ(control) == One {
            estimate += 1 <<< round;
        }
    }
    Reset(state);
    estimate
}

operation Teleport(source : Qubit, target : Qubit) : Unit {
    use half = Qubit();
    H(half);
    CNOT(half, target);
    CNOT(source, half);
    if MResetZ(half) == One { X(target); }
    if MResetX(source) == One { Z(target); }
}

operation Teleportation() : Result[] {
    mutable results = [];
    for (prepare, basis) in [(X, PauliZ), (H, PauliX), (Rx(0.9, _), PauliY)] {
        use (source, target) = (Qubit(), Qubit());
        prepare(source);
        Teleport(source, target);
        results += [Measure([basis], [target])];
        Reset(target);
    }
    results
}

operation RepetitionCode() : (Result, Int) {
    use code = Qubit[3];
    Ry(1.0, code[0]);
    mutable corrections = 0;
    ApplyToEach(CNOT(code[0], _), Rest(code));
    for _ in 1..2 {
        ApplyToEach(Rx(0.8, _), code);
        let parities = (MeasureAllZ(code[0..1]), MeasureAllZ(code[1..2]));
        let wrong = if parities == (One, Zero) { 0 }
            elif parities == (One, One) { 1 }
            elif parities == (Zero, One) { 2 }
            else { -1 };
        if wrong >= 0 {
            X(code[wrong]);
            corrections += 1;
        }
    }
    (Head(MResetEachZ(code)), corrections)
}

function Checks() : Int[][] {
    [[0, 2, 4, 6], [1, 2, 5, 6], [3, 4, 5, 6]]
}

operation Encode(code : Qubit[]) : Unit is Adj {
    ApplyToEachA(CNOT(code[2], _), code[4..5]);
    for check in Checks() {
        let qs = Subarray(check, code);
        H(Head(qs));
        ApplyToEachA(CNOT(Head(qs), _), Rest(qs));
    }
}

operation Syndrome(basis : Pauli, code : Qubit[]) : Int {
    ResultArrayAsInt(ForEach(check => Measure([basis, size = 4], Subarray(check, code)), Checks()))
}

function Decode(flip : Int, phase : Int) : (Pauli, Int) {
    if flip == 0 and phase == 0 { return (PauliI, 0); }
    if phase == 0 { return (PauliX, flip - 1); }
    (flip == 0 ? PauliZ | PauliY, phase - 1)
}

operation SteaneCode() : (Int, Result[]) {
    use code = Qubit[7];
    Ry(0.6, code[2]);
    Encode(code);
    Rx(1.5, code[4]);
    Rz(1.1, code[4]);
    let (pauli, index) = Decode(Syndrome(PauliZ, code), Syndrome(PauliX, code));
    ApplyP(pauli, code[index]);
    Adjoint Encode(code);
    Ry(-0.6, code[2]);
    (index, MResetEachZ(code))
}

operation Grover() : Int {
    use qs = Qubit[4];
    ApplyToEach(H, qs);
    for _ in 1..Round(PI() / 4.0 * Sqrt(16.0) - 0.5) {
        use flag = Qubit();
        within { X(flag); H(flag); } apply { ApplyControlledOnInt(11, X, qs, flag); }
        within {
            ApplyToEachA(H, qs);
            ApplyToEachA(X, qs);
        } apply {
            Controlled Z(Most(qs), Tail(qs));
        }
    }
    MeasureInteger(qs)
}

operation RepeatUntilSuccess() : (Result, Bool) {
    use target = Qubit();
    H(target);
    mutable (tries, failed) = (0, true);
    repeat {
        use flags = Qubit[2];
        ApplyToEach(H, flags);
        within { CCNOT(flags[0], flags[1], target); } apply { S(target); }
        Z(target);
        ApplyToEach(H, flags);
        failed = MeasureInteger(flags) != 0;
        tries += 1;
    } until not failed
    fixup {
        Reset(target);
        H(target);
    }
    (MResetX(target), tries > 1)
}

operation Postprocessing() : (Int, Int, Int, (Int, Int), Int) {
    use qs = Qubit[4];
    ApplyToEach(H, qs);
    let n = MeasureInteger(qs);
    ApplyXorInPlace(n / 2, qs);
    let fraction = ContinuedFractionConvergentI((n - 3, 16), 5);
    (BitSizeI(n), GreatestCommonDivisorI(n - 4, 12), ExpModI(7, n, 15), fraction, MeasureInteger(qs))
}
