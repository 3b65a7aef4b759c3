"""A part of a board's picture that a person can click."""

from typing import NamedTuple


class Cell(NamedTuple):
    """Its name, what stands on it, its centre and its size, in the picture's pixels."""

    name: str
    holds: str
    x: float
    y: float
    width: float
    height: float
