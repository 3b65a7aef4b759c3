"""MuZero beside AlphaZero."""
