"""One game in progress on the host, where moves come from people, files and controllers."""

import copy
import dataclasses
from typing import Any, Self

import jax

from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.formats.record import Move, Record, result_text
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.turns import start_of


class GameHistory:
    """The positions so far, each move checked, and any of them undoable."""

    def __init__(self, game: Any, start: Record | None = None) -> None:
        """Starts from the game's start, or from a record's stones, but without its moves."""
        self.game = game
        self._start = dataclasses.replace(start or Record(""), game=game, moves=())
        self.moves: list[Move] = []
        self._key = jax.random.key(self._start.seed or 0)
        if isinstance(game, Game):
            self.states: list[Any] = [game.setup(*self._start.stones(), self._start.turn)]
        else:
            self.states = [start_of(game, self._start.position, self._start.seed)]

    @classmethod
    def from_record(cls, game: Rules, record: Record, moves: int | None = None) -> Self:
        """Replays a record, or its first `moves`, under `game` but by simple ko."""
        line = cls(game, record)
        for number, (colour, action) in enumerate(record.moves[:moves], 1):
            state = line.facing(int(line.state.turn) if colour is None else colour)
            try:
                line._add(game.without_past(state).replace(past=state.past), action)
            except UsageError as error:
                raise UsageError(f"move {number}: {error}") from None
        return line

    @property
    def state(self) -> Any:
        """The position now."""
        return self.states[-1]

    def facing(self, colour: int, after_moves: int = -1) -> Any:
        """Returns the position now, or an earlier one, with `colour` to move."""
        state = self.states[after_moves]
        is_so = not self.game.places_stones or (not state.over and int(state.turn) == colour)
        return state if is_so else self.game.give_turn(state, colour)

    def play(self, colour: int, action: int) -> None:
        """Makes a move for either colour, or refuses it and changes nothing."""
        self._add(self.facing(colour), action)

    def undo(self) -> None:
        """Takes back the last move."""
        self.moves.pop()
        self.states.pop()

    def up_to(self, moves: int) -> Self:
        """Returns a copy with only the first `moves`."""
        shorter = copy.copy(self)
        shorter.moves, shorter.states = self.moves[:moves], self.states[: moves + 1]
        return shorter

    def result(self) -> str:
        """Returns the result if the board were scored as it stands, such as B+4.5."""
        return result_text(self.game, float(self.game.margin(self.state)))

    def record(self) -> Record:
        """Returns the game so far."""
        result = self.result() if self.state.over else None
        return dataclasses.replace(self._start, moves=tuple(self.moves), result=result)

    def _add(self, state: Position, action: int) -> None:
        after = programs.run(type(self.game)._step, self.game, state, action, self._key)
        # Referees and records end Othello with two passes, where our rules need none.
        is_closing = state.over and is_forced_pass(self.game, action)
        if int(after.ply) == int(state.ply) and not is_closing:
            raise UsageError(self.game.objection(state, action))
        self.moves.append(Move(int(state.turn), action))
        self.states.append(after)


def is_forced_pass(game: Rules, action: int) -> bool:
    """Tells whether an action is a pass that is legal only where no other move is."""
    return isinstance(game, Game) and game.passing == "forced" and action == game.pass_action
