"""The Go Text Protocol both ways, and an outside engine as a player."""
