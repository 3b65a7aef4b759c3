"""Kernels, copies and loops in the hot paths, as XLA compiles them for an absent H100."""
