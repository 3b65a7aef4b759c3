"""The devices of a run, as a mesh with one axis over which lanes and batches are spread."""

import dataclasses
import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Tree

_AXIS = "lanes"


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Devices:
    """Without a mesh, everything is on the default device, and the methods change nothing."""

    mesh: Mesh | None = None

    @classmethod
    def all(cls) -> Self:
        """Those of every host."""
        return cls(Mesh(np.array(jax.devices()), (_AXIS,)) if jax.device_count() > 1 else None)

    @property
    def count(self) -> int:
        """How many there are."""
        return 1 if self.mesh is None else self.mesh.size

    def require_divides(self, key: str, number: int) -> None:
        """Refuses a setting that cannot be shared out evenly."""
        if number % self.count:
            raise UsageError(
                f"{key} is {number}, which {self.count} devices cannot share evenly; make it a "
                f"multiple, such as {number + -number % self.count}, or show JAX fewer devices"
            )

    def split(self, tree: Tree) -> Tree:
        """Each array cut along its leading axis, with a part on each device. Scalars go to all."""
        return self._place(tree, _by_lane(tree))

    def copy(self, tree: Tree) -> Tree:
        """The whole of each array on every device."""
        return self._place(tree, jax.tree.map(lambda _: PartitionSpec(), tree))

    def on_each(self, function: Callable[..., Any], shared: Any, lanes: Any, like: Any) -> Any:
        """`function(shared, lanes)`, with each device on its own lanes and waiting for no other.

        The result has the structure of `like`, and is split as the lanes are.
        """
        if self.mesh is None:
            return function(shared, lanes)
        specs = {"in_specs": (PartitionSpec(), _by_lane(lanes)), "out_specs": _by_lane(like)}
        return jax.shard_map(function, mesh=self.mesh, check_vma=False, **specs)(shared, lanes)

    def _place(self, tree: Tree, specs: Any) -> Tree:
        def place(leaf: Any, spec: PartitionSpec) -> jax.Array:
            assert self.mesh is not None
            sharding = NamedSharding(self.mesh, spec)
            if isinstance(leaf, jax.core.Tracer):
                return jax.lax.with_sharding_constraint(leaf, sharding)
            whole = np.asarray(leaf)
            return jax.make_array_from_callback(whole.shape, sharding, lambda at: whole[at].copy())

        return tree if self.mesh is None else jax.tree.map(place, tree, specs)


ONE_DEVICE = Devices()


def _by_lane(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: PartitionSpec(*[_AXIS][: np.ndim(leaf)]), tree)


def usable_cores() -> int | None:
    """The CPU cores that this process may run on, if the system can tell."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def machine() -> str:
    """The device and the version of JAX."""
    device = jax.devices()[0].device_kind
    if device == "cpu":
        info = Path("/proc/cpuinfo")
        lines = info.read_text().splitlines() if info.exists() else []
        names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
        cores = usable_cores()
        name = names[0] if names else platform.processor()
        device = f"{name}, {cores} core{'s' * (cores != 1)}"
    return f"{device}, JAX {jax.__version__}"
