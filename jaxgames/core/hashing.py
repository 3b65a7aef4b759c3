"""Hashes of positions, and cheap random bits. Stored tables depend on these: never change them."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxgames.core.bitboard import Bitboard
from jaxgames.core.words import Word, word


def scramble(bits: Word) -> Word:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014): a bijection that mixes all 64 bits."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def random_bits(seed: Word, counter: ArrayLike) -> Word:
    """Word number `counter` of a seed's stream: far cheaper than a draw from a key."""
    return scramble(word(jnp.asarray(counter)) * np.uint64(0x9E3779B97F4A7C15) + seed)


def fingerprint(*boards: Bitboard) -> Word:
    """A hash of some sets, in which their order matters."""
    return digest([bits for board in boards for bits in board.words])


def digest(words: Sequence[Word]) -> Word:
    """A hash of some words."""
    return functools.reduce(lambda mixed, bits: random_bits(mixed ^ bits, 1), words, word(0))
