"""Self-play on the device. A lane whose game ends starts the next at once."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.agents.base import Agent, Decision, fold
from jaxgames.core import Game
from jaxgames.devices import ONE_DEVICE, Devices
from jaxgames.evaluators import for_mover
from jaxgames.frozen import Count, Fraction, Frozen, Natural, NonNegative, repeat, select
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
    fast_moves: Natural = 0  # further moves, by a cheap search, whose positions are not kept
    td_lambda: Fraction | None = None  # mixes later search values into the value target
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
            value=jnp.int8(0) if self.td_lambda is None else jnp.float32(0),
            has_value=jnp.bool(False),
            final_board=None if self.final_board_weight is None else start.by_colour(),
        )
        replay = Replay.blank(row, self.games, self.capacity(game))
        return devices.split(Lanes(repeat(start, self.games), replay))

    @functools.partial(jax.jit, donate_argnames="lanes")
    def play(
        self,
        game: Game,
        agent: Agent,
        key: Array,
        lanes: Lanes,
        devices: Devices = ONE_DEVICE,
        fast: Agent | None = None,
    ) -> tuple[Lanes, Tally]:
        """One iteration's moves, with the `fast_moves` by the agent `fast`. Consumes `lanes`."""
        keys = keys_by_lane(key, self.games)
        # All lanes search alike at one time, which is random for each, as their games are apart.
        are_kept = jnp.arange(self.moves + self.fast_moves) < self.moves
        if self.fast_moves:
            are_kept = jax.random.permutation(jax.random.fold_in(key, 2**31), are_kept)
        shared, like = (self, game, agent, fast, are_kept), (lanes, Tally(keys, keys, keys))
        return devices.on_each(_play_lanes, shared, (keys, lanes), like)

    def _credit(self, replay: Replay, states: State, values: Array, outcomes: Array) -> Replay:
        """One move's part of the lambda-return, which at lambda 1 is the result alone."""
        decay = 1 if self.td_lambda is None else self.td_lambda
        gains = (1 - decay) * for_mover(states, values) + decay * outcomes
        return replay.credit(states.ply, gains, decay)


def _play_lanes(
    shared: tuple[SelfPlay, Game, Agent, Agent, Array], own: tuple[Array, Lanes]
) -> tuple[Lanes, Tally]:
    (selfplay, game, agent, fast, are_kept), (keys, lanes) = shared, own
    starts = repeat(game.init(), len(keys))

    def decide(keys: Array, states: State, memory: Any, is_kept: Array) -> tuple[Decision, Any]:
        if not selfplay.fast_moves:
            return agent.act(game, keys, states, memory)
        return lax.cond(
            is_kept,
            lambda: agent.act(game, keys, states, memory),
            lambda: (fast.act(game, keys, states)[0], memory),
        )

    def move(carry: tuple[Lanes, Any], number: Array) -> tuple[tuple[Lanes, Any], Tally]:
        ((states, replay), memory), is_kept = carry, are_kept[number]
        decision, memory = decide(fold(keys, number), states, memory, is_kept)
        after = jax.vmap(game.step)(states, decision.action)
        outcomes = jax.vmap(game.outcome)(after)
        replay = replay.add(states, decision.policy, is_kept)
        replay = selfplay._credit(replay, states, decision.value, outcomes).label(after)
        lanes = Lanes(select(after.over, starts, after), replay)
        return (lanes, memory), Tally(after.over, after.ply * after.over, outcomes)

    start = lanes, agent.blank_memory(game, lanes.states)
    (lanes, _), tallies = lax.scan(move, start, jnp.arange(len(are_kept), dtype=jnp.uint32))
    return lanes, Tally(*(column.sum(axis=0) for column in tallies))


def keys_by_lane(key: Array, count: int) -> Array:
    """A key for each lane, which depends neither on how many there are nor on their devices."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(count, dtype=jnp.uint32))
