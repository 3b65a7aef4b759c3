"""Names of points. `gtp` has A1 at the bottom left and no I; `a1` has a1 at the top left.

`columns` and `hex` name them as those two do, and are drawn as an upright rack and as hexagons.
`chess` has a1 at the bottom left.
"""

import functools
import re
import string
from typing import Literal

import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import SettingError
from jaxgames.core.bitboard import Shape

Notation = Literal["gtp", "a1", "columns", "hex", "chess"]


def checked_size(size: int | str, least: int, most: int) -> int | str:
    """Returns a board's size as a side or as "4x5". Refuses one with a side out of range."""
    sides = re.fullmatch(r"([0-9]{1,4})(?:x([0-9]{1,4}))?", str(size).lower())
    rows, columns = (int(sides[1]), int(sides[2] or sides[1])) if sides else (0, 0)
    if not (least <= rows <= most and least <= columns <= most):
        raise SettingError(
            f"size should be a number from {least} to {most}, or rows x columns such as 4x5, "
            f"not {size!r}"
        )
    return rows if rows == columns else f"{rows}x{columns}"


def shape_of(size: int | str) -> Shape:
    """Returns the rows and the columns of a size that has been checked."""
    rows, _, columns = str(size).partition("x")
    return int(rows), int(columns or rows)


def axis_labels(notation: Notation, shape: Shape) -> tuple[list[str], list[str]]:
    """Returns the labels of the rows, from the top, and of the columns, from the left."""
    rows = [str(row + 1) for row in range(shape[0])]
    if notation in ("gtp", "columns"):
        return rows[::-1], list(string.ascii_uppercase.replace("I", "")[: shape[1]])
    return rows[:: -1 if notation == "chess" else 1], list(string.ascii_lowercase[: shape[1]])


def action_names(notation: Notation, shape: Shape) -> list[str]:
    """Returns the name of each point in the order of the actions, and then of the pass."""
    rows, columns = axis_labels(notation, shape)
    return [column + row for row in rows for column in columns] + ["pass"]


def parse_action(notation: Notation, shape: Shape, text: str) -> int:
    """Returns the action that `text` names, in either case."""
    action = _actions_by_name(notation, shape).get(text.strip().lower())
    if action is None:
        raise UsageError(f"{text!r} is not a point of the {shape[0]}x{shape[1]} board")
    return action


def split_moves(text: str) -> list[str]:
    """Splits a text into moves, which may have spaces or commas between, or run on as in f5d6."""
    return re.findall(r"(?i:pass|pa|ps|--|[a-z][0-9]+)|[^\s,]+", text)


def parse_board(shape: Shape, text: str) -> tuple[np.ndarray, np.ndarray]:
    """Reads Black's and White's stones from cells row by row: X, O, and . or - for empty."""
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


def position_text(cells: np.ndarray, turn: int) -> str:
    """Writes a board's cells row by row, and then the side to move."""
    return "|".join(map("".join, cells)) + " " + "xo"[turn]


def parse_position(shape: Shape, text: str) -> tuple[np.ndarray, np.ndarray, int]:
    """Reads Black's stones, White's, and the side to move, which by default is Black."""
    cells = re.sub(r"[\s|]", "", text)
    has_turn = len(cells) == shape[0] * shape[1] + 1 and re.search(r"\s[xoXO]\s*$", text)
    board, turn = (cells[:-1], cells[-1]) if has_turn else (cells, "x")
    return *parse_board(shape, board), int(turn in "oO")


@functools.cache
def _actions_by_name(notation: Notation, shape: Shape) -> dict[str, int]:
    return {name.lower(): action for action, name in enumerate(action_names(notation, shape))}
