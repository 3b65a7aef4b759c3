"""One game between a person and a player, whatever the person sees it on."""

import dataclasses
import itertools
import os
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np

from jaxgames.arena.seats import Seat
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import stack
from jaxgames.core.play import is_random
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.formats.history import GameHistory, is_forced_pass
from jaxgames.formats.record import Record, colours, result_text
from jaxgames.formats.writing import save_record, suffix_of
from jaxgames.protocols.process import EngineError


def side_of(game: Rules, colour: str | None) -> int:
    """Returns 0 if a person of this `colour` moves first, and 1 if second."""
    if colour not in ("black", "white", None):
        raise UsageError(f"colour should be black or white, not {colour!r}")
    sides = [side.lower() for side in game.sides]
    return sides.index(colour) if colour in sides else int(colour == "white")


def new_file(game: Rules, out: str | os.PathLike[str] | None) -> Path:
    """Returns `out`, which must not exist yet, or else the next free file under `games/`."""
    if out is None:
        return next_free(Path("games", game.name.replace(":", "-") + suffix_of(game)), 1)
    if Path(out).exists():
        raise UsageError(f"{Path(out)} exists already; give a new file for the game")
    return Path(out)


def next_free(path: Path, first: int) -> Path:
    """Returns a path with the lowest number from the `first` on that no file has."""
    numbered = (path.with_stem(f"{path.stem}-{n}") for n in itertools.count(first))
    return next(each for each in numbered if not each.exists())


class Sitting:
    """The moves so far, and any result that the board does not show."""

    def __init__(
        self, game: Rules, seat: Seat, name: str, person: int, path: Path, seed: int | None
    ) -> None:
        self.game, self.person, self.path = game, person, path
        self._seat, self._name, self._colours = seat, name, colours(game)
        seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        start = Record("", seed=seed % 2**31 if is_random(game) else None)
        self.line, self.result, self._key = GameHistory(game, start), "", seed_key(seed)
        seat.begin(stack([self.line.state]))

    @property
    def is_over(self) -> bool:
        """Whether the game has ended, on the board or otherwise."""
        return bool(self.result or self.line.state.over)

    @property
    def awaits_count(self) -> bool:
        """Whether a game of Go is over, and its dead stones are still to be lifted."""
        has_dead_stones = getattr(self.game, "_has_dead_stones", False)
        return bool(has_dead_stones and self.line.state.over and not self.result)

    def record(self) -> Record:
        """Returns the game so far."""
        record = self.line.record()
        record = record.with_players(*("person", self._name)[:: -1 if self.person else 1])
        return dataclasses.replace(record, file=str(self.path), result=self.result or record.result)

    def save(self) -> None:
        """Writes the game so far to its file."""
        save_record(self.path, self.record())

    def question(self) -> Callable[[], int | EngineError]:
        """Returns a call that asks the player for its move in the present position."""
        self._key, key = jax.random.split(self._key)
        states, actions = stack([self.line.state]), self._actions()
        return lambda: self._seat.choose(key, states, [actions])[0]

    def take(self, answer: int | EngineError) -> str:
        """Makes the player's move, or ends the game if it has none. Says what has happened."""
        side, before = 1 - self.person, self.line.state
        try:
            if isinstance(answer, EngineError):
                raise answer
            self.line.play(side, answer)
            return f"{self.game.sides[side]} plays {self.game.move_name(answer, before)}."
        except (EngineError, UsageError) as fault:
            has_resigned = isinstance(fault, EngineError) and fault.kind == "resignation"
            self.result = f"{self._colours[self.person]}+{'R' if has_resigned else 'F'}"
            return f"{self.game.sides[side]} gives up the game: {fault}."

    def counting(self) -> Callable[[], tuple[str, list[str]]]:
        """Returns a call that finds the result and the dead stones, if the game `awaits_count`."""
        state, actions = self.line.state, self._actions()

        def count() -> tuple[str, list[str]]:
            opinions = (None, self._seat.dead_stones(0, actions))[:: -1 if self.person else 1]
            dead, margin = self.line.game._adjudicate(state, opinions)
            return result_text(self.game, margin), [*map(self.game.move_name, dead)]

        return count

    def pass_if_forced(self) -> bool:
        """Passes for the person, who is to move, if no other move is legal."""
        last = self.game.num_actions - 1
        if must := is_forced_pass(self.game, last) and bool(self.game.legal(self.line.state)[-1]):
            self.line.play(self.person, last)
        return must

    def resign(self) -> None:
        """Ends the game as the person's loss."""
        self.result = self._resignation

    @property
    def can_undo(self) -> bool:
        """Whether the person has chosen a move, or has resigned."""
        return self.result == self._resignation or bool(self._own_moves())

    def undo(self) -> None:
        """Takes back a resignation, or goes back to before the last move that the person chose."""
        if self.result != self._resignation:
            last = self._own_moves()[-1]
            while len(self.line.moves) > last:
                self.line.undo()
        self.result = ""

    def verdict(self) -> str:
        """Tells the person how the game has ended."""
        result = self.record().result or "0"
        if result == "0":
            return "A draw."
        margin = f" by {result[2:]}" if result[2:3].isdigit() else ""
        return f"You {'win' if result[0] == self._colours[self.person] else 'lose'}{margin}."

    @property
    def _resignation(self) -> str:
        return f"{self._colours[1 - self.person]}+R"

    def _actions(self) -> list[int]:
        return [move.action for move in self.line.moves]

    def _own_moves(self) -> list[int]:
        return [
            number
            for number, (side, action) in enumerate(self.line.moves)
            if side == self.person and not is_forced_pass(self.game, action)
        ]
