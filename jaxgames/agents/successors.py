"""Asks an evaluator about the positions one move ahead, each as often as the caller likes."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.devices import Devices, is_cpu
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import take
from jaxgames.core.branches import afterstate
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold
from jaxgames.evaluators.base import Evaluator, afterstate_values, evaluate


def move_values(
    evaluator: Evaluator,
    game: Rules,
    keys: Array,
    states: Position,
    shares: Array,
    most: int,
    cpu_width: int = 4096,
    samples_rolls: bool = False,
) -> Array:
    """Returns each move's mean value to the mover [B, A], over its `shares` of evaluations.

    A move with no share gets -inf. `most` bounds the shares of one game. The evaluations of all
    games form one queue, so illegal moves and finished games cost nothing. A CPU works
    through it `cpu_width` at a time. An evaluation takes the expectation over any roll that
    follows the move, unless it `samples_rolls`.
    """
    states = states.replace(past=None)
    ends = jnp.cumsum(shares.ravel(), dtype=int)
    if len(keys) * most > jnp.iinfo(ends.dtype).max:
        raise UsageError(
            "too many playouts to count in 32 bits; lower them, or set JAX_ENABLE_X64=1"
        )
    firsts = (ends - shares.ravel())[:: game.num_actions]
    width = min(len(keys) * most, cpu_width if is_cpu() else 262_144)

    def run_chunk(chunk: Array, totals: Array) -> Array:
        jobs = chunk * width + jnp.arange(width)
        slots = jnp.searchsorted(ends, jnp.minimum(jobs, ends[-1] - 1), side="right")
        games, actions = jnp.divmod(slots, game.num_actions)
        job_keys = jax.vmap(jax.random.fold_in)(keys[games], jobs - firsts[games])
        parents, actions = Devices.of(states).split((take(states, games), actions))
        children = jax.vmap(afterstate, (None, 0, 0))(game, parents, actions)
        if game.has_chance and samples_rolls and not evaluator.before_chance:
            children = jax.vmap(game.roll)(children, fold(job_keys, 0))
            _, values = evaluate(evaluator, game, fold(job_keys, 1), children)
        else:
            values = afterstate_values(evaluator, game, job_keys, children)
        values = for_parent(parents, children, values)
        return totals.at[slots].add(jnp.where(jobs < ends[-1], values, 0))

    chunks = (ends[-1] + width - 1) // width
    totals = lax.fori_loop(0, chunks, run_chunk, jnp.zeros(shares.size, jnp.float32))
    means = totals.reshape(shares.shape) / shares.astype(jnp.float32)
    return jnp.where(shares > 0, means, -jnp.inf)
