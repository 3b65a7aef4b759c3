"""The two experiments of the paper on Monte Carlo with a network, for 9x9 Go."""

import numpy as np

from benchmarks.papers.request import Request
from benchmarks.papers.table import Row, Table
from experiments.study import over_seeds

_QUICK = {"iterations": 4, "play.games": 32, "shortlist.playouts": 8, "optimizer.updates": 50}
_SMALLEST = {"iterations": 2, "play.games": 4, "play.moves": 64, "shortlist.playouts": 1}


def experiments(request: Request) -> Table:
    """Monte Carlo with a network: training, and then a match against its untrained self."""
    overrides = request.pick({}, _QUICK | {"play.moves": 32}, _QUICK | _SMALLEST)
    runs = request.train_seeds("shortlist-go", overrides | {"starts.records": request.records})
    games, playouts = request.pick(400, 20, 2), runs[0].config["shortlist.playouts"]
    in_training, afterwards = [], []
    for run in runs:
        scores = [row["learner_score"] for row in run.metrics if row["learner_score"] is not None]
        in_training.append([scores[0], scores[-1]])
        spec = f"shortlist:playouts={playouts},model={run.folder}"
        result = request.match("go", spec, f"{spec}@0", games, seed=run.config["seed"])
        afterwards.append(result.score)
    first, last = np.transpose(in_training)
    measures = {
        "1: against a player that does not learn, at first": over_seeds(first),
        "1: the same, at the end of training": over_seeds(last),
        f"2: against its untrained self, {games} games a seed": over_seeds(afterwards, games),
    }
    starts = "the middle of real games" if request.records else "random play (see --records)"
    return Table(
        "Monte Carlo with a network",
        [Row(measure, "No figure", *interval) for measure, interval in measures.items()],
        [
            f"The preset `shortlist-go` has three candidates of {playouts} playouts. "
            f"Its training games start from {starts}, and the match is of whole games.",
            "Intervals are Student's, over three seeds.",
        ],
    )
