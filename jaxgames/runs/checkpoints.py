"""Checkpoints: a learner's whole state, by orbax, with the metrics that led up to it.

A checkpoint is written under another name and then renamed, so one that exists was complete. Its
checksums show whether it still is.
"""

import contextlib
import hashlib
import json
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.base.files import PARTIAL, flush, require_space
from jaxgames.base.memory import bytes_of
from jaxgames.runs.arrays import from_arrays
from jaxgames.runs.metrics import Row
from jaxgames.storage import migrations

_CHECKSUMS, _METRICS, _STATE = "checksums.json", "metrics.json", "state"
_ORBAX_OVERHEAD = 2**20  # bytes


class Checkpoints:
    """A run's `checkpoints/`, with a folder for each, named by its iteration."""

    def __init__(self, run: Path, keep: int) -> None:
        self._folder = run.absolute() / "checkpoints"
        self._keep = keep

    def iterations(self) -> list[int]:
        """Lists the iterations that have a checkpoint, oldest first."""
        return sorted(int(path.name) for path in self._folder.glob("*") if path.name.isdecimal())

    def save(self, arrays: dict[str, np.ndarray], rows: list[Row]) -> None:
        """Adds a state's arrays as those of iteration `len(rows)`, and then drops the oldest."""
        path = self._path(len(rows))
        partial = path.with_suffix(PARTIAL)
        self._sweep()
        try:
            partial.mkdir(parents=True)
            # Orbax meets a full disk in its own threads, which then print pages of tracebacks.
            require_space(partial, bytes_of(arrays) + _ORBAX_OVERHEAD)
            with _plainly_named(partial) as plain:
                _orbax().save(plain / _STATE, arrays)
            (partial / _METRICS).write_text(json.dumps(rows))
            (partial / _CHECKSUMS).write_text(json.dumps(_checksums(partial), indent=2))
            for file in _files(partial):
                flush(file)
            partial.rename(path)
        except (OSError, ValueError) as error:  # tensorstore reports a failed write as ValueError
            free = shutil.disk_usage(self._folder.parent).free
            self._sweep()
            cause = getattr(error, "strerror", None) or str(error).split(" [")[0].splitlines()[0]
            raise UsageError(
                f"cannot save {path} ({free / 1e6:,.0f} MB free on the disk): {cause}\n"
                "Earlier checkpoints are intact, and the same command resumes from them."
            ) from error
        for old in self.iterations()[: -self._keep]:
            self._path(old).rename(self._path(old).with_suffix(PARTIAL))
        self._sweep()

    def newest_intact(self) -> int | None:
        """Returns the iteration of the newest intact checkpoint, if there is one."""
        return next((n for n in reversed(self.iterations()) if _is_intact(self._path(n))), None)

    def resume_point(self) -> int:
        """Returns the newest intact checkpoint's iteration, and sets newer, damaged ones aside."""
        if (newest := self.newest_intact()) is None:
            raise UsageError(
                f"{self._folder} holds no intact checkpoint, so the run cannot be resumed; "
                "its snapshots still load, and a new --out starts afresh"
            )
        for bad in [self._path(n) for n in self.iterations() if n > newest]:
            fallback = self._path(newest)
            warnings.warn(f"checkpoint {bad} is damaged; falling back to {fallback}", stacklevel=2)
            shutil.rmtree(bad.with_suffix(".damaged"), ignore_errors=True)
            bad.rename(bad.with_suffix(".damaged"))
        return newest

    def read(self, iteration: int, like: Any, is_whole: bool = True) -> tuple[Any, list[Row]]:
        """Returns a state in NumPy, shaped as `like`, and its metrics."""
        path = self._path(iteration)
        if not path.is_dir():
            raise UsageError(f"cannot see {path}; all hosts of a run need to share its folder")
        with _plainly_named(path) as plain, migrations.whole_state(plain / _STATE) as folder:
            held = _orbax().metadata(folder).item_metadata.tree
            target = {name: np.empty(each.shape or (), each.dtype) for name, each in held.items()}
            arrays = _orbax().restore(folder, target)
        try:
            state = from_arrays(arrays, like, is_whole)
        except UsageError as error:
            raise UsageError(f"cannot read the checkpoint {path}: {error}") from None
        return state, json.loads((path / _METRICS).read_text())

    def _path(self, iteration: int) -> Path:
        return self._folder / f"{iteration:06d}"

    def _sweep(self) -> None:
        for partial in self._folder.glob(f"*{PARTIAL}"):
            shutil.rmtree(partial, ignore_errors=True)


@contextlib.contextmanager
def _plainly_named(folder: Path) -> Iterator[Path]:
    """Yields a folder, or a link to it if orbax would take its path for a pattern or a URL."""
    if not re.search(r"[][*?|#%]", str(folder)):
        yield folder
        return
    with tempfile.TemporaryDirectory() as holder:
        (link := Path(holder, "checkpoint")).symlink_to(folder, target_is_directory=True)
        yield link


def _orbax() -> Any:
    import orbax.checkpoint as ocp  # slow, and not needed to check a config

    # Each host is on its own, or orbax would wait for the others.
    host = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})
    handler = ocp.StandardCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _checksums(folder: Path) -> dict[str, str]:
    files = (file for file in _files(folder) if file.name != _CHECKSUMS)
    return {file.relative_to(folder).as_posix(): _sha256(file) for file in files}


def _is_intact(folder: Path) -> bool:
    try:
        expected = json.loads((folder / _CHECKSUMS).read_bytes())
        return _METRICS in expected and expected.items() <= _checksums(folder).items()
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
