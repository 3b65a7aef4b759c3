"""From the folder of a run, a tournament or a sweep to a table, curves and a page."""

import dataclasses
import itertools
import operator
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from jaxgames.arena import tournament
from jaxgames.arena.match import MatchConfig
from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.errors import UsageError
from jaxgames.base.files import read_versioned
from jaxgames.base.plotting import picture_bytes
from jaxgames.config.settings import build
from jaxgames.runs import stored as runs
from jaxgames.runs.stored import saved_values, working_folder
from jaxgames.solver.truth import SolvedConfig
from jaxgames.storage import migrations
from jaxgames.studies import cells, standings
from jaxgames.studies.costs import CURVE_COSTS, about_training, include_compiling, training_cost
from jaxgames.studies.ladder import Ladder, located, mark_ladders, rate_ladders, read_ladder
from jaxgames.studies.page import html_page
from jaxgames.studies.report_files import replace_report
from jaxgames.studies.standings import Baseline
from jaxgames.studies.strength import Curves, Picture, plot_curves, plot_rows
from jaxgames.studies.table import Row, Table, as_csv

# The words in the pictures' names.
_MEASURES = {"elo": "strength", "best_moves": "best-moves", "value_error": "value-error"}
_COSTS = {"seconds": "time", "evaluations": "evaluations", "flops": "flops"}
_KINDS = "png", "pdf", "svg"
_OF_ROWS = {
    "elo": "ratings",
    "elo_lead": "leads",
    "best_moves": "best-moves",
    "best_moves_lead": "leads-in-best-moves",
}


@dataclasses.dataclass(frozen=True)
class Report:
    """The other files are beside `page`."""

    page: Path
    _table: Table = dataclasses.field(repr=False)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Those of table.csv."""
        return self._table.rows

    def __str__(self) -> str:
        return self._table.text()


class _Asked(NamedTuple):
    folder: Path
    games: int
    snapshots: int
    trust: bool
    progress: bool
    baseline: Baseline | None


def report(
    folder: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    games: int = 40,
    snapshots: int = 6,
    trust: bool = False,
    progress: bool = True,
    baseline: Baseline | None = None,
) -> Report:
    """Writes a table as CSV, Markdown and LaTeX, the curves, and a page that holds them all.

    Args:
        folder: That of a run, a tournament or a sweep. It need not have finished.
        out: Where the files go. By default, report/ in that folder. It replaces the files of an
            earlier report there, and no others.
        games: An even number, for each match between snapshots.
        snapshots: The most to rate of each run. 0 plays no games.
        trust: Whether to import the code of your own that a run names.
        progress: Whether to show progress on standard error.
        baseline: For a sweep, the setting to compare the others with, as `sweep` takes it.

    Returns:
        The `page`'s path, and the table's `rows`. Printing it gives the table.
    """
    MatchConfig(games=games, seed=0, opening_plies=None)
    if snapshots < 0 or snapshots == 1:
        raise UsageError(f"snapshots should be 0, or 2 or more, not {snapshots}")
    source = Path(folder).expanduser()
    target = source / "report" if out is None else Path(out).expanduser()
    kinds = {runs.MARKER: _of_run, tournament.MARKER: _of_tournament, cells.MARKER: _of_sweep}
    gather = next((kinds[marker] for marker in kinds if (source / marker).is_file()), None)
    if gather is None:
        reason = "holds no run, tournament or sweep" if source.exists() else "does not exist"
        raise UsageError(f"{source} {reason}")
    if baseline and gather is not _of_sweep:
        raise UsageError("a baseline is a setting of a sweep; a tournament has an anchor")
    use_compilation_cache()
    table, curves = gather(
        _Asked(source, games, snapshots, trust, progress, baseline), target / "matches"
    )
    files: dict[str, bytes] = {}
    pictures = {}
    for name, picture in _pictures(table, curves):
        if picture:
            files[f"{name}.csv"] = as_csv(picture.data).encode()
            files |= {f"{name}.{kind}": picture_bytes(picture.figure, kind, 250) for kind in _KINDS}
            pictures[name.replace("-", " ")] = files[f"{name}.png"]
    texts = {
        "table.csv": table.csv(),
        "table.md": table.markdown(),
        "table.tex": table.latex(),
        "index.html": html_page(source.resolve().name, table, pictures),
    }
    replace_report(target, files | {name: text.encode() for name, text in texts.items()})
    return Report(target / "index.html", table)


def _pictures(table: Table, curves: Curves) -> Iterator[tuple[str, Picture | None]]:
    for measure, cost in itertools.product(_MEASURES, _COSTS):
        yield f"{_MEASURES[measure]}-by-{_COSTS[cost]}", plot_curves(curves, measure, cost)
    for measure, name in _OF_ROWS.items():
        yield name, plot_rows(table, measure, curves.line_of_row) if curves.line_of_row else None


def _of_run(asked: _Asked, matches: Path) -> tuple[Table, Curves]:
    if not asked.snapshots:
        raise UsageError("a run's report is of its snapshots, so snapshots should be 2 or more")
    player = saved_values(asked.folder, asked.trust)["evaluation.agent"]
    ladder = read_ladder(asked.folder, asked.snapshots, asked.trust)
    if not ladder.rungs:
        raise UsageError(f"{asked.folder} holds no snapshot yet")
    (rated,) = rate_ladders(matches, [[ladder]], asked.games, asked.progress, False)
    columns = "iteration", *standings.NO_RATING, *CURVE_COSTS
    rows = [{name: row[name] for name in columns} for row in rated]
    (rows,) = _with_marks([rows], [[ladder]], ladder.solved, asked)
    first, cost = f"iteration {rows[0]['iteration']}", training_cost(asked.folder, rows[-1])
    method = (
        f"The snapshots met each other as {player}, in matches of {asked.games} games. "
        f"Costs are of the training up to each. {about_training([cost])}"
    )
    curves = Curves(first, _of_training([cost]), {player: rows}, [])
    return Table(first, method, ["iteration"], rows), curves


def _of_tournament(asked: _Asked, matches: Path) -> tuple[Table, Curves]:
    saved = read_versioned(asked.folder / tournament.MARKER, tournament.FORMAT, tournament.VERSION)
    table = standings.tournament_table(asked.folder, migrations.tournament(saved, asked.folder))
    return table, _per_game(table, joined=False)


def _of_sweep(asked: _Asked, matches: Path) -> tuple[Table, Curves]:
    folder = asked.folder
    plan = read_versioned(folder / cells.MARKER, cells.FORMAT, cells.VERSION)
    if asked.baseline:
        plan["baseline"] = standings.find_baseline(plan["cells"], asked.baseline)
    table, pools, ratings = standings.sweep_standings(folder, plan)
    if not plan["cells"][0]["run"]:
        return table, _per_game(table, joined=True)

    def ladders_of(pool: list[cells.Cell]) -> Iterator[Ladder]:
        for cell in pool if asked.snapshots else ():
            if (folder / cell.entry["run"] / runs.CONFIG).exists():
                ladder = read_ladder(folder / cell.entry["run"], asked.snapshots, asked.trust)
                if not ladder.rungs:
                    continue
                # Its last snapshot may be damaged, and the rating is not the one before's.
                is_last = ladder.rungs[-1].cost["iteration"] == (cell.last_row or {}).get(
                    "iteration"
                )
                rating = ratings.get(cell.entry["label"]) if is_last else None
                yield ladder._replace(is_finished=cell.status == "finished", rating=rating)

    by_game: dict[str, dict[str, list[Ladder]]] = {}
    for pool, row in zip(pools, table.rows, strict=True):
        if ladders := list(ladders_of(pool)):
            by_game.setdefault(pool[0].entry["game"], {})[table.label(row)] = ladders
    lines: dict[str, list[Row]] = {table.label(row): [] for row in table.rows}
    solved = located(build(SolvedConfig, plan.get("solved", {})), working_folder(folder, plan))
    for of_game in by_game.values():
        ladders_of_game, rated = list(of_game.values()), []
        if plan["opponents"]:
            rated = rate_ladders(matches, ladders_of_game, asked.games, asked.progress, True)
        lines |= dict(zip(of_game, _with_marks(rated, ladders_of_game, solved, asked), strict=True))
    for row, line in zip(table.full_rows, lines.values(), strict=True):
        if line and row["seeds"] and line[-1]["evaluations"] == row["evaluations"]:
            line[-1] = line[-1] | {name: row[name] for name in standings.NO_RATING if name in row}
    anchor = table.anchor if ratings else "the first snapshot"
    return table, Curves(anchor, _of_training(table.rows), lines, list(range(len(lines))))


def _with_marks(
    lines: list[list[Row]], pools: list[list[Ladder]], solved: SolvedConfig, asked: _Asked
) -> list[list[Row]]:
    are_seeds = not (asked.folder / runs.MARKER).is_file()
    marked = mark_ladders(pools, solved, asked.progress, are_seeds) if solved.solved else []
    if not (lines and marked):
        return lines or marked
    return [[*map(operator.or_, *pair)] for pair in zip(lines, marked, strict=True)]


def _of_training(costs: list[Row]) -> str:
    return "of training" + " and compiling" * include_compiling(costs)


def _per_game(table: Table, joined: bool) -> Curves:
    """Charts each player's cost of a game. Settings that differ only at the end form a line."""
    numbers = [
        key
        for key in table.varying
        if all(isinstance(r[key], int | float | None) for r in table.rows)
    ]
    labels = [table.label(row, numbers[-1] if joined and numbers else None) for row in table.rows]
    lines: dict[str, list[Row]] = {label: [] for label in labels}
    for row, label in zip(table.rows, labels, strict=True):
        if row["games"]:
            costs = {name: row[name] and row[name] / row["games"] for name in CURVE_COSTS}
            lines[label].append(row | costs)
    places = {label: place for place, label in enumerate(lines)}
    return Curves(
        table.anchor, "in a game", lines, [places[x] for x in labels], is_logarithmic=True
    )
