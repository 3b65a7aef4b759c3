"""Flat Monte Carlo: play each candidate move out at random, and choose the best mean result."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
import pydantic
from jax import Array

from jaxgames.agents.base import Agent, decide_by_values
from jaxgames.agents.successors import move_values
from jaxgames.base.frozen import SettingError
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, fold
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.rollout import Rollout

Playouts = Annotated[int, pydantic.Field(ge=1, le=1_000_000)]

_DEFAULT_PLAYOUTS = 32


class MonteCarlo(Agent):
    """Plays the move whose successor has the best mean over many evaluations.

    Attributes:
        evaluator: By default, one random playout.
        playouts: Evaluations for each of `game.candidates`. By default 32, and at most a million.
        budget: Or evaluations in all, shared evenly: at most 100 million.
    """

    evaluator: Evaluator = Rollout()
    playouts: Playouts | None = None
    budget: Annotated[int, pydantic.Field(ge=1, le=100_000_000)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.playouts and self.budget:
            raise SettingError("playouts (for each move) and budget (in all) cannot both be set")

    @jax.jit
    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, None]:
        keys = [fold(batch_keys(key, states), purpose) for purpose in range(3)]
        shares = jax.vmap(self.shares)(keys[0], jax.vmap(game.candidates)(states))
        most = self.budget or game.num_actions * (self.playouts or _DEFAULT_PLAYOUTS)
        means = move_values(self.evaluator, game, keys[1], states, shares, most, samples_rolls=True)
        return decide_by_values(game, keys[2], states, means), None

    def shares(self, key: Array, candidates: Array) -> Array:
        """Deals playouts, int[A], to `candidates`, bool[A]. `key` deals a budget's remainder."""
        if self.budget is None:
            return candidates.astype(int) * (self.playouts or _DEFAULT_PLAYOUTS)
        each, remainder = jnp.divmod(self.budget, jnp.maximum(candidates.sum(), 1))
        noise = jnp.where(candidates, jax.random.uniform(key, candidates.shape, jnp.float32), 2)
        return candidates * (each + (jnp.argsort(jnp.argsort(noise)) < remainder))
