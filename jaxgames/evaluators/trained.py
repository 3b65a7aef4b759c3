"""An evaluator that was learnt, and so knows the game that it was trained on."""

import json
import warnings
from typing import Any

import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.settings import values_of
from jaxgames.core.game import Game
from jaxgames.evaluators.base import Evaluator


class Trained(Evaluator):
    """Call it as `model(game, key, state)` for the logits and the value of one position."""

    trained_on: str | None = None  # from `describe`; None inside a learner, whose game is traced

    def adapt(self, game: Game) -> Game:
        self._require_same_board(game)
        trained, given = json.loads(self.trained_on or "{}"), json.loads(describe(game))
        for key in trained:
            if trained[key] != given.get(key):
                message = f"the model was trained with {key}={trained[key]}, not {given.get(key)}"
                if key not in game.minor_settings:
                    raise UsageError(message)
                warnings.warn(message, stacklevel=2)
        return game

    def _require_same_board(self, game: Game) -> None:
        trained = json.loads(self.trained_on or "{}")
        if trained and (trained["name"], trained["size"]) != (game.name, game.size):
            raise UsageError(
                f"the model was trained on {trained['name']}:size={trained['size']}, "
                f"and cannot play {game.name}:size={game.size}"
            )


def describe(game: Game) -> str:
    """A game's name and settings as JSON: enough to compare with, and nothing to import."""
    settings = {key: _plain(value) for key, value in values_of(game).items() if key != "history"}
    return json.dumps({"name": game.name, **settings})


def _plain(value: Any) -> Any:
    # Reals are float32 once traced, so compare them as that.
    is_real = isinstance(value, float | np.floating | Array)
    return float(str(np.float32(value))) if is_real else value
