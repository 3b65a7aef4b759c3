"""Pattern tables, as in Logistello (Buro, 1998): a position's value is a sum of table entries."""

import functools
import operator
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.devices import is_cpu
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count
from jaxgames.base.memory import check_memory
from jaxgames.core import symmetry, tuples
from jaxgames.core.rules import Rules
from jaxgames.evaluators.heuristic import Heuristic
from jaxgames.evaluators.trained import Trained
from jaxgames.games.placement.game import Game, require_stones
from jaxgames.games.placement.notation import parse_action
from jaxgames.games.placement.state import State

USUAL = "usual"
_LONGEST = 12  # points in a tuple, whose table has 3 to that power
_FEW_READS = 128  # up to which a CPU adds them one by one, which is twice as fast as a reduction


class Patterns(Trained):
    """An n-tuple evaluator for any game of stones. `td-patterns` or `fitted-patterns` fills it.

    The stones on each tuple of points name one entry, and so do the number of legal moves and that
    of empty points. Tuples that the game's symmetries turn into each other share a table. The value
    is the tanh of the entries' sum, and the logits are the game's `hints`, which only order moves.

    Attributes:
        tuples: Each as the names of up to 12 points, with commas between the tuples. `usual`
            stands for the rows, columns and diagonals, and the 3x3 and 2x5 blocks in the corners.
        weights: [stages, entries]. A stage is an equal range of the number of stones.
    """

    tuples: str = USUAL
    weights: Array

    @classmethod
    def empty(cls, game: Rules, tuples: str = USUAL, stages: Count = 1) -> Self:
        """Creates tables of zeros for `game`, with these `tuples`, in so many `stages`."""
        entries = _count_entries(require_stones(game, "a pattern table"), tuples)
        check_memory(24 * stages * entries, "the pattern tables", "tuples or stages")
        return cls(tuples=tuples, weights=jnp.zeros((stages, entries), jnp.float32))

    def _expected_and_held(self, game: Any) -> tuple[Any, Any]:
        shape = *self.weights.shape[:1], _count_entries(game, self.tuples)
        return {"weights": np.broadcast_to(0, shape)}, {"weights": self.weights}

    def entries(self, game: Game, state: State, *, mirrored: bool = False) -> tuple[Array, Array]:
        """Finds what a position reads.

        Args:
            game: The rules.
            state: One position.
            mirrored: Whether to read a tuple that is its own image in both directions. Updates
                do, which keeps the tables symmetric.

        Returns:
            Its stage, and int32[N] places in that row of `weights`.
        """
        orbits = _orbits(game, self.tuples)
        groups = orbits if mirrored else list(map(tuples.distinct, orbits))
        found = tuples.entries_of_stones(state.mover, state.opponent, groups)
        first, counts, empties = (
            tuples.count_entries(groups),
            game.num_points + 1,
            state.empty.count(),
        )
        tallies = jnp.stack([first + game.moves(state).count(), first + counts + empties])
        stage = (game.num_points - empties) * len(self.weights) // counts
        return stage, jnp.concatenate([found, tallies])

    def total(self, game: Game, state: State) -> Array:
        """Sums the entries of one `state` of `game`, for the side to move."""
        self._require_same_board(game)
        stage, places = self.entries(game, state)
        flat = jnp.asarray(self.weights).ravel()
        start = stage * self.weights.shape[1]

        def read(places: Array) -> Array:
            return tuples.look_up(flat, start + places).astype(jnp.float32)

        if len(places) > _FEW_READS or not is_cpu():
            return read(places).sum()
        return functools.reduce(operator.add, map(read, places))

    def __call__(self, game: Any, key: Array, state: Any) -> tuple[Array, Array]:
        hints, _ = Heuristic()(game, key, state)
        # No guess is as good as a win.
        return 0.1 * hints, 0.9999 * jnp.tanh(self.total(game, state))

    def __repr__(self) -> str:
        return (
            f"Patterns({self.tuples!r}, {len(self.weights)} stages, trained on {self.trained_on})"
        )


def _count_entries(game: Game, text: str) -> int:
    return tuples.count_entries(_orbits(game, text)) + 2 * (game.num_points + 1)


def _orbits(game: Game, text: str) -> list[list[tuples.Points]]:
    found: list[tuples.Points] = []
    for names in filter(None, (part.split() for part in text.split(","))):
        if names == [USUAL]:
            found += tuples.usual_tuples(game.shape, [(3, 3), (2, 5)])
            continue
        try:
            points = tuple(parse_action(game.notation, game.shape, name) for name in names)
        except UsageError as error:
            raise UsageError(f"tuples: {error}") from None
        if len(set(points) - {game.num_points}) < len(points) or len(points) > _LONGEST:
            raise UsageError(
                f"tuples: each should name up to {_LONGEST} different points, not {' '.join(names)}"
            )
        found.append(points)
    if not found:
        raise UsageError(f"tuples should be {USUAL}, or names of points such as 'a1 b1, a1 b2'")
    return tuples.orbits(found, symmetry.permutations(game.symmetries, game.shape, game.num_points))
