"""The rules of any game for two players: all that search, training and matches see.

Axis letters, here and throughout: B games in a batch, A actions, R rolls, P planes, N tree nodes.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen
from jaxgames.core import bookkeeping
from jaxgames.core.bitboard import Shape
from jaxgames.core.position import Position, for_mover
from jaxgames.core.sampling import below, draw, true_indices
from jaxgames.core.words import as_stored, from_stored

P = TypeVar("P", bound=Position)

_USUAL_MAX_LEGAL = 384
_WRAPPED = "init", "legal", "apply", "chances", "resolve", "outcome"


class Feature(NamedTuple):
    """Planes that a network asks for by name, since they cost too much to be in `observe`."""

    planes: Callable[[Any, Any], Array]  # from a game and a position to [rows, columns, P]
    history: int = 0  # the earlier boards that it reads
    is_index: bool = False  # its numbers name entries of a table, and measure nothing


def planes_of(game: Any, state: Position) -> Array:
    """Returns `observe` as float32[rows, columns, P]. A vector becomes a board of one point."""
    planes = jnp.asarray(game.observe(state), jnp.float32)
    return planes.reshape(1, 1, -1) if planes.ndim < 2 else jnp.atleast_3d(planes)


class Rules(Frozen, Generic[P]):
    """The rules of a game for two players, with no hidden information and opposite results.

    A subclass sets `num_actions` and `max_plies`, and writes `init`, `legal`, `apply`, `outcome`
    and `observe` for a `Position` of its own. They are pure and take one position, so `jit` and
    `vmap` them. They need only be right for a legal move in an unfinished game: this class adds
    the count of plies, forfeits, and what holds after the end. Its annotated fields are its
    settings. For a game that places stones, `Game` is less to write.

    Attributes:
        num_actions: A, at most 32,768. An action is a number from 0 to A - 1.
        max_plies: The move at which the game ends, if it has not ended before.
        max_outcome: The largest result. Agents and networks measure values in this unit.
        move_planes: K, if action `point * K + k` is a move from that point of the planes. The
            built-in networks then have a convolutional policy head, and otherwise a dense one.
        moves_in_a_turn: The most moves that make up one turn, as the checkers' do in backgammon.
            `greedy` looks ahead to the end of such a turn.
        minor_settings: The settings in which a model may differ, with only a warning.
        sides: What the first player and the second are called.
        features: Further planes that a network may ask for, by name.

    Example:
        ```python
        game = jaxgames.make("breakthrough")
        state = game.step(game.init(), game.parse_move("a7a6"))
        print(game.picture(state), game.legal(state))
        ```
    """

    max_outcome: ClassVar[float] = 1.0
    move_planes: ClassVar[int] = 0
    moves_in_a_turn: ClassVar[int] = 1
    minor_settings: ClassVar[Sequence[str]] = ()
    sides: ClassVar[tuple[str, str]] = ("Black", "White")
    features: ClassVar[Mapping[str, Feature]] = {"observation": Feature(planes_of)}
    has_margin: ClassVar[bool] = False
    places_stones: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "foregone" not in vars(cls):  # under other rules, it might not hold
            cls.foregone = Rules.foregone  # type: ignore[method-assign]
        for name in () if cls.places_stones else _WRAPPED:
            owner = next(each for each in cls.__mro__ if name in vars(each))
            if owner is cls or not issubclass(owner, Rules):
                setattr(cls, name, bookkeeping.wrap(vars(owner)[name], getattr(bookkeeping, name)))

    # What a game writes.

    @property
    def num_actions(self) -> int:
        """A, the number of actions."""
        raise NotImplementedError(f"{type(self).__name__} should set num_actions")

    @property
    def max_plies(self) -> int:
        """No game is longer than this."""
        raise NotImplementedError(f"{type(self).__name__} should set max_plies")

    def init(self, key: Array | None = None) -> P:
        """Returns the start of a game. One random `key` decides any chance in it."""
        raise NotImplementedError(f"{type(self).__name__} should define init")

    def legal(self, state: P) -> Array:
        """Marks the legal actions in `state`, as bool[A]. All are False once it is over."""
        raise NotImplementedError(f"{type(self).__name__} should define legal")

    def apply(self, state: P, action: ArrayLike) -> P:
        """Returns the position after an `action` in `state`, and before any roll of the dice."""
        raise NotImplementedError(f"{type(self).__name__} should define apply")

    def outcome(self, state: P) -> Array:
        """Gives the first player's result in `state`, in float32. It is 0 until the end."""
        raise NotImplementedError(f"{type(self).__name__} should define outcome")

    def observe(self, state: P) -> Array:
        """Builds a network's input for the mover in `state`: [rows, columns, P], or a vector."""
        raise NotImplementedError(f"{type(self).__name__} should define observe")

    # What a game with chance writes too.

    def chances(self, state: P) -> Array:
        """Gives each roll's probability [R] in a `state` from `apply`, or zeros if none is due."""
        return jnp.zeros(0, jnp.float32)

    def resolve(self, state: P, roll: ArrayLike) -> P:
        """Returns a `state` from `apply` after the `roll` of that number. It may end the turn."""
        return state

    # What a game may write, where the default does not suit it.

    @property
    def name(self) -> str:
        """The name that models and messages know the game by."""
        return type(self).__name__.lower()

    @property
    def max_legal(self) -> int:
        """The most legal moves in any position, for each of which a tree's node has room."""
        return min(self.num_actions, _USUAL_MAX_LEGAL)

    def is_legal(self, state: P, action: Array) -> Array:
        """Tells whether one `action` is legal in `state`. Write it if `legal` is much slower."""
        return self.legal(state)[action]

    def candidates(self, state: P) -> Array:
        """Marks the moves in `state` that are worth trying in a playout, as bool[A]."""
        return self.legal(state)

    def continuations(self, state: P, action: Array) -> Array:
        """Marks the moves to try in `state` after an `action` of the same turn, as bool[A].

        Leave out those whose turns can be played in another order, which is then tried alone.
        """
        return self.legal(state)

    def safe_moves(self, state: P, allowed: Array) -> Array:
        """Returns `allowed` [A] in `state`, less any move that throws the game away needlessly."""
        return allowed

    def heuristic(self, state: P) -> ArrayLike:
        """Guesses at the mover's chances in an unfinished `state`, between -1 and 1."""
        return 0.0

    def foregone(self, state: P) -> ArrayLike:
        """Gives the mover's result in `state` with best play, if that is plain, or else NaN.

        The solver then looks no further. In a game with a margin, the result is the margin.
        A subclass does not inherit this, since its rules may be others.
        """
        return np.float32(np.nan)

    def move_order(self, state: P) -> Array:
        """Gives float32[A]: the higher, the sooner alpha-beta tries that move in `state`."""
        return jnp.zeros(self.num_actions, jnp.float32)

    def captures(self, state: P) -> Array:
        """Marks the legal moves in `state` that a quiescence search follows, as bool[A]."""
        return jnp.zeros(self.num_actions, bool)

    def identity(self, state: P) -> Sequence[Array]:
        """Gives arrays that decide how `state` can go on. The solver and tables merge equals."""
        return jax.tree.leaves(state.replace(past=None))

    def permutations(self) -> tuple[np.ndarray, np.ndarray]:
        """Lists the game's S symmetries, of which the first changes nothing.

        Returns:
            int[S, points] and int[S, A]: where each point of the planes, and each action, of an
            image comes from.
        """
        points, actions = (
            np.arange(n, dtype=np.int32) for n in (self.num_points, self.num_actions)
        )
        return points[None], actions[None]

    @jax.jit
    def playout(self, key: Array, state: P) -> P:
        """Returns the end of a game of uniformly random `candidates` from `state`, by one `key`."""

        def move(state: P) -> P:
            move_key, roll_key = jax.random.split(jax.random.fold_in(key, state.ply + 1))
            allowed = self.candidates(state)
            action = true_indices(allowed, below(move_key, allowed.sum(), (1,)))[0]
            return self.step(state, action, roll_key)

        start = self.roll(state, jax.random.fold_in(key, 0)).replace(past=None)
        final = lax.while_loop(lambda state: ~state.over, move, start)
        return final.replace(past=state.past)

    def record(self, state: P) -> Any:
        """Returns `state.past` with this position written into it.

        A search keeps one `past` for each game, and records the nodes on its way down. So write
        at the place `state.ply`, and never read beyond it. The rules must also run with no past.
        """
        return state.past

    def without_past(self, state: P) -> P:
        """Returns `state` as it would be with no `past` kept: in Go, under simple ko."""
        return state.replace(past=None)

    def move_name(self, action: ArrayLike, state: P | None = None) -> str:
        """Names an `action` in `state`, which may be left out where the name does not need it."""
        return str(self._checked_action(action))

    def parse_move(self, text: str, state: P | None = None) -> int:
        """Gives the action that `text` names in `state`, in either case. Legal ones come first."""
        legal = [] if state is None else np.flatnonzero(self.legal(state)).tolist()
        for action in [*legal, *range(self.num_actions)]:
            if self.move_name(action, state).lower() == text.strip().lower():
                return action
        raise UsageError(f"{text!r} is no move of {self.name}")

    def position_text(self, state: P) -> str:
        """Writes `state` as one line that `parse_position` reads. By default it is JSON."""
        return json.dumps({name: x.tolist() for name, x in _arrays_of(state).items()})

    def parse_position(self, text: str) -> P:
        """Reads the `text` of a position. By default, fields that it lacks are as at the start."""
        start = self._start()
        arrays = _arrays_of(start)
        try:
            for name, value in json.loads(text).items():
                arrays[name] = np.array(value, arrays[name].dtype).reshape(arrays[name].shape)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
            example = self.position_text(start)[:200]
            raise UsageError(f"a position of {self.name} is JSON such as {example}") from error
        structure = jax.tree.structure(as_stored(start.replace(past=None)))
        state = jax.device_put(jax.tree.unflatten(structure, map(from_stored, arrays.values())))
        return state.replace(past=self.record(state.replace(past=start.past)))

    def picture(self, state: P) -> str:
        """Draws one `state` as text, for a person."""
        return self.position_text(state)

    def objection(self, state: P, action: int) -> str:
        """Names an `action` that is illegal in `state`, and says why. Runs on the host."""
        if not 0 <= action < self.num_actions:
            return f"{action} is no action of this game"
        reason = "comes after the end of the game" if state.over else "is not allowed now"
        return f"{self.move_name(action, state)} {reason}"

    # What follows from those.

    @property
    def title(self) -> str:
        """The name, with any `size`: what records and models must agree with the game in."""
        return self.name + (f":size={self.size}" if hasattr(self, "size") else "")

    @property
    def has_chance(self) -> bool:
        """Whether a move may be followed by a roll."""
        return type(self).chances is not Rules.chances

    @property
    def shape(self) -> Shape:
        """The rows and the columns of the planes."""
        return jax.eval_shape(lambda: planes_of(self, self._start())).shape[:2]

    @property
    def num_points(self) -> int:
        """Rows times columns."""
        return self.shape[0] * self.shape[1]

    @jax.jit
    def step(self, state: P, action: ArrayLike, key: Array | None = None) -> P:
        """Plays a move, and draws any roll. An illegal move loses; a finished game is unchanged.

        Args:
            state: One position.
            action: The move.
            key: One random key, which a game without chance does not need.

        Returns:
            The position in which the next move is made.
        """
        return self.roll(self.apply(state, action), key)

    def roll(self, state: P, key: Array | None) -> P:
        """Returns a `state` from `apply` after a roll that one `key` draws, if a roll is due."""
        if not self.has_chance:
            return state
        if key is None:
            raise UsageError(f"{self.name} has chance, so a move needs a key")
        return self.resolve(state, draw(key, self.chances(state)))

    def turn(self, state: P) -> Array:
        """Gives 0 if the first player is to move in `state`, and 1 if the second."""
        return state.turn

    def done(self, state: P) -> Array:
        """Tells whether the game in `state` is over."""
        return state.over

    def margin(self, state: P) -> Array:
        """Gives the first player's lead in `state`. By default it is the `outcome`."""
        return self.outcome(state)

    def final_value(self, state: P) -> Array:
        """Gives the mover's result in a finished `state`, between -1 and 1 as agents have it."""
        return for_mover(state, self.outcome(state)) / self.max_outcome

    def replay(
        self, moves: str | Sequence[str | int], state: P | None = None, key: Array | None = None
    ) -> P:
        """Plays moves on the host, and refuses an illegal one by name.

        Args:
            moves: Names or actions, as a sequence or in one text such as "f5 d6". A forced pass may
                be left out, as Othello transcripts do.
            state: Where to begin. By default, the start.
            key: One random key, in a game with chance.

        Returns:
            The position after them.
        """
        if state is None:
            state = self.init() if key is None else self._start(key)
        for number, move in enumerate(self._split(moves) if isinstance(moves, str) else moves, 1):
            action = self.parse_move(move, state) if isinstance(move, str) else int(move)
            state = self._before(state, action)
            legal = self._legal_on_host(state)
            if not (0 <= action < self.num_actions and legal[action]):
                raise UsageError(f"move {number} is illegal: {self.objection(state, action)}")
            state = programs.run(type(self)._step, self, state, action, key)
        return state

    def _legal_on_host(self, state: P) -> np.ndarray:
        return np.asarray(programs.run(type(self).legal, self, state))

    def _start(self, key: Array | None = None) -> P:
        """Returns the start of the game that a key stands for, or without one of any game."""
        return self.init(_chance_key(jax.random.key(0) if key is None else key, 0))

    def _step(self, state: P, action: ArrayLike, key: Array | None) -> P:
        """Plays a move, with a key that may serve the whole game and its agents too."""
        if not self.has_chance:
            return self.step(state, action)
        return self.step(state, action, None if key is None else _key_after(key, state.ply))

    def _split(self, text: str) -> list[str]:
        return re.findall(r"[^\s,]+", text)

    def _before(self, state: P, action: int) -> P:
        """Returns `state` after any move that a written game leaves out before this `action`."""
        return state

    def _record_line(self, past: Any, line: P) -> Any:
        """Records some positions in their order. The last may be repeated."""
        return lax.scan(lambda past, x: (self.record(x.replace(past=past)), None), past, line)[0]

    def _checked_action(self, action: ArrayLike) -> int:
        if not 0 <= (index := int(np.asarray(action))) < self.num_actions:
            raise UsageError(f"actions run from 0 to {self.num_actions - 1}, so {index} is none")
        return index


def _chance_key(key: Array, number: ArrayLike) -> Array:
    # Far from the small numbers that agents fold in, so that none can foresee a roll.
    return jax.random.fold_in(jax.random.fold_in(key, np.uint32(0xD1CE5EED)), number)


@jax.jit
def _key_after(key: Array, ply: Array) -> Array:
    return _chance_key(key, ply + 1)


def _arrays_of(state: Position) -> dict[str, np.ndarray]:
    leaves = jax.tree.leaves_with_path(as_stored(state.replace(past=None)))
    return {jax.tree_util.keystr(p, simple=True, separator="."): np.asarray(x) for p, x in leaves}
