"""What users do with a compiled program: run it, verify it, report on it, or hand it to Qiskit."""
