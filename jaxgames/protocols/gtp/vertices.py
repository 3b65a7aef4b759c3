"""A game's actions as GTP's vertices."""

import re
from typing import Any, NamedTuple

import numpy as np

from jaxgames.games.placement.game import Game
from jaxgames.games.placement.notation import action_names, parse_action
from jaxgames.games.placement.state import State
from jaxgames.protocols.gtp.words import GtpError


class Vertices(NamedTuple):
    """Moves go by the game's own names. But GoGui knows only points, with no I, and row 1 below."""

    game: Game
    is_gogui: bool

    def name(self, state: State, action: int) -> str:
        """Returns the vertex of an action in `state`."""
        actions = self.game._actions
        if not self.is_gogui or action >= actions.placing:
            return actions.names[action] + "-pieces" * (actions.names[action] == "swap")
        point = int(self.game._stone(state, action).index())
        return action_names("gtp", self.game.shape)[self._turned(point)]

    def action(self, state: State, vertex: str) -> int:
        """Returns the action that a vertex names in `state`."""
        game, actions = self.game, self.game._actions
        name = vertex.lower().removesuffix("-pieces")  # Hex's swap
        is_point = re.fullmatch("[a-z][0-9]{1,2}", name)
        if not (is_point or name in map(str.lower, actions.names)):
            raise GtpError("syntax error")
        if not (is_point and self.is_gogui):
            return actions.parse(name)
        return actions.of_points[self._turned(parse_action("gtp", game.shape, name))]

    def board(self, state: State) -> str:
        """Returns the cells, from the row with the highest number down."""
        cells = state._diagram().cells.ravel()[self._turned(np.arange(self.game.num_points))]
        return "\n".join(map(" ".join, cells.reshape(self.game.shape)))

    def _turned(self, points: Any) -> Any:
        """Converts our points to GoGui's or back, so a row keeps its number and Hex its slant."""
        rows, columns = self.game.shape
        is_upside_down = self.game.notation == "a1"
        return (
            (rows - 1 - points // columns) * columns + points % columns
            if is_upside_down
            else points
        )
