"""Writes any evaluator as one .npz file: its arrays, and a header that says what they are."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.base.errors import UsageError
from jaxgames.base.files import write_atomically
from jaxgames.base.frozen import field_types
from jaxgames.config.naming import describe, is_plain
from jaxgames.evaluators.base import Evaluator

FORMAT, VERSION = "jaxgames-model", 4
HEADER = "header.json"


def write_model(path: Path, model: Evaluator, game: str) -> None:
    """Writes a model of the `game` whose JSON `describe_game` has given."""
    description, arrays = stored(model)
    header = {"format": FORMAT, "version": VERSION, "game": json.loads(game), **description}
    header["searches"] = getattr(model, "searches", "").split()
    np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **arrays)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=2))
    write_atomically(path, file.getvalue())


def is_model_file(path: Path) -> bool:
    """Tells whether `write_model` wrote a file."""
    return zipfile.is_zipfile(path) and zipfile.Path(path, HEADER).exists()


def stored(model: Evaluator) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns what a file's header says of an evaluator, and its arrays by name."""
    if own_way := vars(type(model)).get("_stored"):  # not inherited, as a subclass may hold more
        description, held = own_way(model)
        return description | ({"before_chance": True} if model.before_chance else {}), held
    arrays: dict[str, Any] = {}

    def encode(value: Any, path: str) -> Any:
        if value is None or is_plain(value):
            return value
        if isinstance(value, jax.Array | np.ndarray | np.generic):
            arrays[path] = value
            return {"array": path}
        if isinstance(value, Evaluator):
            description, inner = stored(value)
            arrays.update({f"{path}/{name}": array for name, array in inner.items()})
            return {"model": description, "under": path}
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return {"dict": {key: encode(value[key], f"{path}/{key}") for key in value}}
        if type(value) in (list, tuple):
            return {type(value).__name__: [encode(v, f"{path}/{n}") for n, v in enumerate(value)]}
        raise UsageError(
            f"cannot save {type(model).__name__}: {path.partition('/')[2]} is a "
            f"{type(value).__name__}, and a model may hold only numbers, texts, arrays and "
            "evaluators, in lists, tuples and dicts with texts as keys"
        )

    fields = {
        name: encode(getattr(model, name), f"fields/{name}") for name in field_types(type(model))
    }
    return {"evaluator": describe(type(model))[0], "fields": fields}, arrays
