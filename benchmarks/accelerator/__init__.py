"""Qualifies a machine: checks it against the CPU, and times it beside pgx and mctx."""
