"""The papers' tables, measured again. `python -m benchmarks.papers --help` says how."""
