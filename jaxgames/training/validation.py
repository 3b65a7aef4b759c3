"""Fits a network to examples that are given, and measures it on others."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.frozen import take
from jaxgames.core.game import Game
from jaxgames.core.sampling import mask_logits
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model
from jaxgames.training.replay import Examples
from jaxgames.training.types import Metrics
from jaxgames.training.update import Optimizer, TrainState, mean_losses

_TEST_BATCH = 256


def fit_examples(
    game: Game,
    network: Architecture,
    optimizer: Optimizer,
    key: Array,
    fit: TrainState,
    examples: Examples,
    sensible: bool = False,
) -> tuple[TrainState, Metrics]:
    """One update on each batch of `examples`, in order, and the mean losses.

    With `sensible`, the policy is a choice among `game.candidates` only.
    """
    history, size = [], optimizer.batch_size
    for number in range(optimizer.updates):
        batch = take(examples, slice(number * size, (number + 1) * size))
        fit, losses = _update(
            game, network, optimizer, key, np.uint32(number), fit, batch, sensible
        )
        history.append(losses)
    return fit, mean_losses(history)


def predict(game: Game, model: Model, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """The model's best legal move and its value, for each example."""
    count = len(examples.value)
    answers = [
        _predict(game, model, take(examples, np.arange(start, start + _TEST_BATCH) % count))
        for start in range(0, count, _TEST_BATCH)
    ]
    moves, values = (np.concatenate(column)[:count] for column in zip(*answers, strict=True))
    return moves, values


def held_out_metrics(game: Game, model: Model, examples: Examples) -> Metrics:
    """The share of the moves that the model predicts, passes aside, and its squared error."""
    moves, values = predict(game, model, examples)
    is_right = examples.policy[np.arange(len(moves)), moves] > 0
    is_stone = examples.policy[:, : game.num_points].any(axis=1)
    errors = ((values - examples.value) ** 2)[np.asarray(examples.has_value)]
    return {
        "held_out_accuracy": float(is_right[is_stone].mean()) if is_stone.any() else None,
        "held_out_value_loss": float(errors.mean()) if len(errors) else None,
    }


@functools.partial(jax.jit, static_argnames="sensible")
def _update(
    game: Game,
    network: Architecture,
    optimizer: Optimizer,
    key: Array,
    number: Array,
    fit: TrainState,
    examples: Examples,
    sensible: bool,
) -> tuple[TrainState, dict[str, Array]]:
    batch = optimizer.unpack(game, network, jax.random.fold_in(key, number), examples, sensible)
    return optimizer.update(game, network, fit, batch)


@jax.jit
def _predict(game: Game, model: Model, examples: Examples) -> tuple[Array, Array]:
    logits, values = model.batch(game, jnp.zeros(()), examples.states)
    return mask_logits(logits, jax.vmap(game.legal)(examples.states)).argmax(axis=1), values
