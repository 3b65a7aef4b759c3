"""A backgammon position, with each side's checkers counted on bitboards.

Each side has its own order of places: bit 1 is its bar, and bits 2 to 25 are its points from the
24th to the first. A checker moves up by a die's number, and beyond bit 25 it is borne off.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.core.position import Position
from jaxgames.games.backgammon import drawing

BAR, PLACES, CHECKERS = 1, 26, 15
ON_BOARD = np.uint32(2**PLACES - 2)


class Checkers(NamedTuple):
    """How many checkers stand on each place, as the four binary digits of those numbers."""

    ones: Array
    twos: Array
    fours: Array
    eights: Array

    @classmethod
    def from_counts(cls, counts: np.ndarray) -> Self:
        """Packs int[26] on the host."""
        bits = [(counts >> digit & 1) << np.arange(PLACES) for digit in range(4)]
        return cls(*(np.uint32(each.sum()) for each in bits))  # type: ignore[arg-type]

    @property
    def several(self) -> Array:
        """The places with two or more."""
        return self.twos | self.fours | self.eights

    @property
    def any(self) -> Array:
        """The places with one or more."""
        return self.ones | self.several

    @property
    def total(self) -> Array:
        """The number that are not yet borne off."""
        return sum((count(digit) << n for n, digit in enumerate(self)), jnp.int32(0))

    def counts(self) -> Array:
        """Unpacks to int32[26]."""
        places = np.arange(PLACES, dtype=np.uint32)
        return sum((each >> places & 1).astype("int32") << n for n, each in enumerate(self))  # type: ignore[return-value]

    def plus(self, places: Array) -> "Checkers":
        """Returns these with one more on each of some `places`."""
        digits = []
        for digit in self:
            digits.append(digit ^ places)
            places = places & digit
        return Checkers(*digits)

    def minus(self, places: Array) -> "Checkers":
        """Returns these with one fewer on each of some `places`."""
        return Checkers(*(~digit for digit in Checkers(*(~digit for digit in self)).plus(places)))


class Board(Position):
    """A position of backgammon. Printing one draws it.

    Attributes:
        mover: The checkers of the side to move.
        opponent: The other side's, in its own order of places.
        high: int32, the larger die that is still to be played, or 0.
        low: The smaller one, which is 0 in a double and once either has been played.
        left: int32, the moves that the dice still give.
        from_high: uint32, the places from which a checker may legally move by `high`.
        from_low: The same for `low`.
    """

    mover: Checkers
    opponent: Checkers
    high: Array
    low: Array
    left: Array
    from_high: Array
    from_low: Array

    def dice(self) -> list[int]:
        """Lists the dice that are still to be played, on the host."""
        return [int(self.high), int(self.low)] if self.low else [int(self.high)] * int(self.left)

    def dice_left(self) -> Array:
        """Counts how often each number from 1 to 6 is still to be played."""
        numbers, each = np.arange(1, 7, dtype=np.int32), jnp.where(self.low > 0, 1, self.left)
        return (self.high == numbers) * each + (self.low == numbers)

    def __str__(self) -> str:
        return drawing.text(*self._seen()) if np.ndim(self.turn) == 0 else repr(self)

    def _repr_svg_(self) -> str | None:
        return drawing.svg(*self._seen()) if np.ndim(self.turn) == 0 else None

    def _seen(self, viewer: int | None = None) -> tuple[list[int], list[int], str, str]:
        """Returns what there is to draw, from the side of the mover or of a `viewer`."""
        viewer = int(self.turn) if viewer is None else viewer
        sides = (self.mover, self.opponent)[:: 1 if viewer == self.turn else -1]
        own, other = (np.asarray(each.counts()).tolist()[:0:-1] for each in sides)
        action = f"to play {' '.join(map(str, self.dice()))}" if self.left else "to roll"
        side = ("Black (X)", "White (O)")[int(self.turn)]
        return (
            own,
            other,
            "OX" if viewer else "XO",
            "Game over" if self.over else f"{side} {action}",
        )


def for_the_other_side(places: Array) -> Array:
    """Renumbers some points as the other side counts them. The bar is left out."""
    for width, mask in (1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F), (8, 0x00FF00FF):
        places = (places & np.uint32(mask)) << width | places >> width & np.uint32(mask)
    return jnp.bitwise_and((places << 16 | places >> 16) >> 4, ON_BOARD)


def count(places: Array) -> Array:
    """Counts some places, in int32."""
    return lax.population_count(places).astype(jnp.int32)
