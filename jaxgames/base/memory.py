"""Refuses work that would not fit on the device, and keeps room in the process to compile."""

import contextlib
import contextvars
import gc
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import psutil

from jaxgames.base.errors import UsageError

_CGROUPS = Path("/sys/fs/cgroup")
_IS_FOR_HERE = contextvars.ContextVar("is_for_here", default=True)


def bytes_of(tree: Any) -> int:
    """Returns the size of a pytree of arrays, or of their shapes."""
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def capacity() -> int:
    """Returns the bytes that the default device has to offer."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return int(limit)
    return int(min(psutil.virtual_memory().available, *_cgroup_limits(), math.inf))


def check_memory(needed: int, what: str, settings: str) -> None:
    """Raises unless `needed` bytes fit, naming the `settings` that would lower the need."""
    if _IS_FOR_HERE.get() and needed > capacity():
        raise UsageError(
            f"{what} needs about {needed / 1e9:,.1f} GB, and the device has "
            f"{capacity() / 1e9:,.1f} GB; lower {settings}"
        )


@contextlib.contextmanager
def for_another_machine() -> Iterator[None]:
    """Makes a context in which `check_memory` refuses nothing."""
    token = _IS_FOR_HERE.set(False)
    try:
        yield
    finally:
        _IS_FOR_HERE.reset(token)


def _cgroup_limits() -> Iterator[int]:
    """Yields what a container or a job allows, in either version of Linux's control groups."""
    own = Path("/proc/self/cgroup")
    for line in own.read_text().splitlines() if own.exists() else []:
        _, controller, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents) if controller in ("", "memory") else ():
            name = "memory.limit_in_bytes" if controller else "memory.max"
            with contextlib.suppress(OSError, ValueError):  # missing, or "max"
                yield int((_CGROUPS / controller / folder / name).read_text())


def release_programs_if_crowded(share: float = 0.5) -> None:
    """Forgets compiled programs once the process holds this share of the mappings Linux allows.

    XLA maps each CPU kernel on its own, and crashes when a mapping is refused.
    """
    try:
        most = int(Path("/proc/sys/vm/max_map_count").read_text())
        held = Path("/proc/self/maps").read_bytes().count(b"\n")
    except OSError:
        return
    if held >= share * most:
        jax.clear_caches()
        gc.collect()
