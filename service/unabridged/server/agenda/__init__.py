"""Background work: who takes it, and in what order."""
