"""Rates the snapshots of runs against each other, since a fixed opponent soon loses every game."""

import itertools
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxgames.arena.cached import folder_for, kept_match
from jaxgames.arena.code import code_of
from jaxgames.arena.match import MatchConfig
from jaxgames.arena.players import Player, untied
from jaxgames.arena.ratings import Fit
from jaxgames.arena.saving import signature
from jaxgames.base import inputs
from jaxgames.base.errors import DamagedError, UsageError
from jaxgames.base.progress import progress_bar
from jaxgames.config.settings import build
from jaxgames.core.rules import Rules
from jaxgames.models.loading import load, snapshots_of
from jaxgames.runs.config import make_game, player_for, pop_section
from jaxgames.runs.metrics import read_metrics
from jaxgames.runs.stored import (
    code_history,
    read_marker,
    saved_values,
    stored_defaults,
    working_folder,
)
from jaxgames.solver.truth import SOLVER, Accuracy, SolvedConfig
from jaxgames.storage.definitions import sources_of
from jaxgames.storage.provenance import Provenance
from jaxgames.storage.traces import Tracer
from jaxgames.studies.comparison import with_seeds
from jaxgames.studies.costs import CURVE_COSTS, mean_costs
from jaxgames.studies.figures import exact_columns
from jaxgames.studies.standings import NO_RATING
from jaxgames.studies.table import Row, with_interval

_REACH = 3  # how many later snapshots each one meets, in a run on its own


class Rung(NamedTuple):
    """A snapshot, in its run's `evaluation.agent`."""

    name: str
    player: Player
    cost: Row  # up to its iteration


class Ladder(NamedTuple):
    """The snapshots of one run, oldest first."""

    game: Rules
    rungs: list[Rung]
    is_finished: bool = False  # as a sweep's cell
    rating: tuple[float, float] | None = None  # the last rung's in a sweep's table, and its margin
    solved: SolvedConfig = SolvedConfig()


def read_ladder(run: Path, most: int, trust: bool) -> Ladder:
    """Returns up to `most` snapshots, evenly spread from the first to the last."""
    values, defaults = saved_values(run, trust), stored_defaults(run)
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
        player = player_for(defaults, values["evaluation.agent"], model)
        rungs.append(Rung(f"{run.name}@{iteration}", player, cost))
    game = make_game(values["game"], {})
    solved = build(SolvedConfig, pop_section(values, "evaluation"))
    solved = located(solved, working_folder(run, read_marker(run)))
    code = Provenance(sources_of(game, [rung.player for rung in rungs]))
    if rungs and (changed := code.changes(code_history(run))):
        raise UsageError(
            f"{', '.join(changed)} changed since {run} ran it, so its snapshots would play "
            "differently\nRestore that code, or accept the new by running the training's command "
            "with --changed-code continue; --snapshots 0 leaves out a sweep's curves."
        )
    return Ladder(game, rungs, solved=solved)


def located(solved: SolvedConfig, working_folder: Path | None) -> SolvedConfig:
    """Returns the keys of exact measures, with any file's path as it is from here."""
    with inputs.reading(working_folder):
        is_file = solved.solved not in ("", SOLVER)
        return solved.replace(solved=str(inputs.find(solved.solved))) if is_file else solved


def rate_ladders(
    folder: Path, pools: list[list[Ladder]], games: int, progress: bool, are_seeds: bool
) -> list[list[Row]]:
    """Makes a row for each rung of each pool of seeds. All are of one game, and have rungs.

    Last rungs that a sweep has rated keep those ratings, so that curves end on its table's rows.
    If there are none, Elo is above the first rung. `folder` keeps the matches. If the ladders
    `are_seeds` of a setting, intervals are about that setting, and not about these snapshots.
    """
    ladders = list(itertools.chain(*pools))
    rungs = [rung for ladder in ladders for rung in ladder.rungs]
    numbers = {rung.name: number for number, rung in enumerate(rungs)}
    pairings, scores, tracer = _pairings(ladders), {}, Tracer()
    with progress_bar("report", len(pairings), progress) as report:
        for done, pair in enumerate(pairings):
            game, players = ladders[0].game, [(rung.name, rung.player) for rung in pair]
            name = signature(game, pair[0].player, pair[1].player, games)
            # Openings of its own, since the fit takes matches to be independent.
            terms = MatchConfig(games=games, seed=int(name, 16), opening_plies=None)
            code = code_of(game, [rung.player for rung in pair], tracer)
            place = folder_for(code, folder / name)
            result = kept_match(place, game, players, terms, lambda *_: None, code)
            scores[numbers[pair[0].name], numbers[pair[1].name]] = result._sample()
            report(done + 1, f"{done + 1}/{len(pairings)} matches between snapshots")
    known = {numbers[each.rungs[-1].name]: each.rating[0] for each in ladders if each.rating}
    has_fit = scores and len(known) < len(rungs)
    fit = Fit(len(rungs), scores, None if known else 0, known) if has_fit else None

    steps = [_abreast(pool) for pool in pools]
    if fit is None:
        return [[_mean_cost(step) | NO_RATING for step in pool] for pool in steps]
    places = [[[numbers[rung.name] for rung in step] for step in pool] for pool in steps]

    def row(pool: int, back: int) -> Row:
        seeds = fit.elos[places[pool][-back]]
        inherited = max(each.rating[1] if each.rating else 0 for each in pools[pool])
        noise = float(np.hypot(fit.margin(places[pool][-back]), inherited))
        peers = [fit.elos[each[-back]] for each in places if len(each) >= back]
        margin = with_seeds(noise, [seeds], peers) if are_seeds else noise
        elo = with_interval("elo", (float(seeds.mean()), margin), seeds=seeds)
        return _mean_cost(steps[pool][-back]) | elo

    return [[row(n, back) for back in range(len(pool), 0, -1)] for n, pool in enumerate(steps)]


def mark_ladders(
    pools: list[list[Ladder]], solved: SolvedConfig, progress: bool, are_seeds: bool
) -> list[list[Row]]:
    """Returns the rows that `rate_ladders` does, with exact measures in place of Elo."""

    def marks(step: list[Rung]) -> np.ndarray:
        positions = solved.positions(step[0].player.adapt(pools[0][0].game), progress)
        assert positions
        return np.stack([positions._accuracy(untied(rung.player)) for rung in step], axis=1)  # type: ignore[arg-type]

    steps = [_abreast(pool) for pool in pools]
    tables = [[*map(marks, pool)] for pool in steps]  # each [measures, seeds, positions]

    def row(pool: int, back: int) -> Row:
        columns = _mean_cost(steps[pool][-back])
        for place, name in enumerate(Accuracy._fields):
            peers = [each[-back][place] for each in tables if len(each) >= back]
            table = tables[pool][-back][place]
            columns = columns | exact_columns(name, table, peers if are_seeds else None)
        return columns

    return [[row(n, back) for back in range(len(pool), 0, -1)] for n, pool in enumerate(steps)]


def _pairings(ladders: list[Ladder]) -> list[tuple[Rung, Rung]]:
    """Pairs the rungs. Among several runs, one meets only the next, and its like in the first."""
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
    """Returns the rungs that are as far along, of the seeds that have come furthest."""
    finished = [ladder for ladder in pool if ladder.is_finished]
    furthest = finished or [max(pool, key=lambda ladder: ladder.rungs[-1].cost["iteration"])]
    count = min(len(ladder.rungs) for ladder in furthest)
    places = (np.linspace(len(each.rungs) - 1, 0, count)[::-1].round() for each in furthest)
    chosen = ([each.rungs[int(n)] for n in at] for each, at in zip(furthest, places, strict=True))
    return [list(step) for step in zip(*chosen, strict=True)]


def _mean_cost(step: list[Rung]) -> Row:
    return step[0].cost if len(step) == 1 else mean_costs([rung.cost for rung in step])
