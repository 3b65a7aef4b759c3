"""Reads a model's file, which runs nothing and imports only what the caller allows."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jax
import numpy as np
from flax import traverse_util

from jaxgames import evaluators
from jaxgames.base.errors import DamagedError, UsageError
from jaxgames.base.files import require_format
from jaxgames.config.naming import describe, find
from jaxgames.config.settings import build
from jaxgames.core.rules import Rules
from jaxgames.core.words import from_stored
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.bundle import ModelBundle
from jaxgames.evaluators.saving import FORMAT, HEADER, VERSION, write_model
from jaxgames.evaluators.table.table import Table, TableConfig
from jaxgames.evaluators.trained import Trained, describe_game
from jaxgames.networks.architecture import NETWORKS, Architecture
from jaxgames.networks.model import COLLECTION, Model
from jaxgames.storage import migrations

_Arrays = dict[str, Any]

_OURS = {
    describe(cls)[0]: cls
    for cls in (getattr(evaluators, name) for name in evaluators.__all__)
    if isinstance(cls, type) and issubclass(cls, Evaluator)
}


def save_model(path: Path, game: Rules, model: Evaluator) -> None:
    """Writes a model of that game."""
    write_model(path, model, describe_game(game))


def read_model(path: Path, network: Any, trust: bool) -> Any:
    """Returns the evaluator in a file, with the arguments of `load`."""
    reader = _Reader(path, network, trust)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive[HEADER])
            require_format(header, path, FORMAT, VERSION)
            arrays = {n: jax.device_put(from_stored(archive[n])) for n in archive if n != HEADER}
        header = migrations.model(header)
        game = {"name": header["game"]["name"], **header["game"]}
        model = reader.model(header, arrays)
        about = {"trained_on": json.dumps(game), "searches": " ".join(header.get("searches", ()))}
        return model.replace(**about) if isinstance(model, Trained) else model
    except UsageError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy raise a dozen kinds between them
        raise DamagedError(f"{path} is damaged, or is not a jaxgames model") from error


class _Reader:
    def __init__(self, path: Path, network: Any, trust: bool) -> None:
        self._path, self._trust = path, trust
        self._name = network
        self._settings: dict[str, Any] = {}
        if not isinstance(network, str | None):
            self._name, self._settings = describe(network, NETWORKS)
        self._own = find("network", self._name, NETWORKS) if self._name else None
        self._is_evaluator = isinstance(self._own, type) and issubclass(self._own, Evaluator)

    def model(self, header: dict[str, Any], arrays: _Arrays) -> Evaluator:
        when = {"before_chance": header.get("before_chance", False)}
        if "table" in header:
            storage = build(TableConfig, header["table"])
            columns = ["values", "visits", *["keys"] * (storage.kind == "hash")]
            return Table(storage=storage, **when, **{name: arrays[name] for name in columns})
        if parts := header.get("members"):
            members: Any = {role: self.model(parts[role], _under(role, arrays)) for role in parts}
            return ModelBundle(members=members, lead=header.get("lead", ""))
        if "evaluator" in header:
            fields = {name: self._decode(each, arrays) for name, each in header["fields"].items()}
            return self._class(header["evaluator"])(**fields)
        by_path = {tuple(map(unquote, name.split("/"))): array for name, array in arrays.items()}
        weights = traverse_util.unflatten_dict(by_path)
        others = {n[1:]: weights.pop(n) for n in list(weights) if n.startswith(COLLECTION)}
        architecture = self._architecture(header["network"])
        return Model(architecture=architecture, weights=weights, collections=others or None, **when)

    def _architecture(self, values: dict[str, Any]) -> Architecture:
        kind = values["kind"]
        if kind in NETWORKS:
            return build(Architecture, values)
        if self._name is None or self._is_evaluator:
            self._require_trust("network", kind)
            return build(Architecture, values)
        if "#" in kind and "#" not in self._name:
            raise UsageError(
                f"{self._path} was trained with a module whose fields a file cannot hold, "
                f"{kind}; give that module itself as network=, and not its class"
            )
        return build(
            Architecture,
            Architecture.as_keys(self._name, self._settings) | values | {"kind": self._name},
        )

    def _class(self, name: str) -> type[Evaluator]:
        if name not in _OURS:
            if self._is_evaluator:
                return self._own  # type: ignore[return-value]
            self._require_trust("evaluator", name)
        cls = find("evaluator", name, _OURS)
        if not (isinstance(cls, type) and issubclass(cls, Evaluator)):
            raise UsageError(f"{self._path} names {name!r}, which is no Evaluator")
        return cls

    def _require_trust(self, noun: str, name: str) -> None:
        if not self._trust:
            raise UsageError(
                f"{self._path} was trained with the {noun} {name!r}; "
                "if you trust that code, give its import path as network="
            )

    def _decode(self, value: Any, arrays: _Arrays) -> Any:
        match value:
            case {"array": name}:
                return arrays[name]
            case {"model": header, "under": path}:
                return self.model(header, _under(path, arrays))
            case {"dict": items}:
                return {key: self._decode(each, arrays) for key, each in items.items()}
            case {"list": items} | {"tuple": items}:
                decoded = [self._decode(each, arrays) for each in items]
                return decoded if "list" in value else tuple(decoded)
        return value


def _under(path: str, arrays: _Arrays) -> _Arrays:
    return {n.removeprefix(f"{path}/"): a for n, a in arrays.items() if n.startswith(f"{path}/")}
