"""A sequential probability ratio test on pairs of games, as Stockfish's fishtest runs it.

It is the generalised test on the five results of a pair (Van den Bergh, "A simple formula for the
GSPRT"): each hypothesis is the likeliest distribution of those that has its mean score.
"""

import dataclasses
import math
from typing import Any, Literal, Self

import numpy as np
import scipy

from jaxgames.arena.ratings import RISK, Sample
from jaxgames.base.errors import UsageError

ERROR = 0.05  # the chance of accepting either hypothesis when the other is true
BOUND = math.log((1 - ERROR) / ERROR)

_SCORES = np.linspace(0, 1, 5)
_UNSEEN = 1e-3  # pairs with each result, so that every mean stays possible


@dataclasses.dataclass(frozen=True)
class SequentialTest:
    """Whether the first player leads by `elo1` rather than by `elo0`."""

    elo0: float
    elo1: float
    llr: float = 0.0  # the logarithm of the ratio of their likelihoods
    accepted: Literal["elo0", "elo1"] | None = None
    looks: int = 0  # how often it has been asked

    @property
    def risk(self) -> float:
        """The chance that an interval at this look may miss. Those of all looks sum to 5%."""
        return RISK / max(self.looks * (self.looks + 1), 1)

    @classmethod
    def between(cls, bounds: Any) -> Self:
        """Returns the test before any game, from its two bounds in Elo."""
        try:
            elo0, elo1 = map(float, bounds.split(",") if isinstance(bounds, str) else bounds)
        except (TypeError, ValueError):
            elo0 = elo1 = math.nan
        if not -1000 <= elo0 < elo1 <= 1000:
            raise UsageError(
                f"sprt should be two rising Elo within 1,000 of 0, such as 0,20, not {bounds!r}"
            )
        return cls(elo0, elo1)

    def after(self, sample: Sample, looks: int = 1) -> Self:
        """Returns the test as it stands after all the pairs so far, and so many `looks`."""
        tallies = np.bincount(np.rint(4 * sample.scores).astype(int), minlength=5)
        counts = tallies * sample.share + _UNSEEN
        llr = _log_likelihood(counts, self.elo1) - _log_likelihood(counts, self.elo0)
        accepted: Any = "elo1" if llr >= BOUND else "elo0" if llr <= -BOUND else None
        return dataclasses.replace(self, llr=llr, accepted=accepted, looks=looks)

    def __str__(self) -> str:
        lower, higher = f"{self.elo0:+g}", f"{self.elo1:+g}"
        verdicts = {
            "elo0": f"accepts {lower} Elo over {higher}",
            "elo1": f"accepts {higher} Elo over {lower}",
            None: f"cannot yet tell {lower} Elo from {higher}",
        }
        return (
            f"{verdicts[self.accepted]}: LLR {self.llr:+.2f}, bounds {-BOUND:.2f} and {BOUND:+.2f}"
        )


def _log_likelihood(counts: np.ndarray, elo: float) -> float:
    """Returns that of the likeliest shares with this mean, up to a constant."""
    gaps = _SCORES - 1 / (1 + 10 ** (-elo / 400))
    ends = -(1 - 1e-12) / gaps[[-1, 0]]
    multiplier = scipy.optimize.brentq(lambda m: counts @ (gaps / (1 + m * gaps)), *ends)
    return float(-counts @ np.log1p(multiplier * gaps))
