"""A game against a person, from which a table may learn."""

import os
from pathlib import Path
from typing import Literal

import jax.numpy as jnp
import numpy as np

from jaxgames.agents.policy import Policy
from jaxgames.arena import terminal
from jaxgames.arena.players import Player
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import repeat
from jaxgames.core.game import require_stones
from jaxgames.core.position import for_mover
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Uniform
from jaxgames.evaluators.table.table import Table, TableConfig
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record
from jaxgames.gtp.engine import Engine
from jaxgames.models.loading import load
from jaxgames.models.storage import save_model

# Large, since a person plays few games, and constant, since a person changes strategy.
_STEP_SIZE, _STEP_DECAY = np.float32(0.5), np.float32(0)


def play(
    game: Rules,
    player: Player,
    *,
    colour: Literal["black", "white"] = "black",
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    name: str = "jaxgames",
    learn: str | os.PathLike[str] | None = None,
) -> Record:
    """Plays one game against the person at standard input.

    Args:
        game: The rules.
        player: The person's opponent.
        colour: The person's.
        out: A new SGF file for the game. By default, the next free `games/GAME-N.sgf`.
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
    table = _learn_from(game, _table(game, player, path), record)
    save_model(path, game, table)
    print(f"The table in {path} has learnt from it, and holds {table.filled():,} positions.")
    return record


def _table(game: Rules, player: Player, path: Path) -> Table:
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file for the table")
    if isinstance(player, Engine | Policy) or not isinstance(player.evaluator, Table | Uniform):
        raise UsageError("only a table learns from a game: use greedy, alone or with a table")
    table = load(path) if path.exists() else player.evaluator
    if isinstance(table, Uniform):
        return TableConfig().empty(game)
    if not isinstance(table, Table):
        raise UsageError(f"{path} holds a network, and only a table learns from a game")
    table.adapt(game)
    return table


def _learn_from(game: Rules, table: Table, record: Record) -> Table:
    """TD(0) from the last move back, so that one game's result reaches its first position."""
    value = jnp.float32({"B": 1, "W": -1}.get((record.result or "0")[0], 0))  # for Black
    for state in reversed(GameHistory.from_record(game, record).states):
        if not state.over:
            states, target = repeat(state, 1), for_mover(state, value)
            table, errors, is_full = table.update(
                game, states, target[None], ~states.over, _STEP_SIZE, _STEP_DECAY
            )
            if is_full:
                raise UsageError(f"the table is full, so it cannot learn from {record.file}")
            value = for_mover(state, target - (1 - _STEP_SIZE) * errors[0])
    return table
