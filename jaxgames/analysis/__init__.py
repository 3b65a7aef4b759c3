"""An agent's view of a position or a game, and its pictures."""
