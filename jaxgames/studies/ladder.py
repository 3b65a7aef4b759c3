"""Rates the snapshots of runs against each other, since a fixed opponent soon loses every game."""

import itertools
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxgames.arena.cached import kept_match, untied
from jaxgames.arena.match import MatchConfig
from jaxgames.arena.players import Player, agent
from jaxgames.arena.ratings import Fit
from jaxgames.arena.saving import signature
from jaxgames.base.errors import DamagedError, UsageError
from jaxgames.base.progress import progress_bar
from jaxgames.base.provenance import code_of
from jaxgames.base.settings import build
from jaxgames.core.game import Game
from jaxgames.models.loading import load, snapshots_of
from jaxgames.runs.config import make_game, pop_section
from jaxgames.runs.folder import changed_since, saved_values
from jaxgames.runs.metrics import read_metrics
from jaxgames.solver.truth import Marks, SolvedConfig
from jaxgames.studies.costs import CURVE_COSTS, mean_costs
from jaxgames.studies.standings import NO_RATING, exact_columns, rating
from jaxgames.studies.table import Row

_REACH = 3  # how many later snapshots each one meets, in a run on its own


class Rung(NamedTuple):
    """A snapshot, in its run's `evaluation.agent`."""

    name: str
    player: Player
    cost: Row  # up to its iteration


class Ladder(NamedTuple):
    """The snapshots of one run, oldest first."""

    game: Game
    rungs: list[Rung]
    is_finished: bool = False  # as a sweep's cell
    rating: tuple[float, float] | None = None  # the last rung's in a sweep's table, and its margin
    solved: SolvedConfig = SolvedConfig()


def read_ladder(run: Path, most: int, trust: bool) -> Ladder:
    """Up to `most` snapshots, evenly spread from the first to the last."""
    values = saved_values(run, trust)
    rows = [dict.fromkeys(("iteration", *CURVE_COSTS), 0), *read_metrics(run)]
    kept = np.array([iteration for iteration in snapshots_of(run) if iteration < len(rows)])
    wanted = np.linspace(kept[-1], kept[0], most) if len(kept) else kept
    rungs = []
    for iteration in sorted({int(kept[abs(kept - near).argmin()]) for near in wanted}):
        try:
            model = load(f"{run}@{iteration}", trust=trust)
        except DamagedError as error:
            warnings.warn(f"{error}; it is left out", stacklevel=2)
            continue
        except UsageError as error:
            raise UsageError(
                f"{error}\nReport it from the script that trained it, or with --snapshots 0."
            ) from error
        names = (name for name in ("iteration", *CURVE_COSTS) if name in rows[-1])
        cost = {"flops": None} | {name: round(rows[iteration][name], 3) for name in names}
        player = agent(values["evaluation.agent"], model=model)
        rungs.append(Rung(f"{run.name}@{iteration}", player, cost))
    game = make_game(values["game"], {})
    solved = build(SolvedConfig, pop_section(values, "evaluation"))
    if changed := changed_since(run, code_of(game, [rung.player for rung in rungs])):
        warnings.warn(f"{', '.join(changed)} changed since {run} ran it", stacklevel=1)
    return Ladder(game, rungs, solved=solved)


def rate_ladders(
    folder: Path, pools: list[list[Ladder]], games: int, progress: bool
) -> list[list[Row]]:
    """For each pool of seeds, a row for each rung. All are of one game, and have rungs.

    Last rungs that a sweep has rated keep those ratings, so that curves end on its table's rows.
    If there are none, Elo is above the first rung. `folder` keeps the matches.
    """
    ladders = list(itertools.chain(*pools))
    rungs = [rung for ladder in ladders for rung in ladder.rungs]
    numbers = {rung.name: number for number, rung in enumerate(rungs)}
    pairings, scores = _pairings(ladders), {}
    with progress_bar("report", len(pairings), progress) as report:
        for done, pair in enumerate(pairings):
            game, players = ladders[0].game, [(rung.name, rung.player) for rung in pair]
            name = signature(game, pair[0].player, pair[1].player, games)
            # Openings of its own, since the fit takes matches to be independent.
            terms = MatchConfig(games=games, seed=int(name, 16), opening_plies=None)
            code = code_of(game, pair[0].player, pair[1].player)
            place = folder / (f"{name}-{signature(code.hashes())}" if code.sources else name)
            result = kept_match(place, game, players, terms, lambda *_: None, code)
            scores[numbers[pair[0].name], numbers[pair[1].name]] = result.pair_scores()
            report(done + 1, f"{done + 1}/{len(pairings)} matches between snapshots")
    known = {numbers[each.rungs[-1].name]: each.rating[0] for each in ladders if each.rating}
    has_fit = scores and len(known) < len(rungs)
    fit = Fit(len(rungs), scores, None if known else 0, known) if has_fit else None

    def row(step: list[Rung], pool: list[Ladder]) -> Row:
        if fit is None:
            return _mean_cost(step) | NO_RATING
        elo, margin = fit.pooled([numbers[rung.name] for rung in step])
        inherited = max(each.rating[1] if each.rating else 0 for each in pool)
        return _mean_cost(step) | rating(elo, float(np.hypot(margin, inherited)))

    return [[row(step, pool) for step in _abreast(pool)] for pool in pools]


def mark_ladders(pool: list[Ladder], solved: SolvedConfig, progress: bool) -> list[Row]:
    """The rows that `rate_ladders` gives one pool, with exact measures in place of Elo."""
    rows = []
    for step in _abreast(pool):
        positions = solved.positions(step[0].player.adapt(pool[0].game), progress)
        assert positions
        marks = [positions._marks(untied(rung.player)) for rung in step]  # type: ignore[arg-type]
        rows.append(_mean_cost(step))
        for name, each in zip(Marks._fields, zip(*marks, strict=True), strict=True):
            rows[-1] = rows[-1] | exact_columns(name, each)
    return rows


def _pairings(ladders: list[Ladder]) -> list[tuple[Rung, Rung]]:
    """Among several runs, a rung meets only the next, and its like in the first run."""
    reach = _REACH if len(ladders) == 1 else 1
    within = [
        (later, rung)
        for ladder in ladders
        for number, rung in enumerate(ladder.rungs)
        for later in ladder.rungs[number + 1 : number + 1 + reach]
    ]
    across = (zip(ladder.rungs, ladders[0].rungs, strict=False) for ladder in ladders[1:])
    return [*within, *itertools.chain(*across)]


def _abreast(pool: list[Ladder]) -> list[list[Rung]]:
    """The rungs that are as far along, of the seeds that have come furthest."""
    finished = [ladder for ladder in pool if ladder.is_finished]
    furthest = finished or [max(pool, key=lambda ladder: ladder.rungs[-1].cost["iteration"])]
    count = min(len(ladder.rungs) for ladder in furthest)
    places = (np.linspace(len(each.rungs) - 1, 0, count)[::-1].round() for each in furthest)
    chosen = ([each.rungs[int(n)] for n in at] for each, at in zip(furthest, places, strict=True))
    return [list(step) for step in zip(*chosen, strict=True)]


def _mean_cost(step: list[Rung]) -> Row:
    return step[0].cost if len(step) == 1 else mean_costs([rung.cost for rung in step])
