"""The contract that every game keeps, as a check for those who write their own."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.frozen import repeat, take
from jaxgames.core.game import Game
from jaxgames.core.sampling import MASKED, choose
from jaxgames.core.state import State
from jaxgames.core.symmetry import permutations, permute_planes

__all__ = ["check_game"]


def check_game(game: Game, games: int = 64, seed: int = 0) -> None:
    """Plays random games, and raises AssertionError at the first broken promise.

    It checks what searches and learners rely on. It cannot know whether the rules are the ones
    that you meant: compare them with a plain implementation for that.
    """
    start = game.init()
    _check_types(game, start)
    orders = permutations(game.symmetries, game.shape, game.num_actions)
    orders = orders[(1 + np.arange(games)) % len(orders)]
    grids = (grid.ravel()[orders[:, : game.num_points]] for grid in game.start())
    images = jax.vmap(game.setup)(*(grid.reshape(games, *game.shape) for grid in grids))
    states, moves = repeat(start, games), np.zeros((games, 0), int)
    play = jax.jit(jax.vmap(_play_and_check, (None, 0, 0, 0, 0)))

    for ply in range(game.max_plies + 1):
        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), ply), games)
        after, images, actions, promises = play(game, keys, states, images, orders)
        for promise, is_kept in promises.items():
            if not np.all(is_kept):
                lane = int(np.argmin(is_kept))
                played = " ".join(map(game.move_name, moves[lane, : states.ply[lane]]))
                raise AssertionError(
                    f"{game.name} breaks a promise: {promise}\n"
                    f"after the moves: {played or 'none'}\n{take(states, lane)}"
                )
        if states.over.all():
            break
        states, moves = after, np.column_stack([moves, actions])

    finals = jax.vmap(game.playout, (0, None))(keys, start)
    if not (finals.over & ~finals.forfeited).all():
        raise AssertionError(f"{game.name} breaks a promise: a playout ends the game")


def _check_types(game: Game, start: State) -> None:
    stone = start.empty.first()
    after = jax.eval_shape(game.play, start, stone)
    before, after = (jax.tree.map(lambda x: (x.shape, x.dtype.name), s) for s in (start, after))
    if jax.tree.flatten(before) != jax.tree.flatten(after):
        raise AssertionError(
            f"{game.name} breaks a promise: `play` keeps a state's shapes and dtypes\n"
            f"notes before: {before.notes}\nnotes after: {after.notes}"
        )


def _play_and_check(
    game: Game, key: Array, state: State, image: State, order: Array
) -> tuple[State, State, Array, dict[str, Array]]:
    """One random move in a game, and in its image under a symmetry."""
    legal, candidates = game.legal(state), game.candidates(state)
    action = choose(key, jnp.where(legal, 0, MASKED))
    after, is_over = game.step(state, action), state.over
    black, white = (stones.to_grid() for stones in state.by_colour())
    afresh = game.setup(black, white, state.turn)
    planes = game.observe(state)
    promises = {
        "an unfinished game has a legal move": is_over | legal.any(),
        "an unfinished game has a sensible move or a pass": is_over | candidates.any(),
        "sensible moves are legal": ~(candidates & ~legal).any(),
        "a point holds one stone at most": ~(black & white).any(),
        "a move gives the other side the turn": is_over | (after.turn != state.turn),
        "a game ends within max_plies": is_over | (state.ply < game.max_plies),
        "the score is finite": ~is_over | jnp.isfinite(game.score(state)),
        "planes are finite": jnp.isfinite(planes).all(),
        "`setup` allows the moves that play does": ~(legal & ~game.legal(afresh)).any(),
        "a symmetry keeps the legal moves": (game.legal(image) == legal[order]).all(),
        "a symmetry keeps the outcome": game.outcome(image) == game.outcome(state),
        "a symmetry keeps the planes": (game.observe(image) == permute_planes(planes, order)).all(),
    }
    return after, game.step(image, jnp.argmax(order == action)), action, promises
