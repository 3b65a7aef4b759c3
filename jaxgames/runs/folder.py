"""A run's folder: claiming it, and reading its config without letting it run any code."""

import contextlib
import importlib.metadata
import json
import platform
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax

from jaxgames.arena.players import is_built_in
from jaxgames.base.errors import DamagedError, UsageError
from jaxgames.base.files import (
    LOCK,
    check_folder,
    own_folder,
    read_versioned,
    set_aside,
    write_atomically,
)
from jaxgames.base.progress import note
from jaxgames.base.provenance import Code, OnChange, require_choice
from jaxgames.runs.config import Config
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.presets import read_toml, toml_values

FORMAT, VERSION = "jaxgames-run", 2  # 2 renamed the arrays of checkpoints

MARKER, CONFIG = "run.json", "config.toml"
_MAY_NAME_CODE = re.compile(r"(.*\.)?(game|learner|kind|network|search|targets|loss|optimizer)")
_NAMES_A_FILE = re.compile(r"(.*\.)?(records|\w*model|teacher|solved)")
_IMPORT_PATH = re.compile(r"(?:^|[:,]\s*network\s*=)[\s\"']*+([^\W\d]\w*(?:\.\w+)+)(?=$|[\s\"':,])")
_PACKAGES = ("jaxgames", "jax", "jaxlib", "flax", "optax", "mctx", "orbax-checkpoint", "numpy")


@contextlib.contextmanager
def claim(folder: Path, config: Config, code: Code, on_change: OnChange) -> Iterator[None]:
    """Holds a new folder, or that of a run which `config` continues."""
    with own_folder(folder, MARKER, FORMAT, VERSION) as marker:
        if (folder / CONFIG).exists():
            config.require_continues(folder / CONFIG, _values(folder, marker))
        elif (folder / "checkpoints").exists():
            raise UsageError(f"{folder} has lost its {CONFIG}, so it cannot be resumed")
        changed = code.changes(marker.get("code", [None])[-1])
        require_choice(on_change, changed, str(folder))
        if changed and on_change == "restart":
            note(f"The earlier work is now in {_move_inside(folder)}.")
            marker = {"format": FORMAT}
        used, codes = marker.setdefault("environments", []), marker.setdefault("code", [])
        used += [] if _environment() in used else [_environment()]
        record, done = code.record(), len(read_metrics(folder))
        if not codes or codes[-1] != record | {"after_iteration": codes[-1]["after_iteration"]}:
            codes.append(record | {"after_iteration": done})
        marker |= {"version": VERSION, "config": config.to_toml()}
        write_atomically(folder / MARKER, json.dumps(marker, indent=2) + "\n")
        write_atomically(folder / CONFIG, config.to_toml())
        code.copy_to(folder)
        yield


def recorded_code(run: Path) -> list[dict[str, Any]]:
    """Each version of the user's code that a run is known to have used, oldest first."""
    with contextlib.suppress(FileNotFoundError, DamagedError):
        return list(read_versioned(run / MARKER, FORMAT, VERSION).get("code", []))
    return []


def changed_since(run: Path, code: Code) -> list[str]:
    """The files of `code` that differ from what a run used last."""
    return code.changes([None, *recorded_code(run)][-1])


def code_asked_for(values: Mapping[str, Any]) -> Iterator[str]:
    """Says which programs a config would start, and which modules it would import."""
    for key, value in values.items():
        for text in map(str, value if isinstance(value, list) else [value]):
            if text.startswith("gtp:"):
                yield f"{key} runs the command {text.removeprefix('gtp:')}"
            elif not _NAMES_A_FILE.fullmatch(key):
                yield from (f"{key} imports {path}" for path in _IMPORT_PATH.findall(text))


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


def _values(run: Path, marker: Mapping[str, Any]) -> dict[str, Any]:
    """Those of config.toml, or of the marker's copy if that file was cut short."""
    copy = str(marker.get("config", ""))
    if copy and copy.encode().startswith((run / CONFIG).read_bytes().rstrip(b"\0")):
        return toml_values(copy, run / MARKER)
    return read_toml(run / CONFIG)


def _environment() -> dict[str, str]:
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    device = {"device": jax.devices()[0].device_kind, "devices": str(jax.device_count())}
    return {**versions, "python": platform.python_version(), **device}


def saved_values(run: Path, trust: bool) -> dict[str, Any]:
    """A run's keys. Refuses a config that names a user's own code, unless they `trust` it."""
    if not ((run / MARKER).is_file() and (run / CONFIG).is_file()):
        raise UsageError(f"{run} is not a run's folder")
    values = _values(run, check_folder(run, MARKER, FORMAT, VERSION))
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
