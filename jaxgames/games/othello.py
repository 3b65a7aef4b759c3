"""Othello: a disc must bracket a line of the opponent's, which it turns over."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.frozen import SettingError
from jaxgames.base.fusion import once
from jaxgames.core import symmetry
from jaxgames.core.bitboard import DIAGONAL, ORTHOGONAL, Bitboard, Shape, union
from jaxgames.games import mobility
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_DIRECTIONS = ORTHOGONAL + DIAGONAL


class Othello(Game):
    """Othello on a board of side 4, 6 or 8. The winner gets the empty squares."""

    size: int | str = 8

    notation = "a1"
    has_margin = True
    passing = "forced"
    symmetries = symmetry.ALL
    _sgf: ClassVar = {"GM": "2"}
    features = dict(Game.features) | {
        "mobility": mobility.feature(
            lambda game, state: game.prepare(state.hand_over(state.mover, state.opponent))
        ),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size not in (4, 6, 8):
            raise SettingError(f"size should be 4, 6 or 8 for Othello, not {self.size}")

    @property
    def max_plies(self) -> int:
        return 2 * self.num_points  # at worst, a pass before each disc

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        diagonal = np.pad(np.eye(2, dtype=bool), self.shape[0] // 2 - 1)
        return np.fliplr(diagonal), diagonal

    def moves(self, state: State) -> Bitboard:
        return state.notes  # kept by `prepare`

    def play(self, state: State, stone: Bitboard) -> State:
        flips = once(_flips(stone, state.mover, state.opponent))
        return self.prepare(state.hand_over(state.mover | stone | flips, state.opponent - flips))

    def ended(self, state: State) -> Array:
        return ~(state.notes | _moves(state.opponent, state.mover)).any()

    def score(self, state: State) -> Array:
        """Returns the difference in discs, with the empty squares given to the winner."""
        lead = state.mover.count() - state.opponent.count()
        return lead + jnp.sign(lead) * state.empty.count()

    def planes(self, state: State) -> list[Bitboard | Array]:
        """Returns the opponent's legal points."""
        return [_moves(state.opponent, state.mover)]

    def heuristic(self, state: State) -> Array:
        """Rewards mobility and corners, and few discs beside a free corner or an empty square."""
        corners = Bitboard.from_grid(_corners(self.shape))
        risky = (corners & state.empty).neighbours(DIAGONAL)
        frontier = state.empty.neighbours(_DIRECTIONS)

        def merit(discs: Bitboard, moves: Bitboard) -> Array:
            terms = ((2, moves), (16, discs & corners), (-8, discs & risky), (-1, discs & frontier))
            return sum((weight * points.count() for weight, points in terms), jnp.int32(0))

        replies = _moves(state.opponent, state.mover)
        return jnp.tanh((merit(state.mover, state.notes) - merit(state.opponent, replies)) / 40)

    def hints(self, state: State) -> np.ndarray:
        """Corners, edges and the centre, in that order, and the squares beside a corner last."""
        side = self.shape[0]
        inward = np.minimum(np.arange(side), np.arange(side)[::-1])
        return np.array([[9, -3, 3, 2], [-3, -6, -1, -1], [3, -1, 1, 0], [2, -1, 0, 0]])[inward][
            :, inward
        ]

    def identity(self, state: State) -> list[Array]:
        return jax.tree.leaves((state.mover, state.opponent))

    def forbids(self, state: State, point: Bitboard) -> str:
        return "flips no disc"

    def prepare(self, state: State) -> State:
        return state.replace(notes=once(_moves(state.mover, state.opponent)))


def _corners(shape: Shape) -> np.ndarray:
    corners = np.zeros(shape, bool)
    corners[:: shape[0] - 1, :: shape[1] - 1] = True
    return corners


def _moves(own: Bitboard, other: Bitboard) -> Bitboard:
    return union(_run(own, other, *step).shift(*step) for step in _DIRECTIONS) - (own | other)


def _flips(stone: Bitboard, own: Bitboard, other: Bitboard) -> Bitboard:
    runs = ((_run(stone, other, *step), step) for step in _DIRECTIONS)
    return union(run.when((run.shift(*step) & own).any()) for run, step in runs)


def _run(origins: Bitboard, discs: Bitboard, down: int, right: int) -> Bitboard:
    """Returns the unbroken lines of `discs` that lead away from `origins` in one direction."""
    run = origins.shift(down, right) & discs
    run |= run.shift(down, right) & discs
    pairs = discs & discs.shift(down, right)
    for _ in range(discs.shape[0] // 2 - 2):
        run |= run.shift(2 * down, 2 * right) & pairs
    return run
