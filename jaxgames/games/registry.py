"""The games, by name."""

from typing import Any

from jaxgames.config.settings import build, find_class, keys_of, stated_values
from jaxgames.config.specs import format_spec, parse_spec, require_known
from jaxgames.core.rules import Rules
from jaxgames.games.backgammon.rules import Backgammon
from jaxgames.games.breakthrough import Breakthrough
from jaxgames.games.chess.rules import Chess, Gardner
from jaxgames.games.connect4 import Connect4
from jaxgames.games.from_pgx import Pgx, PgxBackgammon, from_pgx
from jaxgames.games.go.rules import Go
from jaxgames.games.gomoku import Gomoku, TicTacToe
from jaxgames.games.hex import Hex
from jaxgames.games.nogo import NoGo
from jaxgames.games.othello import Othello

GAMES: dict[str, type[Rules]] = {
    "tictactoe": TicTacToe,
    "gomoku": Gomoku,
    "othello": Othello,
    "nogo": NoGo,
    "go": Go,
    "connect4": Connect4,
    "hex": Hex,
    "breakthrough": Breakthrough,
    "chess": Chess,
    "gardner": Gardner,
    "backgammon": Backgammon,
}
PGX = "pgx"


def make(name: str, /, **settings: Any) -> Any:
    """Builds a game: `make("go", size=13)`, or `make("go:size=13")`.

    Args:
        name: `tictactoe`, `connect4`, `gomoku`, `hex`, `othello`, `nogo`, `go`, `breakthrough`,
            `chess`, `gardner` or `backgammon`; `pgx:ID` for an environment of pgx's; or the import
            path of any `Rules`.
        **settings: Its fields.

    Returns:
        The `Rules`, which for a game that places stones are a `Game`.
    """
    if name.partition(":")[0].strip() == PGX:
        require_known(f"{PGX} setting", settings, [])
        return from_pgx(name.partition(":")[2].strip())
    name, written = parse_spec(name)
    cls = find_class("game", name, GAMES, Rules)
    settings = written | settings
    require_known(f"{name} setting", settings, keys_of(cls))
    return build(cls, settings)


def spec_of(game: Rules) -> str:
    """Returns the text from which `make` builds this game."""
    if (cls := type(game)) in (Pgx, PgxBackgammon):
        return game.name
    name = game.name if cls in GAMES.values() else f"{cls.__module__}.{cls.__qualname__}"
    values = {key: value for key, value in stated_values(game).items() if value is not None}
    if game.places_stones and not values["history"]:
        del values["history"]
    return format_spec(name, values)
