import Std.Convert.IntAsDouble, Std.Diagnostics.Fact, Std.Math.MinI, Std.Math.Truncate;

operation DrawRandomInt(min : Int, max : Int) : Int {
    Fact(min <= max, "there is no number to draw between these bounds");
    Uniform(min, max)
}

operation DrawRandomDouble(min : Double, max : Double) : Double {
    Fact(min <= max, "there is no number to draw between these bounds");
    Fact(max - min < 1.0 / 0.0, "the bounds of a draw must be finite");
    if min == max {
        return min;
    }
    let steps = 1 <<< 53;
    let drawn = min + (max - min) * (IntAsDouble(Uniform(0, steps - 1)) / IntAsDouble(steps));
    drawn > max ? max | drawn
}

operation DrawRandomBool(successProbability : Double) : Bool {
    let p = successProbability;
    Fact(p >= 0.0 and p <= 1.0, "a probability must be between 0 and 1");
    let steps = Denominator(p);
    steps == 2 ? Toss() | Uniform(0, steps - 1) < Truncate(p * IntAsDouble(steps))
}

internal operation Uniform(min : Int, max : Int) : Int {
    body intrinsic;
}

internal operation Toss() : Bool {
    body intrinsic;
}

internal operation Word(coins : Int) : Int {
    body intrinsic;
}

internal function Denominator(probability : Double) : Int {
    body intrinsic;
}

// The remainder of a number that has this many coins as its binary digits, `step` at a time.
internal operation Remainder(modulus : Int, coins : Int, step : Int) : Int {
    mutable drawn = 0;
    for done in 0..step..coins - 1 {
        let width = MinI(step, coins - done);
        drawn = ((drawn <<< width) + Word(width)) % modulus;
    }
    drawn
}

// This is min + floor(u * (max - min + 1)), where the coins are the binary digits of the fraction
// u, last first. Each moves the number half way to one end, by a mean that cannot overflow.
internal operation FromCoins(min : Int, max : Int, coins : Int) : Int {
    mutable drawn = min;
    for _ in 1..coins {
        let up = (drawn ||| max) - ((drawn ^^^ max) >>> 1);
        let down = (drawn &&& min) + ((drawn ^^^ min) >>> 1);
        drawn = Toss() ? up | down;
    }
    drawn
}
