"""Handicap stones: where they go, and the points that White gets for them."""

from typing import Literal, get_args

from jaxgames.games.placement.game import Game

Compensation = Literal["chinese", "aga", "none"]
RULES = get_args(Compensation)


def compensation(rule: Compensation, stones: int) -> int:
    """Returns White's points for Black's handicap stones, which area scoring counts."""
    return {"chinese": stones, "aga": stones - 1, "none": 0}[rule] if stones > 1 else 0


def star_points(game: Game, count: int) -> list[int]:
    """Returns GTP's fixed handicap, or nothing if it has none for this board and count."""
    side = game.shape[0]
    most = 0 if side < 7 or side != game.shape[1] else 9 if side % 2 and side > 7 else 4
    if not 2 <= count <= most:
        return []
    near = 3 if side >= 13 else 2
    far, middle = side - 1 - near, side // 2
    corners = [(far, near), (near, far), (near, near), (far, far)]
    sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
    has_centre = count > 4 and count % 2
    points = (corners + sides)[: count - has_centre] + [(middle, middle)] * has_centre
    return [row * side + column for row, column in points]
