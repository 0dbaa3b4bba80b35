import Std.Arithmetic.IncByI;
import Std.Arrays.Fold, Std.Arrays.MappedOverRange;
import Std.Convert.IntAsDouble;
import Std.Math.*;

/// Flips the sign of each choice of weights that adds up to the target.
operation Mark(weights : Int[], target : Int, picks : Qubit[]) : Unit {
    use sum = Qubit[Width(weights)];
    within {
        for i in 0..Length(weights) - 1 {
            Controlled IncByI([picks[i]], (weights[i], sum));
        }
        ApplyXorInPlace(target, sum);
    } apply {
        FlipZero(sum);
    }
}

/// The bits that the sum of all the weights takes.
function Width(weights : Int[]) : Int {
    BitSizeI(Fold((a, b) -> a + b, 0, weights))
}

/// Flips the sign of the state in which every qubit is 0.
operation FlipZero(qs : Qubit[]) : Unit {
    within { ApplyToEachA(X, qs); } apply { Controlled Z(qs[1...], qs[0]); }
}

/// Grover's search, with the number of rounds that suits a single answer.
operation Search(weights : Int[], target : Int) : Result[] {
    use picks = Qubit[Length(weights)];
    ApplyToEach(H, picks);
    let rounds = Floor(PI() / 4.0 * Sqrt(2.0 ^ IntAsDouble(Length(weights))));
    for _ in 1..rounds {
        Mark(weights, target, picks);
        within { ApplyToEachA(H, picks); } apply { FlipZero(picks); }
    }
    MResetEachZ(picks)
}

operation Main() : Result[] {
    Search([2, 3, 7, 8, 14], 19)
}

/// A problem of any size, to count.
operation Cubes(n : Int) : Result[] {
    Search(MappedOverRange(i -> i ^ 3, 1..n), n ^ 3 + 1)
}
