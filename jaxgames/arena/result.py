"""What a match came to, from the first player's side."""

import collections
import dataclasses
from typing import Any, Self

import numpy as np

from jaxgames.arena.ratings import RISK, Sample, elo, score_interval
from jaxgames.arena.referee import Played
from jaxgames.arena.sequential import SequentialTest


@dataclasses.dataclass(frozen=True)
class Counts:
    """Some games' results.

    Attributes:
        games: How many were played.
        wins: The first player's.
        draws: Likewise.
        losses: Likewise.
        score: Its mean, with a half for a draw.
        distinct_games: How many differed in their moves.
    """

    games: int
    wins: int
    draws: int
    losses: int
    score: float
    distinct_games: int

    def __str__(self) -> str:
        return f"{self.score:.1%} (+{self.wins} ={self.draws} -{self.losses})"


@dataclasses.dataclass(frozen=True)
class MatchResult(Counts):
    """What a match came to, from the first player's side. Printing it gives a summary.

    Attributes:
        score: The mean of its `games`, from their `wins`, `draws` and `losses`.
        score_low: The lower end of its 95% interval.
        score_high: The upper end.
        elo: The difference in rating, or None where that is unbounded.
        elo_low: The lower end of its interval, likewise.
        elo_high: The upper end.
        counted_games: Those that the intervals and the test rest on. A game that a player repeats
            from the same side, or mirrors, counts once.
        as_first: The counts and the score of the games in which it moved first.
        as_second: Those of the others.
        endings: The games by how they ended: by the rules, resignation, time-out and so on.
        points: Its mean outcome, if some game was worth more or less than a plain win, or None.
        played: Each game's `moves` and `outcome`: those as first, and then as second.
        seconds: The time that each player took.
        timed_moves: The moves that it took that for.
        sprt: If a sequential test was asked for: its `elo0`, `elo1`, `llr` and `looks`, and as
            `accepted` "elo0", "elo1", or None if the games ran out first.
    """

    score_low: float
    score_high: float
    elo: float | None
    elo_low: float | None
    elo_high: float | None
    counted_games: int
    as_first: Counts
    as_second: Counts
    endings: dict[str, int]
    points: float | None
    played: list[Played] = dataclasses.field(repr=False)
    seconds: tuple[float, float] = dataclasses.field(repr=False)
    timed_moves: tuple[int, int] = dataclasses.field(repr=False)
    sprt: SequentialTest | None = dataclasses.field(default=None, repr=False)

    @classmethod
    def from_games(
        cls,
        played: list[Played],
        seconds: tuple[float, float],
        timed_moves: tuple[int, int],
        counted_games: int | None = None,
        sprt: SequentialTest | None = None,
    ) -> Self:
        """Sums up a match.

        Args:
            played: The games, of which `i` and `i + len(played) // 2` are a pair.
            seconds: Each player's time.
            timed_moves: Each player's moves in that time.
            counted_games: How many are no repeats. By default, mirror images are not looked for.
            sprt: The test that decided when to stop, if one did.
        """
        pairs, scores = len(played) // 2, _scores(played)
        total = _count(played, scores.ravel())
        first, second = _count(played[:pairs], scores[0]), _count(played[pairs:], scores[1])
        counted = counted_games or first.distinct_games + second.distinct_games
        low, high = score_interval(scores.mean(axis=0), counted / 2, sprt.risk if sprt else RISK)
        return cls(
            **vars(total),
            score_low=low,
            score_high=high,
            elo=elo(total.score),
            elo_low=elo(low),
            elo_high=elo(high),
            counted_games=counted,
            as_first=first,
            as_second=second,
            endings=dict(collections.Counter(game.ending for game in played)),
            points=_mean_points(played),
            played=played,
            seconds=seconds,
            timed_moves=timed_moves,
            sprt=sprt,
        )

    def pair_scores(self) -> np.ndarray:
        """Returns the mean score of each pair of games."""
        return _scores(self.played).mean(axis=0)

    def _sample(self) -> Sample:
        return Sample(self.pair_scores(), self.counted_games / 2)

    def summary(self) -> dict[str, Any]:
        """Returns the figures that a seed reproduces, ready for JSON."""
        figures = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if field.repr
        }
        if self.points is None:
            del figures["points"]
        figures |= {"sprt": vars(self.sprt)} if self.sprt else {}
        return figures | {"as_first": vars(self.as_first), "as_second": vars(self.as_second)}

    def irregular(self) -> str:
        """Returns the games that did not end by the rules, with the first that a fault ended."""
        counts = [
            f"{count} by {ending}" for ending, count in self.endings.items() if ending != "rules"
        ]
        faults = [
            game.detail for game in self.played if game.ending not in ("rules", "resignation")
        ]
        return ", ".join(counts) + (f" ({faults[0]})" if faults else "")

    def __str__(self) -> str:
        if self.elo is None:
            rating = f"above {self.elo_low:+.0f}" if self.wins else f"below {self.elo_high:+.0f}"
        else:
            rating = f"{self.elo:+.0f}, 95% interval {self.elo_low:+.0f} to {self.elo_high:+.0f}"
        interval = f"{self.score_low:.1%} to {self.score_high:.1%}"
        repeats = f"; without repeats and mirror images, {self.counted_games} count"
        repeats *= self.counted_games < self.games
        lines = {
            "score": f"{super().__str__()}, 95% interval {interval}",
            "Elo": rating,
            "points": "" if self.points is None else f"{self.points:+.3f} a game",
            "as first": self.as_first,
            "as second": self.as_second,
            "games": f"{self.games}, of which {self.distinct_games} distinct" + repeats,
            "ended": self.irregular(),
            "SPRT": self.sprt,
        }
        return "\n".join(f"{name:11}{text}" for name, text in lines.items() if text)


def _scores(played: list[Played]) -> np.ndarray:
    """Returns the first player's scores [2, pairs]: moving first, and moving second."""
    return (np.reshape([game.outcome for game in played], (2, -1)) * [[1], [-1]] + 1) / 2


def _mean_points(played: list[Played]) -> float | None:
    if all(game.points in (None, game.outcome) for game in played):
        return None
    return float(np.mean(np.reshape([game.points for game in played], (2, -1)) * [[1], [-1]]))


def _count(played: list[Played], scores: np.ndarray) -> Counts:
    return Counts(
        games=len(scores),
        wins=int(np.sum(scores == 1)),
        draws=int(np.sum(scores == 0.5)),
        losses=int(np.sum(scores == 0)),
        score=float(scores.mean()),
        distinct_games=len({(game.moves, game.seed, game.position) for game in played}),
    )
