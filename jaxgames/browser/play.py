"""A person plays in a browser. Each game is saved after every move."""

import functools
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Literal

from jaxgames.agents.base import Agent
from jaxgames.arena.match import adapt
from jaxgames.arena.players import Player
from jaxgames.arena.seats import Seat, seated
from jaxgames.arena.sitting import Sitting, new_file, next_free, side_of
from jaxgames.base.progress import note
from jaxgames.browser.page import Job, Page
from jaxgames.browser.server import Json
from jaxgames.core.rules import Rules
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record


def serve_play(
    game: Rules,
    player: Player,
    *,
    colour: Literal["black", "white"] | None = None,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    name: str = "jaxgames",
    port: int = 0,
    opens: Callable[[str], Any] | None = None,
) -> Record:
    """Plays against a person in this machine's browser, until Ctrl-C or the page's Stop.

    Args:
        game: The rules.
        player: The person's opponent.
        colour: The person's in the first game. By default, that which moves first.
        out: A new file for the first game, beside which later ones get numbers. By default, the
            next free `games/GAME-N.sgf` or `.pgn`.
        seed: Makes the player's moves repeatable.
        name: What the player goes by.
        port: Where to listen, on the loopback address. By default, any free port.
        opens: Is called with the page's address. By default, `webbrowser.open`.

    Returns:
        The last game's record.
    """
    person, game = side_of(game, colour), adapt(game, [player])
    with seated(player, game) as seat:
        page = _PlayPage(game, player, seat, name, out, seed, person)
        page.serve(port, opens)
    for path in page.files:
        note(f"The game is in {path}")
    return page._record()


class _PlayPage(Page):
    def __init__(
        self,
        game: Rules,
        player: Player,
        seat: Seat,
        name: str,
        out: str | os.PathLike[str] | None,
        seed: int | None,
        person: int,
    ) -> None:
        super().__init__(game, player if isinstance(player, Agent) else None, seed or 0)
        self._seat, self._name, self._out, self._seed = seat, name, out, seed
        self._seat_is_free, self._games, self.files = threading.Lock(), 0, dict[Any, None]()
        self._sitting = Sitting(game, seat, name, person, new_file(game, out), seed)

    @property
    def _line(self) -> GameHistory:
        return self._sitting.line

    @property
    def _may_move(self) -> bool:
        return not self._sitting.is_over and int(self._state.turn) == self._viewer

    @property
    def _viewer(self) -> int:
        return self._sitting.person

    @property
    def _place(self) -> Hashable:
        return self._games, self._sitting.result, super()._place

    def _record(self) -> Record:
        return self._sitting.record()

    def _more(self) -> Json:
        sitting, sides = self._sitting, self.game.sides
        status = "Your move." if self._may_move else f"{sides[1 - self._viewer]} is to move."
        if sitting.is_over:
            status = "The game is over." if sitting.awaits_count else sitting.verdict()
        return {
            "mode": "play",
            "title": f"You play {sides[self._viewer]} against {self._name}",
            "status": status,
            "sides": sides,
            "history": self._played,
            "can_undo": sitting.can_undo,
            "can_resign": not sitting.is_over,
            "about": f"Saved in {sitting.path}" if sitting.path in self.files else "",
        }

    def _jobs(self) -> Iterator[Job]:
        sitting = self._sitting
        if "thinking" not in self._running:
            if sitting.awaits_count:
                yield self._job(sitting.counting(), self._count)
            elif not (sitting.is_over or self._may_move):
                yield self._job(sitting.question(), self._reply)
        yield from super()._jobs()

    def _job(self, ask: Callable[[], Any], take: Callable[[Any], None]) -> Job:
        place = self._place

        def work() -> Any:
            with self._seat_is_free:
                return ask() if place[0] == self._games else None  # type: ignore[index]

        return Job("thinking", work, lambda answer: take(answer) if self._place == place else None)

    def _reply(self, answer: Any) -> None:
        self._message = self._sitting.take(answer)

    def _count(self, counted: tuple[str, list[str]]) -> None:
        self._sitting.result, dead = counted
        self._message = f"Lifted as dead: {' '.join(dead)}." if dead else ""

    def _play(self, action: int) -> None:
        self._line.play(self._viewer, action)

    def _changing(self, change: Callable[[], None]) -> None:
        super()._changing(functools.partial(self._saving, change))

    def _saving(self, change: Callable[[], None]) -> None:
        before = self._place
        change()
        if self._may_move and self._sitting.pass_if_forced():
            self._message += " You have no move, and pass."
        if self._place != before and (self._line.moves or self._sitting.path in self.files):
            self._sitting.save()
            self.files[self._sitting.path] = None

    def _on_undo(self, _: Any) -> None:
        if self._sitting.can_undo:
            self._sitting.undo()

    def _on_resign(self, _: Any) -> None:
        if not self._sitting.is_over:
            self._sitting.resign()

    def _on_start(self, side: Any) -> None:
        path = self._sitting.path
        if path.exists():
            path = (
                next_free(next(iter(self.files), path), 2)
                if self._out
                else new_file(self.game, None)
            )
        with self._seat_is_free:
            self._games += 1
            seed = None if self._seed is None else self._seed + self._games
            self._sitting = Sitting(self.game, self._seat, self._name, int(side == 1), path, seed)
        self._views.clear()
