"""Pictures of a table's figures: side by side, and against what they cost.

Each is one column of a paper wide. An arm has its own colour, marker and dashes, in all of them.
"""

import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from jaxgames.base.text import printable
from jaxgames.studies.table import BY_SEED, Row, Table

_COSTS = {"seconds": "Seconds", "evaluations": "Network evaluations", "flops": "FLOPs"}
_INCHES, _POINTS = 3.3, 8
_LABEL_WIDTH, _MOST_LINES = 44, 60
# Okabe and Ito's, for readers who are colour-blind. The three lengths share no factor.
_COLOURS = "#000000", "#E69F00", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9"
_MARKERS, _DASHES = "os^DvPX*", ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))


class Curves(NamedTuple):
    """Rows with figures and costs, by the label of their line, in the table's order."""

    anchor: str | None
    spent: str  # ends the name of the cost axis, as in "Seconds of training"
    lines: dict[str, list[Row]]
    line_of_row: list[int]  # for each row of the table
    is_logarithmic: bool = False


class Picture(NamedTuple):
    """A figure, and the numbers that it shows."""

    figure: Figure
    data: list[Row]


def plot_curves(curves: Curves, measure: str, cost: str) -> Picture | None:
    """Plots `elo`, `best_moves` or `value_error` against a cost, unless nothing has both."""
    names = cost, *_with_ends(measure)
    lines = {
        label: sorted(
            (row for row in rows if None not in map(row.get, names[:2])), key=lambda row: row[cost]
        )
        for label, rows in curves.lines.items()
    }
    costs = [row[cost] for rows in lines.values() for row in rows]
    if not any(costs):
        return None
    shown = {number: label for number, label in enumerate(lines) if lines[label]}
    labels = [_wrapped(label, _LABEL_WIDTH) for label in shown.values()][:_MOST_LINES]
    height = 2.5 + 0.15 * sum(1 + label.count("\n") for label in labels)
    figure = Figure(figsize=(_INCHES, height), layout="constrained")
    panel, handles = figure.subplots(), []
    for number, label in shown.items():
        x, y, low, high = np.array([[row[n] for n in names] for row in lines[label]], float).T
        handles += panel.plot(x, y, **_style(number), linewidth=1)
        panel.vlines(x, low, high, _style(number)["color"], linewidth=0.6, alpha=0.45, zorder=1)
        for row in lines[label]:
            seeds = row.get(measure + BY_SEED, [])
            panel.plot([row[cost]] * len(seeds), seeds, **_seed_style(number))
    least = min(filter(None, costs))
    if curves.is_logarithmic or max(costs) > 30 * least:
        # Neither the start of training nor a player without a network has a cost to take a log of.
        if all(costs):
            panel.set_xscale("log")
        else:
            panel.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=0.3)
        panel.xaxis.set_minor_formatter(NullFormatter())
    panel.xaxis.set_major_formatter("{x:g}" if cost == "seconds" else EngFormatter(sep=""))
    panel.set_xlabel(f"{_COSTS[cost]} {curves.spent}", fontsize=_POINTS)
    panel.set_ylabel(_title(measure, curves.anchor), parse_math=False, fontsize=_POINTS)
    if measure == "best_moves":
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    options: dict[str, Any] = {"frameon": False, "fontsize": _POINTS - 1, "handlelength": 3.5}
    legend = figure.legend(
        handles[: len(labels)], ["label"] * len(labels), loc="outside lower center", **options
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)  # a legend would drop one that starts with _
    _tidy(panel)
    data = [
        {"line": label, **_shown(row, names, measure)} for label in lines for row in lines[label]
    ]
    return Picture(figure, data)


def plot_rows(table: Table, measure: str, line_of_row: list[int]) -> Picture | None:
    """Draws each row's figure and interval, with a dot for each seed; None if no row has one."""
    names = _with_ends(measure)
    shown = [
        (row, line)
        for row, line in zip(table.full_rows, line_of_row, strict=True)
        if row.get(measure) is not None
    ]
    if not shown:
        return None
    labels = [_wrapped(table.label(row), _LABEL_WIDTH // 2) for row, _ in shown[: 10 * _MOST_LINES]]
    each = 0.1 + 0.11 * max(1 + label.count("\n") for label in labels)
    figure = Figure(figsize=(_INCHES, 0.6 + each * len(labels)), layout="constrained")
    panel = figure.subplots()
    for place, (row, line) in enumerate(shown[: len(labels)]):
        middle, low, high = np.array([row[name] for name in names], float)
        seeds = row.get(measure + BY_SEED, [])
        panel.plot(seeds, [place + 0.25] * len(seeds), **_seed_style(line))
        style: dict[str, Any] = _style(line) | {"linestyle": ""}
        panel.errorbar(
            middle,
            place,
            xerr=None if np.isnan(low) else [[middle - low], [high - middle]],
            **style,
            elinewidth=0.8,
            capsize=2,
        )
    if measure.endswith("lead"):
        panel.axvline(0, color="k", linewidth=0.6)
    panel.set_yticks(range(len(labels)), labels, parse_math=False)
    panel.set_ylim(len(labels) - 0.5, -0.5)
    panel.xaxis.set_major_locator(MaxNLocator(4))
    if measure.startswith("best_moves"):
        panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set_xlabel(_title(measure, table.anchor), parse_math=False, fontsize=_POINTS)
    _tidy(panel)
    data = [_shown(row, (*table.varying, *names), measure) for row, _ in shown]
    return Picture(figure, data)


def _with_ends(measure: str) -> tuple[str, str, str]:
    return measure, f"{measure}_low", f"{measure}_high"


def _style(number: int) -> dict[str, Any]:
    choices = {"color": _COLOURS, "marker": _MARKERS, "linestyle": _DASHES}
    return {name: each[number % len(each)] for name, each in choices.items()} | {"markersize": 3.5}


def _seed_style(number: int) -> dict[str, Any]:
    return _style(number) | {"linestyle": "", "marker": ".", "markersize": 3, "alpha": 0.55}


def _shown(row: Row, names: tuple[str, ...], measure: str) -> Row:
    """Returns the numbers that a picture shows of a row, with a column for each seed's."""
    seeds = enumerate(row.get(measure + BY_SEED, []), 1)
    return {name: row[name] for name in names} | {f"{measure}_{n}": each for n, each in seeds}


def _wrapped(label: str, width: int) -> str:
    return textwrap.fill(printable(label), width, max_lines=3, placeholder="...")


def _title(measure: str, anchor: str | None) -> str:
    return {
        "elo": _wrapped(f"Elo above {anchor}", 32),
        "elo_lead": "Lead over the baseline, in Elo",
        "best_moves": "Best moves",
        "best_moves_lead": "Lead in best moves",
        "value_error": "Squared error in value",
    }[measure]


def _tidy(panel: Axes) -> None:
    panel.grid(alpha=0.25, linewidth=0.5)
    panel.tick_params(labelsize=_POINTS - 1)
    panel.spines[["top", "right"]].set_visible(False)
