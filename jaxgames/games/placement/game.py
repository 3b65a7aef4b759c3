"""Games that place stones: a few rules that a subclass writes, and `Rules` derived from them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Natural, SettingError, select
from jaxgames.base.fusion import once
from jaxgames.core import symmetry
from jaxgames.core.bitboard import Bitboard, Shape, unpack
from jaxgames.core.hashing import random_bits
from jaxgames.core.position import NO_MOVE, for_mover
from jaxgames.core.rules import Feature, Rules
from jaxgames.core.symmetry import Symmetry
from jaxgames.core.words import Word, half, random_word, where, word
from jaxgames.games.placement.actions import Actions, actions_of, spelt_out
from jaxgames.games.placement.notation import (
    Notation,
    checked_size,
    parse_position,
    position_text,
    shape_of,
)
from jaxgames.games.placement.state import State

MAX_SIDE = 19
MAX_HISTORY = 16


def _planes(sets: Callable[[State], list[Any]]) -> Feature:
    """Makes a feature with a plane for each set of points or truth value that a state gives."""
    return Feature(lambda game, state: stack_planes(game.shape, sets(state)))


class Game(Rules[State]):
    """The rules of a game in which two players place stones on a grid.

    An action is `row * columns + column`, unless the game has `point_names` of its own. Any
    `special_moves` follow, and any pass comes last. A new game is a subclass that writes `score`,
    and those of the methods from `moves` to `max_plies` whose defaults do not suit it. Black is the
    first player.

    Attributes:
        size: A side, or "4x5" for rows x columns, up to 19.
        history: The earlier boards that a state keeps, for networks that ask for them.

    Example:
        ```python
        game = jaxgames.make("othello")
        state = game.step(game.init(), 19)
        print(state, game.legal(state))
        ```
    """

    size: int | str = 9
    history: Natural = 0

    notation: ClassVar[Notation] = "gtp"
    passing: ClassVar[Literal["never", "forced", "free"]] = "never"
    symmetries: ClassVar[Sequence[Symmetry]] = ()
    places_stones = True
    _has_dead_stones: ClassVar[bool] = False  # which people lift before they count
    _for_records: ClassVar[Mapping[str, Any]] = {}  # the settings that real games are judged by
    _sgf: ClassVar[Mapping[str, str]] = {}  # the properties by which SGF knows the game
    features: ClassVar[Mapping[str, Feature]] = {
        "stones": _planes(lambda state: [state.mover, state.opponent, state.empty]),
        "mover": _planes(lambda state: [state.mover]),
        "opponent": _planes(lambda state: [state.opponent]),
        "last-move": _planes(lambda state: [Bitboard.point(state.mover.shape, state.last)]),
        "colour": _planes(lambda state: [state.turn == 0]),
        **Rules.features,
    }

    # The rules. A game writes `score`, and those others whose defaults do not suit it.

    def score(self, state: State) -> ArrayLike:
        """Gives the mover's margin in a finished `state`: above 0 for a win, 0 for a draw."""
        raise NotImplementedError

    def moves(self, state: State) -> Bitboard:
        """Gives the points where the mover in `state` may place a stone."""
        return state.empty

    def play(self, state: State, stone: Bitboard) -> State:
        """Plays a `stone`, or none for a pass, in `state`. Only `hand_over` ends the turn."""
        return state.hand_over(state.mover | stone, state.opponent)

    def ended(self, state: State) -> Array:
        """Tells whether the game ends in `state`."""
        return ~self.moves(state).any()

    def sensible(self, state: State) -> Bitboard:
        """Gives the moves in `state` that a playout may try. It passes if there are none."""
        return self.moves(state)

    def planes(self, state: State) -> Sequence[Bitboard | Array]:
        """Gives what a network sees of `state` besides stones, legal moves and the colour."""
        return ()

    def owned(self, state: State) -> tuple[Bitboard, Bitboard]:
        """Gives the mover's points in a finished `state`, and the opponent's: a target to learn."""
        return state.mover, state.opponent

    def hints(self, state: State) -> ArrayLike:
        """Gives float[rows, columns]: the higher, the sooner a search tries it in `state`."""
        row, column = np.indices(self.shape)
        return -np.hypot(row - row.mean(), column - column.mean())

    def identity(self, state: State) -> Sequence[Array]:
        return jax.tree.leaves(state.replace(earlier=(), past=None))

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns Black's and White's stones at the start, as bool[rows, columns]."""
        return np.zeros(self.shape, bool), np.zeros(self.shape, bool)

    def point_names(self) -> np.ndarray | None:
        """Names the move onto each point, as str[rows, columns]. By default, `notation` does.

        Points with one name are one action, such as a column, of which `moves` may hold only one
        point at a time. The actions are numbered as their names first appear, row by row.
        """
        return None

    def special_moves(self) -> Sequence[str]:
        """Names the moves that neither place a stone nor pass, such as a swap."""
        return ()

    def allows_special(self, state: State, name: str) -> Array:
        """Tells whether the special move of this `name` is legal in `state`."""
        raise NotImplementedError

    def play_special(self, state: State, name: str) -> State:
        """Plays the special move of this `name` in `state`, as `play` does a stone."""
        raise NotImplementedError

    def prepare(self, state: State) -> State:
        """Returns `state` with its `notes` derived from the stones, as after `setup`."""
        return state

    def fault(self, state: State) -> str | None:
        """Says why a `state` given to `setup` cannot be played, if so. Runs on the host."""
        return None

    def forbids(self, state: State, point: Bitboard) -> str:
        """Says why an empty `point` is illegal in `state`, after its name. Runs on the host."""
        return "is not allowed"

    @property
    def max_plies(self) -> int:
        return self.num_points

    # The interface.

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "size", checked_size(self.size, 1, MAX_SIDE))
        if self.history > MAX_HISTORY:
            raise SettingError(f"history should be at most {MAX_HISTORY}, not {self.history}")

    @property
    def has_chance(self) -> bool:
        return False

    @property
    def max_legal(self) -> int:
        return self.num_actions

    @property
    def shape(self) -> Shape:
        return shape_of(self.size)

    @property
    def num_actions(self) -> int:
        """Those that place a stone, the special moves, and one more in a game with a pass."""
        return self.pass_action + (self.passing != "never")

    @property
    def pass_action(self) -> int:
        """The action that passes, in a game that has one. It comes after all others."""
        return len(self._actions.names) - 1

    @jax.jit
    def init(self, key: Array | None = None) -> State:
        return self._setup(*self.start(), 0)

    def setup(self, black: ArrayLike, white: ArrayLike, turn: ArrayLike = 0) -> State:
        """Builds any position. One that cannot be played is refused, except under `jit`.

        Args:
            black: bool[rows, columns], Black's stones.
            white: White's.
            turn: 0 for Black to move, or 1 for White.
        """
        black, white = (self._checked_grid(grid) for grid in (black, white))
        _check_turn(turn)
        state: State = programs.run(Game._setup, self, black, white, turn)
        is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(state))
        if not is_traced and not all(map(np.array_equal, (black, white), self.start())):
            shared = state.mover & state.opponent
            if shared.any():
                raise UsageError(f"both sides have a stone on {self.move_name(shared.index())}")
            if fault := self.fault(state):
                raise UsageError(f"this is no position of {self.name}: {fault}")
        return state

    def give_turn(self, state: State, turn: ArrayLike) -> State:
        """Returns `state` with `turn` to move. This also reopens a game that passes ended."""
        _check_turn(turn)
        return programs.run(Game._give_turn, self, state, turn)

    def apply(self, state: State, action: ArrayLike) -> State:
        return self.step(state, action)

    @jax.jit
    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        stone, number = self._stone(state, action), jnp.asarray(action).astype(int)
        is_pass = number == self.pass_action
        is_legal = once((stone & self.moves(state)).any() | is_pass & self._may_pass(state))
        stopped = state.replace(over=jnp.bool(True), forfeited=state.forfeited | ~state.over)
        played = self._advance(state, stone, action)
        for special, name in self._actions.specials.items():
            is_legal |= (number == special) & self.allows_special(state, name)
            instead = self._counted(state, self.play_special(state, name), action)
            played = select(
                number == special, instead.replace(past=None), played.replace(past=None)
            )
        # The past stays out of the selection, which would copy all of it.
        after = select(
            is_legal & ~state.over, played.replace(past=None), stopped.replace(past=None)
        )
        return after.replace(past=self.record(after.replace(past=state.past)))

    @jax.jit
    def legal(self, state: State) -> Array:
        return self._mask(state, self.moves(state), self._may_pass(state))

    @jax.jit
    def candidates(self, state: State) -> Array:
        """Marks the sensible moves in `state`, as bool[A].

        The pass is among them if there are no others, or if it answers a pass.
        """
        sensible = self.sensible(state)
        is_called_for = ~sensible.any() | (state.last == self.pass_action)
        return self._mask(state, sensible, self._may_pass(state) & is_called_for)

    def safe_moves(self, state: State, allowed: Array) -> Array:
        """Returns `allowed` [A] in `state`, less a free pass that loses if the opponent passes too.

        The pass stays where no sensible move is left, as any other would fill an eye.
        """
        if self.passing != "free":
            return allowed
        end = self.step(self.step(state.replace(past=None), self.pass_action), self.pass_action)
        has_other = (allowed & self.candidates(state))[:-1].any()
        must_play_on = (for_mover(state, self.outcome(end)) < 0) & has_other
        return allowed & ~(must_play_on & (jnp.arange(self.num_actions) == self.pass_action))

    def move_order(self, state: State) -> Array:
        hints, actions = jnp.asarray(self.hints(state), jnp.float32).ravel(), self._actions
        if not actions.is_one_a_point:
            hints = jnp.where(self.moves(state).to_grid().ravel(), hints, hints.min())
            hints = jax.ops.segment_max(
                hints, np.array(actions.of_points, np.int32), actions.placing
            )
        return jnp.pad(hints, (0, self.num_actions - actions.placing), "minimum")

    def permutations(self) -> tuple[np.ndarray, np.ndarray]:
        of_points = symmetry.permutations(self.symmetries, self.shape, self.num_points)
        return of_points, self._actions.permutations(of_points, self.num_actions)

    @jax.jit
    def outcome(self, state: State) -> Array:
        """Gives the result of `state` for Black, in float32: +1, 0 or -1; 0 while unfinished."""
        won = jnp.where(state.forfeited, -1, jnp.sign(self.score(state))).astype(jnp.int8)
        return (won * (1 - 2 * state.turn) * state.over).astype(jnp.float32)

    @jax.jit
    def margin(self, state: State) -> Array:
        """Gives `score` for Black, in float32, of the board as it stands in `state`."""
        score = jnp.asarray(self.score(state)).astype(jnp.float32)
        return jnp.where(state.turn == 0, score, 0 - score)

    @jax.jit
    def observe(self, state: State) -> Array:
        """Builds a network's input for `state`, as float32[rows, columns, P].

        The planes are the mover's stones, the opponent's, the legal points, whether Black is to
        move, ones (which show a convolution the edge), and the game's own `planes`.
        """
        legal = self.moves(state).when(~state.over)
        stones, flags = (state.mover, state.opponent, legal), (state.turn == 0, jnp.bool(True))
        return stack_planes(self.shape, [*stones, *flags, *self.planes(state)])

    @jax.jit
    def playout(self, key: Array, state: State) -> State:
        """Plays uniformly random `sensible` moves to the end, without looking at `state.past`.

        Where no point is sensible, it passes or makes a special move. Such moves could go on for
        ever, so in a game that has them it stops after `max_plies`.

        Args:
            key: One random key.
            state: Where to start.

        Returns:
            The final position.
        """
        seed, last_ply = random_word(key), state.ply + self.max_plies

        def is_going(state: State) -> Array:
            return ~state.over & (state.ply < last_ply)

        def place(state: State) -> State:
            point = once(once(self.sensible(state)).pick(random_bits(seed, state.ply)))
            return self._advance(state, Bitboard.point(self.shape, point), self._actions.at(point))

        # A loop of their own keeps the special moves out of the cost of placing a stone.
        def up_to_special(state: State) -> State:
            state = lax.while_loop(lambda s: is_going(s) & self.sensible(s).any(), place, state)
            after = self.step(state, self._other_move(state, random_bits(seed, state.ply)))
            return select(is_going(state), after.replace(past=None), state)

        start = state.replace(past=None)
        if self.special_moves():
            final = lax.while_loop(is_going, up_to_special, start)
        else:  # where counting the plies would slow the loop
            final = lax.while_loop(lambda state: ~state.over, place, start)
        return final.replace(past=self.record(final.replace(past=state.past)))

    def move_name(self, action: ArrayLike, state: State | None = None) -> str:
        return self._actions.names[self._checked_action(action)]

    def parse_move(self, text: str, state: State | None = None) -> int:
        return self._actions.parse(text)

    def position_text(self, state: State) -> str:
        """Writes the stones of `state` row by row, and then the side to move: `X..|.O.|... x`."""
        return position_text(state._diagram().cells, int(state.turn))

    def parse_position(self, text: str) -> State:
        """Reads a `text` of cells, X, O and . or - for empty. Any x or o after them is to move."""
        return self.setup(*parse_position(self.shape, text))

    def picture(self, state: State) -> str:
        return str(state)

    def objection(self, state: State, action: int) -> str:
        if action == self.pass_action and not state.over:
            return (
                f"{self.name} has no pass"
                if self.passing == "never"
                else "a pass needs there to be no move"
            )
        if not 0 <= action <= self.pass_action:
            return f"{action} is no action of this game"
        name = self._actions.names[action]
        if state.over:
            return f"{name} comes after the end of the game"
        if action in self._actions.specials:
            return f"{name} is not allowed now"
        point = self._actions.points_of(action)
        if (point & state.empty).any():
            return f"{name} {self.forbids(state, point)}"
        return f"{name} is {'full' if point.count() > 1 else 'occupied'}"

    def _adjudicate(
        self, state: State, opinions: Sequence[set[int] | None]
    ) -> tuple[list[int], float]:
        """Returns the dead stones at the end of a game, and Black's margin without them."""
        raise NotImplementedError

    def _start(self, key: Array | None = None) -> State:
        return self.init()

    def _split(self, text: str) -> list[str]:
        return self._actions.split(text)

    def _before(self, state: State, action: int) -> State:
        is_implied = self.passing == "forced" and action != self.pass_action
        return self.step(state, self.pass_action) if is_implied and self.legal(state)[-1] else state

    @jax.jit
    def _setup(self, black: ArrayLike, white: ArrayLike, turn: ArrayLike) -> State:
        stones = Bitboard.from_grid(black), Bitboard.from_grid(white)
        state = State(
            mover=stones[0],
            opponent=stones[1],
            turn=jnp.int8(0),
            ply=jnp.int32(0),
            last=jnp.int16(NO_MOVE),
            over=jnp.bool(False),
            forfeited=jnp.bool(False),
            earlier=(stones,) * self.history,
            notation=self.notation,
            move_names=self._move_names,
        )
        state = self._reopen(state, turn)
        return state.replace(past=self.record(state))

    @jax.jit
    def _give_turn(self, state: State, turn: ArrayLike) -> State:
        return select(state.over | (state.turn != turn), self._reopen(state, turn), state)

    def _reopen(self, state: State, turn: ArrayLike) -> State:
        state = select(state.turn == turn, state, state.hand_over(state.mover, state.opponent))
        state = self.prepare(state)
        return state.replace(over=self.ended(state), forfeited=jnp.bool(False))

    def _advance(self, state: State, stone: Bitboard, action: ArrayLike) -> State:
        return self._counted(state, self.play(state, stone), action)

    def _counted(self, state: State, played: State, action: ArrayLike) -> State:
        played = played.replace(
            ply=state.ply + 1,
            last=jnp.asarray(action).astype(jnp.int16),
            earlier=(state.by_colour(), *state.earlier[:-1]) if state.earlier else (),
        )
        return played.replace(over=self.ended(played))

    @property
    def _move_names(self) -> str:
        return spelt_out(self.notation, self.shape, self.point_names(), self.special_moves())

    @property
    def _actions(self) -> Actions:
        if "_known_actions" not in vars(self):
            vars(self)["_known_actions"] = actions_of(self.notation, self.shape, self._move_names)
        return vars(self)["_known_actions"]

    def _stone(self, state: State, action: ArrayLike) -> Bitboard:
        points = self._actions.points_of(action)
        return points if self._actions.is_one_a_point else points & self.moves(state)

    def _other_move(self, state: State, bits: Word) -> Array:
        """Picks one of the legal special moves or the pass, by some random `bits`."""
        counts = jnp.cumsum(self.legal(state)[self._actions.placing :], dtype=jnp.uint32)
        drawn = half(bits, 0) % jnp.maximum(counts[-1], 1)
        return self._actions.placing + (counts <= drawn).sum(dtype=jnp.int32)

    def _may_pass(self, state: State) -> Array:
        if self.passing == "forced":
            return ~self.moves(state).any()
        return jnp.bool(self.passing == "free")

    def _mask(self, state: State, points: Bitboard, may_pass: Array) -> Array:
        others = [*(self.allows_special(state, name) for name in self.special_moves()), may_pass]
        if not self._actions.is_one_a_point:
            mask = jnp.concatenate([self._actions.onto(points), jnp.stack(others)])
            return mask[: self.num_actions] & ~state.over
        # The others go in as more bits, which is quicker than appending them to the mask.
        words = [*points.words, *[word(0)] * (1 + len(others) // 64)]
        for action, is_allowed in enumerate(others, self.num_points):
            words[action // 64] |= word(is_allowed) << np.uint64(action % 64)
        return unpack(once([where(state.over, 0, bits) for bits in words]), self.num_actions)

    def _checked_grid(self, grid: ArrayLike) -> ArrayLike:
        try:
            cells = grid if isinstance(grid, jax.core.Tracer) else np.asarray(grid)
        except ValueError:
            raise UsageError("the rows of a grid of stones should be of one length") from None
        if cells.shape != self.shape:
            raise UsageError(f"a grid of stones should have shape {self.shape}, not {cells.shape}")
        if isinstance(cells, np.ndarray) and not np.isin(cells, (0, 1)).all():
            raise UsageError("a grid of stones should hold only True and False")
        return cells.astype(bool)


def require_stones(game: Rules, user: str) -> Game:
    """Returns a game that places stones. Refuses any other, in the name of its `user`."""
    if not game.places_stones:
        raise UsageError(f"{user} needs a game that places stones, and {game.name} is none")
    return cast(Game, game)


def without_history(game: Rules) -> Rules:
    """Returns the same rules, with no earlier boards in their positions."""
    return game.replace(history=0) if game.places_stones else game


def stack_planes(shape: Shape, planes: Sequence[Bitboard | Array]) -> Array:
    """Makes float32[rows, columns, P] from bitboards, grids, and scalars that fill a plane."""
    grids = (once(plane).to_grid() if isinstance(plane, Bitboard) else plane for plane in planes)
    return jnp.stack([jnp.broadcast_to(grid, shape).astype(jnp.float32) for grid in grids], axis=-1)


def _check_turn(turn: ArrayLike) -> None:
    if not isinstance(turn, jax.core.Tracer) and (np.ndim(turn) or turn not in (0, 1)):
        raise UsageError(f"turn should be 0 for Black or 1 for White, not {turn!r}")
