"""Plays a batch of games between two seats. They move in step, so each move is one batch."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.arena.openings import Openings
from jaxgames.arena.seats import Seat
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import take
from jaxgames.core.play import is_random, keys_of_seeds, step_where
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.formats.record import colours, result_text
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State
from jaxgames.protocols.process import EngineError

_RESULT_LETTERS = {"resignation": "R", "time-out": "T"}  # SGF's; any other fault is a forfeit


class Played(NamedTuple):
    """One finished game."""

    moves: tuple[int, ...]
    outcome: int  # +1, 0 or -1 for the first player
    result: str  # as SGF writes it
    ending: str = "rules"  # or resignation, illegal move, time-out, crash or refusal
    detail: str = ""
    seed: int | None = None  # which decides its chance, if it has any
    points: float | None = None  # the exact outcome, unless the game is one of stones
    position: str = ""  # where it began, unless at the start


def play_games(
    game: Rules,
    seats: tuple[Seat, Seat],
    openings: Openings,
    key: Array,
    has_engine: bool,
    report: Callable[[int, int], None],
) -> list[Played]:
    """Plays the first seat against the second. `report` hears each ply, and the games over.

    An opening that is over already only fills the batch, and gives no game.
    """
    states, lines = openings.states, openings.lines()
    keys, seeds = keys_of_seeds(openings.seeds), np.asarray(openings.seeds).tolist()
    has_chance = is_random(game)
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
        before, states = states, step_where(game, keys, states, actions, turns == turn)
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
        exact: dict[str, Any] = {
            "seed": seeds[place] if has_chance else None,
            "points": None if game.places_stones else margin,
            "position": "" if openings.positions is None else str(openings.positions[place]),
        }
        if place in faults:
            played.append(_forfeit(game, line, *faults[place])._replace(**exact))
            continue
        detail = ""
        if has_engine and isinstance(game, Game) and game._has_dead_stones:
            opinions = [seat.dead_stones(place, line) for seat in seats]
            dead, margin = game._adjudicate(cast(State, take(states, place)), opinions)
            detail = f"Lifted as dead: {' '.join(map(game.move_name, dead))}" if dead else ""
        result = result_text(game, margin)
        played.append(Played(tuple(line), int(np.sign(margin)), result, detail=detail, **exact))
    return played


def _forfeit(game: Rules, line: list[int], loser: int, fault: EngineError) -> Played:
    result = f"{colours(game)[1 - loser]}+{_RESULT_LETTERS.get(fault.kind, 'F')}"
    return Played(tuple(line), 2 * loser - 1, result, fault.kind, f"{game.sides[loser]} {fault}")


@jax.jit
def _margins(game: Rules, states: Position) -> Array:
    return jax.vmap(game.margin)(states)
