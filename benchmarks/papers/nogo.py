"""Table 1 of "Research on No Go game system based on AlphaZero"."""

import numpy as np
from scipy import stats

from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from jaxgames import MatchResult

_MODEL = "nogo9-paper-selfplay"
_ASSUMED = (
    "c_puct=5,q_transform=raw,unvisited_value=0,unvisited_from_parent=false,"
    "reuse=false,prior_temperature=1"
)
# With the seed of the shipped model, and as many iterations as take about the time of its 600.
WITH_PUCT = {
    "seed": 0,
    "iterations": 430,
    "optimizer.horizon": 430,
    "search.kind": "puct",
    "search.simulations": 8,
    "search.c_puct": 0.1,
    "search.dirichlet_fraction": 0.5,
    "search.dirichlet_alpha": 0.1,
    "search.prior_temperature": 1.3,
    "selfplay.score_scale": 4.0,
}
_ONE_STEP = {"iterations": 1, "selfplay.games": 4, "optimizer.updates": 1}


def table_one(request: Request) -> Table:
    """Plays the paper's network as Gumbel search taught it, and as PUCT does in the same time."""
    run = request.train("nogo-paper", WITH_PUCT | request.pick({}, {"iterations": 5}, _ONE_STEP))
    search = f"puct:simulations={request.pick(400, 16, 2)},{_ASSUMED}"
    stand_in = request.opponents[0]
    matches = [("Gumbel", _MODEL, opponent) for opponent in request.opponents]
    rows, resignations = [], []
    for teacher, model, opponent in [*matches, ("PUCT", run.folder, stand_in)]:
        games = request.pick(200, 20, 2)
        result = request.match("nogo", f"{search},model={model}", opponent, games)
        name = f"{teacher} self-play against `{opponent}`"
        rows += _by_seat(name, result, opponent == stand_in)
        resignations += _resignations(name, result)
    cost = run.metrics[-1]
    settings = " ".join(f"{key}={value}" for key, value in WITH_PUCT.items())
    notes = [
        f"Gumbel self-play is the shipped `{_MODEL}`, which is one run of the preset `nogo-paper`. "
        f"PUCT self-play is that preset with `{settings}`: {cost['games']:,} games in "
        f"{cost['seconds'] / 60:.0f} minutes. Both start from random weights, with the paper's "
        "layers, and no teacher, further head or normalisation.",
        "Assumed, since the paper does not say: the four planes are each side's stones and each "
        f"side's legal points, and both networks play as `{search}`. That search is the one of a "
        "public Gomoku program with the same network.",
        "Departures in training: the paper's self-play uses PUCT, and the preset's uses Gumbel "
        "search at 4 simulations. Both of ours sample their openings, play for the margin, learn "
        "lambda-returns, train with Muon, and have `network.centred_heads`.",
        f"Departure in play: the paper met OASE-NoGo, which could not be obtained. `{stand_in}` "
        "stood in, so the two columns are against different opponents. Openings are random, and "
        "each is played from both seats.",
    ]
    return Table("NoGo's Table 1", rows, notes + resignations)


def _by_seat(name: str, result: MatchResult, is_stand_in: bool) -> list[Row]:
    """Gives a row for each seat. Only those against the stand-in have the paper's figure."""
    rows = []
    for seat, counts, published in ("first", result.as_first, 97), ("second", result.as_second, 96):
        interval = stats.binomtest(counts.wins, counts.games).proportion_ci(method="wilson")
        measure = f"{name}, won of {counts.games} moving {seat}"
        rows.append(Row(measure, f"{published}%" * is_stand_in, counts.score, *interval, ".0%"))
    return rows


def _resignations(name: str, result: MatchResult) -> list[str]:
    """Gives a note if there were any, since an engine may give up a game that is not yet lost."""
    plies = [len(game.moves) for game in result.played if game.ending == "resignation"]
    if not plies:
        return []
    return [
        f"{name}: the opponent resigned {len(plies)} games, the earliest after {min(plies)} moves "
        f"and half of them within {np.median(plies):.0f}."
    ]
