"""What a run does, as formulas in its loop indices: the basis of counts and index checks."""
