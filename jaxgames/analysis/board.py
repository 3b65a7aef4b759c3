"""A board on matplotlib axes, with numbers on its points."""

from collections.abc import Callable, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from jaxgames.core.game import Game
from jaxgames.core.notation import axis_labels
from jaxgames.core.state import State

_MOST_LABELS = 24


def draw_board(panel: Axes, game: Game, state: State, title: str) -> None:
    """The stones, with a dot on the last move."""
    rows, columns = game.shape
    margin = 0.0 if game.notation == "gtp" else 0.5
    ys, xs = (np.arange(-margin, side + margin - 0.5) for side in game.shape)
    panel.hlines(ys, xs[0], xs[-1], color="#444", linewidth=0.6, zorder=0)
    panel.vlines(xs, ys[0], ys[-1], color="#444", linewidth=0.6, zorder=0)
    for colour, stones in enumerate(state.by_colour()):
        for point in np.flatnonzero(stones.to_grid()):
            _disc(panel, game, int(point), "kw"[colour], edge="k")
    if 0 <= state.last < game.num_points:
        panel.add_patch(Circle(_place(game, int(state.last)), 0.12, color="#d33", zorder=3))
    row_labels, column_labels = axis_labels(game.notation, game.shape)
    panel.set_xticks(range(columns), column_labels, fontsize=8)
    panel.set_yticks(range(rows), row_labels, fontsize=8)
    panel.set(xlim=(-0.7, columns - 0.3), ylim=(rows - 0.3, -0.7), aspect="equal")
    panel.set_facecolor("#e6c987" if game.notation == "gtp" else "#8dbf96")
    panel.set_title(title, fontsize=10)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)


def draw_numbers(
    panel: Axes,
    game: Game,
    numbers: np.ndarray,
    shades: np.ndarray,
    colours: str,
    label: Callable[[float], str],
) -> None:
    """A square, shaded in [0, 1], on each point that has a number. The highest are labelled."""
    known = np.flatnonzero(~np.isnan(numbers))
    for rank, action in enumerate(known[np.argsort(-numbers[known], kind="stable")].tolist()):
        if action == game.num_points:
            panel.set_xlabel(f"pass: {label(numbers[action])}", fontsize=9)
            continue
        x, y = _place(game, action)
        colour = matplotlib.colormaps[colours](shades[action])
        panel.fill(
            [x - 0.44, x + 0.44, x + 0.44, x - 0.44],
            [y - 0.4, y - 0.4, y + 0.4, y + 0.4],
            color=colour,
            lw=0,
        )
        if rank < _MOST_LABELS or game.num_points <= 81:
            ink = "w" if sum(colour[:3]) < 1.4 else "k"
            _text(panel, game, action, label(numbers[action]), ink, bold=rank == 0)


def draw_variation(panel: Axes, game: Game, state: State, variation: Sequence[int]) -> None:
    """Numbered stones. Passes, and moves on a point that shows another, are listed below."""
    taken = set(np.flatnonzero((~state.empty).to_grid()).tolist()) | {game.num_points}
    listed = []
    for number, action in enumerate(variation, 1):
        colour = (int(state.turn) + number - 1) % 2
        if action in taken:
            listed.append(f"{number}: {game.move_name(action)}")
        else:
            _disc(panel, game, action, "kw"[colour], edge="#d33")
            _text(panel, game, action, str(number), "wk"[colour], bold=True)
        taken.add(action)
    panel.set_xlabel(", ".join(listed), fontsize=9)


def _place(game: Game, action: int) -> tuple[int, int]:
    return action % game.shape[1], action // game.shape[1]


def _disc(panel: Axes, game: Game, action: int, fill: str, edge: str) -> None:
    panel.add_patch(
        Circle(_place(game, action), 0.45, facecolor=fill, edgecolor=edge, linewidth=0.8, zorder=2)
    )


def _text(panel: Axes, game: Game, action: int, text: str, ink: str, bold: bool) -> None:
    size = min(12, 5.5 + 22 / max(game.shape))
    weight = "bold" if bold else "normal"
    panel.text(
        *_place(game, action),
        text,
        color=ink,
        fontsize=size,
        fontweight=weight,
        ha="center",
        va="center_baseline",
        zorder=4,
    )
