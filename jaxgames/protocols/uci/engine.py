"""An outside chess engine as a player, by the Universal Chess Interface."""

import re
import time
from collections.abc import Sequence

from jaxgames.base.errors import UsageError, unknown
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.games.chess.board import Board
from jaxgames.games.chess.rules import Chess
from jaxgames.protocols.engine import OutsideEngine, Session
from jaxgames.protocols.process import EngineError, Process

_SETTING = re.compile(r"(option\.[^=]+|nodes|depth|movetime|tc)=(.*)")
_CLOCK = re.compile(r"([0-9]+(?:\.[0-9]+)?)(?:\+([0-9]+(?:\.[0-9]+)?))?")
_USUAL_BUDGET = "movetime 100"


class UciEngine(OutsideEngine):
    """A command line, among whose words are the engine's budget and its options.

    Those are `nodes=N`, `depth=N`, `movetime=MILLISECONDS`, `tc=SECONDS+INCREMENT` and
    `option.NAME=VALUE`.
    """

    example = "uci:stockfish nodes=1000 option.Hash=64"

    @property
    def words(self) -> list[str]:
        for name, value in self.terms.items():
            pattern = _CLOCK if name == "tc" else "[1-9][0-9]{0,11}"
            if not name.startswith("option.") and not re.fullmatch(pattern, value):
                raise ValueError(f"{name} cannot be {value!r}")
        return [word for word in super().words if not _SETTING.fullmatch(word)]

    @property
    def terms(self) -> dict[str, str]:
        """The budget and the options, by name."""
        return {found[1]: found[2] for found in map(_SETTING.fullmatch, super().words) if found}

    def adapt(self, game: Rules) -> Rules:
        return require_chess(game)

    def start(self, game: Rules) -> Session:
        return _Session(self, require_chess(game))


def require_chess(game: Rules) -> Chess:
    """Refuses a game that UCI cannot describe."""
    if not isinstance(game, Chess) or game.shape != (8, 8):
        raise UsageError(f"UCI is for chess, and not for {game.name}")
    return game


class _Session(Session):
    _states: list[Board]  # from where the game began

    def __init__(self, engine: UciEngine, game: Chess) -> None:
        self._engine, self._game, terms = engine, game, engine.terms
        limits = [
            f"{name} {terms[name]}" for name in ("nodes", "depth", "movetime") if name in terms
        ]
        self._clock = [float(n or 0) for n in _CLOCK.findall(terms.get("tc", "0"))[0]]
        self._budget = " ".join(limits) or _USUAL_BUDGET * ("tc" not in terms)
        super().__init__(engine)

    def begin(self, state: Position) -> None:
        assert isinstance(state, Board)
        self._states, self._names, self._is_new = [state], list[str](), True
        self._seconds = self._clock[0]

    def choose(self, moves: Sequence[int], state: Position) -> int:
        assert isinstance(state, Board)
        if self._process.is_closed:
            self._connect()
        if self._is_new:
            self._is_new = False
            self._until("ucinewgame\nisready", "readyok")
        self._follow(moves[int(self._states[0].ply) :])
        line = f" moves {' '.join(self._names)}" * bool(self._names)
        self._until(
            f"position fen {self._game.position_text(self._states[0])}{line}\nisready", "readyok"
        )
        answer = [*self._go().split(), ""][1]
        try:
            return self._game.parse_move(answer, state)
        except UsageError as error:
            raise EngineError("illegal move", f"made an illegal move: {error}") from None

    def _connect(self) -> None:
        self._process = Process(self._engine.words, float(self._engine.timeout))
        known = re.findall(r"(?m)^option name (.+?) type ", "\n".join(self._until("uci", "uciok")))
        for key, value in self._engine.terms.items():
            if (name := key.removeprefix("option.")) != key:
                if name.lower() not in map(str.lower, known):  # it would play on without it
                    raise unknown(f"option of {self._engine.words[0]}", name, known)
                self._until(f"setoption name {name} value {value}\nisready", "readyok")

    def _follow(self, moves: Sequence[int]) -> None:
        """Names the moves that are new since the last call, or since some were taken back."""
        pairs = zip(moves, self._states[1:], strict=False)
        kept = next(
            (n for n, (move, after) in enumerate(pairs) if move != int(after.last)), len(moves)
        )
        del self._states[kept + 1 :], self._names[kept:]
        for action in moves[len(self._names) :]:
            self._names.append(self._game.move_name(action, self._states[-1]))
            self._states.append(self._game.step(self._states[-1], action))

    def _go(self) -> str:
        """Returns the line with the engine's move. Its opponent is said to have as much time."""
        whole, increment = self._clock
        left, more = max(round(1000 * self._seconds), 1), round(1000 * increment)
        clocks = f" wtime {left} btime {left} winc {more} binc {more}" * bool(whole)
        began = time.monotonic()
        answer = self._until(f"go{clocks} {self._budget}".strip(), "bestmove")[-1]
        self._seconds -= time.monotonic() - began
        if whole and self._seconds < 0:
            raise EngineError("time-out", "ran out of time on its clock")
        self._seconds += increment
        return answer

    def _until(self, commands: str, last_word: str) -> list[str]:
        """Returns the options and the line that end the answer to some commands."""
        kept = []
        for line in self._process.exchange(commands):
            kept += [line] * line.startswith(("option ", last_word))
            if line.startswith(last_word):
                break
        return kept
