"""A table of our figures beside the published ones, and how it reads."""

import dataclasses
from typing import Any, NamedTuple, Self

from tabulate import tabulate

from jaxgames import MatchResult


class Row(NamedTuple):
    """One figure. `low` and `high` bound its 95% interval, unless it is exact."""

    measure: str
    published: str
    value: float | str
    low: float | None = None
    high: float | None = None
    style: str = ".1%"  # a format spec for the three numbers

    @classmethod
    def of_match(cls, measure: str, published: str, result: MatchResult) -> Self:
        """The first player's score."""
        measure = f"{measure}, {result.games} games"
        if result.distinct_games < result.games:
            measure += f" ({result.distinct_games} distinct)"
        return cls(measure, published, result.score, result.score_low, result.score_high)

    def cells(self) -> list[str]:
        """The measure, our figure, its interval, and the published figure."""
        ours = self.value if isinstance(self.value, str) else format(self.value, self.style)
        bounds = [format(end, self.style) for end in (self.low, self.high) if end is not None]
        return [self.measure, ours, " to ".join(bounds), self.published]


@dataclasses.dataclass(frozen=True)
class Table:
    """`notes` say what was run, and how that differs from the source."""

    title: str
    rows: list[Row]
    notes: list[str]
    yardstick: str = "Published"  # what heads the last column

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Undoes `to_json`."""
        return cls(**values | {"rows": [Row(**row) for row in values["rows"]]})

    def to_json(self) -> dict[str, Any]:
        """As plain values."""
        return vars(self) | {"rows": [row._asdict() for row in self.rows]}

    def __str__(self) -> str:
        """Markdown, padded so that it reads in a terminal too."""
        header = "Measure", "Ours", "95% interval", self.yardstick
        columns = 3 + any(row.published for row in self.rows)
        cells = [row.cells()[:columns] for row in self.rows]
        grid = tabulate(cells, header[:columns], "github", disable_numparse=True)
        return "\n\n".join([f"## {self.title}", grid, "\n".join(f"- {n}" for n in self.notes)])
