"""REINFORCE (Williams, 1992) on the final result, against a pool of the policy's earlier selves."""

from typing import Annotated, NamedTuple

import jax
import numpy as np
import pydantic
from jax import Array

from jaxgames.agents.policy import Policy
from jaxgames.base.frozen import Count, Frozen, NonNegative
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import draw
from jaxgames.learners.fitting import fit_examples
from jaxgames.networks.model import Model
from jaxgames.training.dataset import GameDataset
from jaxgames.training.episodes import Episodes, play_episodes
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.pool import Pool
from jaxgames.training.targets import Examples
from jaxgames.training.types import Metrics
from jaxgames.training.update import TrainState, health


class ReinforceState(NamedTuple):
    """The policy in training, and its earlier selves."""

    train_state: TrainState
    pool: Pool


class Reinforce(Frozen):
    """The `[reinforce]` section. An iteration is some games against one self, and then updates."""

    iterations: Count = 40
    # With each colour in turn. A game is judged against the others of its colour, so 4 or more.
    games: Annotated[Count, pydantic.Field(ge=4)] = 256
    pool_every: Count = 5  # iterations after which the policy joins the pool
    priority: NonNegative = 0.0  # as in `Pool.chances`; the paper draws evenly
    # No symmetries: the policy did not draw its moves' mirror images, so they bias the gradient.
    optimizer: Optimizer = Optimizer(
        updates=16, learning_rate=0.0002, horizon=40, weight_decay=0.0, symmetries=False
    )

    def init(self, policy: Model) -> ReinforceState:
        """Starts from the policy as it is given, with only itself to play against."""
        selves = (self.iterations - 1) // self.pool_every + 1
        return ReinforceState(
            TrainState.create(policy, self.optimizer), Pool.create(policy, selves)
        )

    def step(
        self, game: Rules, key: Array, state: ReinforceState, iteration: int
    ) -> tuple[ReinforceState, Metrics]:
        """Runs one iteration, counted from 0."""
        opponent_key, play_key, sample_key, update_key = jax.random.split(key, 4)
        train_state, pool = state
        newest, since = divmod(iteration, self.pool_every)
        pool = pool if since else pool.with_snapshot(newest, train_state.model)
        opponent = draw(opponent_key, pool.chances(newest + 1, self.priority))

        colours = np.arange(self.games) % 2
        is_opponents = np.arange(game.max_plies) % 2 != colours[:, None]
        players = [sampling(train_state.model), sampling(pool.snapshot(opponent))]
        played = play_episodes(game, play_key, players, is_opponents.astype(int))
        rewards = played.outcomes * (1 - 2 * colours)
        pool = pool.record(np.full(self.games, opponent), (1 - np.sign(rewards)) / 2)
        examples = self._examples(game, sample_key, played, colours, rewards)
        train_state, losses = fit_examples(game, update_key, train_state, examples, sensible=True)
        return ReinforceState(train_state, pool), {
            "loss": losses["loss"],
            "entropy": losses["entropy"],
            **health(losses),
            "pool_score": float(rewards.mean() + 1) / 2,
            **played.metrics(),
            "evaluations": int(played.lengths.sum()),
        }

    def _examples(
        self, game: Rules, key: Array, played: Episodes, colours: np.ndarray, rewards: np.ndarray
    ) -> Examples:
        """Returns the learner's moves, weighted by how much better than usual their games went."""
        dataset = GameDataset.from_rows(*played)
        games, plies = dataset.locate(np.arange(len(dataset.actions)))
        own = np.flatnonzero(plies % 2 == colours[games])
        shuffled = np.random.default_rng(np.asarray(jax.random.key_data(key))).permutation(own)
        positions = np.resize(shuffled, self.optimizer.updates * self.optimizer.batch_size)
        baselines = np.bincount(colours, rewards) / np.bincount(colours)
        advantages = (rewards - baselines[colours])[games[positions]].astype(np.float32)
        examples = dataset.examples(game, positions)
        return examples.replace(
            policy=examples.policy * advantages[:, None], has_value=np.zeros(len(positions), bool)
        )


def sampling(model: Model) -> Policy:
    """Returns a policy as it plays in training: by its odds, and until the board is settled."""
    return Policy(evaluator=model, temperature=1.0, sensible=True, safe_pass=False)
