"""An agent's view of one position, as boards side by side."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxgames.analysis.board import draw_board, draw_numbers, draw_variation
from jaxgames.analysis.views import PositionView
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_MOST_BARS = 12


def draw_position(game: Any, state: Any, view: PositionView) -> Figure:
    """Draws four boards, or for `alphago` the six of the paper's Figure 5, in its order."""
    has_parts = view.network_values is not None or view.rollout_values is not None
    columns, side = 2 + has_parts, 3.2 + 0.19 * max(game.shape)
    height = 2 * side * max(0.5, game.shape[0] / max(game.shape)) + 1.4  # with the captions
    figure = Figure(figsize=(columns * side, height), layout="constrained")
    panels = list(figure.subplots(2, columns).flat)
    if has_parts:
        *parts, policy, visits, variation = panels
        shown = {
            "Value network on each successor": view.successor_values,
            "Search with the value network alone": view.network_values,
            "Search with rollouts alone": view.rollout_values,
        }
        for panel, (title, values) in zip(parts, shown.items(), strict=True):
            scale = "switched off" if values is None else "-100 to 100"
            _draw_values(panel, game, state, f"{title}: {scale}", values)
    else:
        policy, panel, visits, variation = panels
        title = "Value of each move for the mover, from -100 to 100"
        _draw_values(panel, game, state, title, view.values)

    likely = view.policy >= min(0.005, view.policy.max())
    _draw_amounts(policy, game, state, "Policy, in percent", 100 * view.policy * likely, "Blues")
    if view.visits is None:
        draw_board(visits, game, state, "No visits: this agent grows no tree")
    elif has_parts:
        shares = 100 * view.visits / view.visits.sum()
        _draw_amounts(visits, game, state, "Share of the visits, in percent", shares, "Purples")
    else:
        _draw_amounts(visits, game, state, "Visits", view.visits, "Purples")
    draw_board(variation, game, state, "Principal variation")
    draw_variation(variation, game, state, view.variation)
    return figure


def draw_moves(game: Any, state: Any, view: PositionView) -> Figure:
    """Draws a position without stones as its own text, beside bars for its likeliest moves."""
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    board, *panels = figure.subplots(1, 3, width_ratios=[1.5, 1, 1])
    text = "\n".join(
        textwrap.fill(line, 44, drop_whitespace=False)
        for line in game.picture(state).split("\n")[:24]
    )
    board.text(0, 1, text[:1000], family="monospace", va="top", parse_math=False)
    board.axis("off")
    weights = view.policy if view.visits is None else view.visits + view.policy
    legal = np.flatnonzero(game.legal(state))
    shown = legal[np.argsort(-weights[legal], kind="stable")][:_MOST_BARS]
    names = [game.move_name(action, state) for action in shown]
    for panel, title, amounts in zip(
        panels, ("Policy", "Value for the mover"), (view.policy, view.values), strict=True
    ):
        panel.barh(names, np.nan_to_num(amounts[shown]))
        panel.set_title(title, fontsize=10)
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_values(
    panel: Axes, game: Game, state: State, title: str, values: np.ndarray | None
) -> None:
    draw_board(panel, game, state, title)
    if values is not None:
        draw_numbers(
            panel, game, state, values, 0.5 + 0.4 * values, "RdBu", lambda v: str(round(100 * v))
        )


def _draw_amounts(
    panel: Axes, game: Game, state: State, title: str, amounts: np.ndarray, colours: str
) -> None:
    draw_board(panel, game, state, title)
    shown, shades = np.where(amounts > 0, amounts, np.nan), 0.1 + 0.8 * amounts / amounts.max()
    draw_numbers(panel, game, state, shown, shades, colours, lambda amount: f"{amount:.0f}")
