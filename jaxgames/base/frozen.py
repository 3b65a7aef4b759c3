"""The immutable pytree that games, states, evaluators, agents and learners are made of.

A field's annotation decides its role. `int`, `bool` and `str` fields may set a shape, so they are
static. Everything else is traced, `float` included: changing a real-valued setting compiles
nothing. Settings are checked against their annotations on construction.
"""

import dataclasses
import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import pydantic

from jaxgames.base.errors import UsageError
from jaxgames.base.text import Text

Count = Annotated[int, pydantic.Field(ge=1, lt=2**31)]
Natural = Annotated[int, pydantic.Field(ge=0, lt=2**63)]
Real = Annotated[float, pydantic.Field(allow_inf_nan=False)]
Positive = Annotated[Real, pydantic.Field(gt=0)]
NonNegative = Annotated[Real, pydantic.Field(ge=0)]
Fraction = Annotated[Real, pydantic.Field(ge=0, le=1)]

Tree = TypeVar("Tree")


class SettingError(UsageError):
    """A bad value. The message starts with the setting's name, so that a section can prefix it."""


class Off(typing.NamedTuple):
    """Stands among a pytree's children for a real that is static, because it is 0."""


@typing.dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class Frozen:
    """Subclasses become frozen, keyword-only dataclasses that JAX can trace."""

    # Reals that are static where they are 0, so that what they switch off is not compiled.
    _OFF_AT_ZERO: ClassVar[tuple[str, ...]] = ()
    # Settings that names leave out while they are off, so that adding one renamed no stored work.
    _UNSTATED_IF_OFF: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *args: Any, **given: Any) -> Self:
        return with_origins(super().__new__(cls), dict.fromkeys(given, "caller"))

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # A dataclass would silently ignore `size = 7`, a new default without an annotation.
        inherited = getattr(cls, "__dataclass_fields__", {})
        redefined = {name: inherited[name].type for name in vars(cls) if name in inherited}
        cls.__annotations__ = redefined | inspect.get_annotations(cls)
        dataclasses.dataclass(cls, frozen=True, kw_only=True, eq=False)
        jax.tree_util.register_pytree_with_keys(cls, _flatten, functools.partial(_unflatten, cls))

    def __post_init__(self) -> None:
        for name, validator in _layout(type(self)).validators.items():
            object.__setattr__(self, name, validated(name, validator, getattr(self, name)))

    def replace(self, **changes: Any) -> Self:
        """Returns a copy with some fields changed: `changes` has their new values by name."""
        changed = dataclasses.replace(self, **changes)  # type: ignore[type-var]
        return with_origins(changed, origins(self) | dict.fromkeys(changes, "caller"))

    def _is_off(self, name: str) -> bool:
        """Tells whether a real is known to be 0 even while tracing."""
        return type(value := getattr(self, name)) is float and not value

    def _ignored(self) -> list[str]:
        """Lists the settings that do nothing, given the values of the others."""
        return []


def origins(node: Frozen) -> dict[str, str]:
    """Says who set each field that is not left at its default: the `caller`, or a `model`'s file.

    After a pass through JAX that is no longer known, and all count as the caller's.
    """
    return dict(vars(node).get("_origins", dict.fromkeys(field_types(type(node)), "caller")))


def with_origins(node: Tree, found: Mapping[str, str]) -> Tree:
    """Marks a new object with what `origins` will say of it."""
    vars(node)["_origins"] = found
    return node


def owner_of(cls: type, name: str) -> type | None:
    """Returns the class of ours that gives a field its default, or None if a user's does."""
    owner = next((base for base in cls.__mro__ if name in vars(base)), None)
    return owner if owner and owner.__module__.startswith("jaxgames.") else None


def _read_types(cls: type) -> dict[str, Any]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


# The annotation of each of a Frozen class's fields.
field_types: Callable[[type], Mapping[str, Any]] = functools.cache(_read_types)


def is_setting(hint: Any) -> bool:
    """Tells whether a field so annotated holds a plain value, such as a config can give."""
    return _plain_types(hint) <= {bool, int, str, float}


def select(condition: jax.Array, if_true: Tree, if_false: Tree) -> Tree:
    """Applies `jnp.where` to two pytrees, with `condition` on their leading axes."""

    def where(first: jax.Array, second: jax.Array) -> jax.Array:
        trailing = (1,) * (jnp.ndim(second) - jnp.ndim(condition))
        return jnp.where(jnp.reshape(condition, jnp.shape(condition) + trailing), first, second)

    return jax.tree.map(where, if_true, if_false)


def repeat(tree: Tree, *shape: int) -> Tree:
    """Copies of a pytree along new leading axes."""
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, shape + jnp.shape(leaf)), tree)


def stack(trees: Sequence[Tree]) -> Tree:
    """Stacks pytrees into a batch, on the host."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def take(tree: Tree, index: Any) -> Tree:
    """Indexes every leaf of a pytree."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def put(tree: Tree, index: Any, new: Tree) -> Tree:
    """Returns a pytree in which the leaves of `new` replace what `take` finds at the `index`."""
    return jax.tree.map(lambda leaf, part: leaf.at[index].set(part), tree, new)


class _Layout(typing.NamedTuple):
    static: tuple[str, ...]
    traced: tuple[str, ...]
    validators: dict[str, pydantic.TypeAdapter[Any]]


def _read_layout(cls: type) -> _Layout:
    hints = field_types(cls)
    kinds = {name: _plain_types(hint) for name, hint in hints.items()}
    return _Layout(
        static=tuple(name for name in hints if kinds[name] <= {bool, int, str}),
        traced=tuple(name for name in hints if not kinds[name] <= {bool, int, str}),
        validators={
            name: pydantic.TypeAdapter(hint) for name, hint in hints.items() if is_setting(hint)
        },
    )


# On first use, since annotations may name classes that are defined later.
_layout: Callable[[type], _Layout] = functools.cache(_read_layout)


def _plain_types(hint: Any) -> set[Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _plain_types(arguments[0])
    if origin is Literal:
        return {type(choice) for choice in arguments}
    if origin in (typing.Union, types.UnionType):
        return set().union(*map(_plain_types, arguments)) - {types.NoneType}
    return {hint}


def validated(name: str, validator: pydantic.TypeAdapter[Any], value: Any) -> Any:
    """Converts a value to its annotation, or raises a SettingError that starts with `name`."""
    if isinstance(value, jax.Array):
        return value
    if isinstance(value, np.generic):
        value = value.item()
    is_text = isinstance(value, Text)
    try:
        return validator.validate_python(str(value) if is_text else value, strict=not is_text)
    except pydantic.ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Input ").split(", unable to")[0]
        raise SettingError(f"{name} {reason}, not {value!r}") from None


def _flatten(node: Frozen) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
    layout = _layout(type(node))
    values = {name: getattr(node, name) for name in layout.traced}
    values |= dict.fromkeys(filter(node._is_off, node._OFF_AT_ZERO), Off())
    children = [
        # With 64-bit types on, a Python float would be traced as float64.
        (jax.tree_util.GetAttrKey(name), np.float32(value) if type(value) is float else value)
        for name, value in values.items()
    ]
    return children, tuple(getattr(node, name) for name in layout.static)


def _unflatten(cls: type[Frozen], static: tuple[Any, ...], children: Iterable[Any]) -> Frozen:
    # JAX unflattens with placeholders for leaves, which must not meet the checks.
    layout, node = _layout(cls), object.__new__(cls)
    vars(node).update(zip(layout.static + layout.traced, (*static, *children), strict=True))
    vars(node).update({name: 0.0 for name in cls._OFF_AT_ZERO if isinstance(vars(node)[name], Off)})
    return node
