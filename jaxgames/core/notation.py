"""Names of points. `gtp` has A1 at the bottom left and no I; `a1` has a1 at the top left.

`columns` and `hex` name them as those two do, and are drawn as an upright rack and as hexagons.
"""

import functools
import re
import string
from typing import Literal

import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.core.bitboard import Shape

Notation = Literal["gtp", "a1", "columns", "hex"]


def axis_labels(notation: Notation, shape: Shape) -> tuple[list[str], list[str]]:
    """The labels of the rows, from the top, and of the columns, from the left."""
    rows = [str(row + 1) for row in range(shape[0])]
    if notation in ("gtp", "columns"):
        return rows[::-1], list(string.ascii_uppercase.replace("I", "")[: shape[1]])
    return rows, list(string.ascii_lowercase[: shape[1]])


def action_names(notation: Notation, shape: Shape) -> list[str]:
    """The name of each point in the order of the actions, and then of the pass."""
    rows, columns = axis_labels(notation, shape)
    return [column + row for row in rows for column in columns] + ["pass"]


def parse_action(notation: Notation, shape: Shape, text: str) -> int:
    """The action that `text` names, in either case."""
    action = _actions_by_name(notation, shape).get(text.strip().lower())
    if action is None:
        raise UsageError(f"{text!r} is not a point of the {shape[0]}x{shape[1]} board")
    return action


def split_moves(text: str) -> list[str]:
    """The moves in a text, which may be parted by spaces or commas, or run together as in f5d6."""
    return re.findall(r"(?i:pass|pa|ps|--|[a-z][0-9]+)|[^\s,]+", text)


def parse_board(shape: Shape, text: str) -> tuple[np.ndarray, np.ndarray]:
    """Black's and White's stones from cells row by row: X, O, and . or - for empty."""
    cells = re.sub(r"[\s|]", "", text).upper()
    if stray := re.search(r"[^XO.-]", cells):
        raise UsageError(f"a board holds X, O, and . or - for empty, not {stray[0]!r}")
    if len(cells) != shape[0] * shape[1]:
        raise UsageError(
            f"the board has {len(cells)} cells, and {shape[0]}x{shape[1]} has "
            f"{shape[0] * shape[1]}; set the game's size as in nogo:size=4x5"
        )
    grid = np.reshape(list(cells), shape)
    return grid == "X", grid == "O"


@functools.cache
def _actions_by_name(notation: Notation, shape: Shape) -> dict[str, int]:
    return {name.lower(): action for action, name in enumerate(action_names(notation, shape))}
