"""A model and its description, in one .npz file that runs nothing."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, cast

import jax
import numpy as np
from flax import traverse_util

from jaxgames.base.errors import DamagedError, UsageError
from jaxgames.base.files import require_format, write_atomically
from jaxgames.base.settings import build, values_of
from jaxgames.core.game import Game
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.evaluators.table.table import Table, TableConfig
from jaxgames.evaluators.trained import Trained, describe
from jaxgames.networks.architecture import NETWORKS, Architecture
from jaxgames.networks.model import Model

FORMAT, VERSION = "jaxgames-model", 2

_HEADER = "header.json"


def save_model(path: Path, game: Game, model: Trained) -> None:
    """Writes a model as a file that `load` reads."""
    header = {"format": FORMAT, "version": VERSION, "game": json.loads(describe(game))}
    file = io.BytesIO()
    if isinstance(model, Table):
        header["table"] = values_of(model.storage)
        columns = {name: getattr(model, name) for name in _table_columns(model.storage)}
        np.savez_compressed(file, allow_pickle=False, **columns)
    elif isinstance(model, ModelBundle):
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


def read_model(path: Path, network: str | None) -> Trained:
    """The model in a file."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive[_HEADER])
            require_format(header, path, FORMAT, VERSION)
            arrays = {name: jax.device_put(archive[name]) for name in archive if name != _HEADER}
        game = {"name": header["game"]["name"], "size": header["game"]["size"], **header["game"]}
        if "table" in header:
            storage = build(TableConfig, header["table"])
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
            return ModelBundle(
                members=members, lead=header.get("lead", ""), trained_on=json.dumps(game)
            )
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


def _table_columns(storage: TableConfig) -> list[str]:
    return ["values", "visits", "keys"] if storage.kind == "hash" else ["values", "visits"]
