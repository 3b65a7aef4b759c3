"""GNU Backgammon as a player, through its command line."""

import re
import shutil
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import take
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.games.backgammon import position_id
from jaxgames.games.backgammon.board import BAR, PLACES, Board
from jaxgames.games.backgammon.rules import PASS, Backgammon
from jaxgames.protocols.engine import OutsideEngine, Session
from jaxgames.protocols.process import EngineError, Process

_DEBIANS = "/usr/games/gnubg"  # which is on no PATH of root's
_SET_UP = """\
set display off
set player 0 human
set automatic roll off
set cube use off
set jacoby off
set threads 1
set evaluation chequerplay evaluation cubeful off
set evaluation chequerplay evaluation plies {plies}
new game
set turn 1"""


class Gnubg(OutsideEngine):
    """Plays for money without the cube. Its `command` is `plies=N`, the depth of its search."""

    example = "gnubg:plies=0"

    @property
    def words(self) -> list[str]:
        if not re.fullmatch("plies=[0-7]", self.command.strip()):
            raise ValueError("it has one setting, from 0 to 7")
        return [shutil.which("gnubg") or _DEBIANS, "--tty", "--quiet", "--no-rc", "--lang=C"]

    def adapt(self, game: Rules) -> Rules:
        if not isinstance(game, Backgammon):
            raise UsageError(f"GNU Backgammon plays backgammon, and not {game.name}")
        return game

    def start(self, game: Rules) -> Session:
        return _Session(self, game)


def after_turn(own: np.ndarray, other: np.ndarray, turn: str) -> tuple[int, ...]:
    """Plays a turn such as `bar/20*/14 6/off(2)` on both sides' counts, and joins them."""
    own, other = np.append(own, 0), other.copy()
    for path, times in re.findall(r"([\w/*]+)(?:\((\d)\))?", turn):
        points = path.replace("*", "").replace("bar", "25").replace("off", "0").split("/")
        origin, *targets = (PLACES - int(point) for point in points)
        own[[origin, targets[-1]]] += np.array([-1, 1]) * int(times or 1)
        for hit in (PLACES + 1 - target for target in targets if target < PLACES):
            other[BAR], other[hit] = other[BAR] + other[hit], 0
    return *own[:-1].tolist(), *other.tolist()


class _Session(Session):
    def __init__(self, engine: Gnubg, game: Rules) -> None:
        self._engine, self._game = engine, game
        self._plan: dict[bytes, int] = {}  # the move in each position of the present turn
        super().__init__(engine)

    def choose(self, moves: Sequence[int], state: Position) -> int:
        assert isinstance(state, Board)
        if not (state.from_high or state.from_low):
            return PASS
        if _name(state) not in self._plan:
            if len(dice := state.dice()) != 4 and not state.low:
                raise UsageError("GNU Backgammon plays only whole turns, so give no opening plies")
            own, other = np.asarray(_counts(state))
            turn = self._hint(position_id.write(own, other), dice[0], dice[1])
            goal = np.array(after_turn(own, other, turn)).reshape(2, PLACES)
            self._plan = next(self._ways(state, goal), {})
            if not self._plan:
                text = self._game.position_text(state)
                raise EngineError("illegal move", f"made an illegal move: {turn} in {text}")
        return self._plan[_name(state)]

    def _connect(self) -> None:
        self._process = Process(self._engine.words, float(self._engine.timeout))
        set_up = _SET_UP.format(plies=self._engine.command.strip()[-1])
        next(line for line in self._process.exchange(set_up) if "is now on roll" in line)

    def _hint(self, name: str, high: int, low: int) -> str:
        if self._process.is_closed:
            self._connect()
        answer = self._process.exchange(f"set board {name}\nset dice {high} {low}\nhint 1")
        return next(
            found[1] for line in answer if (found := re.match(r"1\. .*?-ply +(.+?) +Eq", line))
        )

    def _ways(self, state: Board, goal: np.ndarray) -> Iterator[dict[bytes, int]]:
        """Yields the moves of one checker at a time that leave both sides' counts as in `goal`."""
        legal, children, counts = jax.device_get(_successors(self._game, state))
        for action in np.flatnonzero(legal).tolist():
            step = {_name(state): action}
            if children.turn[action] != state.turn:
                yield from [step] * np.array_equal(counts[action, ::-1], goal)
            elif (counts[action, 0].cumsum() >= goal[0].cumsum()).all():  # as no checker moves back
                yield from (step | rest for rest in self._ways(take(children, action), goal))


def _name(state: Board) -> bytes:
    return np.array([*state.mover, *state.opponent, state.high, state.low, state.left]).tobytes()


@jax.jit
def _counts(state: Board) -> Array:
    return jnp.stack([state.mover.counts(), state.opponent.counts()])


@jax.jit
def _successors(game: Rules, state: Board) -> tuple[Array, Board, Array]:
    children = jax.vmap(game.apply, (None, 0))(state, np.arange(game.num_actions))
    return game.legal(state), children, jax.vmap(_counts)(children)
