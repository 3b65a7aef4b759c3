"""What each GTP command does. Failures carry the standard texts; their causes go to the log."""

import contextlib
import importlib.metadata
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgames.agents.base import Agent, move_in
from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import stack
from jaxgames.core.sampling import seed_key
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record
from jaxgames.formats.sources import read_path
from jaxgames.games.placement.game import Game, require_stones
from jaxgames.games.placement.state import State
from jaxgames.protocols.gtp import analysis
from jaxgames.protocols.gtp.vertices import Vertices
from jaxgames.protocols.gtp.words import GtpError, colour_of, failing_as, integer, real

Response = str | Iterator[str]  # whole, or in steps until the controller speaks again

_BEFORE_THE_CLOCK = re.compile("boardsize|clear_board|komi|loadsgf|time_settings|.*handicap")


class Commands:
    """Those for any game. A method `_gtp_NAME` takes words, and returns a response or None.

    Two underscores in its name stand for a hyphen.
    """

    def __init__(self, game: Game, agent: Agent, seed: int) -> None:
        self._asked, self._agent, self._key = game, agent, seed_key(seed)
        self._switch(game, Record(""))
        self._commands: dict[str, Callable[..., Response | None]] = {
            name.removeprefix("_gtp_").replace("__", "-"): getattr(self, name)
            for name in dir(self)
            if name.startswith("_gtp_")
        }
        self._compiled: set[Any] = set()
        self._is_gogui = self._has_clock = False

    def run(self, name: str, *words: str) -> Response:
        """Returns a command's response, or raises a GtpError."""
        if name not in self._commands:
            raise GtpError("unknown command")
        try:
            inspect.signature(self._commands[name]).bind(*words)
        except TypeError:
            raise GtpError("syntax error") from None
        self._is_gogui |= name.startswith("gogui-")
        response = self._commands[name](*words) or ""
        shapes = jax.tree.structure(self._line.game), self._has_clock
        if _BEFORE_THE_CLOCK.fullmatch(name) and shapes not in self._compiled:
            self._compiled.add(shapes)
            with contextlib.suppress(Exception):  # a faulty agent fails when it is asked to move
                self._compile()
        return response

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

    def _gtp_boardsize(self, size: str, height: str | None = None) -> None:
        # GoGui gives only the width of a board that is not square.
        is_as_it_is = integer(size) == self._asked.shape[1] and self._is_gogui
        sides = self._asked.size if is_as_it_is else integer(size)
        sides = sides if height is None else f"{integer(height)}x{integer(size)}"  # as HexGui asks
        with failing_as("unacceptable size"):
            self._switch(self._asked.replace(size=sides), Record(""))

    def _gtp_clear_board(self) -> None:
        self._switch(self._asked, Record(""))

    def _gtp_komi(self, komi: str) -> None:
        real(komi)  # controllers send it for games that have none, too

    def _gtp_play(self, colour: str, vertex: str) -> None:
        side = colour_of(colour)
        if vertex.lower() == "resign":  # which benzene's referee passes on
            return
        with failing_as("illegal move"):
            self._line.play(side, self._vertices.action(self._line.facing(side), vertex))

    def _gtp_genmove(self, colour: str) -> str:
        return self._played(colour, self._gtp_reg_genmove(colour))

    def _gtp_reg_genmove(self, colour: str) -> str:
        state = self._line.facing(colour_of(colour))
        if state.over:
            return "resign" if self._line.game.passing == "never" else "pass"
        self._key, action, self._memory = self._act(state)
        return self._vertices.name(state, action)

    def _gtp_undo(self) -> None:
        if not self._line.moves:
            raise GtpError("cannot undo")
        self._line.undo()

    def _gtp_showboard(self) -> str:
        return f"\n{self._line.state}"

    def _gtp_final_score(self) -> str:
        if not self._line.state.over:
            raise GtpError("cannot score")
        result = self._line.result()
        return f"{result}R" if result.endswith("+") else result

    def _gtp_loadsgf(self, path: str, move_number: str | None = None) -> str:
        before = None if move_number is None else max(integer(move_number) - 1, 0)
        with failing_as("cannot load file"):
            if not Path(path).is_file():
                raise UsageError(f"there is no file {path}")
            record = next(read_path(Path(path), self._rules_of_files), Record(path))
            recorded = record.require_sound(before)
            if recorded.name != self._asked.name:
                raise UsageError(f"it is a game of {recorded.name}")
            game = self._asked.replace(size=require_stones(recorded, "GTP").size)
            game = game if record.komi is None else game.replace(komi=record.komi)
            self._switch(game, record, before)
        following = record.moves[len(self._line.moves) :]
        return "white" if (following[0].colour if following else self._line.state.turn) else "black"

    def _gtp_time_settings(self, main_time: str, period: str, stones: str) -> None:
        # An agent's effort is fixed by its own settings, so the clock is only checked for form.
        real(main_time), real(period), integer(stones)
        self._has_clock = True

    def _gtp_time_left(self, colour: str, seconds: str, stones: str) -> None:
        colour_of(colour), real(seconds), integer(stones)

    def _gtp_lz__analyze(self, *words: str) -> Iterator[str]:
        game, vertices, now = self._line.game, self._vertices, self._line.state
        with failing_as("syntax error"):
            request = analysis.parse(
                list(words), int(now.turn), game.num_actions, lambda v: vertices.action(now, v)
            )
        state = self._line.facing(request.colour)
        return analysis.analyse(
            game, self._agent, self._key, state, request, lambda line: [*map(game.move_name, line)]
        )

    def _gtp_gogui__rules_game_id(self) -> str:
        return re.sub("[^a-z]", "", self._asked.name.replace("4", "four")).capitalize()

    def _gtp_gogui__rules_board_size(self) -> str:
        rows, columns = self._asked.shape
        sides = f"{columns} {rows}" if rows != columns else str(rows)
        return sides + " hex" * (self._asked.notation == "hex")

    def _gtp_gogui__rules_board(self) -> str:
        return self._vertices.board(self._line.state)

    def _gtp_gogui__rules_legal_moves(self) -> str:
        state = self._line.state
        legal = np.flatnonzero(self._line.game.legal(state)).tolist()
        return " ".join(self._vertices.name(state, action) for action in legal)

    def _gtp_gogui__rules_side_to_move(self) -> str:
        return ("black", "white")[int(self._line.state.turn)]

    def _gtp_gogui__rules_final_result(self) -> str:
        if not self._line.state.over:
            return "The game is not over."
        result = self._gtp_final_score()
        winner, margin = {"B": "Black", "W": "White"}.get(result[0]), result[2:].rstrip("R")
        return f"{winner} wins{f' by {margin}' * bool(margin)}." if winner else "Draw."

    @property
    def _vertices(self) -> Vertices:
        return Vertices(self._line.game, self._is_gogui)

    @property
    def _rules_of_files(self) -> Game | None:
        return self._asked

    def _playable(self, game: Game, handicap: int) -> Game:
        return self._agent.adapt(game)

    def _switch(self, game: Game, record: Record, moves: int | None = None) -> None:
        self._line = GameHistory.from_record(self._playable(game, record.handicap), record, moves)
        self._asked, self._handicap, self._memory = game, record.handicap, None

    def _act(self, state: State) -> tuple[jax.Array, int, Any]:
        game, memory = self._line.game, self._memory
        if memory is None:  # so that the first move and the rest share one program
            memory = programs.run(type(self._agent).blank_memory, self._agent, game, stack([state]))
        key, decision, memory = programs.run(move_in, self._agent, game, self._key, state, memory)
        return key, int(decision.action), memory

    def _played(self, colour: str, vertex: str) -> str:
        if vertex != "resign":
            self._gtp_play(colour, vertex)
        return vertex

    def _compile(self) -> None:
        """Does all that a move does, aside from the game."""
        line = GameHistory(self._line.game)
        line.play(0, self._act(line.state)[1])
        line.facing(0)
