"""The GTP commands that only Go has: komi, handicap, and the status of stones at the end."""

import numpy as np

from jaxgames.agents.base import Agent
from jaxgames.base.errors import UsageError, unknown
from jaxgames.formats.record import Record, result_text
from jaxgames.games.go.handicap import RULES, Compensation, compensation, star_points
from jaxgames.games.go.rules import Go
from jaxgames.games.go.status import cleanup_move, margin_without, prospects
from jaxgames.games.placement.game import Game
from jaxgames.protocols.gtp.commands import Commands
from jaxgames.protocols.gtp.words import GtpError, colour_of, failing_as, integer, real

_MOVE_LIMIT_PER_POINT = 10  # the controller ends games, so ours must not get in the way


class GoCommands(Commands):
    """White's points for a handicap are added to the komi, so that the agent knows of them."""

    def __init__(self, game: Go, agent: Agent, seed: int, rule: Compensation) -> None:
        if rule not in RULES:
            raise unknown("handicap compensation", rule, RULES)
        self._rule = rule
        super().__init__(game, agent, seed)

    def _gtp_komi(self, komi: str) -> None:
        game = self._asked.replace(komi=real(komi))
        self._line.game = self._playable(game, self._handicap)
        self._asked, self._memory = game, None

    def _gtp_kgs__genmove_cleanup(self, colour: str) -> str:
        vertex, game = self._gtp_reg_genmove(colour), self._line.game
        if vertex == "pass":
            vertex = game.move_name(cleanup_move(game, self._line.facing(colour_of(colour))))
        return self._played(colour, vertex)

    def _gtp_final_score(self) -> str:
        game, state = self._line.game, self._line.state
        return result_text(game, margin_without(game, state, prospects(game, state).dead))

    def _gtp_final_status_list(self, status: str) -> str:
        if status not in ("alive", "dead", "seki"):
            raise GtpError("syntax error")
        judged = prospects(self._line.game, self._line.state)
        dead, seki = judged.dead.any(axis=0), judged.seki.any(axis=0)
        alive = np.asarray((~self._line.state.empty).to_grid()) & ~dead & ~seki
        points = np.flatnonzero({"alive": alive, "dead": dead, "seki": seki}[status])
        return " ".join(map(self._line.game.move_name, points))

    def _gtp_fixed_handicap(self, count: str) -> str:
        points = star_points(self._line.game, integer(count))
        if not points:
            raise GtpError("invalid number of stones")
        return self._set_handicap(points)

    def _gtp_place_free_handicap(self, count: str) -> str:
        wanted, game = integer(count), self._line.game
        if not 2 <= wanted < game.num_points:
            raise GtpError("invalid number of stones")
        # The protocol lets an engine place fewer stones than it was offered.
        layouts = (star_points(game, stones) for stones in range(min(wanted, 9), 1, -1))
        return self._set_handicap(next(filter(None, layouts), [0, game.num_points - 1]))

    def _gtp_set_free_handicap(self, *vertices: str) -> None:
        with failing_as("bad vertex list"):
            points = [self._vertices.action(self._line.state, vertex) for vertex in vertices]
            size = self._line.game.num_points
            if size in points or not 2 <= len(set(points)) == len(points) < size:
                raise UsageError("a handicap is two or more different points")
        self._set_handicap(points)

    @property
    def _rules_of_files(self) -> None:
        return None  # a file's own, with its size and its komi

    def _playable(self, game: Game, handicap: int) -> Game:
        assert isinstance(game, Go)
        game = game.replace(komi=game.komi + compensation(self._rule, handicap))
        limit = game.max_moves or _MOVE_LIMIT_PER_POINT * game.num_points
        return self._agent.adapt(game).replace(max_moves=limit)

    def _set_handicap(self, points: list[int]) -> str:
        if (~self._line.state.empty).any():
            raise GtpError("board not empty")
        stones = Record("", black_stones=tuple(points), turn=1, handicap=len(points))
        self._switch(self._asked, stones)
        return " ".join(map(self._line.game.move_name, points))

    def _compile(self) -> None:
        super()._compile()
        if self._has_clock:  # a server's, which may ask for dead stones to be captured on it
            cleanup_move(self._line.game, self._line.game.init())
