"""From text and dotted keys to objects, and back: `name:key=value,...` and `section.key`."""

import importlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from jaxgames.base.errors import UsageError, unknown
from jaxgames.base.frozen import Frozen, SettingError, field_types, is_setting

T = TypeVar("T")
F = TypeVar("F", bound=Frozen)


def find_class(kind: str, name: str, built_in: Mapping[str, type[T]], base: type[T]) -> type[T]:
    """A built-in class by its name, or a user's own by its dotted path.

    This imports the path, so the name must come from the user and never from a saved file.
    """
    if name in built_in:
        return built_in[name]
    module_name, _, attribute = name.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in name.split(".")):
        raise unknown(kind, name, built_in)
    # `python -m` looks in the working folder, but an installed command does not.
    sys.path.append(folder := str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(module_name), attribute, None)
    except ImportError as error:
        raise UsageError(f"cannot import the {kind} {name!r}: {error}") from error
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(folder))
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UsageError(f"{module_name} has no subclass of {base.__name__} named {attribute!r}")
    return found


def keys_of(cls: type[Frozen]) -> list[str]:
    """The dotted key of each setting of a class and of its sections."""
    keys = []
    for name, hint in field_types(cls).items():
        if _is_section(hint):
            keys += [f"{name}.{key}" for key in keys_of(hint)]
        elif is_setting(hint):
            keys.append(name)
    return keys


def values_of(settings: Frozen) -> dict[str, Any]:
    """Each setting's value by its dotted key."""
    return {key: _follow(settings, key) for key in keys_of(type(settings))}


def defaults_of(cls: type[Frozen]) -> dict[str, Any]:
    """Each setting's default by its dotted key, or None where it has none."""
    return {key: _follow(cls, key) for key in keys_of(cls)}


def changed_values(settings: Frozen) -> dict[str, Any]:
    """The settings that differ from their defaults: unlike all, the same in later releases."""
    defaults = defaults_of(type(settings))
    return {key: value for key, value in values_of(settings).items() if value != defaults[key]}


def build(cls: type[F], values: Mapping[str, Any], prefix: str = "") -> F:
    """Makes an object from those dotted keys that are its own; the rest keep their defaults."""
    arguments = {}
    for name, hint in field_types(cls).items():
        if prefix + name in values:
            arguments[name] = values[prefix + name]
        elif _is_section(hint) and any(key.startswith(f"{prefix}{name}.") for key in values):
            section = f"{prefix}{name}."
            defaults = values_of(getattr(cls, name)) if hasattr(cls, name) else {}
            given = {section + key: value for key, value in defaults.items()} | dict(values)
            arguments[name] = build(hint, given, section)
    try:
        return cls(**arguments)
    except SettingError as error:
        raise SettingError(f"{prefix}{error}") from None


def _follow(holder: Any, key: str) -> Any:
    for name in key.split("."):
        holder = getattr(holder, name, None)
    return holder


def _is_section(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Frozen)
