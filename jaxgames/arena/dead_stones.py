"""The end of a game of Go against an outside engine, which may pass with dead stones on the board.

Our rules count every stone as alive. An engine that knows `kgs-genmove_cleanup` captures the dead
ones first; for the others, this decides which to lift before the board is scored.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.core.game import Game
from jaxgames.core.state import State

_PLAYOUTS = 256
_TO_CONFIRM_A_CLAIM, _WITHOUT_A_CLAIM = 0.5, 0.8  # shares of playouts in which a stone is lost


def adjudicate(
    game: Game, state: State, opinions: Sequence[set[int] | None]
) -> tuple[list[int], float]:
    """The dead stones, and Black's margin without them. `opinions` are Black's and White's.

    A stone is dead if its owner says so, or if the opponent does and playouts agree. Where neither
    side has an opinion, playouts alone decide, by a wider majority.
    """
    stones = np.array([side.to_grid() for side in state.by_colour()]).reshape(2, -1)
    said = np.array(
        [np.isin(np.arange(game.num_points), list(opinion or ())) for opinion in opinions]
    )
    lost = np.asarray(_share_lost(game, state))
    if all(opinion is None for opinion in opinions):
        dead = stones & (lost > _WITHOUT_A_CLAIM)
    else:
        dead = stones & (said | said[::-1] & (lost > _TO_CONFIRM_A_CLAIM))
    lifted = game.setup(*(stones & ~dead).reshape(2, *game.shape))
    return np.flatnonzero(dead.any(axis=0)).tolist(), float(game.margin(lifted))


@jax.jit
def _share_lost(game: Game, state: State) -> Array:
    """float[2, points]: how often the other colour ends up owning each point, for each colour."""

    def others_area(key: Array, turn: Array) -> Array:
        final = game.playout(key, game.give_turn(state.replace(ply=0 * state.ply, past=None), turn))
        areas = [side | side.neighbours() & final.empty for side in final.by_colour()[::-1]]
        return jnp.stack([area.to_grid().ravel() for area in areas])

    keys = jax.random.split(jax.random.key(0), _PLAYOUTS)
    return jax.vmap(others_area)(keys, jnp.arange(_PLAYOUTS) % 2).mean(axis=0)
