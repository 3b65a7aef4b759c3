"""A league as a config describes it: who plays against the learner, and how often."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import pydantic
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.devices import Devices
from jaxgames.base.frozen import Count, Fraction, Frozen, NonNegative, select
from jaxgames.config.specs import split_specs
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import indexed_keys
from jaxgames.networks.model import Model
from jaxgames.training.league import NOBODY, League, Seats
from jaxgames.training.pool import Pool
from jaxgames.training.selfplay import Trajectory
from jaxgames.training.types import Metrics


class LeagueState(NamedTuple):
    """What a league carries from one iteration to the next."""

    pool: Pool
    seats: Seats  # [B]
    iteration: Array  # those that are over


class Opponents(Frozen):
    """A config's `[opponents]` section. With no `agents` and no `snapshots`, all is self-play.

    Attributes:
        agents: Fixed opponents, as `jaxgames.agent` names them, with semicolons between them.
        snapshots: How many of the run's own earlier networks are kept as opponents.
        snapshot_every: Iterations from one of those to the next.
        share: Of the games that are played against an opponent.
        priority: An opponent's chance goes as its recent score to this power, so 0 draws evenly.
        side: The learner's in those games.
        players: The `agents`, once they are loaded.
    """

    agents: str = ""
    snapshots: Annotated[int, pydantic.Field(ge=0, le=1000)] = 0
    snapshot_every: Count = 5
    share: Fraction = 0.5
    priority: NonNegative = 0.0
    side: Literal["either", "first", "second"] = "either"
    players: tuple[Agent, ...] = ()

    @property
    def count(self) -> int:
        """The opponents that there is room for."""
        return len(split_specs(self.agents)) + self.snapshots

    def prepare(self, find_agent: Callable[[str], Agent]) -> Self:
        """Returns the section with its agents, which `find_agent` makes from their names."""
        return self.replace(players=tuple(map(find_agent, split_specs(self.agents))))

    def adapt(self, game: Rules) -> Rules:
        """Returns `game` with what the agents need in its states."""
        for player in self.players:
            game = player.adapt(game)
        return game

    def init(self, model: Model, key: Array, games: int) -> LeagueState:
        """Seats the opponents of so many `games` by a `key`. `model` is the first snapshot."""
        pool = Pool.create(model, self.snapshots, self.count - self.snapshots)
        state = Devices.current().copy(LeagueState(pool, None, jnp.int32(0)))  # type: ignore[arg-type]
        seats = self.league(state, model).seats(indexed_keys(key, games))
        return state._replace(seats=Devices.current().split(seats))

    @jax.jit
    def league(self, state: LeagueState, model: Model) -> League:
        """Returns the opponents after a `state`, among them the `model` if a snapshot is due."""
        pool, (number, since) = state.pool, divmod(state.iteration, self.snapshot_every)
        if self.snapshots:
            pool = select(since == 0, pool.with_snapshot(number, model), pool)
        return League(
            agents=self.players,
            pool=pool,
            chances=pool.chances(number + 1, self.priority),
            share=self.share,
            turn={"first": 1, "second": 0}.get(self.side),
        )

    def _ignored(self) -> list[str]:
        is_read = {"snapshot_every": self.snapshots, "priority": self.count > 1}
        is_read |= dict.fromkeys(("share", "side"), self.count)
        return [key for key in is_read if not is_read[key]]


@jax.jit
def results(pool: Pool, trajectory: Trajectory, seated: Seats) -> tuple[Pool, dict[str, Array]]:
    """Records the games that ended in [T, B] moves, and counts what `league_metrics` needs."""
    has_moved = (seated.opponent != NOBODY) & (trajectory.states.turn == seated.turn)
    points = (1 + jnp.sign(jnp.where(has_moved, 1, -1) * trajectory.reward)) / 2
    counts = trajectory.done & (seated.opponent != NOBODY)
    return pool.record(seated.opponent, points, counts), {
        "games": counts.sum(),
        "points": (points * counts).sum(),
        "by_snapshots": (has_moved & (seated.opponent >= pool.fixed)).sum(),
    }


def league_metrics(totals: dict[str, Array]) -> Metrics:
    """Returns the learner's score against its opponents, if any such game has ended."""
    games = int(totals["games"])
    return {"learner_score": 1 - float(totals["points"]) / games if games else None}
