"""Unsigned 64-bit words: uint64 arrays or, where `jax_enable_x64` is off, pairs of uint32 arrays.

Both take Python's operators and give the same bits, so rules and hashes are written once. Constants
beside a word may be `np.uint64`. Files always hold uint64.
"""

from __future__ import annotations

import dataclasses
import hashlib
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base.frozen import Off

Word = Any  # a uint64 array, or Halves

_32 = np.uint32(32)


def _bitwise(function: Callable[[Any, Any], Any]) -> Callable[[Halves, Any], Halves]:
    return lambda self, other: jax.tree.map(function, self, _halves(other))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Halves:
    """A word as two uint32 arrays of one shape."""

    low: Any
    high: Any

    __array_ufunc__ = None  # so that a NumPy constant on the left leaves the operation to us
    __iter__ = None  # JAX clamps an index, so iterating by index would never end
    __and__ = __rand__ = _bitwise(operator.and_)
    __or__ = __ror__ = _bitwise(operator.or_)
    __xor__ = __rxor__ = _bitwise(operator.xor)

    @property
    def shape(self) -> tuple[int, ...]:
        return jnp.shape(self.low)

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, index: Any) -> Halves:
        return Halves(self.low[index], self.high[index])

    def __invert__(self) -> Halves:
        return Halves(~self.low, ~self.high)

    def __eq__(self, other: Any) -> Any:
        difference = self ^ other
        return difference.low | difference.high == 0

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def __add__(self, other: Any) -> Halves:
        other = _halves(other)
        low = jnp.add(self.low, other.low)
        return Halves(low, jnp.add(self.high, other.high) + (low < self.low))

    def __sub__(self, other: Any) -> Halves:
        other = _halves(other)
        high = jnp.subtract(self.high, other.high) - (self.low < other.low)
        return Halves(jnp.subtract(self.low, other.low), high)

    def __mul__(self, other: Any) -> Halves:
        (a, b), (c, d) = (map(jnp.asarray, (x.low, x.high)) for x in (self, _halves(other)))
        # The high half of a * c, by long multiplication in 16-bit digits.
        first = (a >> 16) * (c & 0xFFFF) + ((a & 0xFFFF) * (c & 0xFFFF) >> 16)
        second = (a & 0xFFFF) * (c >> 16) + (first & 0xFFFF)
        return Halves(a * c, (a >> 16) * (c >> 16) + (first >> 16) + (second >> 16) + a * d + b * c)

    def __lshift__(self, count: Any) -> Halves:
        return Halves(*_shifted(operator.lshift, operator.rshift, self.low, self.high, count))

    def __rshift__(self, count: Any) -> Halves:
        return Halves(*_shifted(operator.rshift, operator.lshift, self.high, self.low, count)[::-1])


def is_native() -> bool:
    """Tells whether JAX has uint64 at present."""
    return bool(jax.dtypes.canonicalize_dtype(np.uint64) == np.uint64)


def word(number: ArrayLike) -> Word:
    """Integers as words, with negative ones wrapped around. NumPy's stay on the host."""
    if not is_native():
        return _halves(number)
    return (number if isinstance(number, Array) else np.asarray(number)).astype(np.uint64)[()]


def unsigned(number: Any) -> Array:
    """Converts a word below 2**32, or any integers, to the widest unsigned type that JAX has."""
    return jnp.asarray(number.low if isinstance(number, Halves) else number).astype(
        jax.dtypes.canonicalize_dtype(np.uint64)
    )


def join(low: Array, high: Array) -> Word:
    """Returns a word from two uint32 arrays."""
    return word(low) | word(high) << np.uint64(32)


def half(value: Word, which: int) -> Array:
    """Returns the low (0) or the high (1) bits, as uint32."""
    return unsigned(value >> np.uint64(32 * which)).astype(jnp.uint32)


def where(condition: ArrayLike, if_true: Word, if_false: Word = 0) -> Word:
    """Applies `jnp.where` to two words, or by default to a word and zero."""
    first, second = (x if isinstance(x, Halves | Array) else word(x) for x in (if_true, if_false))
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), first, second)


def population_count(value: Word) -> Array:
    """Counts the bits that are set, in the type that `unsigned` gives."""
    first, *rest = map(lax.population_count, jax.tree.leaves(value))
    return sum(rest, first)


def highest_bit(value: Word) -> Word:
    """Returns the word with only the highest of its bits, or zero."""
    if isinstance(value, Halves):
        zeros = jnp.where(value.high == 0, _32 + lax.clz(value.low), lax.clz(value.high))
    else:
        zeros = lax.clz(value)
    return word(np.uint64(2**63)) >> zeros


def random_word(key: Array) -> Word:
    """Draws one uniformly random word, the same with and without 64-bit types."""
    if is_native():
        return jax.random.bits(key, dtype=jnp.uint64)
    high, low = jax.random.key_data(jax.random.split(key, 1))[0, :2]  # the bits that JAX would join
    return Halves(low, high)


def is_halves(node: Any) -> bool:
    """Tells whether a node is a word in halves, so that `is_leaf` can keep it in one piece."""
    return isinstance(node, Halves)


def as_stored(tree: Any) -> Any:
    """Returns a pytree with each of its words as uint64, on the host if it had to be joined."""

    def stored(node: Any) -> Any:
        if not isinstance(node, Halves):
            return node
        return np.asarray(node.low, np.uint64) | np.asarray(node.high, np.uint64) << np.uint64(32)

    return jax.tree.map(stored, tree, is_leaf=is_halves)


def content_digest(tree: Any) -> str:
    """Returns 16 hex digits for a pytree's numbers at either width, or "" if it has none."""
    leaves = jax.tree.leaves(as_stored(tree), is_leaf=lambda node: isinstance(node, Off))
    numbers = b"".join(
        np.asarray(np.float32(0) if isinstance(x, Off) else x).tobytes() for x in leaves
    )
    return hashlib.sha256(numbers).hexdigest()[:16] if numbers else ""


def from_stored(array: np.ndarray) -> Any:
    """Undoes `as_stored`, for one array."""
    return word(array) if array.dtype == np.uint64 else array


def _halves(number: Any) -> Halves:
    if isinstance(number, Halves):
        return number
    if isinstance(number, Array):
        return Halves(number.astype(jnp.uint32), jnp.where(number < 0, ~np.uint32(0), np.uint32(0)))
    whole = np.asarray(number).astype(np.uint64)
    return Halves(whole.astype(np.uint32)[()], (whole >> np.uint64(32)).astype(np.uint32)[()])


def _shifted(forth: Any, back: Any, rear: Any, front: Any, count: Any) -> tuple[Any, Any]:
    """Returns both halves after a shift that carries bits from `rear` into `front`."""
    if isinstance(count, Array):
        # XLA shifts by 32 or more to zero, and a count below zero wraps around to that.
        n = count.astype(jnp.uint32)
        return forth(rear, n), forth(front, n) | back(rear, _32 - n) | forth(rear, n - _32)
    if count >= 32:
        return rear & np.uint32(0), forth(rear, np.uint32(count) - _32)
    k = np.uint32(count)
    return (forth(rear, k), forth(front, k) | back(rear, _32 - k)) if k else (rear, front)
