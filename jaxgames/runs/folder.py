"""Claims a run's folder, and records there the config and what the run is running on."""

import contextlib
import importlib.metadata
import json
import platform
from collections.abc import Iterator
from pathlib import Path

import jax

from jaxgames.errors import UsageError
from jaxgames.files import own_folder, write_atomically
from jaxgames.runs.config import Config

FORMAT, VERSION = "jaxgames-run", 1

MARKER, CONFIG = "run.json", "config.toml"
_PACKAGES = ("jaxgames", "jax", "jaxlib", "flax", "optax", "mctx", "orbax-checkpoint", "numpy")


@contextlib.contextmanager
def claim(folder: Path, config: Config) -> Iterator[None]:
    """Holds a new folder, or that of a run which `config` continues."""
    with own_folder(folder, MARKER, FORMAT, VERSION) as marker:
        if (folder / CONFIG).exists():
            config.require_continues(folder / CONFIG)
        elif (folder / "checkpoints").exists():
            raise UsageError(f"{folder} has lost its {CONFIG}, so it cannot be resumed")
        if (environment := _environment()) not in marker.setdefault("environments", []):
            marker["environments"].append(environment)
            write_atomically(folder / MARKER, json.dumps(marker, indent=2) + "\n")
        write_atomically(folder / CONFIG, config.to_toml())
        yield


def _environment() -> dict[str, str]:
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    device = {"device": jax.devices()[0].device_kind, "devices": str(jax.device_count())}
    return {**versions, "python": platform.python_version(), **device}
