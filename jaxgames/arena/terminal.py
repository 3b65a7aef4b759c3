"""A person plays in the terminal. The game is saved after every move."""

import contextlib
import dataclasses
import itertools
import os
import sys
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np

from jaxgames.arena.match import adapt
from jaxgames.arena.players import Player
from jaxgames.arena.seats import Seat, seated
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import repeat
from jaxgames.base.text import printable
from jaxgames.core.play import is_random
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.formats.history import GameHistory, is_forced_pass
from jaxgames.formats.record import Record, colours, result_text
from jaxgames.formats.writing import save_record, suffix_of
from jaxgames.protocols.process import EngineError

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
    if colour not in ("black", "white", None):
        raise UsageError(f"colour should be black or white, not {colour!r}")
    game = adapt(game, [player])
    free = (
        path
        for n in itertools.count(1)
        if not (path := Path(f"games/{game.name.replace(':', '-')}-{n}{suffix_of(game)}")).exists()
    )
    path = next(free) if out is None else Path(out)
    if path.exists():
        raise UsageError(f"{path} exists already; give a new file for the game")
    with seated(player, game) as seat:
        sides = [side.lower() for side in game.sides]
        person = sides.index(colour) if colour in sides else int(colour == "white")
        sitting = _Sitting(game, seat, name, person, path, seed)
        try:
            sitting.run()
        finally:
            if path.exists():
                print(f"The game is in {path}")
    return sitting.record()


class _Sitting:
    def __init__(
        self, game: Rules, seat: Seat, name: str, person: int, path: Path, seed: int | None
    ) -> None:
        self._game, self._seat, self._name, self._person, self._path = (
            game,
            seat,
            name,
            person,
            path,
        )
        seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        start = Record("", seed=seed % 2**31 if is_random(game) else None)
        self._line, self._result, self._key = GameHistory(game, start), "", seed_key(seed)
        self._colours = colours(game)
        seat.begin(repeat(self._line.state, 1))

    def record(self) -> Record:
        record = self._line.record()
        record = record.with_players(*("person", self._name)[:: -1 if self._person else 1])
        return dataclasses.replace(
            record, file=str(self._path), result=self._result or record.result
        )

    def run(self) -> None:
        side = (
            self._game.sides[self._person] + f" ({'XO'[self._person]})" * self._game.places_stones
        )
        print(f"You are {side}. Type a move such as {self._example()}, or {_COMMANDS}.")
        is_on = True
        while is_on:
            state = self._line.state
            if state.over and getattr(self._game, "_has_dead_stones", False) and not self._result:
                self._lift_dead_stones()
            save_record(self._path, self.record())
            if self._result or state.over:
                print(f"\n{self._game.picture(state)}\n{self._verdict()}")
                is_on = sys.stdin.isatty() and self._offer_undo()
            elif state.turn != self._person:
                self._players_move()
            elif (
                is_forced_pass(self._game, last := self._game.num_actions - 1)
                and self._game.legal(state)[-1]
            ):
                print("You have no move, and pass.")
                self._line.play(self._person, last)
            else:
                print(f"\n{self._game.picture(state)}")
                is_on = self._persons_move()

    def _persons_move(self) -> bool:
        """Asks until the position changes. False if the person leaves."""
        while (text := (typed := self._read("> ")).lower()) not in ("quit", "exit"):
            if text == "undo":
                if self._undo():
                    return True
            elif text == "resign":
                self._result = f"{self._colours[1 - self._person]}+R"
                return True
            elif text == "hint":
                hint = self._ask()
                print(f"Hint: {self._named(hint)}" if isinstance(hint, int) else f"It {hint}.")
            elif text == "moves":
                print(*map(self._named, np.flatnonzero(self._game.legal(self._line.state))))
            elif text:
                try:
                    self._line.play(self._person, self._game.parse_move(typed, self._line.state))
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

    def _players_move(self) -> None:
        answer, side = self._ask(), 1 - self._person
        try:
            if isinstance(answer, EngineError):
                raise answer
            before = self._line.state
            self._line.play(side, answer)
            print(f"{self._game.sides[side]} plays {self._game.move_name(answer, before)}.")
        except (EngineError, UsageError) as fault:
            print(f"{self._game.sides[side]} gives up the game: {fault}.")
            has_resigned = isinstance(fault, EngineError) and fault.kind == "resignation"
            self._result = f"{self._colours[1 - side]}+{'R' if has_resigned else 'F'}"

    def _lift_dead_stones(self) -> None:
        opinion = self._seat.dead_stones(0, [move.action for move in self._line.moves])
        opinions = (None, opinion)[:: -1 if self._person else 1]
        dead, margin = self._line.game._adjudicate(self._line.state, opinions)
        self._result = result_text(self._game, margin)
        if dead:
            print("Lifted as dead:", *map(self._game.move_name, dead))

    def _ask(self) -> int | EngineError:
        self._key, key = jax.random.split(self._key)
        actions = [move.action for move in self._line.moves]
        return self._seat.choose(key, repeat(self._line.state, 1), [actions])[0]

    def _undo(self) -> bool:
        """Goes back to before the last move that the person chose."""
        if self._result == f"{self._colours[1 - self._person]}+R":
            self._result = ""
            return True

        own = [
            n
            for n, (side, action) in enumerate(self._line.moves)
            if side == self._person and not is_forced_pass(self._game, action)
        ]
        if not own:
            print("You have made no move to undo.")
            return False
        self._result = ""
        while len(self._line.moves) > own[-1]:
            self._line.undo()
        return True

    def _verdict(self) -> str:
        result = self.record().result or "0"
        if result == "0":
            return "A draw."
        margin = f" by {result[2:]}" if result[2:3].isdigit() else ""
        return f"You {'win' if result[0] == self._colours[self._person] else 'lose'}{margin}."

    def _example(self) -> str:
        legal = np.flatnonzero(self._game.legal(self._line.state))
        return self._named(legal[len(legal) // 2]) if len(legal) else "a1"

    def _named(self, action: Any) -> str:
        return self._game.move_name(action, self._line.state)

    def _read(self, prompt: str) -> str:
        try:
            return "".join(input(prompt).split())
        except UnicodeDecodeError:
            return "?"
        except EOFError:
            print()
            return "quit"
