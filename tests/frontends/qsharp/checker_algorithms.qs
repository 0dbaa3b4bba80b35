// Algorithms in several styles. The checker's tests mutate them and compare with the QDK.
import Std.Arrays.*;
import Std.Convert.*;
import Std.Math.*;
open Microsoft.Quantum.Diagnostics;

struct Term { Weight : Double, Paulis : Pauli[] }
newtype Code = (Size : Int, (Encode : (Qubit[] => Unit is Adj), Checks : Pauli[][]));

operation Teleport(message : Qubit, target : Qubit) : Unit {
    use half = Qubit();
    H(half);
    CNOT(half, target);
    CNOT(message, half);
    H(message);
    if MResetZ(message) == One { Z(target); }
    if MResetZ(half) == One { X(target); }
}

operation Fourier(qs : Qubit[]) : Unit is Adj + Ctl {
    let n = Length(qs);
    for i in n - 1..-1..0 {
        H(qs[i]);
        for (j, control) in Enumerated(qs[...i - 1]) {
            Controlled R1([control], (PI() / 2.0^IntAsDouble(i - j), qs[i]));
        }
    }
}

operation Estimate(power : (Int, Qubit[]) => Unit is Ctl, state : Qubit[], bits : Int) : Double {
    use counter = Qubit[bits];
    ApplyToEach(H, counter);
    for k in IndexRange(counter) {
        Controlled power([counter[k]], (1 <<< k, state));
    }
    Adjoint Fourier(counter);
    return IntAsDouble(MeasureInteger(counter)) / IntAsDouble(2^bits);
}

operation Evolve(terms : Term[], time : Double, qs : Qubit[]) : Unit is Adj + Ctl {
    for term in terms + Reversed(terms) {
        Exp(term.Paulis, term.Weight * time / 2.0, qs);
    }
}

operation Energy(n : Int) : Double {
    let first = new Term { Weight = 0.5, Paulis = [PauliZ, size = n] };
    let terms = [first, new Term { ...first, Paulis = first.Paulis w/ 0 <- PauliX }];
    use state = Qubit[n];
    let phase = Estimate((k, qs) => Evolve(terms, IntAsDouble(k), qs), state, 4);
    ResetAll(state);
    phase * Fold((sum, term) -> sum + AbsD(term.Weight), 0.0, terms)
}

operation Reflect(prepare : Qubit[] => Unit is Adj, qs : Qubit[]) : Unit is Adj + Ctl {
    within {
        Adjoint prepare(qs);
        ApplyToEachA(X, qs);
    } apply {
        Controlled Z(Most(qs), Tail(qs));
    }
}

operation Search(n : Int, marked : Int) : Int {
    let rounds = Round(PI() / 4.0 * Sqrt(IntAsDouble(2^n)));
    let uniform = ApplyToEachCA(H, _);
    mutable (found, tries) = (-1, 0);
    repeat {
        use (qs, flag) = (Qubit[n], Qubit());
        uniform(qs);
        for _ in 1..rounds {
            within { X(flag); H(flag); } apply { ApplyControlledOnInt(marked, X, qs, flag); }
            Reflect(uniform, qs);
        }
        set found = MeasureInteger(qs);
    } until found == marked or tries > 9
    fixup { set tries += 1; }
    found
}

function Repetition() : Code {
    let encode = qs => ApplyToEachA(CNOT(Head(qs), _), Rest(qs));
    Code(3, (encode, [[PauliZ, PauliZ, PauliI], [PauliI, PauliZ, PauliZ]]))
}

operation Correct(code : Code) : Bool {
    use block = Qubit[code::Size];
    code::Encode(block);
    mutable syndrome = [];
    for check in code::Checks {
        syndrome += [Measure(check, block)];
    }
    let fixes = [(1, 0), (3, 1), (2, 2)];
    for (pattern, index) in fixes {
        if ResultArrayAsInt(syndrome) != pattern { continue; }
        Message($"flip {index} after {syndrome}");
        X(block[index]);
        break;
    }
    Adjoint code::Encode(block);
    All(r -> r == Zero, MResetEachZ(block))
}

function Order(base : BigInt, modulus : BigInt) : Int {
    Fact(modulus > 1L, "the modulus is too small");
    mutable value = base % modulus;
    mutable order = 1;
    while value != 1L {
        value = value * base % modulus;
        order += 1;
        if order > 1000 { fail $"no order for {base}"; }
    }
    return order;
}

function Tally<'T : Eq>(values : 'T[]) : ('T, Int)[] {
    mutable counts : ('T, Int)[] = [];
    for value in values {
        let at = IndexOf((seen, _) -> seen == value, counts);
        if at < 0 {
            counts += [(value, 1)];
        } else {
            let (_, count) = counts[at];
            counts[at] = (value, count + 1);
        }
    }
    counts
}

operation Increment(qs : Qubit[]) : Unit {
    body (...) {
        Controlled Increment([], qs);
    }
    controlled (controls, ...) {
        if not IsEmpty(qs) {
            Controlled Increment(controls + qs[0..0], qs[1...]);
            Controlled X(controls, qs[0]);
        }
    }
    adjoint auto;
}
