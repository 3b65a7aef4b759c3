"""Settings as people write them, and the objects that they stand for."""
