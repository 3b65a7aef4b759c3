"""Plays a set of games from start to end, each move by the agent that a schedule names."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.devices import Devices, is_cpu
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import put, repeat, take
from jaxgames.base.hosts import on_host
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.training.selfplay import EpisodeStats
from jaxgames.training.types import Metrics

_CPU_WIDTH = 64


class Episodes(NamedTuple):
    """Games as rows of actions."""

    actions: np.ndarray  # int16[games, plies]
    lengths: np.ndarray  # int32[games]
    outcomes: np.ndarray  # int8[games]: for Black

    @classmethod
    def empty(cls, games: int, plies: int) -> "Episodes":
        """Makes room for games, all of no moves so far."""
        shapes = ((games, plies), jnp.int16), (games, jnp.int32), (games, jnp.int8)
        return cls(*(jnp.zeros(*shape) for shape in shapes))  # type: ignore[arg-type]

    def metrics(self) -> Metrics:
        """Returns what self-play logs of its games."""
        stats = EpisodeStats(np.ones_like(self.lengths), self.lengths, self.outcomes)  # type: ignore[arg-type]
        return stats.metrics() | {"positions": int(self.lengths.sum())}

    def with_batch(self, number: int, batch: "Episodes") -> "Episodes":
        """Returns these games with the `number`th of several equal batches written in."""
        start = number * len(batch.lengths)
        return Episodes(
            *(
                np.concatenate([old[:start], new.astype(old.dtype), old[start + len(new) :]])
                for old, new in zip(jax.device_get(self), batch, strict=True)
            )
        )


def play_episodes(
    game: Rules, key: Array, agents: Sequence[Agent], schedule: np.ndarray
) -> Episodes:
    """Plays whole games, where `schedule[game, ply]` is the index of the agent that moves.

    Each batch takes games that wait for one agent, so no network looks at a finished game or at
    another's move. A game's keys are its own, so it does not depend on what it is batched with.
    """
    count = len(schedule)
    width = min(count, _CPU_WIDTH) if is_cpu() else count
    devices = Devices.sharing(width)
    states = _start(game, count, devices)
    actions, plies = np.zeros(schedule.shape, np.int16), np.zeros(count, np.int32)
    while len(going := np.flatnonzero(~np.array(states.over))):
        if (np.array(states.turn)[going] != plies[going] % 2).any():
            raise UsageError(
                f"a move in {game.name} has kept the turn, and AlphaGo's stages of self-play need "
                "the sides to alternate; the learner alphazero does not"
            )
        going = going[np.argsort(plies[going], kind="stable")]  # so that all end about together
        movers = schedule[going, plies[going]]
        mover = int(np.bincount(movers).argmax())
        chosen = np.resize(going[movers == mover][:width], width).astype(np.uint32)
        moved = _move(game, agents[mover], key, states, chosen)
        # The host gathers the devices' parts: XLA can deadlock in many gathers at once on a CPU.
        after, actions[chosen, plies[chosen]] = on_host(moved) if devices.count > 1 else moved
        states = _replaced(states, chosen, after)
        plies[chosen] += 1
    return Episodes(actions, plies, np.asarray(_outcomes(game, states)).astype(np.int8))


@functools.partial(jax.jit, static_argnames="count")
def _start(game: Rules, count: int, devices: Devices) -> Position:
    return devices.copy(repeat(game.init(), count))


@jax.jit
def _move(
    game: Rules, agent: Agent, key: Array, states: Position, chosen: Array
) -> tuple[Position, Array]:
    """Returns the `chosen` games after a move, and its actions. No device waits for another."""

    def move(shared: tuple[Any, ...], chosen: Array) -> tuple[Position, Array]:
        game, agent, key, states = shared
        before, keys = take(states, chosen), jax.vmap(jax.random.fold_in, (None, 0))(key, chosen)
        decision, _ = agent.act(game, jax.vmap(jax.random.fold_in)(keys, before.ply), before)
        return jax.vmap(game.step)(before, decision.action), decision.action

    return Devices.of(states).on_each(move, (game, agent, key, states), chosen, axes=(0, 0))


@functools.partial(jax.jit, donate_argnames="states")
def _replaced(states: Position, chosen: Array, after: Position) -> Position:
    return Devices.of(states).copy(put(states, chosen, after))


@jax.jit
def _outcomes(game: Rules, states: Position) -> Array:
    return jax.vmap(game.outcome)(states)
