"""The columns of a sweep's table that have intervals: Elo, exact measures, and leads in each."""

from collections.abc import Sequence

import numpy as np

from jaxgames.arena.ratings import Sample
from jaxgames.solver.truth import Accuracy
from jaxgames.studies.cells import Cell
from jaxgames.studies.comparison import Ratings, items_margin, with_seeds
from jaxgames.studies.table import BY_SEED, Row, with_interval

_RANGES = {"best_moves": (0, 1), "value_error": (0, 4)}


class Figures:
    """Of each row's finished cells. Rows of different games are fitted and compared apart."""

    def __init__(self, rows: list[list[Cell]], base: int | None, are_trained: bool) -> None:
        self._rows, self._base, self._are_trained = rows, base, are_trained
        self._by_game: dict[str, list[int]] = {}
        for number, cells in enumerate(rows):
            if cells:
                self._by_game.setdefault(cells[0].entry["game"], []).append(number)
        self._fits: dict[int, tuple[Ratings, int]] = {}  # with each row's place in its fit
        for numbers in self._by_game.values():
            if rows[numbers[0]][0].played:
                fit = Ratings([self._samples(rows[number]) for number in numbers], are_trained)
                self._fits |= {number: (fit, place) for place, number in enumerate(numbers)}

    def elo(self, row: int) -> Row:
        """Returns a row's Elo."""
        if row not in self._fits:
            return with_interval("elo", None)
        fit, place = self._fits[row]
        return with_interval("elo", fit.elo(place), seeds=fit.seeds[place])

    def lead(self, row: int) -> Row:
        """Returns a row's lead in Elo over the baseline."""
        if self._base is None or not (pairs := self._same_seeds(row)):
            return with_interval("elo_lead", None)
        (fit, place), (_, base) = self._fits[row], self._fits[self._base]
        seeds = fit.seeds[place] - fit.seeds[base].mean()
        return with_interval("elo_lead", fit.lead(place, base, pairs), seeds=seeds)

    def exact(self, row: int) -> Row:
        """Returns a row's measures on solved positions, and its leads in them."""
        columns: Row = {}
        peers = self._by_game[self._rows[row][0].entry["game"]] if self._rows[row] else []
        for name in Accuracy._fields:
            tables = {n: np.array([getattr(c.marks, name) for c in self._rows[n]]) for n in peers}
            everyone = list(tables.values()) if self._are_trained else None
            columns |= exact_columns(name, tables.get(row), everyone)
            if self._base is not None:
                own = tables[row] if self._same_seeds(row) else None
                columns |= exact_columns(f"{name}_lead", own, everyone, tables.get(self._base))
        return columns

    def ratings(self) -> dict[str, tuple[float, float]]:
        """Returns each cell's Elo, and what the games leave open of its row's, by its label."""
        return {
            cell.entry["label"]: (float(elo), noise)
            for row, (fit, place) in self._fits.items()
            for noise in [fit.noise(place)]
            for cell, elo in zip(self._rows[row], fit.seeds[place], strict=True)
        }

    def _same_seeds(self, row: int) -> list[tuple[int, int]]:
        """Returns the places of the seeds that a row shares with the baseline, in one game."""
        base = [] if self._base in (None, row) else self._rows[self._base or 0]
        theirs = {(cell.seed, cell.entry["game"]): place for place, cell in enumerate(base)}
        ours = ((cell.seed, cell.entry["game"]) for cell in self._rows[row])
        return [(place, theirs[key]) for place, key in enumerate(ours) if key in theirs]

    def _samples(self, cells: list[Cell]) -> list[list[Sample]]:
        """Returns each cell's matches. Untrained, a game that two seeds share counts once."""
        share = 1.0
        if not self._are_trained:
            games = [_games_of(cell) for cell in cells]
            share = len(set().union(*games)) / sum(map(len, games))
        samples = ([saved.result._sample() for saved in cell.played] for cell in cells)
        return [[each._replace(pairs=share * each.pairs) for each in cell] for cell in samples]


def exact_columns(
    name: str,
    table: np.ndarray | None,
    everyone: Sequence[np.ndarray] | None,
    base: np.ndarray | None = None,
) -> Row:
    """Returns the mean of a table [seeds, positions], less that of any `base`, with its interval.

    `everyone` has all the rows' tables, if their seeds are separate trainings.
    """
    if table is None:
        return with_interval(name, None)
    offsets = np.zeros(1) if base is None else base.mean(axis=0)
    by_position = table.mean(axis=0) - offsets
    # One position's worth of doubt, so that a perfect score keeps a width.
    doubt = 1 / len(by_position) ** 2 if name.startswith("best_moves") else 0
    margin: float | None = (noise := items_margin(by_position, doubt=doubt))
    if everyone is not None:
        compared = [each.mean(axis=1) for each in (table, base) if each is not None]
        margin = with_seeds(noise, compared, [each.mean(axis=1) for each in everyone])
    seeds = table.mean(axis=1) - offsets.mean()
    row = with_interval(name, (float(by_position.mean()), margin), 4, seeds)
    lowest, highest = _RANGES.get(name, (-4, 4))
    return {
        key: value if value is None or key.endswith(BY_SEED) else min(max(value, lowest), highest)
        for key, value in row.items()
    }


def _games_of(cell: Cell) -> set[tuple[int, bool, tuple[int, ...]]]:
    return {
        (opponent, number < saved.result.as_first.games, played.moves)
        for opponent, saved in enumerate(cell.played)
        for number, played in enumerate(saved.result.played)
    }
