"""What the command line asks of a table, and the runs and matches that a table is made from."""

import dataclasses
import hashlib
import json
import tomllib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

import jaxgames
from experiments.study import NO_MATCHES, SEEDS, saved_match
from jaxgames import MatchResult, UsageError

Size = Literal["paper", "full", "quick", "smallest"]
T = TypeVar("T")


class Trained(NamedTuple):
    """One cell of a sweep, as its folder has it."""

    folder: Path
    config: dict[str, Any]  # with a table for each section
    metrics: list[dict[str, Any]]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """From a run's folder."""
        config, lines = ((folder / name).read_text() for name in ("config.toml", "metrics.jsonl"))
        return cls(folder, tomllib.loads(config), [*map(json.loads, lines.splitlines())])


@dataclasses.dataclass(frozen=True)
class Request:
    """Runs and matches are kept in `folder`, so that the same request again resumes."""

    folder: Path
    size: Size
    seed: int
    opponents: Sequence[str] = ("uct",)  # at NoGo
    go_opponents: Sequence[str] = ()
    records: str = ""  # of 9x9 Go
    alphago: str = "go9"  # a finished run of the pipeline
    othello_opponent: str = ""
    faults: list[str] = dataclasses.field(default_factory=list)  # of the matches so far

    def pick(self, full: T, quick: T, smallest: T) -> T:
        """The one for this size. A table without a size `paper` of its own is at its full size."""
        return {"quick": quick, "smallest": smallest}.get(self.size, full)

    def train(self, preset: str, overrides: dict[str, Any]) -> Any:
        """A run without evaluation matches."""
        overrides = {"seed": self.seed, **NO_MATCHES, **overrides}
        out = (
            self.folder / f"{preset}-{short_hash(json.dumps([overrides], sort_keys=True).encode())}"
        )
        return jaxgames.train(preset, overrides, out=out)

    def train_seeds(self, preset: str, overrides: dict[str, Any]) -> list[Any]:
        """Runs with this seed and the next two."""
        return [self.train(preset, overrides | {"seed": self.seed + more}) for more in SEEDS]

    def sweep(self, config: Any, grid: dict[str, Any]) -> list[list[Trained]]:
        """For this seed and each of the next two, the runs in the grid's order."""
        grid = grid | {"seed": [self.seed + more for more in SEEDS], "evaluation.every": 0}
        with warnings.catch_warnings():  # a fixed opponent would lose every game, so it rates none
            warnings.filterwarnings("ignore", "random is too")
            out = self.folder / "sweep"
            result = jaxgames.sweep(config, grid, out=out, opponents=["random"], games=2)
        if result.failures:
            raise UsageError(str(result))
        runs = [Trained.read(out / cell["run"]) for cell in result.cells]
        return [[run for run in runs if run.config["seed"] == seed] for seed in grid["seed"]]

    def round_robin(
        self, run: Trained, players: dict[str, Any], games: int, anchor: str | None = None
    ) -> dict[str, tuple[float, float]]:
        """Gives each player's Elo above the anchor, and its half-width, in a run's game."""
        game, seed = jaxgames.make(run.config["game"]), run.config["seed"]
        out = self.folder / f"seed={seed}"
        result = jaxgames.tournament(game, players, games, anchor=anchor, seed=seed, out=out)
        return {each.name: (each.elo, each.elo_high - each.elo) for each in result.standings}

    def match(self, game: str, first: str, second: str, games: int, **terms: Any) -> MatchResult:
        """Notes any game that an engine lost by a fault, which is no sign of strength."""
        rules, terms = jaxgames.make(game), {"seed": self.seed, **terms}
        result = saved_match(self.folder, rules, first, second, games=games, **terms)
        if result.endings.keys() - {"rules", "resignation"}:
            self.faults.append(f"Games against `{second}` ended {result.irregular()}.")
        return result


def short_hash(data: bytes) -> str:
    """Ten hex digits, to name a folder by what decides its content."""
    return hashlib.sha256(data).hexdigest()[:10]
