"""AlphaGo's input planes (Silver et al., Nature 529, 2016, Extended Data Table 2).

All are from the mover's side. A count takes eight planes: for 1, 2, and so on to 8 or more.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.fusion import once
from jaxgames.core.bitboard import Bitboard, union
from jaxgames.core.rules import Feature
from jaxgames.games.chains import at_each_point, liberties, touched
from jaxgames.games.go.ladders import read_ladders
from jaxgames.games.placement.game import Game, stack_planes
from jaxgames.games.placement.state import State

_COUNTS = 8


class _Effect(NamedTuple):
    """What a move would do, as int32. All are 0 for an illegal one."""

    captured: Array
    self_atari: Array  # the size of its chain, if that would be in atari
    liberties: Array


def _turns_since(game: Game, state: State) -> Array:
    black, white = state.by_colour()
    age = (black | white).to_grid().astype(jnp.int32)
    for earlier_black, earlier_white in state.earlier[: _COUNTS - 1]:
        black, white = black & earlier_black, white & earlier_white
        age += once(black | white).to_grid()
    return _one_hot(age)


def _liberties(game: Game, state: State) -> Array:
    return _one_hot(liberties(state, state.notes.chains))


@jax.jit  # so that it is traced once
def _effects(game: Game, state: State) -> _Effect:
    chains, moves = state.notes.chains, once(game.moves(state))

    def effect(point: Bitboard) -> _Effect:
        stone = once(point & moves)
        sides = union(touched(state, chains, stone))
        joined, captured = once(
            (stone | sides & state.mover, sides & state.opponent & chains.atari)
        )
        count = once((joined.neighbours() & (state.empty - stone | captured)).count())
        return _Effect(captured.count(), jnp.where(count == 1, joined.count(), 0), count)

    return at_each_point(game.shape, effect)


def _ladders(game: Game, state: State) -> Array:
    two_liberties = Bitboard.from_grid(liberties(state, state.notes.chains) == 2)
    return stack_planes(game.shape, read_ladders(game, state, two_liberties))


def _single(plane: Callable[[Game, State], Bitboard | Array]) -> Feature:
    return Feature(lambda game, state: stack_planes(game.shape, [plane(game, state)]))


def _one_hot(counts: Array) -> Array:
    return (jnp.minimum(counts, _COUNTS)[..., None] == np.arange(1, _COUNTS + 1)).astype("float32")


_POLICY = {
    "stones": Game.features["stones"],
    "ones": _single(lambda game, state: jnp.bool(True)),
    "turns-since": Feature(_turns_since, history=_COUNTS - 1),
    "liberties": Feature(_liberties),
    "capture-size": Feature(lambda game, state: _one_hot(_effects(game, state).captured)),
    "self-atari-size": Feature(lambda game, state: _one_hot(_effects(game, state).self_atari)),
    "liberties-after": Feature(lambda game, state: _one_hot(_effects(game, state).liberties)),
    "ladders": Feature(_ladders),
    "sensibleness": _single(lambda game, state: game.sensible(state)),
    "zeros": _single(lambda game, state: jnp.bool(False)),
}


@jax.jit
def _all_48(game: Game, state: State) -> Array:
    return jnp.concatenate([feature.planes(game, state) for feature in _POLICY.values()], axis=-1)


FEATURES = {**Game.features, **_POLICY, "alphago": Feature(_all_48, history=_COUNTS - 1)}
