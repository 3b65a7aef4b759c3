"""One iteration of several self-play runs as one batch, so that small networks fill a device."""

from collections.abc import Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames import training
from jaxgames.base.frozen import take
from jaxgames.core.rules import Rules
from jaxgames.learners.base import Learner
from jaxgames.learners.self_play import AlphaZeroState, SelfPlayLearner
from jaxgames.training.types import Metrics


def batch_key(learner: Learner, game: Rules) -> Hashable | None:
    """Returns what runs share if they differ only in seeds and reals, or None if it cannot join."""
    is_ours = isinstance(learner, SelfPlayLearner) and type(learner).step is SelfPlayLearner.step
    # With playout caps, each run's own draw picks the program for its next move.
    if not is_ours or learner.selfplay.fast_simulations or learner.opponents.count:  # type: ignore[attr-defined]
        return None
    return jax.tree.structure((learner, game))


def step_all(runs: Sequence[tuple[Any, Rules, Array, AlphaZeroState]]) -> list[tuple[Any, Metrics]]:
    """Returns what `learner.step(game, key, state)` returns, for each of those."""
    learners, games, keys, states = _stack(runs)
    state, trajectories, totals, update_keys = _collect(learners, games, keys, states)
    batches = [run[0]._batches(key) for run, key in zip(runs, update_keys, strict=True)]
    train_states, history = state.train_state, []
    for number, each in enumerate(zip(*batches, strict=True)):
        chosen = None if each[0] is None else np.stack(each)
        train_states, losses = _update(
            learners, games, update_keys, np.uint32(number), train_states, state.replay, chosen
        )
        history.append(losses)
    parts, history = (
        _unstack((state._replace(train_state=train_states), trajectories)),
        jax.device_get(history),
    )
    return [
        (
            state,
            training.mean_metrics(take(history, number))
            | training.game_metrics(trajectory)
            | {"evaluations": int(totals["evaluations"][number])},
        )
        for number, (state, trajectory) in enumerate(parts)
    ]


@jax.jit
def _stack(runs: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *runs)


@jax.jit
def _unstack(batch: Any) -> list[Any]:
    return [take(batch, number) for number in range(len(jax.tree.leaves(batch)[0]))]


@jax.jit
@jax.vmap
def _collect(learner: SelfPlayLearner, game: Rules, key: Array, state: AlphaZeroState) -> Any:
    play_key, update_key = jax.random.split(key)
    return *learner._collect(game, key, play_key, state), update_key


_update = jax.jit(jax.vmap(SelfPlayLearner._update, (0, 0, 0, None, 0, 0, 0)))
