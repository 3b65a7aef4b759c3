"""Updates as a config's `[optimizer]` section asks for them, for the learners that share it."""

import functools

import jax
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxgames import training
from jaxgames.base.devices import Devices, paced
from jaxgames.base.frozen import take
from jaxgames.core.rules import Rules
from jaxgames.training import Examples, TrainState
from jaxgames.training.losses import LossFn
from jaxgames.training.types import Metrics


def update_on(
    game: Rules,
    key: Array,
    state: TrainState,
    examples: Examples,
    loss: LossFn | None = None,
    sensible: bool = False,
) -> tuple[TrainState, dict[str, Array]]:
    """Takes one gradient step. With `sensible`, the policy chooses among `game.candidates`."""
    section = state.optimizer
    batch = training.make_batch(
        game, state.model, key, examples, symmetries=section.symmetries, sensible=sensible
    )
    usual = Partial(training.policy_value_loss, value_weight=section.value_weight)
    return training.gradient_step(state, jax.random.fold_in(key, 1), batch, loss or usual)


def fit_examples(
    game: Rules,
    key: Array,
    state: TrainState,
    examples: Examples,
    sensible: bool = False,
    loss: LossFn | None = None,
) -> tuple[TrainState, Metrics]:
    """Takes one update on each batch of `examples`, in order, and returns the mean losses."""
    history, size = [], state.optimizer.batch_size
    for number in range(state.optimizer.updates):
        batch = Devices.sharing(size).split(
            take(examples, slice(number * size, (number + 1) * size))
        )
        state, losses = _update(game, key, np.uint32(number), state, batch, loss, sensible)
        history.append(paced(losses))
    return state, training.mean_metrics(history)


@functools.partial(jax.jit, static_argnames="sensible")
def _update(
    game: Rules,
    key: Array,
    number: Array,
    state: TrainState,
    examples: Examples,
    loss: LossFn | None,
    sensible: bool,
) -> tuple[TrainState, dict[str, Array]]:
    return update_on(game, jax.random.fold_in(key, number), state, examples, loss, sensible)
