"""An outside engine as a player, by the Go Text Protocol."""

import contextlib
import warnings
from collections.abc import Sequence

from jaxgames.base.errors import UsageError
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.formats.record import komi_in
from jaxgames.games.placement.game import require_stones
from jaxgames.games.placement.turns import turns_along
from jaxgames.protocols.engine import OutsideEngine, Session
from jaxgames.protocols.gtp.client import Connection, RefusalError
from jaxgames.protocols.process import EngineError

_COLOURS = "bw"
_CLEANUP = "kgs-genmove_cleanup"


class Engine(OutsideEngine):
    """The command line of an engine that speaks GTP."""

    example = "gtp:gnugo --mode gtp"

    def adapt(self, game: Rules) -> Rules:
        game = require_stones(game, "a GTP engine")
        if game.shape[0] != game.shape[1]:
            raise UsageError(f"GTP knows only square boards, not {game.size}")
        return game

    def start(self, game: Rules) -> Session:
        return _Session(self, game)


class _Session(Session):
    _process: Connection

    def __init__(self, engine: Engine, game: Rules) -> None:
        self._engine, self._game = engine, require_stones(game, "a GTP engine")
        self._told: list[int] = []
        super().__init__(engine)

    def choose(self, moves: Sequence[int], state: Position) -> int:
        self._tell(moves)
        colour = _COLOURS[turns_along(self._game, moves)[-1]]
        answer = self._process.ask(f"{self._genmove} {colour}")
        self._told.append(-1)  # it has moved, so whatever happens, its board is no longer ours
        if answer.lower() == "resign":
            raise EngineError("resignation", "resigned")
        try:
            self._told[-1] = self._game.parse_move(answer)
        except UsageError as error:
            raise EngineError("illegal move", f"made an illegal move: {error}") from None
        return self._told[-1]

    def dead_stones(self, moves: Sequence[int]) -> set[int] | None:

        try:
            self._tell(moves)
            names = self._process.ask("final_status_list dead", many_lines=True).split()
            return {self._game.parse_move(name) for name in names}
        except (EngineError, UsageError):
            return None

    def _connect(self) -> None:
        self._process = Connection(self._engine.words, float(self._engine.timeout))
        self._genmove = "genmove"
        try:
            self._process.ask(f"boardsize {self._game.size}")
            self._clear()
            if self._game._has_dead_stones:
                # Asked so, an engine captures dead stones before it passes, as area scoring needs.
                with contextlib.suppress(RefusalError):
                    if self._process.ask(f"known_command {_CLEANUP}") == "true":
                        self._genmove = _CLEANUP
        except BaseException:
            self.close()
            raise

    def _clear(self) -> None:
        self._process.ask("clear_board")
        self._told = []
        if (points := komi_in(self._game)) is not None:
            komi = f"{points:g}"
            try:
                self._process.ask(f"komi {komi}")
            except RefusalError as error:
                if "unknown" not in str(error).lower():  # it knows komi, and will not play by ours
                    raise
                warnings.warn(
                    f"the engine {self._engine.command!r} does not know the command komi, so it "
                    f"plays by its own; its games are scored with {komi}",
                    stacklevel=1,
                )

    def _tell(self, moves: Sequence[int]) -> None:
        if self._process.is_closed:
            self._connect()
        if list(moves[: len(self._told)]) != self._told:
            self._clear()
        turns = turns_along(self._game, moves)
        for action in moves[len(self._told) :]:
            try:
                self._process.ask(
                    f"play {_COLOURS[turns[len(self._told)]]} {self._game.move_name(action)}"
                )
            except RefusalError:
                if action != self._game.pass_action:  # GRhino makes passes itself, and refuses ours
                    raise
            self._told.append(action)
