"""Games in which a learner meets itself or an agent. When one ends, the next starts."""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import Count, Frozen, SettingError, repeat, select
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.branches import afterstate
from jaxgames.core.play import step_all
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold
from jaxgames.training.selfplay import EpisodeStats
from jaxgames.training.types import Metrics

_SELF = "self"


class OpponentPlayState(NamedTuple):
    """The games in progress. They last from one iteration to the next."""

    states: Position  # [B]: the learner is to move, unless the opponent has just ended the game
    left: Position  # by the learner's last move, before any roll; over, if in an earlier game
    iteration: Array  # the one that comes next


class OpponentPlay(Frozen):
    """The `[play]` section. Against an agent, the learner is Black in the batch's even places."""

    games: Count = 1024  # played at once
    moves: Count = 32  # by the learner in each game, in each iteration
    opponent: str = _SELF
    later_opponent: str = ""  # takes over from iteration `later_from`
    later_from: Count = 1
    opponents: tuple[Agent, ...] = ()  # the agents that those name, once prepared

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.later_opponent and _SELF in (self.opponent, self.later_opponent):
            raise SettingError("later_opponent needs both opponents to be agents, and neither self")

    def prepare(self, find_agent: Callable[[str], Agent]) -> Self:
        """Returns the section with its opponents loaded."""
        specs = (self.opponent, self.later_opponent) if self.later_opponent else (self.opponent,)
        return self.replace(opponents=tuple(find_agent(spec) for spec in specs if spec != _SELF))

    def adapt(self, game: Rules) -> Rules:
        """Returns the game with what the opponents need. Refuses more games than would fit."""
        for opponent in self.opponents:
            game = opponent.adapt(game)
        size = bytes_of(jax.eval_shape(self.init, game)) + 32 * self.games * game.num_actions
        check_memory(4 * size, f"playing {self.games:,} games at once", "play.games")
        return game

    @jax.jit
    def init(self, game: Rules) -> OpponentPlayState:
        """Returns games that are over, so that the first `advance` starts new ones."""
        waiting = repeat(game._start().replace(over=jnp.bool(True)), self.games)
        return OpponentPlayState(waiting, waiting.replace(past=None), jnp.int32(1))

    def current_opponent(self, games: OpponentPlayState) -> Agent | None:
        """Returns the coming iteration's opponent, or None in self-play. Runs on the host."""
        if not self.opponents:
            return None
        return self.opponents[0] if games.iteration < self.later_from else self.opponents[-1]

    def advance(
        self,
        game: Rules,
        opponent: Agent | None,
        keys: Array,
        games: OpponentPlayState,
        actions: Array,
        starts: Position,
    ) -> tuple[OpponentPlayState, EpisodeStats]:
        """Makes the learner's move, or begins the next game from `starts`, and any replies."""
        left = jax.vmap(afterstate, (None, 0, 0))(game, games.states, actions)
        states = select(left.over, starts, step_all(game, keys, games.states, actions))
        if opponent is not None:
            states = self._after_replies(game, opponent, keys, states)
        has_ended = left.over & (left.ply > 0)
        outcomes = jnp.sign(jax.vmap(game.outcome)(left))
        stats = EpisodeStats(has_ended, left.ply * has_ended, outcomes * has_ended, left.forfeited)
        return OpponentPlayState(states, jax.vmap(game.without_past)(left), games.iteration), stats

    def _after_replies(
        self, game: Rules, opponent: Agent, keys: Array, states: Position
    ) -> Position:
        """Lets the opponent move in each game for as long as it has the turn."""

        def is_due(states: Position) -> Array:
            return ~states.over & (states.turn != np.arange(self.games) % 2)

        def reply(carry: tuple[Array, Position]) -> tuple[Array, Position]:
            keys, states = carry
            decision, _ = opponent.act(game, keys, states.replace(over=~is_due(states)))
            after = step_all(game, keys, states, decision.action)
            return fold(keys, 1), select(is_due(states), after, states)

        return lax.while_loop(lambda carry: is_due(carry[1]).any(), reply, (keys, states))[1]

    def metrics(self, stats: EpisodeStats) -> Metrics:
        """Sums up the games from `stats` [..., B]."""
        metrics = stats.metrics() | {"positions": self.games * self.moves}
        if self.opponents:
            own = np.asarray(stats.outcomes) * (1 - 2 * (np.arange(self.games) % 2))
            metrics["learner_score"] = stats._replace(outcomes=own).metrics()["black_score"]
        return metrics
