"""The devices at hand, as a mesh with one axis over which games and batches are spread."""

import contextlib
import dataclasses
import os
import platform
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from jax.sharding import AbstractMesh, Mesh, NamedSharding, PartitionSpec

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Tree

_AXIS = "games"
_DEVICE_FILES = Path("/dev")


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Devices:
    """Without a mesh, everything is on the default device, and the methods change nothing."""

    mesh: Mesh | AbstractMesh | None = None

    @classmethod
    def current(cls) -> Self:
        """Returns the devices of every host, or just one under `jax.default_device`."""
        is_one = jax.device_count() == 1 or jax.config.jax_default_device is not None  # type: ignore[attr-defined]
        return cls(None if is_one else Mesh(np.array(jax.devices()), (_AXIS,)))

    @classmethod
    def sharing(cls, count: int) -> Self:
        """Returns the current devices if they can share so many evenly, and otherwise one."""
        return cls() if count % cls.current().count else cls.current()

    @classmethod
    def of(cls, tree: Any) -> Self:
        """Returns the devices over which some traced arrays are spread, if that was done here."""
        meshes = (jax.typeof(leaf).sharding.mesh for leaf in jax.tree.leaves(tree))
        return cls(next((mesh for mesh in meshes if mesh.auto_axes == (_AXIS,)), None))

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

    def split(self, tree: Tree, axis: int = 0) -> Tree:
        """Cuts each array along an axis, with a part on each device. Scalars go to all."""
        return self._place(tree, _along(tree, axis))

    def copy(self, tree: Tree) -> Tree:
        """Puts the whole of each array on every device."""
        return self._place(tree, jax.tree.map(lambda _: PartitionSpec(), tree))

    def on_each(
        self, function: Callable[..., Any], shared: Any, own: Any, axes: Sequence[int]
    ) -> Any:
        """Calls `function(shared, own)` on each device's part of `own`, waiting for no other.

        It returns a tuple of pytrees, each of which has the games on its one of `axes`.
        """
        if self.mesh is None:
            return function(shared, own)
        specs: dict[str, Any] = {
            "in_specs": (PartitionSpec(), _along(own, 0)),
            "out_specs": tuple(PartitionSpec(*[None] * axis, _AXIS) for axis in axes),
        }
        return jax.shard_map(function, mesh=self.mesh, check_vma=False, **specs)(shared, own)

    def _place(self, tree: Tree, specs: Any) -> Tree:
        def place(leaf: Any, spec: PartitionSpec) -> jax.Array:
            assert self.mesh is not None
            sharding = NamedSharding(self.mesh, spec)
            if isinstance(leaf, jax.core.Tracer):
                return jax.lax.with_sharding_constraint(leaf, sharding)
            return distribute(np.asarray(leaf), sharding)

        return tree if self.mesh is None else jax.tree.map(place, tree, specs)


def paced(tree: Tree) -> Tree:
    """Returns a program's results, after waiting for them if they are on several CPU devices.

    Those devices share one pool of threads. With dozens of programs queued, all of its threads can
    end up waiting in a collective or for room in the queue, and XLA then aborts the process.
    """
    first = jax.tree.leaves(tree)[0]
    is_spread = not isinstance(first, jax.core.Tracer) and len(first.sharding.device_set) > 1
    return jax.block_until_ready(tree) if is_spread and is_cpu() else tree


def distribute(whole: np.ndarray, sharding: jax.sharding.Sharding) -> jax.Array:
    """Returns an array that every host has, with each device given a copy of its part."""
    return jax.make_array_from_callback(whole.shape, sharding, lambda at: whole[at].copy())


def one_device(device: Any = None) -> contextlib.AbstractContextManager[Any]:
    """Makes a context in which `Devices.current` is one device, by default the default one."""
    if jax.device_count() == 1 or (device is None and jax.config.jax_default_device):  # type: ignore[attr-defined]
        return contextlib.nullcontext()
    return jax.default_device(device or jax.local_devices()[0])


def on_cpu() -> contextlib.AbstractContextManager[Any]:
    """Makes a context that puts nothing on an accelerator, so that JAX takes none of its memory."""
    has_cpu = "cpu" in (jax.config.jax_platforms or "cpu")  # type: ignore[attr-defined]
    return jax.default_device(jax.devices("cpu")[0]) if has_cpu else contextlib.nullcontext()


def _along(tree: Any, axis: int) -> Any:
    names = [*[None] * axis, _AXIS]
    return jax.tree.map(lambda leaf: PartitionSpec(*names[: np.ndim(leaf)]), tree)


def is_cpu() -> bool:
    """Tells whether to trace what is fastest on a CPU, or on an accelerator. Results agree."""
    return jax.default_backend() == "cpu"


def usable_cores() -> int | None:
    """Returns the CPU cores that this process may run on, if the system can tell."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def describe_devices(tree: Any) -> str:
    """Names the devices that hold some arrays, such as "4 x NVIDIA H100"."""
    arrays = (leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array))
    used = set().union(*(array.sharding.device_set for array in arrays)) or jax.devices()[:1]
    kind, hosts = next(iter(used)).device_kind, len({device.process_index for device in used})
    words = "the CPU" if kind == "cpu" and len(used) == 1 else f"{len(used)} x {kind}"
    words += f" on {hosts} hosts" * (hosts > 1)
    return words + f", of {jax.device_count()} devices" * (len(used) < jax.device_count())


def warn_of_an_idle_gpu() -> None:
    """Unless the user has hidden it from JAX, or chosen the CPU."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or jax.config.jax_platforms  # type: ignore[attr-defined]
    if is_cpu() and not is_hidden and any(_DEVICE_FILES.glob("nvidia[0-9]*")):
        warnings.warn(
            "this machine has an NVIDIA GPU that JAX does not use; install with the extra cuda13, "
            "or cuda12 for a driver below 580, or set JAX_PLATFORMS=cpu to choose the CPU",
            stacklevel=3,
        )


def machine() -> str:
    """Names the default device and the version of JAX, to record beside a measured time."""
    device = jax.devices()[0].device_kind
    if device == "cpu":
        info = Path("/proc/cpuinfo")
        lines = info.read_text().splitlines() if info.exists() else []
        names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
        cores = usable_cores()
        name = names[0] if names else platform.processor()
        device = f"{name}, {cores} core{'s' * (cores != 1)}"
    return f"{device}, JAX {jax.__version__}"
