"""Pictures of ratings: side by side, and against what they cost."""

import itertools
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from jaxgames.base.text import printable
from jaxgames.studies.table import Row, Table

_COSTS = {"seconds": "Seconds", "evaluations": "Network evaluations"}
_LONGEST_LABEL = 70


class Curves(NamedTuple):
    """Rows with ratings and costs, by the label of their line."""

    anchor: str
    spent: str  # ends the name of the cost axis, as in "Seconds of training"
    lines: dict[str, list[Row]]
    is_logarithmic: bool = False


def plot_strength(curves: Curves, cost: str) -> Figure | None:
    """Elo against `seconds` or `evaluations`; None if nothing has both."""
    known = {
        label: sorted((r for r in rows if None not in (r["elo"], r[cost])), key=lambda r: r[cost])
        for label, rows in curves.lines.items()
    }
    costs = [row[cost] for rows in known.values() for row in rows]
    if not any(costs):
        return None
    figure = Figure(figsize=(8, 4.2 + 0.22 * len(known)), layout="constrained")
    panel, handles = figure.subplots(), {}
    styles = itertools.cycle(itertools.product("os^Dv", range(10)))
    for (label, rows), (marker, colour) in zip(known.items(), styles, strict=False):
        if rows:
            x, elo, low, high = _columns(rows, cost, "elo", "elo_low", "elo_high")
            (handles[label],) = panel.plot(x, elo, f"{marker}-C{colour}", ms=4)
            panel.vlines(x, low, high, f"C{colour}", linewidth=0.8, alpha=0.6)
    if curves.is_logarithmic:
        # A player without a network spends no evaluations, and a logarithm has no place for 0.
        least = 10 ** np.floor(np.log10(min(filter(None, costs))))
        panel.set_xscale("log") if all(costs) else panel.set_xscale("symlog", linthresh=least)
    if cost == "evaluations":
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.set_xlabel(f"{_COSTS[cost]} {curves.spent}")
    panel.set_ylabel(_elo_axis(curves.anchor), parse_math=False)
    labels = [printable(label, _LONGEST_LABEL) for label in handles]
    legend = figure.legend(
        list(handles.values()),
        ["label"] * len(labels),
        loc="outside lower left",
        frameon=False,
        fontsize=9,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)  # a legend would drop one that starts with _
    _tidy(panel)
    return figure


def plot_ratings(table: Table) -> Figure | None:
    """Each row's rating and interval; None if no row has one yet."""
    rows = [row for row in table.rows if row["elo"] is not None]
    if not rows:
        return None
    figure = Figure(figsize=(8, min(1 + 0.32 * len(rows), 200)), layout="constrained")
    panel, (elo, low, high) = figure.subplots(), _columns(rows, "elo", "elo_low", "elo_high")
    panel.errorbar(elo, range(len(rows)), xerr=[elo - low, high - elo], fmt="o", ms=4, capsize=3)
    labels = [printable(table.label(row), _LONGEST_LABEL) for row in rows]
    panel.set_yticks(range(len(rows)), labels, parse_math=False, fontsize=9)
    panel.set_ylim(len(rows) - 0.5, -0.5)
    panel.set_xlabel(_elo_axis(table.anchor), parse_math=False)
    _tidy(panel)
    return figure


def _columns(rows: list[Row], *names: str) -> np.ndarray:
    return np.array([[row[name] for row in rows] for name in names], float)


def _elo_axis(anchor: str) -> str:
    return f"Elo above {printable(anchor, 30)}, with 95% interval"


def _tidy(panel: Axes) -> None:
    panel.grid(alpha=0.25)
    panel.spines[["top", "right"]].set_visible(False)
