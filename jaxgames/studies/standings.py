"""The table of a sweep or a tournament, from whatever its folder holds so far."""

import collections
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxgames.arena.ratings import Fit
from jaxgames.arena.saving import read_match
from jaxgames.arena.tournament import match_folder
from jaxgames.base.errors import UsageError
from jaxgames.config.specs import literal, parse_pairs
from jaxgames.studies.cells import Cell, Entry, by_setting, label_of, read_cell
from jaxgames.studies.comparison import verdicts
from jaxgames.studies.costs import (
    COSTS,
    about_training,
    mean,
    mean_costs,
    playing_cost,
    training_cost,
)
from jaxgames.studies.figures import Figures
from jaxgames.studies.table import Row, Table, with_interval

Baseline = str | Mapping[str, Any]

NO_RATING = with_interval("elo", None)


class Standings(NamedTuple):
    """A sweep's table, and what it was made from."""

    table: Table
    pools: list[list[Cell]]  # one for each row
    ratings: dict[str, tuple[float, float]]  # a cell's Elo and its row's margin for luck, by label


def find_baseline(entries: Sequence[Entry], baseline: Baseline) -> dict[str, Any]:
    """Returns the one setting that has these values, which may be given as `key=value` words."""
    given = parse_pairs(baseline.split()) if isinstance(baseline, str) else baseline
    settings = {json.dumps(entry["setting"]): entry["setting"] for entry in entries}.values()

    def has(setting: dict[str, Any], key: str, value: Any) -> bool:
        # A key that does nothing in a setting has no value there, and any will do.
        if key in setting and setting[key] is None:
            return True
        return key in setting and literal(str(setting[key])) == literal(str(value))

    found = [each for each in settings if all(has(each, *item) for item in given.items())]
    if len(found) > 1:
        found = [each for each in found if None not in map(each.get, given)] or found
    if len(found) != 1:
        example = label_of([*found, *settings][0])
        raise UsageError(
            f"the baseline should be one setting of the grid, such as {example!r}, "
            f"and {len(found)} have those values"
        )
    return dict(found[0])


def sweep_standings(sweep: Path, plan: dict[str, Any]) -> Standings:
    """Makes a row for each setting. Only finished cells are rated, in one fit for each game."""
    cells, opponents = [read_cell(sweep, entry) for entry in plan["cells"]], plan["opponents"]
    pools, is_trained = by_setting(cells), bool(cells[0].entry["run"])
    finished = [[cell for cell in pool if cell.status == "finished"] for pool in pools]
    settings = [pool[0].entry["setting"] for pool in pools]
    keys = list(dict.fromkeys(itertools.chain(*settings)))
    base = settings.index(plan["baseline"]) if plan.get("baseline") else None
    figures = Figures(finished, base, is_trained)
    rows, costs = [], []
    for number, (pool, done) in enumerate(zip(pools, finished, strict=True)):
        costs.append(mean_costs([_cost(sweep, cell) for cell in done or pool]))
        failed = sum(cell.status == "failed" for cell in pool)
        status = f"{len(done)} of {len(pool)} finished" + f", {failed} failed" * bool(failed)
        score = mean([saved.result.score for cell in done for saved in cell.played], digits=4)
        row = dict.fromkeys(keys) | settings[number]
        row |= {**figures.elo(number), "score": score} if opponents else {}
        row |= {name: costs[-1][name] for name in COSTS}
        row |= {"seeds": len(done), "status": "finished" if len(done) == len(pool) else status}
        row |= figures.lead(number) if opponents and base is not None else {}
        row |= figures.exact(number) if "marks" in pool[0].entry else {}
        rows.append(row | costs[-1])
    scores = [
        np.mean([[s.result.score for s in c.played] for c in done], 0) for done in finished if done
    ]
    warnings = verdicts(opponents, np.array(scores)) if scores else []
    warnings += _mixed_code(sweep, cells, plan.get("changed", []))
    aside = about_training(costs) if is_trained else ""
    method = [*_method(plan, [*map(len, finished)], is_trained), aside, *warnings]
    anchor = opponents[0] if opponents else None
    table = Table(anchor, " ".join(filter(None, method)), keys, rows, warnings)
    return Standings(table, pools, figures.ratings() if opponents else {})


def tournament_table(folder: Path, saved: dict[str, Any]) -> Table:
    """Makes a row for each player, strongest first."""
    names = [player["name"] for player in saved["players"]]
    pairs = itertools.combinations(range(len(names)), 2)
    played = {pair: match for pair in pairs if (match := read_match(match_folder(folder, *pair)))}
    rated = sorted({*itertools.chain(*played)})
    anchor = names.index(saved["anchor"]) if saved.get("anchor") in names else 0
    anchor = anchor if anchor in rated else 0
    samples = {pair: match.result._sample() for pair, match in played.items()}
    fit, rows = Fit(len(names), samples, anchor) if played else None, []
    ratings = {n: (float(fit.elos[n]), fit.margin([n])) for n in rated} if fit else {}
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


def _cost(sweep: Path, cell: Cell) -> Row:
    if cell.entry["run"]:
        return training_cost(sweep / cell.entry["run"], cell.last_row)
    return playing_cost([(saved, 0) for saved in cell.played if cell.status == "finished"])


def _mixed_code(sweep: Path, cells: list[Cell], continued: list[str]) -> list[str]:
    """Names what differs between the cells, or has changed since some of them ran."""
    versions: dict[tuple[str, str], set[str]] = collections.defaultdict(set)
    mixed = set(continued)
    for cell in cells:
        for code in itertools.chain(*cell.histories(sweep).values()):
            mixed.update(code.get("changed", ()))
            for name, source in code["sources"].items():
                versions[source["path"], name].add(source["sha256"])
            for name, digest in code["inputs"].items():
                versions[name, name].add(digest)
    mixed.update(path for (path, _), each in versions.items() if len(each) > 1)
    return [f"The cells ran different versions of {', '.join(sorted(mixed))}."] if mixed else []


def _method(plan: dict[str, Any], seeds: list[int], is_trained: bool) -> list[str]:
    baseline = label_of(plan["baseline"]) if plan.get("baseline") else ""
    has_marks = "marks" in plan["cells"][0]
    return [
        f"The games were against {' and '.join(plan['opponents'])}." * bool(plan["opponents"]),
        "Best moves keep a solved position's result, and the value's error is squared." * has_marks,
        f"A lead is over {baseline}, on the same positions." * bool(baseline),
        "Intervals include the spread between seeds." * (is_trained and max(seeds) > 1),
        "One seed gives no interval, and so no verdict." * (is_trained and 1 in seeds),
        f"Costs are what one seed spent {'on training' if is_trained else 'in those games'}.",
    ]
