"""Planes that show what each move would do to both sides' choices.

They cost a small part of one convolution, and a network needs many layers to work them out.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.fusion import once
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.rules import Feature
from jaxgames.games.chains import at_each_point
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_SCALE = 0.5  # keeps the usual changes near 1


def feature(swap: Callable[[Game, State], State]) -> Feature:
    """Makes the feature, where `swap` gives a position with the other side to move.

    There are four pairs of planes, each for the mover and then the opponent. At that side's legal
    points: the change that a move there makes in the number of its own legal points, and in the
    other side's. Then the points that one of its moves elsewhere takes from itself, and from the
    other side.
    """

    @jax.jit  # so that it is traced once
    def planes(game: Game, state: State) -> Array:
        both = jax.tree.map(lambda *sides: jnp.stack(sides), state, swap(game, state))
        of_mover = functools.partial(_of_mover, game, functools.partial(swap, game))
        pairs = jax.vmap(of_mover)(once(both))
        return jnp.stack([plane for pair in pairs for plane in pair], axis=-1)

    return Feature(planes)


def _of_mover(game: Game, swap: Callable[[State], State], state: State) -> list[Array]:
    before = once((game.moves(state), game.moves(swap(state))))

    def effects(point: Bitboard) -> tuple[list[Array], list[Bitboard]]:
        child, is_legal = game.play(state, point), (point & before[0]).any()
        pairs = list(zip(before, once((game.moves(swap(child)), game.moves(child))), strict=True))
        changes = [is_legal * (new.count() - (old - point).count()) for old, new in pairs]
        return changes, [(old - new - point).when(is_legal) for old, new in pairs]

    changes, taken = at_each_point(game.shape, effects)
    taken = once(jax.tree.map(lambda bits: jnp.bitwise_or.reduce(bits.ravel()), taken))
    return [
        *(_SCALE * change.astype(jnp.float32) for change in changes),
        *(points.to_grid().astype(jnp.float32) for points in taken),
    ]
