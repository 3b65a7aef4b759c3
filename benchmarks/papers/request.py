"""What the command line asks of a table, and the runs and matches that a table is made from."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any, Literal, TypeVar

import jaxgames
from experiments.study import NO_MATCHES, SEEDS, saved_match
from jaxgames import MatchResult

Size = Literal["full", "quick", "smallest"]
T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Request:
    """Runs and matches are kept in `folder`, so that the same request again resumes."""

    folder: Path
    size: Size
    seed: int
    opponents: list[str]  # at NoGo
    minutes: float  # of training for the NoGo paper's network
    simulations: int  # a move, for the shipped models
    records: str  # of 9x9 Go
    alphago: str  # a finished run of the pipeline
    level5_games: int  # against GRhino's slowest level
    faults: list[str] = dataclasses.field(default_factory=list)  # of the matches so far

    def pick(self, full: T, quick: T, smallest: T) -> T:
        """The one for this size."""
        return {"full": full, "quick": quick, "smallest": smallest}[self.size]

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
