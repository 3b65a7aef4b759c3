"""A position as the page draws it: a picture, the cells to click, and the cells of each move."""

import re
from typing import Any

import jax
import numpy as np

from jaxgames.browser.server import Json
from jaxgames.core.rules import Rules
from jaxgames.games.backgammon import board as backgammon
from jaxgames.games.backgammon import drawing as backgammon_drawing
from jaxgames.games.chess import board as chess
from jaxgames.games.chess import drawing as chess_drawing
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.notation import action_names

_PROMOTIONS = {"q": "Queen", "r": "Rook", "b": "Bishop", "n": "Knight"}


def board_of(game: Rules, state: Any, viewer: int) -> Json:
    """Describes a position for the side `viewer`. Without a picture, it is text with no cells."""
    state = jax.device_get(state)
    svg: str | None
    if isinstance(state, chess.Board):
        letters = state.letters()
        svg = chess_drawing.svg(letters, "", is_turned=bool(viewer))
        cells = chess_drawing.cells(letters, is_turned=bool(viewer))
    elif isinstance(state, backgammon.Board):
        seen = state._seen(viewer)
        svg, cells = backgammon_drawing.svg(*seen), backgammon_drawing.cells(*seen[:3])
    elif hasattr(state, "_diagram"):
        diagram = state._diagram()._replace(caption="")
        svg, cells = diagram.svg(), diagram.clickable()
    else:
        svg, cells = getattr(state, "_repr_svg_", lambda: None)(), []
    return {"svg": svg, "text": game.picture(state), "cells": [cell._asdict() for cell in cells]}


def moves_of(game: Rules, state: Any, viewer: int) -> list[Json]:
    """Lists the legal moves, each with its `path`: for each click, the cells that serve."""
    legal = np.flatnonzero(game._legal_on_host(state)).tolist()
    return described(game, jax.device_get(state), legal, viewer)


def described(game: Rules, state: Any, actions: list[int], viewer: int) -> list[Json]:
    """Describes some moves in a position as `moves_of` does."""
    names = [game.move_name(action, state) for action in actions]
    if isinstance(game, Game):
        paths = _stones(game, state, actions)
    else:
        paths = [[[cell] for cell in _cells_named(state, name, viewer)] for name in names]
    is_chess = isinstance(state, chess.Board)
    return [
        {"name": name, "path": path, "label": _PROMOTIONS.get(name[4:] * is_chess, name)}
        for name, path in zip(names, paths, strict=True)
    ]


def _stones(game: Game, state: Any, actions: list[int]) -> list[list[list[str]]]:
    """Any point of a column serves for its move, and the one that the stone lands on is first."""
    names, of_points = action_names(game.notation, game.shape), np.array(game._actions.of_points)
    order = np.arange(game.num_points)
    if not game._actions.is_one_a_point:
        order = np.argsort(~np.ravel(game.moves(state).to_grid()), kind="stable")
    clicks = ([names[point] for point in order[of_points[order] == action]] for action in actions)
    return [[cells] if cells else [] for cells in clicks]


def _cells_named(state: Any, name: str, viewer: int) -> list[str]:
    if isinstance(state, backgammon.Board):
        ends = re.findall(r"(?:^|/)([0-9]+|bar|off)", name)
        is_turned = int(state.turn) != viewer
        return [str(25 - int(end)) if is_turned and end.isdigit() else end for end in ends]
    has_squares = isinstance(state, chess.Board) or hasattr(state, "_diagram")
    return re.findall("[a-z][0-9]+", name) if has_squares else []
