"""What a person waits for: first moves, one position at a time, and the solver."""
