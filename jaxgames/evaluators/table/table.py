"""A value for each position, in an array or a hash table, as an evaluator."""

from collections.abc import Sequence
from typing import Any, Literal, Self, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen, repeat
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.config.settings import values_of
from jaxgames.core.position import Position, for_mover
from jaxgames.core.rules import Rules
from jaxgames.core.words import Word, as_stored, word
from jaxgames.evaluators.base import flat_logits
from jaxgames.evaluators.table import hashing
from jaxgames.evaluators.table.keys import array_index, full_key, key_words
from jaxgames.evaluators.trained import Trained
from jaxgames.games.placement.game import Game, require_stones

_MOST_ARRAY_POINTS = 12  # a million entries


class TableConfig(Frozen):
    """How a `Table` is laid out: a config's `[table]` section.

    Attributes:
        kind: `array` has an entry for every board of up to 12 points; `hash` suits any game.
        entries: The size of a hash table.
        symmetries: Whether a position of stones and its images share an entry.
    """

    kind: Literal["array", "hash"] = "hash"
    entries: Count = 65_536
    symmetries: bool = True

    def require_fits(self, game: Rules) -> None:
        """Refuses a `game` that such a table cannot hold."""
        if (
            self.kind == "array"
            and require_stones(game, "table.kind=array").num_points > _MOST_ARRAY_POINTS
        ):
            raise UsageError(
                f"an array holds boards of up to {_MOST_ARRAY_POINTS} points; use table.kind=hash"
            )
        if self.kind == "array" and cast(Game, game).passing == "free":
            raise UsageError("an array knows nothing of ko or passes; use table.kind=hash")
        check_memory(2 * bytes_of(jax.eval_shape(self.empty, game)), "the table", "table.entries")

    def empty(self, game: Rules) -> "Table":
        """Creates a table for `game` in which every position is worth 0."""
        is_hashed = self.kind == "hash"
        rows = self.entries if is_hashed else 2 * 3**game.num_points
        return Table(
            storage=self,
            before_chance=game.has_chance,
            values=jnp.zeros(rows, jnp.float32),
            visits=jnp.zeros(rows, jnp.float32),
            keys=word(jnp.zeros((rows, key_words(game)), jnp.uint32)) if is_hashed else None,
        )


class Table(Trained):
    """A value for each position, as the learner `td-table` makes and `jaxgames.load` opens.

    It prefers no move, and values a position that it has never met at 0.

    Attributes:
        storage: How it is laid out.
        values: float32[N], for the side to move.
        visits: float32[N], each entry's updates so far.
        keys: In a hash table, each entry's position.
    """

    storage: TableConfig
    values: Array
    visits: Array  # not integers, which could overflow
    keys: Word | None = None  # [N, words]

    def _expected_and_held(self, game: Rules) -> tuple[Any, Any]:
        return jax.eval_shape(self.storage.empty, game), self

    def batch(self, game: Rules, keys: Array, states: Position) -> tuple[Array, Array]:
        self._require_same_board(game)
        slots = self._codes(game, states)
        if self.keys is not None:
            slots = hashing.find(self.keys, slots, ~states.over)
        values = self.values.at[slots].get(mode="fill", fill_value=0)
        return repeat(flat_logits(game), len(values)), values

    @jax.jit
    def update(
        self,
        game: Rules,
        states: Position,
        targets: Array,
        wanted: Array,
        step_size: Array,
        step_decay: Array,
    ) -> tuple[Self, Array, Array]:
        """Moves some positions' values towards targets.

        An entry that n of the states share takes n steps towards their mean target, so none is
        lost and their order does not matter.

        Args:
            game: The rules.
            states: [B] positions.
            targets: float32[B], for the side to move.
            wanted: bool[B], which of them to learn from.
            step_size: The step is `step_size / (1 + step_decay * visits)`.
            step_decay: As above.

        Returns:
            The table, each state's error [B] before the update, and whether any found no room.
        """
        nowhere, slots, keys = len(self.values), self._codes(game, states), self.keys
        if keys is not None:
            keys, slots = hashing.insert(keys, slots, wanted)
        is_full = (wanted & (slots == nowhere)).any()
        slots = jnp.where(wanted, slots, nowhere)
        errors = jnp.where(wanted, targets - self.values[slots], 0)
        return self.replace(keys=keys)._step(slots, errors, step_size, step_decay), errors, is_full

    def after_game(self, game: Rules, states: Sequence[Position], outcome: float) -> Self:
        """Returns the table after TD(0) from the last of the `states` of one `game` to the first.

        In that order the first player's `outcome` reaches them all. The step is large, since a
        person plays few games, and constant, since a person changes strategy.
        """
        table, value, step = self, jnp.float32(outcome), np.float32(0.5)
        for state in (state for state in reversed(states) if not state.over):
            batch, target = repeat(state, 1), for_mover(state, value)
            table, errors, is_full = table.update(
                game, batch, target[None], ~batch.over, step, 0 * step
            )
            if is_full:
                raise UsageError("the table is full, so it cannot learn from this game")
            value = for_mover(state, target - (1 - step) * errors[0])
        return table

    def filled(self) -> int:
        """Counts the entries that have been updated."""
        return int(jnp.count_nonzero(self.visits))

    def __repr__(self) -> str:
        return f"Table({self.storage}, trained on {self.trained_on})"

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        columns = {"values": self.values, "visits": self.visits}
        keys = {} if self.keys is None else {"keys": as_stored(self.keys)}
        return {"table": values_of(self.storage)}, columns | keys

    def _codes(self, game: Rules, states: Position) -> Any:
        code = array_index if self.keys is None else full_key
        return jax.vmap(lambda state: code(game, state, self.storage.symmetries))(states)

    def _step(self, slots: Array, errors: Array, step_size: Array, step_decay: Array) -> Self:
        """Sorts equal slots into runs, and lets the first of each run write for all of it."""
        slots, errors = lax.sort((slots, errors), num_keys=1)
        places = jnp.arange(len(slots), dtype=jnp.int32)
        firsts = lax.cummax(jnp.where(slots != jnp.roll(slots, 1), places, 0))
        steps = step_size / (1 + step_decay * (self.visits[slots] + (places - firsts)))
        terms = jnp.stack([jnp.log1p(-steps), errors, jnp.ones_like(steps)], axis=1)
        log_kept, total_errors, counts = jax.ops.segment_sum(terms, firsts, len(slots)).T
        changes = -jnp.expm1(log_kept) * total_errors / counts
        written = jnp.where(places == firsts, slots, len(self.values))
        return self.replace(
            values=self.values.at[written].add(changes, mode="drop"),
            visits=self.visits.at[written].add(counts, mode="drop"),
        )
