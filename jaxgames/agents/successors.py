"""Asks an evaluator about the positions one move ahead, or one whole turn."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.devices import Devices, is_cpu
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import take
from jaxgames.base.fusion import once
from jaxgames.core.branches import afterstate
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold, packed_mask, set_bits
from jaxgames.evaluators.base import Evaluator, afterstate_values, evaluate

# From [W] keys, parents, actions, children and whether each is wanted, to the moves' values for
# their movers and a count of any further evaluations.
_Judge = Callable[[Array, Position, Array, Position, Array], tuple[Array, Array | int]]

_FEW_MOVES = 256  # few moves are legal, so a wider last chunk would be mostly padding


def move_values(
    evaluator: Evaluator,
    game: Rules,
    keys: Array,
    states: Position,
    shares: Array,
    most: int,
    samples_rolls: bool = False,
) -> Array:
    """Returns each move's mean value to the mover [B, A], over its `shares` of evaluations.

    A move with no share gets -inf. `most` bounds the shares of one game. An evaluation takes the
    expectation over any roll that follows the move, unless it `samples_rolls`.
    """

    def judge(keys: Array, parents: Position, _: Array, children: Position, __: Array) -> Any:
        if game.has_chance and samples_rolls and not evaluator.before_chance:
            children = jax.vmap(game.roll)(children, fold(keys, 0))
            _, values = evaluate(evaluator, game, fold(keys, 1), children)
        else:
            values = afterstate_values(evaluator, game, keys, children)
        return for_parent(parents, children, values), 0

    return _through_a_queue(judge, game, keys, states, shares, most, 4096)[0]


def turn_values(
    evaluator: Evaluator, game: Rules, keys: Array, states: Position, allowed: Array, moves: int
) -> tuple[Array, Array]:
    """Values the best turn of up to so many `moves` that starts with each `allowed` one [B, A].

    Returns those values, with -inf where no turn starts so, and the number of evaluations.
    """

    def judge(
        keys: Array, parents: Position, actions: Array, children: Position, is_wanted: Array
    ) -> Any:
        values = for_parent(parents, children, afterstate_values(evaluator, game, keys, children))
        if moves == 1:
            return values, 0
        goes_on = is_wanted & (children.turn == parents.turn) & ~children.over
        goes_on &= ~children.rolling if game.has_chance else True
        following = jax.vmap(game.continuations)(children, actions) & goes_on[:, None]
        later, count = turn_values(evaluator, game, keys, children, following, moves - 1)
        return jnp.where(goes_on, later.max(axis=1), values), count

    return _through_a_queue(judge, game, keys, states, allowed, game.max_legal, _FEW_MOVES)


def _through_a_queue(
    judge: _Judge,
    game: Rules,
    keys: Array,
    states: Position,
    shares: Array,
    most: int,
    cpu_width: int,
) -> tuple[Array, Array]:
    """Judges each move as often as it has `shares`, and returns the means and the evaluations.

    Those of all games form one queue, so illegal moves and finished games cost nothing. A CPU works
    through it `cpu_width` at a time.
    """
    states = states.replace(past=None)
    ends = jnp.cumsum(counts := shares.sum(axis=1, dtype=int))
    if len(keys) * most > jnp.iinfo(ends.dtype).max:
        raise UsageError(
            "too many playouts to count in 32 bits; lower them, or set JAX_ENABLE_X64=1"
        )
    passed: Any = jax.vmap(packed_mask if shares.dtype == bool else jnp.cumsum)(shares)
    width = min(len(keys) * most, cpu_width if is_cpu() else 262_144)

    def run_chunk(chunk: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        jobs = chunk * width + jnp.arange(width)
        games = jnp.searchsorted(ends, real := jnp.minimum(jobs, ends[-1] - 1), side="right")
        ranks = real - (ends - counts)[games]
        if shares.dtype == bool:
            actions = once(jax.vmap(set_bits)(take(passed, games), ranks[:, None])[:, 0])
        else:
            actions = (passed[games] <= ranks[:, None]).sum(axis=1, dtype=jnp.int32)
        job_keys = jax.vmap(jax.random.fold_in)(keys[games], ranks)
        parents, actions = Devices.of(states).split((take(states, games), actions))
        children = jax.vmap(afterstate, (None, 0, 0))(game, parents, actions)
        values, further = judge(job_keys, parents, actions, children, is_wanted := jobs < ends[-1])
        return carry[0].at[games, actions].add(jnp.where(is_wanted, values, 0)), carry[1] + further

    chunks, start = (
        (ends[-1] + width - 1) // width,
        (jnp.zeros(shares.shape, jnp.float32), ends[-1]),
    )
    totals, evaluations = lax.fori_loop(0, chunks, run_chunk, start)
    means = totals / shares.astype(jnp.float32)
    return jnp.where(shares > 0, means, -jnp.inf), evaluations
