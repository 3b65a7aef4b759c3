"""The network of a `shortlist` agent learns the results of that agent's own playouts."""

from typing import Any, Literal, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent, decide_by_values, fold
from jaxgames.agents.shortlist import Shortlist
from jaxgames.core import Game
from jaxgames.frozen import Count, Fraction, Frozen
from jaxgames.learners.base import Loader
from jaxgames.learners.selfplay import keys_by_lane
from jaxgames.learners.sparring import Bouts
from jaxgames.learners.starts import Starts
from jaxgames.learners.value import Harvest, ValueLearner
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model
from jaxgames.settings import format_spec, values_of


class Listing(Frozen):
    """The `[shortlist]` section: the agent's settings."""

    length: Count = Shortlist.length
    playouts: Count = Shortlist.playouts
    epsilon: Fraction = Shortlist.epsilon


class PlayoutLearner(ValueLearner):
    """The paper learns from the move that is played, though all that are listed get playouts."""

    learn_from: Literal["played", "listed"] = "played"
    window: Count = 20
    network: Architecture = Architecture(kind="perceptron", channels=256, blocks=1)
    shortlist: Listing = Listing()
    starts: Starts = Starts()

    @property
    def examples_per_move(self) -> int:
        return 1 if self.learn_from == "played" else self.shortlist.length

    @property
    def default_agent(self) -> str:
        return format_spec("shortlist", values_of(self.shortlist))

    def prepare(self, game: Game, key: Array, loader: Loader) -> Self:
        learner = super().prepare(game, key, loader)
        return learner.replace(starts=self.starts.prepare(learner.adapt(game), key, loader))

    def harvest(
        self, game: Game, model: Model, rival: Agent | None, key: Array, bouts: Bouts
    ) -> tuple[Bouts, Harvest]:
        agent = Shortlist(evaluator=model, **values_of(self.shortlist))
        lane_keys = keys_by_lane(key, self.play.games)

        def move(bouts: Bouts, number: Array) -> tuple[Bouts, Any]:
            keys, states = fold(lane_keys, number), bouts.states.replace(past=None)
            results = agent.results(game, fold(keys, 0), bouts.states)
            played = decide_by_values(game, fold(keys, 1), states, results).action
            starts = self.starts.draw(fold(keys, 2))
            after, tally = self.play.advance(game, rival, fold(keys, 3), bouts, played, starts)

            taught = played[:, None]
            if self.learn_from == "listed":  # repeats the last, if a list is longer than the board
                ranks = jnp.minimum(jnp.arange(self.shortlist.length), game.num_actions - 1)
                taught = jnp.argsort(-results, axis=1)[:, ranks]
            reached = jax.vmap(jax.vmap(game.step, (None, 0)))(states, taught)
            value = -jnp.take_along_axis(results, taught, axis=1)
            has_value = jnp.isfinite(value) & ~reached.over
            evaluations = jax.vmap(game.candidates)(bouts.states).sum()
            value = jnp.where(has_value, value, 0)
            return after, Harvest(reached, value, has_value, tally, evaluations)

        return lax.scan(move, bouts, jnp.arange(self.play.moves, dtype=jnp.uint32))
