"""Which stones are dead, and which live in seki, when a game of Go ends with both on the board.

Playouts decide. Unlike a search's, they capture and escape when they can, take an eye's vital
point, and put a chain of their own in atari only as a sacrifice that can kill. So a seki stands.
"""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy  # which imports its slow `ndimage` only when that is used
from jax import Array, lax

from jaxgames.base import programs
from jaxgames.base.frozen import select
from jaxgames.core.bitboard import ORTHOGONAL, Bitboard, union
from jaxgames.core.hashing import random_bits
from jaxgames.core.sampling import chance
from jaxgames.core.words import random_word
from jaxgames.games.chains import chain_at, rescues
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_PLAYOUTS = 256
_URGENCY = 0.9  # the chance of an urgent move, where there is one
_TRIES_A_POINT = 4


class Prospects(NamedTuple):
    """float[2, rows, columns]: shares of the playouts, for each of Black's stones and White's."""

    lost: np.ndarray  # its point ends as the other colour's
    in_seki: np.ndarray  # its chain ends beside a point that neither side can fill

    @property
    def dead(self) -> np.ndarray:
        """bool, in the same shape."""
        return self.lost > 0.5

    @property
    def seki(self) -> np.ndarray:
        """Likewise."""
        return (self.in_seki > 0.5) & ~self.dead


def prospects(game: Game, state: State) -> Prospects:
    """Judges the stones of `state`. All those of a chain get the same figures."""
    shares = np.array(programs.run(_play_out, game, state))
    for colour, stones in enumerate(state.by_colour()):
        chains, count = scipy.ndimage.label(np.asarray(stones.to_grid()))
        for share in shares[:, colour]:
            share[...] = np.append(0, scipy.ndimage.mean(share, chains, range(1, count + 1)))[
                chains
            ]
    return Prospects(*shares)


def margin_without(game: Game, state: State, dead: np.ndarray) -> float:
    """Returns Black's margin once the `dead` stones, bool[2, rows, columns], are lifted."""
    stones = np.array([side.to_grid() for side in state.by_colour()])
    return float(game.margin(game.setup(*(stones & ~dead))))


def cleanup_move(game: Game, state: State) -> int:
    """Returns a move towards capturing the opponent's dead stones, or the pass if none is left."""
    doomed = prospects(game, state).dead[1 - int(state.turn)]
    legal = np.asarray(game.candidates(state))[:-1]
    near = scipy.ndimage.binary_dilation(doomed).ravel() & legal
    moves = np.flatnonzero(near if near.any() else legal & doomed.any()).tolist()

    def merit(action: int) -> tuple[float, int]:
        after = game.step(state, action)
        lost = prospects(game, after).lost.sum(axis=(1, 2))
        captured = int(state.opponent.count()) - int(after.mover.count())
        return round(captured + lost[after.turn] - lost[state.turn]), captured

    return max(moves, key=merit, default=game.num_points)


@jax.jit
def _play_out(game: Game, state: State) -> Array:
    """Returns `lost` and `in_seki` point by point, as float[2, 2, rows, columns]."""
    state = game.without_past(state.replace(ply=0 * state.ply))

    def one(key: Array, turn: Array) -> Array:
        end = _playout(game, key, game.give_turn(state, turn))
        black, white = end.by_colour()
        shared = end.empty & black.neighbours() & white.neighbours()
        lost = [other | other.neighbours() & end.empty - shared for other in (white, black)]
        in_seki = [shared.neighbours().flood(stones) for stones in (black, white)]
        return jnp.array([[side.to_grid() for side in each] for each in (lost, in_seki)])

    keys = jax.random.split(jax.random.key(0), _PLAYOUTS)
    return jax.vmap(one)(keys, jnp.arange(_PLAYOUTS) % 2).mean(axis=0, dtype=jnp.float32)


def _playout(game: Game, key: Array, state: State) -> State:
    seed, limit = random_word(key), _TRIES_A_POINT * game.num_points
    is_attentive = chance(jax.random.fold_in(key, 1), _URGENCY, (limit,))

    def try_move(carry: tuple[Array, State, Bitboard]) -> tuple[Array, State, Bitboard]:
        tries, state, refused = carry
        moves = (game.sensible(state) | game.moves(state) & _ataris(state)) - refused
        urgent = moves & _urgent(state)
        moves = select(urgent.any() & is_attentive[tries], urgent, moves)
        action = moves.pick(random_bits(seed, tries))
        stone = Bitboard.point(game.shape, action)
        after = game.play(state, stone)
        is_bad = _is_needless_self_atari(after, stone)
        return tries + 1, select(is_bad, state, after), (refused | stone).when(is_bad)

    def goes_on(carry: tuple[Array, State, Bitboard]) -> Array:
        return (carry[0] < limit) & (carry[1].notes.passes < 2)

    return lax.while_loop(goes_on, try_move, (jnp.int32(0), state, state.mover.when(False)))[1]


def _ataris(state: State) -> Bitboard:
    """Returns the moves that capture, or try to save a chain."""
    chains = state.notes.chains
    captures = (state.opponent & chains.atari).neighbours() & state.empty
    return captures | rescues(state, chains, state.mover & chains.atari)


def _urgent(state: State) -> Bitboard:
    """Returns captures, escapes from atari and vital points."""
    empty, open_sides = state.empty, _at_least(state.empty)
    has_one_colour = ~(state.mover.neighbours() & state.opponent.neighbours())
    dead_ends = empty & has_one_colour - open_sides[2]
    return _ataris(state) | empty & open_sides[2] & dead_ends.neighbours()


def _is_needless_self_atari(after: State, stone: Bitboard) -> Array:
    """Tells whether a self-atari is neither a lone throw-in nor a shape that leaves one eye."""
    chains = after.notes.chains
    chain = chain_at(after, chains, stone)
    size, sides = chain.count(), _at_least(chain)
    has_square = (chain & chain.shift(0, 1) & chain.shift(1, 0) & chain.shift(1, 1)).any()
    widest = sum((chain & points).any().astype(jnp.int32) for points in sides[1:])
    is_killing_shape = size <= 1 + widest + has_square
    gives_atari = (chain.neighbours() & after.mover & chains.atari).any()
    has_own_eye = (chain.neighbours() & after.empty - after.mover.neighbours()).any()
    is_sacrifice = (size == 1) | is_killing_shape & gives_atari & ~has_own_eye
    return (stone & chains.atari).any() & ~is_sacrifice


def _at_least(points: Bitboard) -> list[Bitboard]:
    """Returns, for n from 0 to 4, the points with at least n neighbours among `points`."""
    counts = [points | ~points, *[points.when(False)] * 4]
    for step in ORTHOGONAL:
        beside = points.shift(*step)
        counts[1:] = [union([more, fewer & beside]) for fewer, more in itertools.pairwise(counts)]
    return counts
