"""An evaluator that was learnt, and so knows the game that it was trained on."""

import json
import os
import warnings
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.files import require_replaceable
from jaxgames.config.settings import values_of
from jaxgames.core.rules import Rules
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.saving import is_model_file, write_model


class Trained(Evaluator):
    """An evaluator that was learnt, and so refuses a game other than the one that it knows.

    Attributes:
        trained_on: That game's name and settings, as JSON. `networks.build`, `jaxgames.train` and
            `jaxgames.load` set it. With None, nothing is checked.
        searches: The agents that suit it, as `jaxgames.agent` names them but without a model, and
            with spaces between them. The model's name alone means the first.
        before_chance: Whether it has learnt the values of positions before the dice are rolled.
    """

    trained_on: str | None = None
    searches: str = ""
    before_chance: bool = False

    def adapt(self, game: Rules) -> Rules:
        self._require_same_board(game)
        trained, given = json.loads(self.trained_on or "{}"), json.loads(describe_game(game))
        for key in trained:
            if trained[key] != given.get(key):
                message = f"the model was trained with {key}={trained[key]}, not {given.get(key)}"
                if key not in game.minor_settings:
                    raise UsageError(message)
                warnings.warn(message, stacklevel=2)
        if self.trained_on is not None:
            self._require_fitting_arrays(game)
        return game

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model to `path`, as an .npz file that `jaxgames.load` opens.

        It replaces an earlier model there, and no file of any other kind.
        """
        if self.trained_on is None:
            raise UsageError("this model does not know its game; make it with networks.build")
        require_replaceable(path := Path(path).expanduser(), is_model_file, "a model")
        write_model(path, self, self.trained_on)

    def _require_fitting_arrays(self, game: Rules) -> None:
        """Refuses arrays that disagree with their file's header, which could pass unnoticed."""
        expected, held = (
            {jax.tree_util.keystr(path): np.shape(a) for path, a in jax.tree.leaves_with_path(each)}
            for each in self._expected_and_held(game)
        )
        for name in expected | held if held else ():
            if expected.get(name) != held.get(name):
                raise UsageError(
                    f"the model's arrays do not fit its settings and {game.name}: {name} should "
                    f"be {expected.get(name, 'absent')}, and is {held.get(name, 'missing')}"
                )

    def _expected_and_held(self, game: Rules) -> tuple[Any, Any]:
        """Returns two pytrees whose shapes should agree."""
        return None, None

    def _require_same_board(self, game: Rules) -> None:
        trained = json.loads(self.trained_on or "{}")
        title = trained and trained["name"] + (
            f":size={trained['size']}" if "size" in trained else ""
        )
        if title and title != game.title:
            raise UsageError(f"the model was trained on {title}, and cannot play {game.title}")

    def _ignored(self) -> list[str]:
        return [] if self.before_chance else ["before_chance"]


def bare(model: Any) -> Any:
    """Returns a model without what it says about itself, for which JAX would compile anew."""
    return model.replace(trained_on=None, searches="") if isinstance(model, Trained) else model


def describe_game(game: Rules) -> str:
    """Writes a game's name and settings as JSON: enough to compare, and nothing to import."""
    settings = {key: _plain(value) for key, value in values_of(game).items() if key != "history"}
    return json.dumps({"name": game.name, **settings})


def _plain(value: Any) -> Any:
    # Reals are float32 once traced, so compare them as that.
    is_real = isinstance(value, float | np.floating | Array)
    return float(str(np.float32(value))) if is_real else value
