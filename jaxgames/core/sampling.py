"""Random keys for a batch of games, and choices among the moves that are allowed."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.core.position import Position

# Finite, so that a finished game, in which every move is masked, gives no NaN.
MASKED = jnp.finfo(jnp.float32).min
_MOST_DRAWS = 1024  # actions, up to which each gets a random number of its own


def seed_key(seed: int) -> Array:
    """Returns the key of a seed below 2**63. JAX's own drops the high bits without 64-bit types."""
    if seed < 2**31:
        return jax.random.key(seed)
    return jax.random.wrap_key_data(
        jnp.asarray(np.array(divmod(seed, 2**32), np.uint32)), impl="threefry2x32"
    )


def chance(key: Array, probability: ArrayLike, shape: tuple[int, ...] = ()) -> Array:
    """Draws bools that are True with a probability, the same with and without 64-bit types."""
    return jax.random.bernoulli(key, jnp.float32(probability), shape)


def below(key: Array, end: ArrayLike, shape: tuple[int, ...] = ()) -> Array:
    """Draws integers from 0 to `end - 1`, the same with and without 64-bit types."""
    return jax.random.randint(key, shape, 0, end, jnp.int32)


def draw(key: Array, probabilities: ArrayLike) -> Array:
    """Draws an index by its probability, the same with and without 64-bit types."""
    return quantile(jnp.asarray(probabilities), jax.random.uniform(key, (), jnp.float32))


def quantile(probabilities: Array, share: Array) -> Array:
    """Returns the index at which some probabilities add up to more than a `share` in [0, 1)."""
    indices = jnp.arange(len(probabilities), dtype=jnp.int32)
    starts = jnp.cumsum(probabilities) - probabilities
    return jnp.where((starts <= share) & (probabilities > 0), indices, 0).max()


def true_indices(mask: Array, ranks: Array) -> Array:
    """Returns the index of the mask's n-th True for each n in `ranks`, or else its length."""
    return jnp.minimum(set_bits(packed_mask(mask), ranks), len(mask))


def packed_mask(mask: Array) -> tuple[Array, Array]:
    """Returns a mask as words of 32 bits, and how many bits are set up to the end of each."""
    bits = jnp.pad(mask, (0, -len(mask) % 32)).reshape(-1, 32).astype(jnp.uint32)
    words = (bits << np.arange(32, dtype=np.uint32)).sum(axis=1, dtype=jnp.uint32)
    return words, jnp.cumsum(lax.population_count(words).astype(jnp.int32))


def set_bits(packed: tuple[Array, Array], ranks: Array) -> Array:
    """Does what `true_indices` does from a `packed_mask`, but may run past the mask's length."""
    words, ends = packed
    is_passed = ends <= ranks[:, None]
    places = is_passed.sum(axis=1, dtype=jnp.int32)
    left = ranks - (is_passed * ends).max(axis=1)
    # Binary search for the longest run of low bits that holds no more than `left` of them.
    found, bit = words.at[places].get(mode="clip"), jnp.zeros(len(ranks), jnp.uint32)
    for width in (16, 8, 4, 2, 1):
        below_it = lax.population_count(found << (32 - width - bit)).astype(jnp.int32)
        bit = jnp.where(below_it <= left, bit + width, bit)
    return 32 * places + bit.astype(jnp.int32)


def batch_keys(key: Array, states: Position) -> Array:
    """Gives [B] random keys for [B] `states`, from a `key` that is one key or already [B]."""
    if jnp.ndim(states.turn) != 1:
        raise ValueError("an agent acts on a batch: give the states exactly one leading axis")
    if not jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        key = jax.random.wrap_key_data(key)
    return key if key.ndim else jax.random.split(key, len(states.turn))


def indexed_keys(key: Array, count: int) -> Array:
    """Returns a key for each game, which depends neither on their number nor on devices."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, jnp.arange(count, dtype=jnp.uint32))


def fold(keys: Array, number: ArrayLike) -> Array:
    """Applies `jax.random.fold_in` to each key of a batch."""
    return jax.vmap(jax.random.fold_in, (0, None))(keys, number)


def mask_logits(logits: Array, allowed: Array) -> Array:
    """Makes logits safe for a softmax over the allowed moves, even where there are none.

    Args:
        logits: [..., A].
        allowed: bool[..., A].

    Returns:
        Logits whose largest allowed one is 0, and the lowest float32 on every other move.
    """
    highest = jnp.max(logits, axis=-1, keepdims=True, where=allowed, initial=-1e30)
    return jnp.where(allowed, jnp.maximum(logits - highest, -1e8), MASKED)


def first_maximum(scores: Array) -> Array:
    """Finds the `argmax` over the last axis by two plain reductions, which a CPU vectorises."""
    actions = jnp.arange(scores.shape[-1], dtype=jnp.int32)
    return jnp.where(scores == scores.max(axis=-1, keepdims=True), actions, actions[-1]).min(
        axis=-1
    )


def choose(key: Array, logits: Array, temperature: ArrayLike = 0.0) -> Array:
    """Samples from masked logits [A]. Temperature 0 takes the best, and breaks ties at random."""
    logits = logits - logits.max()
    cooled = jnp.where(logits < 0, logits / jnp.maximum(temperature, 0.0), 0.0)
    noise = jax.random.gumbel(key, logits.shape, jnp.float32)
    return jnp.argmax(jnp.where(logits > MASKED / 2, cooled + noise, -jnp.inf)).astype(jnp.int32)


def choose_any(keys: Array, allowed: Array) -> Array:
    """Draws a uniformly random action for each game, of those that `allowed` [B, A] marks."""
    if allowed.shape[1] > _MOST_DRAWS:
        ranks = jax.vmap(below)(keys, allowed.sum(axis=1, dtype=jnp.int32))
        return jax.vmap(true_indices)(allowed, ranks[:, None])[:, 0] % allowed.shape[1]
    return jax.vmap(choose)(keys, jnp.where(allowed, jnp.float32(0), MASKED))
