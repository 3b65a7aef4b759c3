"""Claims a run's folder, for a new run or for one that goes on as it began."""

import contextlib
import importlib.metadata
import os
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax

from jaxgames.base.errors import UsageError
from jaxgames.base.files import LOCK, own_folder, set_aside, write_atomically, write_json
from jaxgames.base.progress import note
from jaxgames.config.defaults import VERSION
from jaxgames.models.loading import snapshots_of
from jaxgames.runs.checkpoints import Checkpoints
from jaxgames.runs.config import Config, by_content
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.prepared import PreparedRun
from jaxgames.runs.stored import CONFIG, FORMAT, MARKER, read_marker, stored_values
from jaxgames.storage import migrations
from jaxgames.storage.provenance import OnChange, Provenance, require_choice

_PACKAGES = ("jaxgames", "jax", "jaxlib", "flax", "optax", "mctx", "orbax-checkpoint", "numpy")


@contextlib.contextmanager
def claim(
    folder: Path, prepared: PreparedRun, code: Provenance, on_change: OnChange
) -> Iterator[None]:
    """Holds a new folder, or that of a run which the prepared one continues."""
    config = prepared.config
    with own_folder(folder, MARKER, FORMAT, VERSION):
        marker = read_marker(folder)
        if (folder / CONFIG).exists():
            _require_continues(folder, config, code, marker)
        elif (folder / "checkpoints").exists():
            raise UsageError(f"{folder} has lost its {CONFIG}, so it cannot be resumed")
        require_choice(on_change, changed := code.changes(marker["code"]), str(folder))
        if changed and on_change == "restart":
            note(f"The earlier work is now in {_move_inside(folder)}.")
            marker = {"format": FORMAT, "code": []}
        _require_room(folder, config)
        if migrations.has_unmarked_events(marker, folder):
            set_aside(folder / "tensorboard", folder / "old")
        used = marker.setdefault("environments", [])
        used += [] if _environment() in used else [_environment()]
        marker |= {
            "version": VERSION,
            "config": config.to_toml(),
            "defaults": vars(config.defaults.completed()),
            "working_folder": relative_to(folder, prepared.inputs.folder),
            "code": code.added_to(marker["code"], after_iteration=len(read_metrics(folder))),
        }
        write_json(folder / MARKER, marker)
        write_atomically(folder / CONFIG, config.to_toml())
        yield


def relative_to(folder: Path, working: Path | None) -> str | None:
    """Returns the way from a folder to a working folder, which holds if the two move together."""
    return None if working is None else os.path.relpath(working.resolve(), folder.resolve())


def _require_continues(run: Path, config: Config, code: Provenance, marker: dict[str, Any]) -> None:
    """Refuses to resume a run whose stored keys differ in more than stopping and logging."""
    before, now = config.default_values() | stored_values(run), config.deciding()
    held = by_content(before, marker["code"][-1]["inputs"] if marker["code"] else {})
    if not (marker["code"] and marker["code"][-1]["inputs"]):
        before = migrations.as_now_named(before, now)
    changes = [
        f"{key} (was {before.get(key)!r}, now {now[key]!r})"
        for key, content in by_content(now, code.inputs).items()
        if before.get(key) != now[key] and held.get(key) != content
    ]
    if changes:
        raise UsageError(
            f"cannot resume {run} with another {', '.join(changes)}; "
            "only stopping and logging keys may change, so give a new --out, "
            f"or go on as before with {run / CONFIG} as the config"
        )


def _require_room(run: Path, config: Config) -> None:
    """Refuses limits that a run has already passed, since its model would belie them."""
    rows = read_metrics(run)[: max(Checkpoints(run, 0).iterations(), default=0)]
    for number, row in enumerate(rows[:-1], 1):
        if config.plan.stops_after(row):
            is_kept = number in snapshots_of(run)
            kept = (
                ""
                if is_kept
                else f", but it has kept only {', '.join(map(str, snapshots_of(run)))}"
            )
            raise UsageError(
                f"{run} has trained for {len(rows)} iterations, and these limits end it at "
                f"{number}\nThe model of that iteration is {run}@{number}{kept}; "
                "a new --out trains it again."
            )


def _move_inside(folder: Path) -> Path:
    """Empties the folder, which stays locked, into one of its own `old/`."""
    earlier = [path for path in folder.iterdir() if path.name not in (LOCK, "old")]
    (holder := folder / "old" / "run").mkdir(parents=True, exist_ok=True)
    # The marker goes last, so that a kill leaves a folder that is still known for a run's.
    for path in sorted(earlier, key=lambda path: (path.name == MARKER, path.name == CONFIG)):
        if path.name == MARKER:
            shutil.copy(path, holder)
        else:
            path.rename(holder / path.name)
    return set_aside(holder)


def _environment() -> dict[str, str]:
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    device = {"device": jax.devices()[0].device_kind, "devices": str(jax.device_count())}
    return {**versions, "python": platform.python_version(), **device}
