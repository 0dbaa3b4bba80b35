"""Between the two forms of control flow: nested regions, and single-level state machines."""
