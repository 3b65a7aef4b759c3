"""Targets that teach a value more than a game's result does, for the positions of stored games."""

import jax
import numpy as np
from jax import Array

from jaxgames.core.rules import Rules
from jaxgames.networks.model import Model
from jaxgames.training.dataset import GameDataset
from jaxgames.training.targets import Examples, standing_for
from jaxgames.training.validation import predict


def lambda_returns(
    game: Rules,
    key: Array,
    model: Model,
    dataset: GameDataset,
    positions: np.ndarray,
    td_lambda: float,
) -> np.ndarray:
    """Draws a target for each position, with one evaluation, whose mean is its lambda-return.

    It is the model's value a geometric number of plies later, or the result if that comes first.
    """
    games, plies = dataset.locate(positions)
    random = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    steps, left = random.geometric(1 - td_lambda, len(positions)), dataset.lengths[games] - plies
    later = dataset.examples(game, positions + np.minimum(steps, left - 1))
    values = np.where(steps < left, predict(game, model, later)[1], later.value)
    return np.where(later.states.turn == plies % 2, values, -values)


def final_targets(
    game: Rules, dataset: GameDataset, positions: np.ndarray, examples: Examples
) -> dict[str, Array]:
    """Returns what `training.final_standing` gives, for the `examples` of those positions."""
    finals = dataset.final_states(game, dataset.locate(positions)[0])
    targets = _standings(game, examples.states, finals)
    return jax.device_get(targets) | {"has_ended": np.ones(len(positions), bool)}


_standings = jax.jit(jax.vmap(standing_for, (None, 0, 0)))
