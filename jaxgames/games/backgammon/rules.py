"""The rules of backgammon. A move is one checker's by one die, and a turn has up to four."""

import re
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import select
from jaxgames.base.fusion import once
from jaxgames.core.bitboard import Bitboard, Shape
from jaxgames.core.hashing import random_bits
from jaxgames.core.position import for_mover
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below
from jaxgames.core.words import half, join, random_word
from jaxgames.games.backgammon import position_id
from jaxgames.games.backgammon.board import (
    BAR,
    CHECKERS,
    ON_BOARD,
    PLACES,
    Board,
    Checkers,
    count,
    for_the_other_side,
)

PASS = 0
_START = "4HPwATDgc/ABMA"
# The 15 rolls that are no doubles come first.
_ROLLS = np.array(
    [
        *((high, low) for high in range(1, 7) for low in range(1, high)),
        *((n, n) for n in range(1, 7)),
    ],
    np.int32,
)
_OUTSIDE_HOME = np.uint32(2**20 - 2)
_FAR_END = np.uint32(2**8 - 2)  # the bar, and the other side's home
_ONE = np.uint32(1)
_TEXT = re.compile(
    r"(\S{14})(?:[\s:,]+([1-6])(?:[-, ]?([1-6])|x([1-3]))(?:\s+([xo]))?)?", re.IGNORECASE
)


class Backgammon(Rules[Board]):
    """Backgammon without the cube. A gammon counts 2, and a backgammon 3.

    Action `6 * place + die - 1` is numbered as in pgx: place 1 is the bar, and places 2 to 25 are
    the mover's points from the 24th to the first. Action 0 passes, where no die can be played.
    """

    num_actions = 6 * PLACES
    max_plies = 4000
    max_outcome = 3.0
    moves_in_a_turn = 4
    _PASSES: ClassVar[int] = 1  # the actions from 0 that pass

    @property
    def shape(self) -> Shape:
        return 1, PLACES

    @property
    def max_legal(self) -> int:
        return 2 * CHECKERS

    def init(self, key: Array | None = None) -> Board:
        if key is None:
            raise TypeError("the first roll needs a key")
        return _rolled(_unrolled(*position_id.read(_START)), *jnp.asarray(_ROLLS)[below(key, 15)])

    def legal(self, state: Board) -> Array:
        places, dice = np.divmod(np.arange(self.num_actions, dtype=np.uint32), np.uint32(6))
        return _allows(state, places, dice.astype(np.int32) + 1, self._PASSES)

    def is_legal(self, state: Board, action: Array) -> Array:
        return once(_allows(state, (action // 6).astype(jnp.uint32), action % 6 + 1, self._PASSES))

    def continuations(self, state: Board, action: Array) -> Array:
        """Marks the moves in `state` that start no further back than the `action` before.

        Any turn can be played with its hindmost checkers first.
        """
        places = np.arange(self.num_actions, dtype=np.int32) // 6
        return self.legal(state) & ((places >= action // 6) | (places == PASS))

    def apply(self, state: Board, action: ArrayLike) -> Board:
        place, die = jnp.uint32(action) // 6, jnp.int32(action) % 6 + 1
        origin = _ONE << place & ON_BOARD
        target = once(origin << die.astype(jnp.uint32) & ON_BOARD)
        hit = once(for_the_other_side(target) & state.opponent.ones)
        mover = state.mover.minus(origin).plus(target)
        opponent = state.opponent.minus(hit).plus(jnp.where(hit != 0, _ONE << BAR, 0))
        mover, opponent = once((mover, opponent))
        is_last = once((state.left == 1) | (place == 0) | (mover.any == 0))
        high = jnp.where(is_last, 0, jnp.where(state.low > 0, state.high + state.low - die, die))
        origins = _movable(mover.any, for_the_other_side(opponent.several), high)
        return state.replace(
            mover=select(is_last, opponent, mover),
            opponent=select(is_last, mover, opponent),
            turn=state.turn ^ is_last,
            over=mover.any == 0,
            high=high,
            low=0,
            left=jnp.where(is_last, 0, state.left - 1),
            from_high=jnp.where(is_last, 0, origins),
            from_low=0,
        )

    def chances(self, state: Board) -> Array:
        return np.float32(np.where(_ROLLS[:, 0] == _ROLLS[:, 1], 1, 2) / 36) * (state.left == 0)

    def resolve(self, state: Board, roll: ArrayLike) -> Board:
        return _rolled(state, *once(tuple(jnp.asarray(dice)[roll] for dice in _ROLLS.T)))

    def outcome(self, state: Board) -> Array:
        is_gammon = state.mover.total == CHECKERS
        points = 1 + is_gammon * (1 + jnp.int32(state.mover.any & _FAR_END != 0))
        return for_mover(state, -jnp.float32(points * (state.opponent.any == 0)))

    def observe(self, state: Board) -> Array:
        """Builds [1, 26, 17] planes for `state`, with a column for each of the mover's places.

        Each side has TD-Gammon's four: at least 1, 2 and 3 checkers, and half of any more. Column 0
        holds those that are borne off, and column 1 those on the bar. The rest are how often each
        die is still to be played, the places that may move by the higher and the lower, and ones.
        """
        own, other = state.mover.counts(), state.opponent.counts()
        off = CHECKERS - jnp.stack([own.sum(), other.sum()])
        counts = jnp.stack([own, jnp.concatenate([other[:2], other[:1:-1]])], axis=1).at[0].set(off)
        units = [counts >= 1, counts >= 2, counts >= 3, jnp.maximum(counts - 3, 0) / 2]
        dice = jnp.broadcast_to(state.dice_left() / 2, (PLACES, 6))
        origins = (
            jnp.stack([state.from_high, state.from_low])
            >> np.arange(PLACES, dtype=np.uint32)[:, None]
            & 1
        )
        planes = [*units, dice, origins, jnp.ones((PLACES, 1))]
        return jnp.concatenate([each.astype(jnp.float32) for each in planes], axis=1)[None]

    def heuristic(self, state: Board) -> Array:
        """Weighs the lead in pips in `state`, and each side's points with two checkers or more."""
        pips = (state.opponent.counts() - state.mover.counts()) * np.arange(PLACES, 0, -1)
        held = count(state.mover.several) - count(state.opponent.several)
        return jnp.tanh(jnp.float32(pips.sum() + 4 * held) / 60) / 2

    def identity(self, state: Board) -> list[Array]:
        return [*state.mover, *state.opponent, state.high, state.low, state.left]

    @jax.jit
    def playout(self, key: Array, state: Board) -> Board:
        """Returns the end of a game of uniformly random moves from `state`, by one `key`."""
        seed = random_word(key)

        def rolled(state: Board) -> Board:
            throw = half(random_bits(seed, 2 * state.ply), 0) % 36
            first, second = jnp.int32(throw // 6) + 1, jnp.int32(throw % 6) + 1
            thrown = _rolled(state, *once((jnp.maximum(first, second), jnp.minimum(first, second))))
            return select(state.rolling, thrown.replace(rolling=jnp.bool(False)), state)

        def move(state: Board) -> Board:
            origins = Bitboard((join(state.from_high, state.from_low),), (2, 32))
            which, place = divmod(once(origins.pick(random_bits(seed, 2 * state.ply + 1))), 32)
            action = 6 * place + jnp.where(which == 0, state.high, state.low) - 1
            return rolled(self.apply(state, jnp.where(which == 2, PASS, action)))

        return lax.while_loop(lambda state: ~state.over, move, rolled(state))

    def move_name(self, action: ArrayLike, state: Board | None = None) -> str:
        """Names an `action` in any `state`, as in 13/8, bar/22 and 6/off, or 3/off(5) by a 5."""
        place, die = divmod(self._checked_action(action), 6)
        if not place:
            return "pass" + f"({die})" * bool(die)
        point, die = PLACES - place, die + 1
        end = point - die if point > die else "off" + f"({die})" * (die > point)
        return f"{'bar' if place == BAR else point}/{end}"

    def parse_move(self, text: str, state: Board | None = None) -> int:
        """Reads the `text` of one checker's move. With a `state`, 3/off finds its own die."""
        name = re.sub(r"^25/", "bar/", text.strip().lower().rstrip("*")).replace("/0", "/off")
        legal = [] if state is None else np.flatnonzero(self.legal(state)).tolist()
        fitting = [action for action in legal if self.move_name(action).split("(")[0] == name]
        return fitting[0] if fitting else super().parse_move(name)

    def position_text(self, state: Board) -> str:
        """Writes `state` as GNU Backgammon's position ID, the dice, and the side to move.

        The dice are a whole roll, such as 31 or 55, or what is left of one, such as 5x3.
        """
        state, dice = jax.device_get(state), state.dice()
        name = position_id.write(
            np.asarray(state.mover.counts()), np.asarray(state.opponent.counts())
        )
        if not dice:
            return name
        is_whole = len(dice) == 4 or state.low
        return f"{name} {dice[0]}{dice[1] if is_whole else f'x{len(dice)}'} {'xo'[state.turn]}"

    def parse_position(self, text: str) -> Board:
        """Reads a `text` as `position_text` writes it. By default the first player is to move."""
        written = _TEXT.fullmatch(text.strip())
        state = _unrolled(*position_id.read(written[1] if written else "".join(text.split()[:1])))
        is_over = not state.opponent.any
        if not written or not (written[2] or is_over):
            raise UsageError(f"write a position as its ID and its dice, such as {_START} 31")
        low, high = sorted(int(die) for die in (written[2] or 1, written[3] or written[2] or 1))
        state = _rolled(jax.device_put(state), jnp.int32(high), jnp.int32(low))
        return jax.device_put(
            state.replace(
                left=np.int32(written[4]) if written[4] else state.left,
                turn=np.int8(written[5] in ("o", "O")),
                over=np.bool_(is_over),
                rolling=np.False_,
            )
        )

    def picture(self, state: Board) -> str:
        return str(state)


def _unrolled(mover: np.ndarray, opponent: np.ndarray) -> Board:
    dice, origins = dict.fromkeys(("high", "low", "left"), np.int32(0)), np.uint32(0)
    sides = Checkers.from_counts(mover), Checkers.from_counts(opponent)
    return Board(mover=sides[0], opponent=sides[1], **dice, from_high=origins, from_low=origins)  # type: ignore[arg-type]


@jax.jit
def _rolled(state: Board, high: Array, low: Array) -> Board:
    """Sets the dice, and the first moves that let both be played, or else the larger.

    In a double, the order of the moves cannot change how many there are, so any may come first.
    """
    own, blocked = once((state.mover.any, for_the_other_side(state.opponent.several)))
    places = _ONE << np.arange(PLACES, dtype=np.uint32)

    def before(first: Array, second: Array) -> tuple[Array, Array]:
        origins = once(_movable(own, blocked, first))
        after = own & ~(places & ~state.mover.several) | places << jnp.uint32(first) & ON_BOARD
        leaving_a_move = jnp.where(_movable(after, blocked, second) != 0, places, 0)
        return origins, once(origins & leaving_a_move.sum(dtype=jnp.uint32))

    (by_high, high_first), (by_low, low_first) = before(high, low), before(low, high)
    is_double = high == low
    plays_both = (high_first | low_first != 0) & ~is_double
    return state.replace(
        high=high,
        low=jnp.where(is_double, 0, low),
        left=jnp.where(is_double, 4, 2).astype(jnp.int32),
        from_high=jnp.where(plays_both, high_first, by_high),
        from_low=jnp.where(plays_both, low_first, jnp.where(by_high == 0, by_low, 0)),
    )


def _movable(own: Array, blocked: Array, die: Array) -> Array:
    """Returns the places from which a checker can move by one die, whatever the other shows."""
    pips = jnp.uint32(die)
    own = jnp.where(own >> BAR & 1 == 1, _ONE << BAR, own)
    on_the_board = own & (ON_BOARD & ~blocked) >> pips
    exact, hindmost = np.uint32(2**PLACES) >> pips, own & (~own + _ONE)
    off = own & exact | jnp.where(hindmost > exact, hindmost, 0)
    return on_the_board | jnp.where(own & _OUTSIDE_HOME == 0, off, 0)


def _allows(state: Board, place: ArrayLike, die: Any, passes: int) -> Array:
    origins = jnp.where(
        die == state.high, state.from_high, jnp.where(die == state.low, state.from_low, 0)
    )
    must_pass = (state.from_high | state.from_low == 0) & (place == 0) & (die <= passes)
    return (origins >> place & 1 == 1) | must_pass
