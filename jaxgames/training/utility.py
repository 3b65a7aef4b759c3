"""Self-play for the margin as well as for the win, like KataGo's score utility (Wu, 2019).

Once a game is decided, every move has the same result, so a search picks any and teaches nothing.
If a wider win is worth more, those positions teach too, and a player keeps the lead that it has.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxgames.base.frozen import Frozen
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.training.targets import final_margin


class ScoreUtility(Frozen):
    """Wraps rules so that a `share` of a win's outcome is `tanh(margin / scale)` in place of 1."""

    rules: Rules
    share: float
    scale: float

    final_value = Rules.final_value

    def outcome(self, state: Position) -> Array:
        width = jnp.tanh(jnp.abs(final_margin(self.rules, state)) / self.scale)
        return self.rules.outcome(state) * (1 - self.share + self.share * width)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "rules":
            raise AttributeError(name)
        return getattr(self.rules, name)
