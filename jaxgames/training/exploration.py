"""Temporal differences: a position's target is the value of what its player reaches next.

After Sutton and Barto, "Reinforcement Learning: An Introduction", chapters 1, 6 and 12. Only
positions that the learner's moves leave are valued, before any roll of the dice. Values here are
the first player's, so no sign alternates.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import Fraction, Frozen
from jaxgames.core.decision import Decision
from jaxgames.core.play import start_all, with_exploration
from jaxgames.core.position import Position, for_mover
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold
from jaxgames.evaluators.base import Evaluator, afterstate_values
from jaxgames.training.opponent_play import OpponentPlay, OpponentPlayState
from jaxgames.training.selfplay import EpisodeStats
from jaxgames.training.targets import lambda_returns


class TDTarget(NamedTuple):
    """What one move in each game teaches."""

    states: Position  # left by the learner's move before
    target: Array  # for Black: the value of this move
    is_learnt: Array


class Exploration(Frozen):
    """The `[exploration]` section."""

    rate: Fraction = 0.1  # the chance of a random move
    learn: bool = False  # from those moves too, and so value the play that includes them

    def move(
        self,
        game: Rules,
        play: OpponentPlay,
        evaluator: Evaluator,
        decision: Decision,
        opponent: Agent | None,
        keys: Array,
        games: OpponentPlayState,
    ) -> tuple[OpponentPlayState, TDTarget, EpisodeStats]:
        """Plays one move in each game, the `decision`'s or a random one, and the reply."""
        states = games.states
        actions, explores = with_exploration(game, keys, states, decision.action, self.rate)
        starts = start_all(game, keys)
        after, stats = play.advance(game, opponent, fold(keys, 3), games, actions, starts)

        target = for_mover(states, decision.value)
        if self.learn:
            is_greedy = (actions == decision.action) | states.over
            reached = afterstate_values(evaluator, game, fold(keys, 4), after.left)
            target = jnp.where(is_greedy, target, for_mover(after.left, reached))
        # The draw alone decides. Keeping a random move that was also best would favour the rolls
        # and replies that leave few moves, or none.
        is_learnt = ~games.left.over & (~explores | self.learn)
        return after, TDTarget(games.left, target, is_learnt), stats


def td_returns(steps: TDTarget, td_lambda: float) -> Array:
    """Returns TD(lambda)'s targets for steps [T, B]. A step that is not learnt ends one."""
    return lambda_returns(steps.target, td_lambda * jnp.roll(steps.is_learnt, -1, axis=0))
