"""Measures a network on examples that it has not learnt from."""

import jax
import numpy as np
from jax import Array

from jaxgames.base.frozen import take
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, mask_logits
from jaxgames.networks.model import Model
from jaxgames.training.targets import Examples
from jaxgames.training.types import Metrics

_TEST_BATCH = 256


def predict(game: Rules, model: Model, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Asks a network about any number of examples, a few hundred at a time.

    Args:
        game: The rules.
        model: The network.
        examples: [N] positions.

    Returns:
        Its best legal move [N] and its value [N], on the host.
    """
    count = len(examples.value)
    answers = [
        _predict(game, model, take(examples, np.arange(start, start + _TEST_BATCH) % count))
        for start in range(0, count, _TEST_BATCH)
    ]
    moves, values = (np.concatenate(column)[:count] for column in zip(*answers, strict=True))
    return moves, values


def held_out_metrics(game: Rules, model: Model, examples: Examples) -> Metrics:
    """Measures the share of moves that a model predicts, passes aside, and its squared error."""
    moves, values = predict(game, model, examples)
    is_right = examples.policy[np.arange(len(moves)), moves] > 0
    is_stone = examples.policy[:, : getattr(game, "pass_action", None)].any(axis=1)
    errors = ((values - examples.value) ** 2)[np.asarray(examples.has_value)]
    return {
        "held_out_accuracy": float(is_right[is_stone].mean()) if is_stone.any() else None,
        "held_out_value_loss": float(errors.mean()) if len(errors) else None,
    }


@jax.jit
def _predict(game: Rules, model: Model, examples: Examples) -> tuple[Array, Array]:
    keys = batch_keys(jax.random.key(0), examples.states)
    logits, values = model.batch(game, keys, examples.states)
    return mask_logits(logits, jax.vmap(game.legal)(examples.states)).argmax(axis=1), values
