"""Gomoku and tic-tac-toe: the first to have enough stones in a row wins."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.frozen import Count, SettingError
from jaxgames.core import symmetry
from jaxgames.core.bitboard import Bitboard, union
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

LINES = ((0, 1), (1, 0), (1, 1), (1, -1))


class Gomoku(Game):
    """Gomoku, in which no move is forbidden.

    Attributes:
        connect: The stones in a row that win.
        exact: Whether a longer row does not win, as in standard Gomoku. In freestyle it does.
    """

    size: int | str = 15
    connect: Count = 5
    exact: bool = False

    symmetries = symmetry.ALL
    _UNSTATED_IF_OFF = ("exact",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.connect > max(self.shape):
            raise SettingError(
                f"size {self.size} has no room for {self.connect} in a row; "
                "choose a larger size or a smaller connect"
            )

    def ended(self, state: State) -> Array:
        # The mover can have a row only in a position that was set up.
        return self._has_row(state.opponent) | self._has_row(state.mover) | ~state.empty.any()

    def score(self, state: State) -> Array:
        return self._has_row(state.mover).astype(jnp.int32) - self._has_row(state.opponent)

    def heuristic(self, state: State) -> Array:
        """Counts rows that a side could still complete, by fullness. The mover is a tempo up."""
        own = sum(self._promise(state.mover, state.opponent, *line) for line in LINES)
        other = sum(self._promise(state.opponent, state.mover, *line) for line in LINES)
        lead = 1.5 * own - other
        return lead / (jnp.abs(lead) + 2)

    def identity(self, state: State) -> list[Array]:
        return jax.tree.leaves((state.mover, state.opponent))

    def fault(self, state: State) -> str | None:
        both_won = self._has_row(state.mover) & self._has_row(state.opponent)
        return f"both sides have {self.connect} in a row" if both_won else None

    @property
    def _sgf(self) -> dict[str, str]:  # type: ignore[override]
        return {"GM": "4", "RU": "1" * self.exact}  # Gomocup's code

    def _promise(self, own: Bitboard, other: Bitboard, down: int, right: int) -> Array:
        at_least = [self._row_ends(~other, down, right)]  # unblocked rows, by the stones in them
        for step in range(self.connect):
            stones = own.shift(down * step, right * step)
            gained = [rows & stones for rows in at_least]
            at_least = [at_least[0], *map(Bitboard.__or__, at_least[1:], gained), gained[-1]]
        weights = 5.0 ** jnp.arange(2 - self.connect, 2, dtype=jnp.float32)
        return sum(
            (rows.count() * weight for rows, weight in zip(at_least[1:], weights, strict=True)),
            jnp.float32(0),
        )

    def _has_row(self, stones: Bitboard) -> Array:
        def rows(down: int, right: int) -> Bitboard:
            ends = self._row_ends(stones, down, right)
            longer = ends & ends.shift(down, right)
            return ends - longer - longer.shift(-down, -right) if self.exact else ends

        return union(rows(*line) for line in LINES).any()

    def _row_ends(self, stones: Bitboard, down: int, right: int) -> Bitboard:
        ends, length = stones, 1
        while length < self.connect:
            step = min(length, self.connect - length)
            ends, length = ends & ends.shift(down * step, right * step), length + step
        return ends


class TicTacToe(Gomoku):
    """Three in a row on 3x3."""

    size: int | str = 3
    connect: Count = 3

    notation = "a1"
