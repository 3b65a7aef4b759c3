"""The replay buffer: a ring of packed positions for each lane of self-play.

A position is written when it is played, and labelled when its game ends, in whichever iteration
that is. Until then it teaches the policy and gives no value target.
"""

from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.evaluators import for_mover
from jaxgames.frozen import Frozen, repeat, select, take
from jaxgames.state import State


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
    written: Array  # int64: positions that each lane has been given

    @classmethod
    def blank(cls, row: Examples, lanes: int, capacity: int) -> Self:
        """Rings with room for `capacity` examples like `row` in each lane."""
        return cls(rows=repeat(row, lanes, capacity), written=jnp.int64(0))

    @property
    def capacity(self) -> int:
        """The positions that a lane holds."""
        return self.rows.value.shape[1]

    def add(self, states: State, policy: Array, is_kept: Array) -> Self:
        """If `is_kept`, writes one unlabelled position in each lane, over the oldest."""
        cursor = self.written % self.capacity
        old = take(self.rows, (slice(None), cursor))
        new = jax.tree.map(jnp.zeros_like, old)
        new = new.replace(states=states.replace(past=None), policy=policy.astype(old.policy.dtype))

        def write(ring: Array, values: Array) -> Array:
            return lax.dynamic_update_index_in_dim(ring, values, cursor, axis=1)

        rows = jax.tree.map(write, self.rows, select(is_kept, new, old))
        return self.replace(rows=rows, written=self.written + is_kept)

    def credit(self, plies: Array, values: Array, decay: float) -> Self:
        """Adds each lane's value for Black to its waiting positions, less for each ply between."""
        rows = self.rows
        shares = self._is_waiting * decay ** jnp.maximum(plies[:, None] - rows.states.ply, 0)
        gains = for_mover(rows.states, shares * values[:, None]).astype(rows.value.dtype)
        return self.replace(rows=rows.replace(value=rows.value + gains))

    def label(self, states: State) -> Self:
        """In each lane whose game is over, the positions that were waiting become complete."""
        rows, is_due = self.rows, self._is_waiting & states.over[:, None]
        if rows.final_board is not None:
            final = take(states.by_colour(), (slice(None), None))
            rows = rows.replace(final_board=select(is_due, final, rows.final_board))
        return self.replace(rows=rows.replace(has_value=rows.has_value | is_due))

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

    @property
    def _is_waiting(self) -> Array:
        return ~self.rows.has_value & (jnp.arange(self.capacity) < self.written)

    def _read(self, lanes: Array, places: Array) -> Examples:
        examples = take(self.rows, (lanes, places))
        policy = examples.policy.astype(jnp.float32)
        return examples.replace(
            policy=policy / jnp.maximum(policy.sum(axis=1, keepdims=True), 1e-6),
            value=examples.value.astype(jnp.float32),
        )
