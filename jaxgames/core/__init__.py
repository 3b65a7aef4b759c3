"""Bitboards, positions and the rules' interface."""
