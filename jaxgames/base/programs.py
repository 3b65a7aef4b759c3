"""Keeps compiled programs from one command to the next, so that a second start traces nothing.

JAX's own cache knows a program by its trace, which can take many seconds to make. Here it is known
by its function, its arguments' types and settings, JAX's configuration and the machine, and it is
used only while every module that was loaded when it was made is unchanged. That is all that decides
it only if none of the user's code runs, so the command line alone turns this on.
"""

import contextlib
import functools
import hashlib
import math
import os
import pickle
import platform
import sys
import tempfile
import uuid
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import serialize_executable

from jaxgames.base.cache import cache_folder
from jaxgames.base.devices import usable_cores

T = TypeVar("T")

_WORTH_CACHING = "jax_persistent_cache_min_compile_time_secs"

_loaded: dict[Hashable, Any] = {}
_kept_since: int | None = None  # nanoseconds


def keep(since: int | None) -> None:
    """Turns this on for a process that began at that time, in nanoseconds, or off with None."""
    global _kept_since
    _kept_since = since
    _loaded.clear()


def run(function: Callable[..., T], *arguments: Any) -> T:
    """Returns `function(*arguments)`, by a kept program if that is on. It must be a pure one."""
    if (key := _key(function, arguments)) is None:
        return function(*arguments)
    if key not in _loaded:
        with contextlib.suppress(Exception):  # as it is absent, stale or damaged
            _loaded[key] = serialize_executable.deserialize_and_load(*_read(key))
    if key not in _loaded:
        _loaded[key] = program = _compiled(function, arguments)
        _write(key, lambda: serialize_executable.serialize(program))
    result: T = _loaded[key](*arguments)
    return result


def eval_shape(function: Callable[..., Any], *arguments: Any) -> Any:
    """Returns what `jax.eval_shape` does, which is kept as programs are."""
    if (key := _key(function, arguments)) is None:
        return jax.eval_shape(function, *arguments)
    with contextlib.suppress(Exception):
        return _read(("shapes", key))
    shapes = jax.eval_shape(function, *arguments)
    _write(("shapes", key), lambda: shapes)
    return shapes


def _compiled(function: Callable[..., Any], arguments: Any) -> Any:
    """Compiles past JAX's cache, since a program from there is serialised without its kernels."""
    renamed = functools.wraps(function, updated=())(lambda *arguments: function(*arguments))
    renamed.__name__ += uuid.uuid4().hex
    lowered, usual = jax.jit(renamed).lower(*arguments), getattr(jax.config, _WORTH_CACHING)
    jax.config.update(_WORTH_CACHING, math.inf)
    try:
        return lowered.compile()
    finally:
        jax.config.update(_WORTH_CACHING, usual)


def _key(function: Callable[..., Any], arguments: Any) -> Hashable:
    """Returns what a call is known by, or None if it is not to be kept."""
    if _kept_since is None or not _is_one_cpu():
        return None
    leaves, structure = jax.tree.flatten(arguments)
    if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
        return None
    return function.__module__, function.__qualname__, structure, *map(jax.typeof, leaves)


def _is_one_cpu() -> bool:
    is_cached = jax.config.jax_enable_compilation_cache  # type: ignore[attr-defined]
    return is_cached and jax.device_count() == 1 and jax.default_backend() == "cpu"


def _path(key: Hashable) -> Path:
    machine = platform.node(), np.show_config("dicts")["SIMD Extensions"], usable_cores()
    settings = sorted(jax.config.values.items()), os.environ.get("XLA_FLAGS")
    text = repr((key, machine, settings, sys.executable, __file__))
    return cache_folder() / "programs" / hashlib.sha256(text.encode()).hexdigest()


def _read(key: Hashable) -> Any:
    with _path(key).open("rb") as file:
        if any(_stamp(name) != stamp for name, stamp in pickle.load(file).items()):
            raise LookupError("a module has changed")
        return pickle.load(file)


def _write(key: Hashable, content: Callable[[], Any]) -> None:
    with contextlib.suppress(Exception):  # which only makes the next start slower
        names = {vars(module).get("__file__") for module in list(sys.modules.values()) if module}
        stamps = {name: _stamp(name) for name in names if name and Path(name).is_file()}
        # A file that has changed since the start may not be what was imported.
        if max(changed for changed, _ in stamps.values()) < (_kept_since or 0):
            pickled, path = pickle.dumps(stamps) + pickle.dumps(content()), _path(key)
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(pickled)
            Path(file.name).replace(path)


def _stamp(name: str) -> tuple[int, int]:
    status = Path(name).stat()
    return max(status.st_mtime_ns, status.st_ctime_ns), status.st_size
