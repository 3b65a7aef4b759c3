"""GNU Backgammon's position ID: 80 bits, which hold the checkers on each place in unary."""

import base64
import re

import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.games.backgammon.board import CHECKERS


def write(mover: np.ndarray, opponent: np.ndarray) -> str:
    """Writes the ID of both sides' counts, each int[26] in the order of `board`'s places."""
    bits = "".join(
        "1" * count + "0" for side in (opponent, mover) for count in side[:0:-1].tolist()
    )
    return base64.b64encode(int(bits[::-1], 2).to_bytes(10, "little")).decode()[:14]


def read(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns the mover's counts and the opponent's. Refuses an ID that no game can have."""
    if not re.fullmatch(r"[A-Za-z0-9+/]{14}", text):
        raise UsageError(f"a position ID has 14 letters, digits, + and /, unlike {text[:40]!r}")
    bits = f"{int.from_bytes(base64.b64decode(text + '=='), 'little'):080b}"[::-1]
    counts = [len(ones) for ones in (bits + "0" * 50).split("0")]
    opponent, mover = (np.array([*counts[start : start + 25], 0][::-1]) for start in (0, 25))
    if max(mover.sum(), opponent.sum()) > CHECKERS or any(counts[50:]):
        raise UsageError(f"in the position {text}, a side has more than {CHECKERS} checkers")
    if (mover[2:] * opponent[:1:-1]).any():
        raise UsageError(f"in the position {text}, both sides have checkers on one point")
    if not mover.any():
        raise UsageError(f"in the position {text}, the side to move has borne off already")
    return mover, opponent
