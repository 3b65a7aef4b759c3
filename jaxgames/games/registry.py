"""The games, by name."""

from typing import Any

from jaxgames.base.settings import build, find_class, keys_of, values_of
from jaxgames.base.specs import format_spec, parse_spec, require_known
from jaxgames.core.game import Game
from jaxgames.games.connect4 import Connect4
from jaxgames.games.go.rules import Go
from jaxgames.games.gomoku import Gomoku, TicTacToe
from jaxgames.games.hex import Hex
from jaxgames.games.nogo import NoGo
from jaxgames.games.othello import Othello

GAMES: dict[str, type[Game]] = {
    "tictactoe": TicTacToe,
    "gomoku": Gomoku,
    "othello": Othello,
    "nogo": NoGo,
    "go": Go,
    "connect4": Connect4,
    "hex": Hex,
}


def make(name: str, /, **settings: Any) -> Game:
    """Builds a game: `make("go", size=13)`, or `make("go:size=13")`.

    Args:
        name: `tictactoe`, `connect4`, `gomoku`, `hex`, `othello`, `nogo` or `go`, or the import
            path of a `Game`.
        **settings: Its fields.
    """
    name, written = parse_spec(name)
    cls = find_class("game", name, GAMES, Game)
    settings = written | settings
    require_known(f"{name} setting", settings, keys_of(cls))
    return build(cls, settings)


def spec_of(game: Game) -> str:
    """The text from which `make` builds this game."""
    cls = type(game)
    name = game.name if cls in GAMES.values() else f"{cls.__module__}.{cls.__qualname__}"
    values = {key: value for key, value in values_of(game).items() if value is not None}
    if not game.history:
        del values["history"]
    return format_spec(name, values)
