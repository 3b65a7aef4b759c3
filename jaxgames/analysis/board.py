"""A board on matplotlib axes, with numbers on its points."""

from collections.abc import Callable, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle

from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_MOST_LABELS = 24
_BACKGROUNDS = {"a1": "#8dbf96", "columns": "#b5cdf0"}
_SQUARE = np.array([-0.44 - 0.4j, 0.44 - 0.4j, 0.44 + 0.4j, -0.44 + 0.4j])
_HEXAGON = 0.52j * np.exp(1j * np.pi / 3 * np.arange(6))

Place = tuple[float, float]


def draw_board(panel: Axes, game: Game, state: State, title: str) -> None:
    """Draws the stones, with a dot on the last move."""
    diagram, (rows, columns) = state._diagram(), game.shape
    lines, inks, widths = zip(*diagram.lines(), strict=True)
    segments = [np.column_stack([line.real, line.imag]) for line in lines]
    panel.add_collection(
        LineCollection(segments, colors=inks, linewidths=0.6 * np.array(widths), zorder=0)
    )
    places = _places(game, state)
    for colour, stones in enumerate(state.by_colour()):
        for point in np.flatnonzero(stones.to_grid()):
            _disc(panel, places[point], "kw"[colour], edge="k")
    if diagram.last >= 0:
        panel.add_patch(Circle(places[diagram.last], 0.12, color="#d33", zorder=3))
    for place, label in diagram.labels():
        panel.text(place.real, place.imag, label, fontsize=8, ha="center", va="center")
    right, bottom = places[rows * columns - 1]
    panel.set(
        xlim=(-1.5, right + 0.7), ylim=(bottom + 0.7, -1.5), xticks=[], yticks=[], aspect="equal"
    )
    panel.set_facecolor(_BACKGROUNDS.get(game.notation, "#e6c987"))
    panel.set_title(title, fontsize=10)
    panel.spines[:].set_visible(False)


def draw_numbers(
    panel: Axes,
    game: Game,
    state: State,
    numbers: np.ndarray,
    shades: np.ndarray,
    colours: str,
    label: Callable[[float], str],
) -> None:
    """Draws a tile, shaded in [0, 1], for each action with a number, and labels the highest."""
    known, places, listed = np.flatnonzero(~np.isnan(numbers)), _places(game, state), []
    tile = _HEXAGON if game.notation == "hex" else _SQUARE
    for rank, action in enumerate(known[np.argsort(-numbers[known], kind="stable")].tolist()):
        if (point := int(game._stone(state, action).index())) == game.num_points:
            listed.append(f"{game.move_name(action)}: {label(numbers[action])}")
            continue
        (x, y), colour = places[point], matplotlib.colormaps[colours](shades[action])
        panel.fill(x + tile.real, y + tile.imag, color=colour, lw=0)
        if rank < _MOST_LABELS or game.num_points <= 81:
            ink = "w" if sum(colour[:3]) < 1.4 else "k"
            _text(panel, game, places[point], label(numbers[action]), ink, bold=rank == 0)
    panel.set_xlabel(", ".join(listed), fontsize=9)


def draw_variation(panel: Axes, game: Game, state: State, variation: Sequence[int]) -> None:
    """Draws numbered stones, and lists below the moves that have no free point to show on."""
    taken = set(np.flatnonzero((~state.empty).to_grid()).tolist()) | {game.num_points}
    places, listed = _places(game, state), []
    for number, action in enumerate(variation, 1):
        colour, point = int(state.turn), int(game._stone(state, action).index())
        if point in taken:
            listed.append(f"{number}: {game.move_name(action)}")
        else:
            _disc(panel, places[point], "kw"[colour], edge="#d33")
            _text(panel, game, places[point], str(number), "wk"[colour], bold=True)
        taken.add(point)
        state = game.step(state, action)
    panel.set_xlabel(", ".join(listed), fontsize=9)


def _places(game: Game, state: State) -> list[Place]:
    diagram = state._diagram()
    return [(z.real, z.imag) for z in (diagram.place(*at) for at in np.ndindex(game.shape))]


def _disc(panel: Axes, place: Place, fill: str, edge: str) -> None:
    panel.add_patch(Circle(place, 0.45, facecolor=fill, edgecolor=edge, linewidth=0.8, zorder=2))


def _text(panel: Axes, game: Game, place: Place, text: str, ink: str, bold: bool) -> None:
    size = min(12, 5.5 + 22 / max(game.shape)) * (0.75 if game.notation == "hex" else 1)
    weight = "bold" if bold else "normal"
    panel.text(
        *place,
        text,
        color=ink,
        fontsize=size,
        fontweight=weight,
        ha="center",
        va="center_baseline",
        zorder=4,
    )
