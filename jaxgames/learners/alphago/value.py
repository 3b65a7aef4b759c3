"""The value network and its linear twin, which learn the results of the policies' games.

The paper takes one position from each game, as a network that saw them all would learn the result
by heart. That needs millions of games. From thousands, more positions can be taken if their targets
differ, as lambda-returns do, or say more, as ownership does.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxgames.agents.policy import Policy
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Fraction, Frozen, NonNegative, Positive
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below
from jaxgames.learners.alphago.value_targets import final_targets, lambda_returns
from jaxgames.learners.fitting import fit_examples
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model, untrained
from jaxgames.training.dataset import GameDataset, scattered
from jaxgames.training.episodes import Episodes, play_episodes
from jaxgames.training.losses import policy_value_loss
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.targets import Examples
from jaxgames.training.types import Metrics
from jaxgames.training.update import TrainState, health
from jaxgames.training.validation import held_out_metrics

_RANDOM = 1  # its place among the agents, between the supervised and the reinforced policy
_MOST_HELD_OUT = 2048


class ValueState(NamedTuple):
    """Both networks, and their games."""

    deep: TrainState
    linear: TrainState
    games: Episodes
    cuts: Array  # int32[games]: the ply of each game's first position


class Value(Frozen):
    """The `[value]` section. First all the games are played, and then the networks are fitted."""

    game_iterations: Count = 64
    games: Count = 512  # in each of those
    last_ply: Count = 70  # the latest at which a game's first position is taken
    positions: Count = 1  # from each game, on consecutive plies
    temperature: NonNegative = 1.0  # of the reinforced policy
    td_lambda: Fraction = 1.0
    ownership_weight: NonNegative | None = None
    score_weight: NonNegative | None = None
    iterations: Count = 16  # of fitting
    from_supervised: bool = True  # start the deep network from the supervised policy's weights
    optimizer: Optimizer = Optimizer(learning_rate=0.001, horizon=16)
    linear_learning_rate: Positive = 0.001

    def networks(self, policy: Architecture) -> tuple[Architecture, Architecture]:
        """Returns the deep and the linear network. Both see the policy's planes, and the colour."""
        is_last_plane = not policy.history and policy.kind != "perceptron"
        if self.from_supervised and policy.features and not is_last_plane:
            raise UsageError(
                "the colour plane cannot be added to a network that is dense or has a history; "
                "set value.from_supervised=false"
            )
        deep = policy.replace(features=policy.features and f"{policy.features}+colour")
        return deep, deep.replace(kind="perceptron", centred=True, blocks=0)

    def init(self, game: Rules, key: Array, policy: Model) -> ValueState:
        """Networks that have yet to see a game. `policy` is the supervised one."""
        deep, linear = (untrained(game, each, key) for each in self.networks(policy.architecture))
        if self.from_supervised:
            policy = policy.replace(architecture=deep.architecture, trained_on=None)
            deep = jax.tree.map(_padded_like, policy, deep)
        count = self.game_iterations * self.games
        return ValueState(
            TrainState.create(deep, self.optimizer),
            TrainState.create(linear, self._linear_optimizer),
            Episodes.empty(count, game.max_plies),
            jnp.zeros(count, jnp.int32),
        )

    def play(
        self, game: Rules, key: Array, policies: list[Policy], state: ValueState, iteration: int
    ) -> tuple[ValueState, Metrics]:
        """Plays U - 1 supervised moves, a random one, and the reinforced policy to the end."""
        cut_key, play_key = jax.random.split(key)
        cuts = 1 + np.asarray(below(cut_key, self._last_ply(game), (self.games,)))
        schedule = _RANDOM + np.sign(np.arange(game.max_plies) - (cuts[:, None] - 1))
        supervised, reinforced = policies
        reinforced = reinforced.replace(temperature=self.temperature)
        agents = [supervised, Policy(sensible=True, safe_pass=False), reinforced]
        played = play_episodes(game, play_key, agents, schedule)
        batch = slice(iteration * len(cuts), (iteration + 1) * len(cuts))
        state = state._replace(cuts=jnp.asarray(state.cuts).at[batch].set(cuts))
        kept = played._replace(lengths=np.where(played.lengths > cuts, played.lengths, 0))
        metrics = {"loss": None, **played.metrics(), "evaluations": int(played.lengths.sum())}
        return state._replace(games=state.games.with_batch(iteration, kept)), metrics

    def fit(
        self,
        game: Rules,
        key: Array,
        held_out: float,
        state: ValueState,
        iteration: int,
    ) -> tuple[ValueState, Metrics]:
        """Runs one iteration of updates, on the same positions for both networks."""
        dataset = GameDataset.from_rows(*jax.device_get(state.games))
        aside, kept = self._split(dataset, state.cuts, held_out)
        count = self.optimizer.updates * self.optimizer.batch_size
        chosen = kept[scattered(len(kept), iteration * count, count)]
        examples = _results(game, dataset, chosen)
        if self.td_lambda < 1:
            targets = lambda_returns(
                game,
                jax.random.fold_in(key, count),
                state.deep.model,
                dataset,
                chosen,
                self.td_lambda,
            )
            examples = examples.replace(value=targets)
        if self._heads:
            examples = examples.replace(extras=final_targets(game, dataset, chosen, examples))
        loss = Partial(policy_value_loss, value_weight=self.optimizer.value_weight, **self._heads)
        unseen = _results(game, dataset, aside[:_MOST_HELD_OUT]) if len(aside) else None

        fits, metrics = [], {}
        for prefix, before in ("", state.deep), ("linear_", state.linear):
            fit, losses = fit_examples(game, key, before, examples, loss=loss)
            fits.append(fit)
            metrics[f"{prefix}value_loss"] = losses["value_loss"]
            metrics = health(losses) | metrics  # the deep network's
            if unseen:
                measured = held_out_metrics(game, fit.model, unseen)
                metrics[f"held_out_{prefix}value_loss"] = measured["held_out_value_loss"]
        metrics = {"loss": metrics["value_loss"], **metrics}
        return state._replace(deep=fits[0], linear=fits[1]), metrics

    def _split(
        self, dataset: GameDataset, cuts: Array, held_out: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the number of each held-out game's first position, and of all the others'."""
        lengths, ends = dataset.lengths, np.cumsum(dataset.lengths)
        if not lengths.any():
            raise UsageError("every game ended before its position; lower value.last_ply")
        firsts = ends - lengths + np.asarray(cuts)
        firsts, ends = firsts[lengths > 0], ends[lengths > 0]
        aside = int(held_out * len(firsts))
        kept = firsts[aside:, None] + np.arange(min(self.positions, lengths.max()))
        return firsts[:aside], kept[kept < ends[aside:, None]]

    @property
    def _heads(self) -> dict[str, float]:
        weights = {"ownership_weight": self.ownership_weight, "score_weight": self.score_weight}
        return {name: weight for name, weight in weights.items() if weight is not None}

    @property
    def _linear_optimizer(self) -> Optimizer:
        return self.optimizer.replace(kind="adamw", learning_rate=self.linear_learning_rate)

    def _last_ply(self, game: Rules) -> int:
        return min(self.last_ply, game.max_plies - 1)


def _results(game: Rules, dataset: GameDataset, positions: np.ndarray) -> Examples:
    examples = dataset.examples(game, positions)
    return examples.replace(policy=0 * examples.policy)


def _padded_like(weights: Array, wider: Array) -> Array:
    """Pads weights with zeros for the plane that the policy does not see."""
    return jnp.pad(
        weights, [(0, new - old) for old, new in zip(weights.shape, wider.shape, strict=True)]
    )
