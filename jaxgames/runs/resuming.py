"""What a command takes from the work that it continues, and from a config that a run stored."""

import contextlib
import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxgames.base.errors import UsageError
from jaxgames.base.progress import note
from jaxgames.base.text import printable
from jaxgames.config.defaults import Defaults
from jaxgames.runs.config import Config, Source, read_config, read_values
from jaxgames.runs.presets import locate, presets
from jaxgames.runs.stored import code_asked_for, read_marker, run_of, saved_values, working_folder
from jaxgames.storage import migrations


def beginnings(
    source: Source, folder: Path, marker: Mapping[str, Any]
) -> tuple[Defaults, Path | None]:
    """Returns the defaults and the working folder with which the work in a folder began.

    New work has today's, or those of the run whose config is its `source`.
    """
    is_preset = isinstance(source, str) and source in presets()
    if "defaults" not in marker and (run := _run_of(source)):
        folder, marker = run, read_marker(run)
    defaults = Defaults.read(marker)
    if isinstance(source, str) and is_preset and source not in defaults.presets:
        values = migrations.preset(source, read_values(source), defaults.version)
        defaults = dataclasses.replace(defaults, presets=defaults.presets | {source: values})
    return defaults, working_folder(folder, marker)


def check_code(source: Source, overrides: Mapping[str, Any], trust: bool) -> None:
    """Refuses a stored config's code without `trust`, and announces that of any config file."""
    if isinstance(source, Mapping):
        return
    if run := _run_of(source):
        saved_values(run, trust, unused=overrides)
    values = {key: value for key, value in read_values(source).items() if key not in overrides}
    for line in code_asked_for(values):
        note(printable(f"In {os.fspath(source)}, {line}"))


def note_kept(config: Config, source: Source, overrides: Mapping[str, Any], folder: Path) -> None:
    """Tells the user of each key that keeps an earlier default, where new work would not."""
    with contextlib.suppress(UsageError):  # the command may serve only to resume
        today = read_config(source, overrides, working_folder=config.working_folder).values()
        kept = [
            f"{key}={value}"
            for key, value in config.values().items()
            if value != today.get(key) and key not in config.ignored
        ]
        if kept:
            note(printable(f"{folder} keeps the defaults that it began with: {' '.join(kept)}"))


def _run_of(source: Source) -> Path | None:
    return None if isinstance(source, Mapping) else run_of(locate(source))
