"""Finds the classes and functions of the user's own that some objects run."""

import contextlib
import dataclasses
import enum
import functools
import hashlib
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxgames.config.naming import contents, is_plain
from jaxgames.config.sources import source_digest, words_in

_LIBRARIES = {"jaxgames", "jax", "jaxlib", "flax", "optax", "mctx", "numpy"}
_LIBRARIES |= sys.stdlib_module_names - {"__main__"}
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib"))
_DEEPEST = 4  # as in `config.search.sign`


class Source(NamedTuple):
    """A definition or a global variable: its file, and the hash of its source or its value."""

    path: str
    sha256: str


def sources_of(*things: Any, with_variables: bool = False) -> dict[str, Source]:
    """Hashes, by import path, what defines some objects and their fields, and all that it calls.

    `with_variables` adds the global variables that this code reads, for where no trace shows them.
    """
    digests: dict[tuple[str, str], set[str]] = {}
    waiting = [each for each in _definitions(things, {}) if not _is_library(each)]
    seen = set(waiting)
    while waiting:
        definition = waiting.pop()
        place = definition.__module__, definition.__qualname__
        digests.setdefault(place, set()).add(source_digest(definition) or "")
        for module, name, value, words in _references(definition):
            if with_variables and (text := _described(value, words)):
                digests.setdefault((module, name), set()).add(_sha256(text))
            found = {each for each in _definitions(value, {}) if _is_near(each, definition)}
            waiting += found - seen
            seen |= found
    return {
        f"{module}.{name}": Source(_file_of(module), _joined(each))
        for (module, name), each in sorted(digests.items())
    }


def _definitions(thing: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """Yields the classes and the functions in an object, its fields and its closures."""
    if is_plain(thing) or id(thing) in seen:
        return
    seen[id(thing)] = thing  # held, so that no other object gets its id
    parts: list[Any] = []
    if isinstance(thing, type):
        yield from thing.__mro__
    elif isinstance(thing, functools.partial):
        parts = [thing.func, thing.args, thing.keywords]
    elif inspect.ismethod(thing):
        parts = [thing.__func__, thing.__self__]
    elif callable(thing) and "__wrapped__" in getattr(thing, "__dict__", ()):
        parts = [thing.__wrapped__]
    elif inspect.isfunction(thing):
        yield thing
        parts = list(_closure(thing).values())
    elif isinstance(thing, Mapping | tuple | list):
        parts = list(thing.values() if isinstance(thing, Mapping) else thing)
    else:
        fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
        parts = [type(thing), *(getattr(thing, field.name, None) for field in fields)]
    for part in parts:
        yield from _definitions(part, seen)


def _references(definition: Any) -> Iterator[tuple[str, str, Any, set[str]]]:
    """Yields the module, name and value of what a definition reads, and the words that it uses."""
    if isinstance(definition, type):
        for name, member in vars(definition).items():
            method = getattr(member, "fget", getattr(member, "__func__", member))
            method = inspect.unwrap(method) if callable(method) else None
            # A notebook keeps the source of a class's methods, and not that of the class.
            is_written = inspect.isfunction(method) and method.__code__.co_filename != "<string>"
            if is_written and _is_near(method, definition):
                yield definition.__module__, name, method, set()
        return
    words = set(words_in(definition.__code__))
    read = {name: definition.__globals__[name] for name in words & definition.__globals__.keys()}
    for name, value in (read | _closure(definition)).items():
        if not inspect.ismodule(value):
            yield definition.__module__, name, value, words
        elif _is_near(value, definition):
            yield from (
                (value.__name__, n, vars(value)[n], words) for n in words & vars(value).keys()
            )


def _described(value: Any, words: set[str]) -> str | None:
    """Returns a text for the settings in a value, or None if it holds none."""
    settings = _settings(value, words, _DEEPEST)
    return None if settings is None else contents(settings)


def _settings(value: Any, words: set[str], depth: int) -> Any:
    """Returns the plain data in a value. Of its keys and attributes, only the named ones count."""
    if is_plain(value) or isinstance(value, np.ndarray | np.generic | jax.Array):
        return value
    if isinstance(value, os.PathLike | enum.Enum):
        return str(value)
    is_log = isinstance(value, list | set) and not words.isdisjoint(("append", "extend", "add"))
    is_code = inspect.isroutine(value) or inspect.ismodule(value)
    if is_log or is_code or not depth or (isinstance(value, type) and _is_library(value)):
        return None
    if isinstance(value, tuple | list | Set):
        items = sorted(value, key=repr) if isinstance(value, Set) else value
        return [_settings(each, words, depth - 1) for each in items]
    if isinstance(value, Mapping):
        named = {key: value[key] for key in value if key in words} or value
    else:
        named = {}
        for word in words:
            with contextlib.suppress(Exception):  # a stranger's property fails in many ways
                named[word] = getattr(value, word)
    found = {key: _settings(named[key], words, depth - 1) for key in named}
    return {key: each for key, each in found.items() if each is not None} or None


def _closure(function: Any) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not yet assigned
            values[name] = cell.cell_contents
    return values


def _module_of(thing: Any) -> str:
    return thing.__name__ if inspect.ismodule(thing) else thing.__module__ or "builtins"


def _is_library(thing: Any) -> bool:
    return _module_of(thing).partition(".")[0] in _LIBRARIES


def _is_near(thing: Any, user: Any) -> bool:
    """Tells whether a definition is the user's own. An installed one is if `user` is beside it."""
    module = _module_of(thing)
    is_installed = str(getattr(sys.modules.get(module), "__file__", "")).startswith(_INSTALLED)
    is_beside = module.partition(".")[0] == _module_of(user).partition(".")[0]
    return not _is_library(thing) and (is_beside or not is_installed)


def _file_of(module: str) -> str:
    path = Path(getattr(sys.modules.get(module), "__file__", None) or module)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _joined(digests: set[str]) -> str:
    return min(digests) if len(digests) == 1 else _sha256(" ".join(sorted(digests)))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
