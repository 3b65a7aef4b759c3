"""The table of a sweep or a tournament, from whatever its folder holds so far."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxgames.arena.cached import Saved, read_match
from jaxgames.arena.ratings import fit_pooled
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import MATCH, load_match, load_players
from jaxgames.arena.tournament import RESULTS, match_folder
from jaxgames.runs.metrics import read_metrics
from jaxgames.studies.table import Row, Table

FORMAT, VERSION = "jaxgames-sweep", 1
MARKER = "sweep.json"

COSTS = ("seconds", "games", "evaluations")
NO_RATING = dict.fromkeys(("elo", "elo_low", "elo_high"))

Entry = dict[str, Any]  # a cell, as sweep.json has it


def player_name(sweep: Path, run: str) -> str:
    """What a trained cell goes by in its matches, so that they lapse if it is trained again."""
    return f"{Path(run).name}@{len(read_metrics(sweep / run))}"


def matches_of(sweep: Path, cell: Entry) -> list[Saved | None]:
    """Its match against each opponent, or None where that is still to be played."""
    name = cell["run"] and player_name(sweep, cell["run"])
    found = (read_match(sweep / match) for match in cell["matches"])
    return [saved if saved and name in (None, saved.player["name"]) else None for saved in found]


def status_of(sweep: Path, cell: Entry) -> str:
    """finished, failed, started or waiting."""
    if all(matches_of(sweep, cell)):
        return "finished"
    if cell["error"]:
        return "failed"
    begun = [cell["run"], *cell["matches"]]
    return "started" if any(path and (sweep / path).exists() for path in begun) else "waiting"


def by_setting(cells: Sequence[Entry]) -> list[list[Entry]]:
    """The cells that differ only in their seed, in the grid's order."""
    pools: dict[str, list[Entry]] = {}
    for cell in cells:
        pools.setdefault(json.dumps(cell["setting"]), []).append(cell)
    return list(pools.values())


def rating(elo: float, margin: float) -> Row:
    """The three columns."""
    return dict(zip(NO_RATING, (round(elo + s * margin, 1) + 0 for s in (0, -1, 1)), strict=True))


def sweep_table(sweep: Path, plan: dict[str, Any]) -> Table:
    """A row for each setting. Only finished cells are rated, in one fit for each game."""
    cells, opponents = plan["cells"], plan["opponents"]
    played = {
        cell["label"]: [saved.result for saved in matches_of(sweep, cell) if saved]
        for cell in cells
        if status_of(sweep, cell) == "finished"
    }
    ratings: dict[str, Row] = {}
    for game in dict.fromkeys(cell["game"] for cell in cells):
        ratings |= _rate([c for c in cells if c["game"] == game and c["label"] in played], played)
    rows = []
    for pool in by_setting(cells):
        finished = [cell for cell in pool if cell["label"] in played]
        scores = [result.score for cell in finished for result in played[cell["label"]]]
        costs = [_cost(sweep, cell, played.get(cell["label"], [])) for cell in finished or pool]
        failed = sum(status_of(sweep, cell) == "failed" for cell in pool)
        status = f"{len(finished)} of {len(pool)} finished" + f", {failed} failed" * bool(failed)
        rows.append(
            {
                **pool[0]["setting"],
                **(ratings[finished[0]["label"]] if finished else NO_RATING),
                "score": round(float(np.mean(scores)), 4) if scores else None,
                **{name: _mean([cost[name] for cost in costs]) for name in COSTS},
                "seeds": len(finished),
                "status": "finished" if len(finished) == len(pool) else status,
            }
        )
    spent = "on training, compiling included" if cells[0]["run"] else "in those games"
    method = (
        f"The games were against {' and '.join(opponents)}, and the interval includes the spread "
        f"between seeds. Costs are what one seed spent {spent}."
    )
    return Table(opponents[0], method, list(cells[0]["setting"]), rows)


def tournament_table(folder: Path, saved: dict[str, Any]) -> Table:
    """A row for each player, strongest first."""
    players = saved["players"]
    results = {
        pair: load_match(match_folder(folder, *pair))
        for pair in itertools.combinations(range(len(players)), 2)
        if (match_folder(folder, *pair) / MATCH).exists()
    }
    names, rated = [player["name"] for player in players], sorted({*itertools.chain(*results)})
    if "anchor" not in saved and (folder / RESULTS).exists():  # older folders have it only there
        saved = json.loads((folder / RESULTS).read_bytes())
    anchor = names.index(saved["anchor"]) if saved.get("anchor") in names else 0
    anchor = anchor if anchor in rated else 0
    scores = {pair: result.pair_scores() for pair, result in results.items()}
    fits = fit_pooled(len(players), scores, anchor, [[n] for n in rated]) if results else []
    ratings, rows = dict(zip(rated, fits, strict=True)), []
    for number, player in enumerate(players):
        own = [(result, pair.index(number)) for pair, result in results.items() if number in pair]
        status = f"{len(own)} of {len(players) - 1} matches"
        rows.append(
            {
                "player": player["name"],
                **(rating(*ratings[number]) if own else NO_RATING),
                "score": _mean([abs(seat - result.score) for result, seat in own], digits=4),
                **_playing_cost(player, own),
                "status": "finished" if len(own) == len(players) - 1 else status,
            }
        )
    rows.sort(key=lambda row: np.inf if row["elo"] is None else -row["elo"])
    return Table(names[anchor], "Costs are of all of a player's games.", ["player"], rows)


def _rate(cells: list[Entry], played: dict[str, list[MatchResult]]) -> dict[str, Row]:
    """The rating of each cell's setting. The opponents are numbered after the cells."""
    if not cells:
        return {}
    labels = [cell["label"] for cell in cells]
    scores = {
        (number, len(cells) + opponent): result.pair_scores()
        for number, label in enumerate(labels)
        for opponent, result in enumerate(played[label])
    }
    pools = [[labels.index(cell["label"]) for cell in pool] for pool in by_setting(cells)]
    fits = fit_pooled(len(cells) + len(cells[0]["matches"]), scores, len(cells), pools)
    return {labels[n]: rating(*fit) for pool, fit in zip(pools, fits, strict=True) for n in pool}


def _cost(sweep: Path, cell: Entry, results: list[MatchResult]) -> Row:
    if cell["run"]:
        return (read_metrics(sweep / cell["run"]) or [dict.fromkeys(COSTS)])[-1]
    if not results:
        return dict.fromkeys(COSTS)
    player, _ = load_players(sweep / cell["matches"][0])
    return _playing_cost(player, [(result, 0) for result in results])


def _playing_cost(player: dict[str, Any], seats: list[tuple[MatchResult, int]]) -> Row:
    # Time and evaluations both leave out a match's first batch of moves, which compiles.
    moves, each = sum(result.timed_moves[seat] for result, seat in seats), _evaluations(player)
    return {
        "seconds": round(sum(result.seconds[seat] for result, seat in seats), 3),
        "games": sum(result.games for result, _ in seats),
        "evaluations": None if each is None else moves * each,
    }


def _evaluations(player: dict[str, Any]) -> int | None:
    """The positions that its network sees for each move, where the settings decide that."""
    evaluator = player.get("evaluator", "").partition(" ")[0]
    if evaluator in ("Uniform", "Heuristic", "Rollout", "Table"):
        return 0
    if evaluator and "simulations" in player["settings"]:
        return int(player["settings"]["simulations"]) + 1
    return 1 if player["kind"] == "Policy" else None


def _mean(numbers: Sequence[float | None], digits: int = 3) -> float | None:
    known = [number for number in numbers if number is not None]
    if all(isinstance(number, int) for number in known):
        return round(float(np.mean(known))) if known else None
    return round(float(np.mean(known)), digits)
