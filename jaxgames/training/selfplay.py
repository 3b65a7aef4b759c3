"""Self-play on the device. When a game ends, the next starts in its place at once."""

import functools
import warnings
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.agents.base import Agent, checked_decision
from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, repeat, select
from jaxgames.base.hosts import on_host
from jaxgames.core.decision import require_room
from jaxgames.core.play import is_random, start_all, step_all
from jaxgames.core.position import Position, for_mover
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold, indexed_keys
from jaxgames.training.league import League, Seats
from jaxgames.training.types import Metrics

# Far from the small numbers that agents fold into their keys.
_REPLY, _SEAT = 2**30, 2**30 + 1


class Trajectory(Frozen):
    """T moves in each of B games. Values and rewards are for the side that makes the move.

    Its states are packed, and lack only the history that superko needs.

    Attributes:
        states: [T, B] positions before each move.
        action: int32[T, B].
        policy: float32[T, B, A], the agent's: in a search, the improved policy.
        value: float32[T, B], what the agent thought that the position was worth.
        reward: float32[T, B]: the result, from -1 to 1, if the move ends the game, or else 0.
        done: bool[T, B], whether it does. The next row then starts a new game.
        next_states: [T, B] positions after each move, which where `done` are the final ones.
    """

    states: Position
    action: Array
    policy: Array
    value: Array
    reward: Array
    done: Array
    next_states: Position

    @classmethod
    def empty(cls, game: Rules, moves: int, games: int) -> Self:
        """Creates placeholders, for their shapes, of so many `moves` in `games` of `game`."""
        state, zero = game._start().replace(past=None), jnp.float32(0)
        row = cls(
            states=state,
            action=jnp.int32(0),
            policy=jnp.zeros(game.num_actions, jnp.float32),
            value=zero,
            reward=zero,
            done=jnp.bool(False),
            next_states=state,
        )
        return repeat(row, moves, games)


class EpisodeStats(NamedTuple):
    """Of the games that have ended, as arrays to sum."""

    games: Array
    plies: Array
    outcomes: Array  # for Black
    forfeits: ArrayLike = 0

    def metrics(self) -> Metrics:
        """Sums them up on the host, and refuses games that an illegal move has ended."""
        games, plies, outcomes, forfeits = (np.sum(column).item() for column in on_host(self))
        if forfeits:
            raise UsageError(
                "a player has made an illegal move, as a search does where there are more legal "
                "ones than the game's max_legal"
            )
        return {
            "games": games,
            "game_length": plies / games if games else None,
            "black_score": (outcomes / games + 1) / 2 if games else None,
        }


def start(game: Rules, games: int, key: Array | None = None) -> Position:
    """Creates a batch of games at their start, spread over all devices.

    Under `jax.default_device`, or if the devices cannot share them evenly, they stay on one.

    Args:
        game: The rules.
        games: B, the number to play at once.
        key: One random key, for a game that starts by chance. By default, that of seed 0.

    Returns:
        [B] positions.
    """
    if games % (count := Devices.current().count) and games > count:
        warnings.warn(f"{count} devices cannot share {games} games, so one has all", stacklevel=2)
    return _start(game, games, Devices.sharing(games), jax.random.key(0) if key is None else key)


@functools.partial(jax.jit, static_argnames="moves")
def self_play(
    game: Rules,
    agent: Agent,
    key: Array,
    states: Position,
    moves: int,
    starts: Position | None = None,
) -> tuple[Position, Trajectory]:
    """Lets an agent play both sides for some moves in each game. A finished game starts again.

    Each game's random numbers depend only on the key and on its place in the batch, so the games
    are the same on any number of devices.

    Args:
        game: The rules.
        agent: Any agent. Give it noise, such as `gumbel_scale=1`, or all its games will be alike.
        key: One random key.
        states: [B] unfinished positions, from `start` or from the call before.
        moves: T, the moves to make in each game.
        starts: [B] unfinished positions, one for each place's new games. By default, the start.

    Returns:
        The [B] positions to go on from, and the [T, B] moves that were made.

    Example:
        ```python
        agent = search.Gumbel(evaluator=model, simulations=16, gumbel_scale=1.0)
        states, trajectory = self_play(game, agent, key, start(game, 256), moves=32)
        ```
    """
    return league_play(game, agent, key, states, moves, starts, None, None)[:2]


@functools.partial(jax.jit, static_argnames="moves")
def league_play(
    game: Rules,
    agent: Agent,
    key: Array,
    states: Position,
    moves: int,
    starts: Position | None,
    league: League | None,
    seats: Seats | None,
) -> tuple[Position, Trajectory, Any, Any]:
    """Does what `self_play` does, but a `league`'s opponents make the moves of their [B] `seats`.

    The agent still searches every position, so each has its targets. Also returns the [B] seats to
    go on with, and those of the [T, B] moves.
    """

    def play(shared: tuple[Any, ...], own: tuple[Any, ...]) -> tuple[Any, ...]:
        (game, agent, league), (keys, states, starts, seats) = shared, own
        if starts is None and not is_random(game):
            starts = start_all(game, keys)

        def move(carry: tuple[Position, Any, Any], number: Array) -> tuple[Any, Any]:
            states, memory, seats = carry
            answer = agent.act(game, move_keys := fold(keys, number), states, memory)
            decision, memory = checked_decision(agent, game, states, answer)
            if league:
                replies = fold(move_keys, _REPLY), states, seats, decision.action
                decision = decision._replace(action=league.moves(game, agent, *replies))
            after = step_all(game, move_keys, states, decision.action)
            step = Trajectory(
                states=states.replace(past=None),
                **decision._asdict(),
                reward=for_mover(states, jax.vmap(game.outcome)(after)) / game.max_outcome,
                done=after.over,
                next_states=after.replace(past=None),
            )
            fresh = start_all(game, move_keys) if starts is None else starts
            new = fresh, league and league.seats(fold(move_keys, _SEAT))
            following, seated = select(after.over, new, (after, seats))
            return (following, memory, seated), (step, seats)

        first, numbers = (states, agent.blank_memory(game, states), seats), jnp.arange(moves)
        (states, _, seats), (trajectory, seated) = lax.scan(move, first, jnp.uint32(numbers))
        return states, trajectory, seats, seated

    own = indexed_keys(key, len(states.turn)), states, starts, seats
    return Devices.of(states).on_each(play, (game, agent, league), own, axes=(0, 1, 0, 1))


def game_metrics(trajectory: Trajectory) -> Metrics:
    """Sums up the games that ended in a `trajectory`, on the host.

    Returns:
        Their number as `games`; their mean `game_length` and `black_score`, or None if there were
        none; and the moves that were made, as `positions`.
    """
    require_room(on_host(trajectory.action))
    return _stats(trajectory).metrics() | {"positions": trajectory.done.size}


@functools.partial(jax.jit, static_argnames="games")
def _start(game: Rules, games: int, devices: Devices, key: Array) -> Position:
    return devices.split(start_all(game, indexed_keys(key, games)))


@jax.jit
def _stats(trajectory: Trajectory) -> EpisodeStats:
    outcomes = for_mover(trajectory.states, jnp.sign(trajectory.reward))
    return EpisodeStats(trajectory.done, trajectory.next_states.ply * trajectory.done, outcomes)
