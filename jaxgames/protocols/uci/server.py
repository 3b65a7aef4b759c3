"""Serves an agent to a chess GUI, by the Universal Chess Interface."""

import contextlib
import dataclasses
import math
import re
import sys
import threading
import time
from collections.abc import Iterable
from typing import TextIO

import jax
import numpy as np

from jaxgames.agents.base import Agent, move_in
from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.base.text import printable
from jaxgames.core.decision import Decision
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import seed_key
from jaxgames.games.chess.board import Board
from jaxgames.games.chess.rules import Chess
from jaxgames.protocols.uci.engine import require_chess
from jaxgames.search.live import growing
from jaxgames.search.mcts import TreeSearch

_MOVES_TO_GO = 30  # that a clock is shared among, unless the GUI says
_NO_MOVE = "0000"
_CENTIPAWNS = 400  # for each power of ten in the odds of winning


def serve_uci(
    agent: Agent,
    commands: Iterable[str] | None = None,
    responses: TextIO | None = None,
    *,
    game: Rules | None = None,
    seed: int = 0,
) -> None:
    """Answers a chess GUI by the Universal Chess Interface, until `quit` or the end of the input.

    Args:
        agent: The one that chooses the moves. A tree search follows clocks, `nodes` and `stop`, and
            any other agent keeps to its own budget.
        commands: The GUI's lines. By default, standard input.
        responses: Where the answers go. By default, standard output.
        game: Chess, with the settings that the agent's model needs. By default, the usual ones.
        seed: Decides the agent's chance.
    """
    if not isinstance(agent, Agent):
        raise UsageError("only our own agents can be served; connect to an outside engine directly")
    if commands is None:
        commands = (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
    rules = require_chess(agent.adapt(game or Chess()))
    server = _Server(rules.replace(max_moves=100_000), agent, responses or sys.stdout, seed)
    with contextlib.redirect_stdout(sys.stderr), contextlib.closing(server):  # an agent may print
        for name, *words in filter(None, map(str.split, commands)):
            if name == "quit":
                server.stop.set()
                break
            try:
                server.run(name, words)
            except UsageError as error:
                server.say(f"info string {printable(str(error), 300)}")


@dataclasses.dataclass
class _Limits:
    """What `go` asks for. Without any limit, the agent keeps to its own budget."""

    allowed: np.ndarray
    seconds: float = math.inf
    nodes: float = math.inf
    waits: bool = False  # for `stop` or `ponderhit`, before it may answer
    began: float = dataclasses.field(default_factory=time.monotonic)

    @property
    def are_none(self) -> bool:
        return min(self.seconds, self.nodes) == math.inf and not self.waits and all(self.allowed)


class _Server:
    def __init__(self, game: Chess, agent: Agent, responses: TextIO, seed: int) -> None:
        self._game, self._agent, self._responses, self._key = game, agent, responses, seed_key(seed)
        self._state: Board | None = game.init()  # or None, after a position that was refused
        self._thinking: threading.Thread | None = None
        self._limits, self._is_compiled = _Limits(np.ones(game.num_actions, bool)), False
        self.stop = threading.Event()

    def run(self, name: str, words: list[str]) -> None:
        """Obeys one command. As the protocol asks, one that is not known is passed over."""
        if name == "uci":
            self.say("id name jaxgames\nid author the jaxgames developers\nuciok")
        elif name == "isready":
            self._compile()
            self.say("readyok")
        elif name == "stop":
            self.stop.set()
        elif name == "ponderhit":
            self._limits.waits, self._limits.began = False, time.monotonic()
        elif name == "position":
            self.close()
            self._state = None
            self._state = self._position(words)
        elif name == "go":
            self.close()
            self._compile()
            self.stop.clear()
            self._thinking = threading.Thread(target=self._answer, args=[words])
            self._limits = _Limits(
                self._limits.allowed | True, waits=bool({"infinite", "ponder"} & {*words})
            )
            self._thinking.start()

    def say(self, lines: str) -> None:
        self._responses.write(f"{lines}\n")
        self._responses.flush()

    def close(self) -> None:
        """Waits for the answer to the last `go`."""
        if self._limits.waits:
            self.stop.set()
        if self._thinking:
            self._thinking.join()

    def _position(self, words: list[str]) -> Board:
        start, _, moves = " ".join(words).partition(" moves")
        is_usual = start == "startpos"
        state = (
            self._game.init() if is_usual else self._game.parse_position(start.removeprefix("fen"))
        )
        # It is for the GUI to say whether a game is drawn, so the moves are played without draws.
        return self._game.replace(draws=False).replay(moves, state.replace(over=np.False_))

    def _compile(self) -> None:
        """Does all that a move does, so that no clock runs meanwhile."""
        if not self._is_compiled:
            self._is_compiled, state = True, self._position(["startpos", "moves", "e2e4"])
            for nodes in math.inf, 1:
                self._decide(state, _Limits(self._limits.allowed, nodes=nodes))

    def _answer(self, words: list[str]) -> None:
        state, limits, move = self._state, self._limits, _NO_MOVE
        try:
            if state is not None and self._game._legal_on_host(state).any():
                self._read_limits(words, state)
                decision = self._decide(state, limits)
                move, value = (
                    self._game.move_name(decision.action, state),
                    np.clip(decision.value, -0.999, 0.999),
                )
                score = round(_CENTIPAWNS * math.log10((1 + value) / (1 - value)))
                self.say(f"info depth 1 score cp {score} pv {move}")
        except Exception as error:  # the GUI waits for an answer, whatever happens
            self.say(f"info string {printable(str(error), 300)}")
        while limits.waits and not self.stop.wait(0.01):
            pass
        self.say(f"bestmove {move}")

    def _read_limits(self, words: list[str], state: Board) -> None:
        limits, side = self._limits, "wb"[int(state.turn)]
        given = {name: int(n) for name, n in re.findall(r"([a-z]+) (-?[0-9]+)", " ".join(words))}
        limits.nodes, limits.seconds = (
            given.get("nodes", math.inf),
            given.get("movetime", math.inf) / 1000,
        )
        if (left := given.get(f"{side}time")) is not None:
            share = left / (given.get("movestogo") or _MOVES_TO_GO) + given.get(f"{side}inc", 0) / 2
            limits.seconds = min(limits.seconds, share / 1000, left / 2000)
        if "searchmoves" in words:
            names = re.findall(r"\b(?:[a-h][1-8]){2}[nbrq]?\b", " ".join(words))
            actions = [self._game.parse_move(name, state) for name in names]
            limits.allowed = np.isin(np.arange(self._game.num_actions), actions) | (not actions)

    def _decide(self, state: Board, limits: _Limits) -> Decision:
        if limits.are_none or not isinstance(self._agent, TreeSearch):
            self._key, decision, _ = programs.run(
                move_in, self._agent, self._game, self._key, state, None
            )
            found: Decision = jax.device_get(decision)
            if limits.allowed[found.action]:
                return found
            return found._replace(action=((found.policy + 1) * limits.allowed).argmax())
        self._key, key = jax.random.split(self._key)
        step_seconds = min(limits.seconds / 16, 0.05)
        for step in growing(
            self._agent, self._game, key, state, limits.allowed, step_seconds, limits.nodes
        ):
            decide = step.decision
            is_late = time.monotonic() - limits.began > limits.seconds - 4 * step_seconds
            if self.stop.is_set() or (is_late and not limits.waits):
                break
        found = decide()
        return found._replace(action=found.policy.argmax())  # which holds amid a round of halving
