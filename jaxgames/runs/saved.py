"""Reads the config that a run's folder holds, without letting the folder run any code."""

from pathlib import Path

from jaxgames.errors import UsageError
from jaxgames.files import read_versioned
from jaxgames.games import GAMES
from jaxgames.networks.architecture import NETWORKS
from jaxgames.runs.catalogue import is_built_in
from jaxgames.runs.config import LEARNERS, Config, read_config, read_toml
from jaxgames.runs.folder import CONFIG, FORMAT, MARKER, VERSION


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
