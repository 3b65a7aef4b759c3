"""A game against a person, and the file of a table that may learn from it."""

import os
from pathlib import Path
from typing import Literal

from jaxgames.agents.policy import Policy
from jaxgames.arena import terminal
from jaxgames.arena.players import Player
from jaxgames.base.errors import UsageError
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Uniform
from jaxgames.evaluators.table.table import Table, TableConfig
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record
from jaxgames.games.placement.game import require_stones
from jaxgames.models.loading import load
from jaxgames.models.storage import save_model
from jaxgames.protocols.engine import OutsideEngine


def play(
    game: Rules,
    player: Player,
    *,
    colour: Literal["black", "white"] | None = None,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    name: str = "jaxgames",
    learn: str | os.PathLike[str] | None = None,
) -> Record:
    """Plays one game against the person at standard input.

    Args:
        game: The rules.
        player: The person's opponent.
        colour: The person's. By default, that which moves first.
        out: A new file for the game. By default, the next free `games/GAME-N.sgf` or `.pgn`.
        seed: Makes the player's moves repeatable.
        name: What the player goes by in the file.
        learn: A file of a table, which the player uses and which then learns from the game. A new
            file starts from the player's own table, or from an empty one.

    Returns:
        The game's record.
    """
    if learn is None:
        return terminal.play(game, player, colour, out, seed, name)
    path, game = Path(learn).expanduser(), require_stones(game, "learning from a person")
    table = _table(game, player, path)
    if not path.exists():
        save_model(path, game, table)  # now, while a failure costs no game
    record = terminal.play(game, player.replace(evaluator=table), colour, out, seed, name)
    if record.result is None:
        print(f"The game is unfinished, so {path} stays as it was.")
        return record
    states, outcome = (
        GameHistory.from_record(game, record).states,
        "W0B".index(record.result[0]) - 1,
    )
    table = _table(game, player, path).after_game(game, states, outcome)
    save_model(path, game, table)
    print(f"The table in {path} has learnt from it, and holds {table.filled():,} positions.")
    return record


def _table(game: Rules, player: Player, path: Path) -> Table:
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file for the table")
    if isinstance(player, OutsideEngine | Policy) or not isinstance(
        player.evaluator, Table | Uniform
    ):
        raise UsageError("only a table learns from a game: use greedy, alone or with a table")
    table = load(path) if path.exists() else player.evaluator
    if isinstance(table, Uniform):
        return TableConfig().empty(game)
    if not isinstance(table, Table):
        raise UsageError(f"{path} holds a network, and only a table learns from a game")
    table.adapt(game)
    return table
