"""A person plays in the terminal. The game is saved after every move."""

import contextlib
import os
import sys
from typing import Any, Literal

import numpy as np

from jaxgames.arena.match import adapt
from jaxgames.arena.players import Player
from jaxgames.arena.seats import seated
from jaxgames.arena.sitting import Sitting, new_file, side_of
from jaxgames.base.errors import UsageError
from jaxgames.base.text import printable
from jaxgames.core.rules import Rules
from jaxgames.formats.record import Record

_COMMANDS = "undo, hint, moves, resign or quit"


def play(
    game: Rules,
    player: Player,
    colour: Literal["black", "white"] | None,
    out: str | os.PathLike[str] | None,
    seed: int | None,
    name: str,
) -> Record:
    """Plays one game, with the arguments of `jaxgames.play`."""
    person, game = side_of(game, colour), adapt(game, [player])
    path = new_file(game, out)
    with seated(player, game) as seat:
        terminal = _Terminal(game, seat, name, person, path, seed)
        try:
            terminal.run()
        finally:
            if path.exists():
                print(f"The game is in {path}")
    return terminal.record()


class _Terminal(Sitting):
    def run(self) -> None:
        side = self.game.sides[self.person] + f" ({'XO'[self.person]})" * self.game.places_stones
        print(f"You are {side}. Type a move such as {self._example()}, or {_COMMANDS}.")
        is_on = True
        while is_on:
            state = self.line.state
            if self.awaits_count:
                self.result, dead = self.counting()()
                if dead:
                    print("Lifted as dead:", *dead)
            self.save()
            if self.is_over:
                print(f"\n{self.game.picture(state)}\n{self.verdict()}")
                is_on = sys.stdin.isatty() and self._offer_undo()
            elif state.turn != self.person:
                print(self.take(self.question()()))
            elif self.pass_if_forced():
                print("You have no move, and pass.")
            else:
                print(f"\n{self.game.picture(state)}")
                is_on = self._persons_move()

    def _persons_move(self) -> bool:
        """Asks until the position changes. False if the person leaves."""
        while (text := (typed := self._read("> ")).lower()) not in ("quit", "exit"):
            if text == "undo":
                if self._undo():
                    return True
            elif text == "resign":
                self.resign()
                return True
            elif text == "hint":
                hint = self.question()()
                print(f"Hint: {self._named(hint)}" if isinstance(hint, int) else f"It {hint}.")
            elif text == "moves":
                print(*map(self._named, np.flatnonzero(self.game.legal(self.line.state))))
            elif text:
                try:
                    self.line.play(self.person, self.game.parse_move(typed, self.line.state))
                    return True
                except UsageError as error:
                    print(f"{printable(str(error), 120)}. Type another move, or {_COMMANDS}.")
        return False

    def _offer_undo(self) -> bool:
        with contextlib.suppress(KeyboardInterrupt):  # the game is over, so that is a way to leave
            prompt = "Type undo, or press Enter to leave: "
            while (text := self._read(prompt).lower()) not in ("", "quit"):
                if text == "undo":
                    return self._undo()
        return False

    def _undo(self) -> bool:
        if not self.can_undo:
            print("You have made no move to undo.")
            return False
        self.undo()
        return True

    def _example(self) -> str:
        legal = np.flatnonzero(self.game.legal(self.line.state))
        return self._named(legal[len(legal) // 2]) if len(legal) else "a1"

    def _named(self, action: Any) -> str:
        return self.game.move_name(action, self.line.state)

    def _read(self, prompt: str) -> str:
        try:
            return "".join(input(prompt).split())
        except UnicodeDecodeError:
            return "?"
        except EOFError:
            print()
            return "quit"
