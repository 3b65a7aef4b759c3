"""Connect Four: a disc falls to the lowest empty cell of its column, and four in a row win."""

from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.frozen import Count
from jaxgames.core.bitboard import Bitboard, union
from jaxgames.games.gomoku import LINES, Gomoku
from jaxgames.games.placement.state import State


class Connect4(Gomoku):
    """Connect Four. An action is a column, and its name counts from 1 on the left."""

    size: int | str = "6x7"
    connect: Count = 4

    notation = "columns"
    symmetries = (np.fliplr,)
    _sgf: ClassVar = {}

    def point_names(self) -> np.ndarray:
        return np.indices(self.shape)[1] + 1

    def moves(self, state: State) -> Bitboard:
        return state.empty - state.empty.shift(-1, 0)

    def planes(self, state: State) -> list[Bitboard]:
        """Returns the empty cells that would complete a row, for each side."""
        return [self._threats(state, stones) for stones in (state.mover, state.opponent)]

    def heuristic(self, state: State) -> Array:
        """Counts cells that would complete a row, and central discs. A cell in reach decides."""
        own, other = self.planes(state)
        remoteness = abs(np.indices(self.shape)[1] - (self.shape[1] - 1) / 2)
        bands = (Bitboard.from_grid(remoteness < band + 1) for band in range(self.shape[1] // 2))
        centre = sum(
            (state.mover & band).count() - (state.opponent & band).count() for band in bands
        )
        lead = 0.2 * jnp.float32(own.count() - other.count()) + 0.02 * jnp.float32(centre)
        return jnp.where((own & self.moves(state)).any(), 0.99, 0.9 * jnp.tanh(lead))

    def foregone(self, state: State) -> Array:
        """Sees a win in one move, and a loss to two threats that one move cannot both meet."""
        own, other = self.planes(state)
        forced = other & self.moves(state)
        is_lost = (forced.count() > 1) | (forced.shift(-1, 0) & other).any()
        return jnp.where(
            (own & self.moves(state)).any(), 1, jnp.where(is_lost, -1, np.float32("nan"))
        )

    def fault(self, state: State) -> str | None:
        floating = state.empty.shift(-1, 0) - state.empty
        if floating.any():
            return f"a disc floats in column {int(floating.index()) % self.shape[1] + 1}"
        return super().fault(state)

    def _threats(self, state: State, stones: Bitboard) -> Bitboard:
        found = []
        for down, right in LINES:
            # For each length, the cells with a row of it on one side, and on the other.
            before, after = [state.empty], [state.empty]
            for step in range(1, self.connect):
                before.append(before[-1] & stones.shift(down * step, right * step))
                after.append(after[-1] & stones.shift(-down * step, -right * step))
            found += [one & other for one, other in zip(before, after[::-1], strict=True)]
        return union(found)
