"""Config files, and those that come with the package. Nothing here imports JAX."""

import os
import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.text import decode
from jaxgames.config.specs import DEEPEST, parse_toml

ARM = "arm"  # the table of a grid that holds its named arms

_MOST_BYTES = 2**20


def presets() -> dict[str, Path]:
    """Returns the configs that come with the package, by name."""
    return {path.stem: path for path in sorted(_folder().glob("*.toml"))}


def _folder() -> Path:
    """Returns where the presets are: in the package once installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def locate(source: str | os.PathLike[str]) -> Path:
    """Returns the file of a preset's name or of a path."""
    path = Path(source)
    if isinstance(source, str) and source in presets():
        if path.is_file():
            raise UsageError(
                f"{source} is both a preset and a file in the working folder; write "
                f"{presets()[source]} for ours, or ./{source} for yours"
            )
        return presets()[source]
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    raise unknown("preset", str(source), presets())


def read_toml(path: Path, whole: Container[str] = ()) -> dict[str, Any]:
    """Returns a file's values by dotted key, whatever its encoding and line ends.

    The tables that are named in `whole` stay nested.
    """
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > _MOST_BYTES:
        raise UsageError(f"{path} is larger than 1 MB, which is the limit for a config")
    return toml_values(decode(data).text, path, whole)


def toml_values(text: str, path: Path, whole: Container[str] = ()) -> dict[str, Any]:
    """Returns the values by dotted key in the `text` that `path` holds."""
    try:
        tables = parse_toml(re.sub("\r\n?", "\n", text))
        nested = {key: tables.pop(key) for key in list(tables) if key in whole}
        return flatten(tables) | nested
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Returns nested tables as dotted keys."""
    if prefix.count(".") > DEEPEST:
        raise UsageError(f"it nests deeper than {DEEPEST} levels")
    values: dict[str, Any] = {}
    for key, value in tables.items():
        is_table = isinstance(value, Mapping)
        values |= flatten(value, f"{prefix}{key}.") if is_table else {f"{prefix}{key}": value}
    return values
