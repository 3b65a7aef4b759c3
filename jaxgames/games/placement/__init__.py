"""What games of stones on a grid share: `Game`, `State`, names of points, and diagrams."""
