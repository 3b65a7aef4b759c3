"""Self-play and an update by the method of pgx's AlphaZero example: pgx, mctx and optax alone.

The example is a script for Haiku, which cannot be imported. Both sides get the same network, and
this one its best case: one device, and batches that are already on it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import mctx
import optax
import pgx
from jax import Array, lax
from pgx.experimental import auto_reset

from benchmarks.timing import Timing, measure

_NAME = "othello"


def self_play(module: Any, variables: Any, games: int, moves: int, simulations: int) -> Timing:
    """With Gumbel search. Its result is the planes and the policy of each move."""
    othello, key = pgx.make(_NAME), jax.random.key(0)

    def judge(variables: Any, states: Any) -> tuple[Array, Array]:
        logits, value = module.apply(variables, _planes(states))
        logits = logits.astype(jnp.float32)
        return jnp.where(states.legal_action_mask, logits, jnp.finfo(jnp.float32).min), value

    def expand(variables: Any, key: Array, actions: Array, states: Any) -> Any:
        children = jax.vmap(othello.step)(states, actions)
        (logits, value), goes_on = judge(variables, children), ~children.terminated
        reward = children.rewards[jnp.arange(games), states.current_player]
        step = mctx.RecurrentFnOutput(
            reward=reward, discount=-1.0 * goes_on, prior_logits=logits, value=value * goes_on
        )
        return step, children

    def play(variables: Any, states: Any) -> Any:
        def move(states: Any, key: Array) -> Any:
            logits, value = judge(variables, states)
            root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=states)
            searched = mctx.gumbel_muzero_policy(
                variables, key, root, expand, simulations, ~states.legal_action_mask
            )
            step = jax.vmap(auto_reset(othello.step, othello.init))
            after = step(states, searched.action, jax.random.split(key, games))
            return after, (_planes(states), searched.action_weights)

        return lax.scan(move, states, jax.random.split(key, moves))

    return measure(play, variables, jax.jit(jax.vmap(othello.init))(jax.random.split(key, games)))


def update(module: Any, variables: Any, planes: Array, policy: Array) -> Timing:
    """One step of Adam, on stored planes."""
    adam = optax.adam(1e-3)

    def step(variables: Any, moments: Any, planes: Array, policy: Array) -> Any:
        def loss(weights: Any) -> Any:
            (logits, value), statistics = module.apply(
                variables | {"params": weights}, planes, train=True, mutable="batch_stats"
            )
            errors = optax.softmax_cross_entropy(logits.astype(jnp.float32), policy)
            return (errors + optax.l2_loss(value)).mean(), statistics

        gradients, statistics = jax.grad(loss, has_aux=True)(variables["params"])
        changes, moments = adam.update(gradients, moments)
        return optax.apply_updates(variables["params"], changes), statistics, moments

    return measure(step, variables, jax.jit(adam.init)(variables["params"]), planes, policy)


def _planes(states: Any) -> Array:
    """The two of pgx, and the empty points, as in our feature `stones`."""
    empty = ~states.observation.any(axis=-1, keepdims=True)
    return jnp.concatenate([states.observation, empty], axis=-1).astype(jnp.float32)
