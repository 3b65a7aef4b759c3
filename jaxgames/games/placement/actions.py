"""A game's actions: those that place a stone, then any special moves, and last the pass."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import stack, take
from jaxgames.core.bitboard import Bitboard, Shape
from jaxgames.games.placement.notation import Notation, action_names, parse_action, split_moves


class Actions(NamedTuple):
    """By default each point is an action. Points that share a name share one, as a column's do."""

    notation: Notation
    shape: Shape
    names: tuple[str, ...]  # with the pass, even if the game has none
    of_points: tuple[int, ...]  # the action that puts a stone on each point
    placing: int  # how many do that
    are_points: bool  # whether those are the points, under their usual names

    @property
    def specials(self) -> dict[int, str]:
        """The special moves' names by their actions."""
        return dict(enumerate(self.names[self.placing : -1], self.placing))

    @property
    def is_one_a_point(self) -> bool:
        """Whether no two points share an action, whatever their names."""
        return self.placing == len(self.of_points)

    def points_of(self, action: ArrayLike) -> Bitboard:
        """Returns the points where an action, or each of some, could put a stone."""
        if self.is_one_a_point:
            return Bitboard.point(self.shape, action)
        grid = np.reshape(self.of_points, self.shape)
        boards = stack([Bitboard.from_grid(grid == each) for each in range(self.placing)])
        is_placing = (jnp.asarray(action) >= 0) & (jnp.asarray(action) < self.placing)
        return take(jax.tree.map(jnp.asarray, boards), action).when(is_placing)

    def at(self, point: Array) -> Array:
        """Returns the action that puts a stone on a point, and beyond the board the pass."""
        if self.is_one_a_point and not self.specials:
            return point
        return jnp.array([*self.of_points, len(self.names) - 1], jnp.int32)[point]

    def onto(self, points: Bitboard) -> Array:
        """Marks the actions that put a stone on one of some `points`."""
        if self.is_one_a_point:
            return points.to_grid().ravel()
        return (self.points_of(np.arange(self.placing)) & points).any()

    def parse(self, text: str) -> int:
        """Returns the action that `text` names, in either case."""
        if (action := _by_name(self.names).get(text.strip().lower())) is not None:
            return action
        if self.are_points:
            return parse_action(self.notation, self.shape, text)  # which says why it is none
        raise UsageError(f"{text!r} is none of the moves {', '.join(self.names[:-1])}")

    def split(self, text: str) -> list[str]:
        """Returns the moves in a text. They may run together where that leaves no doubt."""
        if self.are_points:
            return split_moves(text)
        signs = "".join(self.names[: self.placing])
        run = rf"(?i:[{re.escape(signs)}])+" if len(signs) == self.placing else "(?!)"
        words = re.findall(r"[^\s,]+", text)
        return [move for word in words for move in (word if re.fullmatch(run, word) else [word])]

    def permutations(self, of_points: np.ndarray, count: int) -> np.ndarray:
        """Returns where each action of an image comes from, [S, count], given each point's."""
        actions = np.array(self.of_points)
        placing = actions[of_points[:, np.unique(actions, return_index=True)[1]]]
        others = np.broadcast_to(
            np.arange(self.placing, count), (len(placing), count - self.placing)
        )
        return np.concatenate([placing, others], axis=1, dtype=np.int32)


def spelt_out(
    notation: Notation, shape: Shape, points: np.ndarray | None, specials: Sequence[str]
) -> str:
    """Joins each point's name and then the special moves', or returns "" for the usual names."""
    if points is None and not specials:
        return ""
    if points is not None and np.shape(points) != shape:
        raise UsageError(f"point_names should have shape {shape}, not {np.shape(points)}")
    own = action_names(notation, shape)[:-1] if points is None else np.ravel(points).tolist()
    names = [*map(str, own), *specials]
    if not all(re.fullmatch(r"[\w-]+", name) and name != "pass" for name in names):
        raise UsageError("a move's name should be letters, digits and hyphens, and not pass")
    return " ".join(names)


@functools.cache
def actions_of(notation: Notation, shape: Shape, spelt: str) -> Actions:
    """Builds the actions from what `spelt_out` gives."""
    usual = action_names(notation, shape)[:-1]
    words = spelt.split() or usual
    points, specials = words[: len(usual)], words[len(usual) :]
    placing = list(dict.fromkeys(points))
    names, of_points = (*placing, *specials, "pass"), tuple(map(placing.index, points))
    if len(_by_name(names)) < len(names):
        raise UsageError("two moves have one name, or names that differ only in their case")
    return Actions(notation, shape, names, of_points, len(placing), points == usual)


@functools.cache
def _by_name(names: tuple[str, ...]) -> dict[str, int]:
    return {name.lower(): action for action, name in enumerate(names)}
