"""Temporal differences: a position's target is the value of what its player reaches next.

After Sutton and Barto, "Reinforcement Learning: An Introduction", chapters 1, 6 and 12. Only
positions that the learner's moves leave are valued. Values here are Black's, so no sign alternates.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import Fraction, Frozen, repeat
from jaxgames.core.game import Game
from jaxgames.core.sampling import chance, choose_any, fold
from jaxgames.core.state import State, for_mover
from jaxgames.evaluators.base import evaluate
from jaxgames.training.opponent_play import OpponentPlay, OpponentPlayState
from jaxgames.training.selfplay import EpisodeStats


class TDTarget(NamedTuple):
    """What one move in each game teaches."""

    states: State  # left by the learner's move before
    target: Array  # for Black: the value of this move
    is_learnt: Array


class Exploration(Frozen):
    """The `[exploration]` section."""

    rate: Fraction = 0.1  # the chance of a random move
    learn: bool = False  # from those moves too, and so value the play that includes them

    def move(
        self,
        game: Game,
        play: OpponentPlay,
        agent: Agent,
        opponent: Agent | None,
        keys: Array,
        games: OpponentPlayState,
    ) -> tuple[OpponentPlayState, TDTarget, EpisodeStats]:
        """One move in each game, the agent's or a random one, and the reply."""
        states = games.states
        decision, _ = agent.act(game, fold(keys, 0), states)
        random = choose_any(fold(keys, 2), jax.vmap(game.legal)(states))
        explores = jax.vmap(chance, (0, None))(fold(keys, 1), self.rate)
        actions = jnp.where(explores, random, decision.action)
        is_greedy = (actions == decision.action) | states.over
        starts = repeat(game.init(), play.games)
        after, stats = play.advance(game, opponent, fold(keys, 3), games, actions, starts)

        target = for_mover(states, decision.value)
        if self.learn:
            _, reached = evaluate(agent.evaluator, game, fold(keys, 4), after.left)
            target = jnp.where(is_greedy, target, for_mover(after.left, reached))
        return (
            after,
            TDTarget(games.left, target, ~games.left.over & (is_greedy | self.learn)),
            stats,
        )


def lambda_returns(steps: TDTarget, trace: float) -> Array:
    """TD(lambda)'s targets for steps [T, B], in its forward view.

    A return stops at the end of the T moves, and before a step that is not learnt, as between
    two games.
    """

    def earlier(later: tuple[Array, Array], now: tuple[Array, Array]) -> tuple[tuple, Array]:
        (later_return, goes_on), (target, is_learnt) = later, now
        mixed = target + trace * goes_on * (later_return - target)
        return (mixed, is_learnt), mixed

    inputs = steps.target, steps.is_learnt
    beyond = jnp.zeros_like(steps.target[0]), jnp.zeros_like(steps.is_learnt[0])
    return lax.scan(earlier, beyond, inputs, reverse=True)[1]
