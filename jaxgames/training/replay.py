"""The replay buffer: a ring of packed positions for each lane of self-play.

A position is written when it is played, and labelled when its game ends, in whichever iteration
that is. Until then it teaches the policy and gives no value target.
"""

from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.frozen import Frozen, repeat, select, take
from jaxgames.core.state import State, for_mover


class Examples(Frozen):
    """Positions with their targets, under any leading axes."""

    states: State
    policy: Any  # [..., A], or None where only values are learnt
    value: Array  # for the mover
    has_value: Array  # bool
    final_board: Any = None  # Black's and White's stones when the game ended, if they are kept


class Replay(Frozen):
    """Every lane plays one move at a time, so all rings share one cursor."""

    rows: Examples  # [B, capacity]
    written: Array  # int64: moves that each lane has made

    @classmethod
    def blank(cls, row: Examples, lanes: int, capacity: int) -> Self:
        """Rings with room for `capacity` examples like `row` in each lane."""
        return cls(rows=repeat(row, lanes, capacity), written=jnp.int64(0))

    @property
    def capacity(self) -> int:
        """The positions that a lane holds."""
        return self.rows.value.shape[1]

    def add(self, states: State, policy: Array) -> Self:
        """Writes one unlabelled position in each lane, over the oldest."""
        blank = jax.tree.map(jnp.zeros_like, take(self.rows, (slice(None), 0)))
        new = blank.replace(states=states.replace(past=None), policy=policy)

        def write(ring: Array, values: Array) -> Array:
            cursor = self.written % self.capacity
            return lax.dynamic_update_index_in_dim(ring, values.astype(ring.dtype), cursor, axis=1)

        return self.replace(rows=jax.tree.map(write, self.rows, new), written=self.written + 1)

    def label(self, states: State, outcomes: Array) -> Self:
        """In each lane whose game is over, gives its end to the positions that were waiting."""
        rows = self.rows
        is_due = states.over[:, None] & ~rows.has_value & (jnp.arange(self.capacity) < self.written)
        value = for_mover(rows.states, outcomes.astype(jnp.int8)[:, None])
        rows = rows.replace(
            value=jnp.where(is_due, value, rows.value), has_value=rows.has_value | is_due
        )
        if rows.final_board is not None:
            final = take(states.by_colour(), (slice(None), None))
            rows = rows.replace(final_board=select(is_due, final, rows.final_board))
        return self.replace(rows=rows)

    def sample(self, key: Array, count: int) -> Examples:
        """Uniformly random examples, with float32 targets."""
        lane_key, row_key = jax.random.split(key)
        filled = jnp.minimum(self.written, self.capacity)
        lane = jax.random.randint(lane_key, (count,), 0, len(self.rows.value), jnp.int32)
        return self._read(lane, jax.random.randint(row_key, (count,), 0, filled, jnp.int32))

    def newest(self, numbers: Array) -> Examples:
        """Examples by number, counted through each lane's newest, and then on back in time."""
        age, lane = divmod(numbers, len(self.rows.value))
        return self._read(lane, (self.written - 1 - age) % self.capacity)

    def _read(self, lanes: Array, places: Array) -> Examples:
        examples = take(self.rows, (lanes, places))
        policy = examples.policy.astype(jnp.float32)
        return examples.replace(
            policy=policy / jnp.maximum(policy.sum(axis=1, keepdims=True), 1e-6),
            value=examples.value.astype(jnp.float32),
        )
