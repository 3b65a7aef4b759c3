"""A run's learning curve: its score against the fixed opponent, and its losses."""

import itertools
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from jaxgames.arena.result import MatchResult
from jaxgames.base.plotting import save_picture

_Curves = tuple[str, list[dict[str, Any]], list[str]]  # a panel's title, rows and metrics


def plot_learning_curve(
    path: Path, rows: list[dict[str, Any]], pairing: str, final: MatchResult | None
) -> None:
    """Writes a PNG. `pairing` says who played whom."""
    curves = _by_stage(rows) if "stage" in rows[-1] else _by_metric(rows)
    has_score = bool(final or not curves or any("score" in row for row in rows))
    widths = [5.0] * has_score + [3.2] * len(curves)
    figure = Figure(figsize=(sum(widths), 3.6), layout="constrained")
    (panels,) = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)
    if has_score:
        _plot_score(panels[0], rows, pairing, final)
        panels[0].set_xlim(0, 1.04 * len(rows))
    for panel, (title, part, names) in zip(panels[int(has_score) :], curves, strict=True):
        for name in names:
            _plot(panel, part, name, marker="." if len(part) < 20 else "", label=_words(name))
        if len(names) > 1:
            panel.legend(frameon=False, fontsize=8)
        panel.set_title(title, fontsize=10)
        panel.set_xlim(part[0]["iteration"] - 1, part[-1]["iteration"] + 0.04 * len(part))
    for panel in panels:
        panel.set_xlabel("iteration")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    save_picture(figure, path)


def _by_metric(rows: list[dict[str, Any]]) -> list[_Curves]:
    last = rows[-1]
    losses = [name for name in last if name.endswith("_loss") and not name.startswith("held_out")]
    marked = [row for row in rows if "best_moves" in row]
    return [(_words(name), marked, [name]) for name in ("best_moves", "value_error") if marked] + [
        (_words(name), rows, [each for each in (name, f"held_out_{name}") if each in last])
        for name in [*(losses or ["loss"]), "held_out_accuracy"]
        if name in last
    ]


def _by_stage(rows: list[dict[str, Any]]) -> list[_Curves]:
    """Picks, for each stage that learns, the first kind of figure that it logs."""
    curves = []
    for stage, group in itertools.groupby(rows, lambda row: row["stage"]):
        part = list(group)
        for kind in "held_out_accuracy", "pool_score", "policy_loss", "value_loss":
            if names := [name for name in part[-1] if name.endswith(kind)]:
                curves.append((f"{stage}: {_words(kind)}", part, names))
                break
    return curves


def _words(name: str) -> str:
    return name.replace("held_out", "held-out").replace("_", " ")


def _plot_score(
    panel: Axes, rows: list[dict[str, Any]], pairing: str, final: MatchResult | None
) -> None:
    scored = [row for row in rows if "score" in row]
    if scored:
        _plot(panel, scored, "score", marker="o", label="in training, with 95% interval")
        columns = (
            [row[name] for row in scored] for name in ("iteration", "score_low", "score_high")
        )
        panel.fill_between(*columns, alpha=0.15)  # type: ignore[arg-type]
    if final:
        bars = [[max(0, final.score - final.score_low)], [max(0, final.score_high - final.score)]]
        label = f"final, {final.games} games"
        panel.errorbar(len(rows), final.score, bars, fmt="D", color="C3", capsize=4, label=label)
    if scored or final:
        panel.legend(loc="best", frameon=False, fontsize=9)
    panel.set_title(pairing, fontsize=10, parse_math=False, wrap=True)
    panel.set(ylim=(-0.03, 1.03), ylabel="score")
    panel.yaxis.set_major_formatter(PercentFormatter(1))


def _plot(panel: Axes, rows: list[dict[str, Any]], name: str, **style: Any) -> None:
    known = [row for row in rows if row.get(name) is not None]
    panel.plot([row["iteration"] for row in known], [row[name] for row in known], **style)
