"""An outside GTP engine as a player. Our rules referee, so it is only ever asked for moves."""

import contextlib
import os
import shlex
import warnings
from collections.abc import Sequence

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Frozen, Positive, SettingError
from jaxgames.core.rules import Rules
from jaxgames.formats.record import komi_in
from jaxgames.games.placement.game import require_stones
from jaxgames.games.placement.turns import turns_along
from jaxgames.protocols.gtp.client import PROCESSES, TIMEOUT, Connection, EngineError, RefusalError

_COLOURS = "bw"
_CLEANUP = "kgs-genmove_cleanup"


class Engine(Frozen):
    """A command line, split as a shell would split it, and never given to one."""

    command: str
    timeout: Positive = TIMEOUT  # seconds for each answer
    processes: Count = PROCESSES  # one for each game at once, so that an engine can keep its tree

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            if not self.words:
                raise ValueError("it is empty")
        except ValueError as error:
            raise SettingError(
                f"command should be a command line, as in gtp:gnugo --mode gtp; {error}"
            ) from None

    @property
    def words(self) -> list[str]:
        """The program and its arguments."""
        return [os.path.expanduser(word) for word in shlex.split(self.command)]  # noqa: PTH111

    def adapt(self, game: Rules) -> Rules:
        """Refuses a game that GTP cannot describe."""
        game = require_stones(game, "a GTP engine")
        if game.shape[0] != game.shape[1]:
            raise UsageError(f"GTP knows only square boards, not {game.size}")
        return game


class Session:
    """One process of an engine, kept in step with one game at a time."""

    def __init__(self, engine: Engine, game: Rules) -> None:
        """Starts the engine. One that cannot even set up the board is the user's to mend."""
        self._engine, self._game = engine, require_stones(game, "a GTP engine")
        self._told: list[int] = []
        try:
            self._connect()
        except EngineError as error:
            raise UsageError(f"the engine {engine.command!r} {error}") from error

    def choose(self, moves: Sequence[int]) -> int:
        """Returns the engine's move after `moves`, legal or not, or raises EngineError."""
        self._tell(moves)
        colour = _COLOURS[turns_along(self._game, moves)[-1]]
        answer = self._connection.ask(f"{self._genmove} {colour}")
        self._told.append(-1)  # it has moved, so whatever happens, its board is no longer ours
        if answer.lower() == "resign":
            raise EngineError("resignation", "resigned")
        try:
            self._told[-1] = self._game.parse_move(answer)
        except UsageError as error:
            raise EngineError("illegal move", f"made an illegal move: {error}") from None
        return self._told[-1]

    def dead_stones(self, moves: Sequence[int]) -> set[int] | None:
        """Returns the stones that the engine calls dead at the end, or None if it will not say."""
        try:
            self._tell(moves)
            names = self._connection.ask("final_status_list dead", many_lines=True).split()
            return {self._game.parse_move(name) for name in names}
        except (EngineError, UsageError):
            return None

    def close(self) -> None:
        """Ends the process."""
        self._connection.close()

    def _connect(self) -> None:
        self._connection = Connection(self._engine.words, float(self._engine.timeout))
        self._genmove = "genmove"
        try:
            self._connection.ask(f"boardsize {self._game.size}")
            self._clear()
            if self._game._has_dead_stones:
                # Asked so, an engine captures dead stones before it passes, as area scoring needs.
                with contextlib.suppress(RefusalError):
                    if self._connection.ask(f"known_command {_CLEANUP}") == "true":
                        self._genmove = _CLEANUP
        except BaseException:
            self.close()
            raise

    def _clear(self) -> None:
        self._connection.ask("clear_board")
        self._told = []
        if (points := komi_in(self._game)) is not None:
            komi = f"{points:g}"
            try:
                self._connection.ask(f"komi {komi}")
            except RefusalError as error:
                if "unknown" not in str(error).lower():  # it knows komi, and will not play by ours
                    raise
                warnings.warn(
                    f"the engine {self._engine.command!r} does not know the command komi, so it "
                    f"plays by its own; its games are scored with {komi}",
                    stacklevel=1,
                )

    def _tell(self, moves: Sequence[int]) -> None:
        if self._connection.is_closed:
            self._connect()
        if list(moves[: len(self._told)]) != self._told:
            self._clear()
        turns = turns_along(self._game, moves)
        for action in moves[len(self._told) :]:
            try:
                self._connection.ask(
                    f"play {_COLOURS[turns[len(self._told)]]} {self._game.move_name(action)}"
                )
            except RefusalError:
                if action != self._game.pass_action:  # GRhino makes passes itself, and refuses ours
                    raise
            self._told.append(action)
