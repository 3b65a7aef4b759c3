"""Positions whose result under best play is known, as a measure of an agent with no opponent."""

import dataclasses
import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from jaxgames.agents.base import Agent
from jaxgames.base import inputs
from jaxgames.base.errors import NodeLimitError, UsageError
from jaxgames.base.frozen import Count, Frozen, stack, take
from jaxgames.base.progress import progress_bar
from jaxgames.base.text import decode
from jaxgames.core.decision import require_room
from jaxgames.core.play import first_of_each, random_games
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import indexed_keys
from jaxgames.games.placement.game import require_stones
from jaxgames.games.placement.notation import parse_board
from jaxgames.games.placement.state import State
from jaxgames.solver.solve import Solver

SOLVER = "solver"

_MOST_NODES = 10**8  # for a position
_MOST_BYTES = 2**24
_BOARD = re.compile(r"([-.XO]+)\s+([XO])\s*;(.*)", re.IGNORECASE)
_LINE = re.compile(r"(?:(.*?)[\s,;]+)?([+-]?[0-9]{1,4}(?:\.[0-9]+)?)[\s,;]*")


class SolvedConfig(Frozen):
    """The keys that ask for these measures, as `solved_positions` takes them."""

    solved: str = ""
    solved_count: Count = 200
    solved_empties: Count = 12

    def positions(self, game: Rules, progress: bool) -> "SolvedPositions | None":
        """Returns the solved positions, or None if none were asked for."""
        if not self.solved:
            return None
        counts = {"count": self.solved_count, "empties": self.solved_empties}
        return solved_positions(game, self.solved, **counts, progress=progress)


class Accuracy(NamedTuple):
    """An agent's accuracy in each of N positions."""

    best_moves: np.ndarray  # 1 where its move keeps the position's result
    value_error: np.ndarray  # squared

    def means(self) -> dict[str, float]:
        """Returns the mean of each measure, by its name."""
        return {name: float(np.mean(marks)) for name, marks in self._asdict().items()}


@dataclasses.dataclass(frozen=True)
class SolvedPositions:
    """N unfinished positions, and the truth about them.

    Attributes:
        game: The rules.
        states: [N] positions.
        values: float32[N]: the result for the side to move, from -1 to 1.
        is_best: bool[N, A]: the moves that keep that result. In a lost position, all legal ones do.
    """

    game: Rules
    states: Position = dataclasses.field(repr=False)
    values: np.ndarray = dataclasses.field(repr=False)
    is_best: np.ndarray = dataclasses.field(repr=False)

    def rate(self, agent: Agent) -> dict[str, float]:
        """Gives an `agent`'s share of `best_moves`, and its mean squared `value_error`."""
        return self._accuracy(agent).means()

    def _accuracy(self, agent: Agent) -> Accuracy:
        if not isinstance(agent, Agent):
            raise UsageError("solved positions rate our own agents, and no outside engine")
        decision, _ = agent.act(agent.adapt(self.game), jax.random.key(0), self.states)
        actions, _, values = jax.device_get(decision)
        require_room(actions)
        is_best = self.is_best[np.arange(len(actions)), actions]
        return Accuracy(is_best.astype(float), (values.astype(float) - self.values) ** 2)


def solved_positions(
    game: Rules,
    source: str | os.PathLike[str] = SOLVER,
    *,
    count: int = 200,
    empties: int = 12,
    progress: bool = True,
) -> SolvedPositions:
    """Finds or reads positions with their results. The same call gives the same positions.

    Args:
        game: The rules. For a network that looks at earlier boards, as `model.adapt` gives them.
        source: `solver`, for distinct positions from random games. Or a file with a position on
            each line: moves and then the mover's score, as in Pascal Pons's sets, or OBF. The
            solver finds whatever the file does not say of the best moves.
        count: The most positions. A file gives its first.
        empties: The most empty points in a position from a random game. In a game without
            stones, the most moves before that game ended.
        progress: Whether to show progress on standard error.

    Returns:
        An object whose `rate(agent)` gives `best_moves` and `value_error`. It also has the
        `states`, their `values`, and `is_best`.

    Example:
        ```python
        print(jaxgames.solved_positions(game, empties=9).rate(jaxgames.agent("uct")))
        ```
    """
    SolvedConfig(solved_count=count, solved_empties=empties)
    path, text = inputs.find(source), None
    if source != SOLVER:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise UsageError(f"{source} is neither `solver` nor a file of up to 16 MB")
        text = decode(path.read_bytes()).text
    leaves, structure = jax.tree.flatten(game)
    asked = _Asked(structure, tuple(map(float, leaves)), text, count, empties, game, path, progress)
    return _solve(asked)


@dataclasses.dataclass(frozen=True)
class _Asked:
    """A key for the cache, since each cell of a sweep asks for the same."""

    structure: object
    reals: tuple[float, ...]
    text: str | None
    count: int
    empties: int
    game: Rules = dataclasses.field(compare=False)
    path: Path = dataclasses.field(compare=False)
    progress: bool = dataclasses.field(compare=False)


class _Known(NamedTuple):
    state: Position
    value: float | None
    of_moves: dict[int, float]


@functools.lru_cache(16)
def _solve(asked: _Asked) -> SolvedPositions:
    game = asked.game
    known = _sampled(asked) if asked.text is None else _read(asked, asked.text)
    values, is_best = (
        np.zeros(len(known), np.float32),
        np.zeros((len(known), game.num_actions), bool),
    )
    solver = Solver(game, stack([each.state for each in known]), None, lambda done, remark: None)
    with progress_bar("solve", len(known), asked.progress) as report:
        for number, (state, value, of_moves) in enumerate(known):
            solver.limit = solver.nodes + _MOST_NODES
            try:
                values[number] = value = solver.outcome(state) if value is None else value
                for action in np.flatnonzero(game.legal(state)).tolist():
                    is_best[number, action] = (
                        of_moves[action] == value
                        if action in of_moves
                        else solver.keeps(state, action, value)
                    )
            except NodeLimitError:
                raise UsageError(
                    f"position {number + 1} is unsolved after {_MOST_NODES:,} nodes; "
                    "choose positions nearer the end"
                ) from None
            if not is_best[number].any():
                raise UsageError(f"{asked.path}: no move gets the score of position {number + 1}")
            report(number + 1, f"{number + 1}/{len(known)} positions")
    return SolvedPositions(game, stack([each.state for each in known]), values, is_best)


def _sampled(asked: _Asked) -> list[_Known]:
    game, key = asked.game, jax.random.key(0)
    games = random_games(game, key, indexed_keys(key, 4 * asked.count))
    played = stack([jax.device_get(states) for states, _ in games])
    left = played.empty.count() if isinstance(played, State) else played.ply[-1] - played.ply
    has_choice = np.array([_count_legal(game, take(played, n)) for n in range(len(left))]) > 1
    places = np.random.default_rng(0).permutation(np.argwhere(has_choice & (left <= asked.empties)))
    if not len(places):
        raise UsageError(
            f"random games of {game.name} are over before only {asked.empties} points are empty; "
            "allow more empties"
        )
    states = take(played, tuple(places.T))
    return [_Known(take(states, n), None, {}) for n in first_of_each(game, states)[: asked.count]]


@jax.jit
def _count_legal(game: Rules, states: Position) -> jax.Array:
    return jax.vmap(game.legal)(states).sum(axis=1)


def _read(asked: _Asked, text: str) -> list[_Known]:
    known: list[_Known] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and line[0] not in "#%" and len(known) < asked.count:
            try:
                known.append(_parse(asked.game, line))
            except UsageError as error:
                raise UsageError(f"{asked.path}, line {number}: {error}") from None
    if not known:
        raise UsageError(f"{asked.path} holds no position")
    return known


def _are_moves(game: Rules, text: str) -> bool:
    try:
        return bool([game.parse_move(name) for name in game._split(text)])
    except UsageError:
        return False


def _parse(game: Rules, line: str) -> _Known:
    found = _LINE.fullmatch(line) if len(line) < 5000 else None
    if board := _BOARD.fullmatch(line):
        state = require_stones(game, "OBF").setup(
            *parse_board(game.shape, board[1]), int(board[2] in "oO")
        )
        pairs = re.findall(r"\b(\w{1,9})\s*:\s*([+-]?[0-9]{1,4})", board[3])
        of_moves = {game.parse_move(name): float(np.sign(int(score))) for name, score in pairs}
        # A move that is not listed may be better than all that are, unless one of those wins.
        best = max(of_moves.values(), default=None)
        is_whole = of_moves.keys() >= set(np.flatnonzero(game.legal(state)).tolist())
        known = _Known(state, best if is_whole or best == 1 else None, of_moves)
    elif found and found[1]:
        if re.search(r"\w[\s,;]+\w|^\w$", found[1]) and _are_moves(game, found[2]):
            raise UsageError(
                f"{found[2]} may be a move or the score; "
                "end the line with a score that has its sign, such as +3"
            )
        value = (
            np.sign(float(found[2])) if game.places_stones else float(found[2]) / game.max_outcome
        )
        known = _Known(game.replay(found[1]), float(value), {})
    else:
        raise UsageError("expected moves and a score, or a board, the side to move and a `;`")
    if known.state.over:
        raise UsageError("the game is over in this position")
    return known._replace(state=jax.device_get(known.state))
