"""The user's own code in a game and in its players."""

from collections.abc import Sequence
from typing import Any

import jax

from jaxgames.arena.players import Player, untied
from jaxgames.base.frozen import repeat
from jaxgames.core.rules import Rules
from jaxgames.games.placement.game import Game
from jaxgames.storage.provenance import Provenance
from jaxgames.storage.traces import Tracer


def code_of(
    game: Rules, players: Sequence[Player], tracer: Tracer | None = None, role: str = "player"
) -> Provenance:
    """Hashes it. One `tracer` for many calls saves tracing the same program again."""
    tracer = tracer or Tracer()
    code = Provenance.of("rules", game, tracer, _rules, game)
    for number, player in enumerate(map(untied, players), 1):
        code |= Provenance.of(f"{role} {number}", player, tracer, _move, game, player)
    return code


def _rules(game: Rules) -> Any:
    key = jax.random.key(0)
    state = game._step(game._start(), 0, key)
    methods: list[Any] = [game.legal, game.candidates, game.outcome, game.margin, game.observe]
    methods += [game.heuristic, game.move_order] + ([game.owned] if isinstance(game, Game) else [])
    return [method(state) for method in methods], game.playout(key, state)


def _move(game: Rules, agent: Any) -> Any:
    game = agent.adapt(game)
    states = repeat(game._start(), 2)
    return agent.act(game, jax.random.key(0), states, agent.blank_memory(game, states))
