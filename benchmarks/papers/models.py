"""The shipped models against outside engines. These are our own goals, and no paper's."""

from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from experiments.engines import GNUGO, grhino

_GO = "go:size=9,komi=7.5"


def searcher(model: str, request: Request) -> str:
    """The search with which a shipped AlphaZero model is measured."""
    return f"gumbel:model={model},simulations={request.pick(request.simulations, 32, 2)}"


def othello8(request: Request) -> Table:
    """The first shipped network against GRhino's level 3."""
    return _level3(request, "othello8", searcher("othello8", request), "60%")


def othello8_v2(request: Request) -> Table:
    """The second."""
    return _level3(request, "othello8-v2", searcher("othello8-v2", request), "60%")


def othello8_patterns(request: Request) -> Table:
    """The pattern tables."""
    return _level3(request, "othello8-patterns", _alphabeta(request), "90%")


def othello8_level5(request: Request) -> Table:
    """The strongest of them against its highest level, which takes minutes for each game."""
    level, games = request.pick(5, 4, 2), request.pick(request.level5_games, 2, 2)
    return _against_grhino(request, "othello8-patterns", _alphabeta(request), level, games, "60%")


def go9(request: Request) -> Table:
    """The shipped model against GNU Go."""
    player = _go9(request)
    result = request.match(_GO, player, GNUGO, request.pick(100, 4, 2))
    notes = [
        f"The player is `{player}`. It scores {result.as_first.score:.0%} as Black, "
        f"and {result.as_second.score:.0%} as White.",
        "GNU Go 3.8 plays at level 10, with Chinese rules, positional superko and komi 7.5.",
    ]
    return Table("go9 against GNU Go", [Row.of_match("Score", "80%", result)], notes, "Goal")


def go9_engines(request: Request) -> Table:
    """The same against any other engines, such as Pachi and KataGo."""
    player, games = _go9(request), request.pick(100, 4, 2)
    rows = [
        Row.of_match(f"Against `{opponent}`", "", request.match(_GO, player, opponent, games))
        for opponent in request.go_opponents
    ]
    notes = [f"The player is `{player}`. The rules are positional superko and komi 7.5."]
    return Table("go9 against other engines", rows, notes, "Goal")


def _go9(request: Request) -> str:
    return f"go9:simulations={request.pick(request.simulations, 16, 2)}"


def _alphabeta(request: Request) -> str:
    depth, empties = request.pick((8, 18), (4, 10), (2, 4))
    return f"alphabeta:model=othello8-patterns,depth={depth},solve_empties={empties}"


def _level3(request: Request, model: str, player: str, goal: str) -> Table:
    return _against_grhino(
        request, model, player, request.pick(3, 3, 1), request.pick(100, 10, 2), goal
    )


def _against_grhino(
    request: Request, model: str, player: str, level: int, games: int, goal: str
) -> Table:
    rows = [Row.of_match("Score", goal, request.match("othello", player, grhino(level), games))]
    notes = [f"The player is `{player}`."]
    return Table(f"{model} against GRhino at level {level}", rows, notes, "Goal")
