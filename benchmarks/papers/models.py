"""The shipped models against outside engines. These are our own goals, and no paper's."""

from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from experiments.engines import GNUGO, grhino


def searcher(model: str, request: Request) -> str:
    """The search with which a shipped AlphaZero model is measured."""
    return f"gumbel:model={model},simulations={request.pick(request.simulations, 32, 2)}"


def othello8(request: Request) -> Table:
    """The shipped model against GRhino's level 3."""
    return _against_grhino(request, request.pick(3, 3, 1), request.pick(100, 10, 2), "60%")


def othello8_level5(request: Request) -> Table:
    """The same against its highest level, in fewer games, as it takes minutes for each."""
    games = request.pick(request.level5_games, 2, 2)
    return _against_grhino(request, request.pick(5, 4, 2), games, "")


def go9(request: Request) -> Table:
    """The shipped model against GNU Go."""
    simulations = request.pick(request.simulations, 16, 2)
    search = "c_puct=3,unvisited_from_parent=true,reuse=true"
    player = f"alphago:model=go9,simulations={simulations},{search}"
    result = request.match("go:size=9,komi=7.5", player, GNUGO, request.pick(100, 4, 2))
    notes = [
        f"The player is `{player}`. It scores {result.as_first.score:.0%} as Black, "
        f"and {result.as_second.score:.0%} as White.",
        "GNU Go 3.8 plays at level 10, with Chinese rules, positional superko and komi 7.5.",
    ]
    return Table("go9 against GNU Go", [Row.of_match("Score", "80%", result)], notes, "Goal")


def _against_grhino(request: Request, level: int, games: int, goal: str) -> Table:
    player = searcher("othello8", request)
    rows = [Row.of_match("Score", goal, request.match("othello", player, grhino(level), games))]
    notes = [f"The player is `{player}`."]
    return Table(f"othello8 against GRhino at level {level}", rows, notes, "Goal")
