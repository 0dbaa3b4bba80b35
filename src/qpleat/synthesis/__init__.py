"""Approximates rotations by Clifford+T gates."""
