"""The words of a GTP command, and how a command fails."""

import contextlib
import re
from collections.abc import Iterator

from jaxgames.base.errors import UsageError

COLOURS = {"b": 0, "black": 0, "w": 1, "white": 1}


class GtpError(Exception):
    """A command's failure response."""


@contextlib.contextmanager
def failing_as(text: str) -> Iterator[None]:
    """Turns a user's mistake into the protocol's standard `text`, and keeps it as the cause."""
    try:
        yield
    except (UsageError, OSError) as cause:
        raise GtpError(text) from cause


def colour_of(word: str) -> int:
    """Reads a colour, as 0 for Black and 1 for White."""
    if word.lower() not in COLOURS:
        raise GtpError("syntax error")
    return COLOURS[word.lower()]


def integer(word: str) -> int:
    """Reads an integer, which in the protocol is never negative."""
    if not re.fullmatch("[0-9]{1,10}", word):
        raise GtpError("syntax error")
    return int(word)


def real(word: str) -> float:
    """Reads a finite number, with no exponent."""
    if not re.fullmatch(r"[+-]?([0-9]{1,10}\.?[0-9]*|\.[0-9]+)", word):
        raise GtpError("syntax error")
    return float(word)
