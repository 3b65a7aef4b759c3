"""The replay buffer: a ring on the device, in which the newest examples replace the oldest."""

import functools
import math
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, take
from jaxgames.core.position import Position
from jaxgames.core.sampling import below


class Replay(Frozen):
    """Holds any pytree of examples. It is immutable, so `add` returns a new buffer.

    Examples from self-play have two leading axes, [T, B]. Each of the B games then has a ring of
    its own, on the device that plays it. Examples with one leading axis share a single ring.

    Attributes:
        rows: The examples, as [rings, length, ...].
        written: How many each ring has been given.
        batch_axes: The leading axes of what `add` takes: 1 or 2.

    Example:
        ```python
        replay = Replay.like(examples, capacity=65536).add(examples)
        sample = replay.sample(key, 256)
        ```
    """

    rows: Any
    written: Array
    batch_axes: int = 2

    @classmethod
    def like(cls, examples: Any, capacity: int, *, batch_axes: int | None = None) -> Self:
        """Creates an empty buffer.

        Args:
            examples: A pytree of arrays, of which only the shapes and dtypes matter.
            capacity: The examples to keep in all, rounded down to a multiple of B.
            batch_axes: 2 for [T, B, ...], or 1 for [N, ...]. By default, as many as the positions
                among the examples have, or 1 if there are none.
        """
        nodes = jax.tree.leaves(examples, is_leaf=lambda node: isinstance(node, Position))
        axes = batch_axes or next((x.turn.ndim for x in nodes if isinstance(x, Position)), 1)
        leading = {leaf.shape[:axes] for leaf in jax.tree.leaves(examples)}
        if axes not in (1, 2) or [len(shape) for shape in leading] != [axes]:
            raise UsageError(
                f"examples should share one or two leading axes, not {sorted(leading)}"
            )
        rings = leading.pop()[1] if axes == 2 else 1
        if capacity < rings:
            raise UsageError(f"capacity should be at least {rings}, not {capacity}")
        row = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[axes:], x.dtype), examples)

        def empty() -> Any:
            shape = rings, capacity // rings
            rows = jax.tree.map(lambda x: jnp.zeros(shape + x.shape, x.dtype), row)
            return Devices.sharing(rings).split(
                cls(rows=rows, written=jnp.int32(0), batch_axes=axes)
            )

        return jax.jit(empty)()

    @property
    def length(self) -> int:
        """The examples that one ring holds."""
        return jax.tree.leaves(self.rows)[0].shape[1]

    @property
    def size(self) -> Array:
        """The examples that it holds at present."""
        return self._rings * jnp.minimum(self.written, self.length)

    @functools.partial(jax.jit, static_argnames="replacing")
    def add(self, examples: Any, replacing: int = 0) -> Self:
        """Returns the buffer with some examples written over its oldest.

        Args:
            examples: Shaped as those that it was made like, apart from their first axis.
            replacing: How many of their first rows are the buffer's newest over again, with
                better targets. Any of those that it never had are dropped.
        """
        if jax.tree.flatten(examples)[1:] != jax.tree.flatten(self.rows)[1:]:
            raise UsageError("these examples have other fields than the buffer was made for")
        count = len(jax.tree.leaves(examples)[0])
        first = max(0, count - self.length)
        times = self.written - replacing + jnp.arange(first, count, dtype=jnp.int32)
        places = jnp.where(times < 0, self.length, times % self.length)

        def write(ring: Array, new: Array) -> Array:
            by_ring = jnp.swapaxes(new, 0, 1) if self.batch_axes == 2 else new[None]
            if by_ring.shape != (len(ring), count, *ring.shape[2:]):
                wanted = (count, len(ring))[: self.batch_axes] + ring.shape[2:]
                raise UsageError(f"the buffer expects an array of shape {wanted}, not {new.shape}")
            return ring.at[:, places].set(by_ring[:, first:].astype(ring.dtype), mode="drop")

        rows = jax.tree.map(write, self.rows, examples)
        devices = Devices.of(self.rows) if self.batch_axes == 2 else Devices()
        return devices.split(self.replace(rows=rows, written=self.written + count - replacing))

    @functools.partial(jax.jit, static_argnames="count")
    def sample(self, key: Array, count: int) -> Any:
        """Draws examples with replacement, each as likely as any other.

        Each equal part of the batch comes from its own part of the rings. So every device draws
        from the rings that it holds, and the batch is the same on any number of devices.

        Args:
            key: One random key.
            count: How many.

        Returns:
            The pytree, with the one leading axis [count].
        """
        return self._take_nearby(*self._random_places(key, count))

    @functools.partial(jax.jit, static_argnames=("count", "length"))
    def sample_sequences(self, key: Array, count: int, length: int) -> tuple[Any, Array]:
        """Draws examples as `sample` does, each with those that came after it in its ring.

        Args:
            key: One random key.
            count: How many sequences.
            length: The examples in each. They may run on into the next game.

        Returns:
            The pytree, with the leading axes [count, length]; and bool[count, length], which is
            False where a sequence has run past the newest example.
        """
        rings, rows = (each[:, None] for each in self._random_places(key, count))
        later = jnp.arange(length, dtype=jnp.int32)
        is_stored = later <= (self.written - 1 - rows) % self.length
        return self._take_nearby(rings, (rows + later) % self.length), is_stored

    def newest(self, numbers: Array) -> Any:
        """Takes examples by their `numbers`: 0 to B - 1 are the last move's, and so on back."""
        return take(self.rows, self._places(numbers))

    def _random_places(self, key: Array, count: int) -> tuple[Array, Array]:
        ring_key, row_key = jax.random.split(key)
        parts = math.gcd(count, self._rings)
        width, filled = self._rings // parts, jnp.minimum(self.written, self.length)
        first = jnp.arange(count, dtype=jnp.int32) // (count // parts) * width
        return first + below(ring_key, width, (count,)), below(row_key, filled, (count,))

    def _places(self, numbers: Array) -> tuple[Array, Array]:
        """Returns the ring and the row of each example, numbered as in `newest`."""
        age, ring = divmod(numbers, self._rings)
        return ring, (self.written - 1 - age) % self.length

    def _take_nearby(self, rings: Array, rows: Array) -> Any:
        """Takes a batch in which each device's share lies in the rings that it holds."""
        devices = Devices.of(self.rows)
        if math.gcd(len(rings), self._rings) % devices.count:
            devices = Devices()

        def take_own(_: None, own: tuple[Any, Array, Array]) -> tuple[Any]:
            held, rings, rows = own
            return (take(held, (rings % (self._rings // devices.count), rows)),)

        return devices.on_each(take_own, None, (self.rows, rings, rows), axes=(0,))[0]

    @property
    def _rings(self) -> int:
        return len(jax.tree.leaves(self.rows)[0])
