"""From dotted keys, `section.key`, to objects and back."""

from collections.abc import Mapping
from typing import Any, TypeVar

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, SettingError, field_types, is_setting
from jaxgames.config.naming import find
from jaxgames.config.plugins import Pluggable
from jaxgames.config.specs import parse_spec

T = TypeVar("T")
F = TypeVar("F", bound=Frozen)


def find_class(kind: str, name: str, built_in: Mapping[str, type[T]], base: type[T]) -> type[T]:
    """Returns a built-in class by its name, or a user's own by its dotted path.

    This imports the path, so the name must come from the user and never from a saved file.
    """
    found = find(kind, name, built_in)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UsageError(f"the {kind} {name} is no subclass of {base.__name__}")
    return found


def keys_of(cls: type[Frozen], values: Mapping[str, Any] | None = None) -> list[str]:
    """Lists the dotted keys of a class, of its sections, and of the kinds in `values`."""
    keys, values = [], values or {}
    for name, hint in field_types(cls).items():
        if _is_section(hint):
            keys += [f"{name}.{key}" for key in keys_of(hint, _section(cls, name, values))]
        elif is_setting(hint):
            keys.append(name)
    own = cls.own_defaults(values.get("kind")) if issubclass(cls, Pluggable) else {}
    return list(dict.fromkeys([*keys, *own]))


def values_of(settings: Frozen) -> dict[str, Any]:
    """Returns each setting's value by its dotted key."""
    values: dict[str, Any] = {}
    for name, hint in field_types(type(settings)).items():
        if _is_section(hint):
            section = getattr(settings, name)
            own = values_of(section) if type(section) is hint else _as(hint, section)
            values |= {f"{name}.{key}": value for key, value in own.items()}
        elif is_setting(hint):
            values[name] = getattr(settings, name)
    plugin = settings.plugin if isinstance(settings, Pluggable) else None
    return values | (plugin.settings if plugin else {})


def stated_values(settings: Frozen) -> dict[str, Any]:
    """Returns the values by which an object is named."""
    values = values_of(settings).items()
    return {key: value for key, value in values if value or key not in settings._UNSTATED_IF_OFF}


def defaults_of(settings: Frozen) -> dict[str, Any]:
    """Returns the default of each of an object's settings by its dotted key, or None."""

    def default(key: str) -> Any:
        *path, name = key.split(".")
        section = _follow(settings, path)
        if isinstance(section, Pluggable) and section.plugin and name in section.plugin.settings:
            return section.plugin.defaults[name]
        return _follow(type(settings), [*path, name])

    return {key: default(key) for key in values_of(settings)}


def changed_values(settings: Frozen) -> dict[str, Any]:
    """Returns the settings that differ from their defaults."""
    defaults = defaults_of(settings)
    return {key: value for key, value in values_of(settings).items() if value != defaults[key]}


def ignored_keys(settings: Frozen) -> set[str]:
    """Returns the dotted keys that do nothing, in an object and in its sections."""
    keys = set(settings._ignored())
    for name, hint in field_types(type(settings)).items():
        if _is_section(hint) and type(section := getattr(settings, name)) is hint:
            keys |= {f"{name}.{key}" for key in ignored_keys(section)}
    return keys


def keys_with_own_defaults(cls: type[Frozen], values: Mapping[str, Any]) -> set[str]:
    """Returns the dotted keys whose defaults come from the user's kinds that `values` name."""
    keys = set(cls.own_defaults(values.get("kind")) if issubclass(cls, Pluggable) else ())
    for name, hint in field_types(cls).items():
        if _is_section(hint):
            inner = keys_with_own_defaults(hint, _section(cls, name, values))
            keys |= {f"{name}.{key}" for key in inner}
    return keys


def expand_kinds(cls: type[Frozen], values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the values, with `section = "kind:key=value"` written out as the section's keys."""
    expanded = dict(values)
    for key, text in values.items():
        path = key.removesuffix(".kind")
        hint: Any = cls
        for name in path.split("."):
            hint = field_types(hint).get(name) if _is_section(hint) else None
        if _is_section(hint) and issubclass(hint, Pluggable) and isinstance(text, str):
            del expanded[key]
            keys = hint.as_keys(*parse_spec(text))
            expanded = {f"{path}.{name}": keys[name] for name in keys} | expanded
    return expanded


def build(cls: type[F], values: Mapping[str, Any], prefix: str = "") -> F:
    """Makes an object from those dotted keys that are its own; the rest keep their defaults.

    `prefix` comes before the key in an error.
    """
    arguments = {}
    for name, hint in field_types(cls).items():
        if name in values:
            arguments[name] = values[name]
        elif _is_section(hint) and any(key.startswith(f"{name}.") for key in values):
            arguments[name] = build(hint, _section(cls, name, values), f"{prefix}{name}.")
    try:
        if issubclass(cls, Pluggable):
            arguments["plugin"] = cls.plug_in(values)
        return cls(**arguments)
    except SettingError as error:
        raise SettingError(f"{prefix}{error}") from None


def _section(cls: type[Frozen], name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a section's keys: those given, else its kind's defaults, else its holder's."""
    hint, default = field_types(cls)[name], getattr(cls, name, None)
    given = {k.removeprefix(f"{name}."): v for k, v in values.items() if k.startswith(f"{name}.")}
    if not issubclass(hint, Pluggable):
        return ({} if default is None else values_of(default)) | given
    defaults = {} if default is None else values_of(hint.of(default))
    return defaults | hint.own_defaults(given.get("kind")) | given


def _as(hint: type[Frozen], section: Any) -> dict[str, Any]:
    """Returns the keys that a field's annotation has, of a value of another class."""
    return {key: _follow(section, key.split(".")) for key in keys_of(hint)}


def _follow(holder: Any, names: list[str]) -> Any:
    for name in names:
        holder = getattr(holder, name, None)
    return holder


def _is_section(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Frozen)
