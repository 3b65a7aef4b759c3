"""A run's folder: claiming it, and reading its config without letting it run any code."""

import contextlib
import importlib.metadata
import json
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax

from jaxgames.arena.players import is_built_in
from jaxgames.base.errors import UsageError
from jaxgames.base.files import own_folder, read_versioned, write_atomically
from jaxgames.runs.config import Config
from jaxgames.runs.presets import read_toml

FORMAT, VERSION = "jaxgames-run", 2  # 2 renamed the arrays of checkpoints

MARKER, CONFIG = "run.json", "config.toml"
_MAY_NAME_CODE = re.compile(r"(.*\.)?(game|learner|kind|network|search|targets|loss|optimizer)")
_PACKAGES = ("jaxgames", "jax", "jaxlib", "flax", "optax", "mctx", "orbax-checkpoint", "numpy")


@contextlib.contextmanager
def claim(folder: Path, config: Config) -> Iterator[None]:
    """Holds a new folder, or that of a run which `config` continues."""
    with own_folder(folder, MARKER, FORMAT, VERSION) as marker:
        if (folder / CONFIG).exists():
            config.require_continues(folder / CONFIG)
        elif (folder / "checkpoints").exists():
            raise UsageError(f"{folder} has lost its {CONFIG}, so it cannot be resumed")
        used = marker.setdefault("environments", [])
        used += [] if _environment() in used else [_environment()]
        write_atomically(
            folder / MARKER, json.dumps(marker | {"version": VERSION}, indent=2) + "\n"
        )
        write_atomically(folder / CONFIG, config.to_toml())
        yield


def _environment() -> dict[str, str]:
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    device = {"device": jax.devices()[0].device_kind, "devices": str(jax.device_count())}
    return {**versions, "python": platform.python_version(), **device}


def saved_values(run: Path, trust: bool) -> dict[str, Any]:
    """A run's keys. Refuses a config that names a user's own code, unless they `trust` it."""
    if not (run / MARKER).is_file():
        raise UsageError(f"{run} is not a run's folder")
    read_versioned(run / MARKER, FORMAT, VERSION)
    values = read_toml(run / CONFIG)
    for key, value in values.items():
        if not (trust or _is_ours(key, str(value))):
            raise UsageError(
                f"{run} names code of someone's own, {key} = {value!r}; "
                "if you trust it, add --trust"
            )
    return values


def _is_ours(key: str, value: str) -> bool:
    if key == "evaluation.agent":
        return not value or is_built_in(value)
    return not (_MAY_NAME_CODE.fullmatch(key) and "." in value.partition(":")[0])
