"""A pytree's arrays side by side in one array, which an accelerator writes with one kernel."""

import dataclasses
import functools
import itertools
import math
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.devices import is_cpu
from jaxgames.base.frozen import take


@functools.partial(
    jax.tree_util.register_dataclass, data_fields=["words"], meta_fields=["structure", "leaves"]
)
@dataclasses.dataclass(frozen=True)
class Packed:
    """Records under some leading axes, each as W words. A CPU keeps the pytree as it is."""

    words: Any  # uint32[..., W]
    structure: Any
    leaves: tuple[jax.ShapeDtypeStruct, ...]  # of one record

    @classmethod
    def of(cls, tree: Any, axes: int) -> Self:
        """Packs arrays whose first `axes` axes number the records."""
        if is_cpu():
            return cls(tree, None, ())
        arrays, structure = jax.tree.flatten(tree)
        words = [_to_words(array).reshape(*array.shape[:axes], -1) for array in arrays]
        leaves = tuple(jax.ShapeDtypeStruct(array.shape[axes:], array.dtype) for array in arrays)
        return cls(jnp.concatenate(words, axis=-1), structure, leaves)

    def read(self, *index: Any) -> Any:
        """Returns the records at an index. A leaf that is not used costs nothing."""
        if self.structure is None:
            return take(self.words, index)
        ends = list(itertools.accumulate(map(_width, self.leaves), initial=0))
        arrays = [
            _from_words(self.words[*index, ..., start:end], leaf)
            for leaf, (start, end) in zip(self.leaves, itertools.pairwise(ends), strict=True)
        ]
        return jax.tree.unflatten(self.structure, arrays)

    def write(self, index: tuple[Any, ...], records: Any) -> Self:
        """Returns these with `records` at an index, except where that is out of range."""
        new = records
        if self.structure is not None:
            new = self.of(records, jax.tree.leaves(records)[0].ndim - self.leaves[0].ndim).words
        words = jax.tree.map(lambda x, y: x.at[index].set(y, mode="drop"), self.words, new)
        return dataclasses.replace(self, words=words)


def _width(leaf: jax.ShapeDtypeStruct) -> int:
    return math.prod(leaf.shape) * max(1, leaf.dtype.itemsize // 4)


def _to_words(array: Array) -> Array:
    if array.dtype == bool:
        return array.astype(jnp.uint32)
    bits = lax.bitcast_convert_type(array, f"uint{8 * array.dtype.itemsize}")
    if array.dtype.itemsize == 8:
        return jnp.stack([bits.astype(jnp.uint32), (bits >> 32).astype(jnp.uint32)], axis=-1)
    return bits.astype(jnp.uint32)


def _from_words(words: Array, leaf: jax.ShapeDtypeStruct) -> Array:
    shape, unsigned = words.shape[:-1] + leaf.shape, f"uint{8 * leaf.dtype.itemsize}"
    if leaf.dtype == bool:
        return words.reshape(shape) != 0
    bits = words.astype(unsigned)
    if leaf.dtype.itemsize == 8:
        bits = bits[..., ::2] | bits[..., 1::2] << 32
    return lax.bitcast_convert_type(bits.reshape(shape), leaf.dtype)
