"""The table of a sweep or a tournament, from whatever its folder holds so far."""

import contextlib
import itertools
import json
from collections.abc import Mapping, Sequence
from math import hypot
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxgames.arena.ratings import Fit, fit_pooled
from jaxgames.arena.saving import read_match
from jaxgames.arena.tournament import RESULTS, match_folder
from jaxgames.base.errors import UsageError
from jaxgames.base.specs import literal, parse_pairs
from jaxgames.solver.truth import Marks
from jaxgames.studies.cells import Cell, Entry, by_setting, read_cell
from jaxgames.studies.comparison import Rated, common_luck, elo_difference, mean_interval, verdicts
from jaxgames.studies.costs import (
    COSTS,
    about_training,
    mean,
    mean_costs,
    playing_cost,
    training_cost,
)
from jaxgames.studies.table import Row, Table, with_interval

Baseline = str | Mapping[str, Any]

NO_RATING = with_interval("elo", None)


class Standings(NamedTuple):
    """A sweep's table, and what it was made from."""

    table: Table
    pools: list[list[Cell]]  # one for each row
    ratings: dict[str, tuple[float, float]]  # a cell's Elo and its row's margin for luck, by label


def rating(elo: float, margin: float) -> Row:
    """The three columns."""
    return with_interval("elo", (elo, margin))


def find_baseline(entries: Sequence[Entry], baseline: Baseline) -> dict[str, Any]:
    """The one setting that has these values, which may be given as `key=value` words."""
    given = parse_pairs(baseline.split()) if isinstance(baseline, str) else baseline
    settings = {json.dumps(entry["setting"]): entry["setting"] for entry in entries}.values()

    def has(setting: dict[str, Any], key: str, value: Any) -> bool:
        return key in setting and literal(str(setting[key])) == literal(str(value))

    found = [each for each in settings if all(has(each, *item) for item in given.items())]
    if len(found) != 1:
        example = " ".join(f"{key}={value}" for key, value in [*found, *settings][0].items())
        raise UsageError(
            f"the baseline should be one setting of the grid, such as {example!r}, "
            f"and {len(found)} have those values"
        )
    return dict(found[0])


def sweep_standings(sweep: Path, plan: dict[str, Any]) -> Standings:
    """A row for each setting. Only finished cells are rated, in one fit for each game."""
    cells, opponents = [read_cell(sweep, entry) for entry in plan["cells"]], plan["opponents"]
    pools, is_trained = by_setting(cells), bool(cells[0].entry["run"])
    finished = [[cell for cell in pool if cell.status == "finished"] for pool in pools]
    fits = _Fits(finished, len(opponents))
    settings = [pool[0].entry["setting"] for pool in pools]
    base = finished[settings.index(plan["baseline"])] if plan.get("baseline") else None
    rows, costs = [], []
    for pool, done in zip(pools, finished, strict=True):
        costs.append(mean_costs([_cost(sweep, cell) for cell in done or pool]))
        failed = sum(cell.status == "failed" for cell in pool)
        status = f"{len(done)} of {len(pool)} finished" + f", {failed} failed" * bool(failed)
        score = mean([saved.result.score for cell in done for saved in cell.played], digits=4)
        row = dict(pool[0].entry["setting"])
        row |= {**fits.row(done), "score": score} if opponents else {}
        row |= {name: costs[-1][name] for name in COSTS}
        row |= {"seeds": len(done), "status": "finished" if len(done) == len(pool) else status}
        pairs = None if base is None else [] if done is base else _same_seeds(done, base)
        if opponents and pairs is not None:
            row |= fits.difference(pairs, is_trained)
        if "marks" in pool[0].entry:
            row |= _exact(done, pairs)
        rows.append(row | costs[-1])
    scores = [
        np.mean([[s.result.score for s in c.played] for c in done], 0) for done in finished if done
    ]
    warnings = verdicts(opponents, np.array(scores)) if scores else []
    warnings += _mixed_code(sweep, cells)
    aside = about_training(costs) if is_trained else ""
    method = [*_method(plan, max(map(len, pools)), is_trained), aside, *warnings]
    anchor = opponents[0] if opponents else None
    table = Table(anchor, " ".join(filter(None, method)), list(settings[0]), rows, warnings)
    return Standings(table, pools, fits.ratings)


def tournament_table(folder: Path, saved: dict[str, Any]) -> Table:
    """A row for each player, strongest first."""
    names = [player["name"] for player in saved["players"]]
    pairs = itertools.combinations(range(len(names)), 2)
    played = {pair: match for pair in pairs if (match := read_match(match_folder(folder, *pair)))}
    rated = sorted({*itertools.chain(*played)})
    if "anchor" not in saved:  # older folders have it only there
        with contextlib.suppress(FileNotFoundError, ValueError):
            saved = json.loads((folder / RESULTS).read_bytes())
    anchor = names.index(saved["anchor"]) if saved.get("anchor") in names else 0
    anchor = anchor if anchor in rated else 0
    scores = {pair: match.result.pair_scores() for pair, match in played.items()}
    fits = fit_pooled(len(names), scores, anchor, [[n] for n in rated]) if played else []
    ratings, rows = dict(zip(rated, fits, strict=True)), []
    for number, name in enumerate(names):
        own = [(match, pair.index(number)) for pair, match in played.items() if number in pair]
        status, cost = f"{len(own)} of {len(names) - 1} matches", playing_cost(own)
        rows.append(
            {
                "player": name,
                **with_interval("elo", ratings.get(number)),
                "score": mean([abs(seat - match.result.score) for match, seat in own], digits=4),
                **{key: cost[key] for key in COSTS},
                "status": "finished" if len(own) == len(names) - 1 else status,
                "flops": cost["flops"],
            }
        )
    rows.sort(key=lambda row: np.inf if row["elo"] is None else -row["elo"])
    method = "Costs are of all of a player's games, without compiling."
    return Table(names[anchor], method, ["player"], rows)


class _Fits:
    """The finished cells' ratings by label. In a fit, the opponents come after the cells."""

    def __init__(self, pools: list[list[Cell]], opponents: int) -> None:
        self.ratings: dict[str, tuple[float, float]] = {}
        self._rows: dict[str, Row] = {}
        self._rated: dict[str, Rated] = {}
        by_game: dict[str, list[list[Cell]]] = {}
        for pool in filter(None, pools if opponents else []):
            by_game.setdefault(pool[0].entry["game"], []).append(pool)
        for of_game in by_game.values():
            self._fit(of_game, opponents)

    def row(self, pool: list[Cell]) -> Row:
        return self._rows[pool[0].entry["label"]] if pool else NO_RATING

    def difference(self, pairs: list[tuple[Cell, Cell]], is_trained: bool) -> Row:
        if not pairs:
            return with_interval("elo_lead", None)
        arm, base = (
            [self._rated[c.entry["label"]] for c in side] for side in zip(*pairs, strict=True)
        )
        return with_interval("elo_lead", elo_difference(arm, base, is_trained))

    def _fit(self, pools: list[list[Cell]], opponents: int) -> None:
        cells = list(itertools.chain(*pools))
        played = [np.array([saved.result.pair_scores() for saved in c.played]) for c in cells]
        scores = {
            (number, opponent): each
            for number, own in enumerate(played)
            for opponent, each in enumerate(own, len(cells))
        }
        fit, first = Fit(len(cells) + opponents, scores, len(cells)), 0
        for pool in pools:
            numbers = range(first, first := first + len(pool))
            rated = [Rated(float(fit.elos[n]), fit.elos[len(cells) :], played[n]) for n in numbers]
            # Without training, a seed picks the openings, so the seeds share none.
            common = common_luck(rated) if pool[0].entry["run"] else 0
            elo, width = fit.pooled(numbers)
            row, margin = rating(elo, hypot(width, common)), hypot(fit.margin(numbers), common)
            for cell, each in zip(pool, rated, strict=True):
                label = cell.entry["label"]
                self._rows[label], self._rated[label] = row, each
                self.ratings[label] = each.elo, margin


def _same_seeds(arm: list[Cell], baseline: list[Cell]) -> list[tuple[Cell, Cell]]:
    """Only those of one game can be compared."""
    theirs = {(cell.seed, cell.entry["game"]): cell for cell in baseline}
    return [
        (cell, theirs[key]) for cell in arm if (key := (cell.seed, cell.entry["game"])) in theirs
    ]


def _exact(cells: list[Cell], pairs: list[tuple[Cell, Cell]] | None) -> Row:
    row: Row = {}
    for place, name in enumerate(Marks._fields):
        tables = {name: [cell.marks[place] for cell in cells]}
        if pairs is not None:
            tables[f"{name}_lead"] = [one.marks[place] - other.marks[place] for one, other in pairs]
        for column, table in tables.items():
            row |= exact_columns(column, table)
    return row


def exact_columns(name: str, marks: Sequence[np.ndarray]) -> Row:
    """The mean of each seed's marks on the same positions, with its interval."""
    if not marks:
        return with_interval(name, None)
    # One position's worth of doubt, so that a perfect score keeps a width.
    doubt = 1 / len(marks[0]) ** 2 if name.startswith("best_moves") else 0
    row = with_interval(name, mean_interval(np.array(marks), doubt), digits=4)
    lowest, highest = {"best_moves": (0, 1), "value_error": (0, 4)}.get(name, (-4, 4))
    return {key: min(max(value, lowest), highest) for key, value in row.items()}


def _cost(sweep: Path, cell: Cell) -> Row:
    if cell.entry["run"]:
        return training_cost(sweep / cell.entry["run"], cell.last_row)
    return playing_cost([(saved, 0) for saved in cell.played if cell.status == "finished"])


def _mixed_code(sweep: Path, cells: list[Cell]) -> list[str]:
    versions: dict[str, set[str]] = {}
    paths = {}
    for code in itertools.chain.from_iterable(cell.codes(sweep) for cell in cells):
        for name, file in code["files"].items():
            versions.setdefault(name, set()).add(file["sha256"])
            paths[name] = file["path"]
    mixed = sorted({paths[name] for name in versions if len(versions[name]) > 1})
    return [f"The cells ran different versions of {', '.join(mixed)}."] if mixed else []


def _method(plan: dict[str, Any], seeds: int, is_trained: bool) -> list[str]:
    baseline = " ".join(f"{key}={value}" for key, value in (plan.get("baseline") or {}).items())
    has_marks = "marks" in plan["cells"][0]
    return [
        f"The games were against {' and '.join(plan['opponents'])}." * bool(plan["opponents"]),
        "Best moves keep a solved position's result, and the value's error is squared." * has_marks,
        f"A lead is over {baseline}, on the same seeds and positions." * bool(baseline),
        "Intervals include the spread between seeds."
        if seeds > 1
        else "With one seed, intervals leave out how much training varies." * is_trained,
        f"Costs are what one seed spent {'on training' if is_trained else 'in those games'}.",
    ]
