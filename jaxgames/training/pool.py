"""Opponents to train against, drawn evenly or by how often they win.

The latter is prioritised fictitious self-play (Vinyals et al., Nature 575, 2019).
"""

from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.frozen import Frozen, put, repeat, take

_KEPT = 0.9  # the weight that earlier results keep at each `record`, since the learner improves


class Pool(Frozen):
    """N opponents with their results: F fixed ones, and then room for S snapshots of the learner.

    Attributes:
        snapshots: A model with a leading axis [S].
        points: float32[N], what each has scored, with a half for a draw.
        games: float32[N], of how many.

    Example:
        ```python
        pool = Pool.create(model, snapshots=8).with_snapshot(0, model)
        opponent = jax.random.choice(key, len(pool.games), p=pool.chances(1, priority=2))
        ```
    """

    snapshots: Any
    points: Array
    games: Array

    @classmethod
    def create(cls, model: Any, snapshots: int, fixed: int = 0) -> Self:
        """Creates a pool of so many `fixed` opponents, with room for `snapshots` like `model`."""
        zeros = jnp.zeros(fixed + snapshots, jnp.float32)
        held = repeat(model, snapshots) if snapshots else None
        return cls(snapshots=held, points=zeros, games=zeros)

    @property
    def room(self) -> int:
        """S."""
        return 0 if self.snapshots is None else len(jax.tree.leaves(self.snapshots)[0])

    @property
    def fixed(self) -> int:
        """F."""
        return len(self.games) - self.room

    def with_snapshot(self, number: ArrayLike, model: Any) -> Self:
        """Returns the pool with a `model` as the snapshot of that `number`, counted from 0.

        Once there is no room, it replaces the oldest.
        """
        place = jnp.asarray(number) % self.room
        return self.replace(
            snapshots=put(self.snapshots, place, model),
            points=self.points.at[self.fixed + place].set(0),
            games=self.games.at[self.fixed + place].set(0),
        )

    def snapshot(self, opponent: ArrayLike) -> Any:
        """Returns the model of an `opponent` whose number is from F to N - 1."""
        return take(self.snapshots, jnp.asarray(opponent) - self.fixed)

    def chances(self, taken: ArrayLike, priority: ArrayLike = 0.0) -> Array:
        """Gives each opponent's chance of being drawn, float32[N].

        Args:
            taken: How many snapshots have been added so far.
            priority: A chance goes as the opponent's score to this power, so 0 draws evenly.
                A score starts from one drawn game.
        """
        merits = priority * jnp.log((self.points + 0.5) / (self.games + 1))
        return jax.nn.softmax(merits, where=jnp.arange(len(merits)) < self.fixed + taken)

    def record(self, opponents: ArrayLike, points: ArrayLike, counts: ArrayLike = True) -> Self:
        """Returns the pool after some games, and lets the earlier ones fade.

        Args:
            opponents: Who played each, under any axes.
            points: What that opponent scored: 0, 0.5 or 1.
            counts: Whether each is a finished game against one of the pool.
        """
        return self.replace(
            points=(_KEPT * self.points).at[opponents].add(jnp.float32(points) * counts),
            games=(_KEPT * self.games).at[opponents].add(jnp.float32(counts)),
        )
