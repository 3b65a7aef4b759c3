"""The Agent, and the few steps that all agents share."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxgames.core import Game
from jaxgames.evaluators import Evaluator, Uniform, for_mover
from jaxgames.frozen import Frozen
from jaxgames.state import State

# Finite, so that a finished game, in which every move is masked, gives no NaN.
MASKED = jnp.finfo(jnp.float32).min


class Decision(NamedTuple):
    """An agent's answer. In a finished game the policy is all zero and the action means nothing."""

    action: Array  # int32[B]
    policy: Array  # float32[B, A]: zero on illegal moves, and sums to 1
    value: Array  # float32[B]: for the mover, if it plays the move that the agent thinks best


class Agent(Frozen):
    """Chooses moves for a batch of games."""

    evaluator: Evaluator = Uniform()

    def act(
        self, game: Game, key: Array, states: State, memory: Any = None
    ) -> tuple[Decision, Any]:
        """A decision for each of B states, and the memory to pass to the next call.

        `key` is one random key, or one for each game.
        """
        raise NotImplementedError

    def blank_memory(self, game: Game, states: State) -> Any:
        """Does what None does, but has the shape that `act` returns, as a `scan` requires."""
        return None

    def adapt(self, game: Game) -> Game:
        """The game with what this agent needs in its states. Refuses one that it cannot play."""
        return self.evaluator.adapt(game)


def lane_keys(key: Array, states: State) -> Array:
    """A key for each game of a batch."""
    if jnp.ndim(states.turn) != 1:
        raise ValueError("an agent acts on a batch: give the states exactly one leading axis")
    if not jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        key = jax.random.wrap_key_data(key)
    return key if key.ndim else jax.random.split(key, len(states.turn))


def fold(keys: Array, number: ArrayLike) -> Array:
    """`jax.random.fold_in` for each key of a batch."""
    return jax.vmap(jax.random.fold_in, (0, None))(keys, number)


def mask_logits(logits: Array, allowed: Array) -> Array:
    """Logits whose largest allowed one is 0, and which are MASKED where a move is not allowed."""
    highest = jnp.max(logits, axis=-1, keepdims=True, where=allowed, initial=-1e30)
    return jnp.where(allowed, jnp.maximum(logits - highest, -1e8), MASKED)


def first_maximum(scores: Array) -> Array:
    """`argmax` over the last axis as two plain reductions, which a CPU vectorises."""
    actions = jnp.arange(scores.shape[-1], dtype=jnp.int32)
    return jnp.where(scores == scores.max(axis=-1, keepdims=True), actions, actions[-1]).min(
        axis=-1
    )


def choose(key: Array, logits: Array, temperature: ArrayLike = 0.0) -> Array:
    """Samples from masked logits [A]. Temperature 0 takes the best, and breaks ties at random."""
    logits = logits - logits.max()
    cooled = jnp.where(logits < 0, logits / jnp.maximum(temperature, 0.0), 0.0)
    noise = jax.random.gumbel(key, logits.shape, jnp.float32)
    return jnp.argmax(jnp.where(logits > MASKED / 2, cooled + noise, -jnp.inf)).astype(jnp.int32)


def choose_any(keys: Array, allowed: Array) -> Array:
    """A uniformly random action for each game, of those that `allowed` [B, A] marks."""
    return jax.vmap(choose)(keys, jnp.where(allowed, jnp.float32(0), MASKED))


def decide_by_values(game: Game, keys: Array, states: State, values: Array) -> Decision:
    """Takes one of the best moves at random, given values [B, A] that are -inf where none is."""
    best = values.max(axis=1)
    is_best = (values == best[:, None]) & ~states.over[:, None]
    return Decision(
        action=choose_any(keys, is_best),
        policy=is_best / jnp.maximum(is_best.sum(axis=1, keepdims=True, dtype=jnp.float32), 1),
        value=jnp.where(states.over, for_mover(states, jax.vmap(game.outcome)(states)), best),
    )
