"""Go with area scoring and no suicide. Two passes in a row, or the move limit, end the game."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import jax
import jax.numpy as jnp
import pydantic
from jax import Array, lax

from jaxgames.base.devices import is_cpu
from jaxgames.base.frozen import Frozen, Real
from jaxgames.core import symmetry
from jaxgames.core.bitboard import DIAGONAL, Bitboard
from jaxgames.core.position import NO_MOVE
from jaxgames.games.chains import Chains, captured_by, find_chains, place, without_liberties
from jaxgames.games.go import patterns, planes, superko
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_STEPS_A_PASS = 4


class Notes(Frozen):
    """What Go keeps besides the stones."""

    chains: Chains
    ko: Array  # int16: the point that simple ko forbids, if it is on the board
    passes: Array  # int8: how many of the last moves were passes
    repeats: Bitboard | None = None  # the further points that superko forbids


class Go(Game):
    """Go with area scoring and no suicide. Stones left on the board count as alive.

    Attributes:
        komi: White's points for moving second.
        ko: `positional` forbids any earlier board, and `simple` only retaking at once.
        max_moves: The move at which the game is scored as it stands. By default, three a point.
    """

    komi: Real = 7.5
    ko: Literal["positional", "simple"] = "positional"
    max_moves: Annotated[int, pydantic.Field(ge=1, le=100_000)] | None = None

    has_margin = True
    passing = "free"
    symmetries = symmetry.ALL
    minor_settings = ("komi", "ko", "max_moves")
    _has_dead_stones = True
    _for_records: ClassVar = {"ko": "simple", "max_moves": 10_001}
    _sgf: ClassVar = {"GM": "1", "RU": "Chinese"}
    features = planes.FEATURES | patterns.FEATURES

    @property
    def max_plies(self) -> int:
        return self.max_moves or 3 * self.num_points

    def moves(self, state: State) -> Bitboard:
        notes, atari = state.notes, state.notes.chains.atari
        has_liberty = (state.empty | state.mover - atari | state.opponent & atari).neighbours()
        moves = state.empty & has_liberty - Bitboard.point(self.shape, notes.ko)
        return moves if notes.repeats is None else moves - notes.repeats

    def play(self, state: State, stone: Bitboard) -> State:
        captured = captured_by(state, state.notes.chains, stone)
        is_enclosed = ~(stone.neighbours() - state.opponent).any()
        notes = Notes(
            chains=place(state, state.notes.chains, stone, captured),
            ko=captured.when(is_enclosed & (captured.count() == 1)).index().astype(jnp.int16),
            passes=jnp.where(stone.any(), 0, state.notes.passes + 1),
        )
        state = state.hand_over(state.mover | stone, state.opponent - captured)
        return self._with_superko(state.replace(notes=notes))

    def ended(self, state: State) -> Array:
        return (state.notes.passes >= 2) | (state.ply >= self.max_plies)

    def score(self, state: State) -> Array:
        """Stones, and empty points that reach one colour only, less the komi."""
        own, other = _reach(state)
        return self._with_komi(state, own.count() - other.count())

    def owned(self, state: State) -> tuple[Bitboard, Bitboard]:
        own, other = _reach(state)
        return own - other, other - own

    def sensible(self, state: State) -> Bitboard:
        return self.moves(state) - _eyes(state.mover, state.opponent)

    def planes(self, state: State) -> list[Bitboard | Array]:
        """Gives each side's stones in atari and eyes, and whether a pass would end the game."""
        atari = state.notes.chains.atari
        return [
            state.mover & atari,
            state.opponent & atari,
            _eyes(state.mover, state.opponent),
            _eyes(state.opponent, state.mover),
            state.notes.passes > 0,
        ]

    def heuristic(self, state: State) -> Array:
        """Counts stones and the points nearer to them, with the opponent's in atari as captured."""
        doomed = state.opponent & state.notes.chains.atari
        own, other = state.mover | doomed, state.opponent - doomed
        for _ in range(2):
            free = ~(own | other)
            near_own, near_other = own.neighbours() & free, other.neighbours() & free
            own, other = own | near_own - near_other, other | near_other - near_own
        return jnp.tanh(self._with_komi(state, own.count() - other.count()) / (self.num_points / 3))

    def identity(self, state: State) -> list[Array]:
        past = None if state.past is None else superko.summary(state)
        position = state.mover, state.opponent, state.turn, state.notes.ko, state.notes.passes
        return jax.tree.leaves((position, state.ply, past))

    def prepare(self, state: State) -> State:
        if self.ko == "positional" and state.notes is None:
            state = state.replace(past=superko.empty_past(self.max_plies))
        notes = Notes(chains=find_chains(state), ko=jnp.int16(NO_MOVE), passes=jnp.int8(0))
        return self._with_superko(state.replace(notes=notes, past=self.record(state)))

    def record(self, state: State) -> superko.Past | None:
        return None if state.past is None else superko.record(state)

    def fault(self, state: State) -> str | None:
        dead = without_liberties(state)
        return f"the chain on {self.move_name(dead.index())} has no liberty" if dead.any() else None

    def forbids(self, state: State, point: Bitboard) -> str:
        if point.index() == state.notes.ko:
            return "retakes a ko at once"
        is_repeat = state.notes.repeats is not None and (point & state.notes.repeats).any()
        return "repeats a position (superko)" if is_repeat else "is suicide"

    def without_past(self, state: State) -> State:
        repeats = state.notes.repeats
        notes = state.notes.replace(repeats=None if repeats is None else repeats.when(False))
        return state.replace(notes=notes, past=None)

    def _adjudicate(
        self, state: State, opinions: Sequence[set[int] | None]
    ) -> tuple[list[int], float]:
        from jaxgames.games.go.dead_stones import adjudicate  # and with it SciPy, which is slow

        return adjudicate(self, state, opinions)

    def _record_line(self, past: superko.Past, line: State) -> superko.Past:
        is_ours = type(self).record is Go.record
        return (
            superko.record(line.replace(past=past)) if is_ours else super()._record_line(past, line)
        )

    def _with_komi(self, state: State, lead: Array) -> Array:
        return lead.astype(jnp.float32) + jnp.where(state.turn, self.komi, -self.komi)

    def _with_superko(self, state: State) -> State:
        if self.ko == "simple":
            return state
        repeats = state.mover.when(False)
        if state.past is not None:
            repeats = superko.repeating(state, state.notes.chains, self.moves(state), state.ply + 1)
        return state.replace(notes=state.notes.replace(repeats=repeats))


def _reach(state: State) -> list[Bitboard]:
    """Returns each side's stones and the empty points that lead to them, the mover's first."""
    sides, empty = [state.mover, state.opponent], state.empty

    def apart() -> list[Bitboard]:
        return [stones | stones.neighbours().flood(empty) for stones in sides]

    def grown(reached: list[Bitboard]) -> list[Bitboard]:
        return [side | side.neighbours() & empty for side in reached]

    def spread(carry: tuple[list[Bitboard], Array]) -> tuple[list[Bitboard], Array]:
        reached, _ = carry
        for _ in range(_STEPS_A_PASS):
            before, reached = reached, grown(reached)
        return reached, (reached[0] ^ before[0] | reached[1] ^ before[1]).any()

    def together() -> list[Bitboard]:
        """Floods both in one loop of long passes, since the host waits for each of them."""
        # Starting from the stones themselves would take a kernel to copy each of their words.
        return lax.while_loop(lambda carry: carry[1], spread, (grown(sides), empty.any()))[0]

    return apart() if is_cpu() else together()


def _eyes(own: Bitboard, other: Bitboard) -> Bitboard:
    """Points enclosed by `own`, unless `other` has two of their diagonals, or one at the edge."""
    board = own | ~own
    once = board - (board.shift(1, 1) & board.shift(-1, -1))
    twice = board - board
    for step in DIAGONAL:
        spoilt = other.shift(*step)
        once, twice = once | spoilt, twice | once & spoilt
    return ~(own | other | (~own).neighbours() | twice)
