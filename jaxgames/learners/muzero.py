"""MuZero (Schrittwieser et al., Nature 588, 2020): AlphaZero, searching a model that it learns."""

from typing import Annotated, Any

import jax
import pydantic
from jax import Array

from jaxgames import training
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import SettingError
from jaxgames.core.rules import Rules
from jaxgames.learners.alphazero import AlphaZero
from jaxgames.networks.architecture import Architecture


class MuZero(AlphaZero):
    """The learner `muzero`, which has all the sections of `AlphaZero`.

    Attributes:
        unroll: The moves after a position for which the dynamics are unrolled in training.
        network: The kind `muzero`, or a subclass of `networks.MuZero`.
    """

    unroll: Annotated[int, pydantic.Field(ge=1, le=64)] = 5
    network: Architecture = Architecture(kind="muzero")

    _LEARNS_DYNAMICS = True
    _LOSS = staticmethod(training.unrolled_loss)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.selfplay.one_pass:
            raise SettingError("selfplay.one_pass cannot go with muzero, which draws sequences")
        if self.search.reuse:
            raise SettingError(
                "search.reuse needs the rules, since a hidden state names no position"
            )

    def adapt(self, game: Rules) -> Rules:
        if game.has_chance:
            raise UsageError(f"muzero's model has no dice, so it cannot learn {game.name}")
        return super().adapt(game)

    def _extras(self, game: Rules, trajectory: training.Trajectory) -> dict[str, Any]:
        return super()._extras(game, trajectory) | training.transitions(trajectory)

    def _drawn(
        self, game: Rules, key: Array, replay: training.Replay, chosen: Any
    ) -> training.Examples:
        stored, is_stored = replay.sample_sequences(key, self.optimizer.batch_size, self.unroll + 1)
        return training.unrolled(jax.vmap(self._unpacked, (None, 1), 1)(game, stored), is_stored)
