"""Self-play for the margin as well as for the win, like KataGo's score utility (Wu, 2019).

Once a game is decided, every move has the same result, so a search picks any and teaches nothing.
If a wider win is worth more, those positions teach too, and a player keeps the lead that it has.
"""

import dataclasses
import functools
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.training.targets import final_margin


def with_score_utility(game: Game, share: float, scale: float) -> Game:
    """The same rules, where `share` of a win's outcome is `tanh(margin / scale)` in place of 1."""
    rules: Any = type(game)
    settings = {field.name: getattr(game, field.name) for field in dataclasses.fields(rules)}
    return _subclass(rules)(**settings, score_utility=(share, scale))


@functools.cache
def _subclass(rules: Any) -> Any:
    class WithScoreUtility(rules):
        score_utility: Any

        def outcome(self, state: State) -> Array:
            share, scale = (jnp.float32(term) for term in self.score_utility)
            width = jnp.tanh(jnp.abs(final_margin(self, state)) / scale)
            return super().outcome(state) * (1 - share + share * width)

    WithScoreUtility.__name__ = rules.__name__  # which is the game's name
    return WithScoreUtility
