"""Alpha-beta on one position at a time, with a transposition table. The solver runs on it too."""
