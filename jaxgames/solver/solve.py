"""Exact results, from a series of null-window searches that share one table."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxgames.agents.base import Agent
from jaxgames.agents.depth_first import search, table
from jaxgames.agents.depth_first.horizon import WINDOW, ToTheEnd, final_score
from jaxgames.base.errors import NodeLimitError, UsageError
from jaxgames.base.frozen import Frozen, Natural, stack, take
from jaxgames.base.progress import Report, progress_bar
from jaxgames.core.branches import afterstate
from jaxgames.core.decision import require_room
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.games.placement.state import State

_NODES_BETWEEN_REPORTS = 50_000
_ENTRIES, _FEW_ENTRIES = 2**22, 2**17  # the larger takes longer to clear than an ending to solve
_ENDING = 14  # empty points
_ROUNDING = 1e-6  # between expectations that are equal


@dataclasses.dataclass(frozen=True)
class Solution:
    """A position's result under best play, for the mover."""

    value: float  # the outcome, such as +1, 0 or -1; with chance, its expectation
    score: float | None  # the margin, in a game that has one
    best_moves: list[str]  # every move that achieves it
    nodes: int


class _Limit(Frozen):
    max_nodes: Natural | None


def solve(
    game: Rules,
    state: Position | None = None,
    *,
    max_nodes: int | None = None,
    progress: bool = True,
    best_moves: bool = True,
) -> Any:
    """Finds a position's exact result, and every move that achieves it.

    Args:
        game: The rules.
        state: One position, or a batch of them. By default, the start.
        max_nodes: The nodes in all after which to give up. By default there is no limit.
        progress: Whether to show progress on standard error.
        best_moves: Whether to find them. The result alone takes far fewer nodes.

    Returns:
        For the side to move: the `value`, which is the outcome, or with chance its expectation;
        the `score`, in a game with margins; the `best_moves` by name; and the `nodes` visited.
        For a batch, a list of those.

    Raises:
        NodeLimitError: On reaching `max_nodes`.
    """
    state = game.init() if state is None else state
    _Limit(max_nodes=max_nodes)
    is_batch = np.ndim(state.turn) > 0
    host = jax.device_get(state)
    states = [take(host, n) for n in range(len(host.turn))] if is_batch else [host]
    with progress_bar("solve", None, progress) as report:
        solver = Solver(game, host, max_nodes, report) if states else None
        solutions = [solver.solution(each, best_moves) for each in states if solver]
    return solutions if is_batch else solutions[0]


def accuracy(
    game: Rules,
    agent: Agent,
    states: Position | Sequence[Position],
    *,
    seed: int = 0,
    progress: bool = True,
) -> float:
    """Measures how often an agent's move achieves the solver's result, margin included.

    Args:
        game: The rules.
        agent: The one to measure.
        states: A batch or a list of positions. Finished games are left out.
        seed: Decides the agent's chance.
        progress: Whether to show progress on standard error.

    Returns:
        The share of the positions, from 0 to 1.
    """
    if not isinstance(states, Position):
        if not len(states):
            raise UsageError("accuracy needs at least one position")
        states = stack(states)
    host: Position = jax.device_get(states)
    playing = np.flatnonzero(~host.over)
    if not len(playing):
        raise UsageError("accuracy needs at least one position in which the game is not over")
    actions = np.asarray(agent.act(agent.adapt(game), seed_key(seed), host)[0].action)
    require_room(actions)
    solver, optimal = Solver(game, host, None, lambda done, remark: None), 0
    with progress_bar("solve", len(playing), progress) as report:
        for done, place in enumerate(playing, 1):
            state = take(host, place)
            optimal += solver.achieves(state, int(actions[place]), solver.score(state))
            report(done, f"{done}/{len(playing)} positions")
    return optimal / len(playing)


class Solver:
    """Any number of searches in one game, which share a table. `limit` bounds `nodes`.

    `like` is a position, or a batch, with as many empty points as any that it will be asked about.
    """

    def __init__(self, game: Rules, like: Position, max_nodes: int | None, report: Report) -> None:
        is_ending = isinstance(like, State) and np.max(like.empty.count()) <= _ENDING
        self._game = game
        self._table = table.empty(game, game._start(), _FEW_ENTRIES if is_ending else _ENTRIES)
        self.limit = math.inf if max_nodes is None else max_nodes
        self._report, self._stage = report, ""
        self.nodes = 0

    def solution(self, state: Position, with_moves: bool) -> Solution:
        """Returns what `solve` does for one position."""
        game, before, score = self._game, self.nodes, self.score(state)
        legal = np.flatnonzero(game.legal(state)).tolist() if with_moves else []
        best = [game.move_name(a, state) for a in legal if self.achieves(state, a, score)]
        shown = int(score) if score.is_integer() else float(str(np.float32(score)))
        value, margin = (int(np.sign(score)), shown) if game.has_margin else (shown, None)
        return Solution(value, margin, best, self.nodes - before)

    def score(self, state: Position) -> float:
        """Takes growing steps from 0 until the score is bracketed, and then halves the bracket."""
        if state.forfeited:
            raise UsageError("this game ended in an illegal move, so there is nothing to solve")
        upper = math.inf if self._game.has_margin else self._game.max_outcome
        if self._game.has_chance:  # where a narrow window saves nothing below the first roll
            return self._probe(state, -math.inf, math.inf)
        lower, target, step = -upper, 0.0, 4.0
        while lower < upper:
            self._stage = f"score between {lower:+g} and {upper:+g}"
            beta = float(np.float32(target))
            alpha = float(np.float32(beta - max(WINDOW, abs(np.spacing(np.float32(beta))))))
            found = self._probe(state, alpha, beta)
            lower = max(lower, found) if found > alpha else lower
            upper = min(upper, found) if found < beta else upper
            target, step = (lower + upper) / 2, 2 * step
            if math.isinf(target):
                target = lower + step if target > 0 else upper - step
        return lower

    def achieves(self, state: Position, action: int, score: float) -> bool:
        """Tells whether a move gets the position's `score`."""
        self._stage = f"score {score:+g}, trying {self._game.move_name(action, state)}"
        child = afterstate(self._game, state, action)
        if child.forfeited:
            return False
        is_lost = score == -self._game.max_outcome and not self._game.has_margin
        score -= _ROUNDING * self._game.has_chance
        return is_lost or self._probe_move(state, child, score - WINDOW, score) >= score

    def outcome(self, state: Position) -> float:
        """Returns the mover's `final_value`. Among stones that is quicker to find than a margin."""
        if not self._game.places_stones:
            return self.score(state) / self._game.max_outcome
        return float(np.sign(self._probe(state, -WINDOW, WINDOW)))

    def keeps(self, state: Position, action: int, outcome: float) -> bool:
        """Tells whether a legal move gets the position's `outcome`."""
        if not self._game.places_stones:
            return self.achieves(state, action, self.score(state))
        if outcome < 0:
            return True
        child = self._game.step(state, action)
        if outcome:
            return self._probe_move(state, child, 0, WINDOW) > 0
        return self._probe_move(state, child, -WINDOW, 0) >= 0

    def _probe_move(self, state: Position, child: Position, alpha: float, beta: float) -> float:
        """Searches a `child`, with the window and the value both for the mover in `state`."""
        if int(child.turn) == int(state.turn):
            return self._probe(child, alpha, beta)
        return -self._probe(child, -beta, -alpha)

    def _probe(self, state: Position, alpha: float, beta: float) -> float:
        if state.over:
            return float(final_score(self._game, state))
        window = np.float32(alpha), np.float32(beta)
        running = search.begin(self._game, self._table, state, *window, ToTheEnd())
        while True:
            most = min(_NODES_BETWEEN_REPORTS, self.limit - self.nodes)
            running, value = search.advance(self._game, running, np.int32(most))
            self._table, self.nodes = running.table, self.nodes + int(running.nodes)
            self._report(0, f"{self.nodes:,} nodes, {self._stage}")
            if running.level < 0:
                return float(value)
            if self.nodes >= self.limit:
                raise NodeLimitError(f"unsolved: the limit of {self.nodes:,} nodes was reached")
