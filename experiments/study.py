"""What the studies share: their seeds, an interval over them, and how results are written."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import stats

import jaxgames
from jaxgames import MatchResult

SEEDS = (0, 1, 2)
NO_MATCHES = {"evaluation.every": 0, "evaluation.final_games": 0}


def train(preset: str, overrides: dict[str, Any]) -> list[Any]:
    """A run for each seed, under runs/, where a study resumes."""
    return [jaxgames.train(preset, {**overrides, "seed": seed}) for seed in SEEDS]


def match(run: Any, first: str, second: str, games: int) -> MatchResult:
    """Kept in the run's folder, and played only once. RUN in an agent stands for that folder."""
    specs = (spec.replace("RUN", str(run.folder)) for spec in (first, second))
    game, seed = jaxgames.make(run.config["game"]), run.config["seed"]
    return saved_match(run.folder / "matches", game, *specs, games=games, seed=seed)


def saved_match(
    folder: Path,
    game: jaxgames.Game,
    *specs: str,
    games: int,
    seed: int = 0,
    opening_plies: int | None = None,
) -> MatchResult:
    """A match between two agents, which is kept under `folder` and played only once."""
    # An engine gets a process for each game, so that the other side has one large batch.
    # It gets an hour for a move, since a win on time says nothing of strength.
    engine = {"processes": games, "timeout": 3600.0}
    players = [
        jaxgames.agent(spec, **(engine if spec.startswith("gtp:") else {})) for spec in specs
    ]
    terms = {"seed": seed, "opening_plies": opening_plies, "names": specs}
    return jaxgames.cached_match(game, *players, games, folder=folder, **terms)


def mean_interval(samples: ArrayLike, noise: ArrayLike = 0) -> np.ndarray:
    """Returns the mean of samples [N, ...] and the ends of Student's 95% interval, as [3, ...].

    Samples may agree by luck, so the half-width is at least the `noise` that their games leave.
    """
    samples = np.asarray(samples, float)
    margin = np.maximum(stats.t.ppf(0.975, len(samples) - 1) * stats.sem(samples), noise)
    return np.array([samples.mean(axis=0) + sign * margin for sign in (0, -1, 1)])


def score_noise(score: ArrayLike, games: ArrayLike) -> np.ndarray:
    """Returns the half-width that so many games leave for their score, if none is a draw."""
    return stats.norm.ppf(0.975) * np.sqrt(np.multiply(score, np.subtract(1, score)) / games)


def leads(samples: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each arm's lead over the first [arms, ...], and the half-width [...] of their 95% intervals.

    The samples are [arms, seeds, ...]. Three seeds say little about one arm's variance, so all arms
    pool theirs, less what a seed does to them all: an analysis of variance with seeds as blocks.
    """
    samples = np.asarray(samples, float)
    (arms, seeds), means = samples.shape[:2], samples.mean(axis=1)
    rest = samples - means[:, None] - samples.mean(axis=0) + means.mean(axis=0)
    freedom = (arms - 1) * (seeds - 1)
    variance = (rest**2).sum(axis=(0, 1)) / freedom
    return means - means[0], stats.t.ppf(0.975, freedom) * np.sqrt(2 * variance / seeds)


def over_seeds(scores: ArrayLike, games: ArrayLike = np.inf) -> np.ndarray:
    """Does as `mean_interval` for scores [seeds, ...] from 0 to 1, each of so many `games`."""
    scores = np.asarray(scores, float)
    noise = score_noise(scores.mean(axis=0).clip(0, 1), len(scores) * np.asarray(games))
    return mean_interval(scores, noise).clip(0, 1).round(4)


def draw_band(
    panel: Axes,
    x: ArrayLike,
    scores: ArrayLike,
    label: str,
    style: str = "-",
    games: ArrayLike = np.inf,
) -> None:
    """Draws a curve of scores [seeds, len(x)], with its interval."""
    mean, low, high = over_seeds(scores, games)
    (line,) = panel.plot(x, mean, style, label=label, ms=4)
    panel.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    panel.grid(alpha=0.25)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A table with Unix line ends."""
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
