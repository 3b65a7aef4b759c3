"""The command line: argument parsing and printing only.

Nothing here imports JAX until a command has work to do, so that help and most mistakes are quick.
"""
