"""Snapshots: a model and its description, in one .npz file that runs nothing."""

import io
import json
import os
import warnings
import zipfile
from pathlib import Path
from typing import Any, cast

import jax
import numpy as np
from flax import traverse_util

from jaxgames.core import Game
from jaxgames.errors import DamagedError, UsageError
from jaxgames.files import require_format, write_atomically
from jaxgames.networks.architecture import NETWORKS, Architecture
from jaxgames.networks.model import Model
from jaxgames.settings import build, values_of
from jaxgames.tables.table import Storage, Table
from jaxgames.team import Team
from jaxgames.trained import Trained, describe

FORMAT, VERSION = "jaxgames-model", 2  # 2 added teams, and the network's `features`

_HEADER = "header.json"
_SHIPPED = Path(__file__).parents[1] / "models"


def shipped_models() -> dict[str, Path]:
    """Those that come with the package, by name."""
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.npz"))}


def is_shipped(source: str | os.PathLike[str]) -> bool:
    """Whether a name means a shipped model, with no file or run of that name to come first."""
    path = Path(source)
    return str(source) in shipped_models() and not (path.is_file() or snapshots_of(path))


def run_and_iteration(path: Path) -> tuple[Path, int | None]:
    """The parts of `FOLDER@ITERATION`, unless something is really named so."""
    folder, at, iteration = str(path).rpartition("@")
    is_whole = path.exists() or not (at and iteration.isdecimal())
    return (path, None) if is_whole else (Path(folder), int(iteration))


def snapshots_of(run: Path) -> dict[int, Path]:
    """A run's snapshots by iteration, oldest first."""
    paths = (path for path in (run / "snapshots").glob("*.npz") if path.stem.isdecimal())
    return dict(sorted((int(path.stem), path) for path in paths))


def save_snapshot(run: Path, iteration: int, game: Game, model: Trained) -> None:
    """Writes `snapshots/ITERATION.npz`."""
    save_model(run / "snapshots" / f"{iteration:06d}.npz", game, model)


def save_model(path: Path, game: Game, model: Trained) -> None:
    """Writes a model as a file that `load` reads."""
    header = {"format": FORMAT, "version": VERSION, "game": json.loads(describe(game))}
    file = io.BytesIO()
    if isinstance(model, Table):
        header["table"] = values_of(model.storage)
        columns = {name: getattr(model, name) for name in _table_columns(model.storage)}
        np.savez_compressed(file, allow_pickle=False, **columns)
    elif isinstance(model, Team):
        members = cast(dict[str, Model], model.members)
        header["team"] = {role: values_of(members[role].architecture) for role in members}
        header["lead"] = model.lead
        weights = traverse_util.flatten_dict({r: members[r].weights for r in members}, sep="/")
        np.savez_compressed(file, allow_pickle=False, **weights)
    else:
        assert isinstance(model, Model)
        header["network"] = values_of(model.architecture)
        np.savez(file, allow_pickle=False, **traverse_util.flatten_dict(model.weights, sep="/"))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=2))
    write_atomically(path, file.getvalue())


def load(source: str | os.PathLike[str], *, network: str | None = None) -> Trained:
    """The model in a run folder, `FOLDER@ITERATION` or a snapshot file, or else a shipped one.

    `#PART` at the end picks one network of an AlphaGo run, such as `#reinforce`.
    Nothing that the files name is imported: a network of your own needs its import path again.
    """
    path = Path(source).expanduser()
    whole, _, part = str(path).rpartition("#")
    if whole and part.isalpha() and not path.exists():
        team = load(whole, network=network)
        if not isinstance(team, Team):
            raise UsageError(f"{whole} is a single model, so it has no part {part!r}")
        return team.member(part)
    if is_shipped(source):
        return _read(shipped_models()[str(source)], network)
    if path.is_file():
        return _read(path, network)
    folder, iteration = run_and_iteration(path)
    found = snapshots_of(folder)
    if not found:
        missing = (
            f"there is no such run folder; the shipped models are {', '.join(shipped_models())}"
        )
        reason = "it holds no snapshots" if folder.is_dir() else missing
        raise UsageError(f"cannot load a model from {folder}: {reason}")
    if iteration is not None:
        if iteration not in found:
            kept = ", ".join(map(str, found))
            raise UsageError(f"{folder} has no snapshot of iteration {iteration}; it has {kept}")
        return _read(found[iteration], network)
    oldest, *newer = found.values()
    for path in reversed(newer):
        try:
            return _read(path, network)
        except DamagedError as error:
            warnings.warn(f"{error}; falling back to the one before", stacklevel=2)
    return _read(oldest, network)


def _read(path: Path, network: str | None) -> Trained:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive[_HEADER])
            require_format(header, path, FORMAT, VERSION)
            arrays = {name: jax.device_put(archive[name]) for name in archive if name != _HEADER}
        game = {"name": header["game"]["name"], "size": header["game"]["size"], **header["game"]}
        if "table" in header:
            storage = build(Storage, header["table"])
            columns = {name: arrays[name] for name in _table_columns(storage)}
            return Table(storage=storage, trained_on=json.dumps(game), **columns)
        weights = traverse_util.unflatten_dict(arrays, sep="/")
        if "team" in header:
            members: dict[str, Trained] = {
                role: Model(
                    architecture=_architecture(path, values, network), weights=weights[role]
                )
                for role, values in header["team"].items()
            }
            return Team(members=members, lead=header.get("lead", ""), trained_on=json.dumps(game))
        architecture = _architecture(path, header["network"], network)
        return Model(architecture=architecture, weights=weights, trained_on=json.dumps(game))
    except UsageError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy raise a dozen kinds between them
        raise DamagedError(f"{path} is damaged, or is not a jaxgames model") from error


def _architecture(path: Path, values: dict[str, Any], network: str | None) -> Architecture:
    architecture = build(Architecture, values)
    if architecture.kind in NETWORKS:
        return architecture
    if network is None:
        raise UsageError(
            f"{path} was trained with the network {architecture.kind!r}; "
            "if you trust that code, give its import path as network="
        )
    return architecture.replace(kind=network)


def _table_columns(storage: Storage) -> list[str]:
    return ["values", "visits", "keys"] if storage.kind == "hash" else ["values", "visits"]
