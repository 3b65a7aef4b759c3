"""A config section whose `kind` may be the user's own code, with its parameters as further keys."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self

import jax
import pydantic

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, SettingError, field_types, is_setting, owner_of, validated
from jaxgames.base.text import Text
from jaxgames.config.naming import describe, find, is_plain
from jaxgames.config.specs import literal, require_known

_EMPTY = inspect.Parameter.empty


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class Plugin:
    """A user's class, function or object, and the value of each of its keys."""

    name: str
    target: Any
    settings: dict[str, Any]
    defaults: dict[str, Any]

    def __eq__(self, other: object) -> bool:
        # By identity, since a class that is defined anew must be compiled anew.
        is_same = isinstance(other, Plugin) and self.target is other.target
        return is_same and self.settings == other.settings  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return str(self.settings)


class Pluggable(Frozen):
    """A parameter that has the name of a `SHARED` key gets that key's value."""

    kind: str
    plugin: Plugin | None = None  # unless the kind is built in

    NOUN: ClassVar[str]
    KINDS: ClassVar[Mapping[str, Any]]
    SHARED: ClassVar[Collection[str]] = ()
    SUPPLIED: ClassVar[Collection[str]] = ()  # parameters that are no keys, as `make` is given them
    OPTIONAL: ClassVar[Collection[str]] = ()  # keys that `make` is given, unless they are set
    ARGUMENTS: ClassVar[int] = 0  # what a function is called with later; with 0, it is a factory

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.plugin is None or self.plugin.name != self.kind:
            object.__setattr__(self, "plugin", self.plug_in({"kind": self.kind}))

    @classmethod
    def of(cls, thing: Any, **keys: Any) -> Self:
        """Returns the section for a kind's name, or for a user's class, function or object."""
        if isinstance(thing, cls):
            return thing.replace(**keys)
        name, settings = (thing, {}) if isinstance(thing, str) else cls._describe(thing)
        values = cls.own_defaults(name) | cls.as_keys(name, settings) | keys
        fields = {key: values[key] for key in values if key in field_types(cls)}
        require_known(f"{cls.NOUN} setting", keys, [*field_types(cls), *cls.own_defaults(name)])
        section = cls(**fields, plugin=cls.plug_in(values))
        for key in section._ignored():
            if key in keys and getattr(section, key) != getattr(cls, key):
                raise UsageError(f"{key} does nothing with the {cls.NOUN} {section.kind}")
        return section

    @classmethod
    def _describe(cls, thing: Any) -> tuple[str, dict[str, Any]]:
        """Returns the kind and the settings that a class, a function or an object stands for."""
        return describe(thing, cls.KINDS)

    @classmethod
    def as_keys(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the section's keys for a kind, and for settings named as its parameters."""
        is_own = name not in cls.KINDS
        keys = {
            cls._key(n) if is_own else n: settings[n] for n in settings if n not in cls.SUPPLIED
        }
        return {"kind": name} | keys

    @classmethod
    def own_defaults(cls, kind: Any) -> dict[str, Any]:
        """Returns the kind's own keys, and the shared ones with a default in the user's code."""
        if (target := cls._target(kind)) is None:
            return {}
        defaults: dict[str, Any] = {}
        for name, parameter in cls._parameters(target).items():
            default = parameter.default if is_plain(parameter.default) else None
            if name in cls.SHARED:
                if default is not None and not (
                    isinstance(target, type) and owner_of(target, name)
                ):
                    defaults[name] = default
            elif name not in cls.SUPPLIED and _may_be_a_key(parameter):
                defaults[cls._key(name)] = None if name in cls.OPTIONAL else default
        return defaults

    @classmethod
    def plug_in(cls, values: Mapping[str, Any]) -> Plugin | None:
        """Finds what `values["kind"]` names, with those of the values that are its own."""
        if (target := cls._target(kind := values.get("kind"))) is None:
            return None
        parameters = {cls._key(name): each for name, each in cls._parameters(target).items()}
        defaults = cls.own_defaults(kind)
        settings = {
            key: _typed(key, parameters[key], values[key]) if key in values else default
            for key, default in defaults.items()
            if key not in cls.SHARED
        }
        return Plugin(str(kind), target, settings, defaults)

    def make(self, **supplied: Any) -> Any:
        """Makes the user's object with its keys, and those of `supplied` that it asks for."""
        assert self.plugin is not None
        target, arguments = self.plugin.target, {}
        for name, parameter in (parameters := self._parameters(target)).items():
            if (value := self.plugin.settings.get(self._key(name))) is not None:
                arguments[name] = value
            elif name in supplied:
                arguments[name] = supplied[name]
            elif name in self.SHARED and _may_be_a_key(parameter):
                arguments[name] = getattr(self, name)
            elif parameter.default is _EMPTY:
                raise SettingError(f"{self.NOUN}.{self._key(name)} is needed by {self.kind}")
        if _is_instance(target):
            return dataclasses.replace(target, **arguments) if parameters else target
        is_factory = isinstance(target, type) or not self.ARGUMENTS
        return target(**arguments) if is_factory else functools.partial(target, **arguments)

    def _ignored(self) -> list[str]:
        taken = self._parameters(self.plugin.target) if self.plugin else self.SHARED
        return [key for key in self.SHARED if key not in taken]

    @classmethod
    def _target(cls, kind: Any) -> Any:
        if not isinstance(kind, str) or kind in cls.KINDS:
            return None
        try:
            return find(cls.NOUN, kind, cls.KINDS)
        except UsageError as error:
            if "." in kind:
                raise
            raise UsageError(
                f"{error}\nAny other goes by its import path, as optax.adam does."
            ) from None

    @classmethod
    def _key(cls, parameter: str) -> str:
        """Returns a parameter's key, which starts with `own_` if the section uses that name."""
        is_taken = parameter in field_types(cls) and parameter not in cls.SHARED
        return f"own_{parameter}" if is_taken else parameter

    @classmethod
    def _parameters(cls, target: Any) -> dict[str, inspect.Parameter]:
        if _is_instance(target):
            found = _signature(type(target)) if dataclasses.is_dataclass(target) else []
            found = [each.replace(default=getattr(target, each.name, None)) for each in found]
        else:
            found = _signature(target)[0 if isinstance(target, type) else cls.ARGUMENTS :]
        by_name = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        return {each.name: each for each in found if each.kind in by_name}


def _signature(function: Any) -> list[inspect.Parameter]:
    with contextlib.suppress(NameError, AttributeError):  # a type that only a checker imports
        return list(inspect.signature(_initialiser(function), eval_str=True).parameters.values())
    return list(inspect.signature(_initialiser(function)).parameters.values())


def _initialiser(function: Any) -> Any:
    # A class's own signature is its metaclass's, which in nnx says nothing.
    if isinstance(function, functools.partial):
        return functools.partial(_initialiser(function.func), *function.args, **function.keywords)
    is_class = isinstance(function, type)
    return function.__init__.__get__(function) if is_class else function


def _is_instance(target: Any) -> bool:
    return not (inspect.isroutine(target) or isinstance(target, type | functools.partial))


def _may_be_a_key(parameter: inspect.Parameter) -> bool:
    default = parameter.default
    return default is None or default is _EMPTY or is_plain(default)


def _typed(key: str, parameter: inspect.Parameter, value: Any) -> Any:
    if value is None:
        return None
    if is_setting(parameter.annotation):
        return validated(key, pydantic.TypeAdapter(parameter.annotation), value)
    if isinstance(value, Text):
        value = str(value) if isinstance(parameter.default, str) else literal(value)
    if not is_plain(value):
        raise SettingError(f"{key} should be a number, a text, true or false, not {value!r}")
    return value
