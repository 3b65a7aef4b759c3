"""Breakthrough (Dan Troyka, 2000): the first to bring a piece to the far row wins."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import select
from jaxgames.core.bitboard import Bitboard, Shape
from jaxgames.core.position import NO_MOVE, Position, for_mover
from jaxgames.core.rules import Rules
from jaxgames.games.placement import notation
from jaxgames.games.placement.diagram import Diagram

_SIDEWAYS = (-1, 0, 1)


class Pieces(Position):
    """Both sides' pieces. Black's start at the top. Printing them draws the board."""

    mover: Bitboard
    opponent: Bitboard

    def __str__(self) -> str:
        return self._diagram().text() if np.ndim(self.turn) == 0 else repr(self)

    def _repr_svg_(self) -> str | None:
        return self._diagram().svg() if np.ndim(self.turn) == 0 else None

    def _diagram(self) -> Diagram:
        own, other = "OX" if self.turn else "XO"
        cells = np.where(self.mover.to_grid(), own, np.where(self.opponent.to_grid(), other, "."))
        side = ("Black (X)", "White (O)")[int(self.turn)]
        return Diagram(cells, "chess", NO_MOVE, "Game over" if self.over else f"{side} to move")


class Breakthrough(Rules[Pieces]):
    """A piece steps forwards, straight or diagonally, and captures only diagonally.

    Each side starts with two full rows, or with one on a board of fewer than six. Action
    `3 * point + k` moves to the left, straight on or to the right for a k of 0, 1 or 2. There, and
    in the planes, the rows count from the mover's own edge.

    Attributes:
        size: A side, or "6x5" for rows x columns, from 2 to 26.
    """

    size: int | str = 8

    move_planes = len(_SIDEWAYS)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "size", notation.checked_size(self.size, 2, 26))

    @property
    def shape(self) -> Shape:
        return notation.shape_of(self.size)

    @property
    def num_actions(self) -> int:
        return self.move_planes * self.num_points

    @property
    def max_legal(self) -> int:
        return self.move_planes * self._full_rows * self.shape[1]

    @property
    def max_plies(self) -> int:
        rows, columns = self.shape
        return 1 + 2 * columns * sum(rows - 2 - row for row in range(self._full_rows))

    def init(self, key: Array | None = None) -> Pieces:
        black = np.indices(self.shape)[0] < self._full_rows
        return Pieces(mover=Bitboard.from_grid(black), opponent=Bitboard.from_grid(black[::-1]))

    def legal(self, state: Pieces) -> Array:
        return self._as_the_mover_sees(state, self._origins(state)).ravel()

    def is_legal(self, state: Pieces, action: Array) -> Array:
        origin, target = self._squares(state, action)
        blockers = state.mover | state.opponent.when(action % 3 == 1)
        return (origin & state.mover).any() & (target - blockers).any()

    def apply(self, state: Pieces, action: ArrayLike) -> Pieces:
        origin, target = self._squares(state, jnp.asarray(action))
        after = state.replace(
            mover=state.opponent - target,
            opponent=state.mover ^ origin ^ target,
            turn=state.turn ^ 1,
        )
        return after.replace(over=self._has_lost(after))

    def outcome(self, state: Pieces) -> Array:
        return for_mover(state, -jnp.float32(self._has_lost(state)))

    def observe(self, state: Pieces) -> Array:
        """Gives three planes for `state`: the mover's pieces, the opponent's, and ones."""
        boards = [state.mover, state.opponent, state.mover | ~state.mover]
        return self._as_the_mover_sees(state, boards).astype(jnp.float32)

    def heuristic(self, state: Pieces) -> Array:
        """Gives the mover's lead in `state`, in which a piece is worth more as it advances."""
        own, other = jnp.moveaxis(
            self._as_the_mover_sees(state, [state.mover, state.opponent]), 2, 0
        )
        worth = 1 + np.linspace(0, 1, self.shape[0], dtype=np.float32)[:, None] ** 2
        return jnp.tanh(((own * worth).sum() - (other * worth[::-1]).sum()) / 4)

    def identity(self, state: Pieces) -> list[Array]:
        return jax.tree.leaves((state.mover, state.opponent, state.turn))

    def permutations(self) -> tuple[np.ndarray, np.ndarray]:
        points = np.arange(self.num_points, dtype=np.int32).reshape(self.shape)
        actions = np.arange(self.num_actions, dtype=np.int32).reshape(self.shape[0], -1)
        of_points, of_actions = (
            np.stack([x.ravel(), np.fliplr(x).ravel()]) for x in (points, actions)
        )
        return of_points, of_actions

    def move_name(self, action: ArrayLike, state: Pieces | None = None) -> str:
        """Names an `action` by its two squares, as in a7a6. Without a `state` it is Black's."""
        row, column, k = np.unravel_index(self._checked_action(action), (*self.shape, 3))
        ranks, files = notation.axis_labels("chess", self.shape)
        ranks, files = (
            [*ranks[:: -1 if state is not None and state.turn else 1], "?"],
            [*files, "?"],
        )
        return f"{files[column]}{ranks[row]}{files[column + _SIDEWAYS[k]]}{ranks[row + 1]}"

    def parse_move(self, text: str, state: Pieces | None = None) -> int:
        """Reads a `text` such as a7a6, a7-a6 or b5xc4, for the mover in `state`."""
        return super().parse_move(
            text.translate(str.maketrans("", "", "-*")).replace("x", "", self.shape[1] < 24), state
        )

    def position_text(self, state: Pieces) -> str:
        """Writes the cells of `state` row by row, and then the side to move: `XX|..|OO x`."""
        return notation.position_text(state._diagram().cells, int(state.turn))

    def parse_position(self, text: str) -> Pieces:
        """Reads a `text` of cells, X, O and . or - for empty. Any x or o after them is to move."""
        black, white, turn = notation.parse_position(self.shape, text)
        mover, opponent = map(Bitboard.from_grid, (white, black) if turn else (black, white))
        state = self.init().replace(mover=mover, opponent=opponent, turn=jnp.int8(turn))
        if self._has_lost(state.replace(mover=opponent, opponent=mover, turn=state.turn ^ 1)):
            raise UsageError(
                "this is no position of breakthrough: the side to move has won already"
            )
        if max(black.sum(), white.sum()) > self._full_rows * self.shape[1]:
            raise UsageError("this is no position of breakthrough: a side has too many pieces")
        return jax.device_put(state.replace(over=self._has_lost(state)))

    def picture(self, state: Pieces) -> str:
        return str(state)

    @property
    def _full_rows(self) -> int:
        return 2 if self.shape[0] >= 6 else 1

    def _origins(self, state: Pieces) -> list[Bitboard]:
        """Returns the mover's pieces that can step to the left, straight on and to the right."""
        free = ~state.mover, ~(state.mover | state.opponent), ~state.mover
        return [
            state.mover & select(state.turn == 0, each.shift(-1, -right), each.shift(1, -right))
            for each, right in zip(free, _SIDEWAYS, strict=True)
        ]

    def _squares(self, state: Pieces, action: Array) -> tuple[Bitboard, Bitboard]:
        """Returns where a move starts and where it ends, which is nowhere beyond the edge."""
        rows, columns = self.shape
        row, column = divmod(action // 3, columns)
        row, down = select(state.turn == 0, (row, jnp.int32(1)), (rows - 1 - row, jnp.int32(-1)))
        to_column = column + action % 3 - 1
        target = Bitboard.point(self.shape, (row + down) * columns + to_column)
        origin = Bitboard.point(self.shape, row * columns + column)
        return origin, target.when((to_column >= 0) & (to_column < columns))

    def _has_lost(self, state: Pieces) -> Array:
        top = np.indices(self.shape)[0] == 0
        home = select(state.turn == 0, Bitboard.from_grid(top), Bitboard.from_grid(top[::-1]))
        return (state.opponent & home).any() | ~state.mover.any()

    def _as_the_mover_sees(self, state: Pieces, boards: list[Bitboard]) -> Array:
        planes = jnp.stack([board.to_grid() for board in boards], axis=-1)
        return jnp.where(state.turn == 0, planes, planes[::-1])
