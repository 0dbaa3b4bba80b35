"""What a program means: the interpreter, classical evaluation, their errors and the walkers."""
