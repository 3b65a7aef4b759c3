"""The value network and its linear twin, which learn from one position of each game.

The positions of a game share its result, so a network that saw them all would learn it by heart.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.agents.policy import Policy
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen, Positive
from jaxgames.core.game import Game
from jaxgames.learners.fitting import fit_examples
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model, untrained
from jaxgames.training.dataset import GameDataset, scattered
from jaxgames.training.episodes import Episodes, play_episodes
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.targets import Examples
from jaxgames.training.types import Metrics
from jaxgames.training.update import TrainState
from jaxgames.training.validation import held_out_metrics

_RANDOM = 1  # its place among the agents, between the supervised and the reinforced policy
_MOST_HELD_OUT = 2048


class ValueState(NamedTuple):
    """Both networks, and their games, each cut off after the position that it gives."""

    deep: TrainState
    linear: TrainState
    games: Episodes


class Value(Frozen):
    """The `[value]` section. First all the games are played, and then the networks are fitted."""

    game_iterations: Count = 64
    games: Count = 512  # in each of those
    last_ply: Count = 70  # the latest at which a position is taken
    iterations: Count = 16  # of fitting
    from_supervised: bool = True  # start the deep network from the supervised policy's weights
    optimizer: Optimizer = Optimizer(learning_rate=0.001, horizon=16)
    linear_learning_rate: Positive = 0.001

    def networks(self, policy: Architecture) -> tuple[Architecture, Architecture]:
        """The deep network and the linear one. Both see the policy's planes, and the colour."""
        is_last_plane = not policy.history and policy.kind not in ("dense", "perceptron")
        if self.from_supervised and policy.features and not is_last_plane:
            raise UsageError(
                "the colour plane cannot be added to a network that is dense or has a history; "
                "set value.from_supervised=false"
            )
        deep = policy.replace(features=policy.features and f"{policy.features}+colour")
        return deep, deep.replace(kind="dense", blocks=0)

    def init(self, game: Game, key: Array, policy: Model) -> ValueState:
        """Networks that have yet to see a game. `policy` is the supervised one."""
        deep, linear = (untrained(game, each, key) for each in self.networks(policy.architecture))
        if self.from_supervised:
            policy = policy.replace(architecture=deep.architecture, trained_on=None)
            deep = jax.tree.map(_padded_like, policy, deep)
        games = Episodes.empty(self.game_iterations * self.games, self._last_ply(game) + 1)
        return ValueState(
            TrainState.create(deep, self.optimizer),
            TrainState.create(linear, self._linear_optimizer),
            games,
        )

    def play(
        self, game: Game, key: Array, policies: list[Policy], state: ValueState, iteration: int
    ) -> tuple[ValueState, Metrics]:
        """Games of U - 1 supervised moves, a random one, and the reinforced policy to the end."""
        cut_key, play_key = jax.random.split(key)
        cuts = np.asarray(jax.random.randint(cut_key, (self.games,), 1, self._last_ply(game) + 1))
        schedule = _RANDOM + np.sign(np.arange(game.max_plies) - (cuts[:, None] - 1))
        supervised, reinforced = policies
        agents = [supervised, Policy(sensible=True), reinforced]
        played = play_episodes(game, play_key, agents, schedule)
        kept = played._replace(
            actions=played.actions[:, : self._last_ply(game) + 1],
            lengths=np.where(played.lengths > cuts, cuts + 1, 0),
        )
        metrics = {"loss": None, **played.metrics(), "evaluations": int(played.lengths.sum())}
        return state._replace(games=state.games.with_batch(iteration, kept)), metrics

    def fit(
        self,
        game: Game,
        key: Array,
        held_out: float,
        state: ValueState,
        iteration: int,
    ) -> tuple[ValueState, Metrics]:
        """One iteration of updates, on the same positions for both networks."""
        dataset = GameDataset.from_rows(*jax.device_get(state.games))
        lasts = np.cumsum(dataset.lengths)[dataset.lengths > 0] - 1
        if not len(lasts):
            raise UsageError("every game ended before its position; lower value.last_ply")
        aside, kept = np.split(lasts, [int(held_out * len(lasts))])
        count = self.optimizer.updates * self.optimizer.batch_size
        examples = _results(game, dataset, kept[scattered(len(kept), iteration * count, count)])
        unseen = _results(game, dataset, aside[:_MOST_HELD_OUT]) if len(aside) else None

        fits, metrics = [], {}
        for prefix, before in ("", state.deep), ("linear_", state.linear):
            fit, losses = fit_examples(game, key, before, examples)
            fits.append(fit)
            metrics[f"{prefix}value_loss"] = losses["value_loss"]
            if unseen:
                measured = held_out_metrics(game, fit.model, unseen)
                metrics[f"held_out_{prefix}value_loss"] = measured["held_out_value_loss"]
        return ValueState(fits[0], fits[1], state.games), {"loss": metrics["value_loss"], **metrics}

    @property
    def _linear_optimizer(self) -> Optimizer:
        return self.optimizer.replace(kind="adamw", learning_rate=self.linear_learning_rate)

    def _last_ply(self, game: Game) -> int:
        return min(self.last_ply, game.max_plies - 1)


def _results(game: Game, dataset: GameDataset, positions: np.ndarray) -> Examples:
    examples = dataset.examples(game, positions)
    return examples.replace(policy=0 * examples.policy)


def _padded_like(weights: Array, wider: Array) -> Array:
    """With zeros for the plane that the policy does not see."""
    return jnp.pad(
        weights, [(0, new - old) for old, new in zip(weights.shape, wider.shape, strict=True)]
    )
