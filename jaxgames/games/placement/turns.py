"""Tells whose move each of a line's is, in games whose moves may keep the turn."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.games.placement.game import Game


def start_of(game: Rules, position: str, seed: int | None) -> Position:
    """Returns the position that a text describes, or else the start that a seed decides."""
    return game.parse_position(position) if position else game._start(jax.random.key(seed or 0))


def positions_along(
    game: Rules, actions: Sequence[int], seed: int | None = None, position: str = ""
) -> list[Position]:
    """Returns a game's start and the position after each move. A `seed` decides its chance."""
    key, start = jax.random.key(seed or 0), start_of(game, position, seed)
    return list(itertools.accumulate(actions, lambda s, a: game._step(s, a, key), initial=start))


def turns_along(
    game: Rules, actions: Sequence[int], seed: int | None = None, position: str = ""
) -> list[int]:
    """Returns the side to move in each of those positions."""
    if isinstance(game, Game) and always_alternates(game):
        return [ply % 2 for ply in range(len(actions) + 1)]
    return [int(state.turn) for state in positions_along(game, actions, seed, position)]


def always_alternates(game: Game) -> bool:
    """Tells whether the rules hand over the turn without looking at the position or the move."""
    return _always_alternates(jax.tree.structure(game))


@functools.cache
def _always_alternates(structure: Any) -> bool:
    turns: list[tuple[Any, Any]] = []

    # All but the turn is traced, so a new turn that is a plain number depends on nothing else.
    def play(*settings: Any) -> None:
        game = jax.tree.unflatten(structure, settings)
        for turn in np.int8(0), np.int8(1):
            state = game.init().replace(turn=turn)
            played = [game.play_special(state, name) for name in game.special_moves()]
            turns.extend((turn, x.turn) for x in [game.play(state, state.empty.first()), *played])

    jax.eval_shape(play, *np.zeros(structure.num_leaves, np.float32))
    return all(not isinstance(new, jax.core.Tracer) and new != old for old, new in turns)
