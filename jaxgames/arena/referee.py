"""Plays a batch of games between two seats. They move in step, so each move is one batch."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.arena.dead_stones import adjudicate
from jaxgames.arena.openings import Openings
from jaxgames.arena.seats import Seat
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import select, take
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.formats.record import result_text
from jaxgames.games.go.rules import Go
from jaxgames.gtp.client import EngineError

_RESULT_LETTERS = {"resignation": "R", "time-out": "T"}  # SGF's; any other fault is a forfeit


class Played(NamedTuple):
    """One finished game."""

    moves: tuple[int, ...]
    outcome: int  # for Black
    result: str  # as SGF writes it
    ending: str = "rules"  # or resignation, illegal move, time-out, crash or refusal
    detail: str = ""


def play_games(
    game: Game,
    seats: tuple[Seat, Seat],
    openings: Openings,
    key: Array,
    has_engine: bool,
    report: Callable[[int, int], None],
) -> list[Played]:
    """`seats` are Black's and White's. `report` hears of each ply, and how many games are over.

    An opening that is over already only fills the batch, and gives no game.
    """
    states, lines = openings.states, openings.lines()
    faults: dict[int, tuple[int, EngineError]] = {}
    for seat in seats:
        seat.begin(states)
    turn = None
    for ply in itertools.count(min(map(len, lines))):
        going = np.flatnonzero(~np.asarray(states.over)).tolist()
        report(min(ply, game.max_plies), len(lines) - len(going))
        if not going:
            break
        if max(len(lines[place]) for place in going) > game.max_plies:
            raise UsageError(f"a game of {game.name} outlasted its max_plies, {game.max_plies}")
        # The seats take turns. A game in which the other side is to move waits for that.
        turns = np.asarray(states.turn)
        turn = next((int(turns[place]) for place in going if turns[place] != turn), turn or 0)
        going = [place for place in going if turns[place] == turn]
        asked = states.replace(over=jnp.asarray(np.asarray(states.over) | (turns != turn)))
        answers = seats[turn].choose(jax.random.fold_in(key, ply), asked, lines)
        actions = np.array(
            [-1 if isinstance(answer, EngineError) else answer for answer in answers], np.int32
        )
        before, states = states, _step(game, states, actions, turns == turn)
        forfeited = np.asarray(states.forfeited)
        for place in going:
            if not forfeited[place]:
                lines[place].append(int(actions[place]))
            elif isinstance(answer := answers[place], EngineError):
                faults[place] = turn, answer
            else:
                reason = game.objection(take(before, place), answer)
                faults[place] = turn, EngineError("illegal move", f"made an illegal move: {reason}")

    played = []
    margins = np.asarray(_margins(game, states)).tolist()
    for place in np.flatnonzero(~np.asarray(openings.states.over)).tolist():
        line, margin = lines[place], margins[place]
        if place in faults:
            played.append(_forfeit(line, *faults[place]))
            continue
        detail = ""
        if has_engine and isinstance(game, Go):
            opinions = [seat.dead_stones(place, line) for seat in seats]
            dead, margin = adjudicate(game, take(states, place), opinions)
            detail = f"Lifted as dead: {' '.join(map(game.move_name, dead))}" if dead else ""
        played.append(
            Played(tuple(line), int(np.sign(margin)), result_text(game, margin), detail=detail)
        )
    return played


def _forfeit(line: list[int], loser: int, fault: EngineError) -> Played:
    result = f"{'WB'[loser]}+{_RESULT_LETTERS.get(fault.kind, 'F')}"
    return Played(
        tuple(line), 2 * loser - 1, result, fault.kind, f"{('Black', 'White')[loser]} {fault}"
    )


@jax.jit
def _step(game: Game, states: State, actions: Array, where: Array) -> State:
    return select(where, jax.vmap(game.step)(states, actions), states)


@jax.jit
def _margins(game: Game, states: State) -> Array:
    return jax.vmap(game.margin)(states)
