"""Checks a game's rules for what searches and learners rely on."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import take
from jaxgames.core.branches import afterstate, open_branches
from jaxgames.core.hashing import identity_words
from jaxgames.core.play import start_all
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules, planes_of
from jaxgames.core.sampling import MASKED, below, choose, fold, seed_key
from jaxgames.core.symmetry import permute_planes
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

Promises = dict[str, Any]  # whether each is kept, in each game


def check_game(game: Rules, games: int = 64, seed: int = 0) -> None:
    """Plays random games, and checks what searches and learners rely on, the symmetries included.

    It cannot know whether the rules are the ones that you meant: compare them with a plain
    implementation for that.

    Args:
        game: Any `Rules`.
        games: How many to play.
        seed: Decides their moves and their chance.

    Raises:
        AssertionError: At the first broken promise, with the moves and the board.
    """
    with promises_of(game, Rules):
        keys = jax.random.split(seed_key(seed), games)
        starts = states = start_all(game, keys)
        _check_shapes(game, take(starts, 0))
        tables = game.permutations()
        orders = take(tables, (1 + np.arange(games)) % len(tables[0]))
        images, history, turns = _images(game, starts, orders[0]), [], set()
        for ply in range(game.max_plies + 1):
            after, images, actions, promises, seen = _play(game, keys, states, images, orders)
            history.append(jax.device_get((states, actions)))
            promises["equal identities have the same moves and rolls"] = _agree(*seen)
            promises |= _text_promises(game, history[-1][0], history[-1][1], ply % games)
            _require(game, promises, history)
            turns.update(np.asarray(states.turn).tolist())
            if states.over.all():
                break
            states = after
        if len(turns) == 1:
            raise UsageError("some move gives the other side the turn")
        finals = jax.vmap(game.playout)(fold(keys, 1), starts)
        if not (finals.over & ~finals.forfeited).all():
            raise UsageError("a playout ends the game")


@contextlib.contextmanager
def promises_of(thing: Any, kind: type) -> Iterator[None]:
    """Makes a context in which a fault of the user's is raised as a broken promise."""
    if not isinstance(thing, kind):
        raise UsageError(
            f"the first argument should be a {kind.__name__}, not {type(thing).__name__}"
        )
    broken = f"{thing.name if isinstance(thing, Rules) else type(thing).__name__} breaks a promise"
    try:
        yield
    except (UsageError, NotImplementedError) as error:
        raise AssertionError(f"{broken}: {error}") from error
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise AssertionError(f"{broken}: it runs under jit, with no `if` on an array") from error


def _require(game: Rules, promises: Promises, history: list[tuple[Position, np.ndarray]]) -> None:
    for promise, is_kept in promises.items():
        if not np.all(is_kept):
            *line, (state, _) = take(history, int(np.argmin(is_kept)))
            played = " ".join(game.move_name(action, s) for s, action in line if not s.over)
            raise UsageError(
                f"{promise}\nafter the moves: {played or 'none'}\n{game.picture(state)}"
            )


def _check_shapes(game: Rules, start: Position) -> None:
    if (shape := jax.eval_shape(game.legal, start).shape) != (game.num_actions,):
        raise UsageError(f"`legal` has the shape ({game.num_actions},), and not {shape}")
    if game.move_planes * game.num_points not in (0, game.num_actions):
        raise UsageError("the actions are `move_planes` for each point of the planes")
    if isinstance(game, Game) and isinstance(start, State):
        after = jax.eval_shape(game.play, start, start.empty.first())
        old, new = (jax.tree.map(lambda x: (x.shape, x.dtype.name), s) for s in (start, after))
        if jax.tree.flatten(old) != jax.tree.flatten(new):
            raise UsageError(
                "`play` keeps a state's shapes and dtypes\n"
                f"notes before: {old.notes}\nnotes after: {new.notes}"
            )


def _images(game: Rules, starts: Position, of_points: np.ndarray) -> Position:
    """Returns the starts under a symmetry each. Without stones, each must be its own image."""
    if not isinstance(game, Game):
        return starts
    grids = (grid.ravel()[of_points].reshape(-1, *game.shape) for grid in game.start())
    return jax.vmap(game.setup)(*grids)


def _agree(identities: Array, branches: Array, is_over: Array) -> Any:
    keys = np.column_stack([identities, np.asarray(is_over).astype(identities.dtype)])
    _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return (branches == np.asarray(branches)[firsts[groups.ravel()]]).all(axis=1)


def _text_promises(game: Rules, states: Position, actions: np.ndarray, place: int) -> Promises:
    """Tries the names and the text of one game in a batch, since they are made on the host."""
    state, action, others = take(states, place), actions[place], np.arange(len(actions)) != place
    if state.over or not game.legal(state)[action]:
        return {}
    read = state if game.places_stones else game.parse_position(game.position_text(state))
    is_same = (game.legal(read) == game.legal(state)).all() and read.turn == state.turn
    named = game.parse_move(name := game.move_name(action, state), state)
    return {
        "a move's name has 1 to 40 characters, and no space or comma": others
        | bool(re.fullmatch(r"[^\s,]{1,40}", name)),
        "`parse_move` reads what `move_name` writes": others | (named == action),
        "`parse_position` reads what `position_text` writes": others | is_same,
    }


@jax.jit
def _play(game: Rules, keys: Array, states: Position, images: Position, orders: Any) -> Any:
    return jax.vmap(_play_one, (None, 0, 0, 0, 0))(game, keys, states, images, orders)


def _play_one(game: Rules, key: Array, state: Any, image: Position, orders: Any) -> Any:
    """Makes one random move in a game, and in its image under a symmetry."""
    legal, candidates, (of_points, order) = game.legal(state), game.candidates(state), orders
    move_key, probe_key = jax.random.split(jax.random.fold_in(key, state.ply))
    action, probe = choose(move_key, jnp.where(legal, 0, MASKED)), below(probe_key, len(legal))
    moved, after = afterstate(game, state, action), game._step(state, action, key)
    planes, is_over = planes_of(game, state), state.over
    promises = {
        "an unfinished game has a legal move": is_over | legal.any(),
        "an unfinished game has a sensible move or a pass": is_over | candidates.any(),
        "sensible moves are legal": ~(candidates & ~legal).any(),
        "no position has more than `max_legal` legal moves": legal.sum() <= game.max_legal,
        "only an illegal move forfeits": is_over
        | ~after.forfeited & (afterstate(game, state, probe).forfeited != legal[probe]),
        "the turn is 0 or 1": (after.turn == 0) | (after.turn == 1),
        "a game ends within max_plies": is_over | (state.ply < game.max_plies),
        **(_stone_promises(game, state) if isinstance(game, Game) else {}),
        "the outcome is within `max_outcome`": abs(game.outcome(state)) <= game.max_outcome,
        "planes are finite": jnp.isfinite(planes).all(),
        "a symmetry keeps the legal moves": (game.legal(image) == legal[order]).all(),
        "a symmetry keeps the outcome": game.outcome(image) == game.outcome(state),
        "a symmetry keeps the planes": (
            planes_of(game, image) == permute_planes(planes, of_points)
        ).all(),
    }
    if game.has_chance:
        chances = game.chances(moved)
        is_whole = (chances >= 0).all() & (abs(chances.sum() - 1) < 1e-5)
        promises["`chances` are all 0, or add up to 1"] = ~moved.rolling | is_whole
    seen = (
        identity_words([game.identity(moved), moved.rolling]),
        open_branches(game, moved),
        moved.over,
    )
    return after, game._step(image, jnp.argmax(order == action), key), action, promises, seen


def _stone_promises(game: Game, state: State) -> Promises:
    black, white = (stones.to_grid() for stones in state.by_colour())
    afresh = game.legal(game.setup(black, white, state.turn))
    stones = game._actions.points_of(np.arange(game._actions.placing)) & game.moves(state)
    return {
        "an action has one legal point at most": (stones.count() <= 1).all(),
        "a point holds one stone at most": ~(black & white).any(),
        "the score is finite": ~state.over | jnp.isfinite(game.score(state)),
        "`setup` allows the moves that play does": ~(game.legal(state) & ~afresh).any(),
    }
