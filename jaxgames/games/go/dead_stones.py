"""The end of a game of Go against an outside engine, which may pass with dead stones on the board.

Our rules count every stone as alive. An engine that knows `kgs-genmove_cleanup` captures the dead
ones first; for the others, this decides which to lift before the board is scored.
"""

from collections.abc import Sequence

import numpy as np

from jaxgames.games.go.status import margin_without, prospects
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_WITHOUT_A_CLAIM = 0.8  # the share of playouts in which a stone is lost


def adjudicate(
    game: Game, state: State, opinions: Sequence[set[int] | None]
) -> tuple[list[int], float]:
    """Returns the dead stones, and Black's margin without them, given both sides' `opinions`.

    A stone is dead if its owner says so, or if the opponent does and playouts agree. Where neither
    side has an opinion, playouts alone decide, by a wider majority.
    """
    points = np.arange(game.num_points).reshape(game.shape)
    stones = np.array([side.to_grid() for side in state.by_colour()])
    said = np.array([np.isin(points, list(opinion or ())) for opinion in opinions])
    judged = prospects(game, state)
    if all(opinion is None for opinion in opinions):
        dead = judged.lost > _WITHOUT_A_CLAIM
    else:
        dead = stones & said | said[::-1] & judged.dead
    return np.flatnonzero(dead.any(axis=0)).tolist(), margin_without(game, state, dead)
