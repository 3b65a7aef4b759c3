"""A learner's state as NumPy arrays by name, and back onto the devices that it came from."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxgames.base import hosts
from jaxgames.base.devices import distribute
from jaxgames.base.errors import UsageError
from jaxgames.core.words import as_stored, from_stored, is_halves
from jaxgames.storage import migrations


def to_arrays(state: Any) -> dict[str, np.ndarray]:
    """Returns a state's arrays by name. All hosts call this together."""
    state = jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, state)
    return {
        name: np.asarray(leaf) for name, leaf in _by_name(as_stored(hosts.on_host(state))).items()
    }


def outline(state: Any) -> Any:
    """Returns a state with only the shape and the place of each of its large arrays."""

    def shape_of(leaf: Any) -> Any:
        is_large = isinstance(leaf, jax.Array) and leaf.ndim and not _is_key(leaf)
        return (
            jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=leaf.sharding)
            if is_large
            else leaf
        )

    return jax.tree.map(shape_of, state)


def from_arrays(arrays: Mapping[str, np.ndarray], like: Any, is_whole: bool) -> Any:
    """Returns a pytree on the host, shaped as `like`. If it `is_whole`, it uses every array."""
    named = _by_name(like)
    arrays = migrations.checkpoint(arrays, named)
    unused, leaves = set(arrays), []
    for name, wanted in named.items():
        shape = (
            jax.eval_shape(jax.random.key_data, wanted).shape
            if _is_key(wanted)
            else np.shape(wanted)
        )
        if name not in arrays or arrays[name].shape != shape:
            found = f"of shape {arrays[name].shape}" if name in arrays else "missing"
            raise UsageError(f"{name} is {found}, where the learner's init has shape {shape}")
        unused.discard(name)
        leaves.append(_converted(arrays[name], wanted))
    if unused and is_whole:
        raise UsageError(f"it holds {min(unused)}, which the learner's init does not make")
    return jax.tree.unflatten(jax.tree.structure(like, is_leaf=is_halves), leaves)


def placed(state: Any, like: Any) -> Any:
    """Returns a state from `from_arrays`, with each array where `like` has it."""

    def place(leaf: Any, wanted: Any) -> Any:
        if isinstance(wanted, bool | int | float):
            return np.asarray(leaf).item()
        if not hasattr(wanted, "sharding"):
            return leaf
        if _is_key(wanted):
            return jax.random.wrap_key_data(leaf, impl=jax.random.key_impl(wanted))
        if len(wanted.sharding.device_set) > 1:
            return distribute(np.asarray(leaf), wanted.sharding)
        # A copy: JAX may otherwise adopt NumPy's buffer, which the learner then cannot donate.
        return jax.device_put(leaf, may_alias=False)

    return jax.tree.map(place, state, like)


def _by_name(state: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(state, is_leaf=is_halves)
    return {jax.tree_util.keystr(p, simple=True, separator=".") or "state": x for p, x in leaves}


def _converted(array: np.ndarray, wanted: Any) -> Any:
    """Counters differ in width between releases, and with and without 64-bit types."""
    is_counter = array.dtype.kind == "i" and hasattr(wanted, "dtype") and wanted.dtype.kind == "i"
    return array.astype(wanted.dtype) if is_counter else from_stored(array)


def _is_key(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
