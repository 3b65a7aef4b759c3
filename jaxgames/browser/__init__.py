"""Playing and analysing in a web browser. The page only draws: all rules stay in Python."""
