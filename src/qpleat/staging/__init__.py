"""Writes programs, and decides which of their loops, branches and calls are kept."""
