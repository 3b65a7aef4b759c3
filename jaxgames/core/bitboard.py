"""Sets of points on a grid, packed into 64-bit words.

Point `row * columns + column` is that bit of one long integer. Each word is an array of its own,
so under `vmap` the batch is the only axis, and every operation here is a plain vector instruction.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError
from jaxgames.core.words import (
    Word,
    half,
    is_halves,
    is_native,
    join,
    population_count,
    unsigned,
    where,
    word,
)

Shape = tuple[int, int]
Words = tuple[Word, ...]

ORTHOGONAL = ((-1, 0), (0, -1), (0, 1), (1, 0))
DIAGONAL = ((-1, -1), (-1, 1), (1, -1), (1, 1))

_ONE = np.uint64(1)


@functools.partial(jax.tree_util.register_dataclass, data_fields=["words"], meta_fields=["shape"])
@dataclasses.dataclass(frozen=True, eq=False)
class Bitboard:
    """A set of points on a board. `&`, `|`, `^`, `-` and `~` work as they do on sets.

    Point `row * columns + column` is one bit.

    Attributes:
        words: The bits, in a form that is private.
        shape: The board's rows and columns.
    """

    words: Words
    shape: Shape

    @classmethod
    def from_grid(cls, grid: ArrayLike) -> Bitboard:
        """Packs a `grid`, bool[rows, columns]. One in NumPy makes a constant."""
        xp = jnp if isinstance(grid, Array) else np
        cells = xp.asarray(grid, dtype=bool)
        width, dtype = (64, "uint64") if is_native() or xp is np else (32, "uint32")
        bits = xp.pad(cells.ravel(), (0, -cells.size % 64)).reshape(-1, width).astype(dtype)
        sums = (bits << np.arange(width, dtype=dtype)).sum(axis=1, dtype=dtype)
        words = map(word, sums) if width == 64 else map(join, sums[::2], sums[1::2])
        return cls(tuple(words), cells.shape)

    @classmethod
    def point(cls, shape: Shape, index: ArrayLike) -> Bitboard:
        """Makes the set of point `index` on a board of this `shape`; empty if it is off it."""
        full = _on_board(shape, 0, 0)
        index = unsigned(index)
        # XLA shifts by 64 or more to zero, and an index below the word wraps around to that.
        words = (word(1) << index - np.uint64(64 * i) for i in range(len(full.words)))
        return cls(tuple(words), shape) & full

    def to_grid(self) -> Array:
        """Unpacks to bool[..., rows, columns]."""
        bits = unpack(self.words, self.shape[0] * self.shape[1])
        return bits.reshape(bits.shape[:-1] + self.shape)

    def __and__(self, other: Bitboard) -> Bitboard:
        return self._map(operator.and_, other)

    def __or__(self, other: Bitboard) -> Bitboard:
        return self._map(operator.or_, other)

    def __xor__(self, other: Bitboard) -> Bitboard:
        return self._map(operator.xor, other)

    def __sub__(self, other: Bitboard) -> Bitboard:
        return self._map(lambda bits, removed: bits & ~removed, other)

    def __invert__(self) -> Bitboard:
        return self ^ _on_board(self.shape, 0, 0)

    def __bool__(self) -> bool:
        raise TypeError("a Bitboard has no truth value; use .any()")

    def any(self) -> Array:
        """Tells whether the set has a point."""
        return functools.reduce(operator.or_, self.words) != 0

    def count(self) -> Array:
        """Returns the number of points, as int32."""
        return functools.reduce(operator.add, map(population_count, self.words)).astype("int32")

    def when(self, condition: ArrayLike) -> Bitboard:
        """Returns this set if `condition` holds, and otherwise the empty one."""
        return self._map(lambda bits: where(condition, bits))

    def shift(self, down: int, right: int) -> Bitboard:
        """Moves every point `down` and `right` by Python ints, and drops those that leave."""
        offset = down * self.shape[1] + right
        words = tuple(_read(self.words, 64 * i - offset) for i in range(len(self.words)))
        return Bitboard(words, self.shape) & _on_board(self.shape, down, right)

    def neighbours(self, steps: Sequence[tuple[int, int]] = ORTHOGONAL) -> Bitboard:
        """Gives the points one of the `steps`, each (down, right), from a point of this set."""
        return union(self.shift(*step) for step in steps)

    def flood(self, within: Bitboard, steps: Sequence[tuple[int, int]] = ORTHOGONAL) -> Bitboard:
        """Gives the points of `within` that `steps` connect, through it, to one of this set."""

        def grow(carry: tuple[Bitboard, Array]) -> tuple[Bitboard, Array]:
            reached, _ = carry
            frontier = reached.neighbours(steps) & within - reached
            return reached | frontier, frontier.any()

        seeds = self & within
        return lax.while_loop(lambda carry: carry[1], grow, (seeds, seeds.any()))[0]

    def first(self) -> Bitboard:
        """Returns the set of the lowest-numbered point, or the empty set."""
        words, seen = [], word(0)
        for bits in self.words:
            words.append(where(seen == 0, bits & ~_less_one(bits)))
            seen = seen | bits
        return Bitboard(tuple(words), self.shape)

    def index(self) -> Array:
        """Returns the lowest point's int32 number, or for the empty set `rows * columns`."""
        index = unsigned(self.shape[0] * self.shape[1])
        for i, bits in reversed(list(enumerate(self.words))):
            below = population_count(~bits & _less_one(bits))
            index = jnp.where(bits != 0, below + np.uint64(64 * i), index)
        return index.astype(jnp.int32)

    def pick(self, random_bits: Word) -> Array:
        """Gives a uniformly random point's number, from 64 `random_bits`; the pass if empty."""
        counts = [population_count(bits) for bits in self.words]
        total = functools.reduce(operator.add, counts)
        rank = unsigned((random_bits >> np.uint64(32)) * total >> np.uint64(32))
        bits, start, count = self.words[0], unsigned(0), counts[0]
        for i in range(1, len(counts)):
            is_later = rank >= count
            rank = jnp.where(is_later, rank - count, rank)
            bits = where(is_later, self.words[i], bits)
            start = jnp.where(is_later, np.uint64(64 * i), start)
            count = jnp.where(is_later, counts[i], count)
        # Binary search for the longest run of low bits that holds no more than `rank` points.
        bit = jnp.zeros_like(rank)
        for width in (32, 16, 8, 4, 2, 1):
            longer = bit + np.uint64(width)
            bit = jnp.where(population_count(bits << (64 - longer)) <= rank, longer, bit)
        return jnp.where(total > 0, start + bit, self.shape[0] * self.shape[1]).astype(jnp.int32)

    def _map(self, function: Callable[..., Array], *others: Bitboard) -> Bitboard:
        if any(is_halves(board.words[0]) == is_native() for board in (self, *others)):
            raise UsageError(
                "jax_enable_x64 has been switched since this position was made; "
                "set it before the program makes any"
            )
        return Bitboard(tuple(map(function, self.words, *(o.words for o in others))), self.shape)


def union(boards: Iterable[Bitboard]) -> Bitboard:
    """Returns the points that are in any of the sets."""
    return functools.reduce(operator.or_, boards)


def unpack(words: Sequence[Word], count: int) -> Array:
    """Returns the first bits of some words, as bool[..., count]."""
    index, bits = np.arange(count), jnp.zeros(count, jnp.uint32)
    for part in range(-(-count // 32)):  # in halves, of which a vector holds twice as many
        mask = np.where(index // 32 == part, 1 << index % 32, 0).astype(np.uint32)
        bits |= half(words[part // 2], part % 2)[..., None] & mask
    return bits != 0


def concatenate(boards: Sequence[Bitboard]) -> Words:
    """Stores several sets end to end, without the spare bits of each one's last word."""
    points = boards[0].shape[0] * boards[0].shape[1]
    return tuple(
        functools.reduce(
            operator.or_,
            (
                _read(board.words, start - k * points)
                for k, board in enumerate(boards)
                if -64 < start - k * points < points
            ),
        )
        for start in range(0, len(boards) * points, 64)
    )


def split(words: Words, shape: Shape, count: int) -> list[Bitboard]:
    """Undoes `concatenate`."""
    points = shape[0] * shape[1]
    return [
        Bitboard(tuple(_read(words, k * points + start) for start in range(0, points, 64)), shape)
        & _on_board(shape, 0, 0)
        for k in range(count)
    ]


def _less_one(bits: Word) -> Word:
    return jax.tree.map(jnp.asarray, bits) - _ONE  # in JAX, since NumPy warns when 0 wraps around


def _read(words: Words, start: int) -> Word:
    """Returns the 64 bits from `start` on, with zeros beyond either end."""
    i, offset = divmod(start, 64)
    parts = []
    if 0 <= i < len(words):
        parts.append(words[i] >> np.uint64(offset) if offset else words[i])
    if offset and 0 <= i + 1 < len(words):
        parts.append(words[i + 1] << np.uint64(64 - offset))
    return (
        functools.reduce(operator.or_, parts) if parts else jax.tree.map(jnp.zeros_like, words[0])
    )


def _on_board(shape: Shape, down: int, right: int) -> Bitboard:
    """Returns the points that a step can reach without wrapping around an edge."""
    return _reachable(shape, down, right, is_native())


@functools.cache
def _reachable(shape: Shape, down: int, right: int, is_native: bool) -> Bitboard:
    row, column = np.indices(shape)
    row, column = row - down, column - right
    return Bitboard.from_grid((row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1]))
