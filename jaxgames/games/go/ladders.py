"""Reads ladders in Go.

The hunter keeps a chain, the prey, in atari. The prey answers on its liberty or takes a neighbour
in atari. It is caught when it has no answer or an answer leaves it one liberty, and free when one
leaves it three, or the hunter has no atari left. Ko is simple.

A stack would be copied at every step of a loop under `vmap`. So a line of play is remembered as
one bit for each choice on it, and going back means playing the line again, with a bit changed.
Nearly every move of a ladder is forced, so that is rare.
"""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.base.frozen import select
from jaxgames.base.fusion import once
from jaxgames.core.bitboard import ORTHOGONAL, Bitboard, union
from jaxgames.core.words import Word, highest_bit, where, word
from jaxgames.games.chains import chain_at, rescues
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_ONE = np.uint64(1)
_PLIES_PER_POINT = 2  # a longer line goes round in kos, and frees the prey
_STEPS_PER_POINT = 8  # for all ladders of a position; those still unread then count as failed


class _Line(NamedTuple):
    """Where the reading of one first move stands. Bit n of a word is about the nth choice."""

    state: State  # whose `ply` counts from the position that is being read
    skipped: Bitboard  # the options that were turned down in `state`
    choice: Word  # the bit of the next choice
    declined: Word  # the first option is known to fail
    by_starter: Word  # it is the choice of the side that made the first move


class _Reading(NamedTuple):
    preys: Bitboard  # the chains still to read, of which the first is being read
    tried: Bitboard  # the first moves that have been read for it
    opening: Bitboard  # the one that is being read
    line: _Line
    captures: Bitboard
    escapes: Bitboard
    steps: Array


def read_ladders(game: Game, state: State, two_liberties: Bitboard) -> tuple[Bitboard, Bitboard]:
    """Finds the moves that catch a chain with two liberties, and those that free one in atari."""
    root = game.without_past(state).replace(earlier=(), ply=jnp.int32(0))
    nothing, zero = state.mover.when(False), word(0)
    fresh = _Line(root, nothing, word(1), zero, zero)

    def read_on(now: _Reading) -> _Reading:
        line, prey, is_root = now.line, now.preys.first(), now.line.state.ply == 0
        chain = once(chain_at(line.state, line.state.notes.chains, prey))
        options, mover_wins = once(_options(game, line.state, chain))
        options = once(options - line.skipped - now.tried.when(is_root))
        is_end = ~options.any()

        starter_wins = mover_wins == (line.state.turn == root.turn)
        declined = once(_last_way_out(line, starter_wins))
        is_read = is_end & ~is_root & (declined == 0)
        found = now.opening.when(is_read & starter_wins)
        is_own = (prey & root.mover).any()
        return _Reading(
            preys=now.preys - chain.when(is_end & is_root),
            tried=(now.tried | now.opening.when(is_read)).when(~(is_end & is_root)),
            opening=select(is_root, options.first(), now.opening),
            line=select(
                is_end, fresh._replace(declined=declined), _go_on(game, line, options, root.turn)
            ),
            captures=now.captures | found.when(~is_own),
            escapes=now.escapes | found.when(is_own),
            steps=now.steps + 1,
        )

    preys = state.opponent & two_liberties | state.mover & state.notes.chains.atari
    start = _Reading(preys, nothing, nothing, fresh, nothing, nothing, jnp.int32(0))
    budget = _STEPS_PER_POINT * game.num_points
    end = lax.while_loop(lambda now: now.preys.any() & (now.steps < budget), read_on, start)
    return end.captures & game.moves(state), end.escapes & game.moves(state)


def _options(game: Game, state: State, prey: Bitboard) -> tuple[Bitboard, Array]:
    """Returns the moves worth trying, and whether the mover has won if there are none."""
    is_hunter = (prey & state.opponent).any()
    liberties = once(prey.neighbours() & state.empty)
    count = liberties.count()
    # An atari is hopeless if the prey's other liberty has three empty points beside it.
    roomy = _beside_three(state.empty - liberties)
    lower = liberties.first()
    ataris = lower.when(~(liberties - lower & roomy).any()) | (liberties - lower).when(
        ~(lower & roomy).any()
    )
    answers = rescues(state, state.notes.chains, prey.when(~is_hunter))
    options = select(is_hunter, ataris.when(count == 2), answers.when(count == 1))
    is_endless = state.ply >= _PLIES_PER_POINT * game.num_points
    is_caught = (count == 1) & ~is_endless
    return (options & game.moves(state)).when(~is_endless), is_caught == is_hunter


def _go_on(game: Game, line: _Line, options: Bitboard, starter: Array) -> _Line:
    """Plays the first option, or turns it down if an earlier line found it to fail."""
    stone = once(options.first())
    choice = where((options.count() > 1) & (line.state.ply > 0), line.choice)
    is_declined = once(line.declined & choice != 0)
    played = game.play(line.state, stone).replace(ply=line.state.ply + 1)
    return _Line(
        state=select(is_declined, line.state, played),
        skipped=(line.skipped | stone).when(is_declined),
        choice=line.choice + choice,
        declined=line.declined,
        by_starter=line.by_starter | where(line.state.turn == starter, choice),
    )


def _last_way_out(line: _Line, starter_wins: Array) -> Word:
    """Returns `declined` for the next line, where the loser changes its last choice, or 0."""
    by_loser = where(starter_wins, ~line.by_starter, line.by_starter)
    still_open = by_loser & ~line.declined & (line.choice - _ONE)
    last = highest_bit(still_open)
    return where(last == 0, 0, line.declined & (last - _ONE) | last)


def _beside_three(points: Bitboard) -> Bitboard:
    sides = [points.shift(*step) for step in ORTHOGONAL]
    return union(a & b & c for a, b, c in itertools.combinations(sides, 3))
