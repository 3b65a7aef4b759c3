"""Table 1 of "Research on No Go game system based on AlphaZero"."""

import numpy as np
from scipy import stats

from benchmarks.papers.models import searcher
from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from jaxgames import MatchResult

_STAND_IN = (
    "The paper played OASE-NoGo, which could not be obtained. `{}` stood in, so the two columns "
    "are against different opponents. Openings are random, and each is played from both seats."
)


def as_in_the_paper(request: Request) -> Table:
    """The NoGo paper's Table 1, with its own network and search."""
    minutes, simulations = request.pick(request.minutes, 1, 1), request.pick(400, 16, 2)
    overrides = {"max_seconds": 60 * minutes, "search.simulations": simulations}
    run = request.train("nogo-paper", overrides | request.pick({}, {}, _ONE_STEP))
    cost = run.metrics[-1]
    return _table_one(
        request,
        f"NoGo's Table 1: the paper's network, trained for {cost['seconds'] / 60:.1f} minutes",
        f"puct:model={run.folder},simulations={simulations},{_ASSUMED}",
        f"The preset `nogo-paper` learnt from {cost['games']:,} games, and searches with PUCT at "
        f"{simulations} simulations and c_puct 5. The paper gives no settings and no budget.",
    )


def with_nogo9_paper(request: Request) -> Table:
    """The NoGo paper's Table 1, with its network and search, and the shipped weights."""
    player = f"puct:model=nogo9-paper,simulations={request.pick(400, 16, 2)},{_ASSUMED}"
    return _table_one(
        request,
        "NoGo's Table 1: nogo9-paper",
        player,
        f"The player is `{player}`, which has the paper's network. Its training departs from the "
        "paper's: it was distilled from a cheaper network, `nogo9-v2`, which has more planes and "
        "learnt by self-play with Gumbel search, for the margin. Its value was then scaled up to "
        "suit c_puct 5. The paper gives no planes, no settings and no budget; the preset "
        "`nogo-paper` says what we assume.",
    )


def with_tuned_search(request: Request) -> Table:
    """The same weights and simulations, with PUCT's other settings chosen to suit them."""
    player = f"nogo9-paper:simulations={request.pick(400, 16, 2)}"
    return _table_one(
        request,
        "NoGo's Table 1: nogo9-paper, with its search tuned",
        player,
        f"The player is `{player}`. It has the weights of the table `nogo9-paper`, and so departs "
        "from the paper in the same ways. It also departs from the search that we assume for the "
        "paper: its settings are the best of eight in games against HaHaNoGo at 3,000 simulations.",
    )


def with_nogo9(request: Request) -> Table:
    """The NoGo paper's Table 1, with the shipped model."""
    player = searcher("nogo9", request)
    return _table_one(request, "NoGo's Table 1: nogo9", player, f"The player is `{player}`.")


def nogo9_v2(request: Request) -> Table:
    """The second shipped model against each opponent. The goals are our own."""
    simulations = request.pick(request.simulations, 32, 2)
    player = f"nogo9-v2:simulations={simulations}"
    rows, notes = [], [f"The player is `{player}`."]
    for opponent in request.opponents:
        result = request.match("nogo", player, opponent, request.pick(100, 10, 2))
        goal = _GOALS.get(opponent.rpartition("/")[2].removeprefix("gtp:"), "")
        rows.append(Row.of_match(f"Against `{opponent}`", goal, result)._replace(style=".0%"))
        notes += _resignations(opponent, result)
    return Table("nogo9-v2", rows, notes, "Goal")


_ASSUMED = "c_puct=5,unvisited_from_parent=false,prior_temperature=1,reuse=false"
_GOALS = {"hahanogo 10000": "85%", "hahanogo 50000": "50%"}
_ONE_STEP = {"iterations": 1, "optimizer.updates": 1}


def _table_one(request: Request, title: str, player: str, about: str) -> Table:
    """The first opponent stands in for the paper's. Any others get half the games, and one row."""
    stand_in, *others = request.opponents
    result, rows = request.match("nogo", player, stand_in, request.pick(200, 20, 2)), []
    for seat, counts, published in ("first", result.as_first, 97), ("second", result.as_second, 96):
        interval = stats.binomtest(counts.wins, counts.games).proportion_ci(method="wilson")
        measure = f"Won of {counts.games} moving {seat}, against `{stand_in}`"
        rows.append(Row(measure, f"{published}%", counts.score, *interval, ".0%"))
    notes = [about, _STAND_IN.format(stand_in), *_resignations(stand_in, result)]
    for opponent in others:
        result = request.match("nogo", player, opponent, request.pick(100, 10, 2))
        rows.append(Row.of_match(f"Against `{opponent}`", "", result)._replace(style=".0%"))
        notes += _resignations(opponent, result)
    return Table(title, rows, notes)


def _resignations(opponent: str, result: MatchResult) -> list[str]:
    """A note if there were any, since an engine may give up a game that is not yet lost."""
    plies = [len(game.moves) for game in result.played if game.ending == "resignation"]
    if not plies:
        return []
    return [
        f"`{opponent}` resigned {len(plies)} games, the earliest after {min(plies)} moves "
        f"and half of them within {np.median(plies):.0f}."
    ]
