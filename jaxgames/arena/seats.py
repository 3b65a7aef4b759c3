"""A player's place at a batch of games, on the host: an agent, or processes of an engine."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from jax import Array

from jaxgames.agents.base import Agent, act_on_host
from jaxgames.arena.players import Player
from jaxgames.base.devices import is_cpu, usable_cores
from jaxgames.base.frozen import put, take
from jaxgames.core.decision import require_room
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys
from jaxgames.formats.history import is_forced_pass
from jaxgames.protocols.engine import OutsideEngine, Session
from jaxgames.protocols.process import EngineError
from jaxgames.search.mcts import TreeSearch

Lines = Sequence[Sequence[int]]  # each game's moves from the start

_WORTH_COMPILING = 8192  # simulations in one move of a whole batch


class Seat:
    """Also keeps the time that its moves took."""

    def __init__(self, game: Rules) -> None:
        self._game = game
        self.seconds, self.moves = 0.0, 0

    def choose(self, key: Array, states: Position, lines: Lines) -> list[int | EngineError]:
        """Returns each game's action, which is any if it is over, or why there is none."""
        raise NotImplementedError

    def begin(self, states: Position) -> None:
        """Gets ready for new games, which start from these positions."""

    def dead_stones(self, place: int, line: Sequence[int]) -> set[int] | None:
        """Returns the player's opinion at the end of a game of Go, if it has one."""
        return None

    def close(self) -> None:
        """Releases what the seat holds."""


@contextlib.contextmanager
def seated(player: Player, game: Rules) -> Iterator[Seat]:
    """Yields a seat that leaves no process behind."""
    seat = (
        _EngineSeat(player, game) if isinstance(player, OutsideEngine) else _AgentSeat(player, game)
    )
    with contextlib.closing(seat):
        yield seat


class _AgentSeat(Seat):
    def __init__(self, agent: Agent, game: Rules) -> None:
        super().__init__(game)
        self._agent, self._memory = agent, None
        self._compiled_widths: set[int] = set()

    def begin(self, states: Position) -> None:
        self._memory = self._agent.blank_memory(self._game, states)

    def choose(self, key: Array, states: Position, lines: Lines) -> list[int | EngineError]:
        began, going = time.perf_counter(), np.flatnonzero(~np.asarray(states.over))
        width = self._width(len(going), len(states.over))
        if width == len(states.over):
            decision, self._memory = act_on_host(self._agent, self._game, key, states, self._memory)
            actions = np.asarray(decision.action)
        else:
            keys, actions = batch_keys(key, states), np.zeros(len(states.over), int)
            for start in range(0, len(going), width):
                places = np.resize(going[start : start + width], width)
                batch = _rows((keys, states, self._memory), places)
                decision, memory = act_on_host(self._agent, self._game, *batch)
                actions[places] = decision.action
                self._memory = _with_rows(self._memory, places, memory)
        require_room(actions[going])
        if width in self._compiled_widths:
            self.seconds += time.perf_counter() - began
            self.moves += len(going)
        self._compiled_widths.add(width)
        return list(actions.tolist())

    def _width(self, going: int, games: int) -> int:
        """Returns a batch's width. A costly search leaves finished games out, by narrower ones."""
        simulations = self._agent.simulations if isinstance(self._agent, TreeSearch) else 0
        widths = [games]
        while widths[-1] > 1 and simulations * widths[-1] >= _WORTH_COMPILING:
            widths.append(-(-widths[-1] // 4))
        if is_cpu():  # where a search costs by the game, so several batches cost no more than one
            # A narrower batch must save a tenth.
            return min(widths, key=lambda w: -(-going // w) * w * 1.1 ** widths.index(w))
        return min(width for width in widths if width >= going)


class _EngineSeat(Seat):
    def __init__(self, engine: OutsideEngine, game: Rules) -> None:
        super().__init__(game)
        self._engine = engine
        self._sessions: list[Session] = []
        # No more think at once than there are cores, so that each gets a whole one.
        self._threads = ThreadPoolExecutor(usable_cores())

    def begin(self, states: Position) -> None:
        while len(self._sessions) < len(states.turn):
            self._sessions.append(self._engine.start(self._game))
        on_host = jax.device_get(states)
        for place in range(len(states.turn)):
            self._sessions[place].begin(take(on_host, place))

    def choose(self, key: Array, states: Position, lines: Lines) -> list[int | EngineError]:
        states = jax.device_get(states)

        def ask(place: int) -> tuple[int | EngineError, float]:
            began = time.perf_counter()
            try:
                action = self._sessions[place].choose(lines[place], take(states, place))
                return action, time.perf_counter() - began
            except EngineError as error:
                return error, time.perf_counter() - began

        last, has_choice = self._game.num_actions - 1, ~states.over
        if is_forced_pass(self._game, last):  # which engines for Othello expect to be made for them
            has_choice &= ~np.asarray(jax.vmap(self._game.legal)(states))[:, last]
        places = np.flatnonzero(has_choice).tolist()
        answers: list[int | EngineError] = [last] * len(lines)
        for place, (answer, seconds) in zip(places, self._threads.map(ask, places), strict=True):
            answers[place] = answer
            self.seconds, self.moves = self.seconds + seconds, self.moves + 1
        return answers

    def dead_stones(self, place: int, line: Sequence[int]) -> set[int] | None:
        return self._sessions[place].dead_stones(line)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for session in self._sessions:
            session.close()
        self._threads.shutdown()


_rows, _with_rows = jax.jit(take), jax.jit(put)
