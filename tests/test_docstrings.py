"""Every public name says what it is, and names each of its arguments and fields."""

import dataclasses
import inspect
import re

import pytest

import jaxgames
from jaxgames.config.plugins import Pluggable

PACKAGES = [jaxgames, *filter(inspect.ismodule, (getattr(jaxgames, n) for n in jaxgames.__all__))]


def unexplained(name, thing, text=None):
    """Yields what its docstring leaves out. An override may lean on its bases'."""
    text = (thing.__doc__ or "") if text is None else text
    if not text.strip():
        yield name
    elif inspect.isclass(thing):
        ours = [cls for cls in thing.__mro__ if cls.__module__.startswith(("jaxgames", "tests"))]
        ours = [cls for cls in ours if cls is not Pluggable]  # a section's private workings
        fields = getattr(thing, "_fields", ())
        if dataclasses.is_dataclass(thing):
            fields = {f.name for f in dataclasses.fields(thing)} - {"parent", "name", "plugin"}
        yield from (f"{name}.{f}" for f in fields if f[0] != "_" and not mentions(joined(ours), f))
        for member in {member for cls in ours for member in vars(cls) if member[0] != "_"}:
            found = [getattr(cls, member) for cls in ours if member in vars(cls)]
            if member not in fields and is_code(found[0]):
                yield from unexplained(f"{name}.{member}", found[0], joined(found))
    elif callable(thing) and text != "@private":
        arguments = inspect.signature(thing).parameters.keys() - {"self"}
        yield from (f"{name}({each})" for each in arguments if not mentions(text, each))


def joined(things):
    return "\n".join(thing.__doc__ or "" for thing in things)


def is_code(member):
    return isinstance(member, property) or inspect.isroutine(inspect.unwrap(member))


def mentions(text, name):
    return re.search(rf"`\**{name}\b|^\s*\**{name}:", text or "", re.MULTILINE)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_every_public_name_is_explained(package):
    found = (unexplained(name, getattr(package, name)) for name in package.__all__)
    assert sorted(each for missing in found for each in missing) == []


def test_a_missing_argument_field_or_docstring_is_noticed():
    class Planted(jaxgames.Evaluator):
        """Has a `width`."""

        width: int = 1
        depth: int = 1

        def grow(self, by, until):
            """Grows `by` so much."""

        def shrink(self):
            pass

    assert sorted(unexplained("P", Planted)) == ["P.depth", "P.grow(until)", "P.shrink"]
