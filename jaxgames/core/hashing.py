"""Hashes of positions, and cheap random bits. Stored tables depend on these: never change them."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.core.bitboard import Bitboard
from jaxgames.core.words import Word, unsigned, word


def scramble(bits: Word) -> Word:
    """Mixes all 64 bits by SplitMix64's finaliser (Steele, Lea and Flood, 2014), a bijection."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def random_bits(seed: Word, counter: ArrayLike) -> Word:
    """Returns word number `counter` of a seed's stream, far more cheaply than a key would."""
    return scramble(word(jnp.asarray(counter)) * np.uint64(0x9E3779B97F4A7C15) + seed)


def fingerprint(*boards: Bitboard) -> Word:
    """Returns a hash of some sets, in which their order matters."""
    return digest([bits for board in boards for bits in board.words])


def digest(words: Sequence[Word]) -> Word:
    """Returns a hash of some words."""
    return functools.reduce(lambda mixed, bits: random_bits(mixed ^ bits, 1), words, word(0))


def identity_words(tree: Any) -> Array:
    """Returns the bits of all of a pytree's arrays, as one row of the widest unsigned integers."""

    def as_integers(leaf: Array) -> Array:
        is_real = jnp.issubdtype(leaf.dtype, jnp.floating)
        return lax.bitcast_convert_type(leaf, f"uint{8 * leaf.itemsize}") if is_real else leaf

    return jnp.concatenate([unsigned(as_integers(jnp.ravel(x))) for x in jax.tree.leaves(tree)])


def row_hash(words: Array) -> Array:
    """Returns an unsigned hash of a row of unsigned integers."""
    return unsigned(random_bits(word(words), np.arange(len(words)))).sum()
