"""Unpacks examples for a network, each under a random symmetry of the game."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import take
from jaxgames.core import symmetry
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below
from jaxgames.networks.model import Model
from jaxgames.training.targets import Examples


class Batch(NamedTuple):
    """B examples, as a network and a loss take them.

    Attributes:
        planes: [B, rows, columns, P].
        legal: bool[B, A].
        policy: [B, A], the policy's target.
        value: float32[B], the value's target, for the side to move.
        has_value: bool[B].
        extras: Further targets by name.
    """

    planes: Array
    legal: Array
    policy: Array
    value: Array
    has_value: Array
    extras: dict[str, Any]


@functools.partial(jax.jit, static_argnames=("symmetries", "sensible"))
def make_batch(
    game: Rules,
    model: Model,
    key: Array,
    examples: Examples,
    *,
    symmetries: bool = True,
    sensible: bool = False,
) -> Batch:
    """Builds a training batch from stored examples, turning or reflecting each board at random.

    An example's `extras` turn with its board if they are a `Bitboard`, which becomes a float32
    grid, or are shaped [rows, columns, ...], [points] or [A]. Any other shape stays as it is.

    Args:
        game: The rules, which list the symmetries.
        model: Decides which input planes are built.
        key: One random key.
        examples: [B] positions, with policy targets [B, A] and value targets [B].
        symmetries: Whether to turn the boards.
        sensible: Whether the mask is `game.candidates` in place of `game.legal`.

    Returns:
        The planes, the legal moves and the targets, all turned alike.
    """
    if examples.value.ndim != 1:
        raise UsageError(
            f"make_batch takes examples with one leading axis, as Replay.sample gives them, "
            f"and these have {examples.value.shape}"
        )
    tables = [jnp.asarray(table if symmetries else table[:1]) for table in game.permutations()]
    images = below(key, len(tables[0]), examples.value.shape)

    def one(example: Examples, of_points: Array, order: Array) -> Batch:
        state, extras = example.states, dict(example.extras or {})
        turned = functools.partial(_turned, game, of_points, order)
        return Batch(
            planes=symmetry.permute_planes(model.architecture.planes(game, state), of_points),
            legal=(game.candidates if sensible else game.legal)(state)[order],
            policy=example.policy[order].astype(jnp.float32),
            value=example.value.astype(jnp.float32),
            has_value=example.has_value,
            extras=jax.tree.map(turned, extras, is_leaf=lambda node: isinstance(node, Bitboard)),
        )

    devices = Devices.of(examples)
    return devices.split(jax.vmap(one)(devices.split(examples), *take(tables, images)))


def _turned(game: Rules, of_points: Array, of_actions: Array, target: Array | Bitboard) -> Array:
    if isinstance(target, Bitboard):
        target = target.to_grid().astype(jnp.float32)
    if target.shape[:2] == game.shape:
        return symmetry.permute_planes(target.reshape(*game.shape, -1), of_points).reshape(
            target.shape
        )
    order = next((each for each in (of_actions, of_points) if each.shape == target.shape), None)
    return target if order is None else target[order]
