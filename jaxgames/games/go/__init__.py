"""Go: its rules, and the planes and patterns that AlphaGo reads."""
