"""Names for users' classes, functions and objects, so that a config can hold them as text.

A name is an import path. Where a path cannot say it all, as for a lambda or an optax optimiser,
it ends in `#` and a digest of the object, and only a process that was given the object can find it.
"""

import dataclasses
import functools
import hashlib
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.base.errors import UsageError, unknown
from jaxgames.config.sources import source_digest
from jaxgames.config.specs import is_import_path

_UNDESCRIBED = ("parent", "name", "evaluator")  # Flax's own fields, and the model in an agent
_DEEPEST = 24

_given: dict[str, Any] = {}  # what has been named, since a notebook's classes cannot be imported
_digested: dict[str, Any] = {}  # what the digest in each name is of
_before_import: list[Callable[[], None]] = []

CodeText = Callable[[Any], Any]  # from a function to the text that stands for its code


def describe(thing: Any, built_in: Mapping[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
    """Returns the name under which `find` finds a thing again, and its plain settings."""
    settings: dict[str, Any] = {}
    hidden: Any = None
    if isinstance(thing, type):
        name = _path(thing)
    elif inspect.isroutine(thing):
        # Such as optax.sgd, and not where it is defined.
        package = (thing.__module__ or "").partition(".")[0]
        is_exported = getattr(sys.modules.get(package), thing.__name__, None) is thing
        name = f"{package}.{thing.__name__}" if is_exported else _path(thing)
        hidden = thing if "<" in name or inspect.ismethod(thing) else None
    elif isinstance(thing, functools.partial) and _has_plain_keywords(thing):
        name, settings = describe(thing.func, built_in)
        return name, settings | thing.keywords
    elif dataclasses.is_dataclass(thing):
        name, (settings, hidden) = _path(type(thing)), _fields(thing)
        thing = thing if hidden else type(thing)
    else:
        name, hidden = _path(type(thing)), thing
    if hidden is not None:
        name = _with_digest(name, contents(hidden))
        _digested[name] = hidden
    name = next((short for short, known in (built_in or {}).items() if known is thing), name)
    if "." in name:
        _given[name] = thing
    return name, settings


def find(kind: str, name: str, built_in: Mapping[str, Any]) -> Any:
    """Returns what a built-in name, a name from `describe` or an import path stands for.

    This imports the path, so the name must come from the user and never from a saved file.
    """
    if name in built_in:
        return built_in[name]
    module_name, _, attribute = name.rpartition(".")
    if name in _given:
        # A module that has been reloaded, or a notebook's cell that has run again, has a newer one.
        return getattr(sys.modules.get(module_name), attribute, _given[name])
    if "#" in name or "<" in name:
        raise UsageError(f"the {kind} {name} was given as an object; give it again, from Python")
    if not is_import_path(name):
        raise unknown(kind, name, built_in)
    for hook in _before_import:
        hook()
    # `python -m` looks in the working folder, but an installed command does not.
    sys.path.append(folder := str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        raise UsageError(f"cannot import the {kind} {name!r}: {error}") from error
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(folder))
    if not hasattr(module, attribute):
        raise UsageError(f"{module_name} has no {kind} named {attribute!r}")
    return getattr(module, attribute)


def before_any_import(hook: Callable[[], None]) -> None:
    """Has `find` call a function before it imports a user's path."""
    _before_import.append(hook)


def other_names(code_text: CodeText) -> dict[str, str]:
    """Maps each name with a digest, as another `code_text` would make it, to the one in use."""
    return {
        _with_digest(name.partition("#")[0], contents(hidden, code_text)): name
        for name, hidden in _digested.items()
    }


def is_plain(value: Any) -> bool:
    """Tells whether a config can hold the value."""
    return isinstance(value, bool | int | float | str)


def _with_digest(path: str, text: str) -> str:
    return f"{path}#{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def _code_text(function: Any) -> str:
    """Returns the hash of a function's source, or without one its place."""
    return repr(source_digest(function) or list(function.__code__.co_positions()))


def _path(named: Any) -> str:
    return f"{named.__module__}.{named.__qualname__}"


def _fits_a_spec(value: Any) -> bool:
    return is_plain(value) and bool(re.fullmatch(r"[\w./+-]*", str(value)))


def _has_plain_keywords(partial: functools.partial[Any]) -> bool:
    is_named = inspect.isroutine(partial.func) or isinstance(partial.func, type)
    return is_named and not partial.args and all(map(_fits_a_spec, partial.keywords.values()))


def _fields(instance: Any) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Returns the fields that `name:key=value` can say, and others that are not at default."""
    settings, hidden = {}, {}
    for field in dataclasses.fields(instance):
        value = getattr(instance, field.name, None)
        if not field.init or field.name in _UNDESCRIBED:
            continue
        if _fits_a_spec(value):
            settings[field.name] = value
        elif contents(value) != contents(field.default):
            hidden[field.name] = value
    return settings, hidden or None


class _Verbatim(str):
    """A text that `contents` has already made."""


def contents(thing: Any, code_text: CodeText = _code_text, above: tuple[int, ...] = ()) -> str:
    """Returns a text that is the same in every process for objects that were made alike."""
    if isinstance(thing, _Verbatim):
        return thing
    if thing is None or is_plain(thing):
        return repr(thing)
    if isinstance(thing, type):
        return _path(thing)
    if isinstance(thing, jax.Array | np.ndarray | np.generic):
        return _summary(thing)
    name, parts = _path(type(thing)), []
    if isinstance(thing, tuple | list):
        parts = list(thing)
    elif isinstance(thing, Mapping):
        parts = sorted(thing.items(), key=lambda item: str(item[0]))
    elif isinstance(thing, functools.partial):
        parts = [thing.func, thing.args, thing.keywords]
    elif inspect.isfunction(thing):
        name, seen = _path(thing), inspect.getclosurevars(thing)
        parts = [thing.__defaults__, thing.__kwdefaults__, seen.nonlocals]
        if "site-packages" not in thing.__code__.co_filename:  # an upgrade changes no name
            read = {name: value for name, value in seen.globals.items() if is_plain(value)}
            parts += [_Verbatim(code_text(thing)), read]
    elif hasattr(thing, "get_value"):  # a variable of nnx's
        parts = [thing.get_value()]
    elif dataclasses.is_dataclass(thing):
        parts = list(_fields(thing))
    elif inspect.ismethod(thing):
        parts = [thing.__func__, thing.__self__]
    elif hasattr(thing, "__wrapped__"):
        parts = [thing.__wrapped__]
    elif hasattr(thing, "__dict__") and not inspect.ismodule(thing):
        parts = [{k: v for k, v in vars(thing).items() if not k.startswith("_pytree")}]  # nnx's
    if id(thing) in above or len(above) == _DEEPEST:
        return name
    return f"{name}({','.join(contents(part, code_text, (*above, id(thing))) for part in parts)})"


def _summary(array: Any) -> str:
    """Describes an array's shape and numbers, so rounded that the last bits do not count."""
    if isinstance(array, jax.core.Tracer):
        return str(array.shape)
    is_key = jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)
    numbers = np.asarray(jax.random.key_data(array) if is_key else array, float).ravel()
    return f"{array.shape}{abs(numbers) @ np.linspace(1, 2, len(numbers)):.5g}"
