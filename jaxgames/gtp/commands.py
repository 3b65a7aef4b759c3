"""What each GTP command does. Failures carry the standard texts; their causes go to the log."""

import contextlib
import importlib.metadata
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import jax

from jaxgames.agents.base import Agent
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import repeat
from jaxgames.core.game import Game
from jaxgames.core.notation import parse_action
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record
from jaxgames.formats.sources import read_path
from jaxgames.games.go.rules import Go

_COLOURS = {"b": 0, "black": 0, "w": 1, "white": 1}
_MOVE_LIMIT_PER_POINT = 10  # the controller ends games, so ours must not get in the way


class GtpError(Exception):
    """A command's failure response."""


class Commands:
    """A method `_gtp_NAME` is the command NAME. It takes words, and returns text or None."""

    def __init__(self, game: Game, agent: Agent, seed: int) -> None:
        self._asked, self._agent, self._key = game, agent, jax.random.key(seed)
        self._line, self._memory = GameHistory(self._playable(game)), None
        self._commands: dict[str, Callable[..., str | None]] = {
            name.removeprefix("_gtp_"): getattr(self, name)
            for name in dir(self)
            if name.startswith("_gtp_")
        }
        # Our agents play by area scoring of the board as it stands, so they always clean up.
        self._commands["kgs-genmove_cleanup"] = self._gtp_genmove
        if not isinstance(game, Go):
            self._commands = {
                k: v for k, v in self._commands.items() if not re.search("handicap|kgs|status", k)
            }

    def run(self, name: str, *words: str) -> str:
        """A command's response, or a GtpError."""
        if name not in self._commands:
            raise GtpError("unknown command")
        try:
            inspect.signature(self._commands[name]).bind(*words)
        except TypeError:
            raise GtpError("syntax error") from None
        return self._commands[name](*words) or ""

    def _gtp_protocol_version(self) -> str:
        return "2"

    def _gtp_name(self) -> str:
        return "jaxgames"

    def _gtp_version(self) -> str:
        return importlib.metadata.version("jaxgames")

    def _gtp_known_command(self, name: str) -> str:
        return str(name in self._commands).lower()

    def _gtp_list_commands(self) -> str:
        return "\n".join(sorted(self._commands))

    def _gtp_quit(self) -> None:
        pass

    def _gtp_boardsize(self, size: str) -> None:
        side = _integer(size)
        with _failing_as("unacceptable size"):
            self._switch(self._asked.replace(size=side), Record(""))

    def _gtp_clear_board(self) -> None:
        self._line, self._memory = GameHistory(self._line.game), None

    def _gtp_komi(self, komi: str) -> None:
        value = _real(komi)
        if isinstance(self._asked, Go):  # controllers send it for games that have none, too
            self._line.game = self._playable(self._asked.replace(komi=value))
            self._asked, self._memory = self._asked.replace(komi=value), None

    def _gtp_play(self, colour: str, vertex: str) -> None:
        side = _colour(colour)
        with _failing_as("illegal move"):
            self._line.play(side, self._action(vertex))

    def _gtp_genmove(self, colour: str) -> str:
        vertex = self._gtp_reg_genmove(colour)
        if vertex != "resign":
            self._gtp_play(colour, vertex)
        return vertex

    def _gtp_reg_genmove(self, colour: str) -> str:
        game, state = self._line.game, self._line.facing(_colour(colour))
        if state.over:
            return "resign" if game.passing == "never" else "pass"
        self._key, key = jax.random.split(self._key)
        decision, self._memory = self._agent.act(game, key, repeat(state, 1), self._memory)
        return game.move_name(decision.action[0])

    def _gtp_undo(self) -> None:
        if not self._line.moves:
            raise GtpError("cannot undo")
        self._line.undo()

    def _gtp_showboard(self) -> str:
        return f"\n{self._line.state}"

    def _gtp_final_score(self) -> str:
        if not (self._line.state.over or isinstance(self._asked, Go)):
            raise GtpError("cannot score")
        result = self._line.result()
        return f"{result}R" if result.endswith("+") else result

    def _gtp_final_status_list(self, status: str) -> str:
        if status not in ("alive", "dead", "seki"):
            raise GtpError("syntax error")
        stones = (~self._line.state.empty).to_grid().ravel().nonzero()[0].tolist()
        return " ".join(map(self._line.game.move_name, stones if status == "alive" else []))

    def _gtp_loadsgf(self, path: str, move_number: str | None = None) -> str:
        before = None if move_number is None else max(_integer(move_number) - 1, 0)
        with _failing_as("cannot load file"):
            if not Path(path).is_file():
                raise UsageError(f"there is no file {path}")
            is_go = isinstance(self._asked, Go)
            record = next(read_path(Path(path), None if is_go else self._asked), Record(path))
            recorded = record.require_sound(before)
            if recorded.name != self._asked.name:
                raise UsageError(f"it is a game of {recorded.name}")
            game = self._asked.replace(size=recorded.size)
            game = game if record.komi is None else game.replace(komi=record.komi)
            self._switch(game, record, before)
        following = record.moves[len(self._line.moves) :]
        return "white" if (following[0].colour if following else self._line.state.turn) else "black"

    def _gtp_fixed_handicap(self, count: str) -> str:
        points = _star_points(self._line.game, _integer(count))
        if not points:
            raise GtpError("invalid number of stones")
        return self._set_handicap(points)

    def _gtp_place_free_handicap(self, count: str) -> str:
        wanted, game = _integer(count), self._line.game
        if not 2 <= wanted < game.num_points:
            raise GtpError("invalid number of stones")
        # The protocol lets an engine place fewer stones than it was offered.
        layouts = (_star_points(game, stones) for stones in range(min(wanted, 9), 1, -1))
        return self._set_handicap(next(filter(None, layouts), [0, game.num_points - 1]))

    def _gtp_set_free_handicap(self, *vertices: str) -> None:
        with _failing_as("bad vertex list"):
            points, size = [*map(self._action, vertices)], self._line.game.num_points
            if size in points or not 2 <= len(set(points)) == len(points) < size:
                raise UsageError("a handicap is two or more different points")
        self._set_handicap(points)

    def _gtp_time_settings(self, main_time: str, period: str, stones: str) -> None:
        # An agent's effort is fixed by its own settings, so the clock is only checked for form.
        _real(main_time), _real(period), _integer(stones)

    def _gtp_time_left(self, colour: str, seconds: str, stones: str) -> None:
        _colour(colour), _real(seconds), _integer(stones)

    def _playable(self, game: Game) -> Game:
        game = self._agent.adapt(game)
        if isinstance(game, Go) and game.max_moves is None:
            return game.replace(max_moves=_MOVE_LIMIT_PER_POINT * game.num_points)
        return game

    def _switch(self, game: Game, record: Record, moves: int | None = None) -> None:
        self._line = GameHistory.from_record(self._playable(game), record, moves)
        self._asked, self._memory = game, None

    def _action(self, vertex: str) -> int:
        if not re.fullmatch(r"(?i)pass|[a-z][0-9]{1,2}", vertex):
            raise GtpError("syntax error")
        return parse_action(self._line.game.notation, self._line.game.shape, vertex)

    def _set_handicap(self, points: list[int]) -> str:
        if (~self._line.state.empty).any():
            raise GtpError("board not empty")
        self._line = GameHistory(self._line.game, Record("", black_stones=tuple(points), turn=1))
        return " ".join(map(self._line.game.move_name, points))


def _star_points(game: Game, count: int) -> list[int]:
    """The protocol's fixed handicap, or nothing if it has none for this board and count."""
    side = game.shape[0]
    most = 0 if side < 7 or side != game.shape[1] else 9 if side % 2 and side > 7 else 4
    if not 2 <= count <= most:
        return []
    near = 3 if side >= 13 else 2
    far, middle = side - 1 - near, side // 2
    corners = [(far, near), (near, far), (near, near), (far, far)]
    sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
    has_centre = count > 4 and count % 2
    points = (corners + sides)[: count - has_centre] + [(middle, middle)] * has_centre
    return [row * side + column for row, column in points]


@contextlib.contextmanager
def _failing_as(text: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, OSError) as cause:
        raise GtpError(text) from cause


def _colour(word: str) -> int:
    if word.lower() not in _COLOURS:
        raise GtpError("syntax error")
    return _COLOURS[word.lower()]


def _integer(word: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", word):
        raise GtpError("syntax error")
    return int(word)


def _real(word: str) -> float:
    if not re.fullmatch(r"[+-]?([0-9]{1,10}\.?[0-9]*|\.[0-9]+)", word):
        raise GtpError("syntax error")
    return float(word)
