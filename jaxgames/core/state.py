"""A position, the same record for every game."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.frozen import Frozen, select
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.diagram import Diagram
from jaxgames.core.notation import Notation, action_names

NO_MOVE = -1


class State(Frozen):
    """Stones are held as mover and opponent, so that rules need no branch on colour."""

    mover: Bitboard
    opponent: Bitboard
    turn: Array  # int8: 0 if the mover is Black, 1 if White
    ply: Array  # int32: moves made so far, passes included
    last: Array  # int16: the last action, or -1
    over: Array  # bool
    forfeited: Array  # bool: the mover tried an illegal move, and so lost
    notes: Any = None  # whatever else the game keeps; small, since every tree node has a copy
    earlier: tuple[tuple[Bitboard, Bitboard], ...] = ()  # Black's and White's stones, newest first
    past: Any = None  # what grows with the game, such as superko's hashes; see `Game.record`
    notation: Notation = "gtp"

    @property
    def empty(self) -> Bitboard:
        """The points that hold no stone."""
        return ~(self.mover | self.opponent)

    def by_colour(self) -> tuple[Bitboard, Bitboard]:
        """Black's stones and White's."""
        return select(self.turn == 0, (self.mover, self.opponent), (self.opponent, self.mover))

    def hand_over(self, mover: Bitboard, opponent: Bitboard) -> Self:
        """Gives the other side the turn. The stones are named as they were before the move."""
        return self.replace(mover=opponent, opponent=mover, turn=self.turn ^ 1)

    def __str__(self) -> str:
        return self._diagram().text() if self._is_drawable() else repr(self)

    def _repr_svg_(self) -> str | None:
        return self._diagram().svg() if self._is_drawable() else None

    def _is_drawable(self) -> bool:
        return not isinstance(self.turn, jax.core.Tracer) and np.ndim(self.turn) == 0

    def _diagram(self) -> Diagram:
        black, white = (np.asarray(stones.to_grid()) for stones in self.by_colour())
        side = ("Black (X)", "White (O)")[int(self.turn)]
        caption = "Game over" if self.over else f"{side} to move"
        if self.forfeited:
            caption += f": {side} made an illegal move"
        elif self.last != NO_MOVE:
            caption += f" after {action_names(self.notation, black.shape)[int(self.last)]}"
        cells = np.where(black, "X", np.where(white, "O", "."))
        return Diagram(cells, self.notation, int(self.last), caption)


def for_mover(state: State, outcome: Array | np.ndarray) -> Array:
    """A value for Black, as the side to move in `state` sees it."""
    return jnp.where(state.turn == 0, outcome, -outcome)
