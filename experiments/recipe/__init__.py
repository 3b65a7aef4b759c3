"""What to train with: ablations on a small board, confirmed at full size."""
