"""Settings as people type them: `name:key=value,...`. Nothing here imports JAX."""

import contextlib
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.text import Text

DEEPEST = 32  # levels of tables in a config

ENGINES = "gtp", "uci", "gnubg"  # the names before the colon of outside engines


def split_pairs(pairs: Iterable[str], form: str = "KEY=VALUE") -> dict[str, str]:
    """Returns the text of each key in `key=value` words. An error shows their `form`."""
    values: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise UsageError(f"expected {form}, not {pair!r}")
        if key in values:
            raise UsageError(f"{key} is given twice")
        values[key] = value
    return values


def parse_pairs(pairs: Iterable[str]) -> dict[str, Any]:
    """Reads `key=value` words."""

    def unquoted(value: str) -> Text:
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        return Text(value[1:-1] if is_quoted else value)

    return {key: unquoted(value) for key, value in split_pairs(pairs).items()}


def split_names(text: str) -> list[str]:
    """Reads `a+b+c`. Commas and spaces serve as well, where they can be written."""
    return re.findall(r"[^\s,+]+", text)


def split_specs(text: str) -> list[str]:
    """Reads several agents' names, with semicolons between them."""
    return [each.strip() for each in text.split(";") if each.strip()]


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Splits `name:key=value,...` into the name and its settings."""
    name, _, pairs = spec.partition(":")
    return name.strip(), parse_pairs(pairs.split(",") if pairs else [])


def format_spec(name: str, values: Mapping[str, Any]) -> str:
    """Writes a name and its settings as `parse_spec` reads them."""
    pairs = ",".join(f"{key}={value}" for key, value in values.items())
    return f"{name}:{pairs}" if pairs else name


def code_named(text: str) -> list[str]:
    """Says which program a setting's text would start, or which paths it would import."""
    name, _, rest = text.partition(":")
    if name in ("gtp", "uci") and rest:
        return [f"runs the command {rest}"]
    if ";" in text:
        return [what for each in split_specs(text) for what in code_named(each)]
    # A kind may be named again among the settings, and a model's path may hold a colon.
    pairs = (pair.partition("=") for pair in re.split("[:,]", rest))
    names = [name, *(value for key, _, value in pairs if key.strip().endswith(("kind", "network")))]
    paths = (re.sub(r"[\s\"']", "", each) for each in names)
    return [f"imports {path}" for path in paths if is_import_path(path)]


def is_import_path(text: str) -> bool:
    """Tells whether a text has the form `module.name`, and is no name of a model's file."""
    is_dotted = "." in text and all(map(str.isidentifier, text.split(".")))
    return is_dotted and not text.endswith(".npz")


def require_known(kind: str, keys: Iterable[str], known: list[str]) -> None:
    """Refuses the first of `keys` that is not known."""
    for key in keys:
        if key not in known:
            raise unknown(kind, key, known)


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError, also for nesting that the parser would crash on or take minutes over."""
    with contextlib.suppress(RecursionError):
        if not re.search(rf"\.(?:[^.,=\n]*+\.){{{DEEPEST}}}", re.sub(r"#.*|=.*", "", text)):
            return tomllib.loads(text)
    raise ValueError(f"it nests deeper than {DEEPEST} levels")


def literal(text: str) -> Any:
    """Reads a number, a truth value or an array as TOML writes them. Anything else is text."""
    try:
        value = parse_toml(f"value = {text.lower() if text.isalpha() else text}")["value"]
    except ValueError:
        return str(text)
    return value if isinstance(value, int | float | list | dict) else str(text)


def parse_grid(words: Iterable[str]) -> dict[str, list[Any]]:
    """Reads `key=a,b,c` and `key=["a,b", "c"]`."""
    grid: dict[str, list[Any]] = {}
    for key, text in split_pairs(words, "KEY=A,B,...").items():
        if text.startswith("["):
            try:
                grid[key] = parse_toml(f"values = {text}")["values"]
            except ValueError:
                raise UsageError(
                    f'the values of {key} are no TOML array; write it as \'{key}=["a,b", "c"]\''
                ) from None
        elif re.search(r":[^,]*=.*,[^:,]*=", text):
            raise UsageError(f"a value with commas goes in a TOML array: '{key}=[\"{text}\"]'")
        else:
            grid[key] = [Text(value.strip()) for value in text.split(",")]
    return grid
