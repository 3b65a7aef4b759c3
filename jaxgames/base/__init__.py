"""Pytrees, errors, files, devices and progress, which know nothing of games."""
