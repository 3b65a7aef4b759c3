"""A position in a game that places stones."""

from typing import Any, Self

import jax
import numpy as np

from jaxgames.base.frozen import select
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.position import NO_MOVE, Position
from jaxgames.games.placement.actions import actions_of
from jaxgames.games.placement.diagram import Diagram
from jaxgames.games.placement.notation import Notation


class State(Position):
    """The `Position` of every `Game`: two sets of stones.

    Printing one draws its board.

    Attributes:
        mover: The stones of the side to move, so that rules need no branch on colour.
        opponent: The other side's.
        notes: Whatever else the game keeps. It is small, since every node of a tree has a copy.
        earlier: Black's and White's stones on the last `game.history` boards, newest first.
        notation: How its points are named.
        move_names: Those of its actions, if the game has its own.
    """

    mover: Bitboard
    opponent: Bitboard
    notes: Any = None
    earlier: tuple[tuple[Bitboard, Bitboard], ...] = ()
    notation: Notation = "gtp"
    move_names: str = ""

    @property
    def empty(self) -> Bitboard:
        """The points that hold no stone."""
        return ~(self.mover | self.opponent)

    def by_colour(self) -> tuple[Bitboard, Bitboard]:
        """Returns Black's stones and White's."""
        return select(self.turn == 0, (self.mover, self.opponent), (self.opponent, self.mover))

    def hand_over(self, mover: Bitboard, opponent: Bitboard) -> Self:
        """Gives the other side the turn, with the stones of the old `mover` and `opponent`."""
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
        actions = actions_of(self.notation, black.shape, self.move_names)
        if self.forfeited:
            caption += f": {side} made an illegal move"
        elif self.last != NO_MOVE:
            caption += f" after {actions.names[int(self.last)]}"
        cells = np.where(black, "X", np.where(white, "O", "."))
        # Of an action's several points, the first stone: in a column, the one on top.
        placed = np.flatnonzero(
            (np.array(actions.of_points) == int(self.last)) & (black | white).ravel()
        )
        return Diagram(cells, self.notation, int(placed[0]) if len(placed) else NO_MOVE, caption)
