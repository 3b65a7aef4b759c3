"""Positions whose truth the solver knows, and a network's error on them."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxgames
from jaxgames import training

EMPTIES, GAMES = (9, 10, 11, 12, 13, 14), 600


class Solved(NamedTuple):
    """N positions, each with its exact value [N] and its best moves [N, A], margin included."""

    game: jaxgames.Game
    states: jaxgames.State
    values: np.ndarray
    is_best: np.ndarray

    def errors(self, model: Any) -> tuple[float, float]:
        """The value's mean squared error, and the share of the policy's moves that are not best."""
        logits, values = jax.jit(type(model).batch)(model, self.game, None, self.states)
        moves = np.where(jax.vmap(self.game.legal)(self.states), logits, -np.inf).argmax(axis=1)
        is_right = self.is_best[np.arange(len(moves)), moves]
        return float(np.mean((values - self.values) ** 2)), float(1 - is_right.mean())


def solved_endgames(game: jaxgames.Game, file: Path) -> Solved:
    """From games of alpha-beta after random openings, which no arm has trained on.

    The solver's answers are kept in `file`.
    """
    key = jax.random.key(0)
    starts = training.sample_openings(game, jaxgames.agent("random"), key, GAMES, 12)
    _, moves = training.self_play(game, jaxgames.agent("alphabeta:depth=2"), key, starts, 64)
    empties = np.asarray(moves.states.empty.count())
    has_choice = np.asarray(game.moves(moves.states).count()) > 1
    fits = (empties == np.resize(EMPTIES, GAMES)) & has_choice & (moves.done.cumsum(0) == 0)
    games = np.flatnonzero(fits.any(axis=0))
    states = jax.tree.map(lambda x: np.asarray(x)[fits.argmax(axis=0)[games], games], moves.states)
    if not file.exists():
        values, is_best = [], []
        names = [game.move_name(action) for action in range(game.num_actions)]
        for number in range(len(games)):
            if number % 50 == 0:
                print(f"Solving {number + 1}/{len(games)}", file=sys.stderr)
            state = jax.tree.map(lambda leaf, n=number: leaf[n], states)
            solution = jaxgames.solve(game, state, progress=False)
            values.append(solution.value)
            is_best.append(np.isin(names, solution.best_moves))
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, values=values, is_best=is_best)
    return Solved(game, states, **np.load(file))
