"""Self-play on the device. A lane whose game ends starts the next at once."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.agents.base import Agent, fold
from jaxgames.core import Game
from jaxgames.devices import ONE_DEVICE, Devices
from jaxgames.frozen import Count, Frozen, NonNegative, repeat, select
from jaxgames.hosts import on_host
from jaxgames.learners.base import Metrics
from jaxgames.learners.replay import Examples, Replay
from jaxgames.memory import bytes_of, require_room
from jaxgames.state import State


class Lanes(NamedTuple):
    """The games in progress and their positions. It lasts from one iteration to the next."""

    states: State  # [B]
    replay: Replay


class Tally(NamedTuple):
    """Sums over the games that each lane finished, as [B]."""

    games: Array
    plies: Array
    outcomes: Array  # for Black

    def metrics(self) -> Metrics:
        """Over all lanes. Runs on the host."""
        games, plies, outcomes = (np.sum(column).item() for column in on_host(self))
        return {
            "games": games,
            "game_length": plies / games if games else None,
            "black_score": (outcomes / games + 1) / 2 if games else None,
        }


class SelfPlay(Frozen):
    """The `[selfplay]` section."""

    games: Count = 256  # lanes, played at once
    moves: Count = 32  # in each lane, in each iteration
    replay: Count = 65_536  # positions kept; raised, if need be, to what `capacity` requires
    one_pass: bool = False  # no replay: updates go through the iteration's own positions
    final_board_weight: NonNegative | None = None  # of the loss on predicting the last stones

    def capacity(self, game: Game) -> int:
        """Positions in each lane: so many that none goes before an update sees its label."""
        return max(self.replay // self.games, game.max_plies + self.moves)

    def require_room(self, game: Game) -> None:
        """Refuses a replay buffer that would not fit."""
        lanes = jax.eval_shape(self.init, game)
        require_room(bytes_of(lanes), "the replay buffer", "selfplay.replay or selfplay.games")

    @jax.jit
    def init(self, game: Game, devices: Devices = ONE_DEVICE) -> Lanes:
        """Every lane at the start of a game, and nothing in the buffer."""
        start = game.init()
        row = Examples(
            states=start.replace(past=None),
            policy=jnp.zeros(game.num_actions, jnp.float16),
            value=jnp.int8(0),
            has_value=jnp.bool(False),
            final_board=None if self.final_board_weight is None else start.by_colour(),
        )
        replay = Replay.blank(row, self.games, self.capacity(game))
        return devices.split(Lanes(repeat(start, self.games), replay))

    @functools.partial(jax.jit, donate_argnames="lanes")
    def play(
        self, game: Game, agent: Agent, key: Array, lanes: Lanes, devices: Devices = ONE_DEVICE
    ) -> tuple[Lanes, Tally]:
        """One iteration's moves. Consumes `lanes`."""
        keys = keys_by_lane(key, self.games)
        like = lanes, Tally(keys, keys, keys)
        return devices.on_each(self._play_lanes, (game, agent), (keys, lanes), like)

    def _play_lanes(
        self, shared: tuple[Game, Agent], own: tuple[Array, Lanes]
    ) -> tuple[Lanes, Tally]:
        (game, agent), (keys, lanes) = shared, own
        starts = repeat(game.init(), len(keys))

        def move(carry: tuple[Lanes, Any], number: Array) -> tuple[tuple[Lanes, Any], Tally]:
            (states, replay), memory = carry
            decision, memory = agent.act(game, fold(keys, number), states, memory)
            after = jax.vmap(game.step)(states, decision.action)
            outcomes = jax.vmap(game.outcome)(after)
            replay = replay.add(states, decision.policy).label(after, outcomes)
            lanes = Lanes(select(after.over, starts, after), replay)
            return (lanes, memory), Tally(after.over, after.ply * after.over, outcomes)

        start = lanes, agent.blank_memory(game, lanes.states)
        (lanes, _), tallies = lax.scan(move, start, jnp.arange(self.moves, dtype=jnp.uint32))
        return lanes, Tally(*(column.sum(axis=0) for column in tallies))


def keys_by_lane(key: Array, count: int) -> Array:
    """A key for each lane, which depends neither on how many there are nor on their devices."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(count, dtype=jnp.uint32))
