"""A value for each position, in an array or a hash table, as an evaluator."""

from typing import Literal, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen, repeat, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.evaluators.base import flat_logits
from jaxgames.evaluators.table import hashing
from jaxgames.evaluators.table.keys import array_index, full_key, key_words
from jaxgames.evaluators.trained import Trained

_MOST_ARRAY_POINTS = 12  # a million entries


class TableConfig(Frozen):
    """The `[table]` section."""

    kind: Literal["array", "hash"] = "hash"
    entries: Count = 65_536  # of a hash table; an array has one for every board
    symmetries: bool = True  # a position and its images share an entry

    def require_fits(self, game: Game) -> None:
        """Refuses a game that this cannot hold."""
        if self.kind == "array" and game.num_points > _MOST_ARRAY_POINTS:
            raise UsageError(
                f"an array holds boards of up to {_MOST_ARRAY_POINTS} points; use table.kind=hash"
            )
        if self.kind == "array" and game.passing == "free":
            raise UsageError("an array knows nothing of ko or passes; use table.kind=hash")
        check_memory(2 * bytes_of(jax.eval_shape(self.blank, game)), "the table", "table.entries")

    def blank(self, game: Game) -> "Table":
        """Every position worth 0, halfway between a loss and a win."""
        is_hashed = self.kind == "hash"
        rows = self.entries if is_hashed else 2 * 3**game.num_points
        return Table(
            storage=self,
            values=jnp.zeros(rows, jnp.float32),
            visits=jnp.zeros(rows, jnp.float32),
            keys=jnp.zeros((rows, key_words(game)), jnp.uint64) if is_hashed else None,
        )


class Table(Trained):
    """It prefers no move, and values a position that it has never met at 0."""

    storage: TableConfig
    values: Array  # [N], for the mover
    visits: Array  # [N]: updates so far, as float32, which cannot overflow
    keys: Array | None = None  # [N, words], in a hash table

    def __call__(self, game: Game, key: Array, state: State) -> tuple[Array, Array]:
        return take(self.batch(game, key[None], repeat(state, 1)), 0)

    def batch(self, game: Game, keys: Array, states: State) -> tuple[Array, Array]:
        self._require_same_board(game)
        slots = self._codes(game, states)
        if self.keys is not None:
            slots = hashing.find(self.keys, slots, ~states.over)
        values = self.values.at[slots].get(mode="fill", fill_value=0)
        return repeat(flat_logits(game), len(values)), values

    @jax.jit
    def update(
        self,
        game: Game,
        states: State,
        targets: Array,
        wanted: Array,
        step_size: Array,
        step_decay: Array,
    ) -> tuple[Self, Array, Array]:
        """Moves the `wanted` values towards their targets, by `step_size / (1 + decay * visits)`.

        An entry that n of the states share takes n steps towards their mean target, so none is
        lost and their order does not matter. Also returns each state's error before the update,
        and whether any found no room.
        """
        nowhere, slots, keys = len(self.values), self._codes(game, states), self.keys
        if keys is not None:
            keys, slots = hashing.insert(keys, slots, wanted)
        is_full = (wanted & (slots == nowhere)).any()
        slots = jnp.where(wanted, slots, nowhere)
        errors = jnp.where(wanted, targets - self.values[slots], 0)
        return self.replace(keys=keys)._step(slots, errors, step_size, step_decay), errors, is_full

    def filled(self) -> int:
        """The entries that have been updated."""
        return int(jnp.count_nonzero(self.visits))

    def __repr__(self) -> str:
        return f"Table({self.storage}, trained on {self.trained_on})"

    def _codes(self, game: Game, states: State) -> Array:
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
