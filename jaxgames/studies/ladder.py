"""Rates the snapshots of runs against each other, since a fixed opponent soon loses every game."""

import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxgames.arena.cached import kept_match, signature
from jaxgames.arena.match import MatchConfig
from jaxgames.arena.players import Player, agent
from jaxgames.arena.ratings import fit_pooled
from jaxgames.arena.saving import load_match
from jaxgames.base.errors import DamagedError, UsageError
from jaxgames.base.progress import progress_bar
from jaxgames.core.game import Game
from jaxgames.models.loading import load, snapshots_of
from jaxgames.runs.config import make_game
from jaxgames.runs.folder import saved_values
from jaxgames.runs.metrics import read_metrics
from jaxgames.studies.standings import COSTS, NO_RATING, rating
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
    matches: Sequence[Path] = ()  # of the last rung, against a sweep's opponents


def read_ladder(run: Path, most: int, trust: bool) -> Ladder:
    """Up to `most` snapshots, evenly spread from the first to the last."""
    values = saved_values(run, trust)
    rows = [dict.fromkeys(("iteration", *COSTS), 0), *read_metrics(run)]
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
        cost = {name: round(rows[iteration][name], 3) for name in ("iteration", *COSTS)}
        player = agent(values["evaluation.agent"], model=model)
        rungs.append(Rung(f"{run.name}@{iteration}", player, cost))
    return Ladder(make_game(values["game"], {}), rungs)


def rate_ladders(
    folder: Path, pools: list[list[Ladder]], games: int, progress: bool
) -> list[list[Row]]:
    """For each pool of seeds, a row for each rung. All are of one game, and have rungs.

    Elo is above a sweep's first opponent, or else above the first rung. `folder` keeps the matches.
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
            result = kept_match(folder / name, game, players, terms, lambda *_: None)
            scores[numbers[pair[0].name], numbers[pair[1].name]] = result.pair_scores()
            report(done + 1, f"{done + 1}/{len(pairings)} matches between snapshots")
    opponents = max(len(ladder.matches) for ladder in ladders)
    for ladder in ladders:
        for opponent, match in enumerate(ladder.matches, len(rungs)):
            scores[numbers[ladder.rungs[-1].name], opponent] = load_match(match).pair_scores()

    steps = [_abreast(pool) for pool in pools]
    members = [[numbers[rung.name] for rung in step] for step in itertools.chain(*steps)]
    anchor = len(rungs) if opponents else 0
    fits = fit_pooled(len(rungs) + opponents, scores, anchor, members) if scores else []
    ratings = itertools.chain(itertools.starmap(rating, fits), itertools.repeat(NO_RATING))
    return [[_mean_cost(step) | next(ratings) for step in pool] for pool in steps]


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
    finished = [ladder for ladder in pool if ladder.matches]
    furthest = finished or [max(pool, key=lambda ladder: ladder.rungs[-1].cost["iteration"])]
    count = min(len(ladder.rungs) for ladder in furthest)
    places = (np.linspace(len(each.rungs) - 1, 0, count)[::-1].round() for each in furthest)
    chosen = ([each.rungs[int(n)] for n in at] for each, at in zip(furthest, places, strict=True))
    return [list(step) for step in zip(*chosen, strict=True)]


def _mean_cost(step: list[Rung]) -> Row:
    if len(step) == 1:
        return step[0].cost
    return {name: float(np.mean([rung.cost[name] for rung in step])) for name in step[0].cost}
