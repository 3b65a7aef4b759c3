"""Evaluators that play a position out: at random, or by a fast policy."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base.frozen import Count, repeat
from jaxgames.base.fusion import once
from jaxgames.core.hashing import random_bits
from jaxgames.core.position import Position, for_mover
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import first_maximum
from jaxgames.core.words import Word, random_word, unsigned
from jaxgames.evaluators.base import Evaluator, flat_logits
from jaxgames.games.placement.game import Game, require_stones
from jaxgames.games.placement.state import State


class Rollout(Evaluator):
    """Values a position by the mean result of random playouts, and prefers no move.

    Attributes:
        playouts: How many for each position.
    """

    playouts: Count = 1

    def __call__(self, game: Rules, key: Array, state: Position) -> tuple[Array, Array]:
        def result(key: Array) -> Array:
            return for_mover(state, game.outcome(game.playout(key, state))) / game.max_outcome

        if self.playouts == 1:  # a trailing axis of one would keep XLA from vectorising the batch
            return flat_logits(game), result(key)
        return flat_logits(game), jax.vmap(result)(jax.random.split(key, self.playouts)).mean()


class GuidedRollout(Evaluator):
    """Values a position by playouts whose moves a fast policy draws, and prefers no move.

    Attributes:
        policy: Its logits' softmax, over the game's `sensible` moves, gives each move.
        playouts: How many for each position. The value is their mean result.
    """

    policy: Evaluator
    playouts: Count = 1

    def batch(self, game: Rules, keys: Array, states: Position) -> tuple[Array, Array]:
        count, starts = len(keys), states
        if self.playouts > 1:
            keys = jax.vmap(lambda key: jax.random.split(key, self.playouts))(keys)
            keys = keys.reshape(-1, *keys.shape[2:])
            starts = jax.tree.map(lambda leaf: jnp.repeat(leaf, self.playouts, axis=0), states)
        outcomes = jax.vmap(game.outcome)(
            guided_playouts(require_stones(game, "GuidedRollout"), self.policy, keys, starts)
        )
        means = outcomes.reshape(count, -1).mean(axis=1)
        return repeat(flat_logits(game), count), for_mover(states, means)

    def adapt(self, game: Rules) -> Rules:
        return self.policy.adapt(game)


@jax.jit
def guided_playouts(game: Game, policy: Evaluator, keys: Array, states: State) -> State:
    """Returns the ends of B games of `sensible` moves, drawn from the policy's softmax."""
    seeds, placing = jax.vmap(random_word)(keys), game._actions.placing

    def play(state: State, draws: Array, seed: Word) -> State:
        allowed = once(game.sensible(state))
        action = first_maximum(jnp.where(game._actions.onto(allowed), draws, -jnp.inf))
        other: ArrayLike = game.pass_action
        if game.special_moves():
            other = game._other_move(state, random_bits(seed, state.ply))
        return game.step(state, once(jnp.where(allowed.any(), action, other)))

    def with_noise(states: State) -> tuple[State, Array]:
        return states, _gumbel(random_bits(seeds, states.ply), placing)

    # The noise is drawn a move ahead. Fused with a lookup of logits, it would not be vectorised.
    def play_all(carry: tuple[State, Array]) -> tuple[State, Array]:
        states, noise = carry
        logits, _ = policy.batch(game, keys, states)
        return with_noise(jax.vmap(play)(states, logits[:, :placing] + noise, seeds))

    def is_going(carry: tuple[State, Array]) -> Array:
        return (~carry[0].over & (carry[0].ply < states.ply + game.max_plies)).any()

    return lax.while_loop(is_going, play_all, with_noise(jax.vmap(game.without_past)(states)))[0]


def _gumbel(seeds: Word, count: int) -> Array:
    bits = unsigned(random_bits(seeds[:, None], np.arange(count)) >> np.uint64(41))
    return -jnp.log(-jnp.log((bits.astype(jnp.int32).astype(jnp.float32) + 0.5) / 2**23))
