"""What an agent thinks of a position, as the page shows it."""

from typing import Any

import jax
import numpy as np

from jaxgames.analysis.views import PositionView
from jaxgames.base import programs
from jaxgames.browser.board import described
from jaxgames.browser.server import Json
from jaxgames.core.branches import afterstate
from jaxgames.core.rules import Rules

# The fields of a view that have a number for each move, with their titles.
_COLUMNS = {
    "policy": "Policy",
    "visits": "Visits",
    "values": "Value",
    "successor_values": "Value network",
    "network_values": "Search by the network",
    "rollout_values": "Search by rollouts",
}


def thoughts_of(game: Rules, state: Any, view: PositionView, viewer: int) -> Json:
    """Returns the value, the best line, and the numbers of each legal move, the best first."""
    columns = {name: getattr(view, name) for name in _COLUMNS if getattr(view, name) is not None}
    legal = np.flatnonzero(game._legal_on_host(state))
    weights = view.policy + (0 if view.visits is None else view.visits)
    order = legal[
        np.lexsort((-np.nan_to_num(view.values[legal], nan=-2), -weights[legal]))
    ].tolist()
    numbers = [
        {name: None if np.isnan(x[action]) else float(x[action]) for name, x in columns.items()}
        for action in order
    ]
    moves = described(game, jax.device_get(state), order, viewer)
    return {
        "value": f"{view.value:+.2f} for {game.sides[int(state.turn)]}",
        "columns": [[name, _COLUMNS[name]] for name in columns],
        "moves": [move | row for move, row in zip(moves, numbers, strict=True)],
        "line": _best_line(game, state, view.variation, viewer),
    }


def _best_line(game: Rules, state: Any, actions: list[int], viewer: int) -> list[Json]:
    line = []
    for action in actions:
        # A learnt model's line may leave the rules.
        if not game._legal_on_host(state)[action]:
            break
        line += described(game, jax.device_get(state), [action], viewer)
        state = programs.run(afterstate, game, state, action)
    return line
