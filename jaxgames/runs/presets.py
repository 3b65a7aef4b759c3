"""Config files, and those that come with the package. Nothing here imports JAX."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.text import decode


def presets() -> dict[str, Path]:
    """The configs that come with the package: inside it once installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def locate(source: str | os.PathLike[str]) -> Path:
    """The file of a preset's name or of a path."""
    path = Path(source)
    if isinstance(source, str) and source in presets():
        return presets()[source]
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    raise unknown("preset", str(source), presets())


def read_toml(path: Path) -> dict[str, Any]:
    """A file's values by dotted key, whatever its encoding and line ends."""
    try:
        text = decode(path.read_bytes())
        return flatten(tomllib.loads(re.sub("\r\n?", "\n", text)))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    values: dict[str, Any] = {}
    for key, value in tables.items():
        is_table = isinstance(value, Mapping)
        values |= flatten(value, f"{prefix}{key}.") if is_table else {f"{prefix}{key}": value}
    return values
