"""The loop behind a page: it obeys commands at once, while other threads do the thinking."""

import contextlib
import functools
import queue
import re
import threading
import webbrowser
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax

from jaxgames.agents.base import Agent
from jaxgames.analysis.views import PositionView, view_position
from jaxgames.base.errors import UsageError
from jaxgames.base.progress import note
from jaxgames.base.text import printable
from jaxgames.browser.board import board_of, moves_of
from jaxgames.browser.server import Display, Json, serving
from jaxgames.browser.thoughts import thoughts_of
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.formats.history import GameHistory
from jaxgames.formats.record import Record
from jaxgames.formats.writing import suffix_of, written


class Job(NamedTuple):
    """Slow work for another thread. One of each `kind` runs at a time."""

    kind: str  # as in "The agent is thinking"
    work: Callable[[], Any]
    take: Callable[[Any], None]  # its result, back in the loop


class Page:
    """A position with an agent's thoughts on it. A method `_on_NAME` obeys the command NAME."""

    def __init__(self, game: Rules, agent: Agent | None, seed: int) -> None:
        self.game, self.display, self.is_closed = game, Display(), False
        self._agent, self._key = agent, seed_key(seed)
        self._message, self._shows_thoughts = "", agent is not None
        self._version = 0  # of the position, so that a click on an old one does nothing
        self._drawn: Json = {}
        self._played: list[str] = []  # the names of the line's moves
        self._views: dict[Hashable, PositionView | None] = {}
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._running: set[str] = set()
        self._compiled: set[str] = set()

    def serve(self, port: int, opens: Callable[[str], Any] | None) -> None:
        """Runs until Ctrl-C, or until the page asks to stop."""
        if not 0 <= port < 2**16:
            raise UsageError(f"port should be from 0 to 65535, not {port}")

        def obey(command: Json) -> None:
            self._events.put(functools.partial(self._obey, command))

        # A width that a `with` has set holds for one thread alone.
        is_wide = jax.config.jax_enable_x64  # type: ignore[attr-defined]
        with ThreadPoolExecutor(2) as threads, serving(self.display, obey, port) as address:
            note(f"The page is at {address}\nPress Ctrl-C to stop.")
            self._show()
            # Some browsers keep the call waiting for as long as they run.
            threading.Thread(target=opens or webbrowser.open, args=[address], daemon=True).start()
            with contextlib.suppress(KeyboardInterrupt):
                try:
                    while not self.is_closed:
                        for job in self._jobs():
                            self._start(job, threads, is_wide)
                        self._show()
                        self._events.get()()
                finally:
                    self.is_closed = True
                    self.display.show(closed=True)

    @property
    def _line(self) -> GameHistory:
        """The moves up to the position that is shown."""
        raise NotImplementedError

    @property
    def _state(self) -> Position:
        state: Position = self._line.state
        return state

    @property
    def _may_move(self) -> bool:
        return not self._state.over

    @property
    def _viewer(self) -> int:
        """The side that sits at the bottom of the board."""
        return 0

    def _record(self) -> Record:
        """Returns what the page offers to save."""
        raise NotImplementedError

    def _more(self) -> Json:
        """Returns what this kind of page shows besides the position."""
        raise NotImplementedError

    def _play(self, action: int) -> None:
        raise NotImplementedError

    def _jobs(self) -> Iterator[Job]:
        """Yields the work that the present position calls for, unless its kind is running."""
        place = self._place
        is_wanted = self._agent and self._shows_thoughts and self._may_move
        if is_wanted and place not in self._views and "analysing" not in self._running:
            work = functools.partial(view_position, self.game, self._agent, self._key, self._state)  # type: ignore[arg-type]
            self._views[place] = None
            yield Job("analysing", work, functools.partial(self._views.__setitem__, place))

    @property
    def _place(self) -> Hashable:
        """What tells the present position from others."""
        return tuple(self._line.moves)

    def _on_move(self, text: Any) -> None:
        if self._may_move:
            self._play(self.game.parse_move(str(text), self._state))

    def _on_thoughts(self, are_shown: Any) -> None:
        self._shows_thoughts = bool(are_shown and self._agent)

    def _on_stop(self, _: Any) -> None:
        self.is_closed = True

    def _obey(self, command: Json) -> None:
        handler = getattr(self, f"_on_{command.get('name')}", None)
        is_stale = (
            command.get("name") in ("move", "undo") and command.get("version") != self._version
        )
        if handler and not is_stale:
            self._message = ""
            self._changing(functools.partial(handler, command.get("value")))

    def _changing(self, change: Callable[[], None]) -> None:
        before = self._place
        try:
            change()
        except UsageError as error:
            self._message = printable(f"{error}.", 300)
        self._version += self._place != before

    def _start(self, job: Job, threads: ThreadPoolExecutor, is_wide: bool) -> None:
        def finish(done: Future[Any]) -> None:
            self._running.remove(job.kind)
            self._compiled.add(job.kind)
            self._changing(lambda: job.take(done.result()))

        self._running.add(job.kind)
        future = threads.submit(jax.enable_x64(is_wide)(job.work))
        future.add_done_callback(lambda done: self._events.put(functools.partial(finish, done)))

    def _show(self) -> None:
        game, state = self.game, self._state
        view = self._views.get(self._place) if self._shows_thoughts and self._may_move else None
        work = " and ".join(sorted(self._running))
        if self._agent and self._running - self._compiled:
            work = f"compiling, and then {work}"
        if self._drawn.get("version") != self._version:
            self._draw()
        self.display.show(
            **self._drawn,
            thoughts=view and thoughts_of(game, state, view, self._viewer),
            shows_thoughts=self._shows_thoughts if self._agent else None,
            work=f"The agent is {work}." if work else "",
            message=self._message,
            **self._more(),
        )

    def _draw(self) -> None:
        """Makes what changes only with the position."""
        game, state = self.game, self._state
        name = re.sub(r"[^\w-]", "-", game.name, flags=re.ASCII) + suffix_of(game)
        self.display.file = name, written(self._record(), suffix_of(game))
        self._played = names_along(self._line)
        self._drawn = {
            "game": game.title,
            "version": self._version,
            "board": board_of(game, state, self._viewer),
            "moves": moves_of(game, state, self._viewer) if self._may_move else [],
        }


def names_along(line: GameHistory) -> list[str]:
    """Names each move of a line."""
    return [line.game.move_name(m.action, s) for m, s in zip(line.moves, line.states, strict=False)]
