"""Times compiling, saving and rating apart from training, so that a run's costs are its own."""

import contextlib
import gc
import json
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax

from jaxgames.base.files import write_atomically
from jaxgames.storage import migrations

TIMES = "times.json"
ASIDE = ("compiling", "saving", "rating")

_COMPILING = "/jax/core/compile/"  # JAX's events for tracing, lowering and compiling
_listening = threading.local()  # a sweep's cells compile in threads of their own


class Stopwatch:
    """`seconds` of work, and `compiling` besides."""

    def __init__(self) -> None:
        self.seconds = self.compiling = self._compiling_since = self._collecting_since = 0.0
        self._depth = 0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Adds the time of what this thread does in the context."""
        outer, _listening.watch = getattr(_listening, "watch", None), self
        began, before = time.perf_counter(), self.compiling
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - began - (self.compiling - before)
            _listening.watch = outer

    def _begin_compiling(self) -> None:
        self._depth += 1
        if self._depth == 1:
            # Work that is still queued on the device would otherwise hide behind the compiler.
            device = jax.config.jax_default_device  # type: ignore[attr-defined]
            for array in jax.live_arrays():
                with contextlib.suppress(RuntimeError):  # donated meanwhile
                    if not isinstance(device, jax.Device) or device in array.devices():
                        array.block_until_ready()
            self._compiling_since = time.perf_counter()

    def _end_compiling(self) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.compiling += time.perf_counter() - self._compiling_since

    def _collect(self, phase: str) -> None:
        # A full collection of garbage can take a second, and it is tracing that brings one on.
        if phase == "start":
            self._collecting_since = time.perf_counter()
        elif self._depth == 0:
            self.compiling += time.perf_counter() - self._collecting_since


def read_times(run: Path) -> dict[str, float | None]:
    """Returns a run's seconds for each of `ASIDE`. Without `compiling`, training's include that."""
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
        saved = migrations.times(json.loads((run / TIMES).read_bytes()))
        return {name: saved[name] for name in ASIDE}
    return dict.fromkeys(ASIDE)


class Times:
    """The totals of a run, through all its resumes. One that is not known stays so."""

    def __init__(self, run: Path, is_new: bool) -> None:
        self._path = run / TIMES
        self._earlier: Mapping[str, float | None] = (
            dict.fromkeys(ASIDE, 0.0) if is_new else read_times(run)
        )
        self.totals = dict.fromkeys(ASIDE, 0.0)

    @contextlib.contextmanager
    def spending(self, name: str) -> Iterator[None]:
        """Counts the context's time under `name`, or as compiling."""
        watch = Stopwatch()
        try:
            with watch.running():
                yield
        finally:
            self.totals["compiling"] += watch.compiling
            self.totals[name] += watch.seconds

    def save(self) -> None:
        """Writes them."""
        totals = {
            name: None if earlier is None else round(earlier + self.totals[name], 3)
            for name, earlier in self._earlier.items()
        }
        write_atomically(self._path, json.dumps(totals))


def _on_start(event: str, *values: Any, **details: Any) -> None:
    if event.startswith(_COMPILING) and (watch := getattr(_listening, "watch", None)):
        watch._begin_compiling()


def _on_end(event: str, *values: Any, **details: Any) -> None:
    if event.startswith(_COMPILING) and (watch := getattr(_listening, "watch", None)):
        watch._end_compiling()


def _on_collection(phase: str, details: dict[str, int]) -> None:
    if details["generation"] == 2 and (watch := getattr(_listening, "watch", None)):
        watch._collect(phase)


gc.callbacks.append(_on_collection)
jax.monitoring.register_scalar_listener(_on_start)
jax.monitoring.register_event_time_span_listener(_on_end)
