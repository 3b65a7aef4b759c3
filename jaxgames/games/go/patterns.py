"""The local features of AlphaGo's rollout policy, as entries of one table of weights.

Each point names three entries: its 3x3 pattern; that pattern again if it answers the last move;
and its situation, which is where it lies from the last move and the edge, and whether it saves a
chain in atari. All are the same for a position's mirror images, so those share what is learnt.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.fusion import once
from jaxgames.core import symmetry
from jaxgames.core.bitboard import DIAGONAL, ORTHOGONAL, Bitboard, union
from jaxgames.core.rules import Feature
from jaxgames.games.chains import at_each_point, chain_at, touched
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

# A side is empty, a stone of either colour with 1, 2 or more liberties, or off the board.
# A corner is empty or a stone; whether it is on the board, its sides say.
_SIDE_VALUES, _CORNER_VALUES = 8, 3
_RADICES = (_SIDE_VALUES,) * 4 + (_CORNER_VALUES,) * 4
_FAR, _LINES, _URGENCIES = 5, 5, 3


@jax.jit  # so that it is traced once
def _patterns(game: Game, state: State) -> Array:
    number, urgency = once(_look_around(game, _describe_stones(game, state)))
    classes = _pattern_classes()
    count = int(classes.max()) + 1
    pattern = once(jnp.asarray(classes).at[number].get(mode="promise_in_bounds").astype(jnp.int32))
    near, far = _distances(game, state)
    response = jnp.where(far == 1, count + pattern, 2 * count)
    row, column = np.indices(game.shape, np.int32)
    line = np.minimum.reduce([row, column, row[::-1], column[:, ::-1]]).clip(max=_LINES - 1)
    situation = ((near * (_FAR + 1) + far) * _LINES + line.ravel()) * _URGENCIES + urgency
    entries = [pattern, response, 2 * count + 1 + situation]
    return jnp.stack([once(entry).reshape(game.shape) for entry in entries], axis=-1)


def _describe_stones(game: Game, state: State) -> Array:
    """Returns int32[points]: each point's value as a side, plus _SIDE_VALUES times its urgency.

    That is 1 for the mover's chains in atari and their neighbours in atari, since a move beside
    either saves a chain, and 2 if it is the last move that gave the atari.
    """
    chains = state.notes.chains
    in_atari = state.mover & chains.atari
    just_now = union(touched(state, chains, Bitboard.point(game.shape, state.last))) & in_atari
    threats = once([stones | stones.neighbours() for stones in (in_atari, just_now)])

    def describe(point: Bitboard) -> Array:
        chain = once(chain_at(state, chains, point))
        count = jnp.minimum((chain.neighbours() & state.empty).count(), 3)
        urgency = sum(((chain & near).any() & (count == 1)).astype(jnp.int32) for near in threats)
        return count + np.int32(3) * (point & state.opponent).any() + _SIDE_VALUES * urgency

    return at_each_point(game.shape, describe).ravel()


def _look_around(game: Game, stones: Array) -> tuple[Array, Array]:
    """Returns each point's eight neighbours as the digits of a number, and its sides' urgency."""
    margin = game.shape[1] + 1
    # One row, padded by hand: XLA would fuse a `pad` with all before it, and vectorise none of it.
    filler = jnp.resize(stones[:margin], (margin,))
    padded = jnp.concatenate([filler, stones, filler])
    row, column = np.indices(game.shape).reshape(2, -1)
    number, urgency = jnp.int32(0), jnp.int32(0)
    for (down, right), radix in zip(ORTHOGONAL + DIAGONAL, _RADICES, strict=True):
        is_on_board = np.isin(row + down, row) & np.isin(column + right, column)
        stone = padded[margin + down * game.shape[1] + right :][: game.num_points]
        side = stone & _SIDE_VALUES - 1
        if down and right:
            digit = jnp.where(is_on_board, (side > 0).astype(jnp.int32) + (side > 3), 0)
        else:
            digit = jnp.where(is_on_board, side, _SIDE_VALUES - 1)
            urgency = jnp.maximum(urgency, jnp.where(is_on_board, stone >> 3, 0))
        number = number * radix + digit
    return number, urgency


def _distances(game: Game, state: State) -> tuple[Array, Array]:
    """Returns the lesser and the greater of each point's rows and columns from the last move.

    Both are 0, which no legal move has otherwise, if no stone was placed.
    """
    row, column = np.indices(game.shape, np.int32).reshape(2, -1)
    last_row, last_column = jnp.divmod(state.last.astype(jnp.int32), game.shape[1])
    limit = jnp.where((state.last >= 0) & (state.last < game.num_points), np.int32(_FAR), 0)
    down, right = (jnp.minimum(abs(gap), limit) for gap in (row - last_row, column - last_column))
    return jnp.minimum(down, right), jnp.maximum(down, right)


@functools.cache
def _pattern_classes() -> np.ndarray:
    """Gives each raw pattern a number that it shares with just its turns and reflections."""
    digits = np.indices(_RADICES).reshape(len(_RADICES), -1)
    cells = [3 * (1 + down) + 1 + right for down, right in ORTHOGONAL + DIAGONAL]
    images = [
        np.ravel_multi_index(tuple(digits[[cells.index(order[cell]) for cell in cells]]), _RADICES)
        for order in symmetry.permutations(symmetry.ALL, (3, 3), 9)
    ]
    return np.unique(np.min(images, axis=0), return_inverse=True)[1].astype(np.uint16)


FEATURES = {"patterns": Feature(_patterns, is_index=True)}
