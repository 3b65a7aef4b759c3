"""Reads what a run's folder says of the run, without letting it run any code."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxgames.base.errors import DamagedError, UsageError
from jaxgames.base.files import check_folder, read_versioned
from jaxgames.config.defaults import VERSION, Defaults
from jaxgames.config.specs import code_named
from jaxgames.runs.presets import read_toml, toml_values
from jaxgames.storage import migrations

FORMAT = "jaxgames-run"
MARKER, CONFIG = "run.json", "config.toml"

_NAMES_A_FILE = re.compile(r"(.*\.)?(records|\w*model|teacher|solved)")
_OPPONENTS = "evaluation.opponent", "play.opponent", "play.later_opponent"


def read_marker(run: Path) -> dict[str, Any]:
    """Returns what run.json holds, which in a new folder is only its format."""
    return migrations.run(check_folder(run, MARKER, FORMAT, VERSION), run)


def code_history(run: Path) -> list[dict[str, Any]]:
    """Returns each version of the code and the inputs that a run has used, oldest first."""
    with contextlib.suppress(FileNotFoundError, DamagedError):
        return list(migrations.run(read_versioned(run / MARKER, FORMAT, VERSION), run)["code"])
    return []


def working_folder(folder: Path, marker: Mapping[str, Any]) -> Path | None:
    """Returns the folder in which some stored work found its relative paths, if it has any."""
    relative = marker.get("working_folder")
    return None if relative is None else (folder / relative).resolve()


def run_of(config: Path) -> Path | None:
    """Returns the run that stored a config file, or None if the file is someone's own."""
    file = config.resolve()
    beside = (file.with_name(name).exists() for name in (MARKER, "checkpoints", "snapshots"))
    return file.parent if file.name == CONFIG and any(beside) else None


def stored_values(run: Path) -> dict[str, Any]:
    """Returns the keys of config.toml, or of the marker's copy if that file was cut short."""
    if not (run / CONFIG).is_file():
        raise UsageError(f"{run} is not a run's folder")
    marker = read_marker(run)
    copy = str(marker.get("config", ""))
    if copy and copy.encode().startswith((run / CONFIG).read_bytes().rstrip(b"\0")):
        values = toml_values(copy, run / MARKER)
    else:
        values = read_toml(run / CONFIG)
    return migrations.stored_config(values, marker.get("defaults", {}).get("version", VERSION))


def saved_values(run: Path, trust: bool, unused: Iterable[str] = _OPPONENTS) -> dict[str, Any]:
    """Returns a run's keys. Without `trust`, none but the `unused` may name code or a command."""
    values, unused = stored_values(run), set(unused)
    asked = list(code_asked_for({key: values[key] for key in values if key not in unused}))
    if asked and not trust:
        raise UsageError(
            f"{run} names code of someone's own: {'; '.join(asked)}\n"
            "If you trust it, add --trust; from Python, trust=True."
        )
    return values


def stored_defaults(run: Path) -> Defaults:
    """Returns those with which a run began."""
    return Defaults.read(read_marker(run))


def code_asked_for(values: Mapping[str, Any]) -> Iterator[str]:
    """Says which programs a config would start, and which paths it would import."""
    for key, value in values.items():
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str) and not _NAMES_A_FILE.fullmatch(key):
                yield from (f"{key} {what}" for what in code_named(text))
