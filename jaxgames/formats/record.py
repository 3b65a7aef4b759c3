"""A game record, whatever file it came from."""

import dataclasses
import re
from typing import Any, NamedTuple

import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.core.rules import Rules
from jaxgames.games.placement.game import Game

MAX_MOVES = 10_000


class Move(NamedTuple):
    """A side, 0 for the first player, and an action. A transcript leaves the side to the rules."""

    colour: int | None
    action: int


class Problem(NamedTuple):
    """Why a record is bad, with the number of the move, from 1, if a move is to blame."""

    move: int | None
    reason: str

    def __str__(self) -> str:
        return f"move {self.move}: {self.reason}" if self.move else self.reason


@dataclasses.dataclass(frozen=True)
class Record:
    """The main line of one game. `game` is None if the file could not be read at all."""

    file: str
    game: Rules | None = None
    moves: tuple[Move, ...] = ()
    black_stones: tuple[int, ...] = ()  # set up before the first move, in addition to `game.start`
    white_stones: tuple[int, ...] = ()
    turn: int = 0  # at the start
    komi: float | None = None  # as recorded. `game` has this or the default, and handicap points
    result: str | None = None  # as recorded, in SGF's spelling, such as "W+4.5"
    black: str = ""
    white: str = ""
    comment: str = ""
    score: float | None = None  # the first player's margin in the last position, by our rules
    error: Problem | None = None
    handicap: int = 0  # how many of Black's stones are that
    seed: int | None = None  # which decides the chance in a game that has any
    position: str = ""  # where a game without stones began, unless at its start

    @property
    def players(self) -> tuple[str, ...]:
        """The names of the first player and the second."""
        return tuple(self.black if each == "B" else self.white for each in colours(self.game))

    def with_players(self, first: str, second: str) -> "Record":
        """Returns the record with the names of its `first` player and its `second`."""
        names = dict(zip(colours(self.game), (first, second), strict=True))
        return dataclasses.replace(self, black=names["B"], white=names["W"])

    def require_sound(self, moves: int | None = None) -> Rules:
        """Returns the game, unless the record has an error, or one within its first `moves`."""
        error = self.error
        if self.game is None or (error and (moves is None or (error.move or 0) <= moves)):
            raise UsageError(f"{self.file}: {error or 'it holds no game'}")
        return self.game

    def stones(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns Black's and White's stones at the start, as grids."""
        assert isinstance(self.game, Game)
        black, white = (grid.copy() for grid in self.game.start())
        for points, own, other in (
            (self.black_stones, black, white),
            (self.white_stones, white, black),
        ):
            own.flat[list(points)], other.flat[list(points)] = True, False
        return black, white

    def outcome(self) -> int | None:
        """Returns the first player's recorded result, or None for a win on time or by forfeit."""
        result = (self.result or "").strip().upper()
        if won := re.fullmatch(r"([BW])\s*\+\s*(R.*|[0-9].*)?", result):
            return 1 if won[1] == colours(self.game)[0] else -1
        return 0 if result in ("0", "DRAW", "JIGO") else None

    def summary(self) -> dict[str, Any]:
        """Returns what `jaxgames records --json` prints."""
        return {
            "file": self.file,
            "game": self.game and self.game.name,
            "size": getattr(self.game, "size", None),
            "komi": self.komi,
            "moves": len(self.moves),
            "result": self.result,
            "score": self.score,
            "black": self.black,
            "white": self.white,
            **({"position": self.position} if self.position else {}),
            "error": self.error and self.error._asdict(),
        }


def colours(game: Rules | None) -> str:
    """Returns SGF's letters for the first player and the second."""
    return "WB" if game and game.sides[0] == "White" else "BW"


def result_text(game: Rules, margin: float) -> str:
    """Writes the first player's margin as SGF does. A plain win is `B+` or `W+`."""
    if margin == 0:
        return "0"
    is_plain = not game.has_margin and (game.places_stones or abs(margin) == 1)
    return colours(game)[int(margin < 0)] + "+" + ("" if is_plain else f"{abs(margin):g}")


def komi_in(game: Rules) -> float | None:
    """Returns the komi, if a game has one that may differ from one match to the next."""
    return float(vars(game)["komi"]) if "komi" in game.minor_settings else None
