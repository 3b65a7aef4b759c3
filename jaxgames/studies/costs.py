"""What a row of a table has spent, on training or on its games."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxgames.arena.saving import Saved
from jaxgames.runs.times import ASIDE, read_times
from jaxgames.studies.table import Row

COSTS = ("seconds", "games", "evaluations")
CURVE_COSTS = (*COSTS, "flops")


def training_cost(run: Path, last_row: Row | None) -> Row:
    """Returns a run's costs, with the seconds that it spent besides training."""
    times = read_times(run) if last_row else dict.fromkeys(ASIDE)
    aside = {f"{name}_seconds": times[name] for name in ASIDE}
    costs = {name: (last_row or {}).get(name) for name in CURVE_COSTS}
    return costs | aside


def playing_cost(seats: Sequence[tuple[Saved, int]]) -> Row:
    """Returns one player's costs, from its matches and its seat in each."""
    if not seats:
        return dict.fromkeys(CURVE_COSTS)
    (saved, seat), *_ = seats
    each = _evaluations(saved.header["players"][seat])
    flops = saved.header.get("flops_an_evaluation", [None, None])[seat]
    # Time and evaluations both leave out the batches of moves that compile.
    moves = sum(saved.result.timed_moves[seat] for saved, seat in seats)
    return {
        "seconds": round(sum(saved.result.seconds[seat] for saved, seat in seats), 3),
        "games": sum(saved.result.games for saved, _ in seats),
        "evaluations": None if each is None else moves * each,
        "flops": None if each is None or flops is None else float(moves * each * flops),
    }


def mean_costs(costs: Sequence[Row]) -> Row:
    """Returns the mean of each cost over some seeds."""
    means: Row = {name: mean([cost[name] for cost in costs]) for name in costs[0]}
    if include_compiling(costs):
        means["compiling_seconds"] = None
    return means


def include_compiling(costs: Sequence[Row]) -> bool:
    """Tells whether any of some runs has seconds of training from which compiling is not apart."""
    return any(c["seconds"] is not None and c.get("compiling_seconds", 0) is None for c in costs)


def about_training(costs: Sequence[Row]) -> str:
    """Says what the seconds of some rows leave out, for a caption."""
    if include_compiling(costs):
        return "The seconds of runs that were not timed in parts include compiling."
    aside = [mean([cost[f"{name}_seconds"] for cost in costs]) or 0 for name in ASIDE]
    took = "{:,.1f}, {:,.1f} and {:,.1f}".format(*aside)
    return f"Seconds leave out compiling, saving and rating, which took {took} a run."


def _evaluations(player: dict[str, Any]) -> int | None:
    """Counts the positions that a network sees for each move, if the settings decide that."""
    evaluator = player.get("evaluator", "").partition(" ")[0]
    if evaluator in ("Uniform", "Heuristic", "Rollout", "Table"):
        return 0
    if evaluator and "simulations" in player["settings"]:
        return int(player["settings"]["simulations"]) + 1
    return 1 if player["kind"] == "Policy" else None


def mean(numbers: Sequence[float | None], digits: int = 3) -> float | None:
    """Returns the mean of the values that are not None, rounded if all are integers."""
    known = [number for number in numbers if number is not None]
    if all(isinstance(number, int) for number in known):
        return round(float(np.mean(known))) if known else None
    return round(float(np.mean(known)), digits)
