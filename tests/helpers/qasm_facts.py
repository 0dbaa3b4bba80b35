"""Small pieces of OpenQASM 3 that between them use every classical feature."""

# Statements, and a condition that holds after them. `one` is a bit that was measured as 1.
FACTS = [
    ("int a = -7 * int(one);", "a / 2 == -3 && a % 2 == -1 && a >> 1 == -4 && a ** 2 == 49"),
    ("uint[4] a = 14 + int(one); uint[4] b = a + 2;", "b == 1 && a + a == 30 && a << 1 == 14"),
    ("int[4] a = 7; a += int(one);", "a == -8 && ~a == 7 && uint[4](a) == 8"),
    ("uint a = 0; a -= uint[1](one);", "a > 5 && a / 2 == 0x7fffffffffffffff && a >> 70 == 0"),
    ('bit[4] c = "0010"; c[0] = one;', 'c == 3 && c[1:2] == "01" && rotr(c, 1) == "1001"'),
    ('bit[4] c = "1000"; c[0:1] = c[3:-1:2];', "int[4](c) == -7 && popcount(c) == 2 && c[-1]"),
    ('int[8] a; a[7] = one; a[0:2:2] = "11";', 'a == -123 && a[{7, 1}] == "01"'),
    ("uint[3] a; measure q[0] -> a[2];", "a == 4"),
    ("float f = 2.5 * float(one);", "int(-f) == -2 && floor(f) == 2 && mod(f, 2) == 0.5"),
    ("angle[4] a = pi * float(one); a += pi / 2; a *= 3;", 'bit[4](a) == "0100" && a == pi / 2'),
    ("angle[2] a = pi / 4; angle[2] b = 3 * pi / 4;", "a == 0 && b == pi && -b == b"),
    ("angle a = -pi / 2 * float(one);", "float(a) > 4.7 && float(a + a) < 3.2"),
    ("const complex z = (1 + 2im) * 2im;", "real(z) == -4 && imag(z) == 2 && 2 ** -1 == 0.5"),
    ("bit[70] w; w[69] = one;", f"w == {1 << 69} && w != 0 && w[68:69] == 2"),
    (f'bit[70] w = "1{"0" * 69}"; bit[70] v = w; v[0] = one;', "v[69] && v[0] && !w[0]"),
    (
        "array[int, 2, 3] a = {{1, 2, 3}, {4, 5, 6}}; a[0] = a[1]; a[int(one), -1] = 9;",
        "a[0][2] == 6 && a[1, 2] == 9 && sizeof(a, 1) == 3 && sizeof(a[0:1, 0]) == 2",
    ),
    ("array[int, 3] a = {1, 2, 3}; a[1:2] = a[0:1];", "a[1] == 1 && a[2] == 2"),
    (
        """def find(readonly array[int, #dim=1] a, int v) -> int {
          for int i in [0:sizeof(a) - 1] { if (a[i] == v) return i; }
          return -1;
        }
        def bump(mutable array[int, 2] a) { a[1] += 10; }
        array[int, 4] a = {5, 6, 7, 6}; bump(a[1:2]);""",
        "find(a, 6) == 1 && find(a, 17) == 2 && find(a[2:3], 5) == -1",
    ),
    (
        "array[int, 2] a = {1, 2}; array[int, 3] b = a ++ a[0:0]; a = b[2:] ++ b[:0];",
        "a[1] == b[2]",
    ),
    ("def f(int n) -> int { n += 1; return n * 2; } int n = 3;", "f(n) == 8 && n == 3"),
    ("def m(qubit[2] r) -> bit[2] { return measure r; }", "m(q) == 1"),
    (
        "def f(qubit r) -> bool { x r; return true; } bool b = one || f(q[1]);"
        "b = !one && f(q[1]); bit c = measure q[1];",
        "!c",
    ),
    ("int s; for int i in {5, 1, 2} s = s * 10 + i;", "s == 512"),
    ('int s; for bit b in "110" s = s * 2 + int(b);', "s == 3"),
    ("int s; for int i in [0:2] { int t; t += 1; i += 5; s += i + t; }", "s == 21"),
    ("int s; while (true) { s += 1; if (s < 3) continue; break; s = 9; }", "s == 3"),
    (
        "int s; for int i in [0:9] switch (i) { case 0, 2 { s += 1; } case 3 { break; }"
        " default { s += 10; } }",
        "s == 12",
    ),
    (
        "int s; int n = 30 * int(one);"
        + " else ".join(f"if (n <= {k}) s += {k};" for k in range(40))
        + " else s = -1;",
        "s == 30",
    ),
    ("bit[2] c; for int i in [0:1] c[1 - i] = measure q[i];", "c == 2"),
    ("bit[2] c; bit d; let e = d ++ c[1]; e = measure q;", "d && c == 0"),
    ("int a = 1; { int a = a + 1; a += 1; }", "a == 1"),
]
