"""Hex: Black joins the top and the bottom, White the left and the right."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.base.frozen import Frozen, SettingError, select
from jaxgames.base.fusion import once
from jaxgames.core.bitboard import Bitboard, Words
from jaxgames.games.labels import labelled_like, no_labels, relabel
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

STEPS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))


class Notes(Frozen):
    """What Hex keeps besides the stones."""

    labels: Words
    lead: Array  # int8: 1 if the mover's edges are joined, and -1 if the opponent's are


class Hex(Game):
    """Black joins the top and the bottom, White the left and the right. There are no draws.

    Attributes:
        swap: Whether White may answer the first move with `swap`, which replaces Black's stone by a
            white one, mirrored in the long diagonal. That needs a square board.
    """

    size: int | str = 11
    swap: bool = False

    notation = "hex"
    symmetries = (np.flip,)
    _sgf: ClassVar = {"GM": "11"}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.swap and self.shape[0] != self.shape[1]:
            raise SettingError(f"swap needs a square board, not {self.size}")

    @property
    def max_plies(self) -> int:
        return self.num_points + self.swap

    def play(self, state: State, stone: Bitboard) -> State:
        chain, beside = stone, stone.neighbours(STEPS) & state.mover
        for _ in range(3):  # the most chains of one colour that six neighbours can be in
            joined = labelled_like(state.notes.labels, state.mover, once(beside.first()))
            chain, beside = chain | joined.when(beside.any()), beside - joined
        chain = once(chain)
        notes = Notes(
            labels=relabel(state.notes.labels, chain, stone),
            lead=-self._joins(chain, state.turn).astype(jnp.int8),
        )
        return state.hand_over(state.mover | stone, state.opponent).replace(notes=notes)

    def ended(self, state: State) -> Array:
        return state.notes.lead != 0

    def score(self, state: State) -> Array:
        return state.notes.lead

    def special_moves(self) -> list[str]:
        return ["swap"] * self.swap

    def allows_special(self, state: State, name: str) -> Array:
        is_second = (state.turn == 1) & ~state.mover.any() & (state.opponent.count() == 1)
        return is_second & (state.last != self.num_points)  # as after a change of sides

    def play_special(self, state: State, name: str) -> State:
        row, column = jnp.divmod(state.opponent.index(), self.shape[1])
        stone = Bitboard.point(self.shape, column * self.shape[1] + row)
        notes = state.notes.replace(labels=relabel(state.notes.labels, stone, stone))
        return state.hand_over(stone, state.mover).replace(notes=notes)

    def heuristic(self, state: State) -> Array:
        """Compares the stones that each side still needs, and their shares of the centre."""
        own = self._distance(state.mover, state.empty, state.turn)
        other = self._distance(state.opponent, state.empty, 1 - state.turn)
        row, column = (axis - axis.mean() for axis in np.indices(self.shape))
        remoteness = np.maximum(np.maximum(abs(row), abs(column)), abs(row + column))
        rings = (Bitboard.from_grid(remoteness <= ring) for ring in range(max(self.shape) // 2 + 1))
        centre = sum(
            (state.mover & ring).count() - (state.opponent & ring).count() for ring in rings
        )
        lead = (other - own).astype(jnp.float32) + 0.5 + 0.2 * jnp.float32(centre)
        return jnp.tanh(lead / max(self.shape))

    def identity(self, state: State) -> list[Array]:
        return jax.tree.leaves((state.mover, state.opponent, state.turn))

    def prepare(self, state: State) -> State:
        def label_next(carry: tuple[Bitboard, Notes]) -> tuple[Bitboard, Notes]:
            unlabelled, notes = carry
            stone = unlabelled.first()
            is_own = (stone & state.mover).any()
            chain = stone.flood(select(is_own, state.mover, state.opponent), STEPS)
            has_won = self._joins(chain, state.turn ^ ~is_own)
            lead = jnp.where(has_won, jnp.where(is_own, jnp.int8(1), -1), notes.lead)
            return unlabelled - chain, Notes(labels=relabel(notes.labels, chain, stone), lead=lead)

        start = ~state.empty, Notes(labels=no_labels(state.mover.when(False)), lead=jnp.int8(0))
        _, notes = lax.while_loop(lambda carry: carry[0].any(), label_next, start)
        return state.replace(notes=notes)

    def _edges(self, colour: Array) -> list[Bitboard]:
        black, white = (
            [Bitboard.from_grid(axis == end) for end in (0, axis.max())]
            for axis in np.indices(self.shape)
        )
        return select(colour == 0, black, white)

    def _joins(self, chain: Bitboard, colour: Array) -> Array:
        near, far = self._edges(colour)
        return (chain & near).any() & (chain & far).any()

    def _distance(self, stones: Bitboard, empty: Bitboard, colour: Array) -> Array:
        near, far = self._edges(colour)

        def add_stone(carry: tuple[Bitboard, Array]) -> tuple[Bitboard, Array]:
            reached = carry[0] | (near | carry[0].neighbours(STEPS)) & empty
            return reached | reached.neighbours(STEPS).flood(stones, STEPS), carry[1] + 1

        def goes_on(carry: tuple[Bitboard, Array]) -> Array:
            return ~(carry[0] & far).any() & (carry[1] < sum(self.shape))

        return lax.while_loop(goes_on, add_stone, (near.flood(stones, STEPS), jnp.int32(0)))[1]
