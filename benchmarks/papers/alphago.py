"""Silver et al., Nature 529, 2016, on 9x9."""

import sys
from typing import Any

import jax
import numpy as np

import jaxgames
from benchmarks.papers.request import Request, short_hash
from benchmarks.papers.table import Row, Table
from experiments.alphago.variants import GO, PUBLISHED, SEARCH, round_robin
from jaxgames import learners, training

_DIFFERENCES = "The paper's board is 19x19, with far more data and compute. Our model is `{}`."
_RAW = "sensible=true,safe_pass=false"  # the policies as they were trained
_RIVALS = {"value+policy": "rollouts=false", "rollouts+policy": "value=false"}


def stages(request: Request) -> Table:
    """AlphaGo's accuracies, and what reinforcement learning gains."""
    rows, notes = [], [_DIFFERENCES.format(request.alphago)]
    if request.records:
        bundle: Any = jaxgames.load(request.alphago)
        game = bundle.adapt(GO)
        recorded = jaxgames.training_games(request.records, game)
        dataset = training.split_games(game, recorded, learners.Pipeline.held_out).held_out
        games = min(len(dataset.lengths), request.pick(len(dataset.lengths), 100, 4))
        actions = dataset.actions[: dataset.lengths[:games].sum()]
        positions = np.flatnonzero(actions != game.num_points)
        examples, (owners, _) = dataset.examples(game, positions), dataset.locate(positions)
        for part, published in ("rollout", "24.2%"), ("supervised", "55.4%"):
            moves, _ = training.predict(game, bundle.member(part), examples)
            figures = _accuracy(moves == actions[positions], owners)
            rows.append(Row(f"Moves that the {part} policy predicts", published, *figures, ".2%"))
        notes.append(f"The moves are all but the passes of {games:,} games that training held out.")
    else:
        notes.append("The accuracies are missing, as they need games of 9x9 Go: give --records.")
    for manner, temperature, published in ("sampling", 1, "Over 80%"), ("greedy", 0, ""):
        spec = f"policy:{_RAW},temperature={temperature},model={request.alphago}"
        players, plies = (f"{spec}#reinforce", f"{spec}#supervised"), 0 if temperature else None
        result = request.match(
            "go:size=9,komi=7.5", *players, request.pick(400, 40, 2), opening_plies=plies
        )
        rows.append(Row.of_match(f"RL against supervised, both {manner}", published, result))
    return Table("AlphaGo: the policies", rows, notes)


def ablation(request: Request) -> Table:
    """AlphaGo's seven variants, in Elo above GNU Go."""
    simulations, games = request.pick((32, 20), (4, 2), (2, 2))
    some = ["GNU Go", "policy", "rollouts"]
    names = request.pick(list(PUBLISHED), [*some, "value+policy"], some)
    duels = [_duel(request, simulations, rival) for rival in request.pick([*_RIVALS], [], [])]
    weights = jax.tree.leaves(jaxgames.load(request.alphago))
    out = request.folder / short_hash(b"".join([SEARCH.encode(), *(w.tobytes() for w in weights)]))
    result = round_robin(request.alphago, names, simulations, games, out, request.seed)
    rows = [
        Row(row.name, f"{PUBLISHED[row.name]:+}", row.elo, row.elo_low, row.elo_high, "+.0f")
        for row in result.standings
        if row.name != result.anchor
    ]
    notes = [
        _DIFFERENCES.format(request.alphago),
        f"Every two players meet in {games} games, and each search has {simulations} simulations.",
        f"Every search is `{SEARCH}`. The paper has c_puct 5, and 0 for an unvisited move, "
        "for searches that are thousands of times as long. It plays each leaf out once, but asks "
        "the value network only about a node that has had 40 visits.",
    ]
    return Table("AlphaGo: Extended Data Table 7, in Elo above GNU Go", rows + duels, notes)


def _duel(request: Request, simulations: int, rival: str) -> Row:
    """The round robin has too few games to part the leaders, so those also meet in a long match."""
    spec = f"{SEARCH},model={request.alphago},simulations={simulations}"
    duel = request.match("go:size=9,komi=7.5", spec, f"{spec},{_RIVALS[rival]}", 600)
    print(duel, file=sys.stderr)
    lead = PUBLISHED["rollouts+value+policy"] - PUBLISHED[rival]
    measure = f"All three above {rival}, in {duel.games} more games"
    elo = "Unbounded" if duel.elo is None else duel.elo
    return Row(measure, f"{lead:+}", elo, duel.elo_low, duel.elo_high, "+.0f")


def _accuracy(is_right: np.ndarray, owners: np.ndarray) -> list[float]:
    """With an interval whose unit is the game that owns a move, as its moves are related."""
    counts, right = np.bincount(owners), np.bincount(owners, is_right)
    mean = right.sum() / counts.sum()
    margin = 1.96 * np.sqrt(((right - mean * counts) ** 2).sum()) / counts.sum()
    return [mean, mean - margin, mean + margin]
