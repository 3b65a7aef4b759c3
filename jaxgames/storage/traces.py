"""Hashes of what JAX traces, which show any change to what some code computes."""

import contextlib
import functools
import hashlib
import importlib.metadata
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend import core

from jaxgames.base.devices import one_device

_TRACING_LIBRARIES = "jax", "jaxlib", "flax", "optax", "mctx", "chex", "numpy"
_CALLS_TO_THE_HOST = "pure_callback", "io_callback"
_making_context = threading.Lock()


class Tracer:
    """Traces functions afresh, and each only once for arguments of one structure.

    JAX would otherwise reuse a trace from before a global variable was changed.
    """

    def __init__(self) -> None:
        self._digests: dict[Hashable, str | None] = {}
        self._token = object()

    def digest(self, function: Callable[..., Any], *arguments: Any) -> str | None:
        """Returns the hash of `function(*arguments)` with its constants, or None if it has none.

        The arguments' own arrays and real numbers do not count.
        """
        leaves, structure = jax.tree.flatten(arguments)
        key = function, structure, tuple(map(np.shape, leaves))
        if key not in self._digests:
            self._digests[key] = None
            # Code that works on the host fails here, in ways of its own.
            with cached_apart(self._token), one_device(), contextlib.suppress(Exception):
                traced = jax.make_jaxpr(functools.partial(function))(*arguments)
                self._digests[key] = _digest(traced, {})
        return self._digests[key]


def cached_apart(version: Hashable) -> contextlib.AbstractContextManager[Any]:
    """Makes a context in which JAX reuses only the traces that were made for this `version`."""
    with _making_context:
        return _context()(version)


def environment() -> str:
    """Names all that changes a trace besides the user's code: versions, width and backend."""
    width = 64 if jax.config.jax_enable_x64 else 32  # type: ignore[attr-defined]
    return f"{_versions()}, {width} bits, {jax.default_backend()}"


@functools.cache
def _context() -> Any:
    return jax.make_user_context()


@functools.cache
def _versions() -> str:
    """Names the versions. Ours is a hash of our source, as every commit may trace differently."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    ours = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
    others = (f"{name} {importlib.metadata.version(name)}" for name in _TRACING_LIBRARIES)
    return ", ".join([f"jaxgames {ours}", *others])


def _digest(program: Any, known: dict[int, str]) -> str:
    """Hashes a jaxpr, whose printed form would leave out constants, and hold addresses."""
    if id(program) not in known:
        known[id(program)] = hashlib.sha256(repr([*_parts(program, known)]).encode()).hexdigest()
    return known[id(program)]


def _parts(program: Any, known: dict[int, str]) -> Iterator[Any]:
    jaxpr, numbers = getattr(program, "jaxpr", program), dict[Any, int]()

    def named(variable: Any) -> Any:
        if isinstance(variable, core.Literal):
            return _plain(np.asarray(variable.val), known)
        return numbers.setdefault(variable, len(numbers)), str(variable.aval)

    yield _plain(getattr(program, "consts", ()), known)
    yield [*map(named, [*jaxpr.constvars, *jaxpr.invars])]
    for step in jaxpr.eqns:
        if step.primitive.name in _CALLS_TO_THE_HOST:
            raise NotImplementedError("the trace does not show what a callback computes")
        yield step.primitive.name, _plain(step.params, known)
        yield [*map(named, [*step.invars, *step.outvars])]
    yield [*map(named, jaxpr.outvars)]


def _plain(value: Any, known: dict[int, str]) -> Any:
    if isinstance(value, core.Jaxpr | core.ClosedJaxpr):
        return _digest(value, known)
    if isinstance(value, Mapping):
        return [(key, _plain(value[key], known)) for key in sorted(value, key=str)]
    if isinstance(value, tuple | list):
        return [_plain(each, known) for each in value]
    if isinstance(value, jax.core.Tracer):
        return str(value.aval)
    if hasattr(value, "__array__") and not isinstance(value, type):
        is_key = jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
        array = np.asarray(jax.random.key_data(value) if is_key else value)
        return str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()
    is_plain = isinstance(value, int | float | str | np.dtype | None)
    return repr(value) if is_plain else type(value).__name__
