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
from jaxgames.protocols.gtp import swap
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
        self._swap_word, self._changes_sides = "", False
        super().__init__(engine)

    def choose(self, moves: Sequence[int], state: Position) -> int:
        self._tell(moves)
        colour = _COLOURS[turns_along(self._game, moves)[-1] ^ self._is_mirrored]
        answer = self._process.ask(f"{self._genmove} {colour}")
        self._told.append(-1)  # it has moved, so whatever happens, its board is no longer ours
        if answer.lower() == "resign":
            raise EngineError("resignation", "resigned")
        try:
            is_swap = self._swap_word and answer.lower() in (swap.PIECES, swap.SIDES)
            self._changes_sides |= answer.lower() == swap.SIDES
            self._told[-1] = self._seen(self._game.parse_move("swap" if is_swap else answer))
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

    @property
    def _is_mirrored(self) -> bool:
        """Whether the engine's board is the image of ours, with the colours exchanged."""
        return self._changes_sides and self._told[1:2] == [self._game.num_points]

    def _seen(self, action: int) -> int:
        """Turns one of our actions into the engine's, or back."""
        return swap.mirrored(self._game, action) if self._is_mirrored else action

    def _connect(self) -> None:
        self._process = Connection(self._engine.words, float(self._engine.timeout))
        self._genmove = "genmove"
        try:
            self._process.ask(f"boardsize {self._game.size}")
            if getattr(self._game, "swap", False):
                found = swap.negotiate(self._process, self._engine.command)
                self._swap_word, self._changes_sides = found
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
            colour = _COLOURS[turns[len(self._told)] ^ self._is_mirrored]
            name = self._game.move_name(self._seen(action))
            try:
                self._process.ask(f"play {colour} {(name == 'swap' and self._swap_word) or name}")
            except RefusalError:
                if action != self._game.pass_action:  # GRhino makes passes itself, and refuses ours
                    raise
            self._told.append(action)
