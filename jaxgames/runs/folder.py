"""A run's folder: claiming it, and reading its config without letting it run any code."""

import contextlib
import importlib.metadata
import json
import platform
from collections.abc import Iterator
from pathlib import Path

import jax

from jaxgames.arena.players import is_built_in
from jaxgames.base.errors import UsageError
from jaxgames.base.files import own_folder, read_versioned, write_atomically
from jaxgames.games.registry import GAMES
from jaxgames.networks.architecture import NETWORKS
from jaxgames.runs.config import LEARNERS, Config, read_config, read_toml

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


def saved_config(run: Path, trust: bool) -> Config:
    """Refuses one that names a user's own code, unless they `trust` it."""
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
    return read_config(values)


def _is_ours(key: str, value: str) -> bool:
    if key.endswith("network.kind"):
        return value in NETWORKS
    if key == "game":
        return value.partition(":")[0] in GAMES
    if key == "evaluation.agent":
        return not value or is_built_in(value)
    return key != "learner" or value in LEARNERS
