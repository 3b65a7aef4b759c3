"""Self-play on the device. A lane whose game ends starts the next at once."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.base.devices import ONE_DEVICE, Devices
from jaxgames.base.frozen import Count, Frozen, NonNegative, repeat, select
from jaxgames.base.hosts import on_host
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.game import Game
from jaxgames.core.sampling import fold, indexed_keys
from jaxgames.core.state import State
from jaxgames.training.replay import Examples, Replay
from jaxgames.training.types import Metrics


class SelfPlayState(NamedTuple):
    """The games in progress and their positions. It lasts from one iteration to the next."""

    states: State  # [B]
    replay: Replay


class EpisodeStats(NamedTuple):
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

    def check_memory(self, game: Game) -> None:
        """Refuses a replay buffer that would not fit."""
        lanes = jax.eval_shape(self.init, game)
        check_memory(bytes_of(lanes), "the replay buffer", "selfplay.replay or selfplay.games")

    @jax.jit
    def init(self, game: Game, devices: Devices = ONE_DEVICE) -> SelfPlayState:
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
        return devices.split(SelfPlayState(repeat(start, self.games), replay))

    @functools.partial(jax.jit, donate_argnames="lanes")
    def play(
        self,
        game: Game,
        agent: Agent,
        key: Array,
        lanes: SelfPlayState,
        devices: Devices = ONE_DEVICE,
    ) -> tuple[SelfPlayState, EpisodeStats]:
        """One iteration's moves. Consumes `lanes`."""
        keys = indexed_keys(key, self.games)
        like = lanes, EpisodeStats(keys, keys, keys)
        return devices.on_each(self._play_lanes, (game, agent), (keys, lanes), like)

    def _play_lanes(
        self, shared: tuple[Game, Agent], own: tuple[Array, SelfPlayState]
    ) -> tuple[SelfPlayState, EpisodeStats]:
        (game, agent), (keys, lanes) = shared, own
        starts = repeat(game.init(), len(keys))

        def move(
            carry: tuple[SelfPlayState, Any], number: Array
        ) -> tuple[tuple[SelfPlayState, Any], EpisodeStats]:
            (states, replay), memory = carry
            decision, memory = agent.act(game, fold(keys, number), states, memory)
            after = jax.vmap(game.step)(states, decision.action)
            outcomes = jax.vmap(game.outcome)(after)
            replay = replay.add(states, decision.policy).label(after, outcomes)
            lanes = SelfPlayState(select(after.over, starts, after), replay)
            return (lanes, memory), EpisodeStats(after.over, after.ply * after.over, outcomes)

        start = lanes, agent.blank_memory(game, lanes.states)
        (lanes, _), stats = lax.scan(move, start, jnp.arange(self.moves, dtype=jnp.uint32))
        return lanes, EpisodeStats(*(column.sum(axis=0) for column in stats))
