"""Sets of points on a grid, packed into uint64 words.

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

Shape = tuple[int, int]
Words = tuple[Array, ...]

ORTHOGONAL = ((-1, 0), (0, -1), (0, 1), (1, 0))
DIAGONAL = ((-1, -1), (-1, 1), (1, -1), (1, 1))

_ZERO, _ONE = np.uint64(0), np.uint64(1)


@functools.partial(jax.tree_util.register_dataclass, data_fields=["words"], meta_fields=["shape"])
@dataclasses.dataclass(frozen=True, eq=False)
class Bitboard:
    """A set of points. `&`, `|`, `^`, `-` and `~` work as they do on sets."""

    words: Words
    shape: Shape

    @classmethod
    def from_grid(cls, grid: ArrayLike) -> Bitboard:
        """Packs bool[rows, columns]. A NumPy grid makes a constant, which costs nothing to use."""
        _require_x64()
        xp = jnp if isinstance(grid, Array) else np
        cells = xp.asarray(grid, dtype=bool)
        bits = xp.pad(cells.ravel(), (0, -cells.size % 64)).reshape(-1, 64).astype(np.uint64)
        words = (bits << np.arange(64, dtype=np.uint64)).sum(axis=1, dtype=np.uint64)
        return cls(tuple(words), cells.shape)

    @classmethod
    def point(cls, shape: Shape, index: ArrayLike) -> Bitboard:
        """The set of one point; empty if `index` is off the board, as a pass is."""
        full = _on_board(shape, 0, 0)
        index = jnp.asarray(index).astype(jnp.uint64)
        # XLA shifts by 64 or more to zero, and an index below the word wraps around to that.
        words = (lax.shift_left(_ONE, index - np.uint64(64 * i)) for i in range(len(full.words)))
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
        return self._map(lambda word, removed: word & ~removed, other)

    def __invert__(self) -> Bitboard:
        return self ^ _on_board(self.shape, 0, 0)

    def __bool__(self) -> bool:
        raise TypeError("a Bitboard has no truth value; use .any()")

    def any(self) -> Array:
        """Whether the set has a point."""
        return functools.reduce(operator.or_, self.words) != 0

    def count(self) -> Array:
        """The number of points, as int32."""
        return functools.reduce(operator.add, map(lax.population_count, self.words)).astype("int32")

    def when(self, condition: ArrayLike) -> Bitboard:
        """This set if `condition` holds, and otherwise the empty one."""
        return self._map(lambda word: jnp.where(condition, word, _ZERO))

    def shift(self, down: int, right: int) -> Bitboard:
        """Every point moved by a fixed step. Those that leave the board are dropped."""
        offset = down * self.shape[1] + right
        words = tuple(_read(self.words, 64 * i - offset) for i in range(len(self.words)))
        return Bitboard(words, self.shape) & _on_board(self.shape, down, right)

    def neighbours(self, steps: Sequence[tuple[int, int]] = ORTHOGONAL) -> Bitboard:
        """The points one step from a point of this set."""
        return union(self.shift(*step) for step in steps)

    def flood(self, within: Bitboard, steps: Sequence[tuple[int, int]] = ORTHOGONAL) -> Bitboard:
        """The points of `within` that are connected, through it, to a point of this set."""

        def grow(carry: tuple[Bitboard, Array]) -> tuple[Bitboard, Array]:
            reached, _ = carry
            frontier = reached.neighbours(steps) & within - reached
            return reached | frontier, frontier.any()

        seeds = self & within
        return lax.while_loop(lambda carry: carry[1], grow, (seeds, seeds.any()))[0]

    def first(self) -> Bitboard:
        """The set of the lowest-numbered point, or the empty set."""
        words, seen = [], jnp.uint64(0)
        for word in self.words:
            words.append(jnp.where(seen == 0, word & ~lax.sub(word, _ONE), _ZERO))
            seen = seen | word
        return Bitboard(tuple(words), self.shape)

    def index(self) -> Array:
        """The int32 number of the lowest point; `rows * columns`, the pass, for the empty set."""
        index = jnp.uint64(self.shape[0] * self.shape[1])
        for i, word in reversed(list(enumerate(self.words))):
            below = lax.population_count(~word & lax.sub(word, _ONE))
            index = jnp.where(word != 0, below + np.uint64(64 * i), index)
        return index.astype(jnp.int32)

    def pick(self, random_bits: Array) -> Array:
        """The number of a uniformly random point, given a random uint64; the pass if empty."""
        counts = [lax.population_count(word) for word in self.words]
        total = functools.reduce(operator.add, counts)
        rank = (random_bits >> np.uint64(32)) * total >> np.uint64(32)
        word, start, count = self.words[0], jnp.uint64(0), counts[0]
        for i in range(1, len(counts)):
            is_later = rank >= count
            rank = jnp.where(is_later, rank - count, rank)
            word = jnp.where(is_later, self.words[i], word)
            start = jnp.where(is_later, np.uint64(64 * i), start)
            count = jnp.where(is_later, counts[i], count)
        # Binary search for the longest run of low bits that holds no more than `rank` points.
        bit = jnp.zeros_like(rank)
        for width in (32, 16, 8, 4, 2, 1):
            longer = bit + np.uint64(width)
            bit = jnp.where(lax.population_count(word << (64 - longer)) <= rank, longer, bit)
        return jnp.where(total > 0, start + bit, self.shape[0] * self.shape[1]).astype(jnp.int32)

    def _map(self, function: Callable[..., Array], *others: Bitboard) -> Bitboard:
        return Bitboard(tuple(map(function, self.words, *(o.words for o in others))), self.shape)


def union(boards: Iterable[Bitboard]) -> Bitboard:
    """The points that are in any of the sets."""
    return functools.reduce(operator.or_, boards)


def unpack(words: Sequence[Array], count: int) -> Array:
    """bool[..., count]: the first bits of some words."""
    index, bits = np.arange(count), jnp.zeros(count, jnp.uint32)
    for half in range(-(-count // 32)):  # in halves, of which a vector holds twice as many
        mask = np.where(index // 32 == half, 1 << index % 32, 0).astype(np.uint32)
        bits |= (
            jnp.asarray(words[half // 2] >> np.uint64(32 * (half % 2))).astype(jnp.uint32)[
                ..., None
            ]
            & mask
        )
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
    """The inverse of `concatenate`."""
    points = shape[0] * shape[1]
    return [
        Bitboard(tuple(_read(words, k * points + start) for start in range(0, points, 64)), shape)
        & _on_board(shape, 0, 0)
        for k in range(count)
    ]


def scramble(word: Array) -> Array:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014): a bijection that mixes all 64 bits."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


def random_bits(seed: Array, counter: ArrayLike) -> Array:
    """Word number `counter` of a uint64 seed's stream: far cheaper than a draw from a key."""
    return scramble(seed + jnp.asarray(counter).astype(jnp.uint64) * np.uint64(0x9E3779B97F4A7C15))


def fingerprint(*boards: Bitboard) -> Array:
    """A uint64 hash of some sets, in which their order matters."""
    return digest([word for board in boards for word in board.words])


def digest(words: Sequence[Array]) -> Array:
    """A uint64 hash of some uint64 words."""
    return functools.reduce(lambda mixed, word: random_bits(mixed ^ word, 1), words, jnp.uint64(0))


def _read(words: Words, start: int) -> Array:
    """The 64 bits from `start` on, with zeros beyond either end."""
    i, offset = divmod(start, 64)
    parts = []
    if 0 <= i < len(words):
        parts.append(words[i] >> np.uint64(offset) if offset else words[i])
    if offset and 0 <= i + 1 < len(words):
        parts.append(words[i + 1] << np.uint64(64 - offset))
    return functools.reduce(operator.or_, parts) if parts else jnp.zeros_like(words[0])


def _on_board(shape: Shape, down: int, right: int) -> Bitboard:
    """The points that a step can reach without wrapping around an edge."""
    _require_x64()
    return _reachable(shape, down, right)


@functools.cache
def _reachable(shape: Shape, down: int, right: int) -> Bitboard:
    row, column = np.indices(shape)
    row, column = row - down, column - right
    return Bitboard.from_grid((row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1]))


def _require_x64() -> None:
    if jax.dtypes.canonicalize_dtype(np.uint64) != np.uint64:
        raise UsageError(
            "jax_enable_x64 is off, so JAX would cut bitboards to 32 bits; "
            "importing jaxgames switches it on, and it must stay on"
        )
