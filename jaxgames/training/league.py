"""Seats opponents from a pool in some games of self-play, and makes their moves."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent, checked_decision
from jaxgames.base.frozen import Frozen, take
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below, chance, draw, true_indices
from jaxgames.training.pool import Pool

NOBODY = -1  # the opponent in a game of self-play


class Seats(NamedTuple):
    """Whom the learner meets in each game, until it ends."""

    opponent: Array  # int32: its number in the pool, or NOBODY
    turn: Array  # int8: that on which the opponent moves


class League(Frozen):
    """The opponents for some moves of self-play.

    Attributes:
        agents: The pool's fixed opponents.
        pool: Its snapshots, which search as the learner does.
        chances: float32[N], each opponent's.
        share: Of the games that have one.
        turn: The opponents' side, or None for either.
    """

    agents: tuple[Agent, ...]
    pool: Pool
    chances: Array
    share: Any
    turn: int | None

    def seats(self, keys: Array) -> Seats:
        """Draws the opponent of a new game for each of [B] `keys`."""

        def seat(key: Array) -> Seats:
            share_key, opponent_key, turn_key = jax.random.split(key, 3)
            opponent = draw(opponent_key, self.chances)
            turn = below(turn_key, 2) if self.turn is None else self.turn
            return Seats(jnp.where(chance(share_key, self.share), opponent, NOBODY), jnp.int8(turn))

        return jax.vmap(seat)(keys)

    def moves(
        self, game: Rules, learner: Agent, keys: Array, states: Position, seats: Seats, own: Array
    ) -> Array:
        """Returns the learner's `own` [B] actions, with an opponent's wherever that is to move.

        Each opponent takes its games a few at a time, so many cost little more than one.
        """
        due = jnp.where(states.turn == seats.turn, seats.opponent, NOBODY)
        width = max(1, len(due) // (2 * len(self.chances)))

        def reply(agent: Agent, number: Any, actions: Array) -> Array:
            def to_some(chunk: Array, actions: Array) -> Array:
                games = true_indices(
                    due == number, chunk * width + jnp.arange(width, dtype="int32")
                )
                some = take(states, games)
                decision, _ = checked_decision(
                    agent, game, some, agent.act(game, keys[games], some)
                )
                return actions.at[games].set(decision.action, mode="drop")

            chunks = ((due == number).sum(dtype=jnp.int32) + width - 1) // width
            return lax.fori_loop(jnp.int32(0), chunks, to_some, actions)

        def as_snapshot(number: Array, actions: Array) -> Array:
            return reply(learner.replace(evaluator=self.pool.snapshot(number)), number, actions)

        for number, agent in enumerate(self.agents):
            own = reply(agent, number, own)
        if self.pool.room:
            own = lax.fori_loop(len(self.agents), len(self.chances), as_snapshot, own)
        return own
