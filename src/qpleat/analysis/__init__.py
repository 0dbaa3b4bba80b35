"""What can be proved of a program without running it: ranges, induction, counts and faults."""
