"""The defaults with which some work began, so that it goes on with them after ours have changed."""

import dataclasses
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeVar

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import (
    Frozen,
    field_types,
    is_setting,
    origins,
    owner_of,
    with_origins,
)
from jaxgames.config.settings import values_of
from jaxgames.config.specs import code_named

F = TypeVar("F", bound=Frozen)

VERSION = 3  # of the names that configs use, which is also that of a run's folder


@dataclasses.dataclass(frozen=True)
class Defaults:
    """What a run, a sweep or a tournament stores of the release that began it.

    Attributes:
        classes: The default of each setting, by the name of the class of ours that declares it.
        presets: The values of each preset that the work has used, by its name.
        version: That of the names which the work's commands use.
        from_models: Whether an agent takes the settings that its model's file carries.
    """

    classes: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    presets: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    version: int = VERSION
    from_models: bool = True

    @classmethod
    def read(cls, marker: Mapping[str, Any]) -> Self:
        """Takes them from a folder's marker, or has today's if the work is new."""
        defaults = cls(**marker.get("defaults", {}))
        for values in *defaults.classes.values(), *defaults.presets.values():
            for key, value in values.items():
                if code_named(str(value)):  # as none of ours does
                    raise UsageError(f"the stored default of {key} names code, {value!r}")
        return defaults.completed() if defaults.classes else defaults

    def completed(self) -> Self:
        """Adds today's default of each setting that has none here, ready to be stored."""
        classes = {name: dict(values) for name, values in self.classes.items()}
        for cls in _our_classes(Frozen):
            if values := _declared(cls):
                classes[cls.__name__] = values | classes.get(cls.__name__, {})
        return dataclasses.replace(self, classes=dict(sorted(classes.items())))

    def applied_to(self, node: F) -> F:
        """Returns an object with these defaults wherever its maker left a setting to ours."""
        if not self.classes:
            return node
        found, changes = origins(node), {}
        for name in field_types(type(node)):
            value = kept = getattr(node, name)
            if isinstance(value, Frozen):
                kept = self.applied_to(value)
            elif name not in found or (found[name] == "model" and not self.from_models):
                kept = self._of(type(node), name).get(name, value)
            if kept is not value and (isinstance(kept, Frozen) or kept != value):
                changes[name] = kept
        return with_origins(node.replace(**changes), found) if changes else node

    def keys_for(self, cls: type[Frozen]) -> dict[str, Any]:
        """Returns, by dotted key, those of a class's defaults that are not today's."""
        today: dict[str, Any] = {}
        kept: dict[str, Any] = {}
        for name, hint in field_types(cls).items():
            if isinstance(default := getattr(cls, name, None), Frozen):
                today |= _under(name, values_of(default))
                kept |= _under(name, values_of(self.applied_to(default)))
            elif is_setting(hint):
                today[name] = default
            stored = self._of(cls, name)
            kept |= {key: stored[key] for key in stored if key.partition(".")[0] == name}
        return {key: value for key, value in kept.items() if value != today.get(key)}

    def _of(self, cls: type, name: str) -> dict[str, Any]:
        """Returns the stored defaults that hold for a setting, even if a base has it by now."""
        if (owner := owner_of(cls, name)) is None:
            return {}
        ours = [
            c for c in cls.__mro__ if issubclass(c, owner) and c.__module__.startswith("jaxgames.")
        ]
        return dict(ChainMap(*(self.classes.get(each.__name__, {}) for each in ours)))


def _our_classes(base: type) -> Iterator[type]:
    subclasses: list[type] = base.__subclasses__()
    for cls in subclasses:
        if cls.__module__.startswith("jaxgames."):
            yield cls
            yield from _our_classes(cls)


def _declared(cls: type) -> dict[str, Any]:
    """Returns the defaults that a class itself gives, with those that it sets in its sections."""
    values: dict[str, Any] = {}
    for name, hint in field_types(cls).items():
        if isinstance(default := vars(cls).get(name), Frozen):
            given = origins(default)
            section = values_of(default).items()
            values |= _under(name, {k: v for k, v in section if k.partition(".")[0] in given})
        elif name in vars(cls) and is_setting(hint):
            values[name] = default
    return values


def _under(name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{name}.{key}": value for key, value in values.items()}
