"""A person steps through a record in a browser, and tries other moves."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from jaxgames.agents.base import Agent
from jaxgames.analysis.analyze import WORST_MISTAKES, players_of, replayed
from jaxgames.analysis.views import GameView, view_game
from jaxgames.base.errors import UsageError
from jaxgames.browser.page import Job, Page, names_along
from jaxgames.browser.server import Json
from jaxgames.core.position import Position
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record


def serve_analysis(
    record: Record,
    agent: Agent,
    move: int | None = None,
    *,
    seed: int = 0,
    port: int = 0,
    opens: Callable[[str], Any] | None = None,
) -> None:
    """Shows what an agent thinks of a game in this machine's browser, until Ctrl-C or its Stop.

    Args:
        record: One of `jaxgames.records`.
        agent: The one to ask.
        move: The moves after which to begin. By default, none.
        seed: Decides the agent's chance.
        port: Where to listen, on the loopback address. By default, any free port.
        opens: Is called with the page's address. By default, `webbrowser.open`.
    """
    _AnalysisPage(record, agent, move or 0, seed).serve(port, opens)


class _AnalysisPage(Page):
    def __init__(self, record: Record, agent: Agent, move: int, seed: int) -> None:
        self._shown, self._whole = replayed(record, agent, move), replayed(record, agent, None)
        super().__init__(self._whole.game, agent, seed)
        self._source, self._names, self._has_begun = record, names_along(self._whole), False
        self._view: GameView | None = None

    @property
    def _line(self) -> GameHistory:
        return self._shown

    @property
    def _state(self) -> Position:
        """The position, with the side to move that the record has, which may not be the rules'."""
        following = [] if self._tried else self._whole.moves[self._shared :]
        state: Position = (
            self._line.facing(following[0].colour or 0) if following else super()._state
        )
        return state

    @property
    def _shared(self) -> int:
        """How many of the moves so far are the record's."""
        pairs = enumerate(zip(self._line.moves, self._whole.moves, strict=False))
        most = min(len(self._line.moves), len(self._whole.moves))
        return next((number for number, (own, recorded) in pairs if own != recorded), most)

    @property
    def _tried(self) -> int:
        return len(self._line.moves) - self._shared

    def _record(self) -> Record:
        if not self._tried:
            return self._source
        return dataclasses.replace(self._line.record(), comment="")

    def _more(self) -> Json:
        state, view, result = self._state, self._view, self._source.result
        turn = "The game is over." if state.over else f"{self.game.sides[state.turn]} is to move."
        tried = f", and then {' '.join(self._played[self._shared :])}" * bool(self._tried)
        return {
            "mode": "analysis",
            "title": players_of(self._source, self.game) + (f", {result}" if result else ""),
            "status": f"After move {self._shared}{tried}. {turn}",
            "sides": self.game.sides,
            "history": self._names,
            "at": self._shared,
            "about": self._source.comment,
            "graph": view and view.values.tolist(),
            "mistakes": [[each.move - 1, str(each)] for each in (view.mistakes if view else ())],
        }

    def _jobs(self) -> Iterator[Job]:
        yield from super()._jobs()
        if not self._has_begun:
            self._has_begun = True
            yield Job("valuing the whole game", self._value_all, self._take_values)

    def _value_all(self) -> GameView:
        def report(done: float, remark: str) -> None:
            if self.is_closed:
                raise UsageError("the page is closed")
            self.display.show(progress=remark)

        assert self._agent
        return view_game(self._whole, self._agent, self._key, WORST_MISTAKES, report)

    def _take_values(self, view: GameView) -> None:
        self._view = view

    def _play(self, action: int) -> None:
        self._line.play(int(self._state.turn), action)

    def _on_go(self, number: Any) -> None:
        if isinstance(number, int):
            self._shown = self._whole.up_to(max(number, 0))

    def _on_step(self, moves: Any) -> None:
        if moves == -1:
            self._shown = self._line.up_to(max(len(self._line.moves) - 1, 0))
        elif not self._tried:
            self._on_go(self._shared + 1)
