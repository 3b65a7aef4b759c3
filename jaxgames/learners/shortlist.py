"""The network of a `shortlist` agent learns the results of that agent's own playouts."""

import functools
from typing import Any, Literal, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent, decide_by_values
from jaxgames.agents.shortlist import Shortlist
from jaxgames.base.frozen import Count, Fraction, Frozen
from jaxgames.config.settings import values_of
from jaxgames.config.specs import format_spec
from jaxgames.core.branches import afterstate
from jaxgames.core.position import for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold, indexed_keys
from jaxgames.learners.base import Loader
from jaxgames.learners.starts import Starts
from jaxgames.learners.value_learner import ValueLearner, ValueTargets
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model
from jaxgames.training.opponent_play import OpponentPlayState


class ShortlistConfig(Frozen):
    """The `[shortlist]` section: the agent's settings."""

    length: Count = Shortlist.length
    playouts: Count = Shortlist.playouts
    epsilon: Fraction = Shortlist.epsilon


class PlayoutLearner(ValueLearner):
    """Teaches a `Shortlist`'s network the results of its own playouts: the learner `shortlist`.

    Its other fields are those of `NetworkTD`.

    Attributes:
        learn_from: The move that is `played`, as in the paper, or all that are `listed`.
        shortlist: The agent's settings.
        starts: The positions that games start from.
    """

    learn_from: Literal["played", "listed"] = "played"
    window: Count = 20
    network: Architecture = Architecture(
        kind="perceptron", features="mover+opponent", channels=256, blocks=1
    )
    shortlist: ShortlistConfig = ShortlistConfig()
    starts: Starts = Starts()

    @property
    def examples_per_move(self) -> int:
        return 1 if self.learn_from == "played" else self.shortlist.length

    @property
    def default_agent(self) -> str:
        return format_spec("shortlist", values_of(self.shortlist))

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        learner = super().prepare(game, key, loader)
        return learner.replace(starts=self.starts.prepare(learner.adapt(game), key, loader))

    def collect(
        self,
        game: Rules,
        model: Model,
        opponent: Agent | None,
        key: Array,
        games: OpponentPlayState,
    ) -> tuple[OpponentPlayState, ValueTargets]:
        agent = Shortlist(evaluator=model, **values_of(self.shortlist))
        game_keys = indexed_keys(key, self.play.games)

        def move(games: OpponentPlayState, number: Array) -> tuple[OpponentPlayState, Any]:
            keys, states = fold(game_keys, number), games.states.replace(past=None)
            results = agent.results(game, fold(keys, 0), games.states)
            played = decide_by_values(game, fold(keys, 1), states, results).action
            starts = self.starts.draw(fold(keys, 2))
            after, stats = self.play.advance(game, opponent, fold(keys, 3), games, played, starts)

            taught = played[:, None]
            if self.learn_from == "listed":  # repeats the last, if a list is longer than the board
                ranks = jnp.minimum(jnp.arange(self.shortlist.length), game.num_actions - 1)
                taught = jnp.argsort(-results, axis=1)[:, ranks]
            reached = jax.vmap(jax.vmap(functools.partial(afterstate, game), (None, 0)))(
                states, taught
            )
            value = jax.vmap(for_parent)(states, reached, jnp.take_along_axis(results, taught, 1))
            has_value = jnp.isfinite(value) & ~reached.over
            evaluations = jax.vmap(game.candidates)(games.states).sum()
            value = jnp.where(has_value, value, 0)
            return after, ValueTargets(reached, value, has_value, stats, evaluations)

        return lax.scan(move, games, jnp.arange(self.play.moves, dtype=jnp.uint32))
