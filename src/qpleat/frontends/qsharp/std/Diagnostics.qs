function DumpMachine() : Unit {
    body intrinsic;
}

function DumpRegister(register : Qubit[]) : Unit {
    body intrinsic;
}

operation DumpOperation(nQubits : Int, op : Qubit[] => Unit) : Unit {
    body intrinsic;
}

operation CheckZero(qubit : Qubit) : Bool {
    body intrinsic;
}

operation CheckAllZero(qubits : Qubit[]) : Bool {
    body intrinsic;
}

function Fact(actual : Bool, message : String) : Unit {
    body intrinsic;
}

operation CheckOperationsAreEqual(nQubits : Int, actual : (Qubit[] => Unit), expected : (Qubit[] => Unit is Adj)) : Bool {
    body intrinsic;
}

// After each step, the next flag is 1 wherever the qubits so far are all 0.
internal operation AreAllZero(qubits : Qubit[]) : Bool {
    let n = Length(qubits);
    use flags = Qubit[n + 1];
    within {
        X(flags[0]);
        for i in 0..n - 1 {
            CNOT(flags[i], flags[i + 1]);
            CCNOT(flags[i], qubits[i], flags[i + 1]);
        }
        X(flags[n]);
    } apply {
        CheckZero(flags[n])
    }
}

// Only a multiple of the identity leaves Bell pairs as they were, by acting on one half of each.
internal operation AreEqual(n : Int, actual : (Qubit[] => Unit), expected : (Qubit[] => Unit is Adj)) : Bool {
    use pairs = Qubit[2 * n];
    let half = pairs[n...];
    for i in 0..n - 1 {
        H(half[i]);
        CNOT(half[i], pairs[i]);
    }
    actual(half);
    Adjoint expected(half);
    for i in 0..n - 1 {
        CNOT(half[i], pairs[i]);
        H(half[i]);
    }
    let isUndone = AreAllZero(pairs);
    ResetAll(pairs);
    isUndone
}

operation StartCountingOperation<'In, 'Out>(callable : 'In => 'Out) : Unit {
    body intrinsic;
}

operation StopCountingOperation<'In, 'Out>(callable : 'In => 'Out) : Int {
    body intrinsic;
}

operation StartCountingFunction<'In, 'Out>(callable : 'In -> 'Out) : Unit {
    body intrinsic;
}

operation StopCountingFunction<'In, 'Out>(callable : 'In -> 'Out) : Int {
    body intrinsic;
}

operation StartCountingQubits() : Unit {
    body intrinsic;
}

operation StopCountingQubits() : Int {
    body intrinsic;
}

function ConfigurePauliNoise(px : Double, py : Double, pz : Double) : Unit {
    body intrinsic;
}

function ConfigureQubitLoss(p : Double) : Unit {
    body intrinsic;
}

operation ApplyIdleNoise(qubit : Qubit) : Unit {
    body intrinsic;
}

function BitFlipNoise(p : Double) : (Double, Double, Double) {
    (p, 0.0, 0.0)
}

function PhaseFlipNoise(p : Double) : (Double, Double, Double) {
    (0.0, 0.0, p)
}

function DepolarizingNoise(p : Double) : (Double, Double, Double) {
    (p / 3.0, p / 3.0, p / 3.0)
}

function NoNoise() : (Double, Double, Double) {
    (0.0, 0.0, 0.0)
}

operation PostSelectZ(res : Result, qubit : Qubit) : Unit {
    body intrinsic;
}
