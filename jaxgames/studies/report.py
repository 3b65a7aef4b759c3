"""From the folder of a run, a tournament or a sweep to a table, curves and a page."""

import dataclasses
import os
from pathlib import Path
from typing import Any, NamedTuple

from jaxgames.arena import tournament
from jaxgames.arena.match import MatchConfig
from jaxgames.base.cache import use_compilation_cache
from jaxgames.base.errors import UsageError
from jaxgames.base.files import read_versioned, write_atomically
from jaxgames.base.plotting import save_picture
from jaxgames.runs import folder as runs
from jaxgames.runs.folder import saved_values
from jaxgames.studies import standings
from jaxgames.studies.ladder import Ladder, rate_ladders, read_ladder
from jaxgames.studies.page import html_page
from jaxgames.studies.strength import Curves, plot_ratings, plot_strength
from jaxgames.studies.table import Table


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


def report(
    folder: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    games: int = 40,
    snapshots: int = 6,
    trust: bool = False,
    progress: bool = True,
) -> Report:
    """Writes a table as CSV, Markdown and LaTeX, the curves, and a page that holds them all.

    Args:
        folder: That of a run, a tournament or a sweep. It need not have finished.
        out: Where the files go. By default, report/ in that folder.
        games: An even number, for each match between snapshots.
        snapshots: The most to rate of each run. 0 plays no games.
        trust: Whether to import the code of your own that a run names.
        progress: Whether to show progress on standard error.

    Returns:
        The `page`'s path, and the table's `rows`. Printing it gives the table.
    """
    MatchConfig(games=games, seed=0, opening_plies=None)
    if snapshots < 0 or snapshots == 1:
        raise UsageError(f"snapshots should be 0, or 2 or more, not {snapshots}")
    source = Path(folder).expanduser()
    target = source / "report" if out is None else Path(out).expanduser()
    kinds = {runs.MARKER: _of_run, tournament.MARKER: _of_tournament, standings.MARKER: _of_sweep}
    gather = next((kinds[marker] for marker in kinds if (source / marker).is_file()), None)
    if gather is None:
        reason = "holds no run, tournament or sweep" if source.exists() else "does not exist"
        raise UsageError(f"{source} {reason}")
    use_compilation_cache()
    table, curves = gather(_Asked(source, games, snapshots, trust, progress), target / "matches")

    figures = {
        "strength-by-time.png": plot_strength(curves, "seconds"),
        "strength-by-evaluations.png": plot_strength(curves, "evaluations"),
        "ratings.png": None if gather is _of_run else plot_ratings(table),
    }
    pictures = {}
    for name, figure in figures.items():
        if figure:
            save_picture(figure, target / name)
            pictures[name.removesuffix(".png").replace("-", " ")] = (target / name).read_bytes()
        else:
            (target / name).unlink(missing_ok=True)
    write_atomically(target / "table.csv", table.csv())
    write_atomically(target / "table.md", table.markdown())
    write_atomically(target / "table.tex", table.latex())
    write_atomically(target / "index.html", html_page(source.resolve().name, table, pictures))
    return Report(target / "index.html", table)


def _of_run(asked: _Asked, matches: Path) -> tuple[Table, Curves]:
    if not asked.snapshots:
        raise UsageError("a run's report is of its snapshots, so snapshots should be 2 or more")
    player = saved_values(asked.folder, asked.trust)["evaluation.agent"]
    ladder = read_ladder(asked.folder, asked.snapshots, asked.trust)
    if not ladder.rungs:
        raise UsageError(f"{asked.folder} holds no snapshot yet")
    (rated,) = rate_ladders(matches, [[ladder]], asked.games, asked.progress)
    columns = "iteration", *standings.NO_RATING, *standings.COSTS
    rows = [{name: row[name] for name in columns} for row in rated]
    first = f"iteration {rows[0]['iteration']}"
    method = (
        f"The snapshots met each other as {player}, in matches of {asked.games} games. "
        "Costs are of the training up to each."
    )
    return Table(first, method, ["iteration"], rows), Curves(first, "of training", {player: rows})


def _of_tournament(asked: _Asked, matches: Path) -> tuple[Table, Curves]:
    saved = read_versioned(asked.folder / tournament.MARKER, tournament.FORMAT, tournament.VERSION)
    table = standings.tournament_table(asked.folder, saved)
    return table, _per_game(table, joined=False)


def _of_sweep(asked: _Asked, matches: Path) -> tuple[Table, Curves]:
    folder = asked.folder
    plan = read_versioned(folder / standings.MARKER, standings.FORMAT, standings.VERSION)
    table = standings.sweep_table(folder, plan)
    if not plan["cells"][0]["run"]:
        return table, _per_game(table, joined=True)

    def ladder_of(cell: standings.Entry) -> Ladder:
        is_rated = standings.status_of(folder, cell) == "finished"
        ladder = read_ladder(folder / cell["run"], asked.snapshots, asked.trust)
        return ladder._replace(matches=[folder / match for match in cell["matches"] if is_rated])

    by_game: dict[str, dict[str, list[Ladder]]] = {}
    for pool, row in zip(standings.by_setting(plan["cells"]), table.rows, strict=True):
        begun = (cell for cell in pool if (folder / cell["run"] / runs.CONFIG).exists())
        if ladders := [ladder for ladder in map(ladder_of, begun) if ladder.rungs]:
            by_game.setdefault(pool[0]["game"], {})[table.label(row)] = ladders
    lines: dict[str, list[dict[str, Any]]] = {}
    for pools in by_game.values():
        rated = rate_ladders(matches, list(pools.values()), asked.games, asked.progress)
        lines |= dict(zip(pools, rated, strict=True))
    is_anchored = any(row["elo"] is not None for row in table.rows)
    return table, Curves(
        table.anchor if is_anchored else "the first snapshot", "of training", lines
    )


def _per_game(table: Table, joined: bool) -> Curves:
    """What a game costs each player. Settings that differ only in the last number form a line."""
    numbers = [key for key in table.varying if isinstance(table.rows[0][key], int | float)]
    lines: dict[str, list[dict[str, Any]]] = {}
    for row in table.rows:
        if row["elo"] is not None:
            label = table.label(row, without=numbers[-1] if joined and numbers else None)
            costs = {name: row[name] and row[name] / row["games"] for name in standings.COSTS}
            lines.setdefault(label, []).append(row | costs)
    return Curves(table.anchor, "in a game", lines, is_logarithmic=True)
